#include "lab/audit.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/random.h"
#include "lab/cases.h"
#include "lab/hints.h"
#include "lab/settings.h"
#include "program/cubin.h"
#include "program/lines.h"

// A mutant that runs this much longer than the plan's whole check has hung.
static const double PATIENCE_FACTOR = 3, LEAST_PATIENCE_S = 2;

// The mutations of the lines that ran, in a random order. Kernels may share a header.
static Mutations draw_mutations(const Study *study, const Attempt *attempt) {
  Arena *arena = study->arena;
  Mutations all = {0};
  Strings seen = {0};
  EACH (unit, attempt->build.form.request.plan->units) {
    EACH (file, unit->sources) {
      if (!json_get(attempt->lines, file->path) || !strings_add(arena, &seen, file->path)) continue;
      mutations_find(arena, file->path, file->written, language_is_python(unit->language), &all);
    }
  }
  Mutations drawn = {0};
  uint64_t state = study->seed;
  EACH (mutation, all) {
    if (lines_get(attempt->lines, mutation->file, mutation->line) != LINE_RAN) continue;
    LIST_PUSH(arena, drawn, *mutation);
    Mutation *other = &drawn.items[random_next(&state) % drawn.count];
    drawn.items[drawn.count - 1] = *other;
    *other = *mutation;
  }
  return drawn;
}

// Loads the plan anew, from a workspace with drafts. The op's reference may include
// the same headers, and must stay as it is.
static const Plan *reload(const Study *study, const Plan *plan, Workspace changed, Error *error) {
  const Plan *loaded = plan_load(study->arena, &changed, plan->name, error);
  if (!loaded) return NULL;
  Plan *copy = arena_copy(study->arena, loaded, sizeof *loaded);
  copy->op = plan->op;
  return copy;
}

static void add_draft(Arena *arena, Workspace *workspace, const char *path, const char *text) {
  workspace->drafts.capacity = workspace->drafts.count;  // the list is shared with the study
  LIST_PUSH(arena, workspace->drafts, (Draft){path, text});
}

static const Plan *make_mutant(const Study *study, const Plan *plan, const Mutation *mutation,
                               Error *error) {
  Workspace changed = study->workspace;
  const char *text = workspace_read(study->arena, &changed, mutation->file, error);
  if (!text) return NULL;
  add_draft(study->arena, &changed, mutation->file, mutation_apply(study->arena, mutation, text));
  return reload(study, plan, changed, error);
}

static const Plan *without_hints(const Study *study, const Plan *plan, Error *error) {
  Workspace changed = study->workspace;
  EACH (unit, plan->units) {
    EACH (file, unit->sources) {
      const bool is_cuda = unit->language == LANGUAGE_CUDA;
      add_draft(study->arena, &changed, file->path,
                is_cuda ? hints_remove(study->arena, file->written) : file->written);
    }
  }
  return reload(study, plan, changed, error);
}

static Request with_plan(Request request, const Plan *plan) {
  request.plan = plan;
  return request;
}

// Columns move with every edit, so what says where the code came from is left out.
static void hash_instructions(Hash *hash, Arena *arena, Bytes ptx) {
  const Strings lines = str_split(arena, arena_copy(arena, ptx.data, ptx.size), '\n');
  EACH (line, lines) {
    const char *words = *line + strspn(*line, " \t");
    if (str_starts(words, ".section")) break;
    if (!str_starts(words, ".loc\t") && !str_starts(words, ".loc ") &&
        !str_starts(words, ".file") && !str_starts(words, "//"))
      hash_add_text(hash, words);
  }
}

typedef enum { CODE_PTX, CODE_MACHINE } Code;

static bool hash_code(Arena *arena, const Routine *routine, Code code, Digest *digest) {
  Hash hash = hash_open();
  bool is_known = routine;
  for (int unit = 0; is_known && unit < MAX_UNITS; unit++) {
    const Image *image = routine->images[unit];
    if (image && code == CODE_PTX) hash_instructions(&hash, arena, image->ptx);
    if (image && code == CODE_MACHINE) is_known = cubin_hash_loaded(&hash, image->cubin);
  }
  *digest = hash_finish(&hash);
  return is_known;
}

typedef struct {
  const Request *request;  // of the plan itself
  const Report *report;
  Cases cases;  // those of its check that have a binary
  const Plan *hintless;
  Settings settings;
} Original;

static bool open_original(Study *study, const Attempt *attempt, Original *original, Error *error) {
  const Request *request = &attempt->build.form.request;
  *original = (Original){request, &attempt->report, .settings = settings_of(study->arena, request)};
  Cases cases;
  if (!cases_derive(study, request, &cases, error)) return false;
  EACH (one, cases) {
    Build build = {0};
    if (one->posed && !build_request(study, &one->request, &build, error)) return false;
    if (build.routine) LIST_PUSH(study->arena, original->cases, *one);
  }
  original->hintless = without_hints(study, request->plan, error);
  return original->hintless;
}

// Whether two plans compile to the same instructions in every case.
static bool compare_code(Study *study, Cases cases, const Plan *one, const Plan *other, Code code,
                         bool *is_same, Error *error) {
  *is_same = true;
  for (size_t i = 0; *is_same && i < cases.count; i++) {
    const Request requests[] = {with_plan(cases.items[i].request, one),
                                with_plan(cases.items[i].request, other)};
    Build a;
    Build b;
    if (!build_request(study, &requests[0], &a, error) ||
        !build_request(study, &requests[1], &b, error))
      return false;
    Digest first;
    Digest second;
    *is_same = hash_code(study->arena, a.routine, code, &first) &&
               hash_code(study->arena, b.routine, code, &second) &&
               str_equal(first.hex, second.hex);
  }
  return true;
}

static bool check(Study *study, Request request, Report *report, Error *error) {
  Attempt attempt;
  if (!attempt_open(study, &request, &attempt, error) || !attempt_check(study, &attempt, error))
    return false;
  *report = attempt.report;
  return true;
}

static bool is_rejection(const Report *report) {
  const Verdict verdict = report->finding.verdict;
  return verdict == VERDICT_WRONG || verdict == VERDICT_FAULT || verdict == VERDICT_TIMEOUT;
}

// The first setting at which the mutant is rejected and the plan itself passes, or NULL. Nobody
// asked for these settings, so one that cannot be judged is passed over.
static const Request *find_rejecting_setting(Study *study, const Original *original,
                                             const Plan *mutant) {
  EACH (setting, original->settings) {
    Report report;
    Error passed_over;
    if (check(study, with_plan(*setting, mutant), &report, &passed_over) && is_rejection(&report) &&
        check(study, *setting, &report, &passed_over) && finding_passed(&report.finding))
      return setting;
  }
  return NULL;
}

// The cause of the first of the mutant's hazards that none of the plan's has, or NULL.
static const char *find_new_hazard(const Report *mutant, const Report *plan) {
  JSON_EACH (hazard, mutant->coverage.hazards) {
    const char *cause = json_get_text(hazard, "cause");
    bool is_new = true;
    JSON_EACH (old, plan->coverage.hazards)
      is_new &= !str_equal(json_get_text(old, "cause"), cause);
    if (is_new) return cause;
  }
  return NULL;
}

typedef enum {
  MUTANT_NONE,  // it does not compile, or compiles to the plan's own PTX
  MUTANT_HINT,
  MUTANT_SAME_MACHINE_CODE,
  MUTANT_REJECTED,
  MUTANT_PASSED,
} Fate;

// Whether a mutant that has passed can be wrong at all. Of the changes near a hint, only dropping
// it is safe: another could loop forever, or load from a wrong address. And a dropped call is not
// excused by its machine code, since PTX may demand a fence that this GPU happens not to need.
static bool find_excuse(Study *study, const Original *original, const Mutation *mutation,
                        const Plan *mutant, Fate *fate, Error *error) {
  const Cases cases = original->cases;
  const Plan *plan = original->request->plan;
  bool is_same;
  *fate = MUTANT_NONE;
  if (!compare_code(study, cases, plan, mutant, CODE_PTX, &is_same, error)) return false;
  if (is_same) return true;
  if (!mutation->drops_call) {
    if (!compare_code(study, cases, plan, mutant, CODE_MACHINE, &is_same, error)) return false;
    *fate = is_same ? MUTANT_SAME_MACHINE_CODE : MUTANT_PASSED;
    return true;
  }
  const Plan *hintless = without_hints(study, mutant, error);
  if (!hintless ||
      !compare_code(study, cases, original->hintless, hintless, CODE_PTX, &is_same, error))
    return false;
  *fate = is_same ? MUTANT_HINT : MUTANT_PASSED;
  return true;
}

static bool try_mutant(Study study, const Original *original, Mutant *tried, Fate *fate,
                       Error *error) {
  const Mutation *mutation = &tried->mutation;
  Arena *lasting = study.arena;
  SCRATCH(arena);
  study.arena = arena;
  study.expects_failure = true;
  const Plan *plan = original->request->plan;
  const Plan *mutant = make_mutant(&study, plan, mutation, error);
  Report report;
  if (!mutant || !check(&study, with_plan(*original->request, mutant), &report, error))
    return false;
  *fate = is_rejection(&report) ? MUTANT_REJECTED : MUTANT_NONE;
  if (!finding_passed(&report.finding)) return true;
  if (!find_excuse(&study, original, mutation, mutant, fate, error)) return false;
  if (*fate != MUTANT_PASSED) return true;
  tried->hazard = str_copy(lasting, find_new_hazard(&report, original->report));
  tried->rejected_at = find_rejecting_setting(&study, original, mutant);
  return true;
}

static void prefetch_mutant(Study study, const Request *original, const Mutation *mutation) {
  SCRATCH(arena);
  study.arena = arena;
  Error reported_later;
  const Request mutant =
      with_plan(*original, make_mutant(&study, original->plan, mutation, &reported_later));
  if (mutant.plan) build_prefetch(&study, &mutant);
}

static int by_place(const void *left, const void *right) {
  const Mutation *a = &((const Mutant *)left)->mutation;
  const Mutation *b = &((const Mutant *)right)->mutation;
  const int order = strcmp(a->file, b->file);
  return order ? order : ORDER_OF(a->offset, b->offset);
}

bool study_audit(Study *study, const Request *request, size_t most, Audit *audit, Error *error) {
  *audit = (Audit){.complete = true};
  const double start = clock_seconds();
  if (!attempt_evaluate(study, request, false, &audit->attempt, error)) return false;
  if (!audit->attempt.checked) return true;
  if (!json_count(audit->attempt.lines)) {
    error_set(error, ERROR_BAD_INPUT,
              "the code of `%s` names no lines of its source, so it cannot be audited",
              request->plan->name);
    return HINT(error, "audit a plan of the same op that is in CUDA or Triton");
  }
  study->timeout_s =
      fmin(study->timeout_s, LEAST_PATIENCE_S + PATIENCE_FACTOR * (clock_seconds() - start));

  const Request *whole = &audit->attempt.build.form.request;
  Original original;
  if (!open_original(study, &audit->attempt, &original, error)) return false;
  const Mutations drawn = draw_mutations(study, &audit->attempt);
  audit->possible = drawn.count;
  for (size_t i = 0; i < drawn.count && audit->made < most; i++) {
    audit->complete = !audit->made || !watch_expired(study->watch);
    if (!audit->complete) break;
    watch_progress(study->watch, "Auditing", audit->made, MIN_OF(most, drawn.count));
    if (i + 1 < drawn.count) prefetch_mutant(*study, whole, &drawn.items[i + 1]);
    Fate fate;
    Mutant mutant = {.mutation = drawn.items[i]};
    if (!try_mutant(*study, &original, &mutant, &fate, error)) return false;
    audit->made += fate == MUTANT_REJECTED || fate == MUTANT_PASSED;
    if (fate == MUTANT_HINT) LIST_PUSH(study->arena, audit->hints, mutant);
    if (fate == MUTANT_SAME_MACHINE_CODE) LIST_PUSH(study->arena, audit->same_machine_code, mutant);
    if (fate != MUTANT_PASSED) continue;
    Mutants *list = mutant.rejected_at ? &audit->elsewhere : &audit->survivors;
    LIST_PUSH(study->arena, *list, mutant);
  }
  LIST_SORT(audit->survivors, by_place);
  LIST_SORT(audit->elsewhere, by_place);
  LIST_SORT(audit->hints, by_place);
  LIST_SORT(audit->same_machine_code, by_place);
  return watch_continue(study->watch, error);
}
