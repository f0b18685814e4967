"""The repacked copies of weights that plans with `prepare` read.

There is one copy for each form and set of weights, whichever function asks for it. It lives as long
as those weights' storage, and never moves, because a captured graph may point at it.
"""

from __future__ import annotations

import ctypes
import struct
import threading
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from ._library import Error, library

if TYPE_CHECKING:
    from ._kernel import Kernel

Versions = list[int | None]


class Handle(ctypes.Structure):
    """kwb_prepared"""

    _fields_ = (("memory", ctypes.c_void_p), ("form", ctypes.c_uint64))


def versions_of(weights: Sequence[Tensor]) -> Versions:
    """PyTorch counts no writes to a tensor that was made in inference mode."""
    return [None if weight.is_inference() else weight._version for weight in weights]


def allocate_for_good(size: int, index: int) -> Tensor:
    """While torch.compile warms a graph up, what its thread allocates must not outlive the call."""
    torch.cuda.synchronize(index)  # the memory may last have served another stream
    with ThreadPoolExecutor(1) as other_thread:
        device = torch.device("cuda", index)
        return other_thread.submit(torch.empty, size, dtype=torch.uint8, device=device).result()


def refuse_during_capture(index: int) -> None:
    with torch.cuda.device(index):
        if torch.cuda.is_current_stream_capturing():
            raise Error(
                "bad_input",
                "these weights are new or have changed, and cannot be prepared during a capture",
                "call the function with them once before you capture the graph",
            )


class Copy:
    def __init__(self, kernel: Kernel, weights: Sequence[Tensor]) -> None:
        self.kernel = kernel
        self.sources = [
            (weakref.ref(weight.untyped_storage()), weight.storage_offset() * weight.element_size())
            for weight in weights
        ]
        self.memory = allocate_for_good(kernel.prepared_bytes, kernel.index)
        self.handle = Handle(self.memory.data_ptr())
        self.address = ctypes.addressof(self.handle)
        self.versions: Versions | None = None

    def fill(self) -> None:
        kernel = self.kernel
        pointers = [0] * kernel.tensor_count
        for slot, (reference, offset) in zip(kernel.weight_slots, self.sources, strict=True):
            storage = reference()
            if storage is None or not storage.nbytes():
                raise Error(
                    "bad_input", "the weights to prepare have been freed", "load them again"
                )
            pointers[slot] = storage.data_ptr() + offset
        packed = struct.pack(f"{len(pointers)}Q", *pointers)
        stream = torch.cuda.current_stream(kernel.index).cuda_stream
        if not library.kwb_kernel_prepare(
            kernel.handle, packed, self.address, stream, kernel.error_address
        ):
            raise kernel.error.exception()


copies: dict[tuple[Any, ...], Copy] = {}
lock = threading.Lock()


def find_copy(kernel: Kernel, weights: Sequence[Tensor]) -> Copy:
    """The copy of these weights, made now if there is none or PyTorch has seen them change."""
    key = (kernel.form, *[(id(w.untyped_storage()), w.storage_offset()) for w in weights])
    versions = versions_of(weights)
    copy = copies.get(key)
    if copy is not None and copy.versions == versions:
        return copy
    refuse_during_capture(kernel.index)
    with lock:
        copy = copies.get(key)
        if copy is None:
            copy = copies[key] = Copy(kernel, weights)
            for weight in weights:
                weakref.finalize(weight.untyped_storage(), copies.pop, key, None).atexit = False
        if copy.versions != versions:
            copy.fill()
            copy.versions = versions
    return copy


def fill_copies_of(tensors: Sequence[Tensor]) -> None:
    storages = {id(tensor.untyped_storage()) for tensor in tensors}
    with lock:
        for copy in copies.copy().values():
            if any(id(reference()) in storages for reference, _ in copy.sources):
                copy.fill()
