// kwb compile: build a plan for any target, with no GPU, and report what its kernels use.
#include <string.h>

#include "lab/build.h"
#include "profile/disassembly.h"
#include "program/fit.h"
#include "render/views.h"
#include "tools/common.h"
#include "tune/precompile.h"
#include "workspace/output.h"

static const char *const FORMS[] = {"ptx",  "cubin",  "sass", "ttir", "ttgir",
                                    "llir", "tileir", "mlir", NULL};

static void write_kernels(const Routine *routine, const Target *target, Json *kernels) {
  const Launch *launch = &routine->launch;
  for (int i = 0; i < launch->stage_count + launch->preparing_count; i++) {
    const Stage *stage = &launch->stages[i];
    const Kernel *kernel = routine_kernel(routine, stage);
    const Occupancy occupancy = stage_occupancy(routine, stage, target);
    Json *json = json_push_object(kernels);
    json_set_string(json, "name", kernel->name);
    json_set_int(json, "registers", kernel->registers);
    json_set_int(json, "smem_bytes", kernel->smem_bytes + stage->smem_bytes);
    json_set_int(json, "spill_bytes", kernel->spill_bytes);
    json_set_int(json, "stack_bytes", kernel->stack_bytes);
    json_set_int(json, "blocks_per_sm", occupancy.blocks_per_sm);
    json_set_figure(json, "occupancy", occupancy.share);
    json_set_string(json, "limiter", occupancy.limiter);
  }
}

static bool find_form(const Study *study, const Image *image, const char *form, Bytes *bytes,
                      Error *error) {
  if (str_equal(form, "sass")) {
    const char *sass = disassembly_of(study, image, false, error);
    *bytes = (Bytes){sass, sass ? strlen(sass) : 0};
    return sass;
  }
  Text forms = text_open(study->arena);
  text_append(&forms, image->ptx.size ? "cubin, sass, ptx" : "cubin, sass");
  *bytes = str_equal(form, "cubin") ? image->cubin : (Bytes){0};
  if (str_equal(form, "ptx")) *bytes = image->ptx;
  EACH (intermediate, image->intermediates) {
    if (str_equal(intermediate->name, form)) *bytes = intermediate->text;
    text_printf(&forms, ", %s", intermediate->name);
  }
  if (bytes->size) return true;
  error_set(error, ERROR_BAD_INPUT, "%s gives no %s", image->toolchain, form);
  return HINT(error, "choose from: %s", forms.data);
}

// Text goes into the result unless a file is named. A cubin always goes to a file. Each unit gets
// a file of its own, except in a stream, where one text follows another.
static bool emit(const Study *study, const Build *build, const char *form, const char *output,
                 Json *result, Error *error) {
  Arena *arena = study->arena;
  const bool binary = str_equal(form, "cubin");
  Text text = text_open(arena);
  Json *files = json_set_array(result, "files");
  const bool is_named = output;
  if (binary && !is_named)
    output = workspace_state(arena, &study->workspace,
                             str_format(arena, "emitted/%s.cubin", build->form.request.plan->name));
  const bool streams = is_named && output_is_stream(output);
  for (int unit = 0; unit < MAX_UNITS; unit++) {
    const Image *image = build->routine->images[unit];
    if (!image) continue;
    Bytes bytes;
    if (!find_form(study, image, form, &bytes, error)) return false;
    if (streams && binary && text.length) {
      error_set(error, ERROR_BAD_INPUT, "this plan has several cubins, and %s can take only one",
                output);
      return HINT(error, "name a regular file; the others are written beside it");
    }
    if (!output || streams) {
      text_append_bytes(&text, bytes.data, bytes.size);
      continue;
    }
    const char *path =
        json_count(files) ? str_format(arena, "%s.%zu", output, json_count(files)) : output;
    const bool ok = is_named ? output_save(&study->workspace, path, bytes, study->watch, error)
                             : file_write(path, bytes.data, bytes.size, error);
    if (!ok) return false;
    json_push(files, json_string(arena, path));
  }
  if (!output) json_set_string(result, form, text.data);
  if (!streams) return true;
  json_push(files, json_string(arena, output));
  return output_save(&study->workspace, output, (Bytes){text.data, text.length}, study->watch,
                     error);
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  Study study;
  Request request;
  Build build;
  if (!tool_open_request(context, args, false, &study, &request, error) ||
      !target_takes_binaries(study.target, error) ||
      !build_request(&study, &request, &build, error))
    return false;
  Report report = report_read(NULL);
  report.diagnostics = json_array(context->arena);
  build_report(&study, &request, &build, &report);
  json_merge(result, report_to_json(context->arena, &report));
  json_set_bool(result, "cached", build.cached);
  Json *kernels = json_set_array(result, "kernels");
  Request space = request;  // only the fields that the caller gave are held
  if (request.tiling.chosen_by != CHOSEN_GIVEN) space.tiling.given = 0;
  if (json_get_bool(args, "all") &&
      !precompile_space(&study, &space, json_set_object(result, "all"), error))
    return false;
  if (!build.routine) return true;
  write_kernels(build.routine, study.target, kernels);
  const char *form = json_get_text(args, "emit");
  return !form || emit(&study, &build, form, json_get_text(args, "output"), result, error);
}

static void view(Screen *screen, const Json *result) {
  static const char *const HEADINGS[] = {"kernel",     ">registers", ">smem",      ">spills",
                                         ">blocks/SM", ">occupancy", "limited by", NULL};
  Arena *arena = screen->text.arena;
  for (const char *const *form = FORMS; *form; form++) {
    if (!json_get_text(result, *form)) continue;
    screen_print(screen, TONE_PLAIN, "%s", json_get_text(result, *form));
    return;
  }
  const Report report = report_read(result);
  const char *subject = str_format(arena, "%s for %s", view_subject(arena, result), report.target);
  if (finding_passed(&report.finding)) {
    screen_status(screen, TONE_GOOD, "Compiled", "%s%s", subject,
                  json_get_bool(result, "cached") ? " (cached)" : "");
  } else {
    view_verdict(screen, result, subject);
  }
  view_violations(screen, &report);
  view_diagnostics(screen, &report);
  const Json *all = json_get(result, "all");
  if (all)
    screen_fields(screen, TONE_GOOD, "Cached", all,
                  "{tilings} tilings with their cases ({builds})");
  screen_texts(screen, TONE_GOOD, "Wrote", json_get(result, "files"));
  Grid grid = grid_open(arena, HEADINGS);
  JSON_EACH (kernel, json_get(result, "kernels")) {
    grid_add_fields(&grid, kernel,
                    "{name} | {registers} | {smem_bytes:bytes} | {spill_bytes:bytes} | "
                    "{blocks_per_sm} | {occupancy:share} | {limiter}");
  }
  if (json_count(json_get(result, "kernels"))) screen_grid(screen, &grid);
}

static const Arg ARGS[] = {
    REQUEST_ARGS,
    {"emit", ARG_STRING, 0, "Also give the code in this form", FORMS},
    {"output", ARG_PATH, ARG_EXPERT | ARG_OUTPUT, "The file to emit to, or - for standard output",
     NULL},
    {"all", ARG_BOOL, ARG_EXPERT, "Also fill the cache with every valid tiling and its cases",
     NULL},
    TIMEOUT_ARG,
    {0},
};

// clang-format off
static const Member KERNEL[] = {
    FIELD(name, MEMBER_TEXT, 0, "The kernel's name"),
    FIELD(registers, MEMBER_INT, 0, "For each thread"),
    FIELD(smem_bytes, MEMBER_INT, 0, "For each block, static and dynamic"),
    FIELD(spill_bytes, MEMBER_INT, 0, "Registers spilled to local memory"),
    FIELD(stack_bytes, MEMBER_INT, 0, "A thread's stack"),
    FIELD(blocks_per_sm, MEMBER_INT, 0, "How many blocks fit an SM"),
    FIELD(occupancy, MEMBER_FIGURE, MEMBER_NULLABLE, "The share of an SM's threads that those fill"),
    FIELD(limiter, MEMBER_TEXT, 0, "What allows no more: `threads`, `blocks`, `registers` or `smem`"),
    {0},
};

static const Member ALL[] = {
    FIELD(tilings, MEMBER_INT, 0, "How many tilings are valid"),
    FIELD(builds, MEMBER_OBJECT, 0, "How many builds came to each verdict"),
    {0},
};

static const Member RESULT[] = {
    FIELD(finding, MEMBER_GROUP, 0, .shape = FINDING_SHAPE),
    FIELD(build, MEMBER_GROUP, 0, .shape = BUILD_SHAPE),
    FIELD(cached, MEMBER_BOOL, 0, "Whether every image came from the cache"),
    FIELD(kernels, MEMBER_ARRAY, 0, "What each launch uses", .shape = KERNEL),
    FIELD(all, MEMBER_OBJECT, MEMBER_OPTIONAL, "With `all`, what was put in the cache", .shape = ALL),
    FIELD(files, MEMBER_ARRAY, MEMBER_OPTIONAL, "With `emit`, the files that were written"),
    FIELD(ptx, MEMBER_TEXT, MEMBER_OPTIONAL, "The emitted code is under the name of its form, unless it went to a file"),
    FIELD(sass, MEMBER_TEXT, MEMBER_OPTIONAL, "Likewise"),
    FIELD(ttir, MEMBER_TEXT, MEMBER_OPTIONAL, "Likewise"),
    FIELD(ttgir, MEMBER_TEXT, MEMBER_OPTIONAL, "Likewise"),
    FIELD(llir, MEMBER_TEXT, MEMBER_OPTIONAL, "Likewise"),
    FIELD(tileir, MEMBER_TEXT, MEMBER_OPTIONAL, "Likewise"),
    FIELD(mlir, MEMBER_TEXT, MEMBER_OPTIONAL, "Likewise"),
    {0},
};
// clang-format on

const Tool COMPILE_TOOL = {
    .name = "compile",
    .summary = "Compile a plan and report diagnostics, registers and occupancy",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_COMPILES,
    .run = run,
    .view = view,
};
