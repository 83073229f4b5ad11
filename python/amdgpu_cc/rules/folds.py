"""Algebraic folds. Constants, and identities that give an operand back, are folded natively before these run.

A constant operand stands second wherever the order is free.
"""

from __future__ import annotations

from collections.abc import Iterator

from . import ops
from .expressions import both, either, has_flags, imm_of, is_power_of_two, known_zeros, sign_bits, signed, unless, width
from .ops import (
    add,
    and_,
    ashr,
    fadd,
    fdiv,
    fma,
    fmul,
    fneg,
    fsub,
    icmp,
    lshr,
    mul,
    or_,
    ptradd,
    select,
    sext,
    shl,
    sub,
    trunc,
    xor,
    zext,
)
from .patterns import Flag, constants, literal, variable, variables
from .rewrites import Rewrite, rewrite
from .types import F16, F32, F64, I1, I8, I16, I32, I64, POINTER, V2F16, V2F32, V2F64, Type

WORD = I8 | I16 | I32 | I64
FLOATS = F16 | F32 | F64
NO_WRAP = (Flag.NUW | Flag.NSW, Flag.NSW, Flag.NUW)

a, b, x = variables("a b x")
p, q = variables("p q", I1)
c, d = constants("c d")
ALL_ONES = (1 << width()) - 1


def _sums(type: Type) -> Iterator[Rewrite]:
    """Constants gather in one place. Flags survive, as addresses are split by them."""
    fits = (signed(c) + signed(d)).between(-(1 << width() - 1), (1 << width() - 1) - 1)
    for flags in NO_WRAP:
        for inner in (add(a, c, flags=flags), or_(a, c, flags=Flag.DISJOINT)):
            for outer in (add(inner, d, flags=flags), or_(inner, d, flags=Flag.DISJOINT)):
                if "add" in (inner.op, outer.op):
                    yield rewrite(outer, add(a, c + d, flags=flags), type=type, when=fits)
    yield rewrite(add(add(a, c), d), add(a, c + d), type=type)
    yield rewrite(add(or_(a, c, flags=Flag.DISJOINT), d), add(a, c + d), type=type)
    yield rewrite(sub(a, c, flags=Flag.NSW), add(a, -c, flags=Flag.NSW), type=type, when=c != 1 << width() - 1)
    yield rewrite(sub(a, c), add(a, -c), type=type)
    yield rewrite(add(sub(c, a), d), sub(c + d, a), type=type)
    yield rewrite(sub(c, add(a, d)), sub(c - d, a), type=type)
    yield rewrite(sub(add(a, b), a), b, type=type)
    yield rewrite(sub(a, sub(a, b)), b, type=type)
    yield rewrite(add(sub(a, b), b), a, type=type)
    yield rewrite(add(a, sub(0, b)), sub(a, b), type=type)
    yield rewrite(sub(a, sub(0, b)), add(a, b), type=type)


def _products(type: Type) -> Iterator[Rewrite]:
    power = both(is_power_of_two(c), signed(c) > 0)
    yield rewrite(root := mul(a, c), shl(a, c.trailing_zeros(), flags_of=root), type=type, when=power)
    yield rewrite(mul(a, -1), sub(0, a), type=type)
    small = (signed(c) * signed(d)).between(-(1 << width() - 1), (1 << width() - 1) - 1)
    yield rewrite(
        mul(mul(a, c, flags=Flag.NSW), d, flags=Flag.NSW), mul(a, c * d, flags=Flag.NSW), type=type, when=small
    )
    yield rewrite(mul(mul(a, c, one_use=True), d), mul(a, c * d), type=type)


def _bits(type: Type) -> Iterator[Rewrite]:
    yield rewrite(and_(and_(a, c), d), and_(a, c & d), type=type)
    yield rewrite(
        or_(or_(a, c, flags=Flag.DISJOINT), d, flags=Flag.DISJOINT), or_(a, c | d, flags=Flag.DISJOINT), type=type
    )
    yield rewrite(or_(or_(a, c), d), or_(a, c | d), type=type)
    yield rewrite(xor(xor(a, c), d), xor(a, c ^ d), type=type)
    yield rewrite(xor(xor(a, b), b), a, type=type)
    # What the mask drops need not be computed.
    for operation in (or_, xor):
        yield rewrite(and_(operation(a, b), c), and_(a, c), type=type, when=c & ~known_zeros(b) == 0)
    yield rewrite(and_(add(a, b), c), and_(a, c), type=type, when=(1 << c.bit_length()) - 1 & ~known_zeros(b) == 0)
    yield rewrite(
        shl(and_(a, c), d), shl(a, d), type=type, when=both(d < width(), (~c & ~known_zeros(a)) << d & ALL_ONES == 0)
    )
    yield rewrite(
        lshr(and_(a, c), d), lshr(a, d), type=type, when=both(d < width(), (~c & ~known_zeros(a) & ALL_ONES) >> d == 0)
    )
    in_range = both(c < width(), d < width(), c + d < width())
    for flags in NO_WRAP:
        yield rewrite(shl(shl(a, c, flags=flags), d, flags=flags), shl(a, c + d, flags=flags), type=type, when=in_range)
    for shift in (shl, lshr, ashr):
        yield rewrite(shift(shift(a, c), d), shift(a, c + d), type=type, when=in_range)
    same = both(c == d, c < width())
    yield rewrite(lshr(shl(a, c), d), and_(a, ALL_ONES >> c), type=type, when=same)
    yield rewrite(ashr(shl(a, c), d), a, type=type, when=both(same, sign_bits(a) > c))
    for shift in (lshr, ashr):
        yield rewrite(shl(shift(a, c), d), and_(a, ALL_ONES << c), type=type, when=same)


def _divisions() -> Iterator[Rewrite]:
    yield rewrite(ops.udiv(a, c), lshr(a, c.trailing_zeros()), type=WORD, when=is_power_of_two(c))
    yield rewrite(ops.urem(a, c), and_(a, c - 1), type=WORD, when=is_power_of_two(c))
    exact = ops.sdiv(a, c, flags=Flag.EXACT)
    yield rewrite(exact, ashr(a, c.trailing_zeros()), type=WORD, when=both(is_power_of_two(c), signed(c) > 0))


def _casts() -> Iterator[Rewrite]:
    narrow = variable("narrow", I1 | WORD)
    for outer, inner in ((zext, zext), (sext, sext), (sext, zext)):
        yield rewrite(outer(inner(narrow)), inner(narrow), type=WORD)
    yield rewrite(trunc(trunc(a)), trunc(a))
    for extend in (zext, sext):
        yield rewrite(trunc(extend(narrow)), extend(narrow), type=WORD, when=width(narrow) < width())
        yield rewrite(trunc(extend(narrow)), trunc(narrow), type=I1 | WORD, when=width(narrow) > width())
    for type in (I32, I64):
        wide = variable("wide", type)
        cut = trunc(wide)
        yield rewrite(zext(cut), wide, type=type, when=~known_zeros(wide) & ALL_ONES < 1 << width(cut))
        yield rewrite(sext(cut), wide, type=type, when=sign_bits(wide) > width() - width(cut))
    # Only the low half of 64-bit arithmetic is wanted.
    left, right = variables("left right", I64)
    for operation in (add, sub, mul, and_, or_, xor):
        halves = operation(trunc(left, type=I32), trunc(right, type=I32))
        yield rewrite(trunc(operation(left, right, one_use=True)), halves, type=I32)
    yield rewrite(trunc(shl(left, c, one_use=True)), shl(trunc(left, type=I32), c + 0), type=I32, when=c < 32)


def _indices() -> Iterator[Rewrite]:
    """What cannot carry comes out of an index that may wrap, so that neighbouring addresses show as such."""
    index = variable("index", I32)
    low = c & (1 << (~known_zeros(index)).trailing_zeros()) - 1
    for extend, flag in ((sext, Flag.NSW), (zext, Flag.NUW)):
        total = add(index, c)
        split = or_(add(index, c - low), low, flags=Flag.DISJOINT)
        yield rewrite(extend(total), extend(split), type=I64, when=[unless(has_flags(flag, total)), low != 0])
        total = add(index, or_(b, c, flags=Flag.DISJOINT))
        split = or_(add(index, b), c, flags=Flag.DISJOINT)
        yield rewrite(extend(total), extend(split), type=I64, when=[unless(has_flags(flag, total)), low == c])


def _conditions() -> Iterator[Rewrite]:
    yield rewrite(select(p, q, 0), and_(p, q))
    yield rewrite(select(p, 1, q), or_(p, q))
    yield rewrite(select(p, 0, q), and_(xor(p, 1), q))
    yield rewrite(select(p, q, 1), or_(xor(p, 1), q))
    yield rewrite(select(p, 0, 1), xor(p, 1), type=I1, priority=1)
    yield rewrite(select(xor(p, 1), a, b), select(p, b, a))
    yield rewrite(select(p, select(p, a, b), x), select(p, a, x))
    yield rewrite(select(p, x, select(p, a, b)), select(p, x, b))
    yield rewrite(select(p, 1, 0), zext(p), type=WORD)
    yield rewrite(icmp("ne", p, q), xor(p, q))
    yield rewrite(icmp("eq", p, 0), xor(p, 1))
    yield rewrite(icmp("eq", zext(p), 0), xor(p, 1))
    yield rewrite(and_(and_(p, q), q), and_(p, q))
    yield rewrite(or_(or_(p, q), q), or_(p, q))
    yield rewrite(and_(p, xor(p, 1)), literal(0, I1))
    yield rewrite(or_(p, xor(p, 1)), literal(1, I1))
    for first, second in (("eq", "ne"), ("ugt", "ule"), ("uge", "ult"), ("sgt", "sle"), ("sge", "slt")):
        for predicate, inverse in ((first, second), (second, first)):
            yield rewrite(xor(icmp(predicate, a, b, one_use=True), 1), icmp(inverse, a, b), type=I1)
    test = ops.any_fcmp(a, b, one_use=True)
    yield rewrite(xor(test, 1), ops.any_fcmp(a, b, imm=imm_of(test) ^ 15, flags_of=test), type=I1)
    for sign, least, most in (("s", ops.smin, ops.smax), ("u", ops.umin, ops.umax)):
        for order in ("lt", "le", "gt", "ge"):
            straight, crossed = (least, most) if order[0] == "l" else (most, least)
            yield rewrite(select(icmp(sign + order, a, b), a, b), straight(a, b), type=WORD)
            yield rewrite(select(icmp(sign + order, a, b), b, a), crossed(a, b), type=WORD)
    for predicate in ("eq", "ne"):
        for operation in (sub, xor):
            yield rewrite(icmp(predicate, operation(a, b, one_use=True), 0), icmp(predicate, a, b))
    # Booleans that were loaded as bytes are joined before they are tested.
    first_byte, second_byte = variables("first second", I8)
    for operation in (and_, or_, xor):
        bits = operation(trunc(first_byte, one_use=True), trunc(second_byte, one_use=True))
        yield rewrite(bits, trunc(operation(first_byte, second_byte)), type=I1)
    choice = select(p, c, d, type=WORD)
    yield rewrite(icmp("eq", choice, c), p, when=c != d)
    yield rewrite(icmp("ne", choice, d), p, when=c != d)


def _floats() -> Iterator[Rewrite]:
    yield rewrite(root := fadd(a, fneg(b)), fsub(a, b, flags_of=root))
    yield rewrite(root := fsub(a, fneg(b)), fadd(a, b, flags_of=root))
    yield rewrite(root := fmul(fneg(a), fneg(b)), fmul(a, b, flags_of=root))
    yield rewrite(ops.fabs(fneg(a)), ops.fabs(a))
    for type, fraction, bias in ((F16, 10, 15), (F32, 23, 127), (F64, 52, 1023)):
        value = variable("value", type)
        yield rewrite(fmul(value, -1.0), fneg(value))
        yield rewrite(fsub(-0.0, value), fneg(value))
        yield rewrite(fsub(0.0, value, flags=Flag.NO_SIGNED_ZEROS), fneg(value))
        # The reciprocal of a power of two is exact.
        exponent = c >> fraction & 2 * bias + 1
        is_exact = both(c & (1 << fraction) - 1 == 0, exponent.between(1, 2 * bias - 1))
        reciprocal = literal(c + (2 * (bias - exponent) << fraction), type)
        yield rewrite(root := fdiv(value, c), fmul(value, reciprocal, flags_of=root), when=is_exact)
        by_constant = fdiv(value, c, flags=Flag.RECIPROCAL)
        product = fmul(value, fdiv(literal(1.0, type), c), flags_of=by_constant)
        yield rewrite(by_constant, product, when=exponent.between(1, 2 * bias - 2))


def _reciprocals() -> Iterator[Rewrite]:
    value = variable("value", F16 | F32)
    root = fdiv(a, ops.sqrt(value), flags=Flag.APPROXIMATE)
    yield rewrite(root, fmul(a, ops.intrinsic("rsq", "F>F")(value), flags_of=root))
    # All elements share one reciprocal.
    for type in (F16, F32):
        value, first = variable("value", type), constants("first")[0]
        splat = ops.shufflevector(ops.insertelement(b, value, first), x, c)
        root = fdiv(a, splat, flags=Flag.APPROXIMATE | Flag.RECIPROCAL)
        inverse = ops.insertelement(b, fdiv(literal(1.0, type), value, flags_of=root), first, like=b)
        product = fmul(a, ops.shufflevector(inverse, x, c, like=a), flags_of=root)
        yield rewrite(root, product, when=[first == 0, c == 0])


def _clamps() -> Iterator[Rewrite]:
    """A choice between a value and a constant, where any NaN, even a signalling one, picks the constant."""
    for type, infinity in ((F16, 0x7C00), (F32, 0xFF << 23), (F64, 0x7FF << 52)):
        value, magnitude = variable("value", type), c & (1 << type.bits - 1) - 1
        for operation, picks_value, picks_constant in ((ops.maximumnum, "ogt", "ule"), (ops.minimumnum, "olt", "uge")):
            for predicate, choices in ((picks_value, (value, c)), (picks_constant, (c, value))):
                test = ops.fcmp(predicate, value, c, one_use=True)
                # Between two zeros, the maximum is the positive one.
                winning_zero = 0 if operation is ops.maximumnum else 1 << type.bits - 1
                is_exact = either(magnitude.between(infinity & -infinity, infinity), c == winning_zero)
                yield rewrite(select(test, *choices), operation(value, c), when=is_exact)


def _pointers() -> Iterator[Rewrite]:
    for flags in (Flag.IN_BOUNDS | Flag.NSW | Flag.NUW, Flag.IN_BOUNDS | Flag.NSW, 0):
        twice = ptradd(ptradd(a, c, flags=flags), d, flags=flags)
        yield rewrite(twice, ptradd(a, literal(c + d, like=d), flags=flags), type=POINTER)


def folds() -> list[Rewrite]:
    """For any IR."""
    return [
        *_sums(WORD),
        *_products(WORD),
        *_bits(WORD),
        *_divisions(),
        *_casts(),
        *_indices(),
        *_reciprocals(),
        *_clamps(),
        *_conditions(),
        *_floats(),
        *_pointers(),
    ]


def _contractions() -> Iterator[Rewrite]:
    """A product that nothing else needs is fused first."""
    type = FLOATS | V2F16 | V2F32 | V2F64
    for one_use in (True, False):
        product = fmul(a, b, flags=Flag.CONTRACT, one_use=one_use)
        for pattern, operands, types in (
            (fadd(product, x, flags=Flag.CONTRACT), (a, b, x), type),
            (fsub(product, x, flags=Flag.CONTRACT), (a, b, fneg(x)), FLOATS),
            (fsub(x, product, flags=Flag.CONTRACT), (fneg(a), b, x), FLOATS),
        ):
            yield rewrite(pattern, fma(*operands, flags_of=pattern), type=types, priority=int(one_use))


def contractions() -> list[Rewrite]:
    """For legal IR."""
    return list(_contractions())


def legal_folds() -> list[Rewrite]:
    """The folds that keep legal IR legal. They are tried again on what lowering has changed."""
    return [*_sums(I32), *_bits(I32)]
