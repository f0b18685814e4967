"""Small plans and suites for tests of chains."""

import scripted

STARTS_EARLY = """\
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
"""


def add_link(kwb, name, pdl=True, wrong="false", **fields):
    """A plan whose block takes 1024 * a bytes of shared memory."""
    stage = {"kernel": name, "grid": 1, "block": 32, "smem": "1024 * a", "pdl": pdl}
    scripted.add_plan(kwb, name, wrong=wrong, stages=[{**stage, "args": scripted.ARGS}], **fields)
    path = kwb.workspace / f"kernels/saxpy/{name}.cu"
    path.write_text(path.read_text().replace("  for (", STARTS_EARLY + "  for ("))


def write_layer(kwb, *sizes, plans=()):
    rows = [{"op": "saxpy", "params": {"n": n}} for n in sizes]
    for row, plan in zip(rows, plans, strict=False):
        row["plan"] = plan
    kwb.write("plans/suites/layer.json", {"format": 1, "rows": rows})


def column(result, key):
    return [row[key] for row in result["rows"]]
