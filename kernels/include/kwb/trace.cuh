// Marks for `kwb trace`, which shows how each warp spends its time. In any other build they are
// nothing at all.
//
// A mark starts a region, which lasts until the warp's next mark or its end. So regions do not
// nest, and marks of the same name add up. Only lane 0 of a warp is followed, which is the lane
// that `elect_one` picks. Names are string literals, and marks must be inlined into the kernel.
#pragma once

// Names what the warp is for, once. Warps of one role are summed up together.
#define KWB_TRACE_ROLE(name) KWB_TRACE_MARK("role " name)

// Starts a region in which the warp works.
#define KWB_TRACE_WORK(name) KWB_TRACE_MARK("work " name)

// Starts a region in which the warp only waits, as for a barrier or a load.
#define KWB_TRACE_WAIT(name) KWB_TRACE_MARK("wait " name)

// A mark is a comment in the PTX, and kwb puts the code that reads the clock in its place.
#ifdef KWB_TRACING
#define KWB_TRACE_MARK(text) asm volatile("// kwb_trace " text "\n")
#else
#define KWB_TRACE_MARK(text) static_cast<void>(0)
#endif
