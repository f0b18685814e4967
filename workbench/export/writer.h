// The inside of the C export, shared by its files.
#pragma once

#include "export/export.h"

// A kernel of an image, with the most that any variant asks of it.
typedef struct {
  int image;
  const char *symbol;
  int64_t smem_bytes;
  int64_t cluster_blocks;
} Entrance;

typedef struct {
  Arena *arena;
  const char *name;
  const char *upper_name;
  LIST(const Image *) images;
  LIST(Entrance) functions;
  int lane_count;
  int stage_count;
  bool has_ranks, has_nodes, prepares;  // in some variant
  Strings texts;                        // a string is exported as its position here
  bool failed;
  Error *error;
} Exporter;

// One program on its way to becoming a C function.
typedef struct {
  Exporter *exporter;
  const Build *build;
  const Sheet *sheet;
  const Value *values;
  const char **variables;  // of each dynamic cell that has been declared
  Json *known;             // each declared expression, with its variable
  Text declarations;
} Binder;

// spelling.c: users' text as parts of C.
const char *spell_string(Arena *arena, const char *text);
const char *spell_comment(Arena *arena, const char *text);
const char *spell_member(Arena *arena, const char *name);
const char *spell_integer(Arena *arena, int64_t integer);
const char *spell_real(Arena *arena, double real);
const char *spell_list(Arena *arena, Value list);  // "items, count"

static inline bool is_spelled_as_text(Value value) {
  return value.kind == VALUE_STRING || value.kind == VALUE_TERM;
}

// formula.c: these give C expressions of the type Value.
const char *formula_constant(Exporter *exporter, Value value);
const char *formula_param(Arena *arena, const char *owner, const Param *param);
const char *formula_cell(Binder *binder, CellId id);  // declares what it needs
bool formula_is_dynamic(const Binder *binder, CellId cell);

// Keeps the first reason why the plan cannot be exported.
void binder_fail(Binder *binder, const char *what, const char *hint);

// The conditions under which the cells that a piece of code reads are usable.
typedef struct {
  Binder *binder;
  Strings conditions;
} Reading;

// These give plain C expressions.
const char *read_integer(Reading *reading, CellId cell);
const char *read_truth(Reading *reading, CellId cell);
void read_require(Reading *reading, const char *condition);

// Adds to `checks` a refusal of params for which `guard` holds and the reading is unusable.
void read_finish(const Reading *reading, const char *guard, const char *what, Text *checks);

// stage.c: adds a stage's refusals to `checks` and its launch to `body`.
void stage_write(Binder *binder, int index, int lane, Text *checks, Text *body);
const char *buffer_variable(Arena *arena, int buffer);

// peers.c: the parts of a plan with ranks.
void peers_write_checks(Binder *binder, Text *code);
// Declares where the buffer lies at the peers, while its own variable still holds its offset.
void peers_write_addresses(const Binder *binder, int buffer, const char *member,
                           const char *alignment, const char *bytes, Text *code);
const char *peers_pointer(const Binder *binder, const ArgumentForm *form);  // NULL for null
const char *peers_rank_number(const Binder *binder, Reach reach);

// preparation.c: the parts of a plan with `prepare`.
// Bit i is set if buffer i is given to a stage of `prepare`, or else to one of the others.
uint64_t preparation_buffers(const Binder *binder, bool preparing);
void preparation_write_form(Binder *binder, Text *needs);

// binder.c: the body of the function for one variant.
const char *binder_write(Exporter *exporter, const Variant *variant);

// export.c: each `$word` becomes that member of `parts`. What is filled in is not scanned again, so
// users' text stays text.
const char *template_fill(const char *template, const Json *parts);
void image_write(const Image *image, size_t number, Text *text);  // as the array IMAGE_<number>

// solution.c: what a solution has in place of the binaries.
const char *solution_write(const Exporter *exporter, Variants variants, bool *has_binaries);
