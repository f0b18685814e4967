#include "exec/cuda/nvml.h"

#include <dlfcn.h>

#include "base/install.h"

enum { CLOCK_SM = 1, CLOCK_MEMORY = 2 };

// NVML comes with the driver, but its header does not. Each function returns 0 for success.
struct Nvml {
  int (*nvmlInit_v2)(void);
  int (*nvmlSystemGetDriverVersion)(char *version, unsigned size);
  int (*nvmlDeviceGetHandleByPciBusId_v2)(const char *bus, void **device);
  int (*nvmlDeviceGetClockInfo)(void *device, int clock, unsigned *mhz);
  int (*nvmlDeviceGetCurrentClocksEventReasons)(void *device, unsigned long long *reasons);
  void *device;
  char version[96];
};

Nvml *nvml_open(Arena *arena, const char *pci_bus_id) {
#define SYMBOL(name) FUNCTION_SYMBOL(Nvml, name)
  static const Symbol SYMBOLS[] = {SYMBOL(nvmlInit_v2) SYMBOL(nvmlSystemGetDriverVersion)
                                       SYMBOL(nvmlDeviceGetHandleByPciBusId_v2)
                                           SYMBOL(nvmlDeviceGetClockInfo)
                                               SYMBOL(nvmlDeviceGetCurrentClocksEventReasons)};
  Nvml *nvml = NEW(arena, Nvml);
  void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  const bool ok = library && !library_bind(library, SYMBOLS, COUNT_OF(SYMBOLS), nvml) &&
                  !nvml->nvmlInit_v2() &&
                  !nvml->nvmlSystemGetDriverVersion(nvml->version, sizeof nvml->version) &&
                  !nvml->nvmlDeviceGetHandleByPciBusId_v2(pci_bus_id, &nvml->device);
  return ok ? nvml : NULL;
}

const char *nvml_driver_version(const Nvml *nvml) {
  return nvml ? nvml->version : NULL;
}

static void note_throttling(unsigned long long reasons, Json *conditions) {
  static const struct {
    unsigned long long bit;
    const char *name;
  } REASONS[] = {
      {0x4, "power_cap"},         {0x8, "slowdown"},     {0x20, "thermal"},
      {0x40, "hardware_thermal"}, {0x80, "power_brake"},
  };
  Json *throttled = json_get(conditions, "throttled");
  if (!throttled) throttled = json_set_array(conditions, "throttled");
  for (size_t i = 0; i < COUNT_OF(REASONS); i++) {
    bool is_new = reasons & REASONS[i].bit;
    JSON_EACH (known, throttled) is_new &= !str_equal(json_text(known), REASONS[i].name);
    if (is_new) json_push(throttled, json_string(json_arena(throttled), REASONS[i].name));
  }
}

void nvml_note_conditions(const Nvml *nvml, Json *conditions) {
  if (!nvml) return;
  unsigned mhz = 0;
  if (!nvml->nvmlDeviceGetClockInfo(nvml->device, CLOCK_SM, &mhz)) {
    json_set_int(conditions, "sm_mhz_min",
                 MIN_OF(json_get_int(conditions, "sm_mhz_min", mhz), mhz));
    json_set_int(conditions, "sm_mhz_max",
                 MAX_OF(json_get_int(conditions, "sm_mhz_max", mhz), mhz));
  }
  if (!nvml->nvmlDeviceGetClockInfo(nvml->device, CLOCK_MEMORY, &mhz))
    json_set_int(conditions, "memory_mhz", mhz);
  unsigned long long reasons = 0;
  if (!nvml->nvmlDeviceGetCurrentClocksEventReasons(nvml->device, &reasons))
    note_throttling(reasons, conditions);
}
