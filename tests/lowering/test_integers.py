"""Every integer operation at every kind of width, at its edges, against Python's integers."""

import itertools
import operator
import random

import pytest
from support.bit_patterns import evaluate, mismatches

WIDTHS = (1, 2, 4, 7, 8, 16, 24, 31, 32, 33, 48, 64, 65, 96, 128, 200)


def edge_values(bits, rng, extra=4):
    near = [0, 1, 2, 3, 7, bits - 1, bits, -1, -2, 1 << bits - 1, (1 << bits - 1) - 1, (1 << bits - 1) + 1]
    near += [(1 << bits // 2) + step for step in (-1, 0)]
    near += [rng.getrandbits(rng.randint(1, bits)) for _ in range(extra)] + [
        rng.getrandbits(bits) for _ in range(extra)
    ]
    return sorted({value % (1 << bits) for value in near})


def to_signed(value, bits):
    return value - (value >> bits - 1 << bits)


def truncated(x, y):
    return abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1)


def references(bits):
    """Each operation's result width, text and meaning. ``T`` and ``B`` stand for the operands' and the result's type."""
    least, most, top = -(1 << bits - 1), (1 << bits - 1) - 1, (1 << bits) - 1

    def s(value):
        return to_signed(value, bits)

    def clamp(value):
        return max(least, min(most, value))

    def shifting(meaning):
        return lambda a, b, c: meaning(a, b) if b < bits else None

    def dividing(meaning, signed):
        if signed:
            return lambda a, b, c: meaning(s(a), s(b)) if b and (s(a), s(b)) != (least, -1) else None
        return lambda a, b, c: meaning(a, b) if b else None

    binary = {
        name: lambda a, b, c, f=getattr(operator, f"__{name}__"): f(a, b)
        for name in ["add", "sub", "mul", "and", "or", "xor"]
    }
    binary |= {"shl": shifting(operator.lshift), "lshr": shifting(operator.rshift)}
    binary |= {"ashr": shifting(lambda a, b: s(a) >> b), "udiv": dividing(operator.floordiv, False)}
    binary |= {"urem": dividing(operator.mod, False), "sdiv": dividing(truncated, True)}
    binary |= {"srem": dividing(lambda a, b: a - truncated(a, b) * b, True)}
    yield from ((bits, f"%r = {name} T %a, %b", meaning) for name, meaning in binary.items())
    calls = {
        "umin": lambda a, b, c: min(a, b),
        "umax": lambda a, b, c: max(a, b),
        "smin": lambda a, b, c: min(s(a), s(b)),
        "smax": lambda a, b, c: max(s(a), s(b)),
        "uadd.sat": lambda a, b, c: min(a + b, top),
        "usub.sat": lambda a, b, c: max(a - b, 0),
        "sadd.sat": lambda a, b, c: clamp(s(a) + s(b)),
        "ssub.sat": lambda a, b, c: clamp(s(a) - s(b)),
        "ushl.sat": shifting(lambda a, b: min(a << b, top)),
        "sshl.sat": shifting(lambda a, b: clamp(s(a) << b)),
    }
    yield from ((bits, f"%r = call T @llvm.{name}(T %a, T %b)", meaning) for name, meaning in calls.items())
    yield bits, "%r = call T @llvm.fshl(T %a, T %b, T %c)", lambda a, b, c: (a << bits | b) << c % bits >> bits
    yield bits, "%r = call T @llvm.fshr(T %a, T %b, T %c)", lambda a, b, c: (a << bits | b) >> c % bits
    yield bits, "%r = call T @llvm.abs(T %a, i1 false)", lambda a, b, c: abs(s(a))
    yield bits, "%r = call T @llvm.ctlz(T %a, i1 false)", lambda a, b, c: bits - a.bit_length()
    yield bits, "%r = call T @llvm.cttz(T %a, i1 false)", lambda a, b, c: (a & -a).bit_length() - 1 if a else bits
    yield bits, "%r = call T @llvm.ctpop(T %a)", lambda a, b, c: a.bit_count()
    yield bits, "%r = call T @llvm.bitreverse(T %a)", lambda a, b, c: int(f"{a:0{bits}b}"[::-1], 2)
    if bits % 16 == 0:
        yield (
            bits,
            "%r = call T @llvm.bswap(T %a)",
            lambda a, b, c: int.from_bytes(a.to_bytes(bits // 8, "big"), "little"),
        )
    for sign, view in (("u", int), ("s", s)):
        yield 8, f"%r = call B @llvm.{sign}cmp(T %a, T %b)", lambda a, b, c, v=view: (v(a) > v(b)) - (v(a) < v(b))
        for name in ("lt", "le", "gt", "ge"):
            yield (
                1,
                f"%r = icmp {sign}{name} T %a, %b",
                lambda a, b, c, v=view, f=getattr(operator, name): f(v(a), v(b)),
            )
        for name in ("add", "sub", "mul"):
            text = f"%t = call {{T, B}} @llvm.{sign}{name}.with.overflow(T %a, T %b)\n%r = extractvalue {{T, B}} %t, 1"
            f = getattr(operator, name)
            yield 1, text, lambda a, b, c, v=view, f=f: f(v(a), v(b)) != v(f(a, b) % (1 << bits))
    yield 1, "%r = icmp eq T %a, %b", lambda a, b, c: a == b
    for other in (1, 8, 32, 40, 64, 128):
        if other < bits:
            yield other, "%r = trunc T %a to B", lambda a, b, c: a
        elif other > bits:
            yield other, "%t = add T %a, %b\n%r = zext T %t to B", lambda a, b, c: (a + b) % (1 << bits)
            yield other, "%t = add T %a, %b\n%r = sext T %t to B", lambda a, b, c: s((a + b) % (1 << bits))


def spelled(text, ty, result):
    return text.replace("T", ty).replace("B", result)


def rows_of(bits):
    rng = random.Random(bits)
    values = edge_values(bits, rng)
    return [(a, b, rng.choice(values)) for a, b in itertools.product(values, values)]


@pytest.mark.parametrize(
    ("cpu", "opt_level", "uniform"), [("gfx942", 3, False), ("gfx1100", 0, False), ("gfx1201", 3, True)]
)
@pytest.mark.parametrize("bits", WIDTHS)
def test_scalars(bits, cpu, opt_level, uniform):
    cases, rows = list(references(bits)), rows_of(bits)[:: 7 if uniform else 1]
    operations = [(f"i{result}", spelled(text, f"i{bits}", f"i{result}")) for result, text, _ in cases]
    results = evaluate([f"i{bits}"] * 3, operations, rows, cpu, uniform, opt_level=opt_level)
    assert not mismatches(operations, results, rows, [meaning for _, _, meaning in cases])


@pytest.mark.parametrize(
    ("count", "bits"), [(4, 1), (3, 8), (8, 4), (2, 16), (5, 16), (3, 24), (2, 32), (2, 64), (2, 128)]
)
@pytest.mark.parametrize("cpu", ["gfx90a", "gfx1100"])
def test_vectors(count, bits, cpu):
    def pack(values, width):
        return (
            None if None in values else sum(value % (1 << width) << width * index for index, value in enumerate(values))
        )

    def each(meaning, width):
        return lambda *row: pack(
            [meaning(*((it >> bits * index) % (1 << bits) for it in row)) for index in range(count)], width
        )

    cases, scalars, rng = list(references(bits)), rows_of(bits), random.Random(count)
    small = [row for row in scalars if 0 < row[1] < bits] or scalars
    picks = [rng.choices(pool, k=count) for pool in (scalars, small) for _ in range(64)]
    rows = [tuple(pack(column, bits) for column in zip(*pick, strict=True)) for pick in picks]
    ty = f"<{count} x i{bits}>"
    operations = [(result := f"<{count} x i{width}>", spelled(text, ty, result)) for width, text, _ in cases]
    results = evaluate([ty] * 3, operations, rows, cpu)
    assert not mismatches(operations, results, rows, [each(meaning, width) for width, _, meaning in cases])


@pytest.mark.parametrize(
    ("bits", "kept"), [(32, 32), (32, 31), (32, 12), (32, 20), (64, 64), (64, 40), (64, 32), (16, 16)]
)
@pytest.mark.parametrize("sign", "us")
def test_division_by_constants(bits, kept, sign):
    """``kept`` bits of the dividend are known to matter, which chooses among the expansions."""
    rng, ty = random.Random(bits + kept), f"i{bits}"
    divisors = [*range(1, 16), 25, 28, 100, 641, 1000, 7919, -3, -7, -8, *edge_values(bits, rng, 6)[1:]]
    view = (lambda value: to_signed(value % (1 << kept), kept)) if sign == "s" else (lambda value: value % (1 << kept))
    narrow = f"%t = shl {ty} %a, {bits - kept}\n%t2 = {'ashr' if sign == 's' else 'lshr'} {ty} %t, {bits - kept}\n"
    operations, meanings, dividends = [], [], set(edge_values(kept, rng, 20))
    for divisor in divisors:
        y = to_signed(divisor % (1 << bits), bits) if sign == "s" else divisor % (1 << bits)
        for limit in (1 << kept, 1 << kept - 1):
            dividends |= {
                (limit // abs(y) * abs(y) + step) * side % (1 << kept) for step in (-1, 0) for side in (1, -1)
            }
        operations += [
            (ty, f"{narrow}%r = {sign}{name} {ty} %t2, {to_signed(y % (1 << bits), bits)}") for name in ("div", "rem")
        ]
        meanings += [lambda a, y=y: truncated(view(a), y), lambda a, y=y: view(a) - truncated(view(a), y) * y]
    rows = [(value,) for value in sorted(dividends) if view(value) != -(1 << bits - 1)] + [(1 << bits - 1,)] * (
        sign == "u"
    )
    assert not mismatches(operations, evaluate([ty], operations, rows), rows, meanings)


@pytest.mark.parametrize(("bits", "kept"), [(32, 32), (32, 20), (64, 64)])
def test_division_beside_multiples(bits, kept):
    rng, ty, rows = random.Random(kept), f"i{bits}", []
    for _ in range(1500):
        y = rng.getrandbits(rng.randint(1, kept)) + 1 & (1 << kept) - 1 or 1
        multiple = rng.choice((rng.getrandbits(kept), (1 << kept) - 1)) // y * y
        rows += [(multiple, y), (max(multiple - 1, 0), y)]
    operations = [(ty, f"%t = and {ty} %a, {(1 << kept) - 1}\n%r = {name} {ty} %t, %b") for name in ("udiv", "urem")]
    results = evaluate([ty] * 2, operations, rows)
    assert not mismatches(operations, results, rows, [operator.floordiv, operator.mod])
