"""Random integer expressions, shaped to reach the fused patterns, with uniform, divergent and constant operands."""

import operator
import random

import numpy as np
import pytest

import amdgpu_cc
from amdgpu_cc import emulator

LANES, INPUTS, OUTPUTS = 32, 4, 24
CONSTANTS = [0, 1, 2, 3, 4, 8, 16, 24, 31, 64, 65, 255, 0xFF00, 0xFFFF, 0xFFFFFF, 0x7FFFFFFF, -1, -16, -17, -64, -256]


def signed(value, bits):
    return value - (value >> (bits - 1) << bits)


BINARY = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
BINARY |= {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
RELATIONS = {"eq": operator.eq, "ne": operator.ne, "lt": operator.lt, "le": operator.le, "gt": operator.gt}


class Expressions:
    """Each method gives an operand's text and its value in every lane."""

    def __init__(self, seed):
        self.rng, self.lines = random.Random(seed), []
        edges = [0, 1, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0xFFFFFF, 0x800000]
        draw = lambda: self.rng.choice(edges) if self.rng.random() < 0.3 else self.rng.getrandbits(32)  # noqa: E731
        self.uniform = [draw() for _ in range(INPUTS)]
        self.divergent = [[draw() for _ in range(LANES)] for _ in range(INPUTS)]
        self.share_uniform = 0.0

    def inst(self, text, bits, values):
        self.lines.append(f"%t{len(self.lines)} = {text}")
        return f"%t{len(self.lines) - 1}", [int(value) % (1 << bits) for value in values]

    def constant(self, bits, choices=CONSTANTS):
        value = self.rng.choice(choices)
        return str(value), [value % (1 << bits)] * LANES

    def leaf(self):
        index = self.rng.randrange(INPUTS)
        if self.rng.random() < self.share_uniform:
            return f"%u{index}", [self.uniform[index]] * LANES
        return f"%d{index}", self.divergent[index]

    def binary(self, name, bits, left, right):
        return self.inst(f"{name} i{bits} {left[0]}, {right[0]}", bits, map(BINARY[name], left[1], right[1]))

    def operand(self, bits, depth):
        return self.constant(bits) if self.rng.random() < 0.35 else self.integer(bits, self.rng.randint(0, depth))

    def condition(self, depth):
        if depth > 1 and self.rng.random() < 0.4:
            other = self.condition(depth - 1) if self.rng.random() < 0.7 else ("true", [1] * LANES)
            return self.binary(self.rng.choice(("and", "or", "xor")), 1, self.condition(depth - 1), other)
        bits, relation = self.rng.choice((32, 32, 64)), self.rng.choice(list(RELATIONS))
        sign = "" if relation in ("eq", "ne") else self.rng.choice("su")
        (a, left), (b, right) = self.integer(bits, depth - 1), self.operand(bits, max(depth - 1, 0))
        view = (lambda value: signed(value, bits)) if sign == "s" else int
        outcomes = [RELATIONS[relation](view(x), view(y)) for x, y in zip(left, right, strict=True)]
        return self.inst(f"icmp {sign}{relation} i{bits} {a}, {b}", 1, outcomes)

    def cast(self, source, old, new):
        name = "trunc" if new < old else self.rng.choice(("zext", "sext"))
        values = [signed(value, old) if name == "sext" else value for value in source[1]]
        return self.inst(f"{name} i{old} {source[0]} to i{new}", new, values)

    def integer(self, bits, depth):
        if depth <= 0:
            return self.leaf() if bits == 32 else self.cast(self.leaf(), 32, 64)
        kind = self.rng.choice(("binary",) * 6 + ("shift",) * 3 + ("extreme", "select", "flag", "resize", "narrow"))
        if kind == "flag":
            return self.cast(self.condition(depth - 1), 1, bits)
        if kind == "resize":
            return self.cast(self.integer(96 - bits, depth - 1), 96 - bits, bits)
        first = self.integer(bits, depth - 1)
        if kind == "narrow":
            width = self.rng.choice((8, 16, 24))
            return self.cast(self.cast(first, bits, width), width, bits)
        if kind == "shift":
            name, count = self.rng.choice(("shl", "shl", "lshr", "ashr")), self.constant(bits, [1, 2, 4, 8, 16, 31])
            if self.rng.random() < 0.3:
                count = self.binary("and", bits, self.integer(bits, 0), self.constant(bits, [bits - 1]))
            elif bits == 64 and self.rng.random() < 0.4:
                count = self.constant(bits, [32, 33, 63])
            sources = [signed(value, bits) if name == "ashr" else value for value in first[1]]
            values = map(operator.lshift if name == "shl" else operator.rshift, sources, count[1])
            return self.inst(f"{name} i{bits} {first[0]}, {count[0]}", bits, values)
        second = self.operand(bits, depth - 1)
        if kind == "binary":
            return self.binary(self.rng.choice([*BINARY, "add", "and"]), bits, first, second)
        pairs = list(zip(first[1], second[1], strict=True))
        if kind == "select":
            flag, outcomes = self.condition(depth - 1)
            values = [pair[not outcome] for pair, outcome in zip(pairs, outcomes, strict=True)]
            return self.inst(f"select i1 {flag}, i{bits} {first[0]}, i{bits} {second[0]}", bits, values)
        sign, pick = self.rng.choice("su"), self.rng.choice((min, max))
        values = [pick(pair, key=lambda value: signed(value, bits) if sign == "s" else value) for pair in pairs]
        call = f"call i{bits} @llvm.{sign}{pick.__name__}.i{bits}(i{bits} {first[0]}, i{bits} {second[0]})"
        return self.inst(call, bits, values)


def check(seed, cpu, **settings):
    source, expected = Expressions(seed), []
    lines = source.lines
    lines.append("%lane = call i32 @llvm.amdgcn.workitem.id.x()")
    for index in range(INPUTS):
        lines.append(f"%p{index} = getelementptr [{LANES} x i32], ptr addrspace(1) %in, i32 {index}, i32 %lane")
        lines.append(f"%d{index} = load i32, ptr addrspace(1) %p{index}")
    for index in range(OUTPUTS):
        bits, source.share_uniform = source.rng.choice((32, 32, 64)), source.rng.choice((0.0, 0.5, 1.0))
        name, values = source.integer(bits, source.rng.randint(2, 4))
        expected.append(values)
        lines.append(f"%q{index} = getelementptr [{LANES} x i64], ptr addrspace(1) %out, i32 {index}, i32 %lane")
        lines.append(f"store i{bits} {name}, ptr addrspace(1) %q{index}")
    uniforms = "".join(f", i32 %u{index}" for index in range(INPUTS))
    header = f"define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out{uniforms}) {{"
    binary = amdgpu_cc.compile("\n".join([header, *lines, "ret void", "}"]), cpu=cpu, verify=True, **settings).binary
    out = np.zeros((OUTPUTS, LANES), np.uint64)
    args = [np.array(source.divergent, np.uint32), out, *map(np.uint32, source.uniform)]
    emulator.launch(binary, "k", grid=(1, 1, 1), block=(LANES, 1, 1), args=args)
    wrong = [index for index in range(OUTPUTS) if out[index].tolist() != expected[index]]
    assert not wrong, f"seed {seed}"


@pytest.mark.parametrize("cpu", ["gfx900", "gfx942", "gfx1100", "gfx1201", "gfx1250"])
@pytest.mark.parametrize("opt_level", [0, 3])
def test_integer_expressions(cpu, opt_level):
    for seed in range(40):
        check(seed, cpu, opt_level=opt_level)
