"""Inline assembly, stack restores, addresses and operands that no random kernel has."""

import re

import numpy as np
import pytest
from support import lane_kernel, run_lanes

import amdgpu_cc
from amdgpu_cc.pipeline import DEFAULT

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


@pytest.mark.parametrize("cpu", ["gfx942", "gfx950", "gfx1201"])
@pytest.mark.parametrize("kind", ["fp8", "bf8"])
@pytest.mark.parametrize("word", [0x40380000, 0x3F800000, -16])
def test_the_high_half_of_a_constant_is_converted(cpu, kind, word):
    def converted(operand):
        body = f"%r = call <2 x float> @llvm.amdgcn.cvt.pk.f32.{kind}(i32 {operand}, i1 true)"
        return run_lanes(lane_kernel(body, "<2 x float>", ["i32"]), np.zeros(1, np.int64), np.int32([word]), cpu=cpu)

    assert converted(word) == converted("%a") != 0


@pytest.mark.parametrize(
    ("cpu", "call"),
    [
        ("gfx950", "<2 x i16> @llvm.amdgcn.cvt.scalef32.pk.fp8.f16(<2 x i16> splat (i16 0), <2 x half> %n, float 1.0, i1 0)"),
        ("gfx1250", "i16 @llvm.amdgcn.cvt.pk.fp8.f16(<2 x half> %n)"),
    ],
)  # fmt: skip
def test_a_negated_pair_is_converted(cpu, call):
    ty = call.split(" @")[0]
    text = lane_kernel(f"%n = fneg <2 x half> %a\n%r = call {call}", ty, ["<2 x half>"])
    converted = run_lanes(text, np.zeros(1, np.uint32), np.float16([1, -2]), cpu=cpu)
    assert converted.tolist() == [0x40B8]


@pytest.mark.parametrize(("word", "ty"), [("scale", "i32"), ("scale16", "i64")])
@pytest.mark.parametrize(("scales", "total"), [("%uniform", 15), ("constant", 15), ("0", 4)])
def test_each_byte_of_a_uniform_scale_counts(word, ty, scales, total):
    """Each quarter of a row is 32 ones, and its scale is 1, 2, 4 or 8. The constant zero leaves it unscaled."""
    is_wide = ty == "i64"
    packed = int.from_bytes(bytes(np.repeat(np.uint8([127, 128, 129, 130]), 1 + is_wide)), "little", signed=True)
    scales = packed if scales == "constant" else scales
    ones = "<16 x i32> splat (i32 943208504)"
    body = f"""
      %uniform = call {ty} @llvm.amdgcn.readfirstlane({ty} %a)
      %all = call <8 x float> @llvm.amdgcn.wmma.{word}.f32.16x16x128.f8f6f4(i32 0, {ones}, i32 0, {ones}, i16 0,
        <8 x float> zeroinitializer, i32 0, i32 0, {ty} {scales}, i32 0, i32 0, {ty} 0, i1 0, i1 0)
      %r = extractelement <8 x float> %all, i32 0"""
    operand = np.full(32, packed, np.int64 if is_wide else np.int32)
    sums = run_lanes(lane_kernel(body, "float", [ty]), np.zeros(32, np.float32), operand, cpu="gfx1250")
    assert sums.tolist() == [32 * total] * 32


@pytest.mark.parametrize("cpu", ["gfx900", "gfx942", "gfx1100", "gfx1201", "gfx1250"])
@pytest.mark.parametrize("extend", ["zext", "sext"])
def test_a_widened_factor_that_leaves_a_divergent_loop(extend, cpu):
    """The factor is uniform in its loop, so it is copied out, and the cycle through ``%h`` hides its known bits."""
    body = f"""
  %x = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %a)
  %xw = {extend} i32 %x to i64
  br label %outer
outer:
  %h = phi i32 [ %x, %entry ], [ %high, %after ]
  %j = phi i32 [ 0, %entry ], [ %j1, %after ]
  br label %inner
inner:
  %i = phi i32 [ 0, %outer ], [ %i1, %latch ]
  %i1 = add i32 %i, 1
  %k = xor i32 %h, %i
  %wide = {extend} i32 %k to i64
  %q = getelementptr i8, ptr addrspace(1) %r.all, i64 %wide
  %never = icmp eq i32 %k, 12345
  br i1 %never, label %write, label %latch
write:
  store i8 1, ptr addrspace(1) %q
  br label %latch
latch:
  %more = icmp ult i32 %i, %tid
  br i1 %more, label %inner, label %after
after:
  %r = mul i64 %xw, %wide
  %s = lshr i64 %r, 32
  %high = trunc i64 %s to i32
  %j1 = add i32 %j, 1
  %again = icmp ult i32 %j1, 3
  br i1 %again, label %outer, label %exit, !llvm.loop !0
exit:"""
    text = lane_kernel(body, "i64", ["i32"]) + '!0 = distinct !{!0, !1}\n!1 = !{!"llvm.loop.unroll.disable"}\n'
    first = np.full(32, 0x9E3779B9, np.uint32)

    def widen(words):
        return words.view(np.int32 if extend == "sext" else np.uint32).astype(np.int64).view(np.uint64)

    high = first
    for _ in range(3):
        product = widen(first) * widen(high ^ np.arange(32, dtype=np.uint32))
        high = (product >> np.uint64(32)).astype(np.uint32)
    assert run_lanes(text, product, first, cpu=cpu).tolist() == product.tolist()


@pytest.mark.parametrize("cpu", ["gfx900", "gfx942", "gfx1100", "gfx1250"])
def test_selection_multiplies_whole_64_bit_factors(cpu):
    left, right = np.random.default_rng(3).integers(0, 1 << 64, (2, 32), np.uint64)
    unexpanded = [each for each in DEFAULT if each.name != "expand-operations"]
    text = lane_kernel("%r = mul i64 %a, %b", "i64", ["i64", "i64"])
    assert run_lanes(text, left, left, right, cpu=cpu, pipeline=unexpanded).tolist() == (left * right).tolist()
