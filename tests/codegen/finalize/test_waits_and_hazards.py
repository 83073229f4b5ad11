"""What finalisation puts between given instructions. Inline assembly fixes them and their registers."""

import re

import numpy as np
import pytest
from support import lane_kernel, run_lanes

import amdgpu_cc

HINTS = ("s_delay_alu", "s_clause")


def finish(cpu, text, features=""):
    """The lines of `text`, with what was inserted among them."""
    escaped = "\\0A".join(["s_sleep 1", *text.split("; "), "s_sleep 2"])
    ir = f'define amdgpu_kernel void @k() {{\n call void asm sideeffect "{escaped}", ""()\n ret void\n}}'
    assembly = amdgpu_cc.compile(ir, cpu=cpu, features=features).assembly
    body = re.search(r"s_sleep 1\n(.*)\n\s*s_sleep 2", assembly, re.DOTALL)[1]
    return [line.strip() for line in body.splitlines() if not line.strip().startswith(HINTS)]


def inserted(cpu, text, features=""):
    """Each inserted line, with the number of given instructions before it."""
    given, found = 0, []
    for line in finish(cpu, text, features):
        if re.match(r"s_wait|s_nop|v_nop", line):
            found.append((given, line))
        elif not line.endswith(":"):
            given += 1
    return found


def load(register, cpu="gfx942"):
    return f"global_load_{'dword' if cpu.startswith('gfx9') else 'b32'} v{register}, v[0:1], off"


def use(register):
    return f"v_mov_b32 v20, v{register}"


@pytest.mark.parametrize(
    ("cpu", "text", "expected"),
    [
        ("gfx942", f"{load(2)}; {load(3)}; {use(2)}; {use(3)}", [(2, "s_waitcnt vmcnt(1)"), (3, "s_waitcnt vmcnt(0)")]),
        ("gfx942", f"{load(2)}; {load(3)}; {use(3)}; {use(2)}", [(2, "s_waitcnt vmcnt(0)")]),
        ("gfx942", f"{load(2)}; v_mov_b32 v2, 0", [(1, "s_waitcnt vmcnt(0)")]),
        # Stores share the loads' counter on one, and have their own on the other.
        ("gfx942", f"{load(2)}; {use(9)}; global_store_dword v[0:1], v9, off; {use(2)}", [(3, "s_waitcnt vmcnt(1)")]),
        ("gfx1100", f"{load(2, '')}; global_store_b32 v[0:1], v9, off; {use(2)}", [(2, "s_waitcnt vmcnt(0)")]),
        # Scalar loads return in any order.
        (
            "gfx1100",
            "s_load_b32 s8, s[0:1], 0; s_load_b32 s9, s[0:1], 4; s_mov_b32 s10, s8",
            [(2, "s_waitcnt lgkmcnt(0)")],
        ),
        ("gfx942", f"flat_load_dword v2, v[0:1]; {load(3)}; {use(2)}", [(2, "s_waitcnt vmcnt(0) lgkmcnt(0)")]),
        (
            "gfx1201",
            f"{load(2, '')}; ds_load_b32 v3, v0; ds_load_b32 v4, v0; v_add_f32 v5, v2, v3",
            [(3, "s_wait_loadcnt_dscnt 1")],
        ),
        # A later load may overtake an earlier one only on the newer.
        ("gfx1100", f"{load(2, '')}; {load(2, '')}", []),
        ("gfx1201", f"{load(2, '')}; {load(2, '')}", [(1, "s_wait_loadcnt 0")]),
        ("gfx1250", f"{load(2, '')}; v_mov_b32 v0, 0", [(1, "s_wait_xcnt 0")]),
        ("gfx1250", f"{load(2, '')}; s_cbranch_scc1 past; v_mov_b32 v0, 0; past:", [(2, "s_wait_xcnt 0")]),
        ("gfx1100", "s_load_b32 s8, s[0:1], 0; global_store_b32 v0, v1, s[0:1]", [(1, "s_waitcnt lgkmcnt(0)")]),
        # The load is still in flight when the loop comes round.
        (
            "gfx942",
            f"top:; {use(2)}; {load(2)}; {load(3)}; s_cbranch_scc1 top",
            [(0, "s_waitcnt vmcnt(1)")],
        ),
        # The path that skips the second load decides.
        ("gfx942", f"{load(2)}; s_cbranch_scc1 end; {load(3)}; end:; {use(2)}", [(3, "s_waitcnt vmcnt(0)")]),
        ("gfx942", f"{load(2)}; s_waitcnt vmcnt(0); {use(2)}", [(1, "s_waitcnt vmcnt(0)")]),
    ],
)
def test_waits(cpu, text, expected):
    assert inserted(cpu, text) == expected


@pytest.mark.parametrize("cpu", ["gfx90a", "gfx1100"])
def test_a_fence_that_needs_no_instruction_is_not_counted_as_an_access(cpu):
    body = 'fence syncscope("wavefront") release\n fence syncscope("workgroup") release\n %r = mul i32 %a, %a'
    values = np.arange(64, dtype=np.int32)
    np.testing.assert_array_equal(run_lanes(lane_kernel(body, "i32", ["i32"]), values, values, cpu=cpu), values**2)


def test_a_lane_mask_that_is_written_again_in_wave64():
    text = "v_cndmask_b32 v0, 0, v1, vcc; v_cmp_eq_u32 vcc, 0, v0; s_mov_b64 s[8:9], vcc"
    assert inserted("gfx1100", text, "+wavefrontsize64") == [(2, "s_waitcnt_depctr 0xfffd")]


def test_a_lane_mask_that_is_written_twice_in_wave64():
    text = "v_cndmask_b32 v0, 0, v1, vcc; s_mov_b64 vcc, 0; v_cmp_eq_u32 vcc, 0, v0; s_mov_b64 s[8:9], vcc"
    assert inserted("gfx1100", text, "+wavefrontsize64") == [(3, "s_waitcnt_depctr 0xfffc")]


@pytest.mark.parametrize("features", ["", "+wavefrontsize64"])
@pytest.mark.parametrize("cpu", ["gfx1030", "gfx1100", "gfx1201"])
def test_padding_before_a_call_leaves_loads_alone(cpu, features):
    callee = "define internal i32 @f(i32 %x) noinline {\n ret i32 %x\n}"
    body = 'call void asm sideeffect "v_cmpx_eq_u32 0, 0", ""()\n %r = call i32 @f(i32 %a)'
    values = np.arange(32, dtype=np.int32)
    text = lane_kernel(body, "i32", ["i32"], callee)
    assert run_lanes(text, values, values, cpu=cpu, features=features).tolist() == values.tolist()


def test_a_count_never_exceeds_its_field():
    text = "; ".join([*(f"ds_read_b32 v{30 + n}, v0" for n in range(20)), use(30)])
    assert inserted("gfx942", text) == [(20, "s_waitcnt lgkmcnt(14)")]


MFMA = "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]"
WMMA = "v_wmma_f32_16x16x32_f16 v[16:23], v[0:7], v[8:15], v[16:23]"


@pytest.mark.parametrize(
    ("cpu", "text", "expected"),
    [
        ("gfx900", "v_readfirstlane_b32 s4, v0; global_load_dword v1, v0, s[4:5]", [(1, "s_nop 4")]),
        ("gfx900", f"v_readfirstlane_b32 s4, v0; {use(9)}; global_load_dword v1, v0, s[4:5]", [(2, "s_nop 3")]),
        ("gfx900", "v_readfirstlane_b32 s6, v0; global_load_dword v1, v0, s[4:5]", []),
        ("gfx900", "v_mov_b32 v1, 0; v_mov_b32_dpp v2, v1 row_shr:1", [(1, "s_nop 1")]),
        ("gfx900", "v_cmp_eq_u32 vcc, v0, v1; v_div_fmas_f32 v2, v0, v0, v0", [(1, "s_nop 3")]),
        ("gfx900", "global_store_dwordx4 v[0:1], v[4:7], off; v_mov_b32 v5, 0", [(1, "s_nop 0")]),
        ("gfx942", "global_store_dwordx4 v[0:1], v[4:7], off; v_mov_b32 v5, 0", [(1, "s_nop 1")]),
        ("gfx942", "global_store_dwordx2 v[0:1], v[4:5], off; v_mov_b32 v5, 0", []),
        ("gfx942", f"v_exp_f32 v1, v0; {use(1)}", [(1, "s_nop 0")]),
        ("gfx942", f"v_rcp_f64 v[2:3], v[0:1]; {use(3)}", [(1, "s_nop 0")]),
        ("gfx942", f"{MFMA}; {MFMA}", []),
        ("gfx942", f"{MFMA}; v_accvgpr_read_b32 v9, a3", [(1, "s_nop 10")]),
        ("gfx950", f"{MFMA}; v_accvgpr_read_b32 v9, a3", [(1, "s_nop 11")]),
        ("gfx942", f"v_mov_b32 v1, 0; {MFMA}", [(1, "s_nop 1")]),
        # The branch is the only wait state on the way round.
        ("gfx900", "top:; v_mov_b32_dpp v2, v1 row_shr:1; v_mov_b32 v1, 0; s_cbranch_scc1 top", [(0, "s_nop 0")]),
        # A load that overwrites its neighbour's address could not be run again.
        ("gfx942", f"{load(2)}; {load(0)}", [(1, "s_nop 0")]),
        ("gfx942:xnack-", f"{load(2)}; {load(0)}", []),
        ("gfx1100", f"v_exp_f32 v1, v0; {use(1)}", [(1, "s_waitcnt_depctr")]),
        ("gfx1150", f"v_exp_f32 v1, v0; {use(1)}", []),
        ("gfx1201", "v_mov_b32 v0, s8; s_mov_b32 s8, 1; s_mov_b32 s10, s8", [(2, "s_wait_alu")]),
        ("gfx1201", "s_mov_b32 s8, 1; s_mov_b32 s10, s8", []),
        ("gfx1250", f"{WMMA[:-8]}v[24:31]; v_mov_b32 v24, 0", [(1, "v_nop")] * 4),
        ("gfx1250", f"{WMMA}; {use(30)}; {use(17)}".replace("v20", "v40"), [(2, "v_nop")] * 3),
    ],
)
def test_hazards(cpu, text, expected):
    assert [(place, re.sub(r"(alu|depctr) .*|_e32", r"\1", line)) for place, line in inserted(cpu, text)] == expected


def test_vgprs_past_the_first_bank():
    """Each operand is in another bank, next to a decoy with the same low bits, and the loop has to restore them."""
    steps = [
        *("v_mov_b32 v300, $1", "v_mov_b32 v44, 0", "v_mov_b32 v556, 3", "v_mov_b32 v812, 0", "s_mov_b32 s20, 2"),
        *("again:", "v_mad_u32_u24 v812, v300, v556, v812", "s_sub_co_u32 s20, s20, 1", "s_cbranch_scc0 again"),
        *("ds_store_b32 v44, v812", "ds_load_b32 v557, v44", "v_add_nc_u32 $0, v557, v300"),
    ]
    clobbers = ",".join(f"~{{{name}}}" for name in ("v44", "v300", "v556", "v557", "v812", "s20", "scc"))
    body = (
        f'store volatile i32 0, ptr addrspace(3) @lds\n%r = call i32 asm sideeffect "TEXT", "=v,v,{clobbers}"(i32 %a)'
    )
    ir = lane_kernel(body.replace("TEXT", "\\0A".join(steps)), "i32", ["i32"], "@lds = addrspace(3) global i32 poison")
    ir = ir.replace(") {\nentry", ') "amdgpu-flat-work-group-size"="1,32" {\nentry')
    value = np.array([7], np.int32)
    assert run_lanes(ir, value, value, cpu="gfx1250") == 70
