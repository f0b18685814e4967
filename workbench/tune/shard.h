// A share of a list of work, for one of several GPUs: every `count`th item.
#pragma once

#include "base/json.h"

typedef struct {
  int64_t index;  // from 0; people count from 1
  int64_t count;  // 0 for the whole list
} Shard;

enum { MAX_SHARDS = 1000 };

// Reads "2/4". NULL is the whole list.
bool shard_read(const char *text, Shard *shard, Error *error);
const char *shard_text(Arena *arena, Shard shard);

bool shard_takes(Shard shard, size_t position);

// The lists that the shards' results hold under `key`, dealt back into one. Fails unless all of
// them ran on one kind of device, since times from two kinds cannot be compared.
Json *shards_interleave(Arena *arena, const Json *shards, const char *key, Error *error);
