"""Each fault in the text gives a CompileError with its place and its cause."""

import pytest

import amdgpu_cc
from amdgpu_cc import CompileError


def refusal(text):
    with pytest.raises(CompileError) as caught:
        amdgpu_cc.parse(text, name="k.ll")
    assert "internal error" not in caught.value.message
    return caught.value


def in_function(body):
    return f"define void @f(i32 %a, float %x, ptr %p, <2 x i32> %v, i1 %c) {{\n{body}\nret void\n}}\n"


@pytest.mark.parametrize(
    ("body", "line", "column", "cause"),
    [
        ("%r = addd i32 %a, 1", 2, 6, "expected an instruction, but found 'addd'"),
        ("%r = add i32 %a 1", 2, 17, "expected ','"),
        ("%r = add i32 %a, %x", 2, 18, "'%x' has type 'float', but is used as 'i32'"),
        ("%r = add i32 %a, %nowhere", 2, 18, "'%nowhere' is not defined"),
        ("%r = add float %x, %x", 2, 1, "'add' cannot take (float, float)"),
        ("%r = fadd i32 %a, %a", 2, 1, "'fadd' cannot take (i32, i32)"),
        ("%a = add i32 1, 1", 2, 1, "'%a' is defined twice"),
        ("%r = add i32 %s, 1\n%s = add i32 %a, 1", 2, 1, "does not dominate"),
        ("%r = add i32 %r, 1", 2, 1, "does not dominate"),
        ("%r = add i32 %s, 1\n%s = fadd float %x, %x", 2, 14, "'%s' has type 'float', but is used as 'i32'"),
        ("%r = zext i32 %a to i16", 2, 1, "'zext' cannot take (i32) and give 'i16'"),
        ("%r = bitcast i32 %a to i64", 2, 1, "'bitcast' cannot take (i32) and give 'i64'"),
        ("%r = icmp olt i32 %a, 0", 2, 11, "expected a predicate"),
        ("%r = select i32 %a, i32 1, i32 2", 2, 1, "'select' cannot take"),
        ("%r = load i32, i32 %a", 2, 1, "'load' cannot take (i32)"),
        ("%r = load i32, ptr %p, align 3", 2, 30, "a power of two"),
        ("%r = load atomic i32, ptr %p release, align 4", 2, 1, "with this ordering"),
        ("%r = atomicrmw fadd ptr %p, i32 %a monotonic", 2, 1, "'atomicrmw' cannot take"),
        ('fence syncscope("galaxy") acquire', 2, 17, "unknown scope 'galaxy'"),
        ("%r = store i32 0, ptr %p", 2, 1, "has no result"),
        ("%r = getelementptr { i32 }, ptr %p, i32 0, i32 1", 2, 1, "picks no field"),
        ("%r = getelementptr i8, i32 %a, i32 0", 2, 1, "needs a pointer"),
        ("%r = extractvalue { i32 } undef, 1", 2, 34, "has no member 1"),
        ("%r = shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> %v", 2, 1, "must be constants"),
        ("%r = shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> <i32 0, i32 4>", 2, 1, "constants below 4"),
        ("%r = add <2 x i32> %v, <i32 1>", 2, 24, "too few"),
        ("%r = add <2 x i32> %v, <i32 1, i64 1>", 2, 32, "not member 1"),
        ("%r = fadd float %x, 0x3FB999999999999A", 2, 21, "that this float type can hold"),
        ("br label %nowhere\nnext:", 2, 10, "the label '%nowhere' is not defined"),
        ("br label %0\nnext:", 2, 1, "nothing may branch to the entry block"),
        ("br i32 %a, label %n, label %n\nn:", 2, 1, "cannot take (i32)"),
        ("%r = add i32 1, 1\nnext:", 3, 1, "no terminator"),
        ("br label %n\nn:\nbr label %n\nn:", 5, 1, "the label 'n' is defined twice"),
        ("br i1 %c, label %l, label %n\nl:\nbr label %n\nn:\n%r = phi i32 [ 0, %l ]", 6, 1, "lacks a value"),
        ("br label %n\nn:\n%r = phi i32 [ 0, %0 ], [ 1, %n ]", 4, 30, "'%n' does not branch to this block"),
        ("br label %n\nn:\n%s = add i32 1, 1\n%r = phi i32 [ 0, %0 ]", 5, 1, "phis must come first"),
        ("switch i32 %a, label %n [ i32 1, label %n i32 1, label %n ]\nn:", 2, 1, "the same case twice"),
        ("ret i32 0\nn:", 2, 1, "does not match the function's result"),
        ("call void @missing()", 2, 11, "'@missing' is neither defined nor declared"),
        ("call void @f(i32 0)", 2, 1, "unlike this call"),
        ("call void @llvm.amdgcn.no.such()", 2, 11, "unknown or unsupported intrinsic 'llvm.amdgcn.no.such'"),
        ("%r = call float @llvm.fma.f32(float %x)", 2, 1, "'fma' cannot take (float)"),
        ("%r = call i32 @llvm.ctlz.i32(i32 %a, i1 %c)", 2, 1, "must be a constant"),
        ("call void @llvm.amdgcn.s.sleep(i32 %a)", 2, 1, "argument 1 of 'llvm.amdgcn.s.sleep' must be a constant"),
        ("call void @llvm.amdgcn.image.store.1d.f32.i32()", 2, 11, "images and graphics are not supported"),
        ("invoke void @f() to label %a unwind label %b", 2, 1, "exception handling ('invoke') is not supported"),
        ("indirectbr ptr %p, []", 2, 1, "'indirectbr' is not supported"),
        ("%r = alloca fp128", 2, 13, "the type 'fp128' is not supported"),
        ("%r = alloca <vscale x 4 x i32>", 2, 14, "a scalable vector is not supported"),
        ("%r = alloca %nothing", 2, 13, "the type '%nothing' is not defined"),
        ("%r = fdiv float %x, %x, !fpmath !7", 2, 33, "the metadata '!7' is not defined"),
        ("%é = add i32 1, 1", 2, 2, "expected a name"),
    ],
)
def test_fault_in_a_function(body, line, column, cause):
    error = refusal(in_function(body))
    assert cause in error.message
    assert str(error).startswith(f"k.ll:{line}:{column}: error: ")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('target triple = "x86_64-pc-linux-gnu"', "another target's"),
        ('target triple = "amdgcn-amd-amdpal"', "the runtime 'amdpal'"),
        ('target datalayout = "E-p:32:32"', "another target's"),
        ("#include <hip/hip_runtime.h>", "expected a function, a variable, a type or metadata"),
        ("define amdgpu_ps void @f() { ret void }", "the calling convention 'amdgpu_ps' is not supported"),
        ("define amdgpu_kernel i32 @f() { ret i32 0 }", "a kernel must return 'void'"),
        ("define void @f() #3 { ret void }", "#3 is not defined"),
        ("define amdgpu_kernel void @f(...) { ret void }", "variable number of arguments"),
        ("define void @f() { ret void", "but the input ends"),
        ("define void @f() { ret void }\ndefine void @f() { ret void }", "'@f' is defined twice"),
        ("%t = type { %t }", "contains itself"),
        ("@g = thread_local global i32 0", "thread-local"),
        ('@g = global [2 x i8] c"abc"', "this string has type '[3 x i8]'"),
        ('@g = global [2 x i8] c"ab', "never ends"),
        ("@l = addrspace(3) global i32 undef\n@g = global ptr @l", "is in address space 3"),
        ("@l = addrspace(3) global i32 undef\n@g = global ptr addrspace(3) @l", "neither a number nor a 64-bit"),
        ("@a = alias i32, ptr @b\n@b = alias i32, ptr @a", "never reaches a definition"),
        ('module asm "s_nop 0"', "module-level assembly is not supported"),
        ("!0 = !{!1", "never closed"),
        (" \n", "the input is empty"),
        ("\0", "expected a function"),
    ],
)
def test_fault_in_a_module(text, cause):
    assert cause in refusal(text).message
