"""gfx1251's packed 64-bit instructions, and splats in their scalar sources."""

import re

import numpy as np
import pytest

import amdgpu_cc
from amdgpu_cc.emulator import launch

PASS = "amdgpu-fold-sgpr-splat"
LANES = 32
RANDOM = np.random.default_rng(5)


def kernel(element, body, scalars, count=2):
    """A lane loads ``%v`` and stores ``%r``. Each scalar argument ``%sN`` also comes as the splat ``%splatN``."""
    vector = f"<{count} x {element}>"
    splats = "\n".join(
        f"%one{n} = insertelement {vector} poison, {element} %s{n}, i32 0\n"
        f"%splat{n} = shufflevector {vector} %one{n}, {vector} poison, <{count} x i32> zeroinitializer"
        for n in range(scalars)
    )
    return f"""
define amdgpu_kernel void @k(ptr addrspace(1) %data, ptr addrspace(1) %other
    {"".join(f", {element} %s{n}" for n in range(scalars))}) {{
entry:
%tid = call i32 @llvm.amdgcn.workitem.id.x()
%at = getelementptr {vector}, ptr addrspace(1) %data, i32 %tid
%v = load {vector}, ptr addrspace(1) %at
{splats}
{body.replace("T", vector)}
store {vector} %r, ptr addrspace(1) %at
ret void
}}"""


def check(element, body, model, scalars=1, count=2, **settings):
    """Small whole numbers keep float arithmetic exact."""
    values = RANDOM.integers(-(1 << 20), 1 << 20, LANES * count + scalars)
    values = values.astype(np.float64) if element == "double" else values * 0x1_8000_0001
    uniform, data = values[:scalars], values[scalars:].reshape(LANES, count)
    expected = model(data, *uniform)
    code = amdgpu_cc.compile(kernel(element, body, scalars, count), "gfx1251", verify=True, **settings)
    launch(code.binary, "k", grid=(1, 1, 1), block=(LANES, 1, 1), args=[data, np.zeros(4), *uniform])
    np.testing.assert_array_equal(data, expected)
    return code


def remarks(code):
    return [each.message for each in code.diagnostics if "splat" in each.message]


@pytest.mark.parametrize(
    ("element", "operation", "mnemonic", "model"),
    [
        ("double", "fadd T %v, %splat0", "v_pk_add_f64", np.add),
        ("double", "fsub T %splat0, %v", "v_pk_add_f64", lambda v, s: s - v),
        ("double", "fmul T %v, %splat0", "v_pk_mul_f64", np.multiply),
        ("double", "call T @llvm.fma(T %v, T %splat0, T %v)", "v_pk_fma_f64", lambda v, s: v * s + v),
        ("double", "call nnan T @llvm.minnum(T %v, T %splat0)", "v_pk_min_num_f64", np.minimum),
        ("double", "call nnan T @llvm.maxnum(T %v, T %splat0)", "v_pk_max_num_f64", np.maximum),
        ("i64", "add T %v, %splat0", "v_pk_add_nc_u64", np.add),
        ("i64", "sub T %splat0, %v", "v_pk_sub_nc_u64", lambda v, s: s - v),
    ],
)
@pytest.mark.parametrize("count", [2, 4, 8])
def test_a_splat_is_a_scalar_source(element, operation, mnemonic, model, count):
    code = check(element, f"%r = {operation}", model, count=count)
    assert len(re.findall(rf"{mnemonic} .*s\[", code.assembly)) == count // 2
    assert "left undefined" in remarks(code)[0]


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_a_shift_and_an_addition_are_one_instruction(count):
    code = check("i64", f"%a = shl T %v, splat (i64 {count})\n%r = add T %a, %splat0", lambda v, s: (v << count) + s)
    assert "v_pk_lshl_add_u64" in code.assembly


def test_a_longer_shift_stays_apart():
    code = check("i64", "%a = shl T %v, splat (i64 5)\n%r = add T %a, %splat0", lambda v, s: (v << 5) + s)
    assert "v_pk_lshl_add_u64" not in code.assembly


def test_a_uniform_pair_that_is_no_splat_goes_to_vgprs():
    body = "%pair = insertelement T %splat0, double %s1, i32 1\n%r = fadd T %v, %pair"
    code = check("double", body, lambda v, *pair: v + pair, scalars=2)
    assert re.search(r"v_pk_add_f64 v[^s]*$", code.assembly, re.MULTILINE)


@pytest.mark.parametrize("pair", [(1.0, 1.0), (101.0, 101.0), (0.0, 0.0), (1.0, 0.0), (2.0**-30 + 1, 2.0**-30 + 1)])
def test_constants(pair):
    constant = ", ".join(f"double {np.float64(each).view(np.uint64):#018x}" for each in pair)
    check("double", f"%r = fmul T %v, <{constant}>", lambda v: v * pair, scalars=0)


def test_a_splat_past_the_constant_bus_is_whole_in_vgprs():
    body = "%a = call T @llvm.fma(T %splat0, T %splat1, T %splat2)\n%r = fadd T %a, %v"
    check("double", body, lambda v, a, b, c: v + (a * b + c), scalars=3)


def test_a_splat_with_another_user_stays_whole():
    body = '%r = fadd T %v, %splat0\ncall void asm sideeffect "; $0", "s"(T %splat0)'
    assert "stays whole" in remarks(check("double", body, np.add))[0]


def test_the_allocator_uses_the_freed_sgprs():
    """A loop keeps 20 splats and 20 pairs live. They fit only if pairs take the upper halves of the splats."""
    made = "\n".join(
        f"""%x{n} = call double asm sideeffect "s_mov_b64 $0, 2.0", "=s"()
        %low{n} = insertelement T poison, double %x{n}, i32 0
        %splat{n} = insertelement T %low{n}, double %x{n}, i32 1
        %pair{n} = call double asm sideeffect "s_mov_b64 $0, 1.0", "=s"()"""
        for n in range(20)
    )
    steps = "\n".join(
        f"""%a{n + 1} = fadd T %a{n}, %splat{n}
        %b{n + 1} = fadd double %b{n}, %pair{n}"""
        for n in range(20)
    )
    body = f"""{made}
br label %loop
loop:
%i = phi i32 [0, %entry], [%next, %loop]
%a0 = phi T [%v, %entry], [%a20, %loop]
%b0 = phi double [0.0, %entry], [%b20, %loop]
{steps}
%next = add i32 %i, 1
%again = icmp ult i32 %next, 100
br i1 %again, label %loop, label %done
done:
%negated = fneg T %a20
%r = insertelement T %negated, double %b20, i32 0"""
    folded, whole = (
        check("double", body, lambda v: (v + 4000) * [0, -1] + [2000, 0], scalars=0, disable=off).kernels["k"]
        for off in ([], [PASS])
    )
    assert folded.sgpr_spills == 0 < whole.sgpr_spills
