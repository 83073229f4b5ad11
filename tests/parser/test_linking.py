"""Several inputs become one module."""

import numpy as np
import pytest
from support import lane_kernel, run_lanes

import amdgpu_cc
from amdgpu_cc import CompileError

KERNEL = lane_kernel(
    "%t = call i32 @helper(i32 %a)\n%s = call i32 @scale(i32 %t)\n%r = call i32 @offset(i32 %s)",
    "i32",
    ["i32"],
    prelude="""
    declare i32 @scale(i32)
    @factor = addrspace(4) constant i32 3
    define internal i32 @helper(i32 %x) { %r = add i32 %x, 1 ret i32 %r }
    define weak i32 @offset(i32 %x) { ret i32 0 }
    """,
)
LIBRARY = """
@factor = external addrspace(4) constant i32
define linkonce_odr i32 @scale(i32 %x) {
  %f = load i32, ptr addrspace(4) @factor
  %h = call i32 @helper(i32 %x)
  %r = mul i32 %h, %f
  ret i32 %r
}
define internal i32 @helper(i32 %x) noinline { %r = xor i32 %x, 8 ret i32 %r }
define i32 @offset(i32 %x) { %r = add i32 %x, 100 ret i32 %r }
declare void @never_defined()
define linkonce_odr void @unused() { call void @never_defined() ret void }
"""


@pytest.mark.parametrize("inputs", [[KERNEL, LIBRARY], [LIBRARY, KERNEL]], ids=["kernel first", "library first"])
def test_symbols_resolve_by_name_and_strength(inputs):
    a = np.arange(40, dtype=np.int32)
    np.testing.assert_array_equal(run_lanes(inputs, a, a), ((a + 1) ^ 8) * 3 + 100)


def test_an_undefined_function_is_named():
    with pytest.raises(CompileError, match="scale"):
        amdgpu_cc.compile(KERNEL, "gfx942")


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("@factor = addrspace(4) constant i32 4", "'@factor' is defined in an earlier input too"),
        ("@scale = global i32 4", "'@scale' is another kind of symbol"),
        ("define i64 @scale(i64 %x) { ret i64 %x }", r"'@scale' has type 'i64 \(i64\)', unlike this call"),
    ],
)
def test_clashes_are_errors(second, cause):
    with pytest.raises(CompileError, match=cause):
        amdgpu_cc.parse([KERNEL, second])


def test_an_error_names_its_own_input():
    with pytest.raises(CompileError, match=r"^<input>#2:2:1: "):
        amdgpu_cc.parse([KERNEL, "\noops"])


DEVICE_LIBRARY = """
@__oclc_ISA_version = external addrspace(4) constant i32
@__oclc_wavefrontsize64 = external addrspace(4) constant i8
define linkonce_odr i32 @describe() {
  %version = load i32, ptr addrspace(4) @__oclc_ISA_version
  %is_wide = load i8, ptr addrspace(4) @__oclc_wavefrontsize64
  %wide = zext i8 %is_wide to i32
  %tens = mul i32 %version, 10
  %r = add i32 %tens, %wide
  ret i32 %r
}
define linkonce_odr i32 @sample() {
  %r = call i32 @llvm.amdgcn.image.load.1d.i32(i32 1, <8 x i32> zeroinitializer)
  ret i32 %r
}
define linkonce_odr i32 @mistyped() {
  %r = call i32 @describe(float 1.0)
  ret i32 %r
}
"""


def test_a_mistyped_call_of_a_library_counts_once_it_is_used():
    with pytest.raises(
        CompileError, match=r"#2:17:3: error: the function 'describe of type i32 \(float\)' is used but"
    ):
        amdgpu_cc.compile(calling("mistyped"), "gfx942")


def calling(name):
    return [lane_kernel(f"%r = call i32 @{name}()", "i32", prelude=f"declare i32 @{name}()"), DEVICE_LIBRARY]


@pytest.mark.parametrize("opt_level", [0, 3])
@pytest.mark.parametrize(("cpu", "wanted"), [("gfx90a", 90101), ("gfx1100", 110000)])
def test_a_device_library_is_told_the_target(cpu, wanted, opt_level):
    assert run_lanes(calling("describe"), np.zeros(1, np.int32), cpu=cpu, opt_level=opt_level) == [wanted]


def test_an_unsupported_intrinsic_of_a_library_counts_once_it_is_used():
    with pytest.raises(CompileError, match=r"#2:13:3: error: unknown or unsupported intrinsic 'llvm\.amdgcn\.image"):
        amdgpu_cc.compile(calling("sample"), "gfx942")
