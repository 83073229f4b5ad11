"""Random control-flow graphs, reducible or not, against an interpreter that runs one lane at a time."""

import random

import numpy as np
import pytest

import amdgpu_cc
from amdgpu_cc import emulator

LANES, WORDS, FLAGS, MASK = 70, 5, 2, 0xFFFFFFFF
UNIFORM_ARGUMENT = 0x5A3C96E1


def random_graph(seed):
    """Each block is its statements and its exit. Words 0 and 1 start divergent; the others tend to stay uniform."""
    rng = random.Random(seed)
    count = rng.randint(2, 14)
    share_divergent, share_back = rng.choice((0.1, 0.4, 0.8)), rng.choice((0.0, 0.2, 0.4))

    def word(is_divergent=None):
        is_divergent = rng.random() < share_divergent if is_divergent is None else is_divergent
        return rng.randrange(2) if is_divergent else rng.randrange(2, WORDS)

    def statement():
        kind = rng.choice(("mix", "mix", "set", "flag", "count", "trace"))
        target = rng.randrange(FLAGS if kind == "flag" else WORDS)
        return kind, target, word(False if kind == "mix" and target >= 2 else None), rng.randrange(1, 30)

    def leave(index):
        ahead = [min(index + rng.choice((1, 1, 1, 2, 3, 6)), count) for _ in range(2)]
        if index > 0 and rng.random() < share_back:
            return "repeat", rng.randint(1, index), ahead[0], word(), rng.randrange(28)
        return rng.choice(("jump", "bit", "bit", "bit", "flag")), *ahead, word(), rng.randrange(28)

    return [([statement() for _ in range(rng.randrange(4))], leave(index)) for index in range(count)]


def interpret(graph, lane):
    words = [lane * 0x9E3779B1 & MASK, lane, *(UNIFORM_ARGUMENT * k & MASK for k in range(1, WORDS - 1))]
    flags, trips, trace, index = [False] * FLAGS, [0] * len(graph), 0, 0
    while index < len(graph):
        statements, (kind, first, second, tested, bit) = graph[index]
        for action, target, source, number in statements:
            if action == "mix":
                words[target] = (words[target] * 33 + (words[source] >> number)) & MASK
            elif action == "set":
                words[target] = number * 0x01234567
            elif action == "flag":
                flags[target] = bool(words[source] >> number & 1)
            elif action == "count":
                words[target] = (words[target] + flags[number % FLAGS]) & MASK
            else:
                trace = (trace * 7 + words[source]) & MASK
        trips[index] += 1
        conditions = {"jump": True, "bit": words[tested] >> bit & 1, "flag": flags[bit % FLAGS]}
        index = first if conditions.get(kind, trips[index] <= words[tested] >> bit & 3) else second
    return [*words, *flags, trace]


class Writer:
    def __init__(self):
        self.lines = []

    def value(self, text):
        self.lines.append(f"%t{len(self.lines)} = {text}")
        return f"%t{len(self.lines) - 1}"

    def load(self, name, type="i32"):
        return self.value(f"load {type}, ptr addrspace(5) %{name}")

    def store(self, name, value, type="i32"):
        self.lines.append(f"store {type} {value}, ptr addrspace(5) %{name}")

    def bits(self, word, first, mask):
        return self.value(f"and i32 {self.value(f'lshr i32 {self.load(word)}, {first}')}, {mask}")

    def statement(self, action, target, source, number):
        if action == "flag":
            self.store(f"f{target}", self.value(f"icmp ne i32 {self.bits(f'w{source}', number, 1)}, 0"), "i1")
        elif action == "set":
            self.store(f"w{target}", number * 0x01234567)
        elif action == "trace":
            scaled = self.value(f"mul i32 {self.value('load volatile i32, ptr addrspace(1) %trace')}, 7")
            total = self.value(f"add i32 {scaled}, {self.load(f'w{source}')}")
            self.lines.append(f"store volatile i32 {total}, ptr addrspace(1) %trace")
        else:
            old = self.value(f"mul i32 {self.load(f'w{target}')}, {33 if action == 'mix' else 1}")
            if action == "mix":
                addend = self.bits(f"w{source}", number, -1)
            else:
                addend = self.value(f"zext i1 {self.load(f'f{number % FLAGS}', 'i1')} to i32")
            self.store(f"w{target}", self.value(f"add i32 {old}, {addend}"))

    def leave(self, index, kind, first, second, tested, bit):
        if kind == "repeat":
            trips = self.value(f"add i32 {self.load(f'n{index}')}, 1")
            self.store(f"n{index}", trips)
            condition = self.value(f"icmp ule i32 {trips}, {self.bits(f'w{tested}', bit, 3)}")
        elif kind == "bit":
            condition = self.value(f"icmp ne i32 {self.bits(f'w{tested}', bit, 1)}, 0")
        else:
            condition = self.load(f"f{bit % FLAGS}", "i1") if kind == "flag" else "true"
        self.lines.append(f"br i1 {condition}, label %b{first}, label %b{second}")


def to_ir(graph):
    out = Writer()
    lane = out.value("call i32 @llvm.amdgcn.workitem.id.x()")
    row = out.value(f"getelementptr [{WORDS + FLAGS + 1} x i32], ptr addrspace(1) %out, i32 {lane}")
    out.lines.append(f"%trace = getelementptr i32, ptr addrspace(1) {row}, i32 {WORDS + FLAGS}")
    starts = [out.value(f"mul i32 {lane}, {0x9E3779B1}"), lane]
    starts += [out.value(f"mul i32 %uniform, {k}") for k in range(1, WORDS - 1)]
    results = [(f"w{k}", "i32", start) for k, start in enumerate(starts)] + [(f"f{k}", "i1", 0) for k in range(FLAGS)]
    for name, type, start in results + [(f"n{k}", "i32", 0) for k in range(len(graph))]:
        out.lines.append(f"%{name} = alloca {type}, addrspace(5)")
        out.store(name, start, type)
    out.lines.append("br label %b0")
    for index, (statements, leave) in enumerate(graph):
        out.lines.append(f"b{index}:")
        for statement in statements:
            out.statement(*statement)
        out.leave(index, *leave)
    out.lines.append(f"b{len(graph)}:")
    for place, (name, type, _) in enumerate(results):
        value = out.load(name) if type == "i32" else out.value(f"zext i1 {out.load(name, type)} to i32")
        pointer = out.value(f"getelementptr i32, ptr addrspace(1) {row}, i32 {place}")
        out.lines.append(f"store i32 {value}, ptr addrspace(1) {pointer}")
    body = "\n".join(out.lines)
    return f"define amdgpu_kernel void @graph(ptr addrspace(1) %out, i32 %uniform) {{\n{body}\nret void\n}}\n"


def check(seed, cpu, **settings):
    graph = random_graph(seed)
    binary = amdgpu_cc.compile(to_ir(graph), cpu=cpu, verify=True, **settings).binary
    out = np.zeros((LANES, WORDS + FLAGS + 1), np.uint32)
    emulator.launch(binary, "graph", grid=(1, 1, 1), block=(LANES, 1, 1), args=[out, np.uint32(UNIFORM_ARGUMENT)])
    assert out.tolist() == [interpret(graph, lane) for lane in range(LANES)], f"seed {seed}"


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
@pytest.mark.parametrize("settings", [{}, {"disable": ["simplify-cfg"]}, {"opt_level": 0}], ids=["O3", "raw", "O0"])
def test_each_lane_takes_its_own_path(cpu, settings):
    for seed in range(120):
        check(seed, cpu, **settings)
