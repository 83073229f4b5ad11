"""Float arithmetic and conversions, and packed arithmetic."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from ...targets.processors import Target
from .. import ops
from ..expressions import fact
from ..ops import and_, build, fabs, fadd, fma, fmul, fneg, fpext, fptrunc, fsub, lshr, maxnum, minnum, reinterpret
from ..patterns import Node, Operation, variable, variables
from ..types import F16, F32, F64, I32, V2BF16, V2F16, V2F32, V2F64, V2I16
from .machine import M, Selection, high, instruction, join, low, part, select

a, b, c = variables("a b c")
x, y = variables("x y", I32)

_BINARY = ((fadd, "add"), (fsub, "sub"), (fmul, "mul"), (minnum, "min"), (maxnum, "max"))
_PROPAGATING = ((ops.minimum, "minimum"), (ops.maximum, "maximum"))
_ROUNDING = ((ops.floor, "floor"), (ops.ceil, "ceil"), (ops.ftrunc, "trunc"), (ops.roundeven, "rndne"))
_ONE = F32.encode(1.0)


def _arithmetic() -> Iterator[Selection]:
    for type in (F16, F32, F64):
        suffix = f"f{type.bits}"
        for unit in "sv":
            for operation, name in (*_BINARY, *_PROPAGATING):
                yield select(operation(a, b), instruction(f"{unit}_{name}_{suffix}")(a, b), type=type)
            for operation, name in _ROUNDING:
                yield select(operation(a), instruction(f"{unit}_{name}_{suffix}")(a), type=type)
        yield select(fma(a, b, c), instruction(f"s_fmac_{suffix}")(a, b, c), type=type)
        yield select(fma(a, b, c), instruction(f"v_fma_{suffix}")(a, b, c), type=type)
        yield select(ops.canonicalize(a), instruction(f"v_max_{suffix}")(a, a), type=type)
        exponent = M.v_med3_i32(x, -0x8000, 0x7FFF) if type == F16 else x
        yield select(ops.ldexp(a, x), instruction(f"v_ldexp_{suffix}")(a, exponent), type=type)
        for operation, name in (
            (minnum, "min3"),
            (maxnum, "max3"),
            (ops.minimum, "minimum3"),
            (ops.maximum, "maximum3"),
        ):
            yield select(
                operation(operation(a, b, one_use=True), c), instruction(f"v_{name}_{suffix}")(a, b, c), type=type
            )
    yield select(fsub(a, b), M.v_add_f64(a, b, neg=2), type=F64)


def _signs() -> Iterator[Selection]:
    for type, sign in ((F16, 0x8000), (V2F16 | V2BF16, 0x80008000), (F32, 1 << 31), (F64, 1 << 31), (V2F32, 1 << 31)):
        for pattern, name, bits in ((fneg(a), "xor", sign), (fabs(a), "and", ~sign), (fneg(fabs(a)), "or", sign)):
            for unit in "sv":
                word = instruction(f"{unit}_{name}_b32")
                if type.bits <= 32:
                    yield select(pattern, word(bits, a), type=type)
                else:
                    yield select(
                        pattern, join(low(a) if type == F64 else word(bits, low(a)), word(bits, high(a))), type=type
                    )


def _wide_negation() -> Iterator[Selection]:
    for unit in "sv":
        flipped = (instruction(f"{unit}_xor_b32")(1 << 31, part(a, dword)) for dword in (1, 3))
        yield select(fneg(a), join(part(a, 0), next(flipped), part(a, 2), next(flipped)), type=V2F64)


def _conversions() -> Iterator[Selection]:
    kinds = ((ops.sitofp, ops.fptosi, "i"), (ops.uitofp, ops.fptoui, "u"))
    for unit, type, (to_float, to_int, kind) in itertools.product("sv", (F32, F64), kinds):
        source = variable("source", type)
        yield select(to_float(x), instruction(f"{unit}_cvt_f{type.bits}_{kind}32")(x), type=type)
        yield select(to_int(source), instruction(f"{unit}_cvt_{kind}32_f{type.bits}")(source), type=I32)
    for unit, (narrow, wide) in itertools.product("sv", ((F16, F32), (F32, F64))):
        for operation, old, new in ((fpext, narrow, wide), (fptrunc, wide, narrow)):
            source = variable("source", old)
            yield select(operation(source), instruction(f"{unit}_cvt_f{new.bits}_f{old.bits}")(source), type=new)
    for to_float in (ops.sitofp, ops.uitofp):
        yield select(to_float(and_(x, 255)), M.v_cvt_f32_ubyte0(x), type=F32)
        for byte in (1, 2, 3):
            field = lshr(x, 24) if byte == 3 else and_(lshr(x, 8 * byte), 255)
            yield select(to_float(field), instruction(f"v_cvt_f32_ubyte{byte}")(x), type=F32)


def _upper_half(dword: Node) -> Node:
    return reinterpret(lshr(dword, 16), type=F16)


def _mixed(target: Target) -> Iterator[Selection]:
    """A half widens exactly, so these round as the separate instructions would."""
    halves = variables("d e f", F16)
    for widened in itertools.product((True, False), repeat=3):
        if any(widened) and widened[:2] != (False, True):
            sources = [
                half if is_half else plain for half, plain, is_half in zip(halves, (a, b, c), widened, strict=True)
            ]
            pattern = fma(*(fpext(it) if is_half else it for it, is_half in zip(sources, widened, strict=True)))
            mask = sum(is_half << index for index, is_half in enumerate(widened))
            yield select(pattern, M.v_fma_mix_f32(*sources, op_sel_hi=mask), type=F32)
    first, second = (fpext(half, one_use=True) for half in halves[:2])
    yield select(fmul(first, second), M.v_fma_mix_f32(*halves[:2], 0, op_sel_hi=3, neg=4), type=F32)
    yield select(fmul(first, b), M.v_fma_mix_f32(halves[0], b, 0, op_sel_hi=1, neg=4), type=F32)
    yield select(fadd(first, second), M.v_fma_mix_f32(halves[0], _ONE, halves[1], op_sel_hi=5), type=F32)
    yield select(fadd(first, b), M.v_fma_mix_f32(halves[0], _ONE, b, op_sel_hi=1), type=F32)
    yield select(fsub(first, b), M.v_fma_mix_f32(halves[0], _ONE, b, op_sel_hi=1, neg=4), type=F32)
    yield select(fpext(_upper_half(x)), M.s_cvt_hi_f32_f16(x), type=F32)
    if target.processor.has("sdwa"):
        yield select(fpext(_upper_half(x)), M.v_cvt_f32_f16(x, form="sdwa", src0_sel=5), type=F32)


def _packing() -> Iterator[Selection]:
    for is_upper in itertools.product((False, True), repeat=2):
        sources = [dword if upper else half for dword, half, upper in zip((x, y), (a, b), is_upper, strict=True)]
        pattern = build(*(_upper_half(it) if upper else it for it, upper in zip(sources, is_upper, strict=True)))
        letters = "".join("lh"[upper] for upper in is_upper)
        yield select(pattern, instruction(f"s_pack_{letters}_b32_b16")(*sources), type=V2F16)
        if not any(is_upper):
            # This one treats its operands as floats, so it takes only those that arithmetic has made.
            yield select(pattern, M.v_pack_b32_f16(a, b), type=V2F16, when=[fact("canonical", a), fact("canonical", b)])
        selector = 0x05040100 + 0x0202 * is_upper[0] + 0x02020000 * is_upper[1]
        yield select(pattern, M.v_perm_b32(sources[1], sources[0], selector), type=V2F16)


def _packed() -> Iterator[Selection]:
    for type, suffix in ((V2F16, "f16"), (V2BF16, "bf16"), (V2F32, "f32"), (V2F64, "f64")):
        for operation, name in (*_BINARY, *_PROPAGATING):
            yield select(operation(a, b), instruction(f"v_pk_{name}_{suffix}")(a, b), type=type)
        yield select(fsub(a, b), instruction(f"v_pk_add_{suffix}")(a, b, neg=2, neg_hi=2), type=type)
        yield select(fma(a, b, c), instruction(f"v_pk_fma_{suffix}")(a, b, c), type=type)
        yield select(ops.canonicalize(a), instruction(f"v_pk_max_{suffix}")(a, a), type=type)
    integer: dict[Operation, str] = {ops.add: "add_u", ops.sub: "sub_i", ops.mul: "mul_lo_u", ops.smin: "min_i"}
    integer |= {ops.smax: "max_i", ops.umin: "min_u", ops.umax: "max_u"}
    saturating = {ops.uadd_sat: "add_u", ops.usub_sat: "sub_u", ops.sadd_sat: "add_i", ops.ssub_sat: "sub_i"}
    for operation, name in (integer | saturating).items():
        yield select(
            operation(a, b), instruction(f"v_pk_{name}16")(a, b, clamp=int(operation in saturating)), type=V2I16
        )
    for operation, name in ((ops.shl, "lshlrev_b"), (lshr, "lshrrev_b"), (ops.ashr, "ashrrev_i")):
        yield select(operation(a, b), instruction(f"v_pk_{name}16")(b, a), type=V2I16)
    yield select(ops.add(ops.mul(a, b, one_use=True), c), M.v_pk_mad_u16(a, b, c), type=V2I16)
    for operation, unit in itertools.product((and_, ops.or_, ops.xor), "sv"):
        yield select(operation(a, b), instruction(f"{unit}_{operation.op}_b32")(a, b), type=V2I16)


def rules(target: Target) -> Iterator[Selection]:
    for family in (_arithmetic(), _signs(), _wide_negation(), _conversions(), _mixed(target), _packing(), _packed()):
        yield from family
