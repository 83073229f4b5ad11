"""Each case holds its remedy in brackets. With it the checker is silent, and without it names the rule."""

import re

import pytest
from mutants import random_kernel, tally
from support import llvm_tool
from support.handwritten import assemble

from amdgpu_cc.checker import check

LOAD, LOAD11 = "global_load_dword v1, v0, s[0:1]", "global_load_b32 v1, v0, s[0:1]"
MFMA = "v_mfma_f32_32x32x8_f16 v[0:15], v[16:17], v[18:19], v[0:15]"
WMMA = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]"
EXPERT = "s_setreg_imm32_b32 hwreg(26, 0, 2), 2"
CASES = [
    ("gfx942", "vector-load", f"{LOAD}; {{s_waitcnt vmcnt(0)}}; v_mov_b32 v2, v1"),
    ("gfx942", "vector-load", f"{LOAD}; {{s_waitcnt vmcnt(0)}}; v_mov_b32 v1, 0"),
    ("gfx942", "vector-load", f"{LOAD}; global_load_dword v2, v0, s[0:1]; s_waitcnt vmcnt({{1|2}}); v_mov_b32 v3, v1"),
    ("gfx942", "vector-load", f"{LOAD}; s_cbranch_scc0 1; s_waitcnt vmcnt(0); {{s_waitcnt vmcnt(0)}}; v_mov_b32 v2, v1"),
    ("gfx942", "vector-load", f"top:; {{s_waitcnt vmcnt(0)}}; v_mov_b32 v2, v1; {LOAD}; s_cbranch_scc0 top"),
    ("gfx1100", "vector-load", f"{LOAD11}; global_store_b32 v0, v0, s[0:1]; s_waitcnt vmcnt({{0|1}}); v_mov_b32 v2, v1"),
    ("gfx1201", "vector-load", f"{LOAD11}; {{s_wait_loadcnt 0}}; {LOAD11}"),
    ("gfx942", "lds-load", "flat_load_dword v1, v[2:3]; s_waitcnt vmcnt(0) {lgkmcnt(0)}; v_mov_b32 v2, v1"),
    ("gfx942", "lds-load", "ds_read_b32 v1, v0; s_load_dword s4, s[0:1], 0; s_waitcnt lgkmcnt({0|1}); v_mov_b32 v2, v1"),
    ("gfx942", "scalar-load", "s_load_dword s4, s[0:1], 0; s_load_dword s5, s[0:1], 4; s_waitcnt lgkmcnt({0|1}); s_mov_b32 s6, s4"),
    ("gfx1250", "replay", "global_store_b32 v0, v1, s[0:1]; {s_wait_xcnt 0}; v_mov_b32 v1, 0"),
    ("gfx1250", "replay", "s_load_b32 s4, s[0:1], 0; {s_wait_xcnt 0}; s_mov_b32 s0, 0"),
    ("gfx1250", "vector-result", f"{EXPERT}; v_mov_b32 v0, 0; {{s_wait_alu 0xfff}}; {LOAD11}"),
    ("gfx1250", "memory-source", f"{EXPERT}; ds_store_b32 v0, v1; {{s_wait_alu 0xffe3}}; v_mov_b32 v1, 0"),
    ("gfx1250", "memory-source", f"{EXPERT}; ds_store_b32 v0, v1; {{s_wait_alu 0xffe3}}; {LOAD11}"),
    ("gfx1250", "vector-result", f"{EXPERT}; v_mov_b32 v0, 0; v_mov_b32 v2, 0; s_wait_alu {{0x1fff|0x2fff}}; {LOAD11}"),
    ("gfx1250", "vector-result", f"{EXPERT}; v_exp_f32 v0, v3; v_mov_b32 v2, 0; s_wait_alu {{0xfff|0x1fff}}; {LOAD11}"),
    ("gfx1250", "vector-source", f"{EXPERT}; v_exp_f32 v3, v1; v_mov_b32 v2, 0; s_wait_alu {{0xfff|0x1fff}}; {LOAD11}"),
    ("gfx1201", "memory-source", f"{EXPERT}; global_store_b32 v0, v2, s[0:1]; {LOAD11}; s_wait_loadcnt {{0|1}}; v_mov_b32 v2, 0"),
    ("gfx1201", "memory-source", f"{EXPERT}; global_store_b32 v0, v2, s[0:1]; s_wait_{{store|load}}cnt 0; v_mov_b32 v2, 0"),
    ("gfx1250", "vector-load", f"s_set_vgpr_msb 0x40; {LOAD11}; s_set_vgpr_msb {{0x4000|0x4001}}; v_mov_b32 v2, v1"),
    ("gfx900", "setreg", "s_setreg_imm32_b32 hwreg(1), 0; s_nop {1|0}; s_getreg_b32 s4, hwreg(1)"),
    ("gfx900", "lane-select", "v_readfirstlane_b32 s4, v0; s_nop {3|2}; v_readlane_b32 s5, v0, s4"),
    ("gfx900", "div-fmas", "v_cmp_eq_u32 vcc, v0, v1; s_nop {3|2}; v_div_fmas_f32 v0, v1, v2, v3"),
    ("gfx900", "sgpr-to-memory", f"v_readfirstlane_b32 s0, v0; s_nop {{4|3}}; {LOAD}"),
    ("gfx900", "dpp", "v_mov_b32 v1, 0; s_nop {1|0}; v_mov_b32_dpp v2, v1 row_shr:1"),
    ("gfx900", "m0", "s_mov_b32 m0, 1; {s_nop 0}; s_movrels_b32 s4, s5"),
    ("gfx900", "store-data", "global_store_dwordx4 v0, v[4:7], s[0:1]; {s_nop 0}; v_mov_b32 v5, 0"),
    ("gfx942", "store-data", "global_store_dwordx4 v0, v[4:7], s[0:1]; s_nop {1|0}; v_mov_b32 v5, 0"),
    ("gfx942", "clause", f"{LOAD}; {{s_nop 0}}; global_load_dword v0, v2, s[0:1]"),
    ("gfx942", "clause", f"global_store_dword v0, v2, s[0:1]; {LOAD}; {{s_nop 0}}; global_load_dword v2, v0, s[0:1]"),
    ("gfx942", "clause", f"global_store_dword v0, v1, s[0:1]; {LOAD}; {{s_nop 0}}; global_load_dword v2, v0, s[0:1]"),
    ("gfx942", "sgpr-forwarding", "v_cmp_eq_u32 vcc, v0, v1; s_nop {1|0}; v_cndmask_b32 v2, v0, v1, vcc"),
    ("gfx942", "trans-use", "v_exp_f32 v1, v0; {s_nop 0}; v_add_f32 v2, v1, v1"),
    ("gfx942", "readlane", "v_mov_b32 v1, 0; {s_nop 0}; v_readfirstlane_b32 s4, v1"),
    ("gfx942", "partial-result", "v_mov_b32_sdwa v1, v0 dst_sel:WORD_1; {s_nop 0}; v_mov_b32 v2, v1"),
    ("gfx942", "matrix-input", f"v_mov_b32 v16, 0; s_nop {{1|0}}; {MFMA}"),
    ("gfx942", "matrix-result", f"{MFMA}; {MFMA}; s_nop {{10|9}}; v_mov_b32 v20, v3"),
    ("gfx950", "matrix-result", f"{MFMA}; s_nop {{11|10}}; v_mov_b32 v20, v3"),
    ("gfx90a", "dot-result", "v_dot4_i32_i8 v1, v0, v0, v0; s_nop {2|1}; v_mov_b32 v2, v1"),
    ("gfx908", "matrix-result", "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]; s_nop {3|2}; v_accvgpr_read_b32 v2, a1"),
    ("gfx950", "permlane", "v_mov_b32 v1, 0; s_nop {1|0}; v_permlane32_swap_b32 v1, v2"),
    ("gfx1100", "trans-use", "v_exp_f32 v1, v0; {s_waitcnt_depctr 0xfff}; v_add_f32 v2, v1, v1"),
    ("gfx942", "trans-use", "v_rcp_f64 v[2:3], v[0:1]; {s_nop 0}; v_mov_b32 v4, v2"),
    ("gfx1100", "release-vgprs", "global_store_b32 v0, v0, s[0:1]; {s_nop 0}; s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"),
    ("gfx1201", "vector-load", "global_load_d16_hi_b16 v1, v0, s[0:1]; v_mov_b16 v2.l, v1.{l|h}"),
    ("gfx1100", "vector-load", "global_load_d16_hi_u8 v1, v0, s[0:1]; ds_store_b{8|32} v0, v1"),
    ("gfx1100", "permlane", "v_cmpx_eq_u32 v0, v1; {v_mov_b32 v1, v1|v_nop}; v_permlane16_b32 v2, v1, s4, s5"),
    ("gfx1100/64", "mask-write", "v_cndmask_b32 v2, v0, v1, vcc; s_mov_b64 vcc, 0; {s_waitcnt_depctr 0xfffe}; s_mov_b32 s4, vcc_lo"),
    ("gfx1100/64", "partial-forwarding", "v_mov_b32 v1, 0; s_mov_b64 exec, -1; v_mov_b32 v2, 0; {s_waitcnt_depctr 0xfff}; v_add_f32 v3, v1, v2"),
    ("gfx1201", "sgpr-read", "v_mov_b32 v0, s5; s_mov_b32 s4, 66; {s_wait_alu 0xfffe}; s_mov_b32 s6, s4"),
    ("gfx1201", "sgpr-read", "v_mov_b32 v0, s5; v_readfirstlane_b32 s4, v1; {s_wait_alu 0xf1ff}; v_mov_b32 v0, s4"),
    ("gfx1201", "sgpr-read", "v_mov_b32 v0, s5; v_readfirstlane_b32 s4, v1; s_mov_b32 s8, {ttmp9|0}; v_mov_b32 v0, s4"),
    ("gfx1250", "trans-source", "v_exp_f32 v1, v0; {v_nop}; v_mov_b32 v0, 0"),
    ("gfx1250", "matrix-source", f"{WMMA[:-6]}v[24:31]; v_nop; v_nop; v_nop; {{v_nop}}; v_mov_b32 v30, v40"),
    ("gfx1250", "matrix-result", f"{WMMA}; v_nop; v_nop; v_nop; {{v_nop}}; v_mov_b32 v30, v1"),
]  # fmt: skip


def rules_broken(body, target, **settings):
    cpu, _, wave_size = target.partition("/")
    return {finding.rule for finding in check(assemble(body, cpu, wave_size=int(wave_size or 0), **settings))}


@pytest.mark.parametrize(("target", "rule", "body"), CASES)
def test_a_rule_needs_its_remedy_and_no_more(target, rule, body):
    right, wrong = (re.sub(r"\{([^|}]*)\|?([^}]*)\}", choice, body) for choice in (r"\1", r"\2"))
    vgprs = 272 if "msb" in body else 64
    assert rules_broken(right, target, vgprs=vgprs) == set()
    assert rules_broken(wrong, target, vgprs=vgprs) == {rule}


def test_clauses_matter_only_where_faults_replay():
    assert rules_broken(f"{LOAD}; global_load_dword v0, v2, s[0:1]", "gfx942:xnack-") == set()


CALL = "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, f@rel32@lo+4; s_addc_u32 s5, s5, f@rel32@hi+12; s_swappc_b64 s[30:31], s[4:5]"


@pytest.mark.parametrize(
    ("callee", "rules"),
    [("s_nop 0", set()), (LOAD, {"vector-load"}), ("v_mov_b32 v20, 0", {"descriptor"})],
)
def test_calls_are_followed(callee, rules):
    functions = f".type f,@function; f:; {callee}; s_setpc_b64 s[30:31]"
    assert rules_broken(f"{CALL}; v_mov_b32 v2, v1", "gfx942", vgprs=8, functions=functions) == rules


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("v_mov_b32 v8, 0", "it needs 9 VGPRs, and the descriptor gives 8"),
        ("s_mov_b32 s60, 0", "it needs 61 SGPRs, and the descriptor gives 40"),
        ("v_accvgpr_write_b32 a0, 0", "it needs 1 AGPRs, and the descriptor gives 0"),
        ("scratch_store_dword off, v0, off offset:16", "it needs 20 bytes of scratch, and the descriptor gives 16"),
        ("v_mov_b32 v1, 60; ds_write_b32 v1, v0 offset:4", "it needs 68 bytes of LDS, and the descriptor gives 64"),
        (".long 0xffffffff", "unknown instruction"),
        ("s_branch 4000", "there is no code at this address"),
    ],
)
def test_the_descriptor_and_the_file_cover_the_code(body, message):
    findings = check(assemble(body, vgprs=8, lds=64, scratch=16))
    assert any(message in finding.message for finding in findings), findings


def test_a_finding_names_both_instructions():
    (finding,) = check(assemble(f"{LOAD}; v_mov_b32 v2, v1"))
    assert re.fullmatch(
        r"v_mov_b32_e32 v2, v1 at 0x\w+ \(kernel\+0x8\): needs a wait for vmcnt after "
        r"global_load_dword v1, v0, s\[0:1\] at 0x\w+ \(kernel\+0x0\) \[vector-load\]",
        str(finding),
    )


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100", "gfx1201"])
def test_weakened_waits_and_nops_in_llvms_code_are_caught(cpu):
    llvm_tool("llc")
    tried = [outcome for seed in range(6) for outcome in tally(*random_kernel(seed, cpu))]
    for judge, share in ("a run", 1), ("LLVM", 0.8):
        caught = [is_caught for group, is_caught in tried if group.startswith(f"needed, says {judge}")]
        assert sum(caught) >= share * len(caught)
        assert len(caught) > 4 or (judge, cpu) == ("LLVM", "gfx1100")
