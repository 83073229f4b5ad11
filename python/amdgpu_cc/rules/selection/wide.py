"""64-bit integers and pointers."""

from __future__ import annotations

from collections.abc import Iterator

from ...targets.processors import Target
from ..expressions import Expr, fact, fits_signed, fits_unsigned, known_zeros, signed
from ..ops import add, and_, ashr, concat, lshr, mul, or_, ptradd, sext, shl, sub, trunc, xor, zext
from ..patterns import Constant, Node, constants, variable, variables
from ..types import B64, I32, I64, V2I64
from .machine import M, Machine, Result, Selection, Source, high, instruction, join, low, select

a, b, n = variables("a b n")
x, y = variables("x y", I32)
wide = variable("wide", I64)
(k,) = constants("k")


def scalar_sum(left: Source, right: Source) -> list[Result]:
    """Each way to add, the best first."""
    return [
        M.s_add_nc_u64(left, right),
        join(M.s_add_u32(low(left), low(right)), M.s_addc_u32(high(left), high(right))),
    ]


def carry_chain(name: str, left: Source, right: Source) -> Machine:
    first = instruction(f"v_{name}_co_u32")(low(left), low(right))
    return join(first, instruction(f"v_{name}_co_ci_u32")(high(left), high(right), first[1]))


def vector_sum(left: Source, right: Source) -> list[Result]:
    return [M.v_add_nc_u64(left, right), M.v_lshl_add_u64(left, 0, right), carry_chain("add", left, right)]


def _pair(pattern: Node, result: Result, *when: Expr) -> Selection:
    return select(pattern, result, type=B64 if pattern.op == "ptradd" else I64, when=when)


def _products() -> Iterator[tuple[Node, Source, Source, str, tuple[Expr, ...]]]:
    """Each form of a product of two dwords: the pattern, the factors, their kind and guards."""
    for extend, kind, fits in ((zext, "u", fits_unsigned), (sext, "i", fits_signed)):
        yield mul(extend(x), extend(y)), x, y, kind, ()
        factor: Constant | Expr = k if kind == "u" else signed(k) & 0xFFFFFFFF
        yield mul(extend(x), k), x, factor, kind, (fits(k, 32),)
    for kind, fits in (("u", fits_unsigned), ("i", fits_signed)):
        yield mul(a, b), low(a), low(b), kind, (fits(a, 32), fits(b, 32))


def _multiplication(target: Target) -> Iterator[Selection]:
    for product, left, right, kind, guards in _products():
        multiply_add = instruction(f"v_mad_{kind}64_{kind}32")
        upper = instruction(f"s_mul_hi_{kind}32")(left, right)
        yield _pair(product, join(M.s_mul_i32(left, right), upper), *guards)
        yield _pair(product, multiply_add(left, right, 0), *guards)
    # A copy out of a divergent loop can hide that a factor is narrow.
    lowest = M.v_mad_u64_u32(low(a), low(b), 0)
    crossed = M.v_mul_lo_u32(high(a), low(b)), M.v_mul_lo_u32(low(a), high(b))
    yield select(mul(a, b), join(low(lowest), M.v_add3_u32(high(lowest), *crossed)), type=I64, priority=-1)
    for outer in (add, ptradd):
        for product, left, right, kind, guards in _products():
            product.one_use, addend = True, variable("addend")
            fused = instruction(f"v_mad_{kind}64_{kind}32")(left, right, addend)
            yield _pair(outer(addend, product), fused, fact("in_vgprs", product), *guards)
        scaled = shl(wide, k, one_use=True)
        yield _pair(outer(a, scaled), M.v_lshl_add_u64(wide, k, a), k <= 4, fact("in_vgprs", scaled))
        # One slow instruction for an extension, a shift that is as slow, and two additions.
        for extend, kind in ((zext, "u"), (sext, "i")) if not target.processor.descends_from("gfx942") else ():
            scaled = shl(extend(x), k, one_use=True)
            fused = instruction(f"v_mad_{kind}64_{kind}32")(x, 1 << k, a)
            yield _pair(outer(a, scaled), fused, k < 31, fact("in_vgprs", scaled))


def _shifts() -> Iterator[Selection]:
    for operation, stem, kind in ((shl, "lshl", "b"), (lshr, "lshr", "b"), (ashr, "ashr", "i")):
        yield _pair(operation(a, x), instruction(f"s_{stem}_{kind}64")(a, x))
        yield _pair(operation(a, x), instruction(f"v_{stem}rev_{kind}64")(x, a))
    # A shift that stays within the low half, or leaves only one half.
    stays_low = known_zeros(a) >> (32 - k) == (1 << (32 + k)) - 1
    yield _pair(shl(a, k), join(M.s_lshl_b32(low(a), k), 0), k < 32, stays_low)
    yield _pair(shl(a, k), join(M.v_lshlrev_b32(k, low(a)), 0), k < 32, stays_low)
    yield _pair(shl(a, k), join(0, M.v_lshlrev_b32(k - 32, low(a))), k.between(33, 63))
    yield _pair(lshr(a, k), join(M.v_lshrrev_b32(k - 32, high(a)), 0), k.between(33, 63))
    yield select(shl(a, 32), join(0, low(a)), type=I64, priority=200)
    yield select(lshr(a, 32), join(high(a), 0), type=I64, priority=200)
    for shift in (lshr, ashr):
        yield select(
            trunc(shift(wide, k, one_use=True)),
            M.v_alignbit_b32(high(wide), low(wide), k),
            type=I32,
            when=[k < 32, fact("in_vgprs", wide)],
        )


def _packed() -> Iterator[Selection]:
    yield select(add(a, b), M.v_pk_add_nc_u64(a, b), type=V2I64)
    yield select(sub(a, b), M.v_pk_sub_nc_u64(a, b), type=V2I64)
    # There is no packed shift, so lowering has taken this one apart.
    upper, (j,) = variable("upper", I64), constants("j")
    shifted = concat(shl(wide, k, one_use=True), shl(upper, j, one_use=True), one_use=True)
    fused = M.v_pk_lshl_add_u64(join(wide, upper), join(k & 7, j & 7), a)
    yield select(add(a, shifted), fused, type=V2I64, when=[k <= 4, j <= 4])


def rules(target: Target) -> Iterator[Selection]:
    for outer in (add, ptradd):
        yield from (_pair(outer(a, b), result) for result in (*scalar_sum(a, b), *vector_sum(a, b)))
    yield _pair(sub(a, b), M.s_sub_nc_u64(a, b))
    yield _pair(sub(a, b), join(M.s_sub_u32(low(a), low(b)), M.s_subb_u32(high(a), high(b))))
    yield _pair(sub(a, b), M.v_sub_nc_u64(a, b))
    yield _pair(sub(a, b), carry_chain("sub", a, b))
    for operation in (and_, or_, xor):
        half = instruction(f"v_{operation.op}_b32")
        yield _pair(operation(a, b), instruction(f"s_{operation.op}_b64")(a, b))
        yield _pair(operation(a, b), join(half(low(a), low(b)), half(high(a), high(b))))
    yield _pair(zext(x), join(x, 0))
    yield select(sext(x), join(x, 0), type=I64, when=fits_unsigned(x, 31), priority=200)
    yield _pair(sext(x), join(x, M.s_ashr_i32(x, 31)))
    yield _pair(sext(x), join(x, M.v_ashrrev_i32(31, x)))
    yield select(trunc(wide), low(wide), type=I32)
    yield from _packed()
    yield from _multiplication(target)
    yield from _shifts()
