#include "tune/shard.h"

#include <ctype.h>
#include <stdlib.h>

bool shard_read(const char *text, Shard *shard, Error *error) {
  *shard = (Shard){0};
  if (!text) return true;
  char *end = NULL;
  const int64_t number = strtoll(text, &end, 10);
  const int64_t count =
      end[0] == '/' && isdigit((unsigned char)end[1]) ? strtoll(end + 1, &end, 10) : 0;
  if (*end || number < 1 || number > count || count > MAX_SHARDS) {
    error_set(error, ERROR_BAD_INPUT, "`%s` is no shard", text);
    return HINT(error, "write i/n, such as 2/4, with i from 1 to n and n up to %d", MAX_SHARDS);
  }
  *shard = (Shard){number - 1, count};
  return true;
}

const char *shard_text(Arena *arena, Shard shard) {
  return str_format(arena, "%lld/%lld", (long long)shard.index + 1, (long long)shard.count);
}

bool shard_takes(Shard shard, size_t position) {
  return !shard.count || (int64_t)position % shard.count == shard.index;
}

Json *shards_interleave(Arena *arena, const Json *shards, const char *key, Error *error) {
  const char *device = json_get_text(json_first(shards), "device_name");
  LIST(const Json *) cursors = {0};
  size_t total = 0;
  JSON_EACH (shard, shards) {
    if (!str_equal(json_get_text(shard, "device_name"), device)) {
      error_set(error, ERROR_BAD_INPUT, "the shards ran on different devices: %s and %s", device,
                json_get_text(shard, "device_name"));
      return HINT_NULL(error, "their runs are stored; run it again on GPUs of one kind");
    }
    LIST_PUSH(arena, cursors, json_first(json_get(shard, key)));
    total += json_count(json_get(shard, key));
  }
  Json *merged = json_array(arena);
  while (total) {
    EACH (cursor, cursors) {
      if (!*cursor) continue;
      json_push(merged, *cursor);
      *cursor = json_next(*cursor);
      total--;
    }
  }
  return merged;
}
