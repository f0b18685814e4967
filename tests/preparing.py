"""A small op with a constant input, y = x w, and a plan whose `prepare` reverses w."""

OP = {
    "format": 1,
    "name": "rescale",
    "params": {
        "rows": {"type": "int", "default": 3, "min": 1},
        "n": {"type": "int", "default": 40, "min": 1},
    },
    "tensors": {
        "x": {"role": "in", "dtype": "f32", "shape": ["rows", "n"]},
        "w": {"role": "in", "dtype": "f32", "shape": ["n"], "constant": True},
        "y": {"role": "out", "dtype": "f32", "shape": ["rows", "n"]},
    },
    "reference": {
        "stages": [
            {
                "kernel": "reference",
                "grid": "rows",
                "block": 32,
                "args": ["x", "w", "y", "y.bound", "n"],
            }
        ]
    },
}
REFERENCE = """
__global__ void reference(const float *x, const float *w, double *y, double *bound, int n) {
  for (int i = threadIdx.x, at = blockIdx.x * n + i; i < n; i += 32, at += 32) {
    y[at] = double(x[at]) * w[i];
    bound[at] = 0;
  }
}
"""
REVERSE = """
__device__ const float *remembered;
extern "C" __global__ void reverse(float *w, float *reversed, int n) {
  for (int i = threadIdx.x; i < n; i += 32) reversed[n - 1 - i] = w[i];
  __syncthreads();
  %s;
}
"""
MULTIPLY = """
extern "C" __global__ void multiply(const float *x, float *reversed, float *y, int n) {
  for (int i = threadIdx.x, at = blockIdx.x * n + i; i < n; i += 32, at += 32)
    y[at] = x[at] * reversed[n - 1 - i];
  %s;
}
"""
PLAN = "rescale_reversed"
STAGE = {"kernel": "reverse", "grid": 1, "block": 32, "args": ["w", "reversed", "n"]}
PREPARE = {
    "source": "reverse.cu",
    "tensors": {"reversed": {"dtype": "f32", "shape": ["n + 1"]}},
    "stages": [STAGE],
}


def install(kwb, when_preparing="", when_timed="", **changes):
    """Each piece of C is run at the end of one of the plan's kernels."""
    kwb.write("plans/rescale/op.json", OP)
    kwb.write("kernels/rescale/reference.cu", REFERENCE)
    kwb.write("kernels/rescale/reverse.cu", REVERSE % when_preparing)
    stage = {"kernel": "multiply", "grid": "rows", "block": 32, "args": ["x", "reversed", "y", "n"]}
    plan = {
        "name": PLAN,
        "op": "rescale",
        "dynamic": ["rows", "n"],
        "prepare": PREPARE,
        "stages": [stage],
    }
    return kwb.add_plan({**plan, **changes}, MULTIPLY % when_timed)
