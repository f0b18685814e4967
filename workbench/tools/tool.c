// Calling a tool: checking its arguments against the table, and wrapping its answer.
#include "tools/tool.h"

#include <string.h>

#include "base/schema.h"
#include "tools/devices.h"
#include "workspace/output.h"

const Tool *tools_find(const char *name, Error *error) {
  SCRATCH(arena);
  Strings names = {0};
  const Tool *const *tool = tools_all();
  for (; *tool && !str_equal((*tool)->name, name); tool++) LIST_PUSH(arena, names, (*tool)->name);
  if (!*tool) {
    error_set(error, ERROR_BAD_INPUT, "there is no tool `%s`", name);
    error_suggest(error, name, names);
  }
  return *tool;
}

const Arg *tool_arg(const Tool *tool, const char *name) {
  for (const Arg *arg = tool->args; arg->name; arg++) {
    if (str_equal(arg->name, name)) return arg;
  }
  return NULL;
}

bool tool_is_heavy(const Tool *tool) {
  return tool && tool->effects & (EFFECT_COMPILES | EFFECT_RUNS);
}

// A model often sends an object as the text of one.
static const Json *read_container(Arena *arena, const Json *given, unsigned kind, Error *error) {
  const char *text = json_text(given);
  if (text && (text[0] == '{' || text[0] == '['))
    given = json_parse(arena, text, strlen(text), json_key(given), error);
  return given && schema_expect(given, kind, error) ? given : NULL;
}

static const Json *read_amount(Arena *arena, const Arg *arg, const Json *given, Error *error) {
  int64_t integer = 0;
  double number = 0;
  if (!(arg->type == ARG_INT ? schema_int(given, &integer, error)
                             : schema_number(given, &number, error)))
    return NULL;
  if (arg->type == ARG_INT ? integer >= 0 : number > 0)
    return arg->type == ARG_INT ? json_int(arena, integer) : json_number(arena, number);
  schema_error(error, given, "%s is too small", json_display(arena, given));
  return HINT_NULL(error, "give a number %s", arg->type == ARG_INT ? "from 0 up" : "above 0");
}

// The value in its clean form, or NULL.
static const Json *read_arg(const Context *context, const Arg *arg, const Json *given,
                            Error *error) {
  bool truth = false;
  int choice = 0;
  switch (arg->type) {
    case ARG_INT:
    case ARG_NUMBER: return read_amount(context->arena, arg, given, error);
    case ARG_BOOL:
      return schema_bool(given, &truth, error) ? json_bool(context->arena, truth) : NULL;
    case ARG_PAIRS:
    case ARG_OBJECT: return read_container(context->arena, given, IS_OBJECT, error);
    case ARG_ARRAY: return read_container(context->arena, given, IS_ARRAY, error);
    default: break;
  }
  if (arg->type == ARG_PATH && !(context->permitted & EFFECT_FILES)) {
    error_set(error, ERROR_DENIED,
              "`%s` names a file outside the workspace, which this caller may not do", arg->name);
    return HINT_NULL(error, "leave it out, or use the command line");
  }
  const bool ok = arg->choices ? schema_choice(given, arg->choices, &choice, error)
                               : schema_expect(given, IS_STRING, error);
  if (ok && arg->flags & ARG_OUTPUT && !(context->permitted & EFFECT_STDOUT) &&
      output_is_stdout(json_text(given))) {
    error_set(error, ERROR_BAD_INPUT, "`%s` names standard output, which is not this call's to use",
              arg->name);
    return HINT_NULL(error, "name a file, or run the tool as a command of its own");
  }
  return ok ? given : NULL;
}

Json *tool_check_args(const Context *context, const Tool *tool, const Json *given, Error *error) {
  if (!schema_expect(given, IS_OBJECT | IS_NULL, error)) return NULL;
  Json *args = json_object(context->arena);
  Strings names = {0};
  for (const Arg *arg = tool->args; arg->name; arg++) LIST_PUSH(context->arena, names, arg->name);
  JSON_EACH (member, given) {
    const Arg *arg = tool_arg(tool, json_key(member));
    if (!arg) {
      error_set(error, ERROR_BAD_INPUT, "`%s` takes no argument `%s`", tool->name,
                json_key(member));
      error_suggest(error, json_key(member), names);
      return NULL;
    }
    if (json_kind(member) == JSON_NULL) continue;
    const Json *value = read_arg(context, arg, member, error);
    if (!value) return NULL;
    json_set(args, arg->name, value);
  }
  for (const Arg *arg = tool->args; arg->name; arg++) {
    if (!(arg->flags & ARG_REQUIRED) || json_get(args, arg->name)) continue;
    error_set(error, ERROR_BAD_INPUT, "`%s` needs the argument `%s`", tool->name, arg->name);
    return HINT_NULL(error, "%s: %s", arg->name, arg->summary);
  }
  return args;
}

static bool dispatch(const Context *context, const Tool *tool, const Json *args, Json *result,
                     Error *error) {
  const Delegate *delegate = context->lab->delegate;
  if (delegate && delegate->takes(tool))
    return delegate->run(delegate, context, tool, args, result, error);
  const char *device = json_get_text(args, "device");
  if (tool->merge && device && strchr(device, ','))
    return devices_run(context, tool, args, result, error);
  return tool->run(context, args, result, error);
}

static Json *carry_out(const Context *context, const Tool *tool, const Json *given,
                       const Json *shards, Error *error) {
  Lab *lab = context->lab;
  const Json *args = tool_check_args(context, tool, given, error);
  Json *result = json_object(context->arena);
  // Python can do all that its user can, so it is for callers who may touch any file anyway.
  lab->workspace.refuses_python =
      tool->effects && !(context->permitted & EFFECT_FILES) && !lab->allows_python;
  lab->workspace.trusts_links = context->permitted & EFFECT_FILES;
  const bool ok = args && (shards ? tool->merge(context, args, shards, result, error)
                                  : dispatch(context, tool, args, result, error));
  jit_abandon(lab->jit);
  lab->workspace.refuses_python = false;
  lab->workspace.trusts_links = false;
  return ok ? result : NULL;
}

Json *tool_run(const Context *context, const Tool *tool, const Json *given, Error *error) {
  if (tool->effects & ~context->permitted) {
    error_set(error, ERROR_DENIED, "this caller may not use `%s`", tool->name);
    return HINT_NULL(error, "run it from the command line");
  }
  return carry_out(context, tool, given, NULL, error);
}

Json *tool_merge(const Context *context, const Tool *tool, const Json *given, const Json *shards,
                 Error *error) {
  if (!tool->merge || tool->effects & ~context->permitted) {
    error_set(error, ERROR_BAD_INPUT, "shards of `%s` cannot be merged here", tool->name);
    return HINT_NULL(error, "only `tune` and `bench` have shards");
  }
  return carry_out(context, tool, given, shards, error);
}

Json *reply_make(Arena *arena, const Json *result, const Error *error) {
  Json *reply = json_object(arena);
  json_set_bool(reply, "ok", result != NULL);
  json_set(reply, result ? "result" : "error", result ? result : error_to_json(arena, error));
  return reply;
}

Json *tools_call(const Context *context, const Json *call) {
  static const Key KEYS[] = {{"tool", IS_STRING | IS_REQUIRED}, {"args", IS_OBJECT | IS_NULL}, {0}};
  Error error = {0};
  const Tool *tool =
      schema_check(call, KEYS, &error) ? tools_find(json_get_text(call, "tool"), &error) : NULL;
  return reply_make(context->arena,
                    tool ? tool_run(context, tool, json_get(call, "args"), &error) : NULL, &error);
}

int reply_exit_status(const Json *reply) {
  if (!json_get_bool(reply, "ok"))
    return error_exit_status(error_code_from_name(json_get_text(json_get(reply, "error"), "code")));
  const Json *result = json_get(reply, "result");
  if (json_get(result, "ready") && !json_get_bool(result, "ready"))
    return error_exit_status(ERROR_MISSING);
  const char *verdict = json_get_text(result, "verdict");
  return (verdict && !str_equal(verdict, "pass")) ||
         (json_get(result, "valid") && !json_get_bool(result, "valid"));
}
