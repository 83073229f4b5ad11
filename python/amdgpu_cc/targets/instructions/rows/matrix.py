"""Matrix instructions. Their operands follow from the shape and the types in their names."""
# ruff: noqa: E501
# fmt: off

from __future__ import annotations

import re
from collections.abc import Callable

from ..notation import Code, mfma, row, wmma

_NAME = re.compile(r"v_(?P<kind>[a-z]+)_(?P<result>\w+?)_(?P<m>\d+)x(?P<n>\d+)x(?P<k>\d+)(?:_(?P<blocks>\d+)b)?_(?P<factors>[a-z0-9]+).*")
_BITS = {"f64": 64, "f32": 32, "xf32": 32, "i32": 32, "f16": 16, "bf16": 16, "iu4": 4, "f4": 4}
_FLOATS = {"f64": "f64", "f32": "f32", "xf32": "f32", "f16": "f16", "bf16": "bf16"}
#: The opcode of the prefix that holds the scales, and their operands.
_SCALES = {"mfma": {"scale": ("2c", "n:i32")}, "wmma": {"scale": ("35", "r:i32"), "scale16": ("3a", "r:i64")}}


def _add(name: str, lanes: int, traits: str, codes: dict[str, Code | None], *, replicated: bool = False) -> None:
    """If ``replicated``, every 16 lanes hold all of A and B, and each item of the result takes a dword."""
    shape = _NAME.fullmatch(name)
    assert shape is not None
    m, n, k, blocks = (int(shape[part] or 1) for part in ("m", "n", "k", "blocks"))
    is_sparse = shape["kind"].startswith("s")

    def operand(element: str, items: int, holders: int, bits: int = 0) -> str:
        return f"{_FLOATS.get(element, 'i32')}*{max(1, items * blocks * (bits or _BITS.get(element, 8)) // (32 * holders))}"

    a, b = (operand(shape["factors"], items, 16 if replicated else lanes) for items in (m * k >> is_sparse, n * k))
    types = ("bf16", "f32") if shape["result"] == "bf16f32" else (shape["result"],) * 2
    result, addend = (operand(element, m * n, lanes, 32 * replicated) for element in types)
    if is_sparse:
        indexes = "v:i32*2" if k == 128 and lanes == 32 else "v:i32"
        signature, traits = f"{addend} = {a} {b} {indexes} acc", traits + " sparse"
    else:
        signature = f"{result} = {a} {b} {addend}"
    traits += " cross_lane" + {"f8f6f4": " formats", "f4": " no_reuse"}.get(shape["factors"], "")
    row(name, signature, traits, **codes)
    if shape["factors"] in ("f8f6f4", "f4"):
        for word, (prefix, scale) in _SCALES[shape["kind"]].items():
            scaled = name.replace(shape["kind"], f"{shape['kind']}_{word}")
            row(scaled, f"{signature} {scale} {scale}", f"{traits} prefix:{prefix}", **codes)


def _between(numbers: dict[str, int | None], lineage: tuple[str, ...], first: str, end: str, make: Callable[[int], Code]) -> dict[str, Code | None]:
    """The opcodes from one instruction set up to another."""
    codes: dict[str, Code | None] = {}
    number = None
    for isa in lineage[: lineage.index(end) if end else None]:
        number = numbers.get(isa, number)
        if codes or isa == first:
            codes[isa] = None if number is None else make(number)
    return {**codes, end: None} if end else codes


def _passes(name: str, isa: str) -> int:
    """Of four cycles each. Those of ``f8f6f4`` are halved if neither factor has eight bits."""
    if "f64" in name:
        return 4 if "4x4x4" in name else 16 if isa == "gfx950" else 8
    passes = 16 if "32x32" in name else 8 if "16x16" in name else 2
    is_fast = isa != "gfx908" and not re.search(r"\db_|_f32$|f8f6f4", name)
    return passes // 2 if is_fast else passes


def cdna(name: str, **numbers: int | None) -> None:
    lineage = ("gfx908", "gfx90a", "gfx942", "gfx950")
    for first, end in (("gfx908", "gfx942"), ("gfx942", "gfx950"), ("gfx950", "")):
        _add(name, 64, f"passes:{_passes(name, first)}", _between(numbers, lineage, first, end, mfma))


def rdna(name: str, **numbers: int | None) -> None:
    lineage = ("gfx11", "gfx12", "gfx125")
    for lanes in (32, 64):
        _add(name, lanes, f"wave:{lanes} passes:8", _between(numbers, lineage, "gfx11", "gfx12", wmma), replicated=True)
        _add(name, lanes, f"wave:{lanes} passes:4", _between(numbers, lineage, "gfx12", "", wmma))


# CDNA
cdna("v_mfma_f32_16x16x128_f8f6f4", gfx950=0x2D)
cdna("v_mfma_f32_16x16x16_bf16", gfx90a=0x67, gfx942=0x61)
cdna("v_mfma_f32_16x16x16_f16", gfx908=0x4D)
cdna("v_mfma_f32_16x16x1_4b_f32", gfx908=0x41)
cdna("v_mfma_f32_16x16x2_4b_bf16", gfx908=0x69, gfx942=None)
cdna("v_mfma_f32_16x16x32_bf16", gfx950=0x35)
cdna("v_mfma_f32_16x16x32_bf8_bf8", gfx942=0x70)
cdna("v_mfma_f32_16x16x32_bf8_fp8", gfx942=0x71)
cdna("v_mfma_f32_16x16x32_f16", gfx950=0x54)
cdna("v_mfma_f32_16x16x32_fp8_bf8", gfx942=0x72)
cdna("v_mfma_f32_16x16x32_fp8_fp8", gfx942=0x73)
cdna("v_mfma_f32_16x16x4_4b_bf16", gfx90a=0x64, gfx942=0x5E)
cdna("v_mfma_f32_16x16x4_4b_f16", gfx908=0x49)
cdna("v_mfma_f32_16x16x4_f32", gfx908=0x45)
cdna("v_mfma_f32_16x16x8_bf16", gfx908=0x6D, gfx942=None)
cdna("v_mfma_f32_16x16x8_xf32", gfx942=0x3E, gfx950=None)
cdna("v_mfma_f32_32x32x16_bf16", gfx950=0x37)
cdna("v_mfma_f32_32x32x16_bf8_bf8", gfx942=0x74)
cdna("v_mfma_f32_32x32x16_bf8_fp8", gfx942=0x75)
cdna("v_mfma_f32_32x32x16_f16", gfx950=0x55)
cdna("v_mfma_f32_32x32x16_fp8_bf8", gfx942=0x76)
cdna("v_mfma_f32_32x32x16_fp8_fp8", gfx942=0x77)
cdna("v_mfma_f32_32x32x1_2b_f32", gfx908=0x40)
cdna("v_mfma_f32_32x32x2_2b_bf16", gfx908=0x68, gfx942=None)
cdna("v_mfma_f32_32x32x2_f32", gfx908=0x44)
cdna("v_mfma_f32_32x32x4_2b_bf16", gfx90a=0x63, gfx942=0x5D)
cdna("v_mfma_f32_32x32x4_2b_f16", gfx908=0x48)
cdna("v_mfma_f32_32x32x4_bf16", gfx908=0x6C, gfx942=None)
cdna("v_mfma_f32_32x32x4_xf32", gfx942=0x3F, gfx950=None)
cdna("v_mfma_f32_32x32x64_f8f6f4", gfx950=0x2E)
cdna("v_mfma_f32_32x32x8_bf16", gfx90a=0x66, gfx942=0x60)
cdna("v_mfma_f32_32x32x8_f16", gfx908=0x4C)
cdna("v_mfma_f32_4x4x1_16b_f32", gfx908=0x42)
cdna("v_mfma_f32_4x4x2_16b_bf16", gfx908=0x6B, gfx942=None)
cdna("v_mfma_f32_4x4x4_16b_bf16", gfx90a=0x65, gfx942=0x5F)
cdna("v_mfma_f32_4x4x4_16b_f16", gfx908=0x4A)
cdna("v_mfma_f64_16x16x4_f64", gfx90a=0x6E)
cdna("v_mfma_f64_4x4x4_4b_f64", gfx90a=0x6F)
cdna("v_mfma_i32_16x16x16_i8", gfx908=0x55, gfx942=None)
cdna("v_mfma_i32_16x16x32_i8", gfx942=0x57)
cdna("v_mfma_i32_16x16x4_4b_i8", gfx908=0x51)
cdna("v_mfma_i32_16x16x64_i8", gfx950=0x36)
cdna("v_mfma_i32_32x32x16_i8", gfx942=0x56)
cdna("v_mfma_i32_32x32x32_i8", gfx950=0x38)
cdna("v_mfma_i32_32x32x4_2b_i8", gfx908=0x50)
cdna("v_mfma_i32_32x32x8_i8", gfx908=0x54, gfx942=None)
cdna("v_mfma_i32_4x4x4_16b_i8", gfx908=0x52)
cdna("v_smfmac_f32_16x16x128_bf8_bf8", gfx950=0x3B)
cdna("v_smfmac_f32_16x16x128_bf8_fp8", gfx950=0x3C)
cdna("v_smfmac_f32_16x16x128_fp8_bf8", gfx950=0x3D)
cdna("v_smfmac_f32_16x16x128_fp8_fp8", gfx950=0x43)
cdna("v_smfmac_f32_16x16x32_bf16", gfx942=0x66)
cdna("v_smfmac_f32_16x16x32_f16", gfx942=0x62)
cdna("v_smfmac_f32_16x16x64_bf16", gfx950=0x39)
cdna("v_smfmac_f32_16x16x64_bf8_bf8", gfx942=0x78)
cdna("v_smfmac_f32_16x16x64_bf8_fp8", gfx942=0x79)
cdna("v_smfmac_f32_16x16x64_f16", gfx950=0x5A)
cdna("v_smfmac_f32_16x16x64_fp8_bf8", gfx942=0x7A)
cdna("v_smfmac_f32_16x16x64_fp8_fp8", gfx942=0x7B)
cdna("v_smfmac_f32_32x32x16_bf16", gfx942=0x68)
cdna("v_smfmac_f32_32x32x16_f16", gfx942=0x64)
cdna("v_smfmac_f32_32x32x32_bf16", gfx950=0x46)
cdna("v_smfmac_f32_32x32x32_bf8_bf8", gfx942=0x7C)
cdna("v_smfmac_f32_32x32x32_bf8_fp8", gfx942=0x7D)
cdna("v_smfmac_f32_32x32x32_f16", gfx950=0x5B)
cdna("v_smfmac_f32_32x32x32_fp8_bf8", gfx942=0x7E)
cdna("v_smfmac_f32_32x32x32_fp8_fp8", gfx942=0x7F)
cdna("v_smfmac_f32_32x32x64_bf8_bf8", gfx950=0x4B)
cdna("v_smfmac_f32_32x32x64_bf8_fp8", gfx950=0x4E)
cdna("v_smfmac_f32_32x32x64_fp8_bf8", gfx950=0x4F)
cdna("v_smfmac_f32_32x32x64_fp8_fp8", gfx950=0x53)
cdna("v_smfmac_i32_16x16x128_i8", gfx950=0x3A)
cdna("v_smfmac_i32_16x16x64_i8", gfx942=0x6A)
cdna("v_smfmac_i32_32x32x32_i8", gfx942=0x6C)
cdna("v_smfmac_i32_32x32x64_i8", gfx950=0x47)

# RDNA
rdna("v_swmmac_bf16_16x16x32_bf16", gfx12=0x53, gfx125=None)
rdna("v_swmmac_bf16_16x16x64_bf16", gfx125=0x68)
rdna("v_swmmac_bf16f32_16x16x64_bf16", gfx125=0x69)
rdna("v_swmmac_f16_16x16x128_bf8_bf8", gfx125=0x7A)
rdna("v_swmmac_f16_16x16x128_bf8_fp8", gfx125=0x79)
rdna("v_swmmac_f16_16x16x128_fp8_bf8", gfx125=0x78)
rdna("v_swmmac_f16_16x16x128_fp8_fp8", gfx125=0x77)
rdna("v_swmmac_f16_16x16x32_f16", gfx12=0x52, gfx125=None)
rdna("v_swmmac_f16_16x16x64_f16", gfx125=0x67)
rdna("v_swmmac_f32_16x16x128_bf8_bf8", gfx125=0x76)
rdna("v_swmmac_f32_16x16x128_bf8_fp8", gfx125=0x75)
rdna("v_swmmac_f32_16x16x128_fp8_bf8", gfx125=0x74)
rdna("v_swmmac_f32_16x16x128_fp8_fp8", gfx125=0x73)
rdna("v_swmmac_f32_16x16x32_bf16", gfx12=0x51, gfx125=None)
rdna("v_swmmac_f32_16x16x32_bf8_bf8", gfx12=0x5A, gfx125=None)
rdna("v_swmmac_f32_16x16x32_bf8_fp8", gfx12=0x59, gfx125=None)
rdna("v_swmmac_f32_16x16x32_f16", gfx12=0x50, gfx125=None)
rdna("v_swmmac_f32_16x16x32_fp8_bf8", gfx12=0x58, gfx125=None)
rdna("v_swmmac_f32_16x16x32_fp8_fp8", gfx12=0x57, gfx125=None)
rdna("v_swmmac_f32_16x16x64_bf16", gfx125=0x66)
rdna("v_swmmac_f32_16x16x64_f16", gfx125=0x65)
rdna("v_swmmac_i32_16x16x128_iu8", gfx125=0x7B)
rdna("v_swmmac_i32_16x16x32_iu4", gfx12=0x55, gfx125=None)
rdna("v_swmmac_i32_16x16x32_iu8", gfx12=0x54, gfx125=None)
rdna("v_swmmac_i32_16x16x64_iu4", gfx12=0x56, gfx125=None)
rdna("v_wmma_bf16_16x16x16_bf16", gfx11=0x43, gfx125=None)
rdna("v_wmma_bf16_16x16x32_bf16", gfx125=0x63)
rdna("v_wmma_bf16f32_16x16x32_bf16", gfx125=0x64)
rdna("v_wmma_f16_16x16x128_bf8_bf8", gfx125=0x87)
rdna("v_wmma_f16_16x16x128_bf8_fp8", gfx125=0x86)
rdna("v_wmma_f16_16x16x128_fp8_bf8", gfx125=0x85)
rdna("v_wmma_f16_16x16x128_fp8_fp8", gfx125=0x84)
rdna("v_wmma_f16_16x16x16_f16", gfx11=0x42, gfx125=None)
rdna("v_wmma_f16_16x16x32_f16", gfx125=0x61)
rdna("v_wmma_f16_16x16x64_bf8_bf8", gfx125=0x71)
rdna("v_wmma_f16_16x16x64_bf8_fp8", gfx125=0x70)
rdna("v_wmma_f16_16x16x64_fp8_bf8", gfx125=0x6F)
rdna("v_wmma_f16_16x16x64_fp8_fp8", gfx125=0x6E)
rdna("v_wmma_f32_16x16x128_bf8_bf8", gfx125=0x83)
rdna("v_wmma_f32_16x16x128_bf8_fp8", gfx125=0x82)
rdna("v_wmma_f32_16x16x128_f8f6f4", gfx125=0x33)
rdna("v_wmma_f32_16x16x128_fp8_bf8", gfx125=0x81)
rdna("v_wmma_f32_16x16x128_fp8_fp8", gfx125=0x80)
rdna("v_wmma_f32_16x16x16_bf16", gfx11=0x41, gfx125=None)
rdna("v_wmma_f32_16x16x16_bf8_bf8", gfx12=0x49, gfx125=None)
rdna("v_wmma_f32_16x16x16_bf8_fp8", gfx12=0x48, gfx125=None)
rdna("v_wmma_f32_16x16x16_f16", gfx11=0x40, gfx125=None)
rdna("v_wmma_f32_16x16x16_fp8_bf8", gfx12=0x47, gfx125=None)
rdna("v_wmma_f32_16x16x16_fp8_fp8", gfx12=0x46, gfx125=None)
rdna("v_wmma_f32_16x16x32_bf16", gfx125=0x62)
rdna("v_wmma_f32_16x16x32_f16", gfx125=0x60)
rdna("v_wmma_f32_16x16x4_f32", gfx125=0x5D)
rdna("v_wmma_f32_16x16x64_bf8_bf8", gfx125=0x6D)
rdna("v_wmma_f32_16x16x64_bf8_fp8", gfx125=0x6C)
rdna("v_wmma_f32_16x16x64_fp8_bf8", gfx125=0x6B)
rdna("v_wmma_f32_16x16x64_fp8_fp8", gfx125=0x6A)
rdna("v_wmma_f32_32x16x128_f4", gfx125=0x88)
rdna("v_wmma_i32_16x16x16_iu4", gfx11=0x45, gfx125=None)
rdna("v_wmma_i32_16x16x16_iu8", gfx11=0x44, gfx125=None)
rdna("v_wmma_i32_16x16x32_iu4", gfx12=0x4A, gfx125=None)
rdna("v_wmma_i32_16x16x64_iu8", gfx125=0x72)
