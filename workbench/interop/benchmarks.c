#include "interop/benchmarks.h"

#include <math.h>

#include "base/show.h"
#include "versions/saving.h"

Drafts live_op_files(Arena *arena, const char *name, const Json *definition, const Json *sources) {
  Drafts files = {0};
  JSON_EACH (source, sources) {
    LIST_PUSH(
        arena, files,
        (Draft){str_format(arena, "kernels/%s/%s", name, json_key(source)), json_text(source)});
  }
  Json *whole = json_object(arena);
  json_set_int(whole, "format", PLAN_FORMAT);
  json_set_string(whole, "name", name);
  json_merge(whole, definition);
  LIST_PUSH(arena, files,
            (Draft){str_format(arena, "plans/%s/op.json", name),
                    str_format(arena, "%s\n", json_pretty(arena, whole))});
  return files;
}

// What an earlier import wrote is replaced, unless a plan has passed it or a person changed it.
static bool save(const Study *study, const char *name, Drafts files, Error *error) {
  const Workspace *workspace = &study->lab->workspace;
  Store *store = study->lab->store;
  AUTO_CLOSE const int lock = workspace_lock(workspace, study->watch, error);
  if (lock < 0) return false;
  if (workspace_has(workspace, files.items[files.count - 1].path) &&
      versions_check_free(workspace, study->arena, files, (Strings){0}, error))
    return true;
  return versions_check_op_free(workspace, store, study->arena, name, files, error) &&
         versions_save(workspace, files, error) &&
         versions_mark_provisional(workspace, store, name, files, error);
}

static bool is_posed(const Study *study, const Op *op, const Json *given, Error *error) {
  SCRATCH(arena);
  Params params = params_default(op->params);
  return params_read(arena, op->params, given, &params, error) &&
         op_pose(arena, op, &params, study->target, error);
}

static bool add_op(const Study *study, const Json *read, Imported *imported, Error *error) {
  Arena *arena = study->arena;
  const char *name = json_get_text(read, "name");
  const Drafts files =
      live_op_files(arena, name, json_get(read, "definition"), json_get(read, "files"));
  const Workspace preview = versions_preview(&study->lab->workspace, files);
  const Op *op = op_load(arena, &preview, name, error);
  if (!op || !is_posed(study, op, NULL, error) || !save(study, name, files, error)) return false;
  Json *rows = json_array(arena);
  JSON_EACH (row, json_get(read, "rows")) {
    if (is_posed(study, op, row, error)) json_push(rows, row);
  }
  *imported = (Imported){imported->problem,
                         name,
                         NULL,
                         rows,
                         json_get_int(read, "workloads", 0),
                         json_get_number(read, "error_share")};
  if (isnan(imported->error_share)) {
    imported->why = str_format(arena, "its smallest case has %s, so it was not run",
                               show_quantity(arena, json_get_number(read, "tried_bytes"), "B"));
  }
  return true;
}

static bool import_problem(Study *study, ImportOptions options, const Json *problem,
                           Imported *imported, Error *error) {
  Json *job = pytorch_job(study->arena, "import_problem");
  json_set_string(job, "benchmark", options.benchmark);
  json_set(job, "file", json_get(problem, "file"));
  json_set_number(job, "size_limit", options.size_limit);
  imported->problem = json_get_text(problem, "name");
  const Json *read = pytorch_ask(&study->lab->pytorch, job, study->watch, error);
  if (read && add_op(study, read, imported, error)) return true;
  imported->why = str_format(study->arena, "%s; %s", error->message, error->hint);
  return error->code == ERROR_BAD_INPUT || error->code == ERROR_MISSING;
}

bool benchmark_import(Study *study, ImportOptions options, Imports *imports, Error *error) {
  *imports = (Imports){0};
  if (!file_exists(options.path) && !folder_exists(options.path)) {
    error_set(error, ERROR_NOT_FOUND, "there is no file or folder %s", options.path);
    return HINT(error, "name one of the benchmark's problems, or a folder of them");
  }
  Json *job = pytorch_job(study->arena, "find_problems");
  json_set_string(job, "benchmark", options.benchmark);
  json_set_string(job, "path", options.path);
  json_set_string(job, "pattern", options.pattern);
  const Json *found = pytorch_ask(&study->lab->pytorch, job, study->watch, error);
  if (!found) return false;
  const Json *problems = json_get(found, "problems");
  if (!json_count(problems)) {
    error_set(error, ERROR_NOT_FOUND, "%s holds no problem%s", options.path,
              options.pattern ? " of that name" : "");
    return HINT(error, "`kwb show benchmarks` says which files each importer reads");
  }
  JSON_EACH (problem, problems) {
    watch_progress(study->watch, "Importing", imports->count, json_count(problems));
    if (!import_problem(study, options, problem, LIST_ADD(study->arena, *imports), error))
      return false;
  }
  return true;
}

double benchmark_sol_score(double time_us, double baseline_us, double floor_us) {
  if (!(baseline_us > floor_us) || isnan(time_us)) return NAN;
  return 1 / (1 + fmax(time_us - floor_us, 0) / (baseline_us - floor_us));
}

static void write_score(const Json *rows, const char *benchmark, Json *score) {
  double count = 0, right = 0, timed = 0, faster = 0, twice = 0, sol = 0, log_time = 0;
  JSON_EACH (row, rows) {
    if (!str_equal(json_get_text(row, "benchmark"), benchmark)) continue;
    count++;
    if (!str_equal(json_get_text(row, "verdict"), "pass")) continue;
    const double speedup = json_get_number(row, "speedup");
    right++;
    timed += !isnan(speedup);
    faster += speedup > 1;
    twice += speedup > 2;
    sol += json_get_number(row, "sol_score");
    log_time += log(json_get_number(row, "time_us"));
  }
  json_set_string(score, "benchmark", benchmark);
  json_set_int(score, "rows", (int64_t)count);
  json_set_figure(score, "fast_0", right / count);
  json_set_figure(score, "fast_1", timed == right ? faster / count : NAN);
  json_set_figure(score, "fast_2", timed == right ? twice / count : NAN);
  if (str_equal(benchmark, "sol")) json_set_figure(score, "sol_score", sol / count);
  if (str_equal(benchmark, "gpumode"))
    json_set_figure(score, "geomean_us", right == count ? exp(log_time / count) : NAN);
}

void benchmark_write_scores(const Json *rows, Json *result) {
  Strings benchmarks = {0};
  JSON_EACH (row, rows) {
    const char *name = json_get_text(row, "benchmark");
    if (name) strings_add(json_arena(result), &benchmarks, name);
  }
  Json *scores = benchmarks.count ? json_set_array(result, "scores") : NULL;
  EACH (name, benchmarks) write_score(rows, *name, json_push_object(scores));
}

// clang-format off
const Member SCORE_SHAPE[] = {
    FIELD(benchmark, MEMBER_TEXT, 0, "The benchmark that the rows were imported from"),
    FIELD(rows, MEMBER_INT, 0, "How many they are; one with no plan counts as failed"),
    FIELD(fast_0, MEMBER_FIGURE, 0, "The share of them that passed"),
    FIELD(fast_1, MEMBER_FIGURE, MEMBER_NULLABLE, "The share that passed and is faster than eager PyTorch"),
    FIELD(fast_2, MEMBER_FIGURE, MEMBER_NULLABLE, "The share that passed and is more than twice as fast"),
    FIELD(sol_score, MEMBER_FIGURE, MEMBER_OPTIONAL | MEMBER_NULLABLE, "For SOL-ExecBench, the mean of the rows' scores"),
    FIELD(geomean_us, MEMBER_FIGURE, MEMBER_OPTIONAL | MEMBER_NULLABLE, "For GPU MODE, the geometric mean of the times"),
    {0},
};
// clang-format on
