"""Data for the tests of pages and traces. Its times are made up, and its device says so."""

import json

import saxpy
from serving import (
    FLAWED_SOURCE,
    FLAWED_TILING,
    MARKUP,
    SEARCH,
    flawed_workspace,
    import_as_timed,
    workspace,
)

NOTE = f"""A **bold** idea with `saxpy` in it. {MARKUP}

{MARKUP}

[script](javascript:document.title='ran') [entity](&#106;avascript:x) [web](https://example.test/")
![picture](https://example.test/picture.png) &lt;b&gt; <!-- a comment -->

```
</code></pre>{MARKUP}
```
"""


def made_up_time(run):
    """The parent takes 10 us with four warps, and its child 8."""
    if run["verdict"] != "pass":
        run["detail"]["reason"] = MARKUP
        return
    run["time_us"] = (10 if run["plan"] == saxpy.PLAN else 8) + abs(run["tiling"]["warps"] - 4)
    run["detail"] |= {"baseline": MARKUP, "baseline_us": 16, "speedup": 16 / run["time_us"]}


def marked_up_workspace(parent):
    """Markup in every place where an agent or an imported file can put text."""
    source, kwb = flawed_workspace(parent, "source"), workspace(parent, "<i>team")
    child = saxpy.plan(name="saxpy_child", parent=saxpy.PLAN, summary=MARKUP, techniques=[MARKUP])
    child["let"]["tile"] = "layout('(4,8):(8,1)')"
    for each in (source, kwb):
        saxpy.install(each, FLAWED_SOURCE + f"// {MARKUP}\n", tiling=FLAWED_TILING)
        each.add_plan(child, saxpy.FILES[saxpy.SOURCE_PATH])
    source.result(*SEARCH, "--device", "sim")
    source.result("check", "saxpy_child", "n=64", "--tiling", "warps=4", "--device", "sim")
    import_as_timed(kwb, source, made_up_time)

    lines = [
        json.loads(line) for line in (kwb.workspace / "made-up.jsonl").read_text().splitlines()
    ]
    run = next(line["runs"] for line in lines[1:] if line.get("runs", {}).get("checked"))
    plan = {"hash": MARKUP, "name": MARKUP, "op": "saxpy", "parent": saxpy.PLAN, "files": {}}
    run |= {
        "id": MARKUP,
        "plan": MARKUP,
        "plan_hash": MARKUP,
        "tiling": {MARKUP: MARKUP},
        "time_us": 20,
    }
    records = [
        {"format": 1, "runs": 2},
        {"plans": plan},
        {"runs": run},
        {"runs": {**run, "id": "..", "device": MARKUP}},
    ]
    kwb.result("import", "runs", kwb.write("markup.jsonl", "\n".join(map(json.dumps, records))))

    kwb.write("plans/saxpy/<img src=x onerror=\"document.title='ran'\">.json", MARKUP)
    kwb.write(f"devlogs/{saxpy.PLAN}.md", f"# {MARKUP}\n\n{NOTE}")
    assert kwb.call("devlog_add", plan=saxpy.PLAN, text="A note.")["ok"]
    front = {"title": f"Zebras {MARKUP}", "summary": MARKUP, "tags": [MARKUP], "evidence": [MARKUP]}
    fields = "".join(f"{key}: {json.dumps(value)}\n" for key, value in front.items())
    kwb.write("knowledge/optimizations/zebras.md", f"---\n{fields}---\nOkapis too. {NOTE}")
    kwb.write("knowledge/devices/lions.md", "---\ntitle: Lions\n---\nNothing else.\n")
    return kwb


def definition(
    name, op_type, axes, inputs, outputs, reference="def run():\n    pass\n", dtype="bfloat16"
):
    def tensors(shapes):
        return {tensor: {"shape": shape, "dtype": dtype} for tensor, shape in shapes.items()}

    return {
        "name": name,
        "op_type": op_type,
        "axes": {
            axis: {"type": "const", "value": size} if size else {"type": "var"}
            for axis, size in axes.items()
        },
        "inputs": tensors(inputs),
        "outputs": tensors(outputs),
        "reference": reference,
    }


def workload_line(definition, uuid, **axes):
    inputs = {name: {"type": "random"} for name in definition["inputs"]}
    workload = {"uuid": uuid, "axes": axes, "inputs": inputs}
    return json.dumps({"definition": definition["name"], "workload": workload}) + "\n"


def flashinfer_data_set(kwb):
    """Three rmsnorm workloads of two sizes, a gemm, and one that no op answers."""
    rows = ["batch_size", "hidden_size"]
    norm = definition(
        "rmsnorm_h64",
        "rmsnorm",
        {"batch_size": None, "hidden_size": 64},
        {"hidden_states": rows, "weight": ["hidden_size"]},
        {"output": rows},
        "def run(hidden_states, weight):\n    EPS = 1e-5  # as in the model\n",
    )
    gemm = definition(
        "gemm_n32_k16",
        "gemm",
        {"M": None, "N": 32, "K": 16},
        {"A": ["M", "K"], "B": ["N", "K"]},
        {"C": ["M", "N"]},
        dtype="float16",
    )
    other = definition("top_k_v100", "sampling", {"rows": None}, {"p": ["rows"]}, {"o": ["rows"]})
    workloads = [
        (
            norm,
            [workload_line(norm, f"norm-{i}", batch_size=size) for i, size in enumerate((2, 5, 2))],
        ),
        (gemm, [workload_line(gemm, "gemm-0", M=3)]),
        (other, [workload_line(other, "other-0", rows=1)]),
    ]
    for each, lines in workloads:
        kwb.write(f"set/definitions/{each['op_type']}/{each['name']}.json", each)
        kwb.write(f"set/workloads/{each['op_type']}/{each['name']}.jsonl", "".join(lines))
    return kwb.workspace / "set"


def time_the_norms(kwb, parent):
    """Gives each imported rmsnorm row a time of 1.5 us a token."""
    source = workspace(parent, "source")
    source.result("import", "flashinfer", kwb.workspace / "set", "--definitions", "rmsnorm_*")
    for row in source.result("show", "flashinfer", "--kind", "suite")["definition"]["rows"]:
        assert source.call("check", plan="rmsnorm_rows", params=row["params"], device="sim")["ok"]
    import_as_timed(kwb, source, lambda run: run.update(time_us=1.5 * run["params"]["tokens"]))
