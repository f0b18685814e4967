"""A device whose times are scripted, and small plans to time on it. See docs/development.md.

scripted.add_plan(kwb, "fast", a=[1, 2, 4])
scripted.use(kwb, fast="10 + a + n / 100.0")
kwb.result("tune", "fast", "n=200")  # finds a=1, at 13 us
"""

import json
from pathlib import Path

import saxpy

OP = "saxpy"
FIELDS = ("a", "b", "c")

# The tiling's fields are arguments, so the script can read them and all tilings share one binary.
ARGS = ["x", "y", "n", "alpha", *FIELDS]
SOURCE = """
__global__ void {name}(const float *x, float *y, long long n, float alpha, int a, int b, int c) {{
  for (long long i = threadIdx.x; i < n; i += 32) y[i] += alpha * x[i] + ({wrong});
}}
"""


def add_plan(kwb, name, a=(1,), b=(1,), c=(1,), wrong="false", **changes):
    """A plan for saxpy, whose n is 64 unless given, with the tiling fields a, b and c.

    A field is a list of values, of which the first is the default, or a field as plans have it.
    `wrong` is a condition in C on n, a, b and c under which the answer is wrong.
    """
    op = saxpy.op(cases=[])
    op["params"]["n"]["default"] = 64
    kwb.write(saxpy.OP_PATH, op)
    for path, text in saxpy.FILES.items():
        if path.endswith("reference.cu"):
            kwb.write(path, text)
    tiling = {
        key: field if isinstance(field, dict) else {"default": field[0], "values": list(field)}
        for key, field in zip(FIELDS, (a, b, c), strict=True)
    }
    stage = {"kernel": name, "grid": 1, "block": 32, "args": ARGS}
    plan = {"name": name, "op": OP, "dynamic": ["n", "alpha"], "tiling": tiling, "stages": [stage]}
    return kwb.add_plan({**plan, **changes}, SOURCE.format(name=name, wrong=wrong))


def use(kwb, otherwise=10, card="card", target="h100", **times_us):
    """From now on, kwb's GPU is the scripted device. Returns the device name of its runs.

    Each keyword names a plan and gives its time, as a number or an expression over n, a, b, c and
    the script's own names. All other plans take `otherwise`.
    """
    choices = "".join(f"kernel == '{plan}' ? ({time}) : " for plan, time in times_us.items())
    script = {"name": card, "target": target, "args": ARGS, "time_us": f"{choices}({otherwise})"}
    kwb.env["KWB_SCRIPTED_DEVICE"] = str(kwb.write("../device.json", script))
    return f"scripted {card}"


def overlap(kwb, overlap_us):
    """In a chain, a dependent launch starts so long before the launch ahead of it ends."""
    script = json.loads(Path(kwb.env["KWB_SCRIPTED_DEVICE"]).read_text())
    kwb.write("../device.json", {**script, "overlap_us": overlap_us})


def disturb(kwb, until=None, **conditions):
    """The scripted device reports these conditions, for good or for so many timed launches."""
    script = json.loads(Path(kwb.env["KWB_SCRIPTED_DEVICE"]).read_text())
    kwb.write("../device.json", {**script, "conditions": conditions, "conditions_until": until})
