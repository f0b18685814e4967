"""Every operation's post-condition, checked by enumeration on seeded random layouts.

A property returns whether the operation answered. Refusing is allowed where the test says so, but
each operation must answer a fair share, or the test would hold nothing.
"""

import itertools
import math
from dataclasses import replace
from random import Random

import pytest

from layout_oracle import (
    Calculator,
    Layout,
    bank_cost,
    flatten,
    is_injective,
    join,
    random_binary,
    random_layout,
    random_swizzle,
    read_tree,
    refines,
    swizzled,
)

ROUNDS = 500


def sums(*layouts):
    """The values of the layouts as modes of one."""
    return [sum(parts) for parts in itertools.product(*(x.values() for x in reversed(layouts)))]


def flat(layout):
    return join(*(Layout(*leaf) for leaf in layout.leaves))


def tiles_evenly(layout):
    steps = sorted((d, s) for s, d in layout.leaves if s > 1 and d)
    return all(e % (s * d) == 0 for (d, s), (e, _) in itertools.pairwise(steps))


def measures(ask, random):
    a = random_layout(random, negative=True)
    index = random.randrange(3 * a.size)
    assert ask.result("eval", a, index)["value"] == str(a.values([index])[0])
    assert ask.result("cosize", a)["value"] == str(max(a.values()) - min(a.values()) + 1)
    framed = replace(random_layout(random), swizzle=random_swizzle(random), origin=index)
    for b in (framed, replace(random_binary(random), origin=index)):
        assert ask.result("cosize", b)["value"] == str(max(b.values()) + 1)
    b = random_layout(random, wild=0.6)
    assert ask.result("injective", b)["value"] == str(int(is_injective(b.values())))
    return True


def slicing(ask, random):
    modes = [random_layout(random, random.choices([1, 2, 3], k=2)) for _ in range(3)]
    a = replace(join(*modes), swizzle=random.choice([None, random_swizzle(random)]))
    picks = [random.choice(["_", random.randrange(mode.size)]) for mode in modes]
    ranges = [range(m.size) if p == "_" else [p] for m, p in zip(modes, picks, strict=True)]
    places = itertools.product(*reversed(ranges))
    indices = [i + modes[0].size * (j + modes[1].size * k) for k, j, i in places]
    assert ask.layout("slice", a, tuple(picks)).values() == a.values(indices)
    return True


def coalescing(ask, random):
    a = random.choice([random_layout(random, negative=True), random_binary(random)])
    r = ask.layout("coalesce", a)
    assert r.values() == a.values() and all(not isinstance(m.shape, tuple) for m in r.modes)
    assert all(s * d != e for (s, d), (_, e) in itertools.pairwise(r.leaves))
    assert r.size == 1 or 1 not in flatten(r.shape)
    return True


def composition(ask, random):
    a = random_layout(random, negative=True)
    b = random_layout(random, random.choices([1, 2, 2, 3, 4], k=random.randint(1, 3)), wild=0.3)
    r = ask.layout("compose", a, b)
    assert not r or (refines(r.shape, b.shape) and r.values() == a.values(b.values()))
    return bool(r)


def composition_through_coordinates(ask, random):
    a = join(random_layout(random, [2, 4]), random_layout(random, [3, 2]))
    b = random_layout(random, random.choices([2, 3, 4], k=2), gaps=(1, 2))
    r = ask.layout(f"compose({a}, compose((8,6), {b}))")
    assert not r or r.values() == a.values(b.values())
    return bool(r)


def complement(ask, random):
    a, extent = random_layout(random), random.randint(1, 300)
    moving = join(Layout(1, 0), *(Layout(s, d) for s, d in a.leaves if d))
    r = ask.layout("complement", a, extent)
    if not r:
        return False
    assert r.values() == sorted(set(r.values())) and is_injective(sums(moving, r))
    if tiles_evenly(a):
        period = max([1, *(s * d for s, d in a.leaves if s > 1)])
        assert sorted(sums(moving, r)) == list(range(math.ceil(extent / period) * period))
    return True


def inverses(ask, random):
    a = random.choice([random_layout(random), random_binary(random)])
    values = a.values()
    right = ask.layout("right_inverse", a)
    assert max(right.values()) < a.size and a.values(right.values()) == list(range(right.size))
    left = ask.layout("left_inverse", a)
    if left:
        assert a.values(left.values(values)) == values
        assert not is_injective(values) or left.values(values) == list(range(a.size))
        assert a.f2 or a.swizzle or right.size == min(set(range(a.size + 1)) - set(values))
    return bool(left)


def nullspace_and_order(ask, random):
    a = random.choice([random_layout(random, wild=0.5), random_binary(random)])
    zeros = [i for i, value in enumerate(a.values()) if value == 0]
    assert sorted(ask.layout("nullspace", a).values()) == zeros
    b = random_layout(random, wild=0)
    assert b.values(ask.layout("order", b).values()) == sorted(b.values())
    return True


def division(ask, random):
    a = random_layout(random)
    b = random_layout(random, random.choices([1, 2, 2, 3, 4], k=random.randint(1, 2)), wild=0)
    r = ask.layout("logical_divide", a, b)
    if r:
        indices = sums(b, ask.layout("complement", b, a.size))
        assert r.values() == a.values(indices) and r.modes[0].values() == a.values(b.values())
    return bool(r)


def division_regrouped(ask, random):
    a = join(*(random_layout(random, random.choices([2, 4], k=2)) for _ in range(3)))
    tiler = tuple(random.choices([1, 2, 4, 8], k=2))
    first, second, other = ask.layout("logical_divide", a, tiler).modes
    tiles, rests = zip(first.modes, second.modes, strict=True)
    assert ask.layout("zipped_divide", a, tiler) == join(join(*tiles), join(*rests, other))
    assert ask.layout("tiled_divide", a, tiler) == join(join(*tiles), *rests, other)
    assert ask.layout("flat_divide", a, tiler) == join(*tiles, *rests, other)
    return True


def predication(ask, random):
    shape, tiler = [(random.randint(1, 5), random.randint(1, 4)) for _ in range(2)]
    places = ask.result("zipped_divide", shape, tiler)["value"]
    count = int(ask.result("size", places)["value"])
    index = random.randrange(count)
    data = Layout(shape, (100, 1))
    offset = ask.layout("zipped_divide", data, tiler).values([index])[0]
    row, column = read_tree(ask.result("eval", places, index)["value"])
    inside = row < shape[0] and column < shape[1]
    assert offset == 100 * row + column
    assert ask.result("inside", (row, column), shape)["value"] == str(int(inside))
    return True


def products(ask, random):
    a, b = (flat(random_layout(random, random.choices([2, 3, 4], k=2))) for _ in "ab")
    r = ask.layout("logical_product", a, b)
    if not r:
        return False
    gaps = ask.layout("complement", a, a.size * (max(b.values()) + 1))
    own, repeats = r.modes
    assert own == a and refines(repeats.shape, b.shape)
    assert repeats.values() == gaps.values(b.values())
    if tiles_evenly(a) and is_injective(a.values()):
        assert is_injective(r.values()) == is_injective(b.values())
    pairs = list(zip(a.modes, repeats.modes, strict=True))
    assert ask.layout("blocked_product", a, b) == join(*(join(x, p) for x, p in pairs))
    assert ask.layout("raked_product", a, b) == join(*(join(p, x) for x, p in pairs))
    return True


def common_domain(ask, random):
    x, y = (random_layout(random, wild=1) for _ in "xy")
    g = ask.layout("greatest_common_domain", x.shape, y.shape)
    assert g == ask.layout("greatest_common_domain", y.shape, x.shape)
    assert is_injective(g.values()) and math.gcd(x.size, y.size) % g.size == 0
    for a in (x, y):
        assert a.values(g.values()) == Layout(g.shape, tuple(a.values(g.stride))).values()
    return g.size > 1


def over_f2(ask, random):
    a, b = random_binary(random), random_binary(random)
    assert ask.layout("f2", a).values() == a.values()
    extent = 2 ** (max(a.values()).bit_length() + random.randint(0, 1))
    rest = ask.layout("complement", a, extent).values()
    assert sorted(x ^ y for x in set(a.values()) for y in rest) == list(range(extent))
    a = random.choice([a, random_layout(random, [4, 2, 8], (1, 2))])
    r = ask.layout("compose", a, b)
    assert not r or (refines(r.shape, b.shape) and r.values() == a.values(b.values()))
    return bool(r)


def einfold(ask, random):
    parts = {name: random_layout(random, [random.randint(1, 3)]) for name in "abcd"}
    a = join(join(parts["a"], parts["b"]), parts["c"], parts["d"])
    x, y, z = random.choices("abc", k=3)
    expected = join(parts[x], join(parts[y], parts[z]), parts["d"])
    assert ask.layout("einfold", f"(ab)c -> {x}({y}{z})", a) == expected
    return True


def im2col(ask, random):
    n, h, w, c = extents = [random.randint(1, 2), *random.choices(range(1, 6), k=2), 2]
    a = flat(random_layout(random, extents))
    taps, step, dilation = (tuple(random.choices([1, 2, 3], k=2)) for _ in range(3))
    padding = tuple(tuple(random.choices([0, 1, 2], k=2)) for _ in range(2))
    windows = list(zip((h, w), taps, step, dilation, padding, strict=True))
    counts = [1 + (d + sum(p) - (t - 1) * gap - 1) // u for d, t, u, gap, p in windows]
    r = ask.layout("im2col", a, taps, step, dilation, padding)
    assert bool(r) == (min(counts) >= 1)
    if not r:
        return False
    expected = []
    for k, s, t, q, p, b in itertools.product(*map(range, [c, *taps[::-1], *counts[::-1], n])):
        y = step[0] * p + dilation[0] * t - padding[0][0]
        x = step[1] * q + dilation[1] * s - padding[1][0]
        expected.append((b, y, x, k))
    assert r.values() == [sum(i * d for i, d in zip(e, a.stride, strict=True)) for e in expected]
    index = random.randrange(r.size)
    settings = ", ".join(map(str, (taps, step, dilation, padding)))
    place = ask.result(f"eval(im2col(identity({tuple(extents)}), {settings}), {index})")
    assert read_tree(place["value"]) == expected[index]
    return True


def copying(ask, random):
    extents = random.choices([1, 2, 3, 4, 8], k=random.randint(1, 3))
    other = random.choice([extents, extents, random.sample(extents, len(extents))])
    src, dst = random_layout(random, extents, (1, 1, 1, 2)), random_layout(random, other, (1, 1, 2))
    src = random.choice([src, src, dst, replace(dst, swizzle=random_swizzle(random))])
    src = replace(src, origin=random.choice([0, 0, 2, 8]))
    pairs = set(zip(src.values(), dst.values(), strict=True))
    plan = ask.result("plan_copy", src, dst, 2)
    assert bool(plan) == is_injective([to for _, to in pairs])
    if not plan:
        return False
    sides = [Layout.read(plan[side]).values() for side in ("src", "dst")]
    assert set(zip(*sides, strict=True)) == pairs
    width = plan["vector"]
    for side in sides:
        assert side == [start // width * width + i for start in side[::width] for i in range(width)]
    return True


def random_access(random, size, elem_bytes):
    width = random.choice([w for w in (1, 2, 4, 8) if w * elem_bytes <= 16])
    steps = [0, *(2**k for k in range(size.bit_length() - 1) if 2**k >= width)]
    return Layout(((2,) * 5, width), (tuple(random.sample(steps, 5)), 1))


def lane_offsets(smem, tv):
    offsets = smem.values(tv.values())
    return [offsets[lane::32] for lane in range(32)]


def banks(ask, random):
    elem_bytes = random.choice([1, 2, 4, 8])
    smem = Layout((16, 32), (1, random.choice([16, 17, 18, 24, 32, 64])))
    smem = replace(smem, swizzle=random.choice([None, random_swizzle(random)]))
    tv = random_access(random, smem.size, elem_bytes)
    cost = ask.result("banks", smem, tv, elem_bytes)
    assert (cost and tuple(cost.values())) == bank_cost(lane_offsets(smem, tv), elem_bytes)
    return bool(cost)


def swizzle_solving(ask, random):
    elem_bytes = random.choice([2, 4])
    tile = Layout((16, 16), (1, random.choice([16, 24, 32])))
    accesses = [random_access(random, tile.size, elem_bytes) for _ in range(2)]
    values, lanes = tile.values(), [lane_offsets(tile, tv) for tv in accesses]
    bits = max(values).bit_length()
    candidates = itertools.product(range(1, 6), range(bits), range(bits))
    totals = []
    for sw in [(0, 0, 0), *(c for c in candidates if c[2] >= c[0] and sum(c) <= bits)]:
        moved = [[[swizzled(sw, x) for x in lane] for lane in access] for access in lanes]
        costs = [bank_cost(access, elem_bytes) for access in moved]
        if all(costs) and max(swizzled(sw, x) for x in values) <= max(values):
            totals.append((sum(cost[1] for cost in costs), sw))
    solved = ask.result("solve_swizzle", tile, elem_bytes, *accesses)
    assert (solved["wavefronts"], read_tree(solved["swizzle"])) == min(totals)
    assert Layout.read(solved["value"]) == replace(tile, swizzle=min(totals)[1])
    return min(totals)[1] != (0, 0, 0)


PROPERTIES = [
    measures,
    slicing,
    coalescing,
    composition,
    composition_through_coordinates,
    complement,
    inverses,
    nullspace_and_order,
    division,
    division_regrouped,
    predication,
    products,
    common_domain,
    over_f2,
    einfold,
    im2col,
    copying,
    banks,
    swizzle_solving,
]


@pytest.mark.parametrize("holds", PROPERTIES, ids=lambda holds: holds.__name__)
def test_post_condition(kwb, holds):
    rounds = ROUNDS // 8 if holds is swizzle_solving else ROUNDS
    ask = Calculator(kwb)
    answered = sum(holds(ask, Random(seed)) for seed in range(rounds))
    ask.close()
    assert answered >= rounds / 4
