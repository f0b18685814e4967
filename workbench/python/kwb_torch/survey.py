"""Finding out which of a problem's constants are sizes, and how its tensors and cost follow them.

PyTorch code does not say, so it is run at other values: on the meta device, which computes only
shapes, or else on the CPU. A constant stays fixed if no formula is found for what it changes. The
judge compares the real shapes with the formulas each time that it uses the op.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter as Tally
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import torch

from .bounds import compute_dtype
from .cost import Counter, Term
from .formulas import Formula, Stairs, combine, fit_stairs, product_text
from .origins import Origins
from .problem import Params, Problem, argument_names
from .wide import plain_operators

Sizes = Mapping[str, int]  # by the name of a param, or of a list's item, such as `shape[0]`
Key = tuple[str, str | int, int]  # ("shape", tensor, axis), and likewise "stride" and "cost"

STEPS = (1, 2, 4, 8, 3, 16, 32, 64, 128)
LONGEST_RUN = 34  # of probes along one size
FAR = 720  # steps to a probe that shows every value which depends on the size
SMALL_SIZES = (3, 5, 7, 2, 9, 6, 11, 4)
RAGGED_SIZES = (67, 37, 19, 13)
MOST_CASE_BYTES, MOST_CASE_FLOPS = 2e5, 4e6


@dataclass
class Facts:
    dtype: torch.dtype
    shape: list[int]
    strides: list[int] | None  # None if it is dense
    is_input: bool

    @property
    def bytes(self) -> int:
        """Elements that overlap count once."""
        count = math.prod(self.shape)
        if self.strides:
            steps = zip(self.shape, self.strides, strict=True)
            count = min(count, 1 + sum((size - 1) * stride for size, stride in steps))
        return int(count * self.dtype.itemsize)


@dataclass
class Observation:
    """What a run showed. It keeps none of the tensors."""

    arguments: list[str]  # of the function
    weights: list[str]
    numbers: Params
    places: dict[str, str]
    compute: torch.dtype
    tensors: dict[str, Facts]
    noise: list[str]  # the inputs that are plain random numbers
    terms: list[Term]

    @property
    def bytes(self) -> int:
        return sum(facts.bytes for facts in self.tensors.values())

    @property
    def flops(self) -> int:
        return sum(term.flops for term in self.terms)

    def values(self) -> dict[Key, int]:
        values: dict[Key, int] = {}
        for name, facts in self.tensors.items():
            values |= {("shape", name, axis): size for axis, size in enumerate(facts.shape)}
            values |= {("stride", name, axis): s for axis, s in enumerate(facts.strides or [])}
        for index, term in enumerate(self.terms):
            values |= {("cost", index, axis): size for axis, size in enumerate(term.sizes)}
        return values

    def form(self) -> list[tuple[str, torch.dtype, int]]:
        return [(name, facts.dtype, len(facts.shape)) for name, facts in self.tensors.items()]


def observe(
    problem: Problem,
    params: Params,
    device: str,
    runs: bool = True,
    most_terms: float = math.inf,
    most_bytes: float = math.inf,
    most_reads: float = math.inf,
) -> Observation:
    with Origins(most_bytes) as origins:
        instance = problem.instantiate(params, device)
    tensors = {
        name: Facts(t.dtype, list(t.shape), None if t.is_contiguous() else list(t.stride()), True)
        for name, t in instance.tensors.items()
    }
    origins.check_size(sum(facts.bytes for facts in tensors.values()))
    noise = [n for n, t in instance.tensors.items() if origins.is_noise(t)]
    with problem.placed_on(device), plain_operators(), Counter(most_terms, most_reads) as counter:
        outputs = instance.run(instance.tensors) if runs else {}
    for name, tensor in outputs.items():
        tensors[name] = Facts(tensor.dtype, list(tensor.shape), None, False)
    noise = [name for name in noise if name not in instance.weights]
    return Observation(
        argument_names(instance.function, len(instance.arguments)),
        list(instance.weights),
        instance.numbers,
        instance.places,
        compute_dtype(instance.tensors),
        tensors,
        noise,
        counter.terms,
    )


def sizes_of(params: Params) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for name, value in params.items():
        if isinstance(value, list):
            sizes |= {f"{name}[{index}]": item for index, item in enumerate(value)}
        elif type(value) is int:
            sizes[name] = value
    return sizes


def with_sizes(params: Params, sizes: Sizes) -> Params:
    changed: Params = {}
    for name, value in params.items():
        if isinstance(value, list):
            changed[name] = [sizes.get(f"{name}[{i}]", item) for i, item in enumerate(value)]
        else:
            changed[name] = sizes.get(name, value)
    return changed


@dataclass
class Knob:
    """A size that can vary, or several that must stay equal."""

    names: list[str]
    origin: int
    step: int
    stairs: dict[Key, Stairs | None]  # for each value that follows it
    least: int = 1

    def setting(self, size: int) -> dict[str, int]:
        return dict.fromkeys(self.names, size)

    def near(self, size: int) -> int:
        size = max(size, self.least)
        return size + (self.origin - size) % self.step


@dataclass
class Survey:
    problem: Problem
    device: str
    start: Params
    origin: Observation
    knobs: list[Knob] = field(default_factory=list)
    formulas: dict[Key, Formula | None] = field(default_factory=dict)
    cost_varies_in_form: bool = False

    def probe(self, sizes: Sizes) -> Observation | None:
        try:
            seen = observe(self.problem, with_sizes(self.start, sizes), self.device)
        except Exception:  # whatever the code raises says that it does not take these sizes
            return None
        is_empty = any(0 in facts.shape for facts in seen.tensors.values())
        is_empty |= self.device == "meta" and any(0 in term.sizes for term in seen.terms)
        return seen if seen.form() == self.origin.form() and not is_empty else None

    def probe_values(self, sizes: Sizes) -> dict[Key, int] | None:
        seen = self.probe(sizes)
        if seen is None:
            return None
        values, first = seen.values(), self.origin.values()
        self.cost_varies_in_form |= len(seen.terms) != len(self.origin.terms)
        return {key: values.get(key, value) for key, value in first.items()}

    def is_data_size(self, key: Key) -> bool:
        """The later axes of a weight are those of a convolution's window."""
        kind, name, axis = key
        is_window = name in self.origin.weights and axis >= 2
        return kind == "shape" and self.origin.tensors[str(name)].is_input and not is_window

    def moves_data(self, names: list[str], origin: int) -> bool:
        """Whether the inputs follow the size, which is seen without running the function."""
        for size in (2 * origin, origin + 1):
            try:
                params = with_sizes(self.start, dict.fromkeys(names, size))
                values = observe(self.problem, params, self.device, runs=False).values()
            except Exception:
                continue
            first = self.origin.values()
            return any(
                self.is_data_size(k) and first[k] != v for k, v in values.items() if k in first
            )
        return False

    def try_knob(self, names: list[str], origin: int) -> Knob | None:
        first = self.origin.values()
        seen = {origin: first}

        def look(size: int) -> bool:
            if size not in seen and (values := self.probe_values(dict.fromkeys(names, size))):
                seen[size] = values
            return size in seen

        # Another constant, such as a number of groups, may have to divide it.
        others = sorted(size for size in sizes_of(self.start).values() if 0 < size < origin)
        steps = [step for step in dict.fromkeys([*STEPS, *others]) if origin % step == 0]
        step = next((s for s in steps if look(origin + s) and look(origin + 2 * s)), None)
        # Only shapes are cheap at any size, and only if no loop runs over it.
        is_cheap = self.device == "meta" and not self.cost_varies_in_form
        if step is None or is_cheap and not look(origin + FAR * step):
            return None
        moving = [
            key for key in first if any(values[key] != first[key] for values in seen.values())
        ]
        for count in range(3, LONGEST_RUN):
            stairs = {k: fit_stairs({s: v[k] for s, v in seen.items()}, step) for k in moving}
            # What has jumped twice and does not fit never will.
            is_settled = all(
                stairs[key] or len({values[key] for values in seen.values()}) > 3 for key in moving
            )
            if is_settled or not is_cheap or not look(origin + count * step):
                break
        fits = all(found or key[0] == "cost" for key, found in stairs.items())
        return Knob(names, origin, step, stairs) if fits else None

    def find_least(self, knob: Knob) -> int:
        size = knob.step
        while size < knob.origin:
            values = self.probe_values(knob.setting(size))
            shapes = [(key, s) for key, s in knob.stairs.items() if s and key[0] != "cost"]
            if values and all(stairs.at(size) == values[key] for key, stairs in shapes):
                return size
            size = knob.near(size + max(size // 2, 1))
        return knob.origin

    def find_knobs(self) -> None:
        sizes = {n: s for n, s in sizes_of(self.start).items() if s > 0 and self.moves_data([n], s)}
        alone = {name: self.try_knob([name], size) for name, size in sizes.items()}
        self.knobs = [knob for knob in alone.values() if knob]
        left = [name for name in sizes if not alone[name]]
        for size in dict.fromkeys(sizes[name] for name in left):
            names = [name for name in left if sizes[name] == size]
            if len(names) > 1 and (knob := self.try_knob(names, size)):
                self.knobs.append(knob)
        for knob in self.knobs:
            knob.least = self.find_least(knob)

    def setting(self, values: list[int]) -> dict[str, int]:
        pairs = zip(self.knobs, values, strict=True)
        return {name: size for knob, size in pairs for name in knob.names}

    def fit(self) -> None:
        """Sizes that fit alone may not fit together. Then the smallest of them is given up."""
        first = self.origin.values()
        origin = self.setting([knob.origin for knob in self.knobs])
        moved = self.setting([k.origin + (i + 3) * k.step for i, k in enumerate(self.knobs)])
        values = self.probe_values(moved) if self.knobs else first
        culprits = [] if values else list(self.knobs)
        for key in first if values else ():
            assert values
            knobs = [knob for knob in self.knobs if key in knob.stairs]
            parts = {k.names[0]: stairs for k in knobs if (stairs := k.stairs[key])}
            seen = [(origin, first[key]), (moved, values[key])]
            self.formulas[key] = combine(parts, seen) if len(parts) == len(knobs) else None
            if not self.formulas[key] and key[0] != "cost":
                culprits += knobs or self.knobs
        if culprits:
            self.knobs.remove(min(culprits, key=lambda knob: knob.origin))
            self.fit()

    def exact_flops(self, names: Mapping[str, str]) -> str | None:
        if self.cost_varies_in_form:
            return None
        terms: Tally[tuple[str, ...]] = Tally()
        for index, term in enumerate(self.origin.terms):
            formulas = [self.formulas.get(("cost", index, axis)) for axis in range(len(term.sizes))]
            parts = [formula.factors(names) for formula in formulas if formula]
            if len(parts) < len(formulas):
                return None
            factors = sorted(factor for _, factors in parts for factor in factors)
            terms[tuple(factors)] += math.prod(number for number, _ in parts)
        return " + ".join(product_text(n, factors) for factors, n in terms.items()) or "0"

    def estimated_flops(self, names: Mapping[str, str]) -> str:
        """A product of powers of the sizes, from doubling each."""

        def count(seen: Observation) -> int:
            return sum(term.flops for term in seen.terms if term.is_product) or seen.flops

        scale, powers = float(count(self.origin)), ""
        for knob in self.knobs if scale else ():
            doubled = self.probe(knob.setting(2 * knob.origin))
            power = round(math.log2(count(doubled) / count(self.origin))) if doubled else 0
            powers += f" {'*' if power > 0 else '/'} {names[knob.names[0]]}" * abs(power)
            scale /= float(knob.origin) ** power
        return f"{scale:.6e}{powers}"

    def candidate_cases(self, sizes: tuple[int, ...]) -> Iterator[list[int]]:
        """The first sizes go to the knobs with the largest defaults."""
        ranks = sorted(self.knobs, key=lambda knob: -knob.origin)
        wanted = dict(
            zip(map(id, ranks), itertools.chain(sizes, itertools.cycle(SMALL_SIZES)), strict=False)
        )
        for scale in (1, 2, 4):
            yield [k.near(k.least - 1 + scale * wanted[id(k)]) for k in self.knobs]

    def find_case(self, sizes: tuple[int, ...]) -> tuple[Params, Observation] | None:
        for values in self.candidate_cases(sizes):
            if seen := self.probe(self.setting(values)):
                return with_sizes(self.start, self.setting(values)), seen
        return None

    def find_cases(self) -> list[tuple[Params, Observation]]:
        """A small case, and one with ragged sizes that is still quick to simulate."""
        small = self.find_case(()) if self.knobs else None
        for count in range(min(len(self.knobs), len(RAGGED_SIZES)), 0, -1) if small else ():
            found = self.find_case(RAGGED_SIZES[:count])
            if (
                small
                and found
                and found[1].bytes <= MOST_CASE_BYTES
                and found[1].flops <= MOST_CASE_FLOPS
            ):
                return [small, found]
        return [small] if small else []
