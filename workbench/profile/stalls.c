#include "profile/stalls.h"

#include <ctype.h>
#include <string.h>

enum { MOST_LINES = 8, LONGEST_TEXT = 100 };
static const double LEAST_SHARE = 0.01;

// Each of ncu's reasons, with the kind that it counts as. Any other is `other`.
static const char *const KINDS[][2] = {
    {"long_scoreboard", "memory"}, {"short_scoreboard", "shared"},
    {"mio_throttle", "shared"},    {"barrier", "barrier"},
    {"membar", "barrier"},         {"math_pipe_throttle", "math"},
    {"warpgroup_arrive", "math"},  {"gmma", "math"},
    {"lg_throttle", "throttle"},   {"wait", "dependency"},
    {"selected", "issuing"},       {"not_selected", "issuing"},
};

static const char *kind_of(const char *reason) {
  for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
    if (str_equal(reason, KINDS[i][0])) return KINDS[i][1];
  }
  return "other";
}

typedef struct {
  uint64_t key, value;
} Instance;

typedef LIST(Instance) Instances;

// A cell such as "1,207 (0x7f00: 7; 0x7f10: 1,200)".
static Instances read_instances(Arena *arena, const char *cell) {
  Instances instances = {0};
  const char *list = strchr(cell, '(');
  const Strings parts = str_split(arena, str_replace(arena, list ? list + 1 : "", ",", ""), ';');
  EACH (part, parts) {
    char *colon;
    const uint64_t key = strtoull(*part, &colon, 0);
    if (*colon == ':') LIST_PUSH(arena, instances, (Instance){key, strtoull(colon + 1, NULL, 0)});
  }
  return instances;
}

StallSamples stalls_read(Arena *arena, Strings headings, Strings row) {
  StallSamples samples = {0};
  const int entry_column = strings_find(headings, STALL_ENTRY_METRIC);
  if (entry_column < 0 || row.count != headings.count) return samples;
  const Instances entries = read_instances(arena, row.items[entry_column]);
  for (size_t i = 0; entries.count && i < headings.count; i++) {
    const char *metric = headings.items[i];
    if (!str_starts(metric, STALL_METRIC_PREFIX) || str_ends(metric, "_not_issued")) continue;
    const char *kind = kind_of(metric + strlen(STALL_METRIC_PREFIX));
    const Instances found = read_instances(arena, row.items[i]);
    EACH (instance, found) {
      if (!instance->value) continue;
      LIST_PUSH(arena, samples,
                (StallSample){instance->key - entries.items->value, kind, (double)instance->value});
    }
  }
  return samples;
}

typedef struct {
  const char *file;  // NULL if it is not known
  int64_t line;
  const SourceFile *source;  // NULL unless the file is one of the plan's
} SourceLine;

typedef struct {
  uint64_t offset;
  const char *opcode;
  SourceLine place;
  double count;
} Instruction;

typedef LIST(Instruction) Instructions;

// `text` is what follows `//## File "`, as in: /kernels/a.cu", line 7 inlined at ...
static SourceLine read_place(Arena *arena, const char *text, Sources sources) {
  static const char LINE[] = "\", line ";
  const char *end = strstr(text, LINE);
  if (!end) return (SourceLine){0};
  SourceLine place = {arena_copy(arena, text, (size_t)(end - text)),
                      strtoll(end + strlen(LINE), NULL, 10), NULL};
  EACH (source, sources) {
    if (!str_ends(place.file, source->path)) continue;
    place.file = source->path;
    place.source = source;
  }
  return place;
}

static bool is_authors_own(SourceLine place) {
  return place.source && !str_starts(place.file, "kernels/include/");
}

// `text` is what follows the offset, as in: @!P0 LDG.E R2, [R2.64] ;
static const char *read_opcode(Arena *arena, const char *text) {
  text += strspn(text, " \t");
  if (*text == '@') text += strcspn(text, " \t");
  text += strspn(text, " \t");
  return arena_copy(arena, text, strcspn(text, " \t;"));
}

// Before an instruction whose line is new stands a comment for each level of inlining, the
// innermost first.
static Instructions read_listing(Arena *arena, const char *listing, const char *symbol,
                                 Sources sources) {
  static const char FILE_COMMENT[] = "//## File \"";
  const char *heading = str_format(arena, "\n.text.%s:\n", symbol);
  const char *start = strstr(listing, heading);
  const Strings lines = str_split(arena, start ? start + strlen(heading) : "", '\n');
  Instructions instructions = {0};
  SourceLine place = {0};
  bool is_settled = false;
  EACH (whole, lines) {
    const char *line = *whole + strspn(*whole, " \t");
    if (str_starts(line, ".section")) break;
    if (str_starts(line, FILE_COMMENT) && !is_settled) {
      place = read_place(arena, line + strlen(FILE_COMMENT), sources);
      is_settled = is_authors_own(place);
    }
    if (!str_starts(line, "/*") || !isxdigit((unsigned char)line[2])) continue;
    char *end;
    const uint64_t offset = strtoull(line + 2, &end, 16);
    if (!str_starts(end, "*/")) continue;
    LIST_PUSH(arena, instructions, (Instruction){offset, read_opcode(arena, end + 2), place, 0});
    is_settled = false;
  }
  return instructions;
}

static int compare_offsets(const void *left, const void *right) {
  return ORDER_OF(((const Instruction *)left)->offset, ((const Instruction *)right)->offset);
}

typedef struct {
  const Instruction *hottest;
  double count;
  Json *kinds;  // the count of each
} LineTally;

typedef LIST(LineTally) LineTallies;

static LineTally *tally_of(Arena *arena, LineTallies *tallies, const Instruction *instruction) {
  EACH (tally, *tallies) {
    const SourceLine *place = &tally->hottest->place;
    if (place->line == instruction->place.line && str_equal(place->file, instruction->place.file))
      return tally;
  }
  LIST_PUSH(arena, *tallies, (LineTally){instruction, 0, json_object(arena)});
  return &tallies->items[tallies->count - 1];
}

static int compare_tallies(const void *left, const void *right) {
  const LineTally *a = left;
  const LineTally *b = right;
  if (a->count != b->count) return a->count < b->count ? 1 : -1;
  return compare_offsets(a->hottest, b->hottest);
}

static const char *text_of(Arena *arena, SourceLine place) {
  const Strings lines = str_split(arena, place.source ? place.source->written : "", '\n');
  if (place.line < 1 || (size_t)place.line > lines.count) return NULL;
  return str_clip(arena, str_trim(arena, lines.items[place.line - 1]), LONGEST_TEXT);
}

static void write_line(const LineTally *tally, double total, Json *json) {
  const SourceLine place = tally->hottest->place;
  json_set_string(json, "file", place.file);
  json_set_int(json, "line", place.line);
  json_set_string(json, "text", text_of(json_arena(json), place));
  json_set_string(json, "instruction", tally->hottest->opcode);
  json_set_int(json, "samples", (int64_t)tally->count);
  json_set_figure(json, "share", tally->count / total);
  Json *stalls = json_set_object(json, "stalls");
  JSON_EACH (kind, tally->kinds) {
    const double share = json_as_number(kind) / tally->count;
    if (share >= LEAST_SHARE) json_set_figure(stalls, json_key(kind), share);
  }
}

Json *stalls_by_line(Arena *arena, StallSamples samples, const char *listing, const char *symbol,
                     Sources sources) {
  const Instructions instructions = read_listing(arena, listing, symbol, sources);
  LineTallies tallies = {0};
  double total = 0;
  EACH (sample, samples) {
    const Instruction key = {.offset = sample->offset};
    Instruction *instruction =
        instructions.count
            ? bsearch(&key, instructions.items, instructions.count, sizeof key, compare_offsets)
            : NULL;
    total += sample->count;
    if (!instruction) continue;  // it is in another function, such as printf
    LineTally *tally = tally_of(arena, &tallies, instruction);
    instruction->count += sample->count;
    if (instruction->count > tally->hottest->count) tally->hottest = instruction;
    tally->count += sample->count;
    const double before = (double)json_get_int(tally->kinds, sample->kind, 0);
    json_set_number(tally->kinds, sample->kind, before + sample->count);
  }
  LIST_SORT(tallies, compare_tallies);
  Json *lines = json_array(arena);
  for (size_t i = 0; i < MIN_OF(tallies.count, MOST_LINES); i++) {
    if (tallies.items[i].count >= LEAST_SHARE * total)
      write_line(&tallies.items[i], total, json_push_object(lines));
  }
  return lines;
}
