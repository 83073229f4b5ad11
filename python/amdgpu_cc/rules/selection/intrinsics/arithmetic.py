"""Transcendental functions, division helpers, dot products and bit tricks."""

from __future__ import annotations

from collections.abc import Iterator

from ....targets.intrinsics import BFLOAT_FUNCTIONS, expand_names
from ....targets.processors import Target
from ...ops import intrinsic
from ...patterns import literal, variable, variables
from ...types import F16, F32, F64, I1, I32, I64, struct
from ..machine import M, Selection, instruction, select
from .direct import clamped, direct

a, b, c = variables("a b c", I32)

_OF_EACH_FLOAT = {name: name for name in ("rcp", "rsq", "sqrt", "log", "sin", "cos", "tanh", "fract")} | {
    "exp2": "exp",
    "frexp.mant": "frexp_mant",
    "fmed3": "med3",
    "fmad.ftz": "mad",
    "div.fixup": "div_fixup",
}
_PLAIN = {
    **{f"cube{name}": f"v_cube{name}_f32" for name in ("id", "ma", "sc", "tc")},
    **{f"mul.{kind}24": f"v_mul_{kind}32_{kind}24" for kind in "iu"},
    **{f"mulhi.{kind}24": f"v_mul_hi_{kind}32_{kind}24" for kind in "iu"},
    **{f"{sign}bfe": f"v_bfe_{kind}32" for sign, kind in ("uu", "si")},
    **{
        name: "v_" + name.replace(".", "_")
        for name in expand_names(
            "sad.{u8,hi.u8,u16} msad.u8 {,m}qsad.pk.u16.u8 mqsad.u32.u8 prng.b32 ashr.pk.{i,u}8.i32 "
            "sat.pk4.{i4.i8,u4.u8} perm.pk16.b{4,6,8}.u4 dot4.f32.{fp8,bf8}.{fp8,bf8}"
        )
    },
    "trig.preop": "v_trig_preop_f64",
    "fmul.legacy": "v_mul_dx9_zero_f32",
    "fma.legacy": "v_fma_dx9_zero_f32",
    "perm": "v_perm_b32",
    "alignbyte": "v_alignbyte_b32",
    "lerp": "v_lerp_u8",
    "sffbh": "v_cls_i32",
    "fdot2.f16.f16": "v_dot2_f16_f16",
    "fdot2.bf16.bf16": "v_dot2_bf16_bf16",
    "s.bitreplicate": "s_bitreplicate_b64_b32",
}
_CLAMPED = {
    "fdot2": "v_dot2_f32_f16",
    "fdot2.f32.bf16": "v_dot2_f32_bf16",
    "fdot2c.f32.bf16": "v_dot2_f32_bf16",
    **{f"{sign}dot{n}": f"v_dot{n}_{kind}32_{kind}{32 // n}" for sign, kind in ("uu", "si") for n in (2, 4, 8)},
    **{name: "v_" + name.replace(".", "_") for name in expand_names("add.{min,max}.{i,u}32 pk.add.{min,max}.{i,u}16")},
}


def _floats(target: Target) -> Iterator[Selection]:
    for name in BFLOAT_FUNCTIONS:
        yield from direct(target, f"internal.bf16.{name}", f"v_{_OF_EACH_FLOAT[name]}_bf16")
    for type in (F16, F32, F64):
        x, y, z = variables("x y z", type)
        for name, stem in _OF_EACH_FLOAT.items():
            yield from direct(target, name, f"v_{stem}_{type.name}", type=type)
        yield select(intrinsic("class")(x, a), instruction(f"v_cmp_class_{type.name}")(x, a), type=I1)
        yield select(intrinsic("frexp.exp")(x), instruction(f"v_frexp_exp_i32_{type.name}")(x), type=I32)
        for scales_dividend in (0, 1):
            scaled = instruction(f"v_div_scale_{type.name}")(x if scales_dividend else y, y, x)
            pattern = intrinsic("div.scale")(x, y, literal(scales_dividend, I1))
            yield select(pattern, (scaled, scaled[1]), type=struct(type, I1))
        was_scaled = variable("was_scaled", I1)
        rounded = instruction(f"v_div_fmas_{type.name}")(x, y, z, vcc=was_scaled)
        yield select(intrinsic("div.fmas")(x, y, z, was_scaled), rounded, type=type)


def _dot_products(target: Target) -> Iterator[Selection]:
    for name, row in _CLAMPED.items():
        yield from direct(target, name, row, "012k", clamped)
    for count in (4, 8):
        mixed = f"v_dot{count}_i32_iu{32 // count}"
        yield from direct(
            target, f"sudot{count}", mixed, "k0k12k", lambda p, q, clamp: {"neg": p | q << 1, "clamp": clamp}
        )
        yield from direct(target, f"sdot{count}", mixed, "012k", lambda clamp: {"neg": 3, "clamp": clamp})


def _permutations() -> Iterator[Selection]:
    """Those that need no selector."""
    perm = intrinsic("perm")
    yield select(perm(a, b, 0x05040302), M.v_alignbit_b32(a, b, 16), type=I32)
    for selector, halves in ((0x05040100, "ll"), (0x07060100, "lh"), (0x05040302, "hl"), (0x07060302, "hh")):
        yield select(perm(a, b, selector), instruction(f"s_pack_{halves}_b32_b16")(b, a), type=I32)


def rules(target: Target) -> Iterator[Selection]:
    for family in (_floats(target), _dot_products(target), _permutations()):
        yield from family
    for name, row in _PLAIN.items():
        yield from direct(target, name, row)
    for type in (I32, I64):
        for name in ("quadmask", "wqm"):
            yield from direct(target, f"s.{name}", f"s_{name}_b{type.bits}", type=type)
    yield from direct(target, "bitop3", "v_bitop3_b32", "012k", lambda table: {"bitop3": table})
