"""Finding libkwb, and declaring the functions of kwb.h."""

from __future__ import annotations

import ctypes
import os
import sys
from ctypes import c_bool, c_char, c_char_p, c_size_t, c_void_p
from pathlib import Path

LIBRARY = "lib/libkwb.so.0"


class Error(RuntimeError):
    """A failure, with a stable `code`, a `message`, and a `hint` at what to try next."""

    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


Error.__module__ = "kwb"


class ErrorBuffer(ctypes.Structure):
    _fields_ = (("code", c_char * 32), ("message", c_char * 1536), ("hint", c_char * 768))

    def exception(self) -> Error:
        return Error(*(t.decode(errors="replace") for t in (self.code, self.message, self.hint)))


def find_tree() -> Path:
    """The folder that holds bin/, lib/ and share/: in a wheel, an installation or a checkout."""
    package = os.path.dirname(os.path.abspath(__file__))
    for relative in ("tree", "../../../..", "../../../build"):
        tree = Path(os.path.normpath(os.path.join(package, relative)))
        if (tree / LIBRARY).exists():
            return tree
    raise ImportError(f"found no {LIBRARY} for {package}; run `make`, or install kwb with pip")


def declare(loaded: ctypes.CDLL) -> ctypes.CDLL:
    functions: dict[str, tuple[type | None, list[type]]] = {
        "kwb_version": (c_char_p, []),
        "kwb_open": (c_void_p, [c_char_p, c_void_p]),
        "kwb_close": (None, [c_void_p]),
        "kwb_call": (c_void_p, [c_void_p, c_char_p]),
        "kwb_describe": (c_void_p, [c_void_p, c_char_p]),
        "kwb_cancel": (None, [c_void_p]),
        "kwb_free": (None, [c_void_p]),
        "kwb_workspace": (c_char_p, [c_void_p]),
        "kwb_kernel_open": (c_void_p, [c_void_p, c_char_p, c_void_p]),
        "kwb_function_open": (c_void_p, [c_void_p, c_char_p, c_void_p]),
        "kwb_function_close": (None, [c_void_p]),
        "kwb_function_warm_up": (c_void_p, [c_void_p, c_char_p]),
        "kwb_function_kernel": (c_void_p, [c_void_p, c_char_p, c_void_p]),
        "kwb_kernel_close": (None, [c_void_p]),
        "kwb_kernel_info": (c_char_p, [c_void_p]),
        "kwb_kernel_scratch_bytes": (c_size_t, [c_void_p]),
        "kwb_kernel_launch": (c_bool, [c_void_p] * 5),
        "kwb_kernel_prepared_bytes": (c_size_t, [c_void_p]),
        "kwb_kernel_prepare": (c_bool, [c_void_p] * 5),
        "kwb_kernel_launch_prepared": (c_bool, [c_void_p] * 6),
    }
    for name, (result, arguments) in functions.items():
        function = getattr(loaded, name)
        function.restype = result
        function.argtypes = arguments
    return loaded


# Kernels in Triton, cuTile and CuTe are compiled with the packages of this very Python.
os.environ.setdefault("KWB_PYTHON", sys.executable)

TREE = find_tree()
library = declare(ctypes.CDLL(str(TREE / LIBRARY)))
