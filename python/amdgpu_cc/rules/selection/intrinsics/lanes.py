"""Votes, and moves between lanes. Lowering has cut wider data into dwords."""

from __future__ import annotations

from collections.abc import Iterator

from ....targets.processors import Target
from ... import ops
from ...expressions import fact
from ...ops import intrinsic
from ...patterns import Node, Operation, any_value, constants, literal, undef, variable, variables
from ...types import B32, F32, I1, I32, int_type, struct
from ..machine import EXEC, M0, M, Selection, instruction, select, to_sgprs
from .direct import direct

x, old, other = variables("x old other", B32)
lane = variable("lane", I32)
control, rows, banks, bound, inactive = constants("control rows banks bound inactive")

_UPDATE_DPP = intrinsic("update.dpp")
#: Operations whose first operand can come from another lane.
_WITH_DPP: list[tuple[Operation, str]] = [
    *((operation, f"v_{name}_f32") for operation, name in ((ops.fadd, "add"), (ops.fmul, "mul"))),
    *((operation, f"v_{name}_f32") for operation, name in ((ops.minnum, "min"), (ops.maxnum, "max"))),
    *((operation, f"v_{operation.op}_b32") for operation in (ops.and_, ops.or_, ops.xor)),
    *((ops.smin, "v_min_i32"), (ops.smax, "v_max_i32"), (ops.umin, "v_min_u32"), (ops.umax, "v_max_u32")),
    (ops.add, "v_add_nc_u32"),
]


def _votes(target: Target) -> Iterator[Selection]:
    ballot, mask_type, condition = intrinsic("ballot"), int_type(target.wave_size), variable("condition", I1)
    yield select(ballot(literal(1, I1)), M.s_mov_mask(EXEC), type=mask_type)
    yield select(ballot(condition), condition, type=mask_type, when=fact("exact_mask", condition), priority=200)
    yield select(ballot(condition), M.s_and_mask(condition, EXEC), type=mask_type)
    yield select(intrinsic("inverse.ballot")(mask := variable("mask", mask_type)), M.s_mov_mask(mask), type=I1)
    for half in ("lo", "hi"):
        yield from direct(target, f"mbcnt.{half}", f"v_mbcnt_{half}_u32_b32")


def _single_lanes(target: Target) -> Iterator[Selection]:
    yield select(intrinsic("readfirstlane")(x), to_sgprs(x), type=B32)
    (number,) = constants("number", I32)
    yield select(intrinsic("readlane")(x, number), M.v_readlane_b32(x, number % target.wave_size), type=B32)
    yield select(intrinsic("readlane")(x, lane), M.v_readlane_b32(x, lane), type=B32)
    write = intrinsic("writelane")
    yield select(write(x, number, old), M.v_writelane_b32(x, number % target.wave_size, old), type=B32)
    if target.processor.descends_from("gfx10"):
        yield select(write(x, lane, old), M.v_writelane_b32(x, lane, old), type=B32)
    else:
        # M0 does not count towards the one scalar operand that the instruction may have.
        yield select(write(x, lane, old), M.v_writelane_b32(x, M0, old, m0=lane), type=B32)


def _dpp(target: Target) -> Iterator[Selection]:
    def moved(one_use: bool = False) -> Node:
        return _UPDATE_DPP(any_value, x, control, 15, 15, 1, type=B32, one_use=one_use)

    whole = {"form": "dpp", "dpp_ctrl": control, "bound_ctrl": 1}
    masked = {"form": "dpp", "dpp_ctrl": control, "row_mask": rows, "bank_mask": banks, "bound_ctrl": bound}
    # With all rows and banks on and zeros for absent lanes, every lane is written.
    yield select(moved(), M.v_mov_b32(x, **whole))
    yield select(_UPDATE_DPP(undef(), x, control, rows, banks, bound), M.v_mov_b32(x, **masked), type=B32)
    yield select(_UPDATE_DPP(old, x, control, rows, banks, bound), M.v_mov_b32(x, old, **masked), type=B32)
    for operation, name in _WITH_DPP:
        pattern = operation(moved(one_use=True), other)
        yield select(pattern, instruction(name)(x, other, **whole), type=F32 if name.endswith("f32") else I32)
    if target.processor.has("dpp8"):
        yield select(intrinsic("mov.dpp8")(x, control), M.v_mov_b32(x, form="dpp8", dpp_ctrl=control), type=B32)


def _permutes(target: Target) -> Iterator[Selection]:
    (offset,) = constants("offset", I32)
    for name in ("permute", "bpermute", "bpermute.fi.b32"):
        row = "ds_" + name.removesuffix(".b32").replace(".", "_") + "_b32"
        yield from direct(target, f"ds.{name}", row)
        pattern = intrinsic(f"ds.{name}")(ops.add(lane, offset), x)
        yield select(pattern, instruction(row)(lane, x, offset=offset), type=B32, when=offset < 1 << 16)
    yield from direct(target, "ds.swizzle", "ds_swizzle_b32", "0k", lambda pattern: {"offset": pattern & 0xFFFF})
    # On gfx10 and gfx11, a permutation reaches only its own 32 lanes.
    if target.wave_size == 32 or target.processor.pick(gfx9=True, gfx10=False, gfx12=True):
        yield select(intrinsic("wave.shuffle")(x, lane), M.ds_bpermute_b32(M.v_lshlrev_b32(2, lane), x), type=B32)
    for name in ("permlane16", "permlanex16"):
        yield from direct(target, name, f"v_{name}_b32", "3012kk", lambda fi, zero: {"op_sel": fi | zero << 1})
        yield from direct(
            target, f"{name}.var", f"v_{name}_var_b32", "201kk", lambda fi, zero: {"op_sel": fi | zero << 1}
        )
    for name in ("permlane64", "permlane.bcast", "permlane.up", "permlane.down", "permlane.xor", "permlane.idx.gen"):
        yield from direct(target, name, f"v_{name.replace('.', '_')}_b32")
    for size in (16, 32):
        swap = instruction(f"v_permlane{size}_swap_b32")(old, x, op_sel=inactive | bound << 1)
        pattern = intrinsic(f"permlane{size}.swap")(old, x, inactive, bound)
        yield select(pattern, (swap, swap[1]), type=struct(I32, I32))


def rules(target: Target) -> Iterator[Selection]:
    for family in (_votes(target), _single_lanes(target), _dpp(target), _permutes(target)):
        yield from family
