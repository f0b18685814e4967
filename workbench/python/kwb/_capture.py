"""Writing a recorded op into a workspace."""

from __future__ import annotations

import hashlib
import json
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor

from ._files import put_in_place
from ._lab import Lab
from ._library import Error
from ._sample import Sample, name_arguments, refusal, take_sample
from ._tensors import describe

MOST_SAMPLES = 5

# Beyond the output's own rounding, which the judge always allows. A kernel that works in f32 and
# rounds once stays well within these.
RELATIVE_TOLERANCE = {
    torch.float64: 1e-12,
    torch.float32: 1e-5,
    torch.float16: 2**-10,
    torch.bfloat16: 2**-7,
}
NARROW_TOLERANCE = 2**-4


@dataclass
class Wishes:
    name: str
    outputs: Sequence[str] | None
    dims: Mapping[str, Sequence[str]]
    rtol: float | None
    atol: float | None
    flops: float | str | None


def choose_check(name: str, samples: list[Sample], wishes: Wishes) -> str | dict[str, float]:
    """Allows a share of a typical value, or twice what PyTorch itself errs by, if that is more."""
    dtype = samples[0].results[name].dtype
    if not dtype.is_floating_point:
        return "exact"
    rtol = RELATIVE_TOLERANCE.get(dtype, NARROW_TOLERANCE) if wishes.rtol is None else wishes.rtol
    if wishes.atol is not None:
        return {"rtol": rtol, "atol": wishes.atol}
    atol = 0.0
    for sample in samples:
        expected = sample.expected[name].double()
        finite = expected.isfinite()
        size = expected[finite].abs()
        error = (sample.results[name].double() - expected)[finite].abs()
        if size.numel():
            excess = (error - rtol * size).nan_to_num(0, 0).max().item()
            atol = max(atol, rtol * size.mean().item(), 2 * excess)
    return {"rtol": rtol, "atol": float(f"{atol:.3g}")}


def declare_number(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        return {"type": "enum", "default": value, "values": [value]}
    kind = "bool" if isinstance(value, bool) else "int" if isinstance(value, int) else "float"
    return {"type": kind, "default": value}


def name_sizes(name: str, shape: list[int], wishes: Wishes, params: dict[str, Any]) -> list[str]:
    """The params for a tensor's sizes, which are added to `params`."""
    names = list(wishes.dims.get(name, [f"{name}_{axis}" for axis in range(len(shape))]))
    if len(names) != len(shape):
        raise refusal(f"`{name}` has the shape {shape}, and `dims` says {names}", "name each size")
    for dim, size in zip(names, shape, strict=True):
        known = params.setdefault(dim, declare_number(size))["default"]
        if known != size:
            raise refusal(f"`{dim}` is both {known} and {size}", "give the sizes different names")
    return names


def define(samples: list[Sample], wishes: Wishes) -> dict[str, Any]:
    first = samples[0]
    params = {name: declare_number(value) for name, value in first.numbers.items()}
    tensors: dict[str, Any] = {}
    for name, tensor in (first.inputs | first.results).items():
        facts = describe(tensor.dtype, tensor.shape, tensor.stride())
        role = "out" if name not in first.inputs else "inout" if name in first.results else "in"
        shape = name_sizes(name, facts["shape"], wishes, params)
        tensors[name] = {"role": role, "dtype": facts["dtype"], "shape": shape}
        if role != "in":
            tensors[name]["check"] = choose_check(name, samples, wishes)
    if unknown := [name for name in wishes.dims if name not in tensors]:
        raise refusal(f"`dims` names no tensor with {unknown}", f"choose from: {list(tensors)}")
    precision = (
        "with its inputs widened to f64"
        if all(sample.widened for sample in samples)
        else "in its own precision"
    )
    return {
        "format": 1,
        "name": wishes.name,
        "summary": f"Recorded from PyTorch {torch.__version__}, {precision}.",
        "params": params,
        "tensors": tensors,
        **({} if wishes.flops is None else {"flops": wishes.flops}),
    }


def refuse_if_guessable(samples: list[Sample], tensors: dict[str, Any]) -> None:
    def passes(name: str, source: str | None) -> bool:
        check = tensors[name]["check"]
        limits = {"rtol": 0.0, "atol": 0.0} if check == "exact" else check
        return all(
            torch.allclose(
                sample.inputs[source].double().flatten() if source else torch.zeros(()).double(),
                sample.expected[name].double().flatten(),
                **limits,
            )
            for sample in samples
        )

    def guesses(name: str, result: Tensor) -> list[str]:
        inputs = samples[0].inputs.items()
        alike = [n for n, t in inputs if (t.dtype, t.numel()) == (result.dtype, result.numel())]
        return [f"a copy of `{s}`" if s else "zeros" for s in (None, *alike) if passes(name, s)]

    found = [guesses(name, result) for name, result in samples[0].results.items()]
    if all(found):
        raise refusal(
            f"{found[0][0]} would pass, so a kernel need compute nothing",
            "choose inputs whose result takes some work, or a tighter rtol and atol",
        )


def save_recording(samples: list[Sample], folder: Path) -> dict[str, Any]:
    stored: dict[str, Tensor] = {}
    for index, sample in enumerate(samples):
        stored |= {f"{index}.{name}": tensor for name, tensor in sample.inputs.items()}
        stored |= {f"{index}.{name}.expected": tensor for name, tensor in sample.expected.items()}
    draft = folder / "draft"
    save_file({key: tensor.contiguous() for key, tensor in stored.items()}, draft)
    digest = hashlib.sha256(draft.read_bytes()).hexdigest()
    name = f"recording_{digest[:8]}.safetensors"
    draft.rename(folder / name)
    return {"recorded": name, "sha256": digest, "samples": len(samples)}


def check_name(lab: Lab, name: str, replace: bool) -> Path | None:
    """The recording that is being replaced, if any."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,59}", name) or name in ("suites", "include"):
        raise refusal(f"`{name}` cannot name an op", "pass name= with letters, digits and _")
    path = lab.root / "plans" / name / "op.json"
    if path.exists() and replace:
        recording = json.loads(path.read_bytes()).get("reference", {}).get("recorded")
        if recording:
            return path.parent / Path(recording).name
    try:
        lab.describe({"plan": name})
        if lab.call("show", {"name": name}).get("gives_way"):
            return None
    except Error as error:
        if error.code == "not_found" and not path.exists():
            return None
    raise refusal(
        f"the name `{name}` is taken",
        "pass another name=, or replace=True if it is an op that was recorded before",
    )


def record_op(
    lab: Lab,
    fn: Callable[..., Any],
    inputs: Mapping[str, Any] | Sequence[Any],
    wishes: Wishes,
    replace: bool,
) -> dict[str, Any]:
    old_recording = check_name(lab, wishes.name, replace)
    several = isinstance(inputs, Sequence) and inputs and isinstance(inputs[0], Mapping)
    argument_sets = list(inputs) if several else [inputs]
    if len(argument_sets) > MOST_SAMPLES:
        raise refusal(f"there are {len(argument_sets)} samples", f"give at most {MOST_SAMPLES}")
    samples = [take_sample(fn, name_arguments(fn, one), wishes.outputs) for one in argument_sets]
    if any(sample.form() != samples[0].form() for sample in samples):
        raise refusal(
            "the samples differ in their numbers, shapes or dtypes",
            "let only the tensors' values differ, or capture each as an op of its own",
        )
    definition = define(samples, wishes)

    # The op is tried in a workspace of its own, so that a faulty one replaces nothing.
    folder = lab.root / "plans" / wishes.name
    with tempfile.TemporaryDirectory(dir=lab.root, prefix=".capture-") as trial:
        staged = Path(trial) / "plans" / wishes.name
        staged.mkdir(parents=True)
        definition["reference"] = save_recording(samples, staged)
        (staged / "op.json").write_text(json.dumps(definition, indent=2) + "\n")
        with closing(Lab(trial)) as trial_lab:
            trial_lab.describe({"plan": wishes.name})
        refuse_if_guessable(samples, definition["tensors"])
        folder.mkdir(parents=True, exist_ok=True)
        for file in (definition["reference"]["recorded"], "op.json"):
            put_in_place(staged / file, folder / file)
    if old_recording and old_recording.name != definition["reference"]["recorded"]:
        old_recording.unlink(missing_ok=True)
    return definition
