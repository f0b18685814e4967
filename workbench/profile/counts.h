// What a kernel asks of memory, line by line, as the simulator counts it. It needs no GPU.
#pragma once

#include "lab/evaluate.h"

// Runs the attempt's request once, made smaller if need be. Each object of `stages`, which has one
// for each stage of the attempt with its `kernel`, gets `counts`. The report gets `counted`, which
// sets the totals beside the plan's model and the op's own bytes, at the size that ran. It is null
// if nothing could run. shape.c has the members of both.
bool counts_read(const Study *study, const Attempt *attempt, Json *stages, Error *error);

// To a stage's counts or counters, adds how large its wasteful accesses are beside the op's bytes.
void counts_add_waste(Json *figures, double op_bytes);
