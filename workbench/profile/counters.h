// Hardware counters, read by running a worker under Nsight Compute. The card's clocks stay as they
// are.
#pragma once

#include "lab/evaluate.h"
#include "profile/stalls.h"

// Gives each of the `stages` its `counters`. Where they cannot be read that is no failure: `absent`
// then says why, and what to do about it.
bool counters_read(Study *study, const Attempt *attempt, Json *stages, const char **absent,
                   Error *error);

// The same from what `ncu --csv --page raw` printed. `symbols` names each stage's kernel.
// `samples` has room for each stage's. Returns NULL, or why there are no counters.
const char *counters_from_report(const char *report, Strings symbols, Json *stages,
                                 StallSamples *samples);
