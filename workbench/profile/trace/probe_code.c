#include "profile/trace/probe_code.h"

#include <assert.h>

#include "profile/trace/probes.h"

static_assert(CODE_END == 254 && CODE_BITS == 8, "the PTX below has these numbers");

static const char PARAMETERS[] = ".param .u64 kwb_log, .param .u32 kwb_row_bytes, "
                                 ".param .u32 kwb_limit_bytes, .param .u32 kwb_shift";

// Stores a word in the warp's column and moves down a row, if the thread is logging.
#define APPEND(word)                                    \
  "ld.param.u64 %kwb_address, [kwb_log]; "              \
  "cvta.to.global.u64 %kwb_address, %kwb_address; "     \
  "cvt.u64.u32 %kwb_offset, %kwb_at; "                  \
  "add.u64 %kwb_address, %kwb_address, %kwb_offset; "   \
  "@%kwb_logs st.global.u32 [%kwb_address], " word "; " \
  "ld.param.u32 %kwb_a, [kwb_row_bytes]; "              \
  "@%kwb_logs add.u32 %kwb_at, %kwb_at, %kwb_a; "

// A thread that logs nothing gets a place beyond every limit.
// clang-format off
static const char OPENING[] =
    ".reg .pred %kwb_logs; "
    ".reg .b32 %kwb_at, %kwb_clock, %kwb_ns, %kwb_block, %kwb_thread, %kwb_a, %kwb_b, %kwb_c; "
    ".reg .b64 %kwb_address, %kwb_offset; "
    "mov.u32 %kwb_ns, %globaltimer_lo; "
    "mov.u32 %kwb_clock, %clock; "
    // The block's number, and the thread's within it.
    "mov.u32 %kwb_block, %ctaid.z; "
    "mov.u32 %kwb_a, %nctaid.y; mov.u32 %kwb_b, %ctaid.y; "
    "mad.lo.u32 %kwb_block, %kwb_block, %kwb_a, %kwb_b; "
    "mov.u32 %kwb_a, %nctaid.x; mov.u32 %kwb_b, %ctaid.x; "
    "mad.lo.u32 %kwb_block, %kwb_block, %kwb_a, %kwb_b; "
    "mov.u32 %kwb_thread, %tid.z; "
    "mov.u32 %kwb_c, %ntid.y; mov.u32 %kwb_b, %tid.y; "
    "mad.lo.u32 %kwb_thread, %kwb_thread, %kwb_c, %kwb_b; "
    "mov.u32 %kwb_a, %ntid.x; mov.u32 %kwb_b, %tid.x; "
    "mad.lo.u32 %kwb_thread, %kwb_thread, %kwb_a, %kwb_b; "
    // The column: the run's number times the warps of a block, plus the warp's.
    "mul.lo.u32 %kwb_c, %kwb_c, %kwb_a; mov.u32 %kwb_a, %ntid.z; "
    "mad.lo.u32 %kwb_c, %kwb_c, %kwb_a, 31; shr.u32 %kwb_c, %kwb_c, 5; "
    "ld.param.u32 %kwb_a, [kwb_shift]; shr.u32 %kwb_b, %kwb_block, %kwb_a; "
    "shr.u32 %kwb_at, %kwb_thread, 5; mad.lo.u32 %kwb_at, %kwb_b, %kwb_c, %kwb_at; "
    "shl.b32 %kwb_at, %kwb_at, 2; "
    // It logs if it is a lane 0, in the block that `probes_block` gives.
    "mov.u32 %kwb_c, 1; shl.b32 %kwb_c, %kwb_c, %kwb_a; sub.u32 %kwb_c, %kwb_c, 1; "
    "xor.b32 %kwb_b, %kwb_b, %kwb_block; and.b32 %kwb_b, %kwb_b, %kwb_c; "
    "and.b32 %kwb_a, %kwb_thread, 31; or.b32 %kwb_a, %kwb_a, %kwb_b; "
    "setp.eq.u32 %kwb_logs, %kwb_a, 0; "
    "selp.b32 %kwb_at, %kwb_at, 0x80000000, %kwb_logs; "
    APPEND("%kwb_ns")
    APPEND("%kwb_clock");

static const char MARK[] =
    "ld.param.u32 %kwb_a, [kwb_limit_bytes]; "
    "setp.lt.u32 %kwb_logs, %kwb_at, %kwb_a; "
    APPEND("%kwb_clock");

static const char CLOSING[] =
    "@%kwb_logs mov.u32 %kwb_clock, %clock; "
    "@%kwb_logs mov.u32 %kwb_ns, %globaltimer_lo; "
    "@%kwb_logs mov.u32 %kwb_b, %smid; "
    "@%kwb_logs mad.lo.u32 %kwb_b, %kwb_b, 256, 254; "
    APPEND("%kwb_b")
    APPEND("%kwb_clock")
    APPEND("%kwb_ns")
    "@%kwb_logs mov.u32 %kwb_at, 0x80000000; ";
// clang-format on

void probe_write_parameters(Text *ptx) {
  text_append(ptx, PARAMETERS);
}

void probe_write_opening(Text *ptx) {
  text_append(ptx, OPENING);
}

void probe_write_mark(Text *ptx, size_t index) {
  text_append(ptx, "mov.u32 %kwb_clock, %clock; ");
  text_printf(ptx, "mad.lo.u32 %%kwb_clock, %%kwb_clock, 256, %zu; %s", index, MARK);
}

void probe_write_closing(Text *ptx, const char *guard) {
  if (guard) {
    text_printf(ptx, "setp.lt.and.u32 %%kwb_logs, %%kwb_at, 0x80000000, %s; ", guard);
  } else {
    text_append(ptx, "setp.lt.u32 %kwb_logs, %kwb_at, 0x80000000; ");
  }
  text_append(ptx, CLOSING);
}
