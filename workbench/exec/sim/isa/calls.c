// Calls. A device function has one set of registers, which is put aside when it calls itself.
#include <stdlib.h>

#include "exec/sim/isa/decode.h"
#include "exec/sim/isa/library.h"

enum { MAX_DEPTH = 256, MAX_STACK_BYTES = 1 << 19 };
static const PtxTerm NONE = {TERM_LIST, .count = 0};

// The variant is the term that names the function: 1 if results come before it.
static const PtxTerm *results_of(const Instruction *in) {
  return in->variant ? &in->terms.items[0] : &NONE;
}

static const PtxTerm *arguments_of(const Instruction *in) {
  return in->terms.count > (size_t)in->variant + 1 ? &in->terms.items[in->variant + 1] : &NONE;
}

static unsigned char *frame_bytes(const Warp *warp, const Instruction *in, uint32_t lane,
                                  uint64_t address, uint32_t bytes) {
  const uint64_t offset = address - LOCAL_BASE;
  if (offset + bytes > warp->local_bytes)
    warp_fail(warp, in, (int)lane, VERDICT_FAULT, "trap", "calls a function of another type");
  return warp->local + lane * warp->local_bytes + offset;
}

// Copies between the caller's parameters and the callee's slots, in either direction.
static void pass(const Warp *warp, const Instruction *in, uint32_t lane, const PtxTerm *list,
                 uint64_t caller_frame, PtxSlots slots, uint64_t callee_frame, bool inwards) {
  for (size_t i = 0; i < slots.count && i < (size_t)list->count; i++) {
    const PtxSlot slot = slots.items[i];
    unsigned char *outer =
        frame_bytes(warp, in, lane, caller_frame + lanes_of(warp, list->items[i])[0], slot.bytes);
    unsigned char *inner = frame_bytes(warp, in, lane, callee_frame + slot.offset, slot.bytes);
    memmove(inwards ? inner : outer, inwards ? outer : inner, slot.bytes);
  }
}

static void grow_stack(Warp *warp, size_t bytes) {
  if (bytes <= warp->local_bytes) return;
  bytes = MAX_OF(bytes, 2 * warp->local_bytes);
  unsigned char *local = grid_allocate(grid_of(warp), WARP_LANES, bytes);
  for (size_t lane = 0; lane < WARP_LANES; lane++)
    memcpy(local + lane * bytes, warp->local + lane * warp->local_bytes, warp->local_bytes);
  warp->local = local;
  warp->local_bytes = bytes;
}

static uint32_t registers_to_save(const Call *chain, const Function *callee) {
  while (chain && chain->callee != callee) chain = chain->outer;
  return chain ? callee->register_count : 0;
}

// A predicate keeps all lanes' bits in lane 0, so each lane saves its bit of that beside its value.
static void save_registers(const Warp *warp, uint32_t lane, Call *call, uint32_t count) {
  const Lanes *registers = &warp->banks[BANK_FUNCTIONS][call->callee->first_register];
  for (uint32_t i = 0; i < count; i++) {
    const bool is_predicate = call->callee->predicates[i];
    call->saved[i] = is_predicate ? registers[i].lane[0] & 1u << lane : registers[i].lane[lane];
  }
}

static void restore_registers(const Warp *warp, uint32_t lane, const Call *call, uint32_t count) {
  Lanes *registers = &warp->banks[BANK_FUNCTIONS][call->callee->first_register];
  for (uint32_t i = 0; i < count; i++) {
    if (call->callee->predicates[i]) {
      registers[i].lane[0] = (registers[i].lane[0] & ~(1u << lane)) | call->saved[i];
    } else {
      registers[i].lane[lane] = call->saved[i];
    }
  }
}

static void enter(Warp *warp, const Instruction *in, uint32_t lane, const Function *callee) {
  uint64_t *frame = &special_lanes(warp, SPECIAL_FRAME)[lane];
  const Function *caller = warp->calls[lane] ? warp->calls[lane]->callee : grid_of(warp)->function;
  const uint64_t inner = *frame + caller->frame_bytes;
  const size_t top = inner - LOCAL_BASE + callee->frame_bytes;
  const uint32_t saved = registers_to_save(warp->calls[lane], callee);
  const bool fits = warp->depths[lane] < MAX_DEPTH && top <= MAX_STACK_BYTES;
  Call *call = fits ? malloc(sizeof(Call) + saved * sizeof(uint64_t)) : NULL;
  if (!call) warp_fail(warp, in, (int)lane, VERDICT_FAULT, "out_of_bounds", "overflows its stack");
  *call = (Call){warp->calls[lane], callee, pc_of(warp, in), *frame};
  warp->calls[lane] = call;
  warp->depths[lane]++;
  save_registers(warp, lane, call, saved);
  grow_stack(warp, top);
  pass(warp, in, lane, arguments_of(in), *frame, callee->parameters, inner, true);
  *frame = inner;
  warp_park(warp, 1u << lane, callee->start, WAIT_TURN);
}

static void call_library(Warp *warp, const Instruction *in, uint32_t lane, const Function *callee) {
  const uint64_t frame = special_lanes(warp, SPECIAL_FRAME)[lane];
  const PtxTerm *list = arguments_of(in);
  uint64_t arguments[MAX_LIBRARY_ARGUMENTS] = {0};
  for (size_t i = 0;
       i < MIN_OF((size_t)list->count, callee->parameters.count) && i < COUNT_OF(arguments); i++) {
    const uint32_t bytes = MIN_OF(callee->parameters.items[i].bytes, 8);
    memcpy(&arguments[i],
           frame_bytes(warp, in, lane, frame + lanes_of(warp, list->items[i])[0], bytes), bytes);
  }
  const uint64_t result = library_call(warp, in, (int)lane, callee->name, arguments);
  if (!results_of(in)->count || !callee->results.count) return;
  const uint32_t bytes = MIN_OF(callee->results.items[0].bytes, 8);
  memcpy(frame_bytes(warp, in, lane, frame + lanes_of(warp, in->first[0])[0], bytes), &result,
         bytes);
}

static void call(Warp *warp, const Instruction *in, uint32_t mask) {
  const Ptx *ptx = grid_of(warp)->module->ptx;
  EACH_LANE (lane, mask) {
    const uint64_t index = lanes_of(warp, in->first[in->variant])[lane] - FUNCTION_ADDRESS;
    if (index >= ptx->functions.count || ptx->functions.items[index].is_kernel)
      warp_fail(warp, in, (int)lane, VERDICT_FAULT, "trap", "calls what is no device function");
    const Function *callee = &ptx->functions.items[index];
    (callee->defined ? enter : call_library)(warp, in, lane, callee);
  }
  // Recursion can go on for as long as any loop.
  warp->pausing = --warp->loops_left < 0;
  warp->machine->changes += warp->pausing;
  warp->meet = 0;
}

static void leave(Warp *warp, const Instruction *in, uint32_t mask) {
  if (!warp->calls[first_lane(mask)]) {
    warp_exit(warp, mask);
    return;
  }
  EACH_LANE (lane, mask) {
    Call *call = warp->calls[lane];
    uint64_t *frame = &special_lanes(warp, SPECIAL_FRAME)[lane];
    pass(warp, in, lane, results_of(&warp->code[call->pc]), call->frame, call->callee->results,
         *frame, false);
    restore_registers(warp, lane, call, registers_to_save(call->outer, call->callee));
    *frame = call->frame;
    warp->calls[lane] = call->outer;
    warp->depths[lane]--;
    warp_park(warp, 1u << lane, call->pc + 1, WAIT_TURN);
    free(call);
  }
}

const Opcode CALL_OPCODES[] = {
    {"call", "ps?pl", 0, "uni", .execute = call, .variant = 1},
    {"call", "s?pl", 0, "uni", .execute = call},
    {"ret", "", 0, "uni", .execute = leave},
    {0},
};
