"""A plan for saxpy whose warps have roles and marks, for the tests of `kwb trace`."""

import saxpy

PLAN = "marked"
IDLER = "<b>idler</b>"  # which pages must escape

# Warp 0 does the work in `rounds` rounds, in each of which warp 1 only waits for it. Warp 2 leaves.
SOURCE = """
#include <kwb/trace.cuh>

__device__ {inlining} void add(const float *x, float *y, long long n, float alpha) {{
  KWB_TRACE_WORK("add");
  for (long long i = blockIdx.x * 32 + threadIdx.x; i < n; i += gridDim.x * 32)
    y[i] += alpha * x[i] + {error};
}}

__global__ void marked(const float *x, float *y, long long n, float alpha, int rounds) {{
  if (threadIdx.x >= 64) return;
  if (threadIdx.x < 32) {{
    KWB_TRACE_ROLE("worker");
    add(x, y, n, alpha);
  }} else {{
    KWB_TRACE_ROLE("<b>idler</b>");
  }}
  for (int round = 0; round < rounds; round++) {{
    if (threadIdx.x < 32) {{
      KWB_TRACE_WORK("spin");
      for (const unsigned start = clock(); (unsigned)clock() - start < {cycles};) {{
      }}
    }}
    KWB_TRACE_WAIT("barrier");
    asm volatile("bar.sync 1, 64;");
  }}
}}
"""


def install(kwb, rounds=5, blocks=3, cycles=100, inlining="__forceinline__", error=0):
    saxpy.install(kwb)
    args = ["x", "y", "n", "alpha", rounds]
    stage = {"kernel": PLAN, "grid": blocks, "block": 96, "args": args}
    plan = {"name": PLAN, "op": "saxpy", "dynamic": ["n", "alpha"], "stages": [stage]}
    return kwb.add_plan(plan, SOURCE.format(inlining=inlining, error=error, cycles=cycles))


def roles(result):
    """Each role of the first stage by its name, with its regions by theirs."""
    return {
        role["name"]: {**role, "regions": {region["name"]: region for region in role["regions"]}}
        for role in result["traced"][0]["roles"]
    }
