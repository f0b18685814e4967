// kwb agent: let a model work on an op with the tools.
#include <stdlib.h>

#include "base/clock.h"
#include "front/agent/loop.h"
#include "front/agent/view.h"
#include "front/command.h"
#include "front/terminal.h"
#include "tools/common.h"
#include "tune/choose.h"
#include "workspace/names.h"

enum { DEFAULT_TURNS = 40, DEFAULT_TOKENS = 2000000, DEFAULT_SECONDS = 3600 };
enum { DEFAULT_CONTEXT_TOKENS = 200000 };

// What the model is to work on.
typedef struct {
  Study study;
  const Op *op;
  Params params;
} Task;

static bool require(const Json *args, const char *name, const char *example, Error *error) {
  if (json_get(args, name)) return true;
  error_set(error, ERROR_BAD_INPUT, "`kwb agent` needs %s", example);
  return HINT(error, "as in `kwb agent rmsnorm --url http://127.0.0.1:8080 --model NAME`");
}

// `subject` has the `plan` and the `params`: the arguments, or a transcript.
static bool open_task(const Context *context, const Json *args, const Json *subject, Task *task,
                      Error *error) {
  const Workspace *workspace = &context->lab->workspace;
  Entry entry;
  if (!names_find(context->arena, workspace, json_get_text(subject, "plan"), &entry, error) ||
      !tool_open_study(context, args, false, &task->study, error)) {
    return false;
  }
  task->op = op_load(context->arena, workspace, entry.op, error);
  if (!task->op) return false;
  task->params = params_default(task->op->params);
  return params_read(context->arena, task->op->params, json_get(subject, "params"), &task->params,
                     error) &&
         op_pose(context->arena, task->op, &task->params, task->study.target, error);
}

static const char *first_words(const Task *task, const Json *transcript, const char *prompt) {
  Arena *arena = task->study.arena;
  const char *name = json_get_text(transcript, "plan");
  Text text = text_open(arena);
  text_printf(&text, "Make the op `%s` as fast as you can on the %s, with the params %s.",
              task->op->name, task->study.target->name,
              json_print(arena, json_get(transcript, "params")));
  if (!str_equal(name, task->op->name)) text_printf(&text, " Start from the plan `%s`.", name);
  text_append(&text,
              " Work with the tools; nobody will answer questions. When no promising idea is "
              "left, record what you learned, and end with a short summary.");
  if (prompt) text_printf(&text, "\n\n%s", prompt);
  return text.data;
}

static const Api *usual_api(const char *url) {
  if (url_named_api(url)) return url_named_api(url);
  if (str_starts(url, "https://api.anthropic.com")) return &ANTHROPIC_API;
  return str_starts(url, "https://api.openai.com") ? &RESPONSES_API : &OPENAI_API;
}

static bool begin(const Context *context, const Json *args, Agent *agent, Task *task,
                  Error *error) {
  if (!require(args, "plan", "an op, or --resume", error) ||
      !require(args, "model", "--model", error) || !open_task(context, args, args, task, error)) {
    return false;
  }
  const char *api = json_get_text(args, "api");
  Json *members = json_object(context->arena);
  json_set_string(members, "api", api ? api : usual_api(json_get_text(args, "url"))->name);
  json_set(members, "model", json_get(args, "model"));
  json_set(members, "plan", json_get(args, "plan"));
  json_set(members, "params", params_to_json(context->arena, task->op->params, &task->params));
  return transcript_create(context->arena, &context->lab->workspace, members, &agent->transcript,
                           error);
}

static bool resume(const Context *context, const Json *args, Agent *agent, Task *task,
                   Error *error) {
  if (!transcript_open(context->arena, &context->lab->workspace, json_get_text(args, "resume"),
                       &agent->transcript, error)) {
    return false;
  }
  Json *stored = agent->transcript.json;
  if (!open_task(context, args, stored, task, error)) return false;
  Params asked = task->params;
  if (!params_read(context->arena, task->op->params, json_get(args, "params"), &asked, error))
    return false;
  bool same = params_equal(task->op->params, &asked, &task->params);
  same &= !json_get(args, "plan") || json_equal(json_get(args, "plan"), json_get(stored, "plan"));
  same &= !json_get(args, "api") || json_equal(json_get(args, "api"), json_get(stored, "api"));
  if (json_get(args, "model")) json_set(stored, "model", json_get(args, "model"));
  if (same) return true;
  error_set(error, ERROR_BAD_INPUT, "the transcript %s is about %s %s, in the API of %s",
            agent->transcript.id, json_get_text(stored, "plan"),
            show_pairs(context->arena, json_get(stored, "params"), " "),
            json_get_text(stored, "api"));
  return HINT(error, "leave out the op, its params and --api, or start a new run");
}

static bool connect_endpoint(Arena *arena, const Json *args, Agent *agent, Error *error) {
  const char *variable = json_get_text(args, "key_env");
  // The name is not repeated, in case it is the key itself.
  if (variable && !getenv(variable)) {
    error_set(error, ERROR_BAD_INPUT, "--key-env names no variable of the environment");
    return HINT(error, "export the key in a variable, and give that variable's name");
  }
  agent->endpoint =
      endpoint_open(arena, api_find(json_get_text(agent->transcript.json, "api")),
                    json_get_text(args, "url"), variable, json_get_int(args, "retries", -1));
  agent->endpoint.may_change_api = !json_get(args, "api") && !url_named_api(agent->endpoint.base);
  return true;
}

// The best is what the store says, whatever the model claims.
static bool write_result(const Agent *agent, Task *task, Json *result, Error *error) {
  const Json *messages = agent->transcript.messages;
  const Json *last = json_at(messages, json_count(messages) - 1);
  Choice best;
  const Json *params = params_to_json(json_arena(result), task->op->params, &task->params);
  const bool chosen = choose(&task->study, task->op->name, params, NULL, false, &best, error);
  if (!chosen && error->code == ERROR_STORE) return false;
  json_set(result, "best", NULL);
  if (chosen && best.run) {
    Json *brief = json_set_object(result, "best");
    json_set_string(brief, "plan", best.run->plan);
    json_set(brief, "tiling", best.run->tiling);
    json_set_number(brief, "time_us", best.run->time_us);
    json_set_string(brief, "run", best.run->id);
  }
  json_set_string(result, "last_words",
                  message_is_from_model(last) ? message_text(json_arena(result), last) : NULL);
  json_set_int(result, "turns", agent->turns);
  json_set_int(result, "calls", agent->calls);
  json_set_int(result, "input_tokens", agent->tokens.input);
  json_set_int(result, "cached_tokens", agent->tokens.cached);
  json_set_int(result, "output_tokens", agent->tokens.output);
  json_set_int(result, "contexts", agent->renewals + 1);
  json_set_string(result, "transcript", agent->transcript.id);
  json_set_string(result, "path", agent->transcript.path);
  return true;
}

static bool converse(const Context *context, const Json *args, Agent *agent, Json *result,
                     Error *error) {
  const double start = clock_seconds();
  const bool resumes = json_get(args, "resume");
  const char *prompt = json_get_text(args, "prompt");
  Task task;
  if (!require(args, "url", "--url, the model's server", error) ||
      !(resumes ? resume : begin)(context, args, agent, &task, error) ||
      !connect_endpoint(context->arena, args, agent, error)) {
    return false;
  }
  agent->op = task.op->name;
  if (json_get(args, "effort"))
    json_set(agent->transcript.json, "effort", json_get(args, "effort"));
  agent->watch->deadline = start + json_get_number_or(args, "max_seconds", DEFAULT_SECONDS);
  agent_prepare(agent, resumes ? prompt : first_words(&task, agent->transcript.json, prompt));
  const char *stop = agent_run(agent, error);
  if (!stop && (resumes || agent->turns))
    error_hint(error, "%s; --resume %s goes on from here", error->hint, agent->transcript.id);
  json_set_string(result, "stop", stop);
  if (str_equal(stop, "unknown_reason")) json_set_string(result, "reason", agent->odd_reason);
  json_set_figure(result, "seconds", clock_seconds() - start);
  return stop && write_result(agent, &task, result, error);
}

static int run(const Invocation *invocation, const Json *args) {
  Arena *arena = invocation->arena;
  Error error = {0};
  Json *defaults = json_object(arena);
  if (json_get(args, "device")) json_set(defaults, "device", json_get(args, "device"));
  if (json_get(args, "target")) json_set(defaults, "target", json_get(args, "target"));
  const int64_t context_tokens = json_get_int(args, "context_tokens", 0);
  Agent agent = {
      .lab = command_open_lab(invocation, &error),
      .watch = invocation->watch,
      .transcript = {.lock = -1},
      .limits = {json_get_int(args, "max_turns", DEFAULT_TURNS),
                 json_get_int(args, "max_tokens", DEFAULT_TOKENS),
                 json_get_int(args, "reply_tokens", 0),
                 context_tokens ? context_tokens : DEFAULT_CONTEXT_TOKENS},
      .defaults = defaults,
  };
  if (agent.lab) agent.lab->allows_python = json_get_bool(args, "allow_python");
  const Context context = {agent.lab, arena, agent.watch, AGENT_EFFECTS};
  Json *result = json_object(arena);
  const bool ok = agent.lab && converse(&context, args, &agent, result, &error);
  terminal_clear_progress();
  transcript_close(&agent.transcript);
  lab_close(agent.lab);
  return ok ? command_answer(invocation, result, agent_view) : command_fail(invocation, &error);
}

static const char *const API_NAMES[] = {"openai", "responses", "anthropic", NULL};
static const char *const EFFORTS[] = {"none", "minimal", "low", "medium",
                                      "high", "xhigh",   "max", NULL};

static const Arg ARGS[] = {
    {"plan", ARG_STRING, ARG_POSITIONAL, "The op to make fast, or a plan to start from", NULL},
    PARAMS_ARG,
    {"url", ARG_STRING, 0, "The model's server; no other is contacted", NULL},
    {"model", ARG_STRING, 0, "The model's name there", NULL},
    {"api", ARG_STRING, 0, "Default: by the URL, else openai, which is chat completions",
     API_NAMES},
    {"effort", ARG_STRING, 0, "How hard the model reasons; default: its own", EFFORTS},
    {"key_env", ARG_STRING, 0, "The variable with the key (OPENAI_API_KEY or ANTHROPIC_API_KEY)",
     NULL},
    {"prompt", ARG_TEXT, 0, "Further words for the model", NULL},
    {"resume", ARG_STRING, 0, "Go on with this transcript, or the `last`", NULL},
    {"max_turns", ARG_INT, 0, "Replies of the model in this run (40)", NULL},
    {"max_tokens", ARG_INT, 0, "Tokens in and out in this run (2000000)", NULL},
    {"max_seconds", ARG_NUMBER, 0, "Seconds for this run (3600)", NULL},
    {"reply_tokens", ARG_INT, 0, "Tokens in one reply (32000; 8192 where there is no reasoning)",
     NULL},
    {"context_tokens", ARG_INT, 0, "Go on in a fresh context before one has this many (200000)",
     NULL},
    {"retries", ARG_INT, 0, "Of a request that failed (2, and 12 once the server has answered)",
     NULL},
    TARGET_ARG,
    DEVICE_ARG,
    ALLOW_PYTHON_ARG,
    {0},
};

const Command AGENT_COMMAND = {
    {.name = "agent", .summary = "Let a model make an op fast with these tools", .args = ARGS},
    run,
};
