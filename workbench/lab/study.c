#include "lab/study.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/random.h"
#include "exec/scripted.h"
#include "judge/scan.h"
#include "lab/tolerance.h"
#include "plan/card.h"
#include "plan/fitted.h"

enum { GPU_TIMEOUT_S = 10, SIM_TIMEOUT_S = 120 };

// "0", or several joined as "0+1".
static bool are_ordinals(const char *text) {
  for (int count = 0; count < MAX_PEERS; count++) {
    const size_t digits = strspn(text, "0123456789");
    if (digits < 1 || digits > 3) return false;
    if (text[digits] != '+') return !text[digits];
    text += digits + 1;
  }
  return false;
}

static bool check_device_name(const char *device, Error *error) {
  if (str_equal(device, "auto") || str_equal(device, "sim")) return true;
  if (str_starts(device, "cuda:") && are_ordinals(device + strlen("cuda:"))) return true;
  error_set(error, ERROR_BAD_INPUT, "`%s` is no device", device);
  return HINT(
      error,
      "choose from: auto, cuda:0, cuda:1 and so on, sim; cuda:0+1 gives two ranks a GPU each");
}

static const Target *target_of_gpu(const Study *study, const Device *gpu, Error *error) {
  const char *stands_for = json_get_text(gpu->description, "target");
  return stands_for ? targets_find(study->arena, study->targets, stands_for, error)
                    : card_target(study->arena, study->targets, gpu->description, error);
}

static bool use_gpu(Study *study, const Device *gpu, const Target *named, bool insisted,
                    Error *error) {
  const Target *own = target_of_gpu(study, gpu, error);
  if (!own) return false;
  if (named && !str_equal(named->name, own->name)) {
    if (!insisted) return true;
    error_set(error, ERROR_BAD_INPUT, "%s is a %s, not the target %s", gpu->name, own->name,
              named->name);
    return HINT(error, "leave out --target, or use --device sim");
  }
  study->target = own;
  study->device = gpu;
  study->device_name = json_get_text(gpu->description, "name");
  const long long gpus = json_get_int(gpu->description, "gpus", 1);
  if (gpus > 1)
    study->device_name = str_format(study->arena, "%lld x %s", gpus, study->device_name);
  study->can = capabilities_read(gpu->description);
  return true;
}

static bool choose_device(Study *study, StudyOptions options, Error *error) {
  const char *device = options.device ? options.device : "auto";
  const Target *named =
      options.target ? targets_find(study->arena, study->targets, options.target, error) : NULL;
  if (!check_device_name(device, error) || (options.target && !named)) return false;
  const bool scripted = str_equal(device, "auto") && scripted_path();
  if (scripted) device = "scripted";
  const bool insisted = str_starts(device, "cuda:");
  bool wants_gpu = insisted || scripted || (str_equal(device, "auto") && machine_has_gpu());

  if (wants_gpu && str_equal(device, "auto") && !options.executes) {
    const char *name = machine_gpu_name(study->arena);
    const Target *present = name ? targets_match(study->targets, name) : NULL;
    if (!named) named = present;
    if (named && named == present) study->device_name = name;
    wants_gpu = !named;
  }
  if (str_equal(device, "auto")) device = "cuda:0";
  const Device *gpu = wants_gpu ? lab_device(study->lab, device, study->watch, error) : NULL;
  if (wants_gpu && !gpu && (insisted || error->code != ERROR_MISSING)) return false;
  if (wants_gpu && !gpu)
    study->gpu_error = str_format(study->arena, "%s; %s", error->message, error->hint);
  if (gpu && !use_gpu(study, gpu, named, insisted, error)) return false;
  if (study->device) return true;

  study->target = named ? named : targets_find(study->arena, study->targets, DEFAULT_TARGET, error);
  if (options.executes) study->device = lab_device(study->lab, "sim", study->watch, error);
  return study->target && (study->device || !options.executes);
}

// The simulator needs no scans, but compiling them tells it the toolchain all the same.
bool study_find_toolchain(Study *study, Error *error) {
  Unit unit = scan_unit(study->arena, study->target->arch);
  if (!study->can.run_cubins) {
    unit.sources.count = 1;
    unit.sources.items[0].text = "";
    unit.kernels.count = 0;
  }
  const Image *image = jit_compile(study->lab->jit, study->arena, &unit, study->watch, error);
  if (!image) return false;
  if (!image->compiled) {
    error_set(error, ERROR_MISSING, "NVRTC cannot compile for %s: %s", study->target->arch,
              json_get_text(json_first(image->diagnostics), "message"));
    return HINT(error, "a card needs a CUDA that knows it, such as 12.8 for Blackwell; "
                       "`kwb doctor` shows which is used, and KWB_CUDA chooses another");
  }
  study->scans = study->can.run_cubins ? image : NULL;
  study->toolchain = image->toolchain;
  return true;
}

// kwb's own tests fix it, so that they give the same result on every run.
static uint64_t default_seed(void) {
  const char *fixed = getenv("KWB_TEST_SEED");
  return fixed ? strtoull(fixed, NULL, 10) : random_fresh() >> 16;
}

bool study_open(Lab *lab, Arena *arena, Watch *watch, StudyOptions options, Study *study,
                Error *error) {
  *study = (Study){
      .lab = lab,
      .arena = arena,
      .watch = watch,
      .workspace = lab->workspace,
      .device_name = "sim",
      .seed = options.seed < 0 ? default_seed() : (uint64_t)options.seed,
      .warm = options.warm,
      .sanitize = options.sanitize,
      .size_limit = options.size_limit > 0 ? options.size_limit : 1,
  };
  jit_set_timeout(lab->jit, options.timeout_s);
  if (!tolerance_read(arena, options.tolerance, &study->tolerance, error) ||
      !targets_load(arena, &study->workspace, &study->targets, error) ||
      !choose_device(study, options, error)) {
    return false;
  }
  study->target = fitted_load(arena, &study->workspace, study->target, error);
  if (!study->target || (options.executes && !study_find_toolchain(study, error))) return false;
  study->timeout_s = study->can.run_any_size ? GPU_TIMEOUT_S : SIM_TIMEOUT_S;
  if (options.timeout_s > 0) study->timeout_s = options.timeout_s;
  return true;
}

bool study_open_for_reading(Lab *lab, Arena *arena, Watch *watch, Study *study, Error *error) {
  return study_open(lab, arena, watch, (StudyOptions){.device = "sim"}, study, error);
}

const Posed *study_pose(const Study *study, const Op *op, const Params *params, Error *error) {
  return tolerance_pose(study->arena, op, params, study->target, study->tolerance, error);
}

unsigned study_image_parts(const Study *study) {
  return study->can.run_cubins ? WITH_CUBIN : WITH_PTX;
}

Packet study_job(const Study *study, const char *kind) {
  Packet job = packet_open(study->arena);
  json_set_string(job.head, "job", kind);
  json_set_int(job.head, "seed", (int64_t)study->seed);
  json_set_array(job.head, "contenders");
  if (study->scans) json_set(job.head, "scans", image_pack(study->scans, WITH_CUBIN, &job));
  if (!study->can.run_cubins) {
    // The simulator gives up before the watchdog does, since it can say where the kernel was.
    json_set_number(job.head, "patience_s", 0.75 * study->timeout_s);
    json_set(job.head, "target", study->target->json);
  }
  return job;
}

void study_add_question(const Study *study, Packet *job, const Question *question) {
  json_set(job->head, "question", question_pack(question, study_image_parts(study), job));
}

void study_add_routine(const Study *study, Packet *job, const Routine *routine) {
  json_set(json_push_object(json_get(job->head, "contenders")), "routine",
           routine_pack(routine, study_image_parts(study), job));
}

void study_add_baseline(Packet *job, const char *name, const Json *params) {
  Json *contender = json_push_object(json_get(job->head, "contenders"));
  json_set_string(contender, "baseline", name);
  json_set(contender, "params", params);
}

bool study_run(Study *study, const Packet *job, Answer *answer, Error *error) {
  return worker_run(study->device->worker, study->arena, job, study->timeout_s, study->watch,
                    answer, error);
}

static const char *ceilings_key(const Study *study) {
  return str_format(study->arena, "ceilings %s", study->device_name);
}

bool study_ceilings(const Study *study, Json **ceilings, Error *error) {
  return notes_get(study->lab->store, study->arena, ceilings_key(study), ceilings, error);
}

bool study_measure_ceilings(Study *study, Json **ceilings, Error *error) {
  if (!study->can.run_libraries) {
    error_set(error, ERROR_MISSING, "there is no GPU to measure");
    return HINT(error, "run this on a machine with the GPU, and without --target");
  }
  const Packet job = study_job(study, "ceilings");
  Answer answer;
  if (!study_run(study, &job, &answer, error)) return false;
  *ceilings = answer.result;
  json_set_string(*ceilings, "at", clock_stamp(study->arena));
  return notes_set(study->lab->store, ceilings_key(study), *ceilings, error);
}
