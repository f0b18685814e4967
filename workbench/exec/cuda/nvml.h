// Reading a GPU's clocks and throttling through NVML. kwb never changes them.
// Every function accepts NULL, for a machine without NVML.
#pragma once

#include "base/json.h"

typedef struct Nvml Nvml;

Nvml *nvml_open(Arena *arena, const char *pci_bus_id);
const char *nvml_driver_version(const Nvml *nvml);

// Widens `sm_mhz_min` and `sm_mhz_max`, sets `memory_mhz`, and adds to the list `throttled`.
void nvml_note_conditions(const Nvml *nvml, Json *conditions);
