// The pages, /api/call and /api/parcel.
#include <string.h>

#include "front/http/job.h"
#include "front/parcel/parcel.h"
#include "render/web/site.h"

static unsigned status_of(ErrorCode code) {
  switch (code) {
    case ERROR_BAD_INPUT: return 400;
    case ERROR_DENIED: return 403;
    case ERROR_NOT_FOUND: return 404;
    case ERROR_MISSING:
    case ERROR_CANCELLED: return 503;
    default: return 500;
  }
}

static Response respond_with_error(const HttpCall *call, const Error *error) {
  return response_json(call, status_of(error->code), reply_make(call->arena, NULL, error));
}

static Response answer_page(const HttpCall *call) {
  Error error = {0};
  Lab *lab = lab_open(call->server->workspace, &error);
  if (!lab) return respond_with_error(call, &error);
  const char *path = call->path + (*call->path == '/');
  Resource page;
  const bool ok = site_render(site_open(call->arena, lab, true), call->arena,
                              *path ? path : "index.html", call->query, &page, &error);
  lab_close(lab);
  return (Response){ok ? 200 : status_of(error.code), page.type, .body = page.body};
}

static void call_tool(Job *job, const Context *context, const Error *error) {
  const Json *call = json_clone(context->arena, job_order(job)->message);
  const Json *reply =
      context->lab ? tools_call(context, call) : reply_make(context->arena, NULL, error);
  job_write(job, json_print(context->arena, reply));
}

static Response answer_call(const HttpCall *call) {
  Error error = {0};
  const Json *message = json_parse(call->arena, call->body.data, call->body.length, NULL, &error);
  if (!message) return respond_with_error(call, &error);
  const char *name = json_get_text(message, "tool");
  const Tool *tool = name ? tools_find(name, &error) : NULL;
  if (tool && tool->effects && !call->trusted) return response_needs_token(call);
  const char *text =
      job_run((JobOrder){call, message, .heavy = tool_is_heavy(tool), .work = call_tool});
  if (!text) return response_busy(call);
  // A reply opens with `ok`, and only an error is read again, for its code.
  const Json *reply = str_starts(text, "{\"ok\":true")
                          ? NULL
                          : json_parse(call->arena, text, strlen(text), NULL, &error);
  if (!reply)
    return (Response){200, "application/json", .body = str_format(call->arena, "%s\n", text)};
  error_from_json(json_get(reply, "error"), &error);
  if (error.code == ERROR_DENIED && !call->trusted) return response_needs_token(call);
  return respond_with_error(call, &error);
}

static void write_line(void *job, const char *line) {
  job_write(job, line);
  job_write(job, "\n");
}

static void run_parcel(Job *job, const Context *context, const Error *error) {
  Arena *arena = context->arena;
  const Text *body = &job_order(job)->call->body;
  const ParcelRun run = {.with_progress = true, .write_line = write_line, .listener = job};
  if (context->lab) {
    parcel_run(context->lab, context->watch, (Bytes){body->data, body->length}, &run);
  } else {
    write_line(job, str_format(arena, "{\"reply\":%s}",
                               json_print(arena, reply_make(arena, NULL, error))));
  }
}

static Response answer_parcel(const HttpCall *call) {
  Job *job = job_start((JobOrder){call, .heavy = true, .work = run_parcel});
  return job ? (Response){200, "application/jsonl", .stream = job, .heartbeat = "\n"}
             : response_busy(call);
}

Response routes_answer(HttpCall *call) {
  if (str_equal(call->path, "/api/call")) return answer_call(call);
  if (str_equal(call->path, "/api/parcel")) return answer_parcel(call);
  if (str_equal(call->path, "/mcp")) return mcp_http_answer(call);
  if (!str_starts(call->path, "/api/")) return answer_page(call);
  return response_refuse(call, 404, ERROR_NOT_FOUND, "there is no such path",
                         "a JSON call goes to /api/call");
}
