"""Intrinsics and instructions that the parser writes as simpler ones, executed."""

import numpy as np
import pytest
from support import lane_kernel, run_lanes

ROWS = np.arange(64, dtype=np.int32).reshape(16, 4) * 3
MASK = (np.arange(16)[:, None] >> np.arange(4) & 1).astype(bool)
FLOATS = np.array([0.5, -0.5, 1.5, 2.5, -2.5, 7.25, -1e6, -0.0], np.float32)
V4 = "<4 x i32>"
LANE_MASK = "%bits = trunc i32 %tid to i4\n%mask = bitcast i4 %bits to <4 x i1>\n"


@pytest.mark.parametrize("pointer", ["ptr addrspace(1) %a.at, i32 4", "ptr addrspace(1) align 4 %a.at"])
def test_masked_load(pointer):
    body = f"{LANE_MASK}%r = call {V4} @llvm.masked.load.v4i32.p1({pointer}, <4 x i1> %mask, {V4} splat (i32 -1))"
    np.testing.assert_array_equal(run_lanes(lane_kernel(body, V4, [V4]), ROWS, ROWS), np.where(MASK, ROWS, -1))


def test_masked_scatter_through_a_vector_of_pointers():
    body = f"""{LANE_MASK}
    %to = getelementptr i32, ptr addrspace(1) %a.at, {V4} <i32 3, i32 2, i32 1, i32 0>
    call void @llvm.masked.scatter.v4i32.v4p1({V4} %a, <4 x ptr addrspace(1)> %to, i32 4, <4 x i1> %mask)
    %r = load {V4}, ptr addrspace(1) %a.at"""
    wanted = np.where(MASK[:, ::-1], ROWS[:, ::-1], ROWS)
    np.testing.assert_array_equal(run_lanes(lane_kernel(body, V4, [V4]), ROWS, ROWS.copy()), wanted)


def test_vector_rearrangements():
    body = f"""
    %back = call {V4} @llvm.vector.reverse.v4i32({V4} %a)
    %pair = call {{ <2 x i32>, <2 x i32> }} @llvm.vector.deinterleave2.v4i32({V4} %back)
    %odd = extractvalue {{ <2 x i32>, <2 x i32> }} %pair, 1
    %steps = call {V4} @llvm.stepvector.v4i32()
    %high = call <2 x i32> @llvm.vector.extract.v2i32.v4i32({V4} %steps, i64 2)
    %mixed = call {V4} @llvm.vector.interleave2.v4i32(<2 x i32> %odd, <2 x i32> %high)
    %r = call {V4} @llvm.vector.insert.v4i32.v1i32({V4} %mixed, <1 x i32> <i32 9>, i64 3)"""
    wanted = [[row[2], 2, row[0], 9] for row in ROWS]
    np.testing.assert_array_equal(run_lanes(lane_kernel(body, V4, [V4]), ROWS, ROWS), wanted)


@pytest.mark.parametrize(
    ("name", "model"), [("lrint", np.rint), ("lround", lambda x: np.trunc(x + np.copysign(0.5, x)))]
)
def test_rounding_to_an_integer(name, model):
    text = lane_kernel(f"%r = call i32 @llvm.{name}.i32.f32(float %a)", "i32", ["float"])
    wanted = model(FLOATS).astype(np.int32)
    np.testing.assert_array_equal(run_lanes(text, wanted, FLOATS), wanted)


def test_modf_keeps_the_sign_and_takes_infinities():
    numbers = np.append(FLOATS, np.float32([np.inf, -np.inf]))
    body = "%both = call { float, float } @llvm.modf.f32(float %a)\n%r = extractvalue { float, float } %both, 0"
    assert run_lanes(lane_kernel(body, "float", ["float"]), numbers, numbers).tobytes() == np.modf(numbers)[0].tobytes()
