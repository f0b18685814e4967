#include "exec/sim/traffic.h"

enum { SECTOR_BYTES = 32, BANKS = 32, WAVEFRONT_BYTES = 4 * BANKS };

typedef struct {
  uint64_t items[WARP_LANES * 8];
  int count;
} Set;

static bool set_add(Set *set, uint64_t item) {
  for (int i = set->count - 1; i >= 0; i--) {
    if (set->items[i] == item) return false;
  }
  set->items[set->count++] = item;
  return true;
}

static void count_global(Traffic *traffic, const Access *access, uint32_t bytes, Use use) {
  Set sectors;
  sectors.count = 0;
  EACH_LANE (lane, access->global) set_add(&sectors, access->address[lane] / SECTOR_BYTES);
  const uint64_t total = (uint64_t)__builtin_popcount(access->global) * bytes;
  if (use & USE_READ) traffic->read_bytes += total;
  if (use & USE_WRITE) traffic->written_bytes += total;
  traffic->sectors += (uint64_t)sectors.count;
  traffic->width_bytes = bytes;
}

// Shared memory serves as many lanes at a time as ask for 128 bytes. Among those, each further word
// of one bank takes a further wavefront.
static void count_shared(Traffic *traffic, const Access *access, uint32_t bytes) {
  const int together = MIN_OF(WARP_LANES, WAVEFRONT_BYTES / (int)bytes);
  for (int first = 0; first < WARP_LANES; first += together) {
    Set words;
    words.count = 0;
    int depths[BANKS] = {0};
    int deepest = 0;
    EACH_LANE (lane, access->shared & (uint32_t)(low_bits(ALL_LANES, together) << first)) {
      const uint64_t word = access->address[lane] / 4;
      if (!set_add(&words, word)) continue;
      depths[word % BANKS]++;
      deepest = MAX_OF(deepest, depths[word % BANKS]);
    }
    traffic->wavefronts += (uint64_t)deepest;
    traffic->ideal_wavefronts += deepest > 0;
  }
  traffic->shared_requests++;
  traffic->shared_bytes += (uint64_t)__builtin_popcount(access->shared) * bytes;
}

void traffic_count(Warp *warp, const Instruction *in, const Access *access, uint32_t bytes,
                   Use use) {
  Traffic *traffic = &grid_of(warp)->traffic[pc_of(warp, in)];
  if (access->global) count_global(traffic, access, bytes, use);
  if (access->shared) count_shared(traffic, access, bytes);
}

void traffic_count_range(Warp *warp, const Instruction *in, uint64_t address, uint64_t bytes,
                         Use use) {
  if (!grid_of(warp)->traffic || !bytes) return;
  Traffic *traffic = &grid_of(warp)->traffic[pc_of(warp, in)];
  *(use & USE_WRITE ? &traffic->written_bytes : &traffic->read_bytes) += bytes;
  traffic->sectors += (address + bytes - 1) / SECTOR_BYTES - address / SECTOR_BYTES + 1;
}

typedef struct {
  SourceLine source;
  const char *mnemonic;
  Traffic sum;
} Row;

static int compare_rows(const void *left, const void *right) {
  const Row *a = left;
  const Row *b = right;
  const int by_file = strcmp(a->source.file, b->source.file);
  if (by_file) return by_file;
  if (a->source.line != b->source.line) return a->source.line < b->source.line ? -1 : 1;
  return strcmp(a->mnemonic, b->mnemonic);
}

static void add_count(Json *line, const char *key, uint64_t count) {
  json_set_int(line, key, json_get_int(line, key, 0) + (int64_t)count);
}

static void add_row(Json *line, const Row *row) {
  const Traffic *traffic = &row->sum;
  json_set_string(line, "file", row->source.file);
  json_set_int(line, "line", row->source.line);
  json_set_string(line, "instruction", row->mnemonic);
  add_count(line, "executed", traffic->executed);
  if (traffic->sectors) {
    add_count(line, "read_bytes", traffic->read_bytes);
    add_count(line, "written_bytes", traffic->written_bytes);
    add_count(line, "sectors", traffic->sectors);
    if (traffic->width_bytes) json_set_int(line, "width_bytes", traffic->width_bytes);
  }
  if (traffic->shared_requests) {
    add_count(line, "shared_bytes", traffic->shared_bytes);
    add_count(line, "wavefronts", traffic->wavefronts);
    add_count(line, "ideal_wavefronts", traffic->ideal_wavefronts);
  }
}

void traffic_write(const Grid *grid, Json *stages) {
  const Ptx *ptx = grid->module->ptx;
  LIST(Row) rows = {0};
  uint64_t instructions = 0;
  uint64_t lanes = 0;
  for (size_t pc = 0; pc < ptx->code.count; pc++) {
    const Traffic *traffic = &grid->traffic[pc];
    const Instruction *in = &ptx->code.items[pc];
    instructions += traffic->executed;
    lanes += traffic->lanes;
    if (traffic->sectors || traffic->shared_requests)
      LIST_PUSH(grid->arena, rows, (Row){ptx_source_line(ptx, in), in->mnemonic, *traffic});
  }
  LIST_SORT(rows, compare_rows);

  Json *stage = json_push_object(stages);
  json_set_string(stage, "kernel", grid->kernel->name);
  json_set_int(stage, "instructions", (int64_t)instructions);
  json_set_int(stage, "lanes", (int64_t)lanes);
  Json *lines = json_set_array(stage, "lines");
  Json *line = NULL;
  EACH (row, rows) {
    if (!line || compare_rows(row, row - 1)) line = json_push_object(lines);
    add_row(line, row);
  }
}
