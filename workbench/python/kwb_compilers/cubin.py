"""What a cubin, which is an ELF file, says about its one kernel."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass

# The attributes of the .nv.info sections, by cuobjdump's names.
MAX_THREADS, REQNTID, FRAME_SIZE, REGCOUNT = 0x05, 0x10, 0x11, 0x2F
SIZED_FORMAT = 4
OBJECT_SYMBOL = 1


@dataclass
class Section:
    size: int
    data: bytes


def text_at(table: bytes, offset: int) -> str:
    return table[offset : table.index(0, offset)].decode()


class Cubin:
    def __init__(self, data: bytes, symbol: str) -> None:
        [start] = struct.unpack_from("<Q", data, 0x28)
        step, count, names_index = struct.unpack_from("<3H", data, 0x3A)
        heads = [struct.unpack_from("<I20xQQ", data, start + i * step) for i in range(count)]
        names = data[heads[names_index][1] :]
        self.names = [text_at(names, name) for name, _, _ in heads]
        self.sections = {
            name: Section(size, data[offset : offset + size])
            for name, (_, offset, size) in zip(self.names, heads, strict=True)
        }
        self.symbol = symbol

    def section(self, name: str) -> Section:
        return self.sections.get(name, Section(0, b""))

    def attribute(self, section: str, wanted: int) -> Iterator[tuple[int, ...]]:
        data = self.section(section).data
        at = 0
        while at + 4 <= len(data):
            form, attribute, size = struct.unpack_from("<BBH", data, at)
            size = size if form == SIZED_FORMAT else 0
            if attribute == wanted:
                yield struct.unpack_from(f"<{size // 4}I", data, at + 4)
            at += 4 + size

    def usage(self, attribute: int) -> int:
        """The most that the kernel, or a function that it calls, has of something."""
        return max((amount for _, amount in self.attribute(".nv.info", attribute)), default=0)

    def threads(self) -> int:
        """The size of block that it needs or allows at most; 0 if it does not say."""
        own = f".nv.info.{self.symbol}"
        sides = [*self.attribute(own, REQNTID), *self.attribute(own, MAX_THREADS)]
        return math.prod(sides[0]) if sides else 0

    def static_smem_bytes(self, arch: str) -> int:
        """From sm_90 on, the section also counts the kilobyte that the system keeps."""
        size = self.section(f".nv.shared.{self.symbol}").size
        reserved = 1024 if int(arch.strip("sm_af")) >= 90 else 0
        return max(size - reserved, 0)

    def globals(self) -> list[str]:
        """The variables in global memory, in which a kernel could remember an answer."""
        names = self.section(".strtab").data
        symbols = struct.iter_unpack("<IBxH16x", self.section(".symtab").data)
        return [
            text_at(names, name)
            for name, info, home in symbols
            if info & 0xF == OBJECT_SYMBOL
            and home < len(self.names)
            and self.names[home].startswith(".nv.global")
        ]
