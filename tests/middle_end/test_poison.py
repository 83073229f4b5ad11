"""Poison stays in its own bytes, freeze stops it, and nothing moves where it would become harmful."""

import numpy as np
import pytest
from support import lane_kernel, run_lanes

#: With 100 as %a, this is poison.
POISON = "%p = sub nuw i32 15, %a\n"


def result(body, a=100, prelude="", **settings):
    text = lane_kernel(body, "i32", ["i32"], prelude)
    return run_lanes(text, np.zeros(1, np.uint32), np.uint32([a]), **settings)[0]


@pytest.mark.parametrize("opt_level", [0, 3])
def test_a_frozen_value_is_masked(opt_level):
    assert result(POISON + "%f = freeze i32 %p\n%r = and i32 %f, 15", opt_level=opt_level) <= 15


def test_a_poison_byte_spares_the_byte_stored_beside_it():
    body = """
      %byte = trunc i32 %p to i8
      %next = getelementptr i8, ptr addrspace(1) %a.all, i32 1
      store i8 %byte, ptr addrspace(1) %a.all, align 4
      store i8 17, ptr addrspace(1) %next
      %read = load volatile i8, ptr addrspace(1) %next
      %r = zext i8 %read to i32"""
    assert result(POISON + body) == 17


@pytest.mark.parametrize(
    "stores",
    [
        "store i32 %p, ptr addrspace(5) %slot\nstore i8 %good, ptr addrspace(5) %next",
        "store i32 %shifted, ptr addrspace(5) %slot\nstore i8 %bad, ptr addrspace(5) %slot",
    ],
)
def test_poison_spares_the_other_bytes_of_a_variable(stores):
    body = f"""
      %slot = alloca i32, addrspace(5)
      %next = getelementptr i8, ptr addrspace(5) %slot, i32 1
      %good = trunc i32 %a to i8
      %bad = trunc i32 %p to i8
      %shifted = shl i32 %a, 8
      {stores}
      %read = load i8, ptr addrspace(5) %next
      %r = zext i8 %read to i32"""
    assert result(POISON + body) == 100


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100", "gfx1201"])
def test_a_clamp_takes_a_signalling_nan_to_its_bound(cpu):
    body = """
      %v = bitcast i32 %a to float
      %c = fcmp ogt float %v, 0.0
      %s = select i1 %c, float %v, float 0.0
      %r = bitcast float %s to i32"""
    assert result(body, 0xFF800001, cpu=cpu) == 0


def test_a_load_stays_behind_a_call_that_ends_the_program():
    prelude = """
    define internal void @leave() noinline {
      call void @llvm.amdgcn.endpgm()
      unreachable
    }"""
    body = """
      %address = zext i32 %a to i64
      %wild = inttoptr i64 %address to ptr addrspace(4)
      br label %loop
    loop:
      %sum = phi i32 [0, %entry], [%r, %loop]
      call void @leave()
      %v = load i32, ptr addrspace(4) %wild
      %r = add i32 %sum, %v
      %more = icmp ult i32 %r, %a
      br i1 %more, label %loop, label %done
    done:"""
    assert result(body, prelude=prelude) == 0
