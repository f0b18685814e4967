#include "lab/lab.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Lab *lab_open(const char *workspace, Error *error) {
  Arena *arena = arena_open();
  Lab *lab = NEW(arena, Lab);
  lab->arena = arena;
  if (!workspace_open(arena, workspace, &lab->workspace, error)) {
    arena_close(arena);
    return NULL;
  }
  lab->jit = jit_open(path_folder(arena, workspace_state(arena, &lab->workspace, "cache")));
  lab->store = store_open(workspace_state(arena, &lab->workspace, "store.db"));
  return lab;
}

void lab_close(Lab *lab) {
  if (!lab) return;
  EACH (device, lab->devices) {
    crew_close((*device)->crew);
    worker_close((*device)->worker);
  }
  pytorch_stop(&lab->pytorch);
  jit_close(lab->jit);
  store_close(lab->store);
  arena_close(lab->arena);
}

const Device *lab_device(Lab *lab, const char *name, const Watch *watch, Error *error) {
  EACH (known, lab->devices) {
    if (str_equal((*known)->name, name)) return *known;
  }
  Worker *worker = worker_open(name, (Strings){0}, error);
  if (!worker) return NULL;
  SCRATCH(arena);
  const Packet job = packet_open(arena);
  json_set_string(job.head, "job", "describe");
  Answer answer;
  if (!worker_run(worker, arena, &job, 0, watch, &answer, error)) {
    worker_close(worker);
    return NULL;
  }
  Device *device = NEW(lab->arena, Device);
  *device = (Device){str_copy(lab->arena, name), worker, crew_open(name, worker),
                     json_clone(lab->arena, answer.result)};
  LIST_PUSH(lab->arena, lab->devices, device);
  return device;
}

bool machine_has_gpu(void) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  if (visible && (!*visible || *visible == '-')) return false;
  return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
}

static bool has_mig_slices(Arena *arena) {
  static const char FOLDER[] = "/proc/driver/nvidia/capabilities";
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  if (visible && str_starts(visible, "MIG-")) return true;
  const Strings cards = folder_list(arena, FOLDER);
  EACH (card, cards) {
    if (folder_list(arena, str_format(arena, "%s/%s/mig", FOLDER, *card)).count) return true;
  }
  return false;
}

// With slices, or cards of several kinds, only the driver knows which comes first.
const char *machine_gpu_name(Arena *arena) {
  if (has_mig_slices(arena)) return NULL;
  static const char FOLDER[] = "/proc/driver/nvidia/gpus";
  const Strings cards = folder_list(arena, FOLDER);
  const char *name = NULL;
  EACH (card, cards) {
    Bytes facts;
    Error ignored;
    if (!file_read(arena, str_format(arena, "%s/%s/information", FOLDER, *card), 1 << 16, &facts,
                   &ignored) ||
        !str_starts(facts.data, "Model:")) {
      return NULL;
    }
    const char *value = facts.data + strlen("Model:");
    const char *model = str_trim(arena, arena_copy(arena, value, strcspn(value, "\n")));
    if (name && !str_equal(name, model)) return NULL;
    name = model;
  }
  return name;
}
