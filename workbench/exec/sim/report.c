// Saying where something went wrong, in the terms of the kernel's source.
#include <ctype.h>
#include <stdlib.h>

#include "exec/sim/machine.h"

Arena *report_arena(const Warp *warp) {
  return warp->machine->executor->arena;
}

void machine_stop(Machine *machine) {
  longjmp(machine->failure, 1);
}

const char *report_line(const Warp *warp, const Instruction *in) {
  const SourceLine source = ptx_source_line(grid_of(warp)->module->ptx, in);
  return str_format(report_arena(warp), "%s:%d", source.file, source.line);
}

static const char *position(Arena *arena, const uint32_t id[3], const uint32_t extent[3]) {
  if (extent[2] > 1) return str_format(arena, "(%u, %u, %u)", id[0], id[1], id[2]);
  return extent[1] > 1 ? str_format(arena, "(%u, %u)", id[0], id[1])
                       : str_format(arena, "%u", id[0]);
}

static void thread_id(const Warp *warp, int lane, uint32_t id[3]) {
  const uint32_t *extent = grid_of(warp)->stage->block;
  const uint32_t index = (uint32_t)(warp->index * WARP_LANES + lane);
  id[0] = index % extent[0];
  id[1] = index / extent[0] % extent[1];
  id[2] = index / extent[0] / extent[1];
}

const char *report_thread(const Warp *warp, int lane) {
  Arena *arena = report_arena(warp);
  if (lane < 0) return str_format(arena, "warp %d", warp->index);
  uint32_t id[3];
  thread_id(warp, lane, id);
  return str_format(arena, "thread %s", position(arena, id, grid_of(warp)->stage->block));
}

const char *report_block(const Block *block) {
  const Grid *grid = block->cluster->grid;
  Arena *arena = grid->machine->executor->arena;
  return str_format(arena, "block %s", position(arena, block->id, grid->stage->grid));
}

// A mangled name ends in the variable's own, after its length: _ZZ6kernelE4tile, or ...4tile_0.
const char *report_variable(Arena *arena, const char *symbol) {
  if (!str_starts(symbol, "_Z")) return symbol;
  const char *name = symbol;
  for (const char *at = symbol; *at; at++) {
    if (!isdigit((unsigned char)*at) || at[-1] == '_' || at[-1] == '$') continue;
    char *start;
    const unsigned long length = strtoul(at, &start, 10);
    if (!length || length > strlen(start)) continue;
    const char *rest = start + length;
    if (!*rest || ((*rest == '_' || *rest == 'E') && !rest[1 + strspn(rest + 1, "0123456789$_")]))
      return arena_copy(arena, start, length);
  }
  return name;
}

const char *report_shared(const Warp *warp, uint32_t offset) {
  EACH (variable, grid_of(warp)->variables) {
    if (offset >= variable->start && offset < variable->end)
      return str_format(report_arena(warp), "byte %u of %s", offset - variable->start,
                        variable->name);
  }
  return str_format(report_arena(warp), "shared memory at %u", offset);
}

static void set_triple(Json *evidence, const char *key, const uint32_t id[3]) {
  Json *triple = json_set_array(evidence, key);
  for (int i = 0; i < 3; i++) json_push(triple, json_int(json_arena(evidence), id[i]));
}

// The lines that led to the instruction, innermost first, through inlined functions.
static void set_stack(Json *evidence, const Ptx *ptx, const Instruction *in) {
  if (in->place < 0 || ptx->places.items[in->place].caller < 0) return;
  Arena *arena = json_arena(evidence);
  Json *stack = json_set_array(evidence, "stack");
  for (int place = in->place; place >= 0; place = ptx->places.items[place].caller) {
    const SourceLine source = ptx_place_line(ptx, place);
    const char *in_toolkit = strstr(source.file, "/include/");
    const char *file = in_toolkit ? in_toolkit + strlen("/include/") : source.file;
    json_push(stack, json_string(arena, str_format(arena, "%s:%d", file, source.line)));
  }
}

Json *warp_report(const Warp *warp, const Instruction *in, int lane, Finding *finding,
                  Verdict verdict, const char *cause, const char *text) {
  const Grid *grid = grid_of(warp);
  const SourceLine source = ptx_source_line(grid->module->ptx, in);
  Json *evidence = finding_fail(finding, report_arena(warp), verdict, cause, "%s: %s of %s %s",
                                report_line(warp, in), report_thread(warp, lane),
                                report_block(warp->block), text);
  json_set_string(evidence, "kernel", grid->kernel->name);
  json_set_string(evidence, "file", source.file);
  json_set_int(evidence, "line", source.line);
  json_set_string(evidence, "instruction", in->mnemonic);
  uint32_t thread[3];
  thread_id(warp, MAX_OF(lane, 0), thread);
  set_triple(evidence, "block", warp->block->id);
  set_triple(evidence, "thread", thread);
  set_stack(evidence, grid->module->ptx, in);
  return evidence;
}

void warp_fail(const Warp *warp, const Instruction *in, int lane, Verdict verdict,
               const char *cause, const char *format, ...) {
  Text text = text_open(report_arena(warp));
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(&text, format, arguments);
  va_end(arguments);
  warp_report(warp, in, lane, &warp->machine->executor->finding, verdict, cause, text.data);
  machine_stop(warp->machine);
}
