"""64-bit integer operations in terms of their 32-bit halves."""

from __future__ import annotations

from collections.abc import Iterator

from ...targets.processors import Target
from .. import ops
from ..expressions import either, fits_signed, fits_unsigned
from ..ops import and_, ashr, ctlz, cttz, fshl, fshr, icmp, lshr, mul, or_, sext, shl, umin, xor, zext
from ..patterns import Flag, Node, Operand, constants, variables
from ..rewrites import Rewrite, keep, rewrite
from ..types import I32, I64
from .common import high, low, pair, widened

a, b, n = variables("a b n", I64)
x, y = variables("x y", I32)
(k,) = constants("k", I64)
(count,) = constants("count", I32)

_DWORD = 0xFFFFFFFF


def _logic() -> Iterator[Rewrite]:
    """Where one half is trivial or the halves are apart already. The rest is left to selection."""
    is_trivial = either(*((k >> shift) + 1 & _DWORD <= 1 for shift in (0, 32)))
    for operation in (and_, or_, xor):
        parts = pair(x, y)
        for other, when in ((k, (is_trivial,)), (parts, ()), (zext(x, type=I64), ())):
            halves = pair(operation(low(a), low(other)), operation(high(a), high(other)))
            yield rewrite(operation(a, other), halves, when=when)
    yield rewrite(pair(x, 0), widened(x))
    yield rewrite(ops.slice_(sext(x, type=I64), imm=1), ashr(x, 31), type=I32)
    yield rewrite(ops.slice_(a, imm=0), low(a), type=I32)


def _shifts() -> Iterator[Rewrite]:
    for shift in (shl, lshr, ashr):
        yield rewrite(shift(a, n), shift(a, low(n)))
    is_far, rest = count.between(32, 63), count - 32
    yield rewrite(shl(a, count), pair(0, low(a) << rest), when=is_far)
    yield rewrite(lshr(a, count), widened(high(a) >> rest), when=is_far)
    yield rewrite(ashr(a, count), sext(ashr(high(a), rest), type=I64), when=is_far)
    yield rewrite(lshr(a, count), widened(low(a) >> count), when=[count < 32, fits_unsigned(a, 32)])
    yield rewrite(ashr(a, count), sext(ashr(low(a), count), type=I64), when=[count < 32, fits_signed(a, 32)])
    words = (low(b), high(b), low(a), high(a))
    yield rewrite(fshl(a, b, k), a, when=k & 63 == 0)
    yield rewrite(fshl(a, b, k), fshr(a, b, -k & 63))
    for first in (0, 1):
        lower, upper = (fshr(words[index + 1], words[index], k & 31) for index in (first, first + 1))
        yield rewrite(fshr(a, b, k), pair(lower, upper), when=k >> 5 & 1 == first)
    yield rewrite(fshl(a, b, n), shl(a, low(n)) | lshr(b >> 1, ~low(n)))
    yield rewrite(fshr(a, b, n), shl(a << 1, ~low(n)) | lshr(b, low(n)))


def _counts() -> Iterator[Rewrite]:
    yield rewrite(ops.ctpop(a), widened(ops.ctpop(low(a)) + ops.ctpop(high(a))))
    for operation in (ops.bitreverse, ops.bswap):
        yield rewrite(operation(a), pair(operation(high(a)), operation(low(a))))
    # The instructions give -1 for zero, which the minimum passes over.
    for operation, first, second in ((ctlz, high(a), low(a)), (cttz, low(a), high(a))):
        near, far = (operation(half, flags=Flag.EDGE_IS_POISON) for half in (first, second))
        zeros = umin(near, far | 32)
        yield rewrite(operation(a, flags=Flag.EDGE_IS_POISON), widened(zeros))
        yield rewrite(operation(a), widened(umin(zeros, 64)))


def _product(left: Operand, right: Operand) -> Node:
    return widened(left) * widened(right)


def _products() -> Iterator[Rewrite]:
    for extend, fits in ((zext, fits_unsigned), (sext, fits_signed)):
        yield keep(mul(extend(x), extend(y)), type=I64)
        yield keep(mul(extend(x), k), when=fits(k, 32))
    for extend, fits in ((zext, fits_unsigned), (sext, fits_signed)):
        narrowed = extend(low(a), type=I64) * extend(low(b), type=I64)
        yield rewrite(mul(a, b), narrowed, when=[fits(a, 32), fits(b, 32)])
    first = _product(low(a), low(b))
    yield rewrite(mul(a, b), pair(low(first), high(first) + high(a) * low(b)), when=fits_unsigned(b, 32))
    yield rewrite(mul(a, b), pair(low(first), high(first) + high(a) * low(b) + low(a) * high(b)))

    middle = _product(high(a), low(b)) + widened(ops.umul_high(low(a), low(b)))
    yield rewrite(ops.umul_high(a, b), widened(high(middle)), when=fits_unsigned(b, 32))
    other = _product(low(a), high(b)) + widened(low(middle))
    yield rewrite(ops.umul_high(a, b), _product(high(a), high(b)) + widened(high(middle)) + widened(high(other)))
    yield rewrite(ops.smul_high(a, b), ops.umul_high(a, b) - (ashr(a, 63) & b) - (ashr(b, 63) & a))


def _comparisons() -> Iterator[Rewrite]:
    for predicate in ("eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"):
        unsigned = predicate.replace("s", "u")
        is_small = [fits_unsigned(a, 32), fits_unsigned(b, 32)]
        yield rewrite(icmp(predicate, a, b, commutes=False), icmp(unsigned, low(a), low(b)), when=is_small)
        is_small = [fits_signed(a, 32), fits_signed(b, 32)]
        yield rewrite(icmp(predicate, a, b, commutes=False), icmp(predicate, low(a), low(b)), when=is_small)
    yield rewrite(icmp("slt", a, 0), icmp("slt", high(a), 0))
    yield rewrite(icmp("sgt", a, -1), icmp("sgt", high(a), -1))


def rules(target: Target) -> Iterator[Rewrite]:
    for family in (_logic, _shifts, _counts, _products, _comparisons):
        yield from family()
