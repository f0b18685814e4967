// `kwb bench --chain`: the suite's rows as the links of one chain.
#pragma once

#include "tools/tool.h"
#include "tune/chain.h"
#include "tune/shard.h"

// Refuses what cannot be a chain, and --tune without --chain.
bool bench_chain_admit(const Json *args, const Suite *suite, Shard shard, Error *error);

// Times the chain of the plans and tilings in the result's `rows`, which have all passed. Adds
// `chain` to the result, and each link's figures to its row.
bool bench_chain_time(Study *study, Json *result, Error *error);

// Adds the same for a chain that has been tuned.
void bench_chain_write(const ChainTuning *tuning, Json *result);

extern const Member CHAIN_SHAPE[];

void bench_chain_view(Screen *screen, const Json *result);
