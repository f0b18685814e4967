#include "front/remote.h"

#include "base/file.h"
#include "front/http_client.h"
#include "front/parcel/parcel.h"

typedef struct {
  Delegate delegate;
  const char *url;
  const char *token;
} Remote;

bool remote_takes(const Tool *tool) {
  return (tool_is_heavy(tool) || tool_arg(tool, "device")) && !(tool->effects & EFFECT_FILES);
}

static bool take_answer(void *receipt, const char *bytes, size_t size, Error *error) {
  return receipt_take(receipt, bytes, size, error);
}

static bool explain_refusal(const Remote *remote, Arena *arena, const HttpResponse *response,
                            Error *error) {
  const Json *reply = json_parse(arena, response->body.data, response->body.size, NULL, error);
  if (json_get_text(json_get(reply, "error"), "hint")) {
    error_from_json(json_get(reply, "error"), error);
    return FAIL_AT(error, "%s", remote->url);
  }
  error_set(error, ERROR_MISSING, "%s answers with HTTP status %d, and not as kwb does",
            remote->url, response->status);
  return HINT(error, "give the URL that `kwb serve` prints");
}

static bool exchange(const Remote *remote, const Parcel *parcel, Receipt *receipt, Error *error) {
  Arena *arena = receipt->context->arena;
  HttpRequest request = {
      .url =
          str_format(arena, "%s%sapi/parcel", remote->url, str_ends(remote->url, "/") ? "" : "/"),
      .body = parcel_text(parcel),
      .take = take_answer,
      .taker = receipt,
  };
  if (remote->token)
    LIST_PUSH(arena, request.headers, str_format(arena, "Authorization: Bearer %s", remote->token));
  HttpResponse response;
  if (!http_send(arena, &request, receipt->context->watch, &response, error)) {
    if (error->code == ERROR_IO && receipt->pending.arena)
      error_hint(error, "the runs so far are stored; the same command goes on from them");
    return false;
  }
  return receipt->reply || explain_refusal(remote, arena, &response, error);
}

// Two proposals that were away at once would both come back as the same next version.
static int wait_for_other_proposals(const Context *context, Error *error) {
  const char *path = workspace_state(context->arena, &context->lab->workspace, "remote.lock");
  return file_lock_watched(path, context->watch, error);
}

static bool run(const Delegate *delegate, const Context *context, const Tool *tool,
                const Json *args, Json *result, Error *error) {
  const bool proposes = tool_arg(tool, "source");
  AUTO_CLOSE const int lock = proposes ? wait_for_other_proposals(context, error) : -1;
  Parcel parcel;
  Receipt receipt = {.context = context};
  const bool ok = (!proposes || lock >= 0) && parcel_pack(context, tool, args, &parcel, error) &&
                  exchange((const Remote *)delegate, &parcel, &receipt, error) &&
                  receipt_save_files(&receipt, &parcel, error) &&
                  receipt_update_devlogs(&receipt, error);
  const Json *answer = ok ? receipt_result(&receipt, error) : NULL;
  json_merge(result, answer);
  return answer;
}

const Delegate *remote_delegate(Arena *arena, const char *url, const char *token) {
  Remote *remote = NEW(arena, Remote);
  *remote = (Remote){{remote_takes, run}, url, token && *token ? str_trim(arena, token) : NULL};
  return &remote->delegate;
}
