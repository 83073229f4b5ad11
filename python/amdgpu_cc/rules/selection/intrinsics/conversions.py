"""Conversions that pack, scale, round stochastically or have formats of 8 bits and fewer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ....targets.intrinsics import expand_names
from ....targets.processors import Target
from ...expressions import Expr
from ...ops import build, fptrunc, intrinsic
from ...patterns import Node, variables
from ...types import F16, F32, I32, V2F16
from ..machine import M, Selection, select
from .direct import Modifiers, direct

_RENAMED = {
    "cvt.pkrtz": "v_cvt_pk_rtz_f16_f32",
    **{f"cvt.pknorm.{kind}16": f"v_cvt_pk_norm_{kind}16_f32" for kind in "iu"},
    **{f"cvt.pk.{kind}16": f"v_cvt_pk_{kind}16_{kind}32" for kind in "iu"},
    "internal.round.pk.bf16": "v_cvt_pk_bf16_f32",
}


def _op_sel(shift: int) -> Modifiers:
    return lambda place: {"op_sel": place << shift}


def _families(target: Target) -> Iterator[tuple[str, str, Modifiers | None]]:
    """Intrinsics that are named as their instructions, with the order of their operands and their modifiers."""
    yield "pk.u8.f32 off.f32.i4 pk.{fp8,bf8}.f16 pk.f16.{fp8,bf8} sr.pk.{f16,bf16}.f32", "", None
    yield "scalef32.{,sr.}pk8.{fp8,bf8,fp4}.{f32,f16,bf16} scalef32.2xpk16.{fp6,bf6}.f32", "", None
    yield "scalef32.{,sr.}pk{16,32}.{fp6,bf6}.{f32,f16,bf16} scalef32.pk32.{f32,f16,bf16}.{fp6,bf6}", "", None
    yield (
        "scale.pk8.{f32,f16,bf16}.{fp8,bf8,fp4} scale.pk16.{f32,f16,bf16}.{fp6,bf6}",
        "01k",
        lambda k: {"scale_sel": k},
    )
    yield "pk.{fp8,bf8}.f32", "012k", _op_sel(3)
    if target.processor.has("sdwa"):
        yield "f32.{fp8,bf8}", "0k", lambda byte: {"form": "sdwa", "src0_sel": byte}
        yield "pk.f32.{fp8,bf8}", "0k", lambda half: {"form": "sdwa", "src0_sel": 4 + half}
        yield "sr.{fp8,bf8}.f32", "012k", _op_sel(2)
    else:
        yield "{f32,f16}.{fp8,bf8}", "0k", lambda byte: {"byte_sel": byte}
        yield "pk.f32.{fp8,bf8}", "0k", _op_sel(0)
        yield "sr.{fp8,bf8}.{f32,f16}", "012k", lambda byte: {"byte_sel": byte}
    yield "sr.{f16,bf16}.f32", "201k", _op_sel(3)
    yield "scalef32.f32.{fp8,bf8} scalef32.pk.{f32,f16,bf16}.{fp8,bf8,fp4}", "01k", _op_sel(0)
    yield "scalef32.f16.{fp8,bf8}", "201kk", _byte_to_half
    yield "scalef32.pk.{fp8,bf8}.f32", "3012k", _op_sel(3)
    yield "scalef32.pk.{fp8,bf8}.{f16,bf16}", "201k", _op_sel(3)
    yield "scalef32.pk.fp4.f32 scalef32.sr.{fp8,bf8,pk.fp4}.{f32,f16,bf16}", "3012k", _op_sel(2)
    yield "scalef32.pk.fp4.{f16,bf16}", "201k", _op_sel(2)


def _byte_to_half(byte: Expr, half: Expr) -> dict[str, Any]:
    return {"op_sel": byte | half << 3}


def rules(target: Target) -> Iterator[Selection]:
    for name, row in _RENAMED.items():
        yield from direct(target, name, row)
    for names, order, modifiers in _families(target):
        for name in expand_names(names):
            yield from direct(target, f"cvt.{name}", "v_cvt_" + name.replace(".", "_"), order, modifiers)
    # The clamp bit chooses the format with five bits of exponent and no sign.
    if target.processor.descends_from("gfx125"):
        for name, order in (("f32.fp8", "0k"), ("sr.fp8.f32", "012k")):
            row = "v_cvt_" + name.replace(".", "_")
            yield from direct(target, f"cvt.{name}.e5m3", row, order, lambda byte: {"byte_sel": byte, "clamp": 1})
        yield from direct(
            target, "cvt.pk.fp8.f32.e5m3", "v_cvt_pk_fp8_f32", "012k", lambda k: {"op_sel": k << 3, "clamp": 1}
        )
    x, y = variables("x y", F32)
    yield select(intrinsic("internal.round.bf16")(x), M.v_cvt_pk_bf16_f32(x, 0), type=I32)
    halves: list[Node] = [fptrunc(it, type=F16) for it in (x, y)]
    yield select(build(*halves), M.v_cvt_pk_f16_f32(x, y), type=V2F16)
