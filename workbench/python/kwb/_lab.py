"""Workspaces, each opened once for the life of the process."""

from __future__ import annotations

import ctypes
import json
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from ._library import Error, ErrorBuffer, library

Folder = str | os.PathLike[str]


def plain(value: Any) -> Any:
    """What stands in JSON for a path, a NumPy number or a torch.dtype."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if type(value).__name__ == "dtype":
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"kwb takes what JSON can hold, and not a {type(value).__name__}")


ENCODER = json.JSONEncoder(default=plain)


def encode(request: dict[str, Any]) -> bytes:
    return ENCODER.encode(request).encode()


def take_result(address: int) -> dict[str, Any]:
    reply = json.loads(ctypes.string_at(address))
    library.kwb_free(address)
    if not reply["ok"]:
        error = reply["error"]
        raise Error(error["code"], error["message"], error.get("hint") or "")
    result: dict[str, Any] = reply["result"]
    return result


class Lab:
    def __init__(self, workspace: Folder | None) -> None:
        error = ErrorBuffer()
        folder = None if workspace is None else os.fsencode(workspace)
        self.handle = library.kwb_open(folder, ctypes.byref(error))
        if not self.handle:
            raise error.exception()
        self.root = Path(os.fsdecode(library.kwb_workspace(self.handle)))

    def close(self) -> None:
        library.kwb_close(self.handle)

    def call(self, tool: str, args: dict[str, Any]) -> dict[str, Any]:
        request = encode({"tool": tool, "args": args})
        return self.wait_for(lambda: library.kwb_call(self.handle, request))

    def wait_for(self, ask: Callable[[], int]) -> dict[str, Any]:
        """Asks in another thread, so that Ctrl-C reaches this one and can cancel the request."""
        reply: Future[int] = Future()
        threading.Thread(target=lambda: reply.set_result(ask())).start()
        try:
            address = reply.result()
        except BaseException:
            while not reply.done():
                library.kwb_cancel(self.handle)
                wait([reply], timeout=0.05)
            library.kwb_free(reply.result())
            raise
        return take_result(address)

    def describe(self, request: dict[str, Any]) -> dict[str, Any]:
        return take_result(library.kwb_describe(self.handle, encode(request)))


# A captured graph may outlive any function that it called, so these are never closed.
labs: dict[Path, Lab] = {}
os.register_at_fork(after_in_child=labs.clear)


def open_lab(workspace: Folder | None) -> Lab:
    opened = Lab(workspace)
    lab = labs.setdefault(opened.root, opened)
    if lab is not opened:
        opened.close()
    return lab
