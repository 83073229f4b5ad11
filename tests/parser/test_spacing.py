"""Statements spaced as LLVM prints them take a short cut through the parser, which must agree with the long way."""

import random
import re
from pathlib import Path

import pytest

import amdgpu_cc

KERNELS = sorted((Path(__file__).parents[2] / "benches/kernels").glob("*.ll"))
HEAD = """define void @f(i32 %a, i64 %wide.one, float %x, ptr %p, ptr addrspace(3) %0, <2 x i32> %v, i1 %c) {
  %1 = getelementptr [4 x i8], ptr %p, i32 %a
  br i1 %c, label %side, label %end
side:
  %far = add i32 %a, 1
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
]
WORDS = sorted({word for each in STATEMENTS for word in each.split()} | {"%far", "%none", "void", "i32*", "%a$", "3"})


def outcome(text):
    try:
        return str(amdgpu_cc.parse(text))
    except amdgpu_cc.CompileError as error:
        return error.message


def both_ways(text):
    """A tab after the first word of each statement keeps the short cut from taking it."""
    return outcome(text), outcome(re.sub(r"(?m)^(  \S+) ", "\\1\t", text))


def in_function(statement):
    return f"{HEAD}  {statement.replace(' ,', ',')}\n  ret void\n}}\n"


@pytest.mark.parametrize("text", [*map(in_function, STATEMENTS), *map(Path.read_text, KERNELS)], ids=lambda _: "")
def test_both_ways_read_the_same(text):
    short, long = both_ways(text)
    assert short == long and "define" in short


@pytest.mark.parametrize("statement", STATEMENTS)
def test_both_ways_take_and_refuse_the_same_changes(statement):
    rng = random.Random(statement)
    for _ in range(200):
        words = statement.split()
        place = rng.randrange(len(words))
        words[place : place + rng.randrange(2)] = rng.sample(WORDS, rng.randrange(2))
        short, long = both_ways(in_function(" ".join(words)))
        assert short == long, words


def test_a_statement_longer_than_the_short_cut_sees():
    short, long = both_ways(in_function("%r = add" + " nuw" * 70 + " i32 %a, %a"))
    assert short == long and "add nuw i32" in short
