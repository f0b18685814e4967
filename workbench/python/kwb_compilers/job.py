"""What an adapter is given, and what it gives back."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

# Every tensor that kwb passes starts at a multiple of this many bytes.
ALIGNMENT = 16

# As program/image.h numbers them.
BYTES, POINTER, BOOL, SCALAR = range(4)


class Refusal(Exception):
    """A fault of the source or the plan, for its author to read."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class Operand:
    """One of a stage's `args`. What depends on a dynamic param is None."""

    kind: str  # "tensor", "map" or "number"
    dtype: str
    value: Any = None
    offset_bytes: int | None = None
    shape: Sequence[int | None] = ()
    strides: Sequence[int | None] = ()
    box: Sequence[int] = ()

    @property
    def element_bytes(self) -> int:
        return 1 if self.dtype[0] not in "iufb" or self.dtype == "bool" else self.bits // 8

    @property
    def bits(self) -> int:
        return int(self.dtype.lstrip("iufb"))

    @property
    def alignment(self) -> int:
        known = self.offset_bytes is not None
        return math.gcd(ALIGNMENT, self.offset_bytes or 0) if known else self.element_bytes

    def parameter(self) -> dict[str, Any]:
        """How kwb is to pack it."""
        size = {"tensor": 8, "map": 128}.get(self.kind, self.element_bytes)
        number = BOOL if self.dtype == "bool" else SCALAR
        kind = {"tensor": POINTER, "map": BYTES}.get(self.kind, number)
        return {"kind": kind, "dtype": self.dtype, "size": size, "alignment": size}


@dataclass
class Dtype:
    name: str


@dataclass
class Request:
    """One kernel to compile."""

    name: str
    kernel: Any  # what the source calls by that name
    arch: str  # such as "sm_90a"
    block: Sequence[int]
    cluster: Sequence[int]
    operands: list[Operand]
    constants: dict[str, Any]
    options: dict[str, Any]

    def hints(self, *names: str) -> dict[str, Any]:
        return {n: self.constants[n] for n in names if self.constants.get(n) is not None}

    def arguments(
        self,
        function: Callable[..., Any],
        is_constant: Sequence[bool],
        convert: Callable[[str], Any],
    ) -> Iterator[tuple[str, Any]]:
        """Each parameter with its Operand, or its constant, of which `convert` makes a dtype."""
        parameters = list(inspect.signature(function).parameters.values())
        line = function.__code__.co_firstlineno
        passed = [p.name for p, fixed in zip(parameters, is_constant, strict=True) if not fixed]
        if len(passed) != len(self.operands):
            raise Refusal(
                f"`{self.name}` takes {len(passed)} arguments besides its constants "
                f"({', '.join(passed)}), and the plan passes {len(self.operands)}",
                line,
            )
        folded = {name.lower(): value for name, value in self.constants.items()}
        for parameter in parameters:
            name = parameter.name
            if name in passed:
                yield name, self.operands[passed.index(name)]
                continue
            value = self.constants.get(name, folded.get(name.lower(), parameter.default))
            if value is parameter.empty:
                raise Refusal(
                    f"the constant `{name}` has no value: the plan has no param, tiling field or "
                    "let of that name, or it depends on a dynamic param",
                    line,
                )
            yield name, convert(value.name) if isinstance(value, Dtype) else value


@dataclass
class Compiled:
    symbol: str
    cubin: bytes
    parameters: list[dict[str, Any]]
    ptx: str = ""
    intermediates: dict[str, str] = field(default_factory=dict)
    needs: dict[str, Any] | None = None
    driver_sets_block: bool = False


def numbers(dtype: str, count: int) -> list[dict[str, Any]]:
    return [Operand("number", dtype).parameter()] * count


def look_up(table: dict[str, Any], language: str) -> Callable[[str], Any]:
    def convert(dtype: str) -> Any:
        if dtype not in table:
            raise Refusal(f"{language} has no dtype {dtype}; choose from: {', '.join(table)}")
        return table[dtype]

    return convert
