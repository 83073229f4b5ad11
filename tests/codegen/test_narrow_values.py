"""Values narrower than a register, where an instruction's modifiers stand in for a shift or an extension."""

import numpy as np
import pytest
from support import lane_kernel, run_lanes

CPUS = ["gfx900", "gfx942", "gfx1100", "gfx1201"]


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("low", [-0.0, 1.0, 7.25])
def test_the_upper_half_of_a_constant(low, cpu):
    """With no middle end, selection is the first to see that the pair is constant."""
    bits = np.array([low, 4.5], np.float16).view(np.uint32)[0]
    body = f"""%shifted = lshr i32 {bits}, 16
      %narrow = trunc i32 %shifted to i16
      %upper = bitcast i16 %narrow to half
      %r = call half @llvm.fma.f16(half %a, half %upper, half %a)"""
    values = np.arange(32, dtype=np.float16)
    results = run_lanes(lane_kernel(body, "half", ["half"]), values, values, cpu=cpu, opt_level=0)
    assert results.tolist() == (values * 5.5).tolist()


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("dtype", [np.int8, np.int16])
def test_one_load_that_is_extended_both_ways(dtype, cpu):
    ty, values = f"i{8 * dtype().nbytes}", np.arange(-16, 16, dtype=dtype)
    body = f"%unsigned = zext {ty} %a to i32\n%signed = sext {ty} %a to i32\n%r = sub i32 %unsigned, %signed"
    results = run_lanes(lane_kernel(body, "i32", [ty]), np.zeros(32, np.int32), values, cpu=cpu)
    assert results.tolist() == [1 << 8 * values.itemsize] * 16 + [0] * 16


@pytest.mark.parametrize("cpu", CPUS)
def test_a_parameter_whose_elements_straddle_dwords(cpu):
    callee = """define internal i48 @second(<2 x i48> %pair) noinline {
      %r = extractelement <2 x i48> %pair, i32 1
      ret i48 %r
    }"""
    body = """%narrow = trunc i64 %a to i48
      %pair = insertelement <2 x i48> zeroinitializer, i48 %narrow, i32 1
      %second = call i48 @second(<2 x i48> %pair)
      %r = zext i48 %second to i64"""
    values = np.arange(32, dtype=np.uint64) * 0x0102_0304_0506
    assert run_lanes(lane_kernel(body, "i64", ["i64"], callee), values, values, cpu=cpu).tolist() == values.tolist()
