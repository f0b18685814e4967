#include "profile/trace/instrument.h"

#include <string.h>

#include "program/fit.h"

enum {
  WARP = 32,
  FIRST_LOG_BYTES = 4 << 20,
  MAX_LOG_BYTES = 64 << 20,
  MAX_COLUMNS = 1 << 16,
  MIN_ROWS = 64,
  MAX_FIRST_ROWS = 1 << 12,
  MAX_ROWS = 1 << 18,
  GROWTH = 4,
};

static bool refuse(Error *error, const char *why, const char *remedy) {
  error_set(error, ERROR_BAD_INPUT, "this plan cannot be traced: %s", why);
  return HINT(error, "%s", remedy);
}

static const Image *compile(Study *study, const Unit *unit, Error *error) {
  const Image *image = jit_compile(study->lab->jit, study->arena, unit, study->watch, error);
  if (!image || image->compiled) return image;
  const Json *first = json_first(image->diagnostics);
  while (json_next(first) && !str_equal(json_get_text(first, "severity"), "error"))
    first = json_next(first);
  refuse(error,
         str_format(study->arena, "with its marks turned on, %s does not compile: %s",
                    unit->sources.items[0].path,
                    json_display(study->arena, json_get(first, "message"))),
         "a mark's name must be a string literal without `%` or a line break");
  return NULL;
}

static bool has_marks(const Unit *unit) {
  EACH (file, unit->sources) {
    if (unit->language == LANGUAGE_CUDA && str_ends(file->path, "kwb/trace.cuh")) return true;
  }
  return false;
}

static const Image *compile_with_marks(Study *study, Unit unit, Error *error) {
  unit.defines.capacity = unit.defines.count;  // so that the program's list is left as it is
  LIST_PUSH(study->arena, unit.defines, (Constant){"KWB_TRACING", value_bool(true), {0}});
  return compile(study, &unit, error);
}

static const Image *assemble(Study *study, const Unit *original, const char *ptx, Strings symbols,
                             Error *error) {
  Unit unit = {LANGUAGE_PTX, original->arch, .options = original->options, .kernels = symbols};
  const char *path = original->sources.items[0].path;
  LIST_PUSH(study->arena, unit.sources, (SourceFile){path, ptx, ptx, hash_of(ptx, strlen(ptx))});
  return compile(study, &unit, error);
}

// The source's compiler knows more than ptxas does of a kernel's parameters and variables.
static Kernel merge_kernel(Arena *arena, Kernel kernel, const Kernel *assembled) {
  kernel.registers = assembled->registers;
  kernel.stack_bytes = assembled->stack_bytes;
  kernel.spill_bytes = assembled->spill_bytes;
  kernel.parameters.capacity = kernel.parameters.count;
  LIST_PUSH(arena, kernel.parameters, (Parameter){PARAMETER_POINTER, DTYPE_COUNT, 8, 8});
  for (int i = PROBE_LOG + 1; i < PROBE_PARAMETERS; i++)
    LIST_PUSH(arena, kernel.parameters, (Parameter){PARAMETER_SCALAR, DTYPE_U32, 4, 4});
  return kernel;
}

static int64_t log_bytes(const LogLayout *log) {
  return log->rows * log_row_bytes(log);
}

static ProbedLaunch launch_of_stage(const Stage *stage, const LogLayout *log) {
  ProbedLaunch probed = {.row_bytes = (uint32_t)log_row_bytes(log),
                         .limit_bytes = (uint32_t)log_bytes(log),
                         .shift = (uint32_t)log->shift};
  memcpy(probed.grid, stage->grid, sizeof probed.grid);
  memcpy(probed.block, stage->block, sizeof probed.block);
  return probed;
}

// NULL unless every stage that runs this kernel does so alike.
static const ProbedLaunch *launch_of_kernel(Arena *arena, const Twin *twin, int unit, int kernel) {
  const Launch *launch = &twin->routine.launch;
  const ProbedLaunch *common = NULL;
  for (int i = 0; i < launch->stage_count; i++) {
    if (launch->stages[i].unit != unit || launch->stages[i].kernel != kernel) continue;
    const ProbedLaunch own = launch_of_stage(&launch->stages[i], &twin->logs[i]);
    if (!common) common = arena_copy(arena, &own, sizeof own);
    if (memcmp(common, &own, sizeof own) != 0) return NULL;
  }
  return common;
}

static const Image *instrument_unit(Study *study, const Build *build, int index, Twin *twin,
                                    Error *error) {
  Arena *arena = study->arena;
  const Unit *unit = &build->form.program->units.items[index];
  const Image *plain = build->routine->images[index];
  if (!plain->ptx.size) {
    refuse(error, "its compiler gives no PTX", "`kwb profile` gives the times of its stages");
    return NULL;
  }
  const Image *marked = has_marks(unit) ? compile_with_marks(study, *unit, error) : plain;
  if (!marked) return NULL;
  Strings symbols = {0};
  ProbedKernels kernels = {0};
  EACH (kernel, marked->kernels) {
    const ProbedLaunch *launch = launch_of_kernel(arena, twin, index, (int)kernels.count);
    LIST_PUSH(arena, kernels, (ProbedKernel){kernel->symbol, launch});
    LIST_PUSH(arena, symbols, kernel->symbol);
  }
  const char *ptx =
      probes_insert(arena, marked->ptx.data, kernels, &twin->marks, &twin->unseen, error);
  const Image *assembled = ptx ? assemble(study, unit, ptx, symbols, error) : NULL;
  if (!assembled) return NULL;

  Image *image = arena_copy(arena, assembled, sizeof *assembled);
  image->kernels.items = NEW_ARRAY(arena, Kernel, symbols.count);
  for (size_t i = 0; i < symbols.count; i++) {
    image->kernels.items[i] =
        merge_kernel(arena, marked->kernels.items[i], &assembled->kernels.items[i]);
  }
  return image;
}

// Each stage's arguments move up, to leave room after them for those of its probes.
static void make_room_for_arguments(const Launch *plain, Launch *launch) {
  launch->argument_count = 0;
  for (int i = 0; i < launch->stage_count + launch->preparing_count; i++) {
    Stage *stage = &launch->stages[i];
    memcpy(&launch->arguments[launch->argument_count], &plain->arguments[stage->first_argument],
           sizeof(Argument) * (size_t)stage->argument_count);
    stage->first_argument = launch->argument_count;
    if (i < launch->stage_count) stage->argument_count += PROBE_PARAMETERS;
    launch->argument_count += stage->argument_count;
  }
}

static Argument number(int64_t value) {
  return (Argument){ARGUMENT_INT, .integer = value, .real = (double)value};
}

static Buffer log_buffer(int64_t bytes) {
  return (Buffer){
      .name = "trace",
      .role = ROLE_SCRATCH,
      .init = INIT_POISON,  // zeroing it would be timed with the launch
      .tensor = -1,
      .present = true,
      .constant = true,  // no stage touches another's log, so a dependent one need not wait
      .dtype = DTYPE_U8,
      .rank = 1,
      .shape = {bytes},
      .strides = {1},
      .elements = bytes,
      .span = bytes,
      .bytes = bytes,
  };
}

// Puts the logs one after another in their buffer, and tells each stage of its own.
static void place_logs(Twin *twin) {
  Launch *launch = &twin->routine.launch;
  int64_t bytes = 0;
  for (int i = 0; i < launch->stage_count; i++) {
    LogLayout *log = &twin->logs[i];
    while (log_bytes(log) > MAX_LOG_BYTES) log->shift++;
    log->offset_bytes = bytes;
    bytes += log_bytes(log);

    const Stage *stage = &launch->stages[i];
    const ProbedLaunch probed = launch_of_stage(stage, log);
    Argument *arguments =
        &launch->arguments[stage->first_argument + stage->argument_count - PROBE_PARAMETERS];
    arguments[PROBE_LOG] = (Argument){ARGUMENT_BUFFER, twin->buffer, .integer = log->offset_bytes};
    arguments[PROBE_ROW_BYTES] = number(probed.row_bytes);
    arguments[PROBE_LIMIT_BYTES] = number(probed.limit_bytes);
    arguments[PROBE_SHIFT] = number(probed.shift);
  }
  launch->buffers[twin->buffer] = log_buffer(bytes);
}

static LogLayout first_layout(const Routine *routine, const Stage *stage) {
  const Kernel *kernel = routine_kernel(routine, stage);
  LogLayout log = {.kernel = kernel->name,
                   .blocks = extent_volume(stage->grid),
                   .warps = (stage_threads(stage, kernel) + WARP - 1) / WARP};
  while (log_columns(&log) > MAX_COLUMNS) log.shift++;
  const int64_t rows = FIRST_LOG_BYTES / log_row_bytes(&log);
  log.rows = MIN_OF(MAX_OF(rows, MIN_ROWS), MAX_FIRST_ROWS);
  return log;
}

static bool check_launch(const Launch *launch, Error *error) {
  if (launch->ranks)
    return refuse(error, "it has ranks", "trace its kernel in a plan without `ranks`");
  if (!launch->stage_count)
    return refuse(error, "no stage of it runs at these params", "choose a problem that has work");
  if (launch->buffer_count == MAX_BUFFERS ||
      launch->argument_count + PROBE_PARAMETERS * launch->stage_count > MAX_ARGUMENTS) {
    return refuse(error, "it has no room for one more buffer, and four arguments to each stage",
                  "trace one of the plans inside it");
  }
  return true;
}

bool twin_open(const Build *build, Twin *twin, Error *error) {
  const Routine *plain = build->routine;
  if (!check_launch(&plain->launch, error)) return false;
  *twin = (Twin){.routine = *plain, .buffer = plain->launch.buffer_count};
  for (int i = 0; i < plain->launch.stage_count; i++)
    twin->logs[i] = first_layout(plain, &plain->launch.stages[i]);
  twin->routine.launch.buffer_count++;
  make_room_for_arguments(&plain->launch, &twin->routine.launch);
  return true;
}

bool twin_assemble(Study *study, const Build *build, Twin *twin, Error *error) {
  const Routine *plain = build->routine;
  place_logs(twin);
  memcpy(twin->routine.images, plain->images, sizeof plain->images);
  for (int i = 0; i < plain->launch.stage_count; i++) {
    const int unit = plain->launch.stages[i].unit;
    if (twin->routine.images[unit] != plain->images[unit]) continue;
    twin->routine.images[unit] = instrument_unit(study, build, unit, twin, error);
    if (!twin->routine.images[unit]) return false;
  }

  Finding fit = {0};
  routine_check_fit(study->arena, &twin->routine, study->target, &fit);
  return finding_passed(&fit) ||
         refuse(error, str_format(study->arena, "with probes, %s", fit.reason),
                "give the kernel __launch_bounds__, so that it keeps within its registers");
}

bool twin_grow(Twin *twin, const Timeline *timeline) {
  bool grew = false;
  for (size_t i = 0; i < timeline->stages.count; i++) {
    LogLayout *log = &twin->logs[i];
    if (!timeline->stages.items[i].cut_short || log->rows * GROWTH > MAX_ROWS) continue;
    log->rows *= GROWTH;
    grew = true;
  }
  return grew;
}
