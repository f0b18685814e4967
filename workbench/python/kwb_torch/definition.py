"""Writing the op.json of a problem."""

from __future__ import annotations

import ast
import contextlib
import copy
import math
from dataclasses import dataclass
from typing import Any

from .bounds import Writes
from .dtypes import dtype_name
from .forms import load_problem
from .forms.model import ModelProblem
from .problem import Params, Problem
from .refusal import SOURCE_NAME, Refusal
from .survey import Knob, Observation, Survey, observe, sizes_of
from .trial import Outcome, try_problem

# The most that is run on the CPU to try a problem, unless `size_limit` multiplies it.
MOST_BYTES, MOST_FLOPS = 64e6, 2e10
MOST_READS = 1e8  # elements, where weights overlap and so their bytes say little of the work
# An operator is slower on the meta device than on small tensors, so long loops go to the CPU.
MOST_META_OPERATORS = 60
RESERVED = ("target", "rank", "true", "false", "null")


@dataclass
class Defined:
    definition: dict[str, Any]
    error_share: float | None  # of PyTorch's own result; None if it was too large to try
    tried_bytes: int
    arguments: list[str]  # of the function
    places: dict[str, str]
    names: dict[str, str]  # the op's name for each param of the problem that it has

    def op_params(self, params: Params) -> Params:
        return {self.names[name]: value for name, value in params.items() if name in self.names}


def survey_overlapped(problem: Problem, size_limit: float) -> Survey | None:
    """A mixture of experts has gigabytes of weights, and a few tokens read few of them."""
    problem = copy.copy(problem)
    problem.overlaps_weights = True
    start = problem.start()
    with contextlib.suppress(Exception):  # it reads too much, or needs its weights dense
        if observe(problem, start, "meta", runs=False).bytes <= MOST_BYTES * size_limit:
            seen = observe(problem, start, "cpu", most_reads=MOST_READS * size_limit)
            return Survey(problem, "cpu", start, seen)
    return None


def open_survey(problem: Problem, size_limit: float) -> Survey:
    """Its device is `none` if the problem needs real data, and is too large to be given that."""
    start, most_bytes = problem.start(), MOST_BYTES * size_limit
    most_terms = MOST_META_OPERATORS if problem.declaration else math.inf
    try:
        return Survey(
            problem, "meta", start, observe(problem, start, "meta", most_terms=most_terms)
        )
    except Refusal:
        raise
    except Exception as error:  # the function looks at values, or it is faulty and fails again
        on_meta = error
    try:
        inputs = observe(problem, start, "meta", runs=False)
    except Exception:
        inputs = None
    is_large = problem.declaration and inputs and inputs.bytes > MOST_BYTES
    if is_large and (survey := survey_overlapped(problem, size_limit)):
        return survey
    if not inputs or inputs.bytes <= most_bytes:
        return Survey(problem, "cpu", start, observe(problem, start, "cpu", most_bytes=most_bytes))
    if problem.declaration:
        return Survey(problem, "none", start, inputs)
    raise Refusal(
        f"its shapes can only be found by running it, on {inputs.bytes / 1e9:.2g} GB of inputs "
        f"({' '.join(str(on_meta).split())[:200]})",
        "give it smaller inputs, or raise --size-limit",
    )


def survey_sizes(survey: Survey) -> list[tuple[Params, Observation]]:
    """Finds the knobs, and returns the cases."""
    declaration = survey.problem.declaration
    if survey.device == "meta" or not declaration:
        survey.find_knobs()
        survey.fit()
    if declaration:
        known = {name for knob in survey.knobs for name in knob.names}
        for name in declaration.sizes:
            if name not in known:
                survey.knobs.append(Knob([name], survey.start[name], 1, {}))
                survey.cost_varies_in_form = True
        if survey.cost_varies_in_form:
            return [(survey.start | case, survey.origin) for case in declaration.cases]
    return survey.find_cases()


def name_params(survey: Survey, defaults: Params) -> dict[str, str]:
    leaders = {knob.names[0] for knob in survey.knobs}
    taken = {*survey.origin.tensors, *RESERVED}
    kept = [name for name in defaults if name in leaders or name not in survey.problem.anonymous]
    return {name: f"{name}_" if name in taken else name for name in kept}


def declare_param(name: str, value: Any, survey: Survey) -> dict[str, Any]:
    if isinstance(value, list):
        return {"type": "list", "default": value, "min": min(1, *value)}
    seen = list(dict.fromkeys([value, *(w.get(name, value) for w in survey.problem.workloads)]))
    if isinstance(value, str):
        return {"type": "enum", "default": value, "values": seen}
    if any(isinstance(other, float) for other in seen):
        return {"type": "float", "default": value}
    declared = {"type": type(value).__name__, "default": value}
    if knob := next((knob for knob in survey.knobs if name in knob.names), None):
        return declared | {"min": knob.least}
    is_argument = name in survey.origin.numbers and survey.problem.declaration
    return declared if is_argument else declared | {"values": seen}


def write_rules(survey: Survey, defaults: Params, texts: dict[str, str]) -> list[dict[str, str]]:
    rules = []
    for name, value in defaults.items():
        if isinstance(value, list):
            rules.append((f"len({texts[name]}) == {len(value)}", "the problem fixes its length"))
    varying = [name for knob in survey.knobs for name in knob.names]
    for name, size in sizes_of(defaults).items():
        if "[" in name and name not in varying:
            rules.append((f"{texts[name]} == {size}", "the problem fixes it"))
    for knob in survey.knobs:
        leader, *others = (texts[name] for name in knob.names if name in texts)
        rules += [(f"{other} == {leader}", "the problem needs them equal") for other in others]
        if knob.step > 1:
            rules.append((f"{leader} % {knob.step} == 0", "PyTorch takes no other size here"))
        if "[" in leader and knob.least > 1:
            rules.append((f"{leader} >= {knob.least}", "PyTorch takes no smaller size here"))
    if declaration := survey.problem.declaration:
        rules += [(rule, "the definition says so") for rule in declaration.rules]
    return [{"that": that, "why": why} for that, why in rules]


def write_tensors(survey: Survey, outcome: Outcome, texts: dict[str, str]) -> dict[str, Any]:
    def formulas(kind: str, name: str, rank: int) -> list[str | int]:
        found = [survey.formulas[kind, name, axis] for axis in range(rank)]
        return [formula.text(texts) for formula in found if formula]

    tensors = {}
    for name, facts in survey.origin.tensors.items():
        if not facts.is_input and name not in outcome.outputs:
            continue  # an input that was changed and then returned
        role = "out" if not facts.is_input else "inout" if name in outcome.writes.judged else "in"
        shape = formulas("shape", name, len(facts.shape))
        tensors[name] = {"role": role, "dtype": dtype_name(facts.dtype), "shape": shape}
        if facts.strides:
            tensors[name]["layout"] = formulas("stride", name, len(facts.shape))
    return tensors


def write_cost(survey: Survey, texts: dict[str, str]) -> tuple[dict[str, str], str]:
    """The members for it, and a sentence for the op's summary."""
    origin = survey.origin
    if survey.device == "none":
        return {}, " Its FLOPs are not counted."
    products = [term for term in origin.terms if term.is_product]
    compute = dtype_name(origin.compute) if products else "f32"
    if any(term.is_tf32 for term in products):
        compute = "f16"  # no target states a peak for TF32, and the floor must not be too high
    if flops := survey.exact_flops(texts):
        return {"flops": flops, "compute": compute}, ""
    cost = {"flops": survey.estimated_flops(texts), "compute": compute}
    return cost, " Its FLOPs are estimated from small runs."


def own_numbers(problem: Problem, origin: Observation) -> Params:
    """A model's floating arguments that no constant names."""
    numbers = origin.numbers.items() if isinstance(problem, ModelProblem) else ()
    return {n: v for n, v in numbers if isinstance(v, float) and n not in problem.defaults}


def define_problem(
    reference: dict[str, Any], files: dict[str, str], summary: str, size_limit: float
) -> Defined:
    problem = load_problem(reference, files)
    survey = open_survey(problem, size_limit)
    origin = survey.origin
    cases = survey_sizes(survey)
    is_least = not cases or problem.declaration and survey.cost_varies_in_form
    params, seen = (survey.start, origin) if is_least else cases[-1]
    is_tried = seen.bytes <= MOST_BYTES * size_limit and seen.flops <= MOST_FLOPS * size_limit
    outputs = [name for name, facts in origin.tensors.items() if not facts.is_input]
    outcome = Outcome(Writes(), outputs, origin.noise, math.nan)
    if is_tried:
        is_quick = not problem.declaration or (
            len(seen.terms) <= MOST_META_OPERATORS and seen.bytes < MOST_BYTES
        )
        outcome = try_problem(survey.problem, params, origin.noise, is_quick)
    elif not problem.declaration:
        raise Refusal(
            f"it runs at no smaller size than {seen.bytes / 1e9:.2g} GB and {seen.flops:.2g} "
            "FLOPs, which is too much to try it on the CPU",
            "give it smaller inputs, or raise --size-limit",
        )

    defaults = problem.defaults | own_numbers(problem, origin)
    names = name_params(survey, defaults)
    items = [size.partition("[") for size in sizes_of(defaults) if "[" in size]
    texts = names | {f"{name}[{rest}": f"{names[name]}[{rest}" for name, _, rest in items}
    declaration = problem.declaration
    cost, remark = write_cost(survey, texts)
    followers = {n: k.names[0] for k in survey.knobs for n in k.names[1:] if n not in names}
    varying = {name.partition("[")[0] for knob in survey.knobs for name in knob.names} & set(names)
    definition = {
        "summary": summary + remark,
        "params": {names[n]: declare_param(n, defaults[n], survey) for n in names},
        "let": declaration.lets if declaration else None,
        "require": write_rules(survey, defaults, texts),
        "tensors": declaration.tensors if declaration else write_tensors(survey, outcome, texts),
        **cost,
        "bytes": declaration.bytes if declaration else None,
        "reference": without_empty(
            {"python": SOURCE_NAME, **reference, "drawn": outcome.drawn}
            | {"writes": list(outcome.writes.all), "follows": followers}
        ),
        "baseline": "pytorch",
        "cases": [{names[n]: case[n] for n in names if n in varying} for case, _ in cases],
    }
    places = {
        names.get(n, n) if n in origin.numbers else n: place for n, place in origin.places.items()
    }
    share = outcome.error_share if is_tried else None
    return Defined(without_empty(definition), share, seen.bytes, origin.arguments, places, names)


def without_empty(members: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in members.items() if value}


def define(source: str, size_limit: float) -> dict[str, Any]:
    """The job behind `define_op`."""
    classes = [n.name for n in ast.parse(source, SOURCE_NAME).body if isinstance(n, ast.ClassDef)]
    is_model = "Model" in classes and "make_inputs" not in source
    reference = {"form": "model" if is_model else "function"}
    summary = "What the PyTorch code in reference.py computes."
    return define_problem(reference, {SOURCE_NAME: source}, summary, size_limit).definition
