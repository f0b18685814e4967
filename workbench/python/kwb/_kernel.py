"""One loaded kernel, with all that can be worked out ahead of a call."""

from __future__ import annotations

import ctypes
import functools
import json
import struct
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import torch
from torch import Tensor

from ._lab import encode
from ._library import ErrorBuffer, library
from ._prepared import find_copy
from ._tensors import layout_of

# torch.cuda.current_stream builds an object, which costs as much as the launch.
current_stream = getattr(torch._C, "_cuda_getCurrentRawStream", None) or (
    lambda index: torch.cuda.current_stream(index).cuda_stream
)
launch = library.kwb_kernel_launch
launch_prepared = library.kwb_kernel_launch_prepared
data_ptr = Tensor.data_ptr


@functools.cache
def find_allocator(index: int) -> Callable[..., Tensor]:
    """A function of shape, strides and dtype. The one that torch.compile's own code calls skips
    the dispatcher, and knows only the current device."""
    device = torch.device("cuda", index)
    quick = getattr(getattr(torch._C._dynamo, "guards", None), "_empty_strided_cuda", None)

    def allocate(shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype) -> Any:
        if quick and torch._C._cuda_getDevice() == device.index:
            return quick(shape, strides, dtype)
        return torch.empty_strided(shape, strides, dtype=dtype, device=device)

    return quick if quick and torch.cuda.device_count() == 1 else allocate


@functools.cache
def find_packer(present: tuple[bool, ...]) -> Callable[..., bytes]:
    """Makes an array of pointers, with null for each absent tensor."""
    return struct.Struct("".join("Q" if is_present else "8x" for is_present in present)).pack


class Kernel:
    """It holds few objects that the garbage collector tracks, since a server keeps a thousand."""

    handle = None
    was_called = False

    def __del__(self, close: Callable[..., None] = library.kwb_kernel_close) -> None:
        close(self.handle)

    def __init__(self, function: int, request: dict[str, Any], names: Sequence[str | None]) -> None:
        """`names` says which tensor each argument of a call is; None for one that is none."""
        self.error = ErrorBuffer()
        self.error_address = ctypes.addressof(self.error)
        self.handle = library.kwb_function_kernel(function, encode(request), self.error_address)
        if not self.handle:
            raise self.error.exception()
        self.scratch_bytes: int = library.kwb_kernel_scratch_bytes(self.handle)
        self.prepared_bytes: int = library.kwb_kernel_prepared_bytes(self.handle)
        self.index: int = request["device"]
        self.allocate = find_allocator(self.index)

        info = self.info()
        tensors = info["tensors"]
        present = [tensor for tensor in tensors if tensor["present"]]
        made = [tensor for tensor in present if tensor["name"] not in names]
        self.lacks = next((t["name"] for t in made if t["role"] != "out"), None)
        self.layouts = tuple(map(layout_of, made))
        # Positions among the arguments, followed by the outputs that a call allocates.
        position = [*names, *(tensor["name"] for tensor in made)].index
        passed = [position(tensor["name"]) for tensor in present]
        self.pick = itemgetter(*passed) if len(passed) > 1 else lambda pool: [pool[passed[0]]]
        self.returned = tuple(position(t["name"]) for t in present if t["role"] == "out")
        written = (position(tensor["name"]) for tensor in present if tensor["role"] != "in")
        self.overwritten = tuple(at for at in written if at < len(names))
        self.pack = find_packer(tuple(t["present"] for t in tensors))
        in_order = passed == list(range(len(names) + 1)) and self.returned == (len(names),)
        needs_more = self.scratch_bytes or self.prepared_bytes or self.overwritten
        self.is_plain = in_order and not needs_more

        # What the plan's `prepare` reads: its places among the op's tensors, and in a call.
        prepared = info.get("prepared", {"form": None, "from": []})
        self.form: str | None = prepared["form"]
        self.tensor_count = len(tensors)
        self.weight_slots = tuple(i for i, t in enumerate(tensors) if t["name"] in prepared["from"])
        self.weights = tuple(position(name) for name in prepared["from"])

    def info(self) -> dict[str, Any]:
        info: dict[str, Any] = json.loads(library.kwb_kernel_info(self.handle))
        return info

    @property
    def run(self) -> Callable[[Sequence[Any]], Any]:
        """Not an attribute, which would be a cycle that only the garbage collector frees."""
        return self.run_plain if self.is_plain else self.run_any

    def run_plain(self, inputs: Sequence[Any]) -> Any:
        """The usual case, of inputs in order and one new output, without the loops."""
        output = self.allocate(*self.layouts[0])
        pointers = self.pack(*map(data_ptr, inputs), data_ptr(output))
        if launch(self.handle, pointers, None, current_stream(self.index), self.error_address):
            return output
        raise self.error.exception()

    def run_any(self, arguments: Sequence[Any]) -> Any:
        pool = [*arguments]
        for shape, strides, dtype in self.layouts:
            pool.append(self.allocate(shape, strides, dtype))
        pointers = self.pack(*map(data_ptr, self.pick(pool)))

        # PyTorch's allocator hands this memory on only to later work on the same stream.
        scratch_address = None
        if self.scratch_bytes:
            scratch = self.allocate((self.scratch_bytes,), (1,), torch.uint8)
            scratch_address = scratch.data_ptr()
        stream = current_stream(self.index)
        copy = find_copy(self, [pool[at] for at in self.weights]).address if self.form else None
        if not launch_prepared(
            self.handle, pointers, copy, scratch_address, stream, self.error_address
        ):
            raise self.error.exception()

        for at in self.overwritten:
            torch.autograd.graph.increment_version(pool[at])
        returned = self.returned
        if len(returned) == 1:
            return pool[returned[0]]
        return tuple(pool[at] for at in returned) or None
