// Branches, and the instructions that end or delay a thread.
#include "exec/sim/isa/decode.h"
#include "exec/sim/shadow.h"

static void branch(Warp *warp, const Instruction *in, uint32_t mask) {
  warp_jump(warp, in, mask, in->target);
}

static void branch_by_index(Warp *warp, const Instruction *in, uint32_t mask) {
  const uint64_t *indices = lanes_of(warp, in->first[0]);
  while (mask) {
    const uint32_t index = (uint32_t)indices[first_lane(mask)];
    if (index >= in->targets.count) {
      warp_fail(warp, in, first_lane(mask), VERDICT_FAULT, "trap",
                "jumps to case %u of a switch that has %zu", index, in->targets.count);
    }
    uint32_t lanes = 0;
    EACH_LANE (lane, mask) lanes |= (uint32_t)((uint32_t)indices[lane] == index) << lane;
    warp_jump(warp, in, lanes, in->targets.items[index]);
    mask &= ~lanes;
  }
}

static void end_threads(Warp *warp, const Instruction *in, uint32_t mask) {
  (void)in;
  warp_exit(warp, mask);
}

static void trap(Warp *warp, const Instruction *in, uint32_t mask) {
  warp_fail(warp, in, first_lane(mask), VERDICT_FAULT, "trap", "traps");
}

static void sleep_for(Warp *warp, const Instruction *in, uint32_t mask) {
  warp->machine->slept += (uint32_t)lanes_of(warp, in->first[0])[first_lane(mask)];
}

static void wait_for_previous_kernel(Warp *warp, const Instruction *in, uint32_t mask) {
  (void)in, (void)mask;
  warp->clock[AGENT_PREVIOUS_KERNEL] = 1;
}

const Opcode CONTROL_OPCODES[] = {
    {"bra", "l", 0, "uni", .execute = branch},
    {"brx.idx", "sl", 0, "uni", .execute = branch_by_index},
    {"exit", "", .execute = end_threads},
    {"trap", "", .execute = trap},
    {"brkpt", "", .execute = trap},
    {"nanosleep", "s", ONLY(U32), .execute = sleep_for},
    {"griddepcontrol.wait", "", .execute = wait_for_previous_kernel},
    {"griddepcontrol.launch_dependents", "", .execute = execute_nothing},
    {"setmaxnreg", "s", ONLY(U32), "inc dec sync aligned", .execute = execute_nothing},
    {0},
};
