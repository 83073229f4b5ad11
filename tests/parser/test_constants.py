"""Literals and initialisers give the right bits."""

import re
import struct

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import amdgpu_cc


def stored(constant, size, prelude=""):
    """The bytes of a variable with this initialiser."""
    line = next(
        each for each in str(amdgpu_cc.parse(f"{prelude}\n@g = global {constant}")).split("\n") if "@g =" in each
    )
    text = match[1] if (match := re.search(r'c"(.*?)"', line)) else ""
    return re.sub(r"\\(..)", lambda digits: chr(int(digits[1], 16)), text).encode("latin-1").ljust(size, b"\0")


@pytest.mark.parametrize(
    ("constant", "size", "bits"),
    [
        ("float 1.000000e+00", 4, 0x3F800000),
        ("float 0x3FB99999A0000000", 4, 0x3DCCCCCD),
        ("float 1.000000e-01", 4, 0x3DCCCCCD),
        ("float f0x3FB8AA3B", 4, 0x3FB8AA3B),
        ("float -0.0", 4, 0x80000000),
        ("float -inf", 4, 0xFF800000),
        ("float +qnan", 4, 0x7FC00000),
        ("float -snan(0x1)", 4, 0xFF800001),
        ("float 0x7FF4000000000000", 4, 0x7FA00000),
        ("float +0x1.8p1", 4, 0x40400000),
        ("bfloat +nan(0x3F)", 2, 0x7FFF),
        ("bfloat 0xR3F80", 2, 0x3F80),
        ("half 0xH3C01", 2, 0x3C01),
        ("half 448.0", 2, 0x5F00),
        # Just over the middle of two halves, though the nearest double is the middle itself.
        ("half 1.00048828125000000000000001", 2, 0x3C01),
        ("double f0x4009000000000001", 8, 0x4009000000000001),
        ("i1 true", 1, 1),
        ("i1 -1", 1, 1),
        ("i7 -2", 1, 0x7E),
        ("i32 u0xDEADBEEF", 4, 0xDEADBEEF),
        ("i64 -9223372036854775808", 8, 1 << 63),
        ("i65 -1", 16, (1 << 65) - 1),
        ("i128 170141183460469231731687303715884105727", 16, (1 << 127) - 1),
        ("<8 x i1> <i1 1, i1 0, i1 0, i1 1, i1 undef, i1 0, i1 0, i1 1>", 1, 0x89),
        ("<3 x i32> splat (i32 7)", 16, 7 | 7 << 32 | 7 << 64),
        ("ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3))", 4, 0xFFFFFFFF),
        ("i64 ptrtoint (ptr getelementptr ({ i8, i64 }, ptr null, i32 1) to i64)", 8, 16),
    ],
)
def test_literal(constant, size, bits):
    assert stored(constant, size) == bits.to_bytes(size, "little")


def test_members_lie_at_their_offsets():
    constant = (
        '%s { i8 1, <{ i8, i32 }> <{ i8 2, i32 3 }>, [2 x i16] [i16 4, i16 5], double 6.0, [2 x i8] c"\\FF\\\\" }'
    )
    prelude = "%s = type { i8, <{ i8, i32 }>, [2 x i16], double, [2 x i8] }"
    assert stored(constant, 32, prelude) == struct.pack("<BBIHH6xd2s6x", 1, 2, 3, 4, 5, 6.0, b"\xff\\")


def test_addresses_in_an_initializer():
    text = """
    @table = global { i32, ptr } { i32 0, ptr getelementptr (i32, ptr addrspacecast (ptr addrspace(1) @later to ptr), i64 3) }
    @later = addrspace(1) global [4 x i32] zeroinitializer
    """
    assert "(ptr addrspace(1) @later to ptr), i64 12)" in str(amdgpu_cc.parse(text))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.floats(-6e4, 6e4, width=32))
def test_decimals_round_as_numpy_does(number):
    for name, dtype in [("half", np.float16), ("bfloat", ml_dtypes.bfloat16), ("float", np.float32)]:
        wanted = np.float32(number).astype(dtype).tobytes()
        assert stored(f"{name} {number:.120e}", len(wanted)) == wanted
