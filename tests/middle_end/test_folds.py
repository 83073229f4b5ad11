"""Random integer expressions, rich in what the folds and known bits look for, against Python's integers."""

import random

import numpy as np
import pytest
from support import lane_kernel, run_lanes

LANES = 32


def signed(value, width):
    return value - (value >> width - 1 << width)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


EXACT = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "shl": lambda a, b: a << b,
}
UNSIGNED = {
    **EXACT,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "lshr": lambda a, b: a >> b,
    "udiv": lambda a, b: a // b,
    "urem": lambda a, b: a % b,
    "umin": min,
    "umax": max,
}
SIGNED = {
    "ashr": lambda a, b: a >> b,
    "sdiv": quotient,
    "srem": lambda a, b: a - quotient(a, b) * b,
    "smin": min,
    "smax": max,
}
ORDERS = {"lt": int.__lt__, "le": int.__le__, "gt": int.__gt__, "ge": int.__ge__}


class Expression:
    """Each value is its text and what it is in each lane."""

    def __init__(self, seed):
        self.random, self.lines = random.Random(seed), []
        self.width = self.random.choice([8, 16, 32, 32, 64])
        self.inputs = [self.number() for _ in range(LANES)]
        self.values = [("%a", self.inputs)]
        self.define(
            f"{'zext' if self.width > 32 else 'bitcast' if self.width == 32 else 'trunc'} i32 %tid to TYPE",
            range(LANES),
        )
        for _ in range(24):
            self.random.choice([self.binary] * 5 + [self.choice, self.round_trip])()
        total = self.values[0]
        for name, lanes in self.values[2:]:
            total = self.define(f"add TYPE {total[0]}, {name}", map(int.__add__, total[1], lanes))
        self.lines.append(f"%r = freeze i{self.width} {total[0]}")
        self.expected = total[1]

    def number(self):
        power = 1 << self.random.randrange(self.width)
        choices = [0, 1, -1, power, power - 1, -power, self.random.randrange(20), self.random.getrandbits(self.width)]
        return self.random.choice(choices) % (1 << self.width)

    def constant(self, number):
        return str(signed(number, self.width)), [number] * LANES

    def operand(self):
        if self.random.random() < 0.35:
            return self.constant(self.number())
        return self.random.choice(self.values[-2:] if self.random.random() < 0.6 else self.values)

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text.replace('TYPE', f'i{self.width}')}")
        return f"%v{len(self.lines) - 1}"

    def define(self, text, lanes):
        self.values.append((self.emit(text), [lane % (1 << self.width) for lane in lanes]))
        return self.values[-1]

    def signed(self, lanes):
        return [signed(lane, self.width) for lane in lanes]

    def binary(self):
        op, (a, left), (b, right) = (
            self.random.choice([*UNSIGNED, *SIGNED, "add", "and"]),
            self.operand(),
            self.operand(),
        )
        if "sh" in op:
            b, right = self.constant(self.random.choice([1, 2, self.width // 2, self.width - 1]))
        elif op[1:] in ("div", "rem"):
            b, right = self.constant(self.random.choice([1, 2, 3, 16, 100]))
        lanes = list(
            map(UNSIGNED[op], left, right) if op in UNSIGNED else map(SIGNED[op], self.signed(left), self.signed(right))
        )
        flags = ""
        if op in EXACT:
            exact = map(EXACT[op], self.signed(left), self.signed(right))
            flags += "nuw " * all(0 <= lane < 1 << self.width for lane in lanes)
            flags += "nsw " * all(-1 <= lane >> self.width - 1 <= 0 for lane in exact)
        is_call = op[1:] in ("min", "max")
        self.define(
            f"call TYPE @llvm.{op}.TYPE(TYPE {a}, TYPE {b})" if is_call else f"{op} {flags}TYPE {a}, {b}", lanes
        )

    def choice(self):
        (a, left), (b, right) = compared = [self.operand(), self.operand()]
        predicate = self.random.choice(["eq", "ne", *(sign + order for sign in "su" for order in ORDERS)])
        if predicate[0] == "s":
            left, right = self.signed(left), self.signed(right)
        test = {"eq": int.__eq__, "ne": int.__ne__}.get(predicate) or ORDERS[predicate[1:]]
        condition = self.emit(f"icmp {predicate} TYPE {a}, {b}")
        yes, no = self.random.sample([*compared, self.operand()], 2)
        lanes = (pair[not holds] for holds, *pair in zip(map(test, left, right), yes[1], no[1], strict=True))
        self.define(f"select i1 {condition}, TYPE {yes[0]}, TYPE {no[0]}", lanes)

    def round_trip(self):
        (a, lanes), narrow, op = self.operand(), self.width // 2, self.random.choice(["zext", "sext"])
        lanes = [lane % (1 << narrow) for lane in lanes]
        cut = self.emit(f"trunc TYPE {a} to i{narrow}")
        self.define(
            f"{op} i{narrow} {cut} to TYPE", lanes if op == "zext" else (signed(lane, narrow) for lane in lanes)
        )


@pytest.mark.parametrize("first", range(0, 600, 200))
def test_folded_expressions_keep_their_values(first):
    for seed in range(first, first + 200):
        expression = Expression(seed)
        type, dtype = f"i{expression.width}", f"uint{expression.width}"
        text = lane_kernel("\n".join(expression.lines), type, [type])
        inputs = np.array(expression.inputs, dtype)
        assert run_lanes(text, inputs, inputs).tolist() == expression.expected, f"seed {seed}"
