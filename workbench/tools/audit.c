// kwb audit: how much a pass of a plan proves.
#include "lab/audit.h"

#include "program/lines.h"
#include "render/views.h"
#include "tools/common.h"

enum { DEFAULT_MUTANTS = 40, MOST_LINES = 200 };

static void write_mutants(Mutants mutants, Json *array) {
  Arena *arena = json_arena(array);
  EACH (mutant, mutants) {
    Json *json = json_push_object(array);
    json_set_string(json, "file", mutant->mutation.file);
    json_set_int(json, "line", mutant->mutation.line);
    json_set_string(json, "change", mutant->mutation.change);
    if (mutant->hazard) json_set_string(json, "hazard", mutant->hazard);
    const Request *at = mutant->rejected_at;
    if (!at) continue;
    json_set(json, "params", params_to_json(arena, at->plan->op->params, &at->params));
    json_set(json, "tiling", tiling_to_json(arena, at->plan, &at->tiling));
  }
}

static void write_audit(const Audit *audit, Json *result) {
  Json *mutants = json_set_object(result, "mutants");
  json_set_int(mutants, "made", (int64_t)audit->made);
  json_set_int(mutants, "rejected", (int64_t)(audit->made - audit->survivors.count));
  json_set_int(mutants, "possible", (int64_t)audit->possible);
  write_mutants(audit->survivors, json_set_array(result, "survivors"));
  write_mutants(audit->elsewhere, json_set_array(result, "rejected_elsewhere"));
  write_mutants(audit->hints, json_set_array(result, "only_hints"));
  write_mutants(audit->same_machine_code, json_set_array(result, "same_machine_code"));
  json_set(result, "never_run",
           lines_never_run(json_arena(result), audit->attempt.lines, MOST_LINES));
  json_set_bool(result, "complete", audit->complete);
}

// Only the simulator can tell which lines ran, and it names the races that a card lets pass.
static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  Json *simulated = json_clone(context->arena, args);
  json_set_string(simulated, "device", "sim");
  const int64_t most = json_get_int(args, "mutants", DEFAULT_MUTANTS);
  Study study;
  Request request;
  Audit audit;
  if (!tool_open_request(context, simulated, true, &study, &request, error) ||
      !study_audit(&study, &request, most ? (size_t)most : SIZE_MAX, &audit, error))
    return false;
  json_merge(result, attempt_to_json(context->arena, &audit.attempt));
  if (audit.attempt.checked) write_audit(&audit, result);
  return true;
}

static const char *describe(Arena *arena, const Json *mutant) {
  const char *hazard = json_get_text(mutant, "hazard");
  return str_format(arena, "%s:%lld: %s%s", json_get_text(mutant, "file"),
                    (long long)json_get_int(mutant, "line", 0), json_get_text(mutant, "change"),
                    hazard ? str_format(arena, " (with the hazard %s)", hazard) : "");
}

// Those of the mutant's params and tiling fields that are not the request's.
static const char *describe_setting(Arena *arena, const Json *mutant, const Json *result) {
  static const char *const PARTS[] = {"params", "tiling"};
  Text text = text_open(arena);
  for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
    JSON_EACH (value, json_get(mutant, PARTS[i])) {
      if (json_equal(value, json_get(json_get(result, PARTS[i]), json_key(value)))) continue;
      text_printf(&text, " %s=%s", json_key(value), json_display(arena, value));
    }
  }
  return text.length ? text.data : " the default features";
}

static void view(Screen *screen, const Json *result) {
  view_attempt(screen, result);
  const Json *mutants = json_get(result, "mutants");
  if (!mutants) return;
  const Json *survivors = json_get(result, "survivors");
  screen_status(screen, json_count(survivors) ? TONE_WARNING : TONE_GOOD, "Audited",
                "the check rejects %lld of %lld mutants%s",
                (long long)json_get_int(mutants, "rejected", 0),
                (long long)json_get_int(mutants, "made", 0),
                json_get_bool(result, "complete") ? "" : "; then time ran out");
  Arena *arena = json_arena(result);
  JSON_EACH (survivor, survivors)
    screen_status(screen, TONE_WARNING, "Survives", "%s", describe(arena, survivor));
  JSON_EACH (mutant, json_get(result, "rejected_elsewhere")) {
    screen_status(screen, TONE_NOTE, "Elsewhere", "%s passes here, and is rejected with%s",
                  describe(arena, mutant), describe_setting(arena, mutant, result));
  }
  JSON_EACH (mutant, json_get(result, "only_hints")) {
    screen_status(screen, TONE_NOTE, "Only a hint", "%s", describe(arena, mutant));
  }
  JSON_EACH (mutant, json_get(result, "same_machine_code")) {
    screen_status(screen, TONE_NOTE, "Same code", "%s", describe(arena, mutant));
  }
}

static const Arg ARGS[] = {
    PLAN_ARG,
    PARAMS_ARG,
    TILING_ARG,
    DEFAULTS_ARG,
    {"mutants", ARG_INT, 0, "How many to check (40; 0 for all)", NULL},
    TARGET_ARG,
    SEED_ARG,
    TIMEOUT_ARG,
    {0},
};

// clang-format off
static const Member MUTANTS[] = {
    FIELD(made, MEMBER_INT, 0, "How many compiled to other code than the plan's, hints aside, and were checked"),
    FIELD(rejected, MEMBER_INT, 0, "How many of those did not pass, here or elsewhere"),
    FIELD(possible, MEMBER_INT, 0, "How many mutations there were to draw from"),
    {0},
};

static const Member MUTANT[] = {
    FIELD(file, MEMBER_TEXT, 0, "The source file"),
    FIELD(line, MEMBER_INT, 0, "The line that was changed"),
    FIELD(change, MEMBER_TEXT, 0, "What was changed"),
    FIELD(hazard, MEMBER_TEXT, MEMBER_OPTIONAL, "The cause of a hazard that the check named, and that the plan itself does not have"),
    {0},
};

static const Member REJECTED_ELSEWHERE[] = {
    FIELD(mutant, MEMBER_GROUP, 0, .shape = MUTANT),
    FIELD(params, MEMBER_OBJECT, 0, "The params at which it is rejected"),
    FIELD(tiling, MEMBER_OBJECT, 0, "The tiling with which it is rejected"),
    {0},
};

static const Member RESULT[] = {
    FIELD(check, MEMBER_GROUP, 0, .shape = CHECK_SHAPE),
    FIELD(mutants, MEMBER_OBJECT, MEMBER_OPTIONAL, "The counts, if the plan itself passed", .shape = MUTANTS),
    FIELD(survivors, MEMBER_ARRAY, MEMBER_OPTIONAL, "The mutants that passed", .shape = MUTANT),
    FIELD(rejected_elsewhere, MEMBER_ARRAY, MEMBER_OPTIONAL, "Those that passed, but not with other features or another tiling", .shape = REJECTED_ELSEWHERE),
    FIELD(only_hints, MEMBER_ARRAY, MEMBER_OPTIONAL, "Those that passed, and are not counted because they only drop hints such as prefetches", .shape = MUTANT),
    FIELD(same_machine_code, MEMBER_ARRAY, MEMBER_OPTIONAL, "Those that passed, and are not counted because their machine code is the plan's", .shape = MUTANT),
    FIELD(complete, MEMBER_BOOL, MEMBER_OPTIONAL, "False if time ran out first"),
    {0},
};
// clang-format on

const Tool AUDIT_TOOL = {
    .name = "audit",
    .summary = "Test the check: find lines that never run, and small bugs that would still pass",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_COMPILES | EFFECT_RUNS,
    .run = run,
    .view = view,
};
