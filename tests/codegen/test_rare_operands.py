"""Inline assembly, stack restores and addresses that no random kernel has."""

import re

import numpy as np
import pytest
from support import lane_kernel, run_lanes

import amdgpu_cc

FOUR = np.zeros(4, np.int32)


def results(body, **settings):
    return run_lanes(lane_kernel(body, "i32"), FOUR, **settings).tolist()


@pytest.mark.parametrize(
    ("constraint", "move"), [("=^VA", "v_mov_b32"), ("={A1}", "v_accvgpr_write_b32"), ("={V1}", "v_mov_b32")]
)
def test_a_result_in_any_vector_register_is_divergent(constraint, move):
    body = f"""
      %x = call i32 asm "{move} $0, $1", "{constraint},v"(i32 %tid)
      %c = icmp eq i32 %x, 0
      br i1 %c, label %first, label %join
    first:
      store volatile i32 0, ptr addrspace(1) %r.all
      br label %join
    join:
      %r = phi i32 [5, %first], [6, %entry]"""
    assert results(body) == [5, 6, 6, 6]


def test_a_boolean_result_is_a_lane_mask():
    body = '%c = call i1 asm "v_cmp_eq_u32 $0, 0, $1", "=s,v"(i32 %tid)\n%r = select i1 %c, i32 5, i32 6'
    assert results(body) == [5, 6, 6, 6]


@pytest.mark.parametrize(("constant", "printed"), [("i16 -3", -3), ("i8 -3", -3), ("i1 true", 1)])
def test_narrow_constants_are_printed_as_llc_prints_them(constant, printed):
    assert results(f'%r = call i32 asm "v_mov_b32 $0, $1", "=v,n"({constant})') == [printed] * 4


def test_a_clobber_that_names_no_register_is_refused():
    with pytest.raises(amdgpu_cc.CompileError, match=r"no register 'v\[0:63\]'"):
        results('%r = call i32 asm sideeffect "v_mov_b32 $0, 0", "=v,~{v[0:63]}"()')


@pytest.mark.parametrize("opt_level", [0, 3])
@pytest.mark.parametrize(
    ("arms", "expected"), [("%frees, label %keeps", [9, 9, 7, 7]), ("%keeps, label %frees", [7, 7, 9, 9])]
)
def test_a_restore_by_some_lanes_keeps_the_allocas_of_the_others(arms, expected, opt_level):
    body = f"""
      %group = call i32 @llvm.amdgcn.workgroup.id.x()
      %n = add i32 %group, 4
      %saved = call ptr addrspace(5) @llvm.stacksave.p5()
      %old = alloca i32, i32 %n, addrspace(5)
      store volatile i32 7, ptr addrspace(5) %old
      %c = icmp ult i32 %tid, 2
      br i1 %c, label {arms}
    frees:
      call void @llvm.stackrestore.p5(ptr addrspace(5) %saved)
      br label %join
    keeps:
      br label %join
    join:
      %is_kept = phi i1 [false, %frees], [true, %keeps]
      %new = alloca i32, i32 %n, addrspace(5)
      store volatile i32 9, ptr addrspace(5) %new
      %read = select i1 %is_kept, ptr addrspace(5) %old, ptr addrspace(5) %new
      %r = load volatile i32, ptr addrspace(5) %read"""
    assert results(body, opt_level=opt_level) == expected


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
def test_the_zero_of_an_absent_lane_is_not_negated(cpu):
    body = """
      %f = uitofp i32 %tid to float
      %h = fadd float %f, 1.0
      %n = fneg float %h
      %d = call float @llvm.amdgcn.update.dpp.f32(float poison, float %n, i32 273, i32 15, i32 15, i1 true)
      %m = fmul float %d, %h
      %r = bitcast float %m to i32"""
    assert results(body, cpu=cpu) == np.float32([0, -2, -6, -12]).view(np.int32).tolist()


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100", "gfx1201"])
@pytest.mark.parametrize("offset", ["2", "%wide"])
def test_a_scalar_load_is_given_no_unaligned_part(cpu, offset):
    """The hardware clears the low bits of the base and of the offset before it adds them."""
    text = f"""
    define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) %base, i32 %n) {{
      %wide = zext i32 %n to i64
      %at = getelementptr i8, ptr addrspace(4) %base, i64 {offset}
      %v = load i32, ptr addrspace(4) %at, align 4
      store i32 %v, ptr addrspace(1) %out
      ret void
    }}"""
    last_load = re.findall(r"s_load_\w+ .*", amdgpu_cc.compile(text, cpu).assembly)[-1]
    assert re.search(r"\], (0x0|null)$", last_load)
