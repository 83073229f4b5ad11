import random
import re

import pytest
from support.optimization_kernels import INPUT, Kernel, condition

PASS = "amdgpu-sink-buffer-offsets"
ASSUME = {"amdgpu-assume-buffer-offsets-no-wrap": True}
SUNK, WRAPS = "moved a uniform addend to soffset", "may wrap"
RAW, STRUCTURED = 0x31027000, 0x01027000
MEMORY = INPUT.tobytes()
SIZES = {"i8": 1, "i16": 2, "i32": 4, "float": 4, "<2 x i32>": 8, "<4 x float>": 16}
LANE = "%lane = shl nuw nsw i32 %tid, 4\n"
SUM = LANE + "%offset = add nuw i32 %lane, %u"


def descriptor(base, records=2048, flags=RAW, stride=0):
    operands = f"ptr addrspace(1) {base}, i16 {stride}, i64 {records}, i32 {flags}"
    return f"\n%buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1({operands})\n"


def loading(code, offset, says, u=256, type="i32", soffset=0, records=2048, flags=RAW):
    """Loads at the %offset that ``code`` defines, and that ``offset`` computes from the lane and its inputs."""

    def model(lane, x):
        start, piece = offset(lane, x) % (1 << 32) + soffset, min(SIZES[type], 4)
        places = range(start, start + SIZES[type], piece)
        return b"".join(MEMORY[at : at + piece] if at + piece <= records else bytes(piece) for at in places)

    operands = f"ptr addrspace(8) %buffer, i32 %offset, i32 {soffset}, i32 0"
    load = f"%v = call {type} @llvm.amdgcn.raw.ptr.buffer.load({operands})\nstore {type} %v, ptr addrspace(1) %dst"
    return Kernel(code + descriptor("%in", records, flags) + load, model, says, u)


def lane_plus(addend):
    return lambda lane, x: 16 * lane + addend


def masked(offset):
    return LANE + condition("c", 0) + f"%sum = add nuw i32 %lane, %u\n%offset = select i1 %c, i32 %sum, i32 {offset}"


LOOP = f"""{LANE}%trips = and i32 %x0, 3
br label %loop
loop:
%i = phi i32 [ 0, %entry ], [ %next, %loop ]
%next = add nuw nsw i32 %i, 1
%step = shl nuw nsw i32 %next, 8
%again = icmp ult i32 %i, %trips
br i1 %again, label %loop, label %done
done:
%offset = add nuw i32 %lane, %step"""
SMALL = LANE + "%small = and i32 %u, 1020\n%offset = add i32 %lane, %small"
STORE = "call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %x0, ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)"

KERNELS = {
    **{type: loading(SUM, lane_plus(256), SUNK, type=type) for type in SIZES},
    "swapped": loading(LANE + "%offset = add nuw i32 %u, %lane", lane_plus(256), SUNK),
    "disjoint": loading(LANE + "%offset = or disjoint i32 %lane, %u", lane_plus(1024), SUNK, u=1024),
    "proved by ranges": loading(SMALL, lane_plus(256), SUNK),
    "soffset in use": loading(SMALL, lane_plus(256), SUNK, soffset=64),
    "and a constant": loading(
        LANE + "%sum = add nuw i32 %lane, %u\n%offset = add nuw i32 %sum, 12",
        lane_plus(268),
        "and 12 to the instruction",
    ),
    "shifted": loading(
        "%block = shl i32 %u, 6\n%sum = or disjoint i32 %block, %tid\n%offset = shl i32 %sum, 2",
        lambda lane, x: 256 + 4 * lane,
        SUNK,
        u=1 + (1 << 24),
    ),
    "past the end": loading(SUM, lane_plus(1544), SUNK, u=1544, type="<4 x float>"),
    "masked lanes": loading(masked(-(1 << 31)), lambda lane, x: 16 * lane + 256 if x[0] & 1 else 1 << 31, SUNK),
    "store": Kernel(
        "%lane = shl nuw i32 %tid, 7\n%offset = add nuw i32 %lane, %u" + descriptor("%out", 8192) + STORE,
        lambda lane, x: bytes(8) + x[0].to_bytes(4, "little"),
        SUNK,
        8,
    ),
    "wholly uniform": loading("%offset = add i32 %u, 0", lambda lane, x: 257, "wholly uniform", u=257, type="i8"),
    "scalar load": loading("%offset = and i32 %u, 1008", lambda lane, x: 256, "s_buffer_load", type="<4 x float>"),
    "scalar load past the end": loading("%offset = and i32 %u, -4", lambda lane, x: 2048, "s_buffer_load", u=2048),
    "size ends inside a dword": loading("%offset = and i32 %u, -4", lambda lane, x: 256, "wholly uniform", records=258),
    "negative addend": loading(
        LANE
        + "%some = or i32 %lane, %x0\n%big = and i32 %some, 1020\n%least = call i32 @llvm.umax.i32(i32 %big, i32 4)\n"
        "%offset = add nsw i32 %least, %u",
        lambda lane, x: max((16 * lane | x[0]) & 1020, 4) - 4,
        WRAPS,
        u=-4,
    ),
    "negative lane part": loading(
        "%lane = mul nsw i32 %tid, -16\n%offset = add nsw i32 %lane, %u",
        lambda lane, x: 1024 - 16 * lane,
        WRAPS,
        u=1024,
    ),
    "wraps once shifted": loading(
        "%sum = add nuw i32 %tid, %u\n%offset = shl i32 %sum, 2", lambda lane, x: 4 * lane - 4, WRAPS, u=(1 << 30) - 1
    ),
    "add to soffset wraps": loading(SUM, lane_plus(-1024), "soffset in use may wrap", u=-1024, soffset=1024),
    "mask in range": loading(masked(8), lambda lane, x: 16 * lane + 256 if x[0] & 1 else 8, "masked lanes"),
    "two divergent addends": loading(
        LANE + "%other = and i32 %x0, 252\n%offset = add nuw i32 %lane, %other",
        lambda lane, x: 16 * lane + (x[0] & 252),
        "both addends are divergent",
    ),
    "uniform only in the loop": loading(LOOP, lambda lane, x: 16 * lane + 256 * (x[0] % 4 + 1), "only inside a loop"),
}


def has_soffset(code):
    return bool(re.search(r"\bbuffer_\w+ .*\], s\d+", code.assembly))


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
@pytest.mark.parametrize("name", KERNELS)
def test_results_are_the_same_with_the_pass_on_and_off(name, cpu):
    on, off = KERNELS[name].run_on_and_off(PASS, cpu)
    if KERNELS[name].says == SUNK:
        assert has_soffset(on) and not has_soffset(off)
    assert ("s_buffer_load" in on.assembly) == (KERNELS[name].says == "s_buffer_load")


def test_rdna_needs_a_descriptor_that_checks_soffset():
    kernel = loading(SUM, lambda lane, x: 1 << 31, "OOB_SELECT 0", flags=STRUCTURED)
    on, _ = kernel.run_on_and_off(PASS, "gfx1100")
    assert not has_soffset(on)


def test_user_can_vouch_for_a_plain_add():
    kernel = loading(LANE + "%offset = add i32 %lane, %u", lane_plus(256), WRAPS)
    assert not has_soffset(kernel.run_on_and_off(PASS, "gfx942")[0])
    assert has_soffset(kernel.run("gfx942", options=ASSUME))


def random_offset(seed):
    """A chain of adds, ors and shifts, each with every flag that holds in all lanes, or with none."""
    choose = random.Random(seed)
    u = choose.choice([0, 4, 256, 1 << 30, 1 << 31, -4, -256, (1 << 30) - 16]) % (1 << 32)
    lines, values = ["%t0 = shl i32 %tid, 2"], [4 * lane for lane in range(64)]
    for i in range(choose.randint(1, 4)):
        mask, constant = choose.choice([-4, 1020, -256, 0x7FFFFF00]), choose.choice([4, 512, 4096, 8192, -8])
        lines.append(f"%u{i} = and i32 %u, {mask}")
        text, operand = choose.choice([(f"%u{i}", u & mask)] * 2 + [(constant, constant % (1 << 32))])
        opcode = choose.choice(["add", "add", "or", "shl"])
        if opcode == "shl":
            text, exact = 2, [value << 2 for value in values]
        else:
            exact = [value + operand if opcode == "add" else value | operand for value in values]
        holds = all(not value & operand for value in values) if opcode == "or" else max(exact) < 1 << 32
        flag = ("disjoint" if opcode == "or" else "nuw") if holds and choose.random() < 0.7 else ""
        lines.append(f"%t{i + 1} = {opcode} {flag} i32 %t{i}, {text}")
        values = [value % (1 << 32) for value in exact]
    unused = choose.choice([None, 1 << 31, 2048, 2044, -4])
    lines.append(
        condition("c", 0) + f"%offset = select i1 {'%c' if unused else 'true'}, i32 %t{i + 1}, i32 {unused or 0}"
    )
    return loading(
        "\n".join(lines),
        lambda lane, x: values[lane] if x[0] & 1 or not unused else unused,
        None,
        u=u,
        soffset=choose.choice([0, 0, 64]),
    )


@pytest.mark.parametrize("seed", range(60))
def test_random_offsets_keep_their_range_check(seed):
    random_offset(seed).run(["gfx942", "gfx1100", "gfx1201"][seed % 3])
