"""An op that the corpus lacks, and a whole round on it by a client that has only the tools."""

OP = {
    "name": "forward_difference",
    "summary": "y[i] = x[i + 1] - x[i].",
    "params": {"n": {"type": "int", "default": 1000, "min": 1}},
    "tensors": {
        "x": {"role": "in", "dtype": "f32", "shape": ["n + 1"]},
        "y": {"role": "out", "dtype": "f32", "shape": ["n"]},
    },
    "flops": "n",
    "reference": {
        "stages": [
            {
                "kernel": "reference",
                "grid": "ceil_div(n, 128)",
                "block": 128,
                "args": ["x", "y", "y.bound", "n"],
            }
        ]
    },
    "cases": [{"n": 333}],
}

REFERENCE = """\
__global__ void reference(const float *x, double *y, double *bound, long long n) {
  const long long i = blockIdx.x * 128LL + threadIdx.x;
  if (i >= n) return;
  y[i] = double(x[i + 1]) - x[i];
  bound[i] = 0x1p-40 * fabs(y[i]);
}
"""

PLAN = {
    "name": "difference",
    "op": OP["name"],
    "dynamic": ["n"],
    "tiling": {"threads": {"default": 128, "values": [64, 128, 256, 512]}},
    "stages": [
        {
            "kernel": "difference",
            "grid": "ceil_div(n, threads)",
            "block": "threads",
            "args": ["x", "y", "n"],
        }
    ],
}

SOURCE = """\
__global__ void difference(const float *x, float *y, long long n) {
  const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i + 1] - x[i];
}
"""

ENDLESS = SOURCE.replace(
    "  if", "  for (long long k = 0; k < n << 40; k++) *(volatile float *)y = k;\n  if"
)


def add_op(kwb):
    kwb.write(f"plans/{OP['name']}/op.json", {"format": 1, **OP})
    kwb.write(f"kernels/{OP['name']}/reference.cu", REFERENCE)


def propose_and_mend(call, starter, params):
    """Proposes the starter with two faults in it, and mends each from what kwb says."""
    source = starter["source"].replace("y[thread] = 0", "y[thread] = x[thread + 1] - x[thraed]")
    definition = starter["definition"]
    definition["stages"][0]["grid"] = ["max(y_count / block_threads, 1)"]
    broken = call("propose", definition=definition, source=source, params=params)
    assert broken["verdict"] == "compile_error"

    diagnostic = broken["diagnostics"][0]
    assert "thraed" in diagnostic["message"]
    line = call("show", name=broken["plan"])["sources"][diagnostic["file"]].splitlines()[
        diagnostic["line"] - 1
    ]
    edit = {"file": diagnostic["file"], "old": line, "new": line.replace("thraed", "thread")}
    wrong = call("propose", parent=broken["plan"], edits=[edit], params=params)
    assert (wrong["verdict"], wrong["plan"]) == ("wrong", broken["plan"])
    assert "never written" in wrong["reason"], wrong["reason"]

    edit = {
        "file": wrong["files"][-1],
        "old": "max(y_count / block_threads, 1)",
        "new": "ceil_div(y_count, block_threads)",
    }
    mended = call("propose", parent=wrong["plan"], edits=[edit], params=params)
    assert (mended["verdict"], mended["plan"]) == ("pass", broken["plan"]), mended
    return mended["plan"]


def play_round(call, params):
    """`call(tool, **args)` gives a tool's result. Returns that of `tune`."""
    assert OP["name"] not in [op["name"] for op in call("list")["ops"]]
    defined = call("define_op", definition=OP, source=REFERENCE)
    assert defined["reference_ran"]
    plan = propose_and_mend(call, defined["starter"], params)

    tuned = call("tune", plan=OP["name"], params=params)
    assert (tuned["verdict"], tuned["best"]["plan"]) == ("pass", plan)
    board = call("history", plan=plan, params=params)["leaderboards"][0]
    assert board["entries"][0]["plan"] == plan

    note = "The grid is rounded up, because rounding down left the tail unwritten."
    call("devlog_add", plan=plan, text=note)
    assert note in call("show", name=plan, kind="devlog")["text"]

    title = "Round a stencil's grid upwards"
    call(
        "kb_add",
        title=title,
        text=f"## When\n\nA ragged stencil.\n\n## How\n\n{note}",
        evidence=plan,
    )
    found = call("kb_search", query="ragged stencil grid")["entries"][0]
    assert found["title"] == title
    assert note in call("show", name=found["id"])["text"]
    return tuned
