"""What passes conclude about the uses of values and of memory, and when that stops holding."""

import numpy as np
import pytest
from support.optimization_kernels import Kernel, pack

import amdgpu_cc
from amdgpu_cc.emulator import launch
from amdgpu_cc.ir import Builder, triggered_pass
from amdgpu_cc.pipeline import DEFAULT
from amdgpu_cc.rules import ops
from amdgpu_cc.rules.patterns import any_value


@pytest.mark.parametrize("extensions", [("zext", "sext"), ("sext", "zext")])
def test_a_narrow_load_is_extended_both_ways(extensions):
    first, second = extensions
    body = f"""%short = load i16, ptr addrspace(1) %row
%first = {first} i16 %short to i32
%second = {second} i16 %short to i32
%next = getelementptr i32, ptr addrspace(1) %dst, i32 1
store i32 %first, ptr addrspace(1) %dst
store i32 %second, ptr addrspace(1) %next"""

    def model(lane, x):
        short = x[0] & 0xFFFF
        return pack(*(short - (short >> 15 << 16) if each == "sext" else short for each in extensions))

    Kernel(body, model, None).run("gfx942")


def first_words(ir, *more, **settings):
    """Runs one lane of ``k(out, ...)``."""
    out = np.zeros(4, np.uint32)
    code = amdgpu_cc.compile(ir, "gfx942", verify=True, **settings)
    launch(code.binary, "k", grid=(1, 1, 1), block=(1, 1, 1), args=[out, *more])
    return out.tolist()[:2]


def test_a_local_copy_of_an_uncaptured_pointer_aliases_it():
    ir = """define amdgpu_kernel void @k(ptr addrspace(1) noalias captures(none) %out, i32 %zero) {
  %copies = alloca [200 x ptr addrspace(1)], addrspace(5)
  store ptr addrspace(1) %out, ptr addrspace(5) %copies
  %slot = getelementptr ptr addrspace(1), ptr addrspace(5) %copies, i32 %zero
  %copy = load ptr addrspace(1), ptr addrspace(5) %slot
  store i32 1, ptr addrspace(1) %out
  store i32 2, ptr addrspace(1) %copy
  %word = load i32, ptr addrspace(1) %out
  %next = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %word, ptr addrspace(1) %next
  ret void
}"""
    assert first_words(ir, np.int32(0)) == [2, 2]


def test_a_callees_marks_do_not_follow_it_into_its_caller():
    ir = """define internal void @f(ptr addrspace(1) noalias %a, ptr addrspace(1) noalias %b) {
  store i32 1, ptr addrspace(1) %a
  store i32 2, ptr addrspace(1) %b
  ret void
}
define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, i32 %zero) {
  %same = getelementptr i32, ptr addrspace(1) %out, i32 %zero
  %last = getelementptr i32, ptr addrspace(1) %out, i32 3
  store i32 9, ptr addrspace(1) %out
  call void @f(ptr addrspace(1) %last, ptr addrspace(1) %same)
  %word = load i32, ptr addrspace(1) %out
  %next = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %word, ptr addrspace(1) %next
  ret void
}"""
    assert first_words(amdgpu_cc.optimize(ir, "gfx942", disable=["inline"]), np.int32(0)) == [2, 2]


def test_a_load_sees_a_store_that_a_late_pass_adds():
    @triggered_pass("poke", on=ops.load(any_value))
    def poke(function, matches):
        for load in (match.instruction for match in matches):
            Builder(load).store(load.operand(0), function.constant(load.type, 5))

    ir = """define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {
  %word = load i32, ptr addrspace(1) %in
  store i32 %word, ptr addrspace(1) %out
  ret void
}"""
    assert first_words(ir, np.zeros(1, np.uint32), pipeline=DEFAULT.insert_after("merge-accesses", poke)) == [5, 0]
