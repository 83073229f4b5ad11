"""Integer operations in terms of simpler ones of the same width."""

from __future__ import annotations

from collections.abc import Iterator

from ...targets.processors import Target
from .. import ops
from ..expressions import Expr, both, known_zeros, width
from ..ops import ashr, ctlz, cttz, fshl, fshr, icmp, lshr, select, shl, umin, zext
from ..patterns import Flag, Node, constants, literal, variable, variables
from ..rewrites import Rewrite, keep, rewrite
from ..types import I1, I32, I64, INT, Type
from .common import PERM


def _limit_beside(value: Node) -> Node:
    """The greatest or the least signed integer, whichever has the value's sign."""
    return ashr(value, width(value) - 1) ^ lshr(literal(-1, like=value), 1)


def _at_any_width(a: Node, b: Node, *when: Expr) -> Iterator[Rewrite]:
    """What no processor has, whatever the width."""
    limit = _limit_beside(a)
    for pattern, replacement in (
        (ops.sadd_overflow(a, b), icmp("slt", a + b, a) ^ icmp("slt", b, 0)),
        (ops.ssub_overflow(a, b), icmp("slt", a - b, a) ^ icmp("sgt", b, 0)),
        (ops.ushl_sat(a, b), select(icmp("eq", a << b >> b, a), a << b, -1)),
        (ops.sshl_sat(a, b), select(icmp("eq", ashr(a << b, b), a), a << b, limit)),
    ):
        yield rewrite(pattern, replacement, when=when)
    for compare, kind in ((ops.ucmp, "u"), (ops.scmp, "s")):
        root = compare(a, b)
        yield rewrite(root, select(icmp(f"{kind}lt", a, b), -1, zext(icmp("ne", a, b), like=root)), when=when)


def _past_32_bits(a: Node, b: Node, *when: Expr) -> Iterator[Rewrite]:
    limit, sign = _limit_beside(a), ashr(a, width(a) - 1)
    for pattern, replacement in (
        (ops.umin(a, b), select(icmp("ult", a, b), a, b)),
        (ops.umax(a, b), select(icmp("ugt", a, b), a, b)),
        (ops.smin(a, b), select(icmp("slt", a, b), a, b)),
        (ops.smax(a, b), select(icmp("sgt", a, b), a, b)),
        (ops.abs_(a), (a ^ sign) - sign),
        (ops.uadd_overflow(a, b), icmp("ult", a + b, a)),
        (ops.usub_overflow(a, b), icmp("ult", a, b)),
        (ops.uadd_sat(a, b), select(icmp("ult", a + b, a), -1, a + b)),
        (ops.usub_sat(a, b), select(icmp("ult", a, b), 0, a - b)),
        (ops.sadd_sat(a, b), select(ops.sadd_overflow(a, b), limit, a + b)),
        (ops.ssub_sat(a, b), select(ops.ssub_overflow(a, b), limit, a - b)),
    ):
        yield rewrite(pattern, replacement, when=when)


def early_rules(target: Target) -> Iterator[Rewrite]:
    """Integers of more than 64 bits are split only for the basic operations."""
    a, b, n = variables("a b n", INT)
    is_wide = width(a) > 64
    for family in (_at_any_width, _past_32_bits):
        yield from family(a, b, is_wide)
    # Where the width is no power of two, the count has been reduced already.
    count = n & (1 << (width(a) - 1).bit_length()) - 1
    rest = ops.sub(width(a) - 1, count)
    yield rewrite(fshl(a, b, n), a << count | b >> 1 >> rest, when=is_wide)
    yield rewrite(fshr(a, b, n), a << 1 << rest | b >> count, when=is_wide)


def _dwords() -> Iterator[Rewrite]:
    a, b, n = variables("a b n", I32)
    j, k, m = constants("j k m", I32)
    yield rewrite(ops.abs_(a), ops.smax(a, -a))
    yield rewrite(ops.bswap(a), PERM(0, a, 0x00010203))
    for count in (ctlz, cttz):
        yield keep(count(a, flags=Flag.EDGE_IS_POISON))
        yield rewrite(count(a), umin(count(a, flags=Flag.EDGE_IS_POISON), 32))
    yield rewrite(fshl(a, b, k), a, when=k & 31 == 0)
    yield rewrite(fshl(a, b, k), fshr(a, b, -k & 31))
    yield rewrite(fshl(a, a, n), fshr(a, a, -n))
    yield rewrite(fshl(a, b, n), fshr(a >> 1, fshr(a, b, 1), ~n))
    yield rewrite(fshr(a, b, k), b, when=k & 31 == 0)
    # What promoting a narrow value leaves behind.
    yield rewrite(a & k, a, when=k | known_zeros(a) == 0xFFFFFFFF)
    yield rewrite(shl(lshr(a, j), k), a & (-1 << k), when=both(j == k, k < 32))
    yield rewrite(ashr(a & k, m), ashr(a, m), when=both(m < 32, k >> m == 0xFFFFFFFF >> m))
    yield rewrite(ashr(shl(lshr(a, j), k), m), ashr(a << (k - j), m), when=both(j <= k, k <= m, m < 32))


def _products(type: Type) -> Iterator[Rewrite]:
    a, b = variables("a b", type)
    yield rewrite(ops.umul_overflow(a, b), icmp("ne", ops.umul_high(a, b), 0))
    yield rewrite(ops.smul_overflow(a, b), icmp("ne", ops.smul_high(a, b), ashr(a * b, type.bits - 1)))


def rules(target: Target) -> Iterator[Rewrite]:
    for type in (I32, I64):
        yield from _at_any_width(variable("a", type), variable("b", type))
        yield from _products(type)
    yield from _past_32_bits(variable("a", I64), variable("b", I64))
    yield from _dwords()
    wide = variable("wide", I64)
    yield rewrite(ops.trunc(wide), ops.trunc(ops.trunc(wide, type=I32), type=I1), type=I1)
