"""Instructions one at a time. The random kernels test the common ones at length."""

import re

import numpy as np
import pytest
from support.assembly_samples import Samples
from support.handwritten import assemble

from amdgpu_cc import _core, tables
from amdgpu_cc.emulator import KernelFault, launch
from amdgpu_cc.targets.instructions import encodings, instructions
from amdgpu_cc.targets.instructions.resolve import entries
from amdgpu_cc.targets.processors import parse_target

#: What docs/emulator.md lists as left out.
LEFT_OUT = re.compile(r".*(_format_|barrier|endpgm_saved|_tr(4|6|)_b(64|96)$)")


@pytest.mark.parametrize("cpu", ["gfx900", "gfx908", "gfx90a", "gfx950", "gfx1030", "gfx1151", "gfx1201", "gfx1251"])
def test_every_row_has_a_meaning(cpu):
    target, marker = parse_target(cpu), bytes.fromhex("78563412") * 8
    template = assemble(".fill 8, 4, 0x12345678", cpu, vgprs=256)
    missing = []
    for name, (spec, _) in entries(target).items():
        line = next(Samples(target, instructions(target)[name], encodings.family(spec).layouts[0]).lines())
        try:
            code = _core.assemble(tables.instructions(target), f"{line}\ns_endpgm")
        except ValueError:
            continue
        try:
            launch(template.replace(marker, code.ljust(len(marker), b"\0")), "kernel", args=[None], step_limit=9)
        except KernelFault as fault:
            missing += [name] * ("does not implement this instruction" in str(fault) and not LEFT_OUT.match(name))
    assert missing == []


LANES = np.arange(32)
#: Each reads the lane's number in v0, and leaves its result in v2.
CASES = [
    ("v_mov_b32 v2, 99; v_mov_b32_dpp v2, v0 row_shr:3", np.where(LANES % 16 < 3, 99, LANES - 3)),
    ("v_mov_b32_dpp v2, v0 dpp8:[7,6,5,4,3,2,1,0]", LANES ^ 7),
    ("v_permlane_xor_b32 v2, v0, 5, 8", LANES ^ 5),
    ("v_permlane_up_b32 v2, v0, 2, 8", np.where(LANES % 8 < 2, LANES, LANES - 2)),
    ("v_permlane_bcast_b32 v2, v0, 3, 4", LANES | 3),
    ("ds_swizzle_b32 v2, v0 offset:swizzle(SWAP,4); s_wait_dscnt 0", LANES ^ 4),
    ("v_sub_nc_u32 v2, v0, 9 clamp", np.maximum(LANES - 9, 0)),
    ("v_bitop3_b32 v2, v0, 12, 3 bitop3:0xea", LANES & 12 | 3),
    ("v_mov_b32 v2, 0x11112222; v_mov_b16 v2.h, v0.l", LANES << 16 | 0x2222),
    ("v_cvt_f32_u32 v2, v0; v_fma_mix_f32 v2, v2, 2.0, 1.0 op_sel_hi:[0,1,0]; v_cvt_u32_f32 v2, v2", 2 * LANES + 1),
    ("v_mov_b32 v2, 1; v_mov_b32 v3, 2; v_dual_mov_b32 v3, v0 :: v_dual_add_nc_u32 v2, v3, v2", 0 * LANES + 3),
    ("v_mul_u32_u24 v2, 0x101, v0; v_lshl_or_b32 v2, v2, 16, v2; v_mov_b32 v3, v2; v_lshlrev_b32 v1, 3, v0;"
     "ds_store_b64 v1, v[2:3]; ds_load_tr8_b64 v[2:3], v1; s_wait_dscnt 0",
     (LANES & 16 | LANES >> 1 & 4) * 0x01010101 + 0x03020100),
    ("v_mov_b32 v4, 0x38; v_mov_b32 v5, 0; v_mov_b32 v0, 0x807f; v_cvt_scale_pk8_f32_fp8 v[8:15], v[4:5], v0 scale_sel:8;"
     "v_cvt_u32_f32 v2, v8; v_mbcnt_lo_u32_b32 v0, -1, 0", 1 + LANES // 16),
    ("v_mov_b32 v4, v0; v_mov_b32 v5, 0; v_mov_b32 v6, 0x76543210; v_perm_pk16_b4_u4 v[2:3], 0, v6, v[4:5]",
     np.where(LANES % 16 < 8, LANES % 16, 0) | LANES & 16),
]  # fmt: skip


@pytest.mark.parametrize(("body", "expected"), CASES)
def test_an_instruction_gives_what_the_manual_says(body, expected):
    store = "s_load_b64 s[4:5], s[0:1], 0; v_lshlrev_b32 v1, 2, v0; s_wait_kmcnt 0; global_store_b32 v1, v2, s[4:5]"
    out = np.zeros(32, np.uint32)
    launch(assemble(f"{body}; {store}", "gfx1250", lds=256), "kernel", block=32, args=[out])
    assert out.tolist() == expected.tolist()
