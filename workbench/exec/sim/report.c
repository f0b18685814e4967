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

Site warp_site(const Warp *warp, const Instruction *in, int lane) {
  const uint32_t *id = warp->block->id;
  return (Site){grid_of(warp), in, warp->index, lane, {id[0], id[1], id[2]}};
}

static Arena *site_arena(const Site *site) {
  return site->grid->machine->executor->arena;
}

const char *site_line(const Site *site) {
  const SourceLine source = ptx_source_line(site->grid->module->ptx, site->in);
  return str_format(site_arena(site), "%s:%d", source.file, source.line);
}

const char *report_line(const Warp *warp, const Instruction *in) {
  return site_line(&(Site){grid_of(warp), .in = in});
}

static const char *position(Arena *arena, const uint32_t id[3], const uint32_t extent[3]) {
  if (extent[2] > 1) return str_format(arena, "(%u, %u, %u)", id[0], id[1], id[2]);
  return extent[1] > 1 ? str_format(arena, "(%u, %u)", id[0], id[1])
                       : str_format(arena, "%u", id[0]);
}

static void thread_id(const Site *site, uint32_t id[3]) {
  const uint32_t *extent = site->grid->stage->block;
  const uint32_t index = (uint32_t)(site->warp * WARP_LANES + MAX_OF(site->lane, 0));
  id[0] = index % extent[0];
  id[1] = index / extent[0] % extent[1];
  id[2] = index / extent[0] / extent[1];
}

const char *site_thread(const Site *site) {
  Arena *arena = site_arena(site);
  if (site->lane < 0) return str_format(arena, "warp %d", site->warp);
  uint32_t id[3];
  thread_id(site, id);
  return str_format(arena, "thread %s", position(arena, id, site->grid->stage->block));
}

const char *report_thread(const Warp *warp, int lane) {
  const Site site = warp_site(warp, NULL, lane);
  return site_thread(&site);
}

const char *site_block(const Site *site) {
  Arena *arena = site_arena(site);
  return str_format(arena, "block %s", position(arena, site->block, site->grid->stage->grid));
}

const char *report_block(const Block *block) {
  const Site site = warp_site(block->warps, NULL, -1);
  return site_block(&site);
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

static const char *sentence(const Site *site, const char *text) {
  Arena *arena = site_arena(site);
  const bool has_ranks = site->grid->machine->model.has_ranks;
  const char *rank = has_ranks ? str_format(arena, " on rank %d", site->grid->stage->peer) : "";
  return str_format(arena, "%s: %s of %s%s %s", site_line(site), site_thread(site),
                    site_block(site), rank, text);
}

static Json *site_report(const Site *site, Finding *finding, Verdict verdict, const char *cause,
                         const char *text) {
  const Grid *grid = site->grid;
  const SourceLine source = ptx_source_line(grid->module->ptx, site->in);
  Json *evidence =
      finding_fail(finding, site_arena(site), verdict, cause, "%s", sentence(site, text));
  json_set_string(evidence, "kernel", grid->kernel->name);
  json_set_string(evidence, "file", source.file);
  json_set_int(evidence, "line", source.line);
  json_set_string(evidence, "instruction", site->in->mnemonic);
  uint32_t thread[3];
  thread_id(site, thread);
  set_triple(evidence, "block", site->block);
  set_triple(evidence, "thread", thread);
  set_stack(evidence, grid->module->ptx, site->in);
  return evidence;
}

Json *warp_report(const Warp *warp, const Instruction *in, int lane, Finding *finding,
                  Verdict verdict, const char *cause, const char *text) {
  const Site site = warp_site(warp, in, lane);
  return site_report(&site, finding, verdict, cause, text);
}

void warp_fail(const Warp *warp, const Instruction *in, int lane, Verdict verdict,
               const char *cause, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = str_vformat(report_arena(warp), format, arguments);
  va_end(arguments);
  warp_report(warp, in, lane, &warp->machine->executor->finding, verdict, cause, text);
  machine_stop(warp->machine);
}

void site_fail(const Site *site, Verdict verdict, const char *cause, const char *format, ...) {
  Machine *machine = site->grid->machine;
  va_list arguments;
  va_start(arguments, format);
  const char *text = str_vformat(site_arena(site), format, arguments);
  va_end(arguments);
  site_report(site, &machine->executor->finding, verdict, cause, text);
  machine_stop(machine);
}

bool warp_suspects_nothing(const Warp *warp) {
  const Executor *executor = warp->machine->executor;
  return finding_passed(&executor->unwritten_read) && !executor->runs_op_kernels;
}

void warp_suspect(const Warp *warp, const Instruction *in, int lane, const char *cause,
                  const char *text) {
  warp_report(warp, in, lane, &warp->machine->executor->unwritten_read, VERDICT_FAULT, cause, text);
}

bool hazard_is_new(const Warp *warp, const Instruction *in, Hazard hazard) {
  const uint16_t *noted = grid_of(warp)->hazards;
  return noted && !(noted[pc_of(warp, in)] >> hazard & 1);
}

void warp_note_hazard(const Warp *warp, const Instruction *in, int lane, Hazard hazard,
                      const char *text) {
  static const char *const CAUSES[] = {
      [HAZARD_MISSING_FENCE] = "missing_fence",
      [HAZARD_MISSING_PROXY_FENCE] = "missing_proxy_fence",
      [HAZARD_MISSING_WGMMA_FENCE] = "missing_wgmma_fence",
      [HAZARD_WARP_SYNCHRONOUS] = "warp_synchronous",
      [HAZARD_DIVERGENT_COLLECTIVE] = "divergent_collective",
      [HAZARD_STALE_READ] = "stale_read",
      [HAZARD_UNFINISHED_STORE] = "unfinished_store",
      [HAZARD_BLOCK_ORDER] = "block_order",
  };
  if (!hazard_is_new(warp, in, hazard)) return;
  const Site site = warp_site(warp, in, lane);
  site.grid->hazards[pc_of(warp, in)] |= 1u << hazard;
  const SourceLine source = ptx_source_line(site.grid->module->ptx, in);
  Json *entry = json_object(report_arena(warp));
  json_set_string(entry, "cause", CAUSES[hazard]);
  json_set_string(entry, "file", source.file);
  json_set_int(entry, "line", source.line);
  json_set_string(entry, "reason", sentence(&site, text));
  hazards_add(warp->machine->executor->hazards, entry);
}
