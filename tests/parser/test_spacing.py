"""Statements spaced as LLVM prints them take a short cut through the parser, which must agree with the long way."""

import random
import re
from pathlib import Path

import pytest

import amdgpu_cc

KERNELS = sorted((Path(__file__).parents[2] / "benches/kernels").glob("*.ll"))
HEAD = """@g = addrspace(3) global [4 x i32] poison
define void @f(i32 %a, i64 %wide.one, float %x, ptr %p, ptr addrspace(3) %0, <2 x i32> %v, i1 %c) {
entry:
  %1 = getelementptr [4 x i8], ptr %p, i32 %a
  %v1 = add i32 %a, 3
  br i1 %c, label %side, label %end
side:
  %far = add i32 %a, 1
  %v7 = add i32 %a, 2
  br label %end
end:
"""
STATEMENTS = [
    "%r = add nuw nsw i32 %a , 7",
    "%r = fmul fast float %x , 2.0",
    "%2 = icmp ult i64 %wide.one , -1",
    "%r = fcmp nnan olt float %x , %x",
    "%r = zext nneg i32 %a to i64",
    "%r = trunc i64 %wide.one to i1",
    "%r = bitcast <2 x i32> %v to i64",
    "%r = getelementptr inbounds [4 x i8] , ptr addrspace(3) %0 , i32 %a",
    "%r = getelementptr float , ptr %1 , i64 0",
    "%r = load <2 x i32> , ptr %p , align 8 , !nontemporal !{}",
    "store float %x , ptr addrspace(3) %0 , align 4",
    "%r = select i1 %c , i32 %a , i32 poison",
    "%r = insertelement <2 x i32> %v , i32 %a , i64 1",
    "%r = shufflevector <2 x i32> %v , <2 x i32> zeroinitializer , <2 x i32> <i32 1, i32 2>",
    "%v2 = shufflevector <2 x i32> %v , <2 x i32> poison , <3 x i32> <i32 1, i32 poison, i32 0>",
    "%v01 = sdiv exact i32 %v1 , -7",
    "%a.long.name = sitofp <2 x i32> %v to <2 x float>",
    "%r = fneg nsz float -1.250000e+01",
    "%r = extractelement <2 x i32> %v , i64 1",
    "%r = load i32 , ptr addrspace(3) getelementptr inbounds (i8, ptr addrspace(3) @g, i32 4) , align 4",
    "%r = load float , ptr %p , align 4 , !amdgpu.noclobber !0",
    "%r = phi nsz float [ %x , %side ] , [ 0x3FB99999A0000000 , %entry ]",
    "%r = phi i32 [ %v1 , %entry ] , [ %v7 , %side ]",
    "%r = tail call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1",
    "%r = call contract float @llvm.fma.f32( float noundef %x , float %x , float 1.000000e+00 )",
    "call void @llvm.amdgcn.s.sleep( i32 3 )",
    'fence syncscope("workgroup") acquire',
    "%r = add i8 -3 , 300",
    "%r = fadd <2 x float> zeroinitializer , splat (float 2.000000e+00)",
    "store i16 -1 , ptr addrspace(3) @g , align 2",
    "br i1 %c , label %next , label %next \nnext:",
    "br label %3 \n3:",
]
WORDS = sorted({word for each in STATEMENTS for word in each.split()} | {"%far", "%none", "void", "i32*", "%a$", "3"})


def outcome(text):
    try:
        return str(amdgpu_cc.parse(text))
    except amdgpu_cc.CompileError as error:
        return error.message


def both_ways(text):
    """A tab after the first word of each statement keeps the short cut from taking it.

    The long way comes first, since the short cut knows only intrinsics that have been seen.
    """
    long = outcome(re.sub(r"(?m)^(  \S+) ", "\\1\t", text))
    return outcome(text), long


def in_function(statement):
    tight = statement.replace(" ,", ",").replace("( ", "(").replace(" )", ")").replace(" \n", "\n")
    return f"{HEAD}  {tight}\n  ret void\n}}\n"


@pytest.mark.parametrize("text", [*map(in_function, STATEMENTS), *map(Path.read_text, KERNELS)], ids=lambda _: "")
def test_both_ways_read_the_same(text):
    short, long = both_ways(text)
    assert short == long and "define" in short


@pytest.mark.parametrize("statement", STATEMENTS)
def test_both_ways_take_and_refuse_the_same_changes(statement):
    rng = random.Random(statement)
    for _ in range(200):
        words = statement.split(" ")
        place = rng.randrange(len(words))
        words[place : place + rng.randrange(2)] = rng.sample(WORDS, rng.randrange(2))
        short, long = both_ways(in_function(" ".join(words)))
        assert short == long, words


def test_a_statement_longer_than_the_short_cut_sees():
    short, long = both_ways(in_function("%r = add" + " nuw" * 70 + " i32 %a, %a"))
    assert short == long and "add nuw i32" in short


@pytest.mark.parametrize("seed", range(4))
def test_both_ways_read_the_same_floats(seed):
    """Another zero keeps a literal from the short cut for floats."""
    rng = random.Random(seed)
    literals = [
        f"{rng.choice('- ').strip()}{rng.randrange(10)}.{rng.randrange(10**6):06}e{rng.randrange(-11, 12):+03}"
        for _ in range(2000)
    ]
    body = "".join(f"  store volatile float {literal}, ptr %p\n" for literal in literals)
    short, long = (outcome(in_function(text)) for text in (body, re.sub(r"(?<=\d)e", "0e", body)))
    assert short == long and "define" in short


def test_both_ways_read_the_same_parameters():
    rng = random.Random(0)
    words = ["noalias", "readonly", "writeonly", "captures(none)", "align 32", "align 3", "noundef", "inreg", "%x"]
    for _ in range(300):
        parameter = [rng.choice(["ptr", "ptr addrspace(1)", "ptr addrspace(2)", "<2 x i8>"]), *rng.sample(words, 2)]
        short, long = (
            outcome(f"define amdgpu_kernel void @k({gap.join(parameter)} %p) {{\n  ret void\n}}") for gap in " \t"
        )
        assert short == long, parameter
