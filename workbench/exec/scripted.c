#include "exec/scripted.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "exec/sim/sim.h"
#include "expr/expr.h"

// The cells of the script's expression. Those of the kernel's arguments follow these.
enum {
  KERNEL,
  BLOCKS,
  THREADS,
  SMEM,
  SMEM_BEFORE,
  LAUNCHES,
  PLACE,
  UNIFORM,
  NORMAL,
  FIRST_ARGUMENT
};
static const char *const NAMES[] = {"kernel",   "blocks", "threads", "smem",   "smem_before",
                                    "launches", "place",  "uniform", "normal", NULL};

struct Work {
  Work *simulated;
  const Routine *routine;
  int64_t place;        // how many other works there were when it was prepared
  Work *const *joined;  // in place of the above
  size_t joined_count;
};

typedef struct {
  ExecutorOps ops;  // first, since the simulator's executor points here in place of its own
  const ExecutorOps *sim;
  Arena *arena;
  const Json *script;
  Strings names;
  const Expr *time_us;
  uint64_t random;
  int64_t launches;
  int64_t works;
  double seconds;
  LIST(Span) spans;  // since the last `finish`
} Scripted;

static Scripted *scripted_of(const Executor *executor) {
  return (Scripted *)executor->ops;
}

// The prefix keeps its runs apart from any real card's, whatever the script calls it.
static Json *describe(Executor *executor, Arena *arena) {
  const Json *script = scripted_of(executor)->script;
  Json *json = json_object(arena);
  json_set_string(json, "device", "scripted");
  json_set_format(json, "name", "scripted %s", json_get_text(script, "name"));
  json_set_string(json, "target", json_get_text(script, "target"));
  capabilities_write((Capabilities){.give_times = true}, json);
  return json;
}

static Work *prepare(Executor *executor, const Assignment *assignment) {
  Scripted *scripted = scripted_of(executor);
  Work *work = NEW(executor->arena, Work);
  *work = (Work){scripted->sim->prepare(executor, assignment), assignment->routine,
                 .place = scripted->works++};
  return work;
}

static Work *join(Executor *executor, Work *const *works, size_t count) {
  Work *work = NEW(executor->arena, Work);
  *work = (Work){.place = scripted_of(executor)->works++,
                 .joined = arena_copy(executor->arena, works, count * sizeof(Work *)),
                 .joined_count = count};
  return work;
}

static void discard(Executor *executor, Work *work) {
  Scripted *scripted = scripted_of(executor);
  scripted->sim->discard(executor, work ? work->simulated : NULL);
  if (work) scripted->works--;
}

static double draw_uniform(Scripted *scripted) {
  return ldexp((double)(random_next(&scripted->random) >> 11), -53);
}

// By the Box-Muller transform.
static double draw_normal(Scripted *scripted) {
  const double radius = sqrt(-2 * log(1 - draw_uniform(scripted)));
  return radius * cos(2 * M_PI * draw_uniform(scripted));
}

static Value value_of_argument(const Argument *argument) {
  if (argument->kind == ARGUMENT_FLOAT) return value_float(argument->real);
  const bool whole = argument->kind == ARGUMENT_INT || argument->kind == ARGUMENT_BOOL;
  return whole ? value_int(argument->integer) : (Value){0};
}

// `before` is the stage that this one overlaps, or NULL.
static double time_stage(Executor *executor, const Work *work, const Stage *stage,
                         const Stage *before) {
  Scripted *scripted = scripted_of(executor);
  Value *cells = NEW_ARRAY(executor->arena, Value, scripted->names.count + stage->argument_count);
  cells[KERNEL] = value_string(routine_kernel(work->routine, stage)->name);
  cells[BLOCKS] = value_int(extent_volume(stage->grid));
  cells[THREADS] = value_int(extent_volume(stage->block));
  cells[SMEM] = value_int(stage->smem_bytes);
  cells[SMEM_BEFORE] = value_int(before ? (int64_t)before->smem_bytes : -1);
  cells[LAUNCHES] = value_int(scripted->launches);
  cells[PLACE] = value_int(work->place);
  cells[UNIFORM] = value_float(draw_uniform(scripted));
  cells[NORMAL] = value_float(draw_normal(scripted));
  const Argument *arguments = &work->routine->launch.arguments[stage->first_argument];
  for (int i = 0; i < stage->argument_count; i++)
    cells[FIRST_ARGUMENT + i] = value_of_argument(&arguments[i]);

  const Value time_us = expr_evaluate(scripted->time_us, cells, executor->arena);
  if (time_us.kind == VALUE_FAULT) {
    Error error;
    expr_report(time_us, &error);
    finding_fail(&executor->finding, executor->arena, VERDICT_UNSUPPORTED, "script", "%s",
                 error.message);
  }
  return value_number(time_us);
}

// The stages run one after another, with no gap.
static Span time_work(Executor *executor, const Work *work, const Stage *before) {
  const Launch *launch = &work->routine->launch;
  Span span = span_of_no_parts();
  for (int i = 0; i < launch->stage_count; i++) {
    span.stage_start_us[i] = span.span_us;
    span.stage_us[i] = time_stage(executor, work, &launch->stages[i], i ? NULL : before);
    span.span_us += span.stage_us[i];
  }
  return span;
}

static Span time_joined(Executor *executor, const Work *whole) {
  const double overlap_us = fmax(json_get_number(scripted_of(executor)->script, "overlap_us"), 0);
  const Stage *last = NULL;
  Span span = span_of_no_parts();
  for (size_t i = 0; i < whole->joined_count; i++) {
    const Launch *launch = &whole->joined[i]->routine->launch;
    if (!launch->stage_count) continue;
    const Stage *before = launch->stages[0].pdl ? last : NULL;
    span.stage_start_us[i] = span.span_us - (before ? overlap_us : 0);
    span.stage_us[i] = time_work(executor, whole->joined[i], before).span_us;
    span.span_us = span.stage_start_us[i] + span.stage_us[i];
    last = &launch->stages[launch->stage_count - 1];
  }
  return span;
}

static void enqueue(Executor *executor, Work *work, bool timed) {
  Scripted *scripted = scripted_of(executor);
  scripted->sim->enqueue(executor, work ? work->simulated : NULL, false);
  for (size_t i = 0; work && i < work->joined_count; i++) enqueue(executor, work->joined[i], false);
  if (!timed || !work) return;
  Span span = work->joined ? time_joined(executor, work) : time_work(executor, work, NULL);
  span.busy_us = span.span_us;
  LIST_PUSH(scripted->arena, scripted->spans, span);
  scripted->launches++;
  if (!isnan(span.span_us)) scripted->seconds += span.span_us / 1e6;
}

static void finish(Executor *executor, Span *spans) {
  Scripted *scripted = scripted_of(executor);
  scripted->sim->finish(executor, NULL);
  for (size_t i = 0; spans && i < scripted->spans.count; i++) spans[i] = scripted->spans.items[i];
  scripted->spans.count = 0;
}

static const char *start_timer(Executor *executor) {
  (void)executor;
  return "scripted";
}

// Only scripted time passes, so how many samples are taken does not depend on the host's load.
static double read_clock(Executor *executor) {
  return scripted_of(executor)->seconds;
}

static void note_conditions(Executor *executor, Json *conditions) {
  const Scripted *scripted = scripted_of(executor);
  if (scripted->launches < json_get_int(scripted->script, "conditions_until", INT64_MAX))
    json_merge(conditions, json_get(scripted->script, "conditions"));
}

static void close_scripted(Executor *executor) {
  Scripted *scripted = scripted_of(executor);
  scripted->sim->close(executor);
  arena_close(scripted->arena);
}

static CellId resolve(void *context, const char *name, Error *error) {
  (void)error;
  const int index = strings_find(*(const Strings *)context, name);
  return index < 0 ? NO_CELL : index;
}

static Strings list_names(void *context) {
  return *(const Strings *)context;
}

static bool read_script(Scripted *scripted, Error *error) {
  Arena *arena = scripted->arena;
  const Json *script = scripted->script = json_load(arena, scripted_path(), error);
  if (!script) return false;
  const ExprSource source = {json_get_text(script, "time_us"), json_get(script, "time_us")};
  if (!source.text || !json_get_text(script, "name") || !json_get_text(script, "target")) {
    error_set(error, ERROR_BAD_INPUT, "%s is no script for a device", scripted_path());
    return HINT(error, "give it the strings `name`, `target` and `time_us`");
  }
  for (const char *const *name = NAMES; *name; name++) LIST_PUSH(arena, scripted->names, *name);
  JSON_EACH (name, json_get(script, "args"))
    LIST_PUSH(arena, scripted->names, json_display(arena, name));
  const Scope scope = {resolve, list_names, &scripted->names};
  scripted->time_us = expr_parse(arena, source, scope, error);
  return scripted->time_us;
}

const char *scripted_path(void) {
  return getenv("KWB_SCRIPTED_DEVICE");
}

Executor *scripted_open(Error *error) {
  Arena *arena = arena_open();
  Scripted *scripted = NEW(arena, Scripted);
  scripted->arena = arena;
  if (!read_script(scripted, error)) {
    arena_close(arena);
    return NULL;
  }
  Executor *executor = sim_open();
  scripted->sim = executor->ops;
  scripted->ops = *executor->ops;
  scripted->ops.close = close_scripted;
  scripted->ops.describe = describe;
  scripted->ops.prepare = prepare;
  scripted->ops.discard = discard;
  scripted->ops.enqueue = enqueue;
  scripted->ops.finish = finish;
  scripted->ops.start_timer = start_timer;
  scripted->ops.join = join;
  scripted->ops.read_clock = read_clock;
  scripted->ops.note_conditions = note_conditions;
  executor->ops = &scripted->ops;
  return executor;
}
