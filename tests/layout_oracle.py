"""Layouts by their definition alone, in Python, to hold the algebra's answers against."""

import ast
import itertools
import json
import math
import re
from dataclasses import dataclass, replace


def flatten(tree):
    return [x for item in tree for x in flatten(item)] if isinstance(tree, tuple) else [tree]


def show(tree):
    return f"({','.join(map(show, tree))})" if isinstance(tree, tuple) else str(tree)


def read_tree(text):
    return ast.literal_eval(text.replace(")", ",)"))


def refines(fine, coarse):
    if not isinstance(coarse, tuple):
        return math.prod(flatten(fine)) == coarse
    same_rank = isinstance(fine, tuple) and len(fine) == len(coarse)
    return same_rank and all(map(refines, fine, coarse))


def swizzled(swizzle, x):
    bits, base, shift = swizzle
    mask = 2**bits - 1
    if shift >= 0:
        return x ^ (((x >> (base + shift)) & mask) << base)
    return x ^ (((x >> base) & mask) << (base - shift))


def carryless(a, b):
    product = 0
    for bit in range(a.bit_length()):
        product ^= (a >> bit & 1) * (b << bit)
    return product


@dataclass(frozen=True)
class Layout:
    shape: object
    stride: object
    f2: bool = False
    swizzle: tuple = None
    origin: int = 0

    @staticmethod
    def read(text):
        found = re.fullmatch(r"(?:Sw<(.*)> o )?(?:(-?\d+) o )?(.*):(.*)", text)
        swizzle, origin, shape, stride = found.groups()
        trees = read_tree(shape), read_tree(stride.replace("F", ""))
        return Layout(*trees, "F" in stride, swizzle and read_tree(swizzle), int(origin or 0))

    def __str__(self):
        stride = re.sub(r"\d+", r"F\g<0>", show(self.stride)) if self.f2 else show(self.stride)
        swizzle = f"Sw<{show(self.swizzle)[1:-1]}> o " if self.swizzle else ""
        origin = f"{self.origin} o " if self.swizzle or self.origin else ""
        return f"{swizzle}{origin}{show(self.shape)}:{stride}"

    @property
    def leaves(self):
        return list(zip(flatten(self.shape), flatten(self.stride), strict=True))

    @property
    def size(self):
        return math.prod(flatten(self.shape))

    @property
    def modes(self):
        if not isinstance(self.shape, tuple):
            return [self]
        return [Layout(*pair, self.f2) for pair in zip(self.shape, self.stride, strict=True)]

    def values(self, indices=None):
        leaves = self.leaves
        values = []
        for index in range(self.size) if indices is None else indices:
            value = self.origin
            for position, (extent, stride) in enumerate(leaves, 1):
                index, digit = (0, index) if position == len(leaves) else divmod(index, extent)
                value = value ^ carryless(digit, stride) if self.f2 else value + digit * stride
            values.append(swizzled(self.swizzle, value) if self.swizzle else value)
        return values


def join(*modes):
    return Layout(tuple(m.shape for m in modes), tuple(m.stride for m in modes))


def is_injective(values):
    return len(set(values)) == len(values)


def bank_cost(offsets, elem_bytes):
    """(ways, wavefronts, ideal) from each lane's element offsets; None if they are no vectors."""
    width = len(offsets[0])
    if any(lane[0] % width or lane != list(range(lane[0], lane[0] + width)) for lane in offsets):
        return None
    lanes = min(32, 128 // (width * elem_bytes))
    costs = []
    for first in range(0, 32, lanes):
        elements = itertools.chain(*offsets[first : first + lanes])
        words = {(e * elem_bytes + byte) // 4 for e in elements for byte in range(elem_bytes)}
        banks = [word % 32 for word in words]
        costs.append(max(map(banks.count, banks)))
    return max(costs), sum(costs), len(costs)


def nest(random, *columns):
    """Groups equally long lists into trees of one random form."""
    count = len(columns[0])
    if count == 1 and random.random() < 0.9:
        return [column[0] for column in columns]
    cuts = [0, *(i for i in range(1, count) if random.random() < 0.7), count]
    parts = [nest(random, *(c[a:b] for c in columns)) for a, b in itertools.pairwise(cuts)]
    return list(zip(*parts, strict=True))


def random_layout(random, extents=None, gaps=(1, 1, 1, 2, 3), wild=0.15, negative=False):
    """Leaves in a random order, with gaps. A share `wild` of them overlap or stand still."""
    extents = extents or random.choices([1, 2, 2, 3, 4, 4, 6], k=random.randint(1, 4))
    strides = [0] * len(extents)
    covered = 1
    for leaf in random.sample(range(len(extents)), len(extents)):
        strides[leaf] = covered * random.choice(gaps)
        covered = strides[leaf] * extents[leaf]
        if random.random() < wild:
            strides[leaf] = random.choice([0, random.randint(-9 if negative else 1, 12)])
    return Layout(*nest(random, extents, strides))


def random_binary(random):
    """A layout that is linear over F2: with F2 strides, or swizzled."""
    extents = random.choices([1, 2, 4, 8], k=random.randint(1, 3))
    if random.random() < 0.5:
        strides = [random.randint(1, 40)] + [random.randint(0, 40) for _ in extents[1:]]
        return Layout(*nest(random, extents, strides), f2=True)
    return replace(random_layout(random, extents, (1, 1, 2), 0), swizzle=random_swizzle(random))


def random_swizzle(random):
    bits = random.randint(1, 2)
    return bits, random.randint(0, 2), random.randint(bits, 3) * random.choice([1, 1, -1])


class Calculator:
    """One `kwb call` process that answers many questions."""

    def __init__(self, kwb):
        self.process = kwb.start("call")

    def reply(self, fn, *args):
        call = {"tool": "layout", "args": {"fn": fn, "args": list(map(show, args))}}
        print(json.dumps(call), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        return json.loads(line)

    def result(self, fn, *args):
        """None if it is refused."""
        return self.reply(fn, *args).get("result")

    def layout(self, fn, *args):
        result = self.result(fn, *args)
        if not result:
            return None
        layout = Layout.read(result["value"])
        return replace(layout, origin=layout.origin + result.get("offset", 0))

    def close(self):
        assert self.process.communicate()[1] == ""
