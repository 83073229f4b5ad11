"""32-bit integer arithmetic."""

from __future__ import annotations

from collections.abc import Iterator

from ...targets.processors import Target
from .. import ops
from ..expressions import Expr, both, either, fact, fits_signed, fits_unsigned, is_power_of_two, known_zeros, signed
from ..ops import add, and_, ashr, lshr, mul, or_, ptradd, sext, shl, smax, smin, sub, umax, umin, xor, zext
from ..patterns import Flag, Node, Operation, constants, variable, variables
from ..types import B32, I1, I32
from .machine import OFF, M, Result, Selection, instruction, join, low, select

a, b, c, n = variables("a b c n")
condition = variable("condition", I1)
k, j = constants("k j")

_PLAIN: list[tuple[Operation, str, str]] = [
    (add, "s_add_i32", "v_add_nc_u32"),
    (ptradd, "s_add_i32", "v_add_nc_u32"),
    (sub, "s_sub_i32", "v_sub_nc_u32"),
    (mul, "s_mul_i32", "v_mul_lo_u32"),
    (ops.umul_high, "s_mul_hi_u32", "v_mul_hi_u32"),
    (ops.smul_high, "s_mul_hi_i32", "v_mul_hi_i32"),
    (and_, "s_and_b32", "v_and_b32"),
    (or_, "s_or_b32", "v_or_b32"),
    (xor, "s_xor_b32", "v_xor_b32"),
    (smin, "s_min_i32", "v_min_i32"),
    (smax, "s_max_i32", "v_max_i32"),
    (umin, "s_min_u32", "v_min_u32"),
    (umax, "s_max_u32", "v_max_u32"),
]
_UNARY: list[tuple[Operation, str, str]] = [
    (ops.bitreverse, "s_brev_b32", "v_bfrev_b32"),
    (ops.ctlz, "s_clz_i32_u32", "v_clz_i32_u32"),
    (ops.cttz, "s_ctz_i32_b32", "v_ctz_i32_b32"),
]


def _word(pattern: Node, result: Result, *when: Expr) -> Selection:
    return select(pattern, result, type=B32 if pattern.op == "ptradd" else I32, when=when)


def _fused(outer: Operation, inner: Node, other: Node, result: Result, *when: Expr) -> Iterator[Selection]:
    """One vector instruction for two. What the scalar unit can do is left to it."""
    inner.one_use = True
    guards = (fact("in_vgprs", inner), *when)
    yield _word(outer(inner, other), result, *guards)
    if outer is add:
        yield _word(ptradd(other, inner), result, *guards)
        yield _word(or_(inner, other, flags=Flag.DISJOINT), result, *guards)


def _single() -> Iterator[Selection]:
    for operation, *names in _PLAIN:
        yield from (_word(operation(a, b), instruction(name)(a, b)) for name in names)
    for operation, *names in _UNARY:
        yield from (_word(operation(a), instruction(name)(a)) for name in names)
    for operation, stem, kind in ((shl, "lshl", "b"), (lshr, "lshr", "b"), (ashr, "ashr", "i")):
        for count, guards in ((n, ()), (and_(n, k), (k & 31 == 31,))):
            yield _word(operation(a, count), instruction(f"s_{stem}_{kind}32")(a, n), *guards)
            yield _word(operation(a, count), instruction(f"v_{stem}rev_{kind}32")(n, a), *guards)
    yield _word(ops.ctpop(a), M.s_bcnt1_i32_b32(a))
    yield _word(ops.ctpop(a), M.v_bcnt_u32_b32(a, 0))
    yield _word(ops.fshr(a, b, k), low(M.s_lshr_b64(join(b, a), k & 31)))
    yield _word(ops.fshr(a, b, n), M.v_alignbit_b32(a, b, n))
    yield _word(xor(a, -1), M.s_not_b32(a))
    yield _word(xor(a, -1), M.v_not_b32(a))
    # The negated constant needs no literal.
    yield _word(add(a, k), M.v_sub_nc_u32(a, -signed(k)), signed(k).between(-64, -17))
    yield _word(mul(a, b), M.v_mul_u32_u24(a, b), fits_unsigned(a, 24), fits_unsigned(b, 24))
    yield _word(mul(a, b), M.v_mul_i32_i24(a, b), fits_signed(a, 24), fits_signed(b, 24))
    yield _word(ops.umul_high(a, b), M.v_mul_hi_u32_u24(a, b), fits_unsigned(a, 24), fits_unsigned(b, 24))


def _saturating() -> Iterator[Selection]:
    yield _word(ops.uadd_sat(a, b), M.s_add_i32(M.s_min_u32(a, M.s_not_b32(b)), b))
    yield _word(ops.usub_sat(a, b), M.s_sub_i32(M.s_max_u32(a, b), b))
    yield _word(ops.uadd_sat(a, b), M.v_add_nc_u32(a, b, clamp=1))
    yield _word(ops.usub_sat(a, b), M.v_sub_nc_u32(a, b, clamp=1))
    yield _word(ops.sadd_sat(a, b), M.v_add_nc_i32(a, b, clamp=1))
    yield _word(ops.ssub_sat(a, b), M.v_sub_nc_i32(a, b, clamp=1))


def _scalar_pairs() -> Iterator[Selection]:
    for operation, name in ((and_, "and"), (or_, "or")):
        yield _word(operation(a, xor(b, -1, one_use=True)), instruction(f"s_{name}_not1_b32")(a, b))
    for operation, name in ((and_, "nand"), (or_, "nor"), (xor, "xnor")):
        yield _word(xor(operation(a, b, one_use=True), -1), instruction(f"s_{name}_b32")(a, b))
    for count in range(1, 5):
        for outer in (add, ptradd):
            yield _word(outer(b, shl(a, count, one_use=True)), instruction(f"s_lshl{count}_add_u32")(a, b))
    yield _word(smax(a, sub(0, a)), M.s_abs_i32(a))
    for bits in (8, 16):
        yield _word(ashr(shl(a, 32 - bits), 32 - bits), instruction(f"s_sext_i32_i{bits}")(a))


def _bit_fields() -> Iterator[Selection]:
    size = k.bit_length()
    is_field = both(is_power_of_two(k + 1), j + size < 32)
    for shift in (lshr, ashr):
        yield _word(and_(shift(a, j, one_use=True), k), M.s_bfe_u32(a, j | size << 16), is_field)
        yield _word(and_(shift(a, j, one_use=True), k), M.v_bfe_u32(a, j, size), is_field)
    for shift, kind in ((lshr, "u"), (ashr, "i")):
        field, is_inside = shift(shl(a, j, one_use=True), k), both(j <= k, k.between(1, 31))
        yield _word(field, instruction(f"s_bfe_{kind}32")(a, k - j | (32 - k) << 16), is_inside)
        yield _word(field, instruction(f"v_bfe_{kind}32")(a, k - j, 32 - k), is_inside)
    inner = and_(a, k, one_use=True)
    is_top_of_field = both(is_power_of_two((k >> j) + 1), j.between(1, 31))
    yield _word(lshr(inner, j), M.v_bfe_u32(a, j, (k >> j).bit_length()), is_top_of_field, fact("in_vgprs", inner))
    yield _word(and_(lshr(a, n, one_use=True), k), M.v_bfe_u32(a, n, size), is_power_of_two(k + 1), size < 32)
    yield _word(or_(and_(a, c, one_use=True), and_(b, xor(c, -1), one_use=True)), M.v_bfi_b32(c, a, b))
    yield _word(xor(and_(xor(a, b, one_use=True), c, one_use=True), b), M.v_bfi_b32(c, a, b))
    covers_all = either(k ^ j == 0xFFFFFFFF, both(k & j == 0, k | j | known_zeros(b) == 0xFFFFFFFF))
    yield _word(or_(and_(a, k, one_use=True), and_(b, j, one_use=True)), M.v_bfi_b32(k, a, b), covers_all)
    inverse = xor(b, -1, one_use=True)
    yield _word(and_(a, inverse), M.v_bfi_b32(b, 0, a), fact("in_vgprs", inverse))
    yield _word(or_(a, inverse), M.v_bfi_b32(b, a, -1), fact("in_vgprs", inverse))
    yield _word(xor(xor(a, b, one_use=True), -1), M.v_xnor_b32(a, b))


def _vector_pairs() -> Iterator[Selection]:
    yield from _fused(xor, xor(a, b), c, M.v_xor3_b32(a, b, c))
    for fits, kind in ((fits_unsigned, "u"), (fits_signed, "i")):
        multiply_add = instruction(f"v_mad_{kind}32_{kind}24")(a, b, c)
        yield from _fused(add, mul(a, b), c, multiply_add, fits(a, 24), fits(b, 24))
    yield from _fused(add, mul(a, b), c, M.v_mad_u32(a, b, c))
    yield from _fused(add, mul(a, b), c, low(M.v_mad_u64_u32(a, b, join(c, OFF))))
    yield from _fused(add, shl(a, n), c, M.v_lshl_add_u32(a, n, c))
    yield from _fused(add, add(a, b), c, M.v_add3_u32(a, b, c))
    yield from _fused(add, or_(a, b, flags=Flag.DISJOINT), c, M.v_add3_u32(a, b, c))
    yield from _fused(add, xor(a, b), c, M.v_xad_u32(a, b, c))
    yield from _fused(add, ops.ctpop(a), c, M.v_bcnt_u32_b32(a, c))
    yield from _fused(shl, add(a, b), n, M.v_add_lshl_u32(a, b, n))
    yield from _fused(shl, or_(a, b, flags=Flag.DISJOINT), n, M.v_add_lshl_u32(a, b, n))
    yield from _fused(or_, shl(a, n), c, M.v_lshl_or_b32(a, n, c))
    yield from _fused(or_, and_(a, b), c, M.v_and_or_b32(a, b, c))
    yield from _fused(or_, or_(a, b), c, M.v_or3_b32(a, b, c))
    inner = ptradd(a, b, one_use=True)
    yield _word(ptradd(inner, c), M.v_add3_u32(a, b, c), fact("in_vgprs", inner))
    for lesser, greater, kind, value in ((smin, smax, "i", signed), (umin, umax, "u", lambda constant: constant)):
        median = instruction(f"v_med3_{kind}32")
        yield _word(lesser(greater(a, j, one_use=True), k), median(a, j, k), value(j) <= value(k))
        yield _word(greater(lesser(a, k, one_use=True), j), median(a, j, k), value(j) <= value(k))
        yield from _fused(lesser, lesser(a, b), c, instruction(f"v_min3_{kind}32")(a, b, c))
        yield from _fused(greater, greater(a, b), c, instruction(f"v_max3_{kind}32")(a, b, c))
    for outer, extension, name in ((add, zext, "add"), (sub, sext, "add"), (sub, zext, "sub"), (add, sext, "sub")):
        carry = extension(condition, one_use=True)
        yield _word(outer(a, carry), instruction(f"v_{name}_co_ci_u32")(a, 0, condition), fact("in_vgprs", carry))


def rules(target: Target) -> Iterator[Selection]:
    for family in (_single, _saturating, _scalar_pairs, _bit_fields, _vector_pairs):
        yield from family()
