"""Kernel arguments, the calling convention, switches and dynamic allocas, on the emulator."""

import random

import numpy as np
import pytest
from support import lane_kernel, run_lanes

import amdgpu_cc
from amdgpu_cc.emulator import launch

LANES = np.arange(64, dtype=np.uint32)


@pytest.mark.parametrize(
    ("cpu", "passing"), [("gfx1100", ""), ("gfx90a", "inreg"), ("gfx942", "inreg"), ("gfx1250", "inreg")]
)
def test_arguments_of_every_size(cpu, passing):
    sizes = {
        "i8": 1,
        "half": 2,
        "i32": 4,
        "i16": 2,
        "double": 8,
        "<2 x i8>": 2,
        "<4 x float>": 16,
        "i64": 8,
        "[3 x i8]": 3,
    }
    parameters = ", ".join(f"{ty} {passing} %x{index}" for index, ty in enumerate(sizes))
    stores = "\n".join(
        f"%at{index} = getelementptr [16 x i8], ptr addrspace(1) %out, i32 {index}\n"
        f"store {ty} %x{index}, ptr addrspace(1) %at{index}"
        for index, ty in enumerate(sizes)
    )
    text = f"define amdgpu_kernel void @k(ptr addrspace(1) {passing} %out, {parameters}) {{\n{stores}\nret void\n}}"
    arguments = [random.Random(size).randbytes(size) for size in sizes.values()]
    out = np.zeros((len(sizes), 16), np.uint8)
    launch(
        amdgpu_cc.compile(text, cpu, verify=True).binary, "k", grid=(1, 1, 1), block=(1, 1, 1), args=[out, *arguments]
    )
    assert [bytes(row[:size]) for row, size in zip(out, sizes.values(), strict=True)] == arguments


@pytest.mark.parametrize("callee", ["@first", "%chosen"])
@pytest.mark.parametrize("count", [3, 30, 40])
def test_large_arguments_and_results(count, callee):
    ty, signature = f"[{count} x i32]", f"(i1 %flag, [{count} x i32] %all, i8 %small)"
    functions = "\n".join(
        f"""define {ty} @{name}{signature} noinline {{
          %id = call i32 @llvm.amdgcn.{source}.id.x()
          %wide = zext i8 %small to i32
          %chosen = select i1 %flag, i32 %wide, i32 %id
          %new = insertvalue {ty} %all, i32 %chosen, {count - 1}
          ret {ty} %new
        }}"""
        for name, source in (("first", "workitem"), ("second", "workgroup"))
    )
    body = f"""%is_low = icmp ult i32 %tid, 20
      %chosen = select i1 %is_low, ptr @first, ptr @second
      %odd = trunc i32 %tid to i1
      %r = call {ty} {callee}(i1 %odd, {ty} %a, i8 -3)"""
    values = np.arange(64 * count, dtype=np.uint32).reshape(64, count)
    expected = values.copy()
    expected[:, -1] = np.where(LANES % 2, 253, np.where((LANES < 20) | (callee == "@first"), LANES, 0))
    np.testing.assert_array_equal(run_lanes(lane_kernel(body, ty, [ty], functions), values, values), expected)


def test_a_byval_argument_is_a_copy():
    function = """define void @clear(ptr addrspace(5) byval(i32) %p) noinline {
      store volatile i32 0, ptr addrspace(5) %p
      ret void
    }"""
    body = """%slot = alloca i32, addrspace(5)
      store i32 %tid, ptr addrspace(5) %slot
      call void @clear(ptr addrspace(5) byval(i32) %slot)
      %r = load i32, ptr addrspace(5) %slot"""
    np.testing.assert_array_equal(run_lanes(lane_kernel(body, "i32", prelude=function), LANES), LANES)


@pytest.mark.parametrize("ty", ["i8", "i32", "i128"])
@pytest.mark.parametrize("count", [0, 1, 4, 30])
def test_switches(count, ty):
    rng = random.Random(count)
    cases = {value: rng.randrange(4) for value in rng.sample(range(-20, 30), count)}
    table = " ".join(f"{ty} {value}, label %{'done' if case == 3 else f'case{case}'}" for value, case in cases.items())
    incoming = ", ".join(f"[{case}, %case{case}]" for case in range(3))
    direct = ", [3, %entry]" * list(cases.values()).count(3)
    body = (
        f"""%wide = zext i32 %tid to i200
      %moved = sub i200 %wide, 25
      %x = trunc i200 %moved to {ty}
      switch {ty} %x, label %case0 [{table}]
    """
        + "".join(f"case{case}:\nbr label %done\n" for case in range(3))
        + f"done:\n%r = phi i32 {incoming}{direct}"
    )
    expected = [cases.get(lane - 25, 0) for lane in range(64)]
    assert run_lanes(lane_kernel(body, "i32"), LANES, opt_level=0).tolist() == expected


def test_lanes_ask_for_different_stack_space():
    body = """%count = add i32 %tid, 1
      %first = alloca i32, i32 %count, addrspace(5)
      %second = alloca i32, i32 %count, addrspace(5)
      %last = getelementptr i32, ptr addrspace(5) %first, i32 %tid
      store volatile i32 %tid, ptr addrspace(5) %last
      store volatile i32 -1, ptr addrspace(5) %second
      %r = load volatile i32, ptr addrspace(5) %last"""
    np.testing.assert_array_equal(run_lanes(lane_kernel(body, "i32"), LANES), LANES)


@pytest.mark.parametrize(
    ("prelude", "body", "message"),
    [
        ("declare i32 @missing()", "%r = call i32 @missing()", "'missing' is used but not defined"),
        (
            "@big = addrspace(3) global [70000 x i8] poison",
            "%r = load i32, ptr addrspace(3) @big",
            "70000 bytes of LDS",
        ),
        ("@set = addrspace(3) global i32 1", "%r = load i32, ptr addrspace(3) @set", "cannot have an initializer"),
        ("", "%r = atomicrmw add ptr addrspace(1) %r.all, i32 1 monotonic, align 2", "alignment of 2"),
        ("", "%r = call i32 @llvm.amdgcn.permlane.xor(i32 %tid, i32 1, i32 1)", "gfx942 has no .*permlane.xor"),
        ("", "%r = call i32 @llvm.amdgcn.perm(i32 %tid, i64 1, i32 1)", "no instruction for 'llvm.amdgcn.perm'"),
    ],
)
def test_refusals(prelude, body, message):
    with pytest.raises(amdgpu_cc.CompileError, match=message):
        amdgpu_cc.compile(lane_kernel(body, "i32", prelude=prelude), "gfx942")


@pytest.mark.parametrize("opt_level", [0, 3])
def test_a_readonly_byval_parameter_is_a_copy(opt_level):
    text = """
    define internal i32 @f(ptr addrspace(5) byval(i32) readonly %copy, ptr addrspace(5) %original) noinline {
      store i32 2, ptr addrspace(5) %original
      %v = load i32, ptr addrspace(5) %copy
      ret i32 %v
    }
    define amdgpu_kernel void @k(ptr addrspace(1) %out) {
      %s = alloca i32, addrspace(5)
      store i32 1, ptr addrspace(5) %s
      %r = call i32 @f(ptr addrspace(5) byval(i32) %s, ptr addrspace(5) %s)
      store i32 %r, ptr addrspace(1) %out
      ret void
    }"""
    out = np.zeros(1, np.uint32)
    launch(amdgpu_cc.compile(text, "gfx942", opt_level=opt_level).binary, "k", block=1, args=[out])
    assert out[0] == 1


@pytest.mark.parametrize("formats", ["", '!llvm.printf.fmts = !{!0}\n!0 = !{!"1:1:4:%d\\0A"}'])
def test_format_strings_ask_for_a_buffer_and_survive_printing(formats):
    text = f"""
    define amdgpu_kernel void @k(ptr addrspace(1) %0) {{
      %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
      store ptr addrspace(4) %hidden, ptr addrspace(1) %0
      ret void
    }}
    {formats}"""
    code = amdgpu_cc.compile(text, "gfx942")
    offsets = [each.offset for each in code.kernels["k"].arguments if each.kind == "hidden_printf_buffer"]
    assert offsets == ([8 + 72] if formats else [])
    assert amdgpu_cc.compile(str(amdgpu_cc.parse(text)), "gfx942").binary == code.binary
