"""What passes conclude from counts of uses."""

import pytest
from support.optimization_kernels import Kernel, pack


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
