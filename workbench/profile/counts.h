// What a kernel asks of memory, line by line, as the simulator counts it. It needs no GPU.
#pragma once

#include "lab/evaluate.h"

// Runs the attempt's request once, made smaller if need be. Each object of `stages`, which has one
// for each stage of the attempt with its `kernel`, gets `counts`:
//
//   instructions, active_lanes        run by warps; and by how many lanes on average
//   read_bytes, written_bytes         of global memory, as the threads ask for them
//   sectors, sector_efficiency        32-byte sectors for each request; the share of them asked for
//   bank_conflicts                    passes through shared memory, over the fewest possible
//   lines                             the costliest: {file, line, instruction, executed,
//   read_bytes,
//                                     written_bytes, sectors, width_bytes, shared_bytes,
//                                     wavefronts, ideal_wavefronts}, without the figures that do
//                                     not apply
//
// The report gets `counted`: {params, bytes, sector_bytes, model_bytes, op_bytes}, which sets the
// totals beside the plan's model and the op's own bytes, at the size that ran. It is null if
// nothing could run.
bool counts_read(const Study *study, const Attempt *attempt, Json *stages, Error *error);

// To a stage's counts or counters, adds how large its wasteful accesses are beside the op's bytes.
void counts_add_waste(Json *figures, double op_bytes);
