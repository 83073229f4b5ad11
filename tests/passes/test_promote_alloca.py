import random

import pytest
from support.optimization_kernels import Kernel, condition, filled, pack, scratch_and_lds, written_out

PASS = "amdgpu-promote-alloca"
PROMOTED, INSIDE = "promoted", "may fall inside an element"
PRIVATE = "ptr addrspace(5)"


def storing(dwords, offset_code, offset, says, type=None, step="i8", base=0):
    """Stores %x14 at a run-time offset, which ``offset`` computes from %x15."""

    def model(lane, x):
        memory = bytearray(pack(*x[:dwords]))
        memory[offset(x[15]) : offset(x[15]) + 4] = pack(x[14])
        return memory

    body = f"""{offset_code}
%base = getelementptr inbounds i8, {PRIVATE} %a, i32 {base}
%p = getelementptr inbounds {step}, {PRIVATE} %base, i32 %i
store i32 %x14, {PRIVATE} %p, align 1"""
    return Kernel(filled("a", dwords, type=type) + body + written_out("a", dwords), model, says)


def times(mask, factor):
    return f"%k = and i32 %x15, {mask}\n%i = mul nsw i32 %k, {factor}"


def either(first, second):
    return condition("c", 15) + f"%i = select i1 %c, i32 {first}, i32 {second}"


WALK = f"""%count = and i32 %x15, 7
%last = getelementptr inbounds i32, {PRIVATE} %a, i32 %count
br label %loop
loop:
%p = phi {PRIVATE} [ %a, %entry ], [ %next, %loop ]
%old = load i32, {PRIVATE} %p
%new = add i32 %old, 1
store i32 %new, {PRIVATE} %p
%next = getelementptr inbounds i8, {PRIVATE} %p, i32 4
%again = icmp ne {PRIVATE} %p, %last
br i1 %again, label %loop, label %done
done:"""

LOOKUP = f"""%k = and i32 %x1, 31
store i32 %k, {PRIVATE} %a
%other = and i32 %x15, 3
%beside = getelementptr inbounds i8, {PRIVATE} %a, i32 %other
%unchanged = load i8, {PRIVATE} %beside
store i8 %unchanged, {PRIVATE} %beside
%offset = load i32, {PRIVATE} %a
%p = getelementptr inbounds i8, {PRIVATE} %a, i32 %offset
%byte = load i8, {PRIVATE} %p
store i8 %byte, {PRIVATE} %a.1"""

CLEAR_AND_COPY = f"""%k = and i32 %x15, 3
%p = getelementptr inbounds i32, {PRIVATE} %a, i32 %k
call void @llvm.memset.p5.i32({PRIVATE} align 4 %p, i8 -1, i32 8, i1 false)
call void @llvm.memmove.p5.p5.i32({PRIVATE} align 4 %a.2, {PRIVATE} align 4 %p, i32 16, i1 false)"""


def clear_and_copy(lane, x):
    a, k = x[:8], x[15] & 3
    a[k : k + 2] = -1, -1
    a[2:6] = a[k : k + 4]
    return pack(*a)


SWAP_BUFFERS = f"""{filled("a", 3)}{filled("b", 4, 4)}%trips = and i32 %x15, 3
br label %loop
loop:
%i = phi i32 [ 0, %entry ], [ %next, %loop ]
%from = phi {PRIVATE} [ %a, %entry ], [ %to, %loop ]
%to = phi {PRIVATE} [ %b.1, %entry ], [ %from, %loop ]
%k = urem i32 %i, 3
%p = getelementptr inbounds i32, {PRIVATE} %from, i32 %k
%v = load i32, {PRIVATE} %p
%w = add i32 %v, 1
store i32 %w, {PRIVATE} %to
%next = add i32 %i, 1
%again = icmp ult i32 %i, %trips
br i1 %again, label %loop, label %done
done:{written_out("a", 3)}{written_out("b", 4, 3)}"""


def swap_buffers(lane, x):
    memory, source, target = x[:3] + x[4:8], 0, 4
    for i in range(x[15] % 4 + 1):
        memory[target] = memory[source + i % 3] + 1
        source, target = target, source
    return pack(*memory)


KERNELS = {
    "mask": storing(8, "%i = and i32 %x15, 28", lambda x: x & 28, PROMOTED),
    "select": storing(3, either(0, 4), lambda x: 0 if x & 1 else 4, PROMOTED, "<3 x i32>"),
    "constant part": storing(8, times(3, 8), lambda x: 4 + 8 * (x & 3), PROMOTED, base=4),
    "negative part": storing(8, times(7, -4), lambda x: 28 - 4 * (x & 7), PROMOTED, base=28),
    "parts that only divide together": storing(8, either(2, 6), lambda x: 4 if x & 1 else 8, PROMOTED, base=2),
    "short stride": storing(4, times(3, 2), lambda x: 4 * (x & 3), PROMOTED, step="i16"),
    "rows of three": storing(12, times(3, 12), lambda x: 12 * (x & 3), PROMOTED, "[4 x [3 x i32]]"),
    "nested vectors": storing(8, times(7, 4), lambda x: 4 * (x & 7), PROMOTED, "[2 x <4 x i32>]"),
    "uniform index": storing(8, "%i = and i32 %u, 28", lambda x: 20, PROMOTED)._replace(u=20),
    "offset from the array itself": Kernel(
        filled("a", 8) + LOOKUP + written_out("a", 8),
        lambda lane, x: pack(x[1] & 31) + bytes([pack(x[1] & 31, *x[1:8])[x[1] & 31]]) + pack(*x[1:8])[1:],
        PROMOTED,
    ),
    "pointer in a loop": Kernel(
        filled("a", 8) + WALK + written_out("a", 8),
        lambda lane, x: pack(*(x[i] + (i <= x[15] & 7) for i in range(8))),
        PROMOTED,
    ),
    "memory intrinsics": Kernel(filled("a", 8) + CLEAR_AND_COPY + written_out("a", 8), clear_and_copy, PROMOTED),
    "two arrays that trade places": Kernel(SWAP_BUFFERS, swap_buffers, PROMOTED),
    "offset of five": storing(3, either(4, 5), lambda x: 4 if x & 1 else 5, INSIDE, "<3 x i32>"),
    "half an element": storing(4, times(3, 2), lambda x: 2 * (x & 3), INSIDE),
    "odd constant part": storing(8, times(3, 4), lambda x: 2 + 4 * (x & 3), INSIDE, base=2),
    "too large": storing(8, times(7, 4), lambda x: 4 * (x & 7), "max-regs (32)", "[33 x i32]"),
}


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
@pytest.mark.parametrize("name", KERNELS)
def test_array_is_in_registers_only_if_it_qualifies(name, cpu):
    on, off = KERNELS[name].run_on_and_off(PASS, cpu)
    assert (scratch_and_lds(on) == 0) == (KERNELS[name].says == PROMOTED)
    assert scratch_and_lds(off) > 0


@pytest.mark.parametrize(("option", "value"), [("max-regs", 7), ("limit", 124), ("vgpr-ratio", 100)])
def test_options_shrink_the_budget(option, value):
    code = KERNELS["mask"].run("gfx942", options={f"{PASS}-to-vector-{option}": value})
    assert scratch_and_lds(code) > 0


SIZES = {"i8": 1, "i16": 2, "half": 2, "i32": 4, "float": 4, "i64": 8, "<2 x i16>": 4, "<2 x i8>": 2, "<3 x i32>": 12}
SIZES |= {"<4 x float>": 16, "ptr addrspace(1)": 8, "{ i32, i16, i16 }": 8, "[3 x i16]": 6}


def random_moves(seed):
    """Loads and stores of many types, at constant, uniform and divergent offsets in steps of any power of two."""
    choose = random.Random(seed)
    dwords, least_step, u = choose.choice([5, 8, 13, 16, 32]), choose.choice([1, 2, 4, 8, 16]), choose.getrandbits(32)
    lines, moves = [], []

    def place(name, size):
        unit = min(size & -size, 4)
        step = max(choose.choice([1, 2, 4, 8]), least_step, unit)
        mask = (1 << ((4 * dwords - size) // step + 1).bit_length() - 1) - 1
        source = choose.choice([None, "u", *(f"x{choose.randrange(16)}",) * 2])
        base = choose.randrange(0, 4 * dwords - size - (mask * step if source else 0) + 1, unit if source else 1)
        lines.append(f"%{name}.k = and i32 {f'%{source}' if source else 0}, {mask}")
        lines.append(f"%{name}.row = getelementptr inbounds [{step} x i8], {PRIVATE} %a, i32 %{name}.k")
        lines.append(f"%{name} = getelementptr inbounds i8, {PRIVATE} %{name}.row, i32 {base}")
        return lambda x: base + step * (mask & (0 if not source else u if source == "u" else x[int(source[1:])]))

    for i in range(5):
        type, size = choose.choice(list(SIZES.items()))
        moves.append((place(f"from{i}", size), place(f"to{i}", size), size))
        lines.append(f"%value{i} = load {type}, {PRIVATE} %from{i}, align 1")
        lines.append(f"store {type} %value{i}, {PRIVATE} %to{i}, align 1")

    def model(lane, x):
        memory = bytearray(pack(*(x * 2)[:dwords]))
        for source, target, size in moves:
            memory[target(x) : target(x) + size] = memory[source(x) : source(x) + size]
        return memory

    return Kernel(filled("a", dwords) + "\n".join(lines) + written_out("a", dwords), model, PROMOTED, u)


@pytest.mark.parametrize("seed", range(24))
def test_random_accesses_are_promoted_and_right(seed):
    assert scratch_and_lds(random_moves(seed).run(["gfx942", "gfx1100"][seed % 2])) == 0
