#include "profile/trace/probe_code.h"

#include <assert.h>
#include <stddef.h>

static_assert(CODE_BITS == 8 && HEADER_ROWS == 8 && offsetof(LogHeader, end_ns) == 16,
              "the PTX below has these numbers");

static const char PARAMETERS[] = ".param .u64 kwb_log, .param .u32 kwb_row_bytes, "
                                 ".param .u32 kwb_limit_bytes, .param .u32 kwb_shift";

// clang-format off
#define ADDRESS_OF(offset)                          \
  "ld.param.u64 %kwb_address, [kwb_log]; "          \
  "cvta.to.global.u64 %kwb_address, %kwb_address; " \
  "cvt.u64.u32 %kwb_offset, " offset "; "           \
  "add.u64 %kwb_address, %kwb_address, %kwb_offset; "

static const char START[] =
    ".reg .pred %kwb_logs; "
    ".reg .b32 %kwb_at, %kwb_clock, %kwb_ns, %kwb_a, %kwb_b; "
    ".reg .b32 %kwb_block, %kwb_thread, %kwb_threads, %kwb_row, %kwb_limit, %kwb_shift; "
    ".reg .b64 %kwb_address, %kwb_offset; "
    "mov.u32 %kwb_ns, %globaltimer_lo; "
    "mov.u32 %kwb_clock, %clock; "
    "mov.u32 %kwb_block, 0; mov.u32 %kwb_thread, 0; mov.u32 %kwb_threads, 1; ";

static const char READ_PARAMETERS[] =
    "ld.param.u32 %kwb_row, [kwb_row_bytes]; "
    "ld.param.u32 %kwb_limit, [kwb_limit_bytes]; "
    "ld.param.u32 %kwb_shift, [kwb_shift]; ";

static const char OPENING[] =
    // The column: the run's number times the warps of a block, plus the warp's.
    "add.u32 %kwb_a, %kwb_threads, 31; shr.u32 %kwb_a, %kwb_a, 5; "
    "shr.u32 %kwb_b, %kwb_block, %kwb_shift; "
    "shr.u32 %kwb_at, %kwb_thread, 5; mad.lo.u32 %kwb_at, %kwb_b, %kwb_a, %kwb_at; "
    // A thread logs if it is a lane 0, in the block that `probes_block` gives.
    "shl.b32 %kwb_a, 1, %kwb_shift; sub.u32 %kwb_a, %kwb_a, 1; "
    "xor.b32 %kwb_b, %kwb_b, %kwb_block; and.b32 %kwb_b, %kwb_b, %kwb_a; "
    "and.b32 %kwb_a, %kwb_thread, 31; or.b32 %kwb_a, %kwb_a, %kwb_b; "
    "setp.eq.u32 %kwb_logs, %kwb_a, 0; "
    // The first half of its header.
    "shl.b32 %kwb_a, %kwb_at, 5; "
    ADDRESS_OF("%kwb_a")
    "mov.u32 %kwb_b, %smid; "
    "@%kwb_logs st.global.v4.u32 [%kwb_address], {%kwb_ns, %kwb_clock, %kwb_b, %kwb_b}; "
    // Its place in the first row of marks. A thread that logs nothing gets one beyond every limit.
    "shl.b32 %kwb_a, %kwb_row, 3; mad.lo.u32 %kwb_at, %kwb_at, 4, %kwb_a; "
    "selp.b32 %kwb_at, %kwb_at, 0x80000000, %kwb_logs; ";

// Stores a word in the warp's column, and moves down a row.
static const char MARK[] =
    "setp.lt.u32 %kwb_logs, %kwb_at, %kwb_limit; "
    ADDRESS_OF("%kwb_at")
    "@%kwb_logs st.global.u32 [%kwb_address], %kwb_clock; "
    "@%kwb_logs add.u32 %kwb_at, %kwb_at, %kwb_row; ";

// The second half of the header, which the place within a row leads back to.
static const char CLOSING[] =
    "@%kwb_logs mov.u32 %kwb_clock, %clock; "
    "@%kwb_logs mov.u32 %kwb_ns, %globaltimer_lo; "
    "sub.u32 %kwb_a, %kwb_row, 1; and.b32 %kwb_a, %kwb_a, %kwb_at; shl.b32 %kwb_a, %kwb_a, 3; "
    ADDRESS_OF("%kwb_a")
    "@%kwb_logs st.global.v4.u32 [%kwb_address + 16], {%kwb_ns, %kwb_clock, %kwb_at, %kwb_at}; ";
// clang-format on

void probe_write_parameters(Text *ptx) {
  text_append(ptx, PARAMETERS);
}

// Takes one more axis of `ctaid` or `tid` into the register `number`, and leaves the axis's extent
// in %kwb_a. `extents` is NULL if they are not known.
static void write_axis(Text *ptx, const char *number, const char *special, const uint32_t *extents,
                       int axis) {
  if (extents) {
    text_printf(ptx, "mov.u32 %%kwb_a, %u; ", extents[axis]);
  } else {
    text_printf(ptx, "mov.u32 %%kwb_a, %%n%s.%c; ", special, "xyz"[axis]);
  }
  if (extents && extents[axis] == 1) return;
  text_printf(ptx, "mov.u32 %%kwb_b, %%%s.%c; ", special, "xyz"[axis]);
  text_printf(ptx, "mad.lo.u32 %s, %s, %%kwb_a, %%kwb_b; ", number, number);
}

void probe_write_opening(Text *ptx, const ProbedLaunch *launch) {
  text_append(ptx, START);
  for (int axis = 2; axis >= 0; axis--) {
    write_axis(ptx, "%kwb_block", "ctaid", launch ? launch->grid : NULL, axis);
    write_axis(ptx, "%kwb_thread", "tid", launch ? launch->block : NULL, axis);
    text_append(ptx, "mul.lo.u32 %kwb_threads, %kwb_threads, %kwb_a; ");
  }
  if (launch) {
    text_printf(ptx, "mov.u32 %%kwb_row, %u; mov.u32 %%kwb_limit, %u; mov.u32 %%kwb_shift, %u; ",
                launch->row_bytes, launch->limit_bytes, launch->shift);
  } else {
    text_append(ptx, READ_PARAMETERS);
  }
  text_append(ptx, OPENING);
}

void probe_write_mark(Text *ptx, MarkKind kind, size_t index) {
  text_printf(ptx, "mov.u32 %%kwb_clock, %s; ", kind == MARK_ROLE ? "0" : "%clock");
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
