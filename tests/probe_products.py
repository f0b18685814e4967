"""Probes of the tensor cores: each form of mma and wgmma, on random bits in every operand."""

from array import array
from typing import NamedTuple

# For each type: its bits, and what probe.cuh's shape_bits keeps, sets, and keeps of tiny numbers.
TYPES = {
    "f16": (16, "0x9FFF9FFF, 0x20002000, 0x87FF87FF"),
    "bf16": (16, "0x83FF83FF, 0x3C003C00, 0x9FFF9FFF"),
    "tf32": (32, "0x83FFFFFF, 0x3C000000, 0x9FFFFFFF"),
    "f32": (32, "0x87FFFFFF, 0x38000000, 0x80FFFFFF"),
    "f64": (32, "0x803FFFFF, 0x3FC00000, 0x800FFFFF"),
    "e4m3": (8, "0xB7B7B7B7, 0x08080808, 0x8F8F8F8F"),
    "e5m2": (8, "0x9F9F9F9F, 0x20202020, 0x87878787"),
    "s8": (8, "~0u, 0, ~0u"),
    "u8": (8, "~0u, 0, ~0u"),
    "s32": (32, "~0u, 0, ~0u"),
}

MMA = [
    (16, 16, "f32.f16.f16"),
    (16, 8, "f32.f16.f16"),
    (16, 16, "f16.f16.f16"),
    (16, 16, "f32.bf16.bf16"),
    (16, 8, "f32.bf16.bf16"),
    (16, 8, "f32.tf32.tf32"),
    (16, 4, "f32.tf32.tf32"),
    (16, 32, "f32.e4m3.e5m2"),
    (16, 32, "s32.s8.u8"),
    (8, 16, "satfinite.s32.s8.s8"),
    (8, 4, "f64.f64.f64"),
    (16, 8, "f64.f64.f64"),
]

# The types, N, the descriptors' swizzle code, whether A is in registers, and the last operands.
WGMMA = [
    *(("f32.bf16.bf16", 16, swizzle, False, "1, 1, 0, 0") for swizzle in range(4)),
    *(("f32.f16.f16", 72, swizzle, False, "1, -1, 1, 1") for swizzle in range(4)),
    ("f32.bf16.bf16", 24, 1, True, "-1, 1, 1"),
    ("f16.f16.f16", 16, 2, True, "1, 1, 0"),
    ("f32.tf32.tf32", 8, 1, False, "1, 1"),
    ("f32.e4m3.e4m3", 16, 1, False, "1, 1"),
    ("f32.e5m2.e5m2", 16, 0, True, "1, 1"),
    ("s32.s8.s8", 16, 2, False, ""),
]


class Product(NamedTuple):
    name: str
    rows: int
    doubles: bool = False
    bound: None = None

    def canonical(self, data):
        words = array("I", data)
        for row in range(0, self.rows if self.doubles else 0, 2):
            for low in range(row * 1024, (row + 1) * 1024):
                if words[low + 1024] << 1 & 0xFFFFFFFF >= 0xFFF00000:
                    words[low] = words[low + 1024] = 0xFFFFFFFF  # any quiet NaN
        return words


def draw(kind):
    word = f"shape_bits(p.draw(), {TYPES[kind][1]})"
    return f"(unsigned long long){word} << 32 | p.x[threadIdx.x]" if kind == "f64" else word


def registers(first, count):
    return "{" + ", ".join(f"%{first + i}" for i in range(count)) + "}"


def block(kinds, counts, code, extra=""):
    """Draws the registers of D and the factors, runs `code` on them, and puts D's."""
    wide = kinds[0] == "f64"
    letter, put = ("l", "put_wide") if wide else ("r", "put")
    values = [draw(kind) for kind, count in zip(kinds, counts, strict=True) for _ in range(count)]
    sums = ", ".join(f'"+{letter}"(r[{i}])' for i in range(counts[0]))
    inputs = [f'"{letter}"(r[{i}])' for i in range(counts[0], len(values))] + [extra] * bool(extra)
    return f"""  {{
    unsigned {"long long" if wide else ""} r[] = {{{", ".join(values)}}};
    asm volatile("{code}" : {sums} : {", ".join(inputs)} : "memory");
    for (int i = 0; i < {counts[0]}; i++) p.{put}(r[i]);
  }}"""


def kernel(blocks):
    head = (
        'extern "C" __global__ void probe(const unsigned *x, unsigned *out) {\n  Probe p{x, out};'
    )
    shared = "__shared__ alignas(1024) unsigned words[6144];"
    return "\n".join(['#include "probe.cuh"', shared, head, *blocks, "}"])


def write_mma():
    blocks, parts = [], []
    for m, k, types in MMA:
        kinds = types.split(".")[-3:]
        sizes = zip(kinds, (m * 8, m * k, 8 * k), strict=True)
        d, a, b = (size * TYPES[kind][0] // 1024 for kind, size in sizes)
        name = f"mma.sync.aligned.m{m}n8k{k}.row.col.{types}.{kinds[0]}"
        operands = [registers(0, d), registers(d, a), registers(d + a, b), registers(0, d)]
        blocks.append(block(kinds, (d, a, b), f"{name} {', '.join(operands)};"))
        parts.append(Product(name, d * (2 if kinds[0] == "f64" else 1), kinds[0] == "f64"))
    return kernel(blocks), parts


def write_wgmma():
    blocks, parts = [], []
    for types, n, swizzle, in_registers, tail in WGMMA:
        kinds = types.split(".")
        d, a = n * TYPES[kinds[0]][0] // 64, 4 * in_registers
        name = f"wgmma.mma_async.sync.aligned.m64n{n}k{256 // TYPES[kinds[1]][0]}.{types}"
        first = registers(d, a) if in_registers else f"%{d + a}"
        operands = ", ".join(filter(None, [registers(0, d), first, f"%{d + a + 1}", "1", tail]))
        code = f"wgmma.fence.sync.aligned; {name} {operands}; wgmma.commit_group.sync.aligned;"
        layout = f"{swizzle}ULL << 62 | 64ULL << 32 | 128 << 16 | shared_address(words) >> 4"
        step = 2 if swizzle == 1 else 0
        descriptors = f'"l"(({layout}) + {step}), "l"(({layout}) + 64)'
        blocks += [
            "  __syncthreads();",
            "#pragma unroll 1",
            f"  for (int i = threadIdx.x; i < 6144; i += 256) words[i] = {draw(kinds[2])};",
            '  asm volatile("fence.proxy.async;" ::: "memory"); __syncthreads();',
            block(kinds, (d, a, 0), f"{code} wgmma.wait_group.sync.aligned 0;", descriptors),
        ]
        parts.append(Product(f"{name} swizzle {swizzle} {tail}".strip(), d))
    return kernel(blocks), parts
