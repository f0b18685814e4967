"""The form of FlashInfer-Bench and SOL-ExecBench: `run`, with declared axes and tensors."""

from __future__ import annotations

import ast
import inspect
import operator
import re
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..dtypes import dtype_name, parse_dtype
from ..problem import Declaration, Instance, Params, Problem, demand, run_source
from ..refusal import Refusal
from .trace_inputs import draw_inputs

OPERATORS = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.floordiv),
    ast.FloorDiv: ("/", operator.floordiv),
    ast.Mod: ("%", operator.mod),
}
MOST_DOUBLINGS = 10
UNIFORM = "uniform"
SMALL_SIZES = (3, 5, 2, 4)


def translate(node: ast.expr, axes: dict[str, int]) -> tuple[str, int]:
    """An axis's expression in kwb's language, and its value."""
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return str(node.value), node.value
    if isinstance(node, ast.Name) and node.id in axes:
        return node.id, axes[node.id]
    if isinstance(node, ast.BinOp):
        (left, a), (right, b) = translate(node.left, axes), translate(node.right, axes)
        if isinstance(node.op, ast.Pow) and right.isdigit():
            return f"({' * '.join([left] * b or ['1'])})", a**b
        if type(node.op) in OPERATORS:
            sign, apply = OPERATORS[type(node.op)]
            return f"({left} {sign} {right})", apply(a, b)
    raise Refusal(
        f"kwb cannot compute the size `{ast.unparse(node)}`",
        "write it with + - * // % over numbers and the axes before it",
    )


class GivenDraws(TorchFunctionMode):  # type: ignore[misc]
    """Makes sampling a function: a row takes the first index whose sum passes its draw."""

    def __init__(self, uniform: Tensor) -> None:
        super().__init__()
        self.left = uniform

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is not torch.multinomial:
            return func(*args, **(kwargs or {}))
        sums = args[0].reshape(-1, args[0].shape[-1]).cumsum(-1)
        draws, self.left = self.left[: len(sums)], self.left[len(sums) :]
        passed = (sums <= draws[:, None] * sums[:, -1:]).sum(-1)
        return passed.clamp(max=sums.shape[-1] - 1).reshape(*args[0].shape[:-1], 1)


class TraceProblem(Problem):
    def __init__(self, source: str, problem: dict[str, Any]) -> None:
        self.module = run_source(source)
        demand(self.module, "run")
        self.problem = problem
        self.is_sampling = problem.get("op_type") == "sampling"
        self.inputs = dict(problem["inputs"])
        if self.is_sampling:
            rows = next(iter(problem["outputs"].values()))["shape"]
            self.inputs[UNIFORM] = {"shape": rows, "dtype": "float32"}
        axes = problem["axes"]
        self.derived = {n: a["expression"] for n, a in axes.items() if a["type"] == "expr"}
        self.rules: list[str] = []
        for constraint in problem.get("constraints") or []:
            self.read_constraint(constraint)
        self.sizes = [n for n, a in axes.items() if a["type"] == "var" and n not in self.derived]
        self.defaults = {n: a["value"] for n, a in axes.items() if a["type"] == "const"}
        self.defaults |= problem["defaults"]
        self.defaults = {n: v for n, v in self.defaults.items() if n not in self.derived}
        self.defaults = self.grown_to_fit(self.defaults)
        self.declaration = self.declare()

    def grown_to_fit(self, params: Params) -> Params:
        """A definition with no workload starts from small sizes, which its rules may refuse."""
        for doublings in range(MOST_DOUBLINGS):
            grown = params | {name: params[name] << doublings for name in self.sizes}
            if all(eval(rule, {}, self.all_axes(grown)[0]) for rule in self.rules):
                return grown
        return params

    def read_constraint(self, text: str) -> None:
        """One that speaks of tensors' values is left to the generator."""
        axes = self.problem["axes"]
        names = set(re.findall(r"[A-Za-z_]\w*", text))
        if not names <= set(axes) or not re.fullmatch(r"[\w\s+\-*%()<>=]+", text) or "**" in text:
            return
        left, equals, right = (part.strip() for part in text.partition("=="))
        if equals and axes.get(left, {}).get("type") == "var":
            self.derived[left] = right
        else:
            self.rules.append(text)

    def all_axes(self, params: Params) -> tuple[dict[str, int], dict[str, str]]:
        """The value of each axis, and the expression of each derived one."""
        axes = {name: params[name] for name in self.problem["axes"] if name not in self.derived}
        lets = {}
        for name, text in self.derived.items():
            lets[name], axes[name] = translate(ast.parse(text, mode="eval").body, axes)
        return axes, lets

    def small_case(self, scale: int) -> Params:
        """Totals and pools have room for what is counted, and no two sizes are equal."""
        case = {}
        for index, name in enumerate(self.sizes):
            is_roomy = re.search("total|pages|indices|pool|cache|max_", name)
            case[name] = SMALL_SIZES[index % len(SMALL_SIZES)] * scale + 4 * bool(is_roomy)
        return case

    def declare(self) -> Declaration:
        outputs = self.problem["outputs"]
        named = {"out": next(iter(outputs.values()))} if len(outputs) == 1 else outputs
        tensors = {}
        for role, group in (("in", self.inputs), ("out", named)):
            for name, spec in group.items():
                if spec["shape"] is not None or role == "out":
                    dtype = dtype_name(parse_dtype(spec["dtype"]))
                    tensors[name] = {"role": role, "dtype": dtype, "shape": spec["shape"] or []}
        lets = self.all_axes(self.defaults)[1]
        cases = [self.small_case(1), self.small_case(3)]
        return Declaration(tensors, self.sizes, lets, self.rules, cases, self.paged_bytes(tensors))

    def paged_bytes(self, tensors: dict[str, dict[str, Any]]) -> str | None:
        """Of a cache, only the listed pages are read."""
        if not {"num_pages", "num_kv_indices"} <= set(self.problem["axes"]):
            return None
        used = {"num_pages": "min(num_pages, num_kv_indices)"}
        return " + ".join(
            " * ".join([f"sizeof('{t['dtype']}')", *(str(used.get(s, s)) for s in t["shape"])])
            for t in tensors.values()
        )

    def start(self) -> Params:
        return self.defaults | {
            name: 4 if size > 5 else 2 for name, size in self.small_case(1).items()
        }

    def call_reference(self, arguments: tuple[Any, ...]) -> Any:
        """Some definitions list their inputs in another order than `run` takes them."""
        named = dict(zip(self.problem["inputs"], arguments, strict=True))
        taken = list(inspect.signature(self.module.run).parameters)[: len(named)]
        order = taken if set(taken) == set(named) else list(named)
        return self.module.run(*(named[name] for name in order))

    def run(self, *arguments: Any) -> list[Tensor]:
        if self.is_sampling:
            with GivenDraws(arguments[-1]):
                returned = self.call_reference(arguments[:-1])
        else:
            returned = self.call_reference(arguments)
        outputs = self.problem["outputs"]
        if isinstance(returned, dict):
            returned = [returned[name] for name in outputs]
        values = returned if isinstance(returned, (tuple, list)) else [returned]
        return [
            torch.as_tensor(value).to(parse_dtype(spec["dtype"]))
            for value, spec in zip(values, outputs.values(), strict=True)
        ]

    def build(self, params: Params) -> Instance:
        axes = self.all_axes(params)[0]
        scalars = {n: params[n] for n, spec in self.inputs.items() if spec["shape"] is None}
        values = dict(scalars)
        if generator := self.problem.get("custom_inputs_entrypoint"):
            values = getattr(self.module, generator)(axes | scalars, torch.empty(0).device) | values
        missing = {name: spec for name, spec in self.inputs.items() if name not in values}
        constraints = self.problem.get("constraints") or []
        values |= draw_inputs(missing, axes, constraints, self.overlaps_weights)
        arguments = [values[name] for name in self.inputs]
        instance = Instance(self.run, arguments, output_names=list(self.problem["outputs"]))
        for name in self.inputs:
            instance.add_argument(name, values[name])
        return instance
