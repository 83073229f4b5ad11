"""Comparisons, booleans and choices. A boolean is a lane mask, whose bits for inactive lanes mean nothing."""

from __future__ import annotations

from collections.abc import Iterator

from ...targets.processors import Target
from .. import ops
from ..expressions import is_power_of_two
from ..ops import and_, fcmp, icmp, is_fpclass, or_, sext, trunc, xor, zext
from ..patterns import constants, variables
from ..types import B16, B32, B64, F16, F32, F64, I1, I32, I64
from .machine import M, Selection, high, instruction, join, low, select, test

a, b = variables("a b")
p, q, r = variables("p q r", I1)
x, y = variables("x y", I32)
(k,) = constants("k")

_INTEGER = {"eq": "eq_u", "ne": "ne_u"} | {
    sign + relation: f"{relation}_{kind}" for sign, kind in ("uu", "si") for relation in ("gt", "ge", "lt", "le")
}
_FLOAT = dict(
    pair.split("=")
    for pair in [
        "oeq=eq",
        "ogt=gt",
        "oge=ge",
        "olt=lt",
        "ole=le",
        "one=lg",
        "ord=o",
        "uno=u",
        "ueq=nlg",
        "ugt=nle",
        "uge=nlt",
        "ult=nge",
        "ule=ngt",
        "une=neq",
    ]
)


def _comparisons() -> Iterator[Selection]:
    for type in (B32, B64):
        left, right = variables("left right", type)
        for predicate, stem in _INTEGER.items():
            name = f"cmp_{stem}{type.bits}"
            yield select(icmp(predicate, left, right), instruction(f"v_{name}")(left, right))
            yield test(icmp(predicate, left, right), instruction(f"s_{name}".replace("_ne_", "_lg_"))(left, right))
    for type in (F16, F32, F64):
        left, right = variables("left right", type)
        for predicate, stem in _FLOAT.items():
            yield select(fcmp(predicate, left, right), instruction(f"v_cmp_{stem}_f{type.bits}")(left, right))
            yield test(fcmp(predicate, left, right), instruction(f"s_cmp_{stem}_f{type.bits}")(left, right))
        yield select(is_fpclass(left, x), instruction(f"v_cmp_class_f{type.bits}")(left, x))
    for predicate, name in (("eq", "s_bitcmp0_b32"), ("ne", "s_bitcmp1_b32")):
        bit = instruction(name)(x, k.trailing_zeros())
        yield test(icmp(predicate, and_(x, k, one_use=True), 0), bit, when=is_power_of_two(k))
    yield test(trunc(x), M.s_bitcmp1_b32(x, 0))
    yield select(trunc(x), M.v_cmp_eq_u32(1, M.v_and_b32(1, x)), type=I1)
    yield test(ops.uadd_overflow(x, y), M.s_add_u32(x, y))
    yield test(ops.usub_overflow(x, y), M.s_cmp_lt_u32(x, y))
    yield select(ops.uadd_overflow(x, y), M.v_add_co_u32(x, y)[1])
    yield select(ops.usub_overflow(x, y), M.v_cmp_lt_u32(x, y))


def _logic() -> Iterator[Selection]:
    for operation, inverse in ((and_, "nand"), (or_, "nor"), (xor, "xnor")):
        yield select(operation(p, q), instruction(f"s_{operation.op}_mask")(p, q))
        yield select(xor(operation(p, q, one_use=True), 1), instruction(f"s_{inverse}_mask")(p, q))
    yield select(xor(p, 1), M.s_not_mask(p))
    yield select(and_(p, xor(q, 1)), M.s_and_not1_mask(p, q))
    yield select(or_(p, xor(q, 1)), M.s_or_not1_mask(p, q))
    yield select(icmp("eq", p, q), M.s_xnor_mask(p, q))
    yield select(icmp("ne", p, q), M.s_xor_mask(p, q))
    yield select(ops.select(p, q, r), M.s_or_mask(M.s_and_mask(p, q), M.s_and_not1_mask(r, p)), type=I1)


def _choices() -> Iterator[Selection]:
    for condition, (if_true, if_false) in ((p, (a, b)), (xor(p, 1), (b, a))):
        choice = ops.select(condition, a, b)
        yield select(choice, M.s_cselect_b32(if_true, if_false, test=p), type=B16 | B32)
        yield select(choice, M.v_cndmask_b32(if_false, if_true, p), type=B16 | B32)
        yield select(choice, M.s_cselect_b64(if_true, if_false, test=p), type=B64)
        yield select(
            choice, join(*(M.v_cndmask_b32(half(if_false), half(if_true), p) for half in (low, high))), type=B64
        )
    for extend, value in ((zext, 1), (sext, -1)):
        for condition, (on, off) in ((p, (value, 0)), (xor(p, 1), (0, value))):
            for word in (M.s_cselect_b32(on, off, test=p), M.v_cndmask_b32(off, on, p)):
                yield select(extend(condition), word, type=I32)
                yield select(extend(condition), join(word, word if value < 0 else 0), type=I64)


def rules(target: Target) -> Iterator[Selection]:
    for family in (_comparisons, _logic, _choices):
        yield from family()
