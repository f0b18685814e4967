"""Probes of single instructions, each on 1024 sets of operands: special values, and random ones."""

import random
import re
import struct
from array import array
from typing import NamedTuple

COUNT = 1024
FORMATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}

# A row is a pattern of mnemonics, and the types of the result and the sources. T is the mnemonic's
# last type and D the one before. `n` is a small count, and `angle` lies between -pi and pi.
# An approximate row ends with its bound: relative, or with `abs`, of at least 1.
INTS = "{s16,u16,s32,u32,s64,u64}"
ROUND = "{rn,rz,rm,rp}"
HALVES = "{f16,f16x2,bf16,bf16x2}"
TABLES = {
    "integers": f"""
        {{add,sub,mul.lo,mul.hi,min,max,div,rem}}.{INTS} T T T
        {{mad.lo,mad.hi,sad}}.{INTS} T T T T
        {{add.sat,sub.sat,min.relu,max.relu}}.s32 T T T
        {{add,min,max}}.{{s16x2,u16x2}} T T T
        mad.hi.sat.s32 T T T T
        mul.wide.{{s16,u16}} b32 T T
        mul.wide.{{s32,u32}} b64 T T
        mad.wide.{{s32,u32}} b64 T T b64
        mul24.{{lo,hi}}.{{s32,u32}} T T T
        mad24.{{lo,hi}}.{{s32,u32}} T T T T
        {{abs,neg}}.{{s16,s32,s64}} T T
        {{dp4a,dp2a.lo,dp2a.hi}}.{{s32,u32}}.{{s32,u32}} T T T T
        vabsdiff{{2,4}}.u32.u32.u32{{,.add}} b32 b32 b32 b32
        {{and,or,xor}}.{{b16,b32,b64,pred}} T T T
        {{not,cnot}}.{{b16,b32,b64}} T T
        lop3.b32 T T T T 0xB6
        shl.{{b16,b32,b64}} T T n
        shr.{INTS} T T n
        shf.{{l,r}}.{{clamp,wrap}}.b32 T T T n
        {{popc,clz}}.{{b32,b64}} b32 T
        bfind{{,.shiftamt}}.{{s32,u32,s64,u64}} b32 T
        brev.{{b32,b64}} T T
        bfe.{{s32,u32,s64,u64}} T T n n
        bfi.{{b32,b64}} T T T n n
        bmsk.{{clamp,wrap}}.b32 T n n
        szext.{{clamp,wrap}}.{{s32,u32}} T T n
        fns.b32 T T 9 n
        prmt.b32{{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}} b32 b32 b32 b32
        setp.{{eq,lt,ge}}.{INTS} pred T T
        setp.{{ne.and,gt.or,le.xor}}.s32 pred T T pred
        set.lt.{{u32,f32}}.{{s32,f32}} D T T
        selp.{{b16,b32,b64}} T T T pred
        slct.b32.{{s32,f32}} D D D T
        cvt.{{s8,u8,s16,u32,s64}}.{{s8,u16,s32,u64}} D T
        cvt.sat.{{s8,u8,s16,u32}}.{{s32,s64,u64}} D T
        cvt.pack.sat.{{s16,u16}}.s32 b32 T T
        cvt.pack.sat.{{s8,u8,s4,u4}}.s32.b32 b32 n b32 b32
    """,
    "reals": f"""
        {{add,sub,mul,div}}.{ROUND}{{.f32,.ftz.f32,.f64}} T T T
        fma.{ROUND}{{.f32,.ftz.f32,.sat.f32,.f64}} T T T T
        {{rcp,sqrt}}.{ROUND}{{.f32,.ftz.f32,.f64}} T T
        {{add,sub,mul}}.rn.{HALVES} T T T
        {{add,mul}}.rn.{{ftz,sat}}.{{f16,f16x2}} T T T
        fma.rn{{,.relu}}.{HALVES} T T T T
        {{abs,neg}}{{.f16x2,.bf16,.f32,.ftz.f32,.f64}} T T
        copysign.{{f32,f64}} T T T
        {{min,max}}{{,.NaN,.xorsign.abs}}.{{f16x2,bf16,f32}} T T T
        {{min,max}}.{{f64,ftz.f32}} T T T
        setp.{{eq,ne,lt,ge,neu,leu,gtu,num,nan}}.{{f16,f32,ftz.f32,f64}} pred T T
        set.{{lt,geu}}.{{f16x2,u32}}.f16x2 D T T
        testp.{{finite,infinite,number,notanumber,normal,subnormal}}.{{f32,f64}} pred T
        {{rcp,sqrt,rsqrt,ex2}}.approx{{,.ftz}}.f32 T T ~-21
        div.{{approx,full}}{{,.ftz}}.f32 T T T ~-21
        lg2.approx{{,.ftz}}.f32 T T ~abs-21
        {{sin,cos}}.approx.f32 T angle ~abs-20
        tanh.approx.f32 T T ~-10
        {{ex2,tanh}}.approx.f16 T T ~abs-9
        {{ex2.approx.ftz,tanh.approx}}.bf16 T T ~abs-6
        {{rcp,rsqrt}}.approx.ftz.f64 T T ~-19
        rsqrt.approx.f64 T T ~-50
    """,
    "conversions": f"""
        cvt.{ROUND}.{{f16,bf16,f32,f64}}.{{s32,u32,s64,u64}} D T
        cvt.{{rni,rzi,rmi,rpi}}.{{s16,u8,s32,u32,s64,u64}}.{{f16,f32,f64}} D T
        cvt.{{rni,rzi,rmi,rpi}}.{{f16.f16,f32.f32,ftz.f32.f32,f64.f64}} D T
        cvt.{ROUND}.{{f16.f32,bf16.f32,f16.f64,bf16.f64,f32.f64,ftz.f32.f64}} D T
        cvt.{{f32.f16,f32.bf16,f64.f16,f64.f32,ftz.f64.f32,sat.f32.f32,rn.bf16.f16,rn.f16.bf16}} D T
        cvt.{{rn,rz}}{{,.relu,.satfinite}}.{{f16x2,bf16x2}}.f32 D T T
        cvt.{{rna,rn,rz}}.tf32.f32 f32 T
        cvt.rn.satfinite{{,.relu}}.{{e4m3x2,e5m2x2}}.f32 b16 T T
        cvt.rn.satfinite.{{e4m3x2,e5m2x2}}.f16x2 b16 T
        cvt.rn.f16x2.{{e4m3x2,e5m2x2}} D b16
    """,
}


def expand(pattern):
    choice = re.search(r"\{([^}]*)\}", pattern)
    if not choice:
        return [pattern]
    before, after = pattern[: choice.start()], pattern[choice.end() :]
    return [name for word in choice[1].split(",") for name in expand(before + word + after)]


def width(kind):
    if kind in ("pred", "n", "angle"):
        return 32
    return max(16, int(re.search(r"\d+", kind)[0]) * (2 if kind.endswith("x2") else 1))


def real_values(kind, rng):
    """The special values of a floating type, and a way to draw others."""
    exponent_bits, fraction_bits = FORMATS[kind]
    sign = 1 << exponent_bits + fraction_bits
    unit = 1 << fraction_bits
    infinity = sign - unit
    one = (infinity >> 1) - unit // 2
    magnitudes = [0, 1, unit - 1, unit, one - unit, one, one + 1, one + unit + unit // 4]
    magnitudes += [infinity - 1, infinity]
    specials = [m | s for m in magnitudes for s in (0, sign)] + [sign - 1]

    def draw():
        # Mostly near 1, and often with few digits, so that ties are common.
        spread = min(rng.choice([2, 10, 34, 1024]), one // unit)
        fraction = rng.getrandbits(fraction_bits) & -1 << rng.randrange(fraction_bits)
        return rng.getrandbits(1) * sign + one + rng.randint(-spread, spread) * unit + fraction

    return specials, draw


def operands(kind, position):
    rng = random.Random(f"{kind} {position}")
    if kind == "angle":
        return [
            struct.unpack("I", struct.pack("f", rng.uniform(-3.14, 3.14)))[0] for _ in range(COUNT)
        ]
    if kind in ("n", "pred"):
        return [rng.randrange(70 if kind == "n" else 2) for _ in range(COUNT)]
    if kind.endswith("x2") and kind[:-2] in FORMATS:
        pairs = zip(operands(kind[:-2], position), operands(kind[:-2], position + 1), strict=True)
        return [low | high << 16 for low, high in pairs]
    bits = width(kind)
    specials = [n % (1 << bits) for n in (0, 1, 3, -1, -2, 255, 1 << bits - 1, (1 << bits - 1) - 1)]

    def draw():
        return (rng.getrandbits(bits) >> rng.randrange(bits)) * rng.choice([1, -1]) % (1 << bits)

    if kind in FORMATS:
        specials, draw = real_values(kind, rng)
    count = len(specials)
    picks = [(i // count, i, i * 5 + i // count, i * 3)[position] % count for i in range(count**2)]
    return [specials[pick] for pick in picks] + [draw() for _ in range(COUNT - len(picks))]


class Instruction(NamedTuple):
    name: str
    kinds: list  # of the result, then the sources
    bound: float | None
    absolute: bool
    rows: int = 2

    def canonical(self, data):
        """The results, with one code for every NaN."""
        words = array("Q", data)
        kind = self.kinds[0].removesuffix("x2")
        if kind not in FORMATS:
            return words
        exponent_bits, fraction_bits = FORMATS[kind]
        bits = 1 + exponent_bits + fraction_bits
        magnitude = (1 << bits - 1) - 1
        infinity = magnitude >> fraction_bits << fraction_bits
        for shift in range(0, width(self.kinds[0]), bits):
            nan = (1 << bits) - 1 << shift
            words = array("Q", (w | nan if w >> shift & magnitude > infinity else w for w in words))
        return words

    def value(self, word):
        kind = self.kinds[0]
        code, bits = {"f16": "e", "f64": "d"}.get(kind, "f"), word << 16 * (kind == "bf16")
        return struct.unpack_from(code, bits.to_bytes(8, "little"))[0]

    def sources(self, index):
        kinds = enumerate(self.kinds[1:])
        return [hex(operands(k, i)[index]) if k[0].isalpha() else k for i, k in kinds]


def instructions(table):
    for row in table.strip().splitlines():
        pattern, *kinds = row.split()
        limit = kinds.pop() if kinds[-1].startswith("~") else ""
        bound = 2.0 ** int(limit.lstrip("~abs")) if limit else None
        for name in expand(pattern):
            named = {"T": name.split(".")[-1], "D": name.split(".")[-2]}
            yield Instruction(name, [named.get(k, k) for k in kinds], bound, "abs" in limit)


def statement(instruction, tables):
    """Inline PTX that runs the instruction on registers of its own types."""
    lines, names, inputs = [], [], []
    for i, kind in enumerate(instruction.kinds):
        names.append(f"v{i}" if kind[0].isalpha() else kind)
        if not kind[0].isalpha():
            continue
        lines.append(f".reg .{'pred' if kind == 'pred' else f'b{width(kind)}'} v{i};")
        if i:
            shared = kind if kind[0] not in "bsu" or kind[1] == "f" else f"b{width(kind)}"
            inputs.append(f'"l"({tables.setdefault((shared, i - 1), f"{shared}_{i}")}[i])')
            to_register = f"cvt.u{width(kind)}.u64 v{i}, %{len(inputs)};"
            lines.append(f"setp.ne.u64 v{i}, %{len(inputs)}, 0;" if kind == "pred" else to_register)
    result = instruction.kinds[0]
    lines.append(f"{instruction.name} {', '.join(names)};")
    lines.append(
        "selp.u64 %0, 1, 0, v0;" if result == "pred" else f"cvt.u64.u{width(result)} %0, v0;"
    )
    return f'asm("{{ {" ".join(lines)} }}" : "=l"(result) : {", ".join(inputs)});'


def write(table):
    """The source of a kernel that runs a table, and the parts of its output."""
    parts = list(instructions(table))
    tables = {}
    body = [
        f"  {statement(part, tables)} out[{row * COUNT} + i] = result;"
        for row, part in enumerate(parts)
    ]
    data = [
        f"__device__ unsigned long long {name}[] = {{{', '.join(map(hex, operands(*key)))}}};"
        for key, name in tables.items()
    ]
    head = 'extern "C" __global__ void probe(const void *, unsigned long long *__restrict__ out) {'
    start = "  const int i = blockIdx.x * blockDim.x + threadIdx.x; unsigned long long result;"
    return "\n".join([*data, head, start, *body, "}"]), parts
