// Loading ops and plans.
#include "plan/link.h"
#include "plan/live.h"
#include "plan/recorded.h"
#include "workspace/names.h"

static const Key PIPELINE_KEYS[] = {
    {"source", IS_STRING},
    {"summary", IS_STRING},
    {"let", IS_OBJECT},
    {"scratch", IS_OBJECT},
    {"defines", IS_OBJECT},
    {"stages", IS_ARRAY | IS_REQUIRED},
    {0},
};

static const Key TOLERANCE_KEYS[] = {
    {"rtol", IS_NUMBER | IS_STRING}, {"atol", IS_NUMBER | IS_STRING}, {0}};

static bool check_cases(Arena *arena, const Op *op, const Json *owner, Error *error) {
  enum { MAX_CASES = 1024 };
  const Json *cases = json_get(owner, "cases");
  if (json_count(cases) > MAX_CASES) {
    schema_error(error, cases, "there are %zu cases, and at most %d are allowed", json_count(cases),
                 MAX_CASES);
    return HINT(error, "keep those that test an edge, and put the others in a suite");
  }
  JSON_EACH (json, cases) {
    Params params;
    if (!params_read(arena, op->params, json, &params, error)) return false;
  }
  return true;
}

static bool load_pipeline(Arena *arena, const Workspace *workspace, const Op *op, const char *key,
                          Purpose purpose, const Plan **pipeline, Error *error) {
  const Json *json = json_get(op->json, key);
  if (!json || op->recording.samples || op->python_files) return true;
  if (!schema_check(json, PIPELINE_KEYS, error)) return false;
  *pipeline = link_plan(arena, workspace, op, (PlanDefinition){.json = json}, purpose, error);
  return *pipeline != NULL;
}

static bool writes(const Plan *pipeline, int tensor, Role role) {
  if (!pipeline) return false;
  EACH (buffer, pipeline->blueprint.buffers) {
    if (buffer->tensor == tensor && buffer->role == role) return true;
  }
  return false;
}

static bool read_check(const Json *json, Tensor *check, Error *error) {
  static const char *const EXACT[] = {"exact", NULL};
  int choice = 0;
  check->comparison = json_text(json) ? COMPARE_EXACT : COMPARE_TOLERANCE;
  if (json_text(json)) return schema_choice(json, EXACT, &choice, error);
  const Json *rtol = json_get(json, "rtol");
  const Json *atol = json_get(json, "atol");
  if (!schema_check(json, TOLERANCE_KEYS, error) ||
      (rtol && !schema_number(rtol, &check->rtol, error)) ||
      (atol && !schema_number(atol, &check->atol, error))) {
    return false;
  }
  if (check->rtol >= 0 && check->atol >= 0) return true;
  schema_error(error, json, "a tolerance cannot be negative");
  return HINT(error, "write one such as {\"rtol\": 1e-5, \"atol\": 1e-7}");
}

// An output that has no bound and no `check` is compared exactly; the problem refuses that later
// if the output turns out to be floating.
static bool choose_comparison(Op *op, const Json *tensor, int index, Error *error) {
  Tensor *check = &op->checks[index];
  const char *name = json_key(tensor);
  check->masked = writes(op->reference, index, ROLE_MASK);
  if (check->masked != json_get_bool(tensor, "mask")) {
    schema_error(error, tensor, "\"mask\": true and a reference that writes `%s.mask` go together",
                 name);
    return HINT(error, "add the one that is missing");
  }
  if (writes(op->verify, index, ROLE_WRONG)) {
    check->comparison = COMPARE_VERIFY;
    return true;
  }
  if (op->python_files) {
    const Json *stated = json_get(json_get(tensor, "check") ? tensor : op->json, "check");
    check->comparison = COMPARE_BOUND;
    return !stated || read_check(stated, check, error);
  }
  if (!op->recording.samples && !writes(op->reference, index, ROLE_EXPECTED)) {
    schema_error(error, tensor, "nothing says what the output `%s` should hold", name);
    return HINT(error, "pass `%s` to a `reference` kernel, or `%s.wrong` to a `verify` kernel",
                name, name);
  }
  const Json *given = json_get(tensor, "check");
  check->comparison = writes(op->reference, index, ROLE_BOUND) ? COMPARE_BOUND : COMPARE_EXACT;
  if (!given && check->comparison != COMPARE_BOUND) given = json_get(op->json, "check");
  return !given || read_check(given, check, error);
}

static bool choose_comparisons(Op *op, Error *error) {
  int index = 0;
  int outputs = 0;
  JSON_EACH (tensor, json_get(op->json, "tensors")) {
    const bool output = role_is_output(op->alone->blueprint.buffers.items[index].role);
    if (output && !choose_comparison(op, tensor, index, error)) return false;
    outputs += output;
    index++;
  }
  if (outputs) return true;
  schema_error(error, json_get(op->json, "tensors"),
               "the op has no output, so anything would pass");
  return HINT(error, "give a tensor the role `out` or `inout`");
}

static bool find_pool(Op *op, Error *error) {
  const Json *pool = NULL;
  const Json *pointer = NULL;
  int index = 0;
  JSON_EACH (tensor, json_get(op->json, "tensors")) {
    const BufferForm *form = &op->alone->blueprint.buffers.items[index];
    const Json *named = json_get(tensor, "pool");
    op->checks[index++].is_pool = named;
    if (json_get(tensor, "per_page")) pointer = tensor;
    if (pointer == tensor && (named || form->role != ROLE_IN)) {
      schema_error(error, tensor, "only a tensor that is read, and is no pool, can point into one");
      return HINT(error, "take out `per_page`");
    }
    if (!named) continue;
    op->pool_param = params_find(op->params, json_text(named));
    if (op->pool_param < 0 || op->params.items[op->pool_param].type != PARAM_INT || !form->rank ||
        (pool && !json_equal(pool, named))) {
      schema_error(error, named, "`%s` cannot count the pages of this pool", json_text(named));
      return HINT(error, "name the int param that is the outermost size of each of the op's pools");
    }
    pool = named;
  }
  if (!pool == !pointer) return true;
  schema_error(error, pool ? pool : pointer, "`pool` and `per_page` go together");
  return HINT(error, "give `pool` to the pages, and `per_page` to each tensor that points at them");
}

const Op *op_load(Arena *arena, const Workspace *workspace, const char *name, Error *error) {
  Op *op = NEW(arena, Op);
  Draft file;
  if (!op_read(arena, workspace, name, op, &file, error)) return NULL;
  if (!recorded_load(arena, workspace, op, error)) return NULL;
  if (!live_load(arena, workspace, op, error)) return NULL;
  op->alone = link_plan(arena, workspace, op, (PlanDefinition){0}, PURPOSE_ANSWER, error);
  const bool ok =
      op->alone && load_pipeline(arena, workspace, op, "setup", PURPOSE_SETUP, &op->setup, error) &&
      load_pipeline(arena, workspace, op, "reference", PURPOSE_REFERENCE, &op->reference, error) &&
      load_pipeline(arena, workspace, op, "verify", PURPOSE_VERIFY, &op->verify, error) &&
      benchmark_check(op, error) && choose_comparisons(op, error) && find_pool(op, error) &&
      check_cases(arena, op, op->json, error);
  return ok ? op : NULL;
}

bool plan_read(Arena *arena, const Workspace *workspace, const char *name,
               PlanDefinition *definition, const Op **op, Error *error) {
  if (!definition_read(arena, workspace, name, definition, error)) return false;
  *op = op_load(arena, workspace, definition->own.entry.op, error);
  Strings techniques;
  return *op && check_cases(arena, *op, definition->json, error) &&
         schema_strings(json_get(definition->json, "techniques"), &techniques, error);
}

const Plan *plan_load(Arena *arena, const Workspace *workspace, const char *name, Error *error) {
  PlanDefinition definition;
  const Op *op = NULL;
  if (!plan_read(arena, workspace, name, &definition, &op, error)) return NULL;
  Plan *plan = link_plan(arena, workspace, op, definition, PURPOSE_ANSWER, error);
  if (!plan) return NULL;
  plan->name = definition.own.entry.name;
  plan->path = definition.own.entry.path;
  plan->written = definition.own.json;
  LIST_PUSH(arena, plan->definitions, (Draft){plan->path, definition.own.text});
  return plan;
}

const char *plan_retirement_path(Arena *arena, const char *op, const char *plan) {
  return str_format(arena, "plans/%s/retired/%s.txt", op, plan);
}

bool plan_is_retired(const Workspace *workspace, const char *op, const char *plan) {
  SCRATCH(arena);
  return workspace_lists(workspace, plan_retirement_path(arena, op, plan));
}

static bool is_in_plain_cuda(const Workspace *workspace, const char *op, const char *plan) {
  SCRATCH(arena);
  const char *path = str_format(arena, "plans/%s/%s.json", op, plan);
  Error reported_later;
  const Json *json = workspace_read_json(arena, workspace, path, &reported_later);
  PlanDefinition merged;
  if (json_get(json, "extends") &&
      definition_read(arena, workspace, plan, &merged, &reported_later))
    json = merged.json;
  return language_of(json) == LANGUAGE_CUDA && !json_count(json_get(json, "libraries"));
}

Strings op_usual_plans(Arena *arena, const Workspace *workspace, const char *op) {
  const Strings all = op_plans(arena, workspace, op);
  Strings active = {0};
  Strings usual = {0};
  EACH (name, all) {
    if (plan_is_retired(workspace, op, *name)) continue;
    LIST_PUSH(arena, active, *name);
    if (is_in_plain_cuda(workspace, op, *name)) LIST_PUSH(arena, usual, *name);
  }
  return usual.count ? usual : active;
}

Json *plan_files(Arena *arena, const Plan *plan) {
  Json *files = json_object(arena);
  EACH (file, plan->definitions) json_set_string(files, file->path, file->text);
  EACH (unit, plan->units) {
    EACH (file, unit->sources) json_set_string(files, file->path, file->written);
  }
  return files;
}

CellId cells_find(NamedCells cells, const char *name) {
  EACH (named, cells) {
    if (str_equal(named->name, name)) return named->cell;
  }
  return NO_CELL;
}

bool op_has_name(const Op *op, const char *name) {
  return params_find(op->params, name) >= 0 || json_get(json_get(op->json, "let"), name) ||
         json_get(json_get(op->json, "tensors"), name);
}

bool plan_is_dynamic(const Plan *plan, int param) {
  return plan->blueprint.sheet.items[plan->params[param]].depends & DEPENDS_ON_DYNAMIC;
}

CellId plan_model_term(const Plan *plan, const char *name) {
  return cells_find(plan->model, name);
}
