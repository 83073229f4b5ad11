"""How each instruction set spells an instruction. Tables and rules use the names of gfx11 throughout."""

from __future__ import annotations

import re
from functools import cache

from ..processors import Processor

_Rules = tuple[tuple[re.Pattern[str], str], ...]


def _rules(*rules: tuple[str, str]) -> _Rules:
    return tuple((re.compile(pattern), replacement) for pattern, replacement in rules)


_VECTOR_MEMORY = r"^((?:flat|global|scratch|buffer)_"
_ACCESS = r"^((?:s|s_buffer|flat|global|scratch|buffer)_(?:load|store)(?:_lds)?_)"
_OLD_SIZES = {
    "u8": "ubyte", "i8": "sbyte", "b8": "byte", "u16": "ushort", "i16": "sshort", "b16": "short", "b32": "dword",
    "b64": "dwordx2", "b96": "dwordx3", "b128": "dwordx4", "b256": "dwordx8", "b512": "dwordx16",
}  # fmt: skip

_EVERYWHERE = _rules((r"_rtn$", ""), (r"^buffer_load_lds_", "buffer_load_"))

_BEFORE_GFX11 = _rules(
    (r"^s_(and|or)_not1", r"s_\1n2"),
    (r"^s_(and|or)_not0", r"s_\1n1"),
    (r"^s_ctz_", "s_ff1_"),
    (r"^s_clz_i32_u", "s_flbit_i32_b"),
    (r"^s_cls_", "s_flbit_"),
    (r"^s_set_inst_prefetch_distance", "s_inst_prefetch"),
    (r"^v_clz_i32_u32", "v_ffbh_u32"),
    (r"^v_ctz_i32_b32", "v_ffbl_b32"),
    (r"^v_cls_i32", "v_ffbh_i32"),
    (r"^v_cvt_nearest_", "v_cvt_rpi_"),
    (r"^v_cvt_floor_", "v_cvt_flr_"),
    (r"^v_cvt_pk_(rtz|norm)", r"v_cvt_pk\1"),
    (r"_dx9_zero_", "_legacy_"),
    (r"^v_dot2acc_", "v_dot2c_"),
    (r"^(v_cmpx?)_t_f", r"\1_tru_f"),
    (r"^ds_cmpstore", "ds_cmpst"),
    (r"^ds_storexchg", "ds_wrxchg"),
    (r"^ds_store", "ds_write"),
    (r"^ds_load", "ds_read"),
    (r"_2addr_stride64", "2st64"),
    (r"_2addr", "2"),
    (r"^(global_\w+)_addtid_b32", r"\1_dword_addtid"),
    (r"_(d16(?:_hi)?)_format", r"_format_\1"),
    *((rf"{_ACCESS}(?:d16(_hi)?_){size}$", rf"\1{old}_d16\2") for size, old in _OLD_SIZES.items()),
    *((rf"{_ACCESS}{size}$", rf"\1{old}") for size, old in _OLD_SIZES.items()),
    (rf"{_VECTOR_MEMORY}atomic_)(min|max)_i(\d+)", r"\1s\2_b\3"),
    (rf"{_VECTOR_MEMORY}atomic_)(min|max)_u(\d+)", r"\1u\2_b\3"),
    (rf"{_VECTOR_MEMORY}atomic_\w+)_[bu]32", r"\1"),
    (rf"{_VECTOR_MEMORY}atomic_\w+)_[bu]64", r"\1_x2"),
)

_GFX10 = _rules(
    (rf"{_VECTOR_MEMORY}atomic_)(min|max|cmpswap)_f32", r"\1f\2"),
    (rf"{_VECTOR_MEMORY}atomic_)(min|max|cmpswap)_f64", r"\1f\2_x2"),
)

_GFX9 = _rules(
    (r"^v_(add|sub|subrev)_nc_", r"v_\1_"),
    (r"^v_add_co_ci_", "v_addc_co_"),
    (r"^v_sub(rev)?_co_ci_", r"v_subb\1_co_"),
)

_BEFORE_GFX942 = _rules(
    (r"^(v_mfma_f32_(?:32x32x4_2b|16x16x4_4b|4x4x4_16b|32x32x8|16x16x16)_bf16)", r"\1_1k"),
    (r"^(v_mfma_\w+?x\d+x\d+)(?:_\d+b)?_", r"\1"),
    (r"^global_load_lds_", "global_load_"),
)

_GFX12 = _rules(
    (r"^s_(add|sub|addk)_([iu]32)", r"s_\1_co_\2"),
    (r"^s_(add|sub)[cb]_u32", r"s_\1_co_ci_u32"),
    (r"^s_waitcnt_depctr", "s_wait_alu"),
    (r"^v_mad_([iu]64)", r"v_mad_co_\1"),
    (r"(?<!cmp)_(min3?|max3?|med3|minmax|maxmin)((?:_rtn)?_b?f\d+)", r"_\1_num\2"),
    (r"_atomic_csub_", "_atomic_sub_clamp_"),
)

_GFX125 = _rules(
    (r"^s_(get|set|swap)pc_b64", r"s_\1_pc_i64"),
    (r"^s_(call|rfe)_b64", r"s_\1_i64"),
    (r"^global_load_tr_b128", "global_load_tr16_b128"),
    (r"^global_load_tr_b64", "global_load_tr8_b64"),
)


def _apply(name: str, *groups: _Rules) -> str:
    for rules in groups:
        for pattern, replacement in rules:
            if pattern.search(name):
                name = pattern.sub(replacement, name)
    return name


@cache
def _groups(lineage: tuple[str, ...]) -> tuple[_Rules, ...]:
    applies = {
        _BEFORE_GFX11: "gfx11" not in lineage,
        _GFX10: lineage[-1] == "gfx10",
        _GFX9: "gfx10" not in lineage,
        _BEFORE_GFX942: "gfx10" not in lineage and "gfx942" not in lineage,
        _GFX12: "gfx12" in lineage,
        _GFX125: "gfx125" in lineage,
    }
    return (_EVERYWHERE, *(rules for rules, wanted in applies.items() if wanted))


def mnemonic(name: str, processor: Processor) -> str:
    return _apply(name, *_groups(processor.lineage))


def aliases(name: str, processor: Processor) -> list[str]:
    """Older spellings that assembly for the processor can still use."""
    older = [_apply(name, _EVERYWHERE, _BEFORE_GFX11)] if processor.descends_from("gfx11") else []
    return [_apply(name, _EVERYWHERE), *older, _apply(name, _GFX9)]
