"""Float operations and conversions at their edges: exact ones against fractions, the others against numpy."""

import itertools
import math
import random
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from support import lane_kernel, run_lanes
from support.bit_patterns import FLOAT_BITS, evaluate, mismatches

DIGITS = {"half": 11, "bfloat": 8, "float": 24, "double": 53}
NUMPY = {"half": np.float16, "bfloat": ml_dtypes.bfloat16, "float": np.float32, "double": np.float64}
FLUSHING = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'


def decode(ty, bits):
    with np.errstate(invalid="ignore"):
        return float(np.array(bits, f"u{FLOAT_BITS[ty] // 8}").view(NUMPY[ty]))


def encode(ty, value):
    """Rounds a float, an integer or a fraction once, to nearest even."""
    width, fraction = FLOAT_BITS[ty], DIGITS[ty] - 1
    infinity, sign = (1 << width - 1) - (1 << fraction), (math.copysign(1, value) if value == 0 else value) < 0
    if isinstance(value, float) and not math.isfinite(value):
        return sign << width - 1 | infinity | math.isnan(value) << fraction - 1
    magnitude, least = abs(Fraction(value)), 2 - (1 << width - fraction - 2)
    exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
    exponent = max(least, exponent - (magnitude < Fraction(2) ** exponent)) if magnitude else least
    return sign << width - 1 | min(
        infinity, round(magnitude / Fraction(2) ** (exponent - fraction)) + (exponent - least << fraction)
    )


def edge_values(ty, count):
    rng, width = random.Random(ty), FLOAT_BITS[ty]
    numbers = [0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 255.5, 2.0**31, 2.0**32, 2.0**63, 2.0**64, math.inf]
    patterns = {encode(ty, number) for number in numbers} | {1, 3, 1 << DIGITS[ty] - 1}
    patterns |= {max(pattern - 1, 0) for pattern in patterns} | {encode(ty, math.nan)}
    patterns |= {pattern | 1 << width - 1 for pattern in patterns}
    patterns |= {rng.getrandbits(width) for _ in range(count)} | {encode(ty, rng.uniform(-9, 9)) for _ in range(count)}
    return sorted(
        pattern for pattern in patterns if not math.isnan(decode(ty, pattern)) or pattern == encode(ty, math.nan)
    )


def same(ty, got, wanted):
    return got == wanted or (ty in DIGITS and math.isnan(decode(ty, got)) and math.isnan(decode(ty, wanted)))


def within(ulps):
    return lambda ty, got, wanted: same(ty, got, wanted) or abs(got - wanted) <= ulps


def in_double(ty, function):
    """Exact for the basic operations, as a double has more than twice the digits of the narrower types."""

    def reference(*patterns):
        with np.errstate(all="ignore"):
            return encode(ty, float(function(*(np.float64(decode(ty, pattern)) for pattern in patterns))))

    return reference


def ordered(pick):
    return lambda a, b: (
        math.nan if np.isnan(a) or np.isnan(b) else pick(a, b, key=lambda it: (it, math.copysign(1, it)))
    )


def number(pick):
    return lambda a, b: b if np.isnan(a) else a if np.isnan(b) else ordered(pick)(a, b)


def away_from_zero(a, b):
    return np.copysign(np.trunc(abs(a)) + (abs(a) - np.trunc(abs(a)) >= 0.5), a)


EXACT = {
    "%r = fadd T %a, %b": np.add,
    "%r = fsub T %a, %b": np.subtract,
    "%r = fmul T %a, %b": np.multiply,
    "%r = fdiv T %a, %b": np.divide,
    "%r = fdiv T 1.0, %b": lambda a, b: 1 / b,
    "%r = frem T %a, %b": np.fmod,
    "%r = fneg T %a": lambda a, b: -a,
    "%r = call T @llvm.copysign(T %a, T %b)": np.copysign,
    "%r = call T @llvm.minimum(T %a, T %b)": ordered(min),
    "%r = call T @llvm.maximum(T %a, T %b)": ordered(max),
    "%r = call T @llvm.minimumnum(T %a, T %b)": number(min),
    "%r = call T @llvm.maximumnum(T %a, T %b)": number(max),
    "%r = call T @llvm.round(T %a)": away_from_zero,
    **{
        f"%r = call T @llvm.{name}(T %a)": lambda a, b, f=getattr(np, name): f(a)
        for name in ("sqrt", "fabs", "floor", "ceil", "trunc", "rint")
    },
    "%r = call T @llvm.ldexp(T %a, i32 -140)": lambda a, b: np.ldexp(a, -140),
    "%t = call {T, i32} @llvm.frexp(T %a)\n%r = extractvalue {T, i32} %t, 0": lambda a, b: np.frexp(a)[0],
}


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1201"])
@pytest.mark.parametrize("ty", DIGITS)
def test_exact_operations(ty, cpu):
    values = edge_values(ty, 8)
    rows = list(itertools.product(values, values))[::3]
    # The hardware's sequence for doubles leaves a divisor of all ones to its reciprocal's table, which is not published.
    rows = [row for row in rows if ty != "double" or (row[1] + 1) % (1 << 52)]
    operations = [(ty, text.replace("T", ty)) for text in EXACT]
    results = evaluate([ty] * 2, operations, rows, cpu)
    assert not mismatches(operations, results, rows, [in_double(ty, function) for function in EXACT.values()], same)


@pytest.mark.parametrize("ty", ["half", "bfloat", "float"])
def test_pairs(ty):
    rng, width, values, pair = random.Random(1), FLOAT_BITS[ty], edge_values(ty, 8), f"<2 x {ty}>"
    rows = [tuple(rng.choice(values) | rng.choice(values) << width for _ in "ab") for _ in range(64)]
    texts = [text for text in EXACT if "1.0" not in text and "i32" not in text]
    operations = [(pair, text.replace("T", pair)) for text in texts]
    for cpu in ("gfx950", "gfx1250"):
        results = evaluate([pair] * 2, operations, rows, cpu)
        for shift in (0, width):
            halves = [[tuple((it >> shift) % (1 << width) for it in row) for row in table] for table in (rows, results)]
            references = [in_double(ty, EXACT[text]) for text in texts]
            assert not mismatches([(ty, text) for text in texts], halves[1], halves[0], references, same)


@pytest.mark.parametrize(("ty", "attributes"), [("half", ""), ("float", ""), ("float", FLUSHING), ("double", "")])
def test_division_and_root_round_correctly(ty, attributes):
    rng, width = random.Random(2), FLOAT_BITS[ty]
    rows = [(rng.getrandbits(width - 1), rng.getrandbits(width)) for _ in range(3000)]
    operations = [(ty, f"%r = fdiv {ty} %a, %b"), (ty, f"%r = call {ty} @llvm.sqrt({ty} %a)")]
    references = [in_double(ty, np.divide), in_double(ty, lambda a, b: np.sqrt(a))]
    if attributes:
        rows = [row for row in rows if all(it >> 23 & 255 > 1 for it in (*row, references[0](*row)))]
    results = evaluate([ty] * 2, operations, rows, attributes=attributes)
    assert not mismatches(operations, results, rows, references, same)


@pytest.mark.parametrize(
    ("mode", "name", "operand", "wanted"),
    [("preserve-sign,ieee", "log2", 2.0**-140, -140.0), ("ieee,preserve-sign", "exp2", -140.0, 2.0**-140)],
)
def test_denormals_are_kept_on_the_side_that_asks_for_it(mode, name, operand, wanted):
    operations, attributes = [("float", f"%r = call float @llvm.{name}(float %a)")], f'"denormal-fp-math-f32"="{mode}"'
    results = evaluate(["float"], operations, [(encode("float", operand),)], attributes=attributes)
    assert results == [[encode("float", wanted)]]


@pytest.mark.parametrize("attributes", ["", FLUSHING])
def test_a_function_divides_in_the_mode_of_its_caller(attributes):
    callee = """define float @divide(float %x, float %y) noinline "denormal-fp-math-f32"="dynamic,dynamic" {
      %q = fdiv float %x, %y
      ret float %q
    }"""
    text = lane_kernel("%r = call float @divide(float %a, float %b)", "float", ["float"] * 2, prelude=callee)
    rng = np.random.default_rng(3)
    x, y = np.ldexp(rng.uniform(1, 2, (2, 1024)), rng.integers(-126, 0, (2, 1024))).astype(np.float32)
    y[:512] *= 2.0**126
    wanted = x / y
    is_judged = wanted > 2.0**-126 if attributes else slice(None)
    got = run_lanes(text.replace("%b.all) {", f"%b.all) {attributes} {{"), wanted, x, y)
    np.testing.assert_array_equal(got[is_judged], wanted[is_judged])


@pytest.mark.parametrize("ty", ["half", "float", "double"])
@pytest.mark.parametrize(("flags", "ulps"), [("", 2), ("afn", 80)])
def test_exponentials_and_logarithms(ty, flags, ulps):
    functions = {
        "exp": np.exp,
        "exp2": np.exp2,
        "exp10": lambda a: np.power(10.0, a),
        "log": np.log,
        "log2": np.log2,
        "log10": np.log10,
    }
    rng = random.Random(3)
    span = 1100 if ty == "double" else 160
    rows = [(it,) for it in [*edge_values(ty, 100), *(encode(ty, rng.uniform(-span, span)) for _ in range(300))]]
    operations = [(ty, f"%r = call {flags} {ty} @llvm.{name}({ty} %a)") for name in functions]
    references = [in_double(ty, function) for function in functions.values()]
    assert not mismatches(operations, evaluate([ty], operations, rows), rows, references, within(ulps))


def test_powers():
    numbers = [0.0, 0.25, 1.0, 2.0, 2.5, 3.0, math.inf, math.nan]
    values = [encode("float", sign * it) for it in numbers for sign in (1, -1)]
    rows = list(itertools.product(values, values))
    operations = [("float", "%r = call float @llvm.pow(float %a, float %b)")]
    operations += [("float", f"%r = call float @llvm.powi(float %a, i32 {n})") for n in (0, 5, -3)]
    operations += [("float", "%t = call i32 @llvm.fptosi.sat(float %b)\n%r = call float @llvm.powi(float %a, i32 %t)")]
    functions = [np.power, *(lambda a, b, n=n: a**n for n in (0, 5, -3))]
    references = [in_double("float", function) for function in functions]
    references.append(
        lambda a, b: in_double("float", lambda a, b: a ** int(b))(a, b) if math.isfinite(decode("float", b)) else None
    )
    assert not mismatches(operations, evaluate(["float"] * 2, operations, rows), rows, references, within(8))


def test_trigonometry():
    angles = np.linspace(-20, 20, 257, dtype=np.float32)
    operations = [("float", f"%r = call float @llvm.{name}(float %a)") for name in ("sin", "cos")]
    for cpu in ("gfx942", "gfx1100"):
        results = evaluate(["float"], operations, [(int(it),) for it in angles.view(np.uint32)], cpu)
        np.testing.assert_allclose(
            np.array(results, np.uint32).view(np.float32), [np.sin(angles), np.cos(angles)], atol=4e-6
        )


def ties(bits, rng):
    """Integers at and beside the points where each float type rounds the other way."""
    halfway = [
        (1 << top) + (odd << top - digits)
        for digits in DIGITS.values()
        for top in range(digits, bits, 5)
        for odd in (1, 3)
    ]
    values = [0, 1, 1 << bits - 1, *halfway, *(rng.getrandbits(bits) for _ in range(20))]
    return sorted({sign * (value + step) % (1 << bits) for value in values for step in (-1, 0, 1) for sign in (1, -1)})


@pytest.mark.parametrize("bits", [1, 8, 32, 48, 64, 128])
def test_integers_to_floats(bits):
    rows = [(value,) for value in ties(bits, random.Random(bits))]
    operations = [(ty, f"%r = {sign}itofp i{bits} %a to {ty}") for ty in DIGITS for sign in "us"]
    references = [lambda a, ty=ty, s=s: encode(ty, a - s * (a >> bits - 1 << bits)) for ty in DIGITS for s in (0, 1)]
    assert not mismatches(operations, evaluate([f"i{bits}"], operations, rows), rows, references)


@pytest.mark.parametrize("ty", DIGITS)
def test_floats_to_integers(ty):
    rng, operations, references = random.Random(4), [], []
    rows = [(it,) for it in [*edge_values(ty, 20), *(encode(ty, rng.uniform(-1, 1) * 2.0**n) for n in range(130))]]
    for bits, sign in itertools.product((1, 8, 32, 48, 64, 128), "us"):
        least = -(1 << bits - 1) if sign == "s" else 0

        def saturated(pattern, least=least, most=least + (1 << bits) - 1):
            value = decode(ty, pattern)
            return 0 if math.isnan(value) else int(max(least, min(most, value)))

        def plain(pattern, saturated=saturated):
            value = decode(ty, pattern)
            return int(value) if math.isfinite(value) and saturated(pattern) == int(value) else None

        operations += [(f"i{bits}", f"%r = fpto{sign}i {ty} %a to i{bits}")]
        operations += [(f"i{bits}", f"%r = call i{bits} @llvm.fpto{sign}i.sat({ty} %a)")]
        references += [plain, saturated]
    assert not mismatches(operations, evaluate([ty], operations, rows), rows, references)


@pytest.mark.parametrize("cpu", ["gfx942", "gfx950"])
@pytest.mark.parametrize("ty", DIGITS)
def test_between_floats(ty, cpu):
    halfway = [
        encode(ty, (1 + odd * 2.0**-digits) * 2.0**n) for digits in (8, 11, 24) for odd in (1, 3) for n in (-20, 0, 15)
    ]
    rows = [(it,) for it in [*edge_values(ty, 100), *(max(0, it + step) for it in halfway for step in (-1, 0, 1))]]
    others = [other for other in DIGITS if FLOAT_BITS[other] != FLOAT_BITS[ty]]
    operations = [
        (it, f"%r = {'fpext' if FLOAT_BITS[it] > FLOAT_BITS[ty] else 'fptrunc'} {ty} %a to {it}") for it in others
    ]
    references = [lambda a, other=other: encode(other, decode(ty, a)) for other in others]
    assert not mismatches(operations, evaluate([ty], operations, rows, cpu), rows, references, same)
