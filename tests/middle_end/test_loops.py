"""Loops give the same results rotated, unrolled, hoisted from and with stepping pointers."""

import numpy as np
import pytest
from support import lane_kernel, run_lanes

import amdgpu_cc
from amdgpu_cc.emulator import launch

LANES = 32
DATA = np.random.default_rng(3).integers(0, 1 << 32, 1 << 15, dtype=np.uint32)
MIDDLE = len(DATA) // 2
TESTS = {
    "ult": lambda i, bound: i % 256 < bound % 256,
    "ule": lambda i, bound: i % 256 <= bound % 256,
    "ne": lambda i, bound: i % 256 != bound % 256,
    "slt": lambda i, bound: wrapped(i) < bound,
    "sgt": lambda i, bound: wrapped(i) > bound,
    "sge": lambda i, bound: wrapped(i) >= bound,
}


def wrapped(number):
    return (number + 128) % 256 - 128


def counted_loop(start, step, predicate, bound, stride):
    """An 8-bit counter, which may wrap, indexes the data."""
    body = f"""
  br label %head
head:
  %i = phi i8 [ {start}, %entry ], [ %next, %body ]
  %r = phi i32 [ %a, %entry ], [ %sum, %body ]
  %next = add i8 %i, {step}
  %again = icmp {predicate} i8 %i, {bound}
  br i1 %again, label %body, label %done
body:
  %wide = sext i8 %i to i32
  %row = mul nsw i32 %wide, {stride}
  %column = add nsw i32 %tid, {MIDDLE}
  %index = add nsw i32 %row, %column
  %at = getelementptr inbounds i32, ptr addrspace(1) %a.all, i32 %index
  %x = load i32, ptr addrspace(1) %at
  %scaled = mul i32 %r, 3
  %sum = add i32 %scaled, %x
  br label %head
done:"""
    return lane_kernel(body, "i32", ["i32"])


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
@pytest.mark.parametrize("stride", [1, -67])
@pytest.mark.parametrize(
    "loop",
    [
        (0, 1, "ult", 0),
        (0, 1, "ult", 1),
        (0, 1, "ult", 7),
        (0, 1, "ult", 127),
        (0, 1, "ult", -56),
        (3, 5, "ule", 103),
        (-100, 3, "slt", 100),
        (100, 7, "slt", 127),
        (120, -1, "sgt", -3),
        (90, -9, "sge", -90),
        (0, 2, "ne", 126),
        (100, 3, "ne", 50),
    ],
    ids=str,
)
def test_counted_loops(loop, stride, cpu):
    start, step, predicate, bound = loop
    expected, i = DATA[:LANES].copy(), start
    while TESTS[predicate](i, bound):
        expected = expected * np.uint32(3) + DATA[MIDDLE + wrapped(i) * stride :][:LANES]
        i += step
    for level in (0, 3):
        results = run_lanes(counted_loop(*loop, stride), expected, DATA, cpu=cpu, opt_level=level)
        assert results.tolist() == expected.tolist()


def test_a_short_loop_leaves_no_branch():
    assert "branch" not in amdgpu_cc.compile(counted_loop(0, 1, "ult", 7, 1), "gfx942").assembly


@pytest.mark.parametrize(
    "load", ["load volatile i32, ptr addrspace(1) %p", "load atomic i32, ptr addrspace(1) %p monotonic, align 4"]
)
def test_a_polling_load_stays_in_its_loop(load):
    text = f"""
define amdgpu_kernel void @k(ptr addrspace(1) noalias %p, i32 %x) {{
  br label %wait
wait:
  %flag = {load}
  %square = mul i32 %x, %x
  %ready = icmp eq i32 %flag, %square
  br i1 %ready, label %done, label %wait
done:
  ret void
}}"""
    before, _, inside = str(amdgpu_cc.optimize(text, "gfx942", pipeline=["hoist"])).partition("br label")
    assert "%square = " in before
    assert "%flag = " in inside


@pytest.mark.parametrize("attributes", ["noalias", "inreg noalias"])
def test_a_load_stays_in_a_loop_that_fills_its_memory(attributes):
    """The fill becomes a store only after the argument has lost its attributes."""
    text = f"""
declare void @llvm.memset.p1.i64(ptr addrspace(1), i8, i64, i1)
define amdgpu_kernel void @k(ptr addrspace(1) {attributes} %p) {{
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = load i32, ptr addrspace(1) %p
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %i
  call void @llvm.memset.p1.i64(ptr addrspace(1) align 4 %at, i8 0, i64 4, i1 false)
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %x
  br i1 %again, label %loop, label %done
done:
  ret void
}}"""
    data = np.full(8, 5, np.uint32)
    launch(amdgpu_cc.compile(text, "gfx942").binary, "k", grid=(1, 1, 1), block=(1, 1, 1), args=[data])
    assert data.tolist() == [0, 0, 5, 5, 5, 5, 5, 5]
