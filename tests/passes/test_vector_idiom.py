import pytest
from support.optimization_kernels import Kernel, condition, filled, pack, scratch_and_lds, written_out

import amdgpu_cc

PASS = "amdgpu-vector-idiom"
LOADS, BRANCH = "into a select of loaded values", "into a copy in each arm of a branch"
PRIVATE = "ptr addrspace(5)"
OBJECTS = filled("a", 4) + filled("b", 4, 4) + filled("t", 4, 8) + condition("c", 15) + condition("d", 14)
A_OR_B = f"%p = select i1 %c, {PRIVATE} %a, {PRIVATE} %b\n"
ALL_OUT = written_out("a", 4) + written_out("b", 4, 4) + written_out("t", 4, 8)


def copy(to, source, size=16, align=16, volatile="false", kind="memcpy", space=5):
    operands = f"{PRIVATE} align {align} {to}, ptr addrspace({space}) align {align} dereferenceable({size}) {source}"
    return f"call void @llvm.{kind}.p5.p{space}.i32({operands}, i32 {size}, i1 {volatile})\n"


def copying(body, to, source, says, size=16):
    """``to`` and ``source`` give a byte offset from c and d, with a at 0, b at 16, t at 32 and the input row at 48."""

    def model(lane, x):
        memory = bytearray(pack(*x[:12], *x))
        start, origin = to(x[15] & 1, x[14] & 1), source(x[15] & 1, x[14] & 1)
        memory[start : start + size] = memory[origin : origin + size]
        return memory[:48]

    return Kernel(OBJECTS + body + ALL_OUT, model, says)


def t(c, d):
    return 32


def a_or_b(c, d):
    return 0 if c else 16


def flat_choice(when, pointer):
    return f"""%g = addrspacecast ptr addrspace(1) {pointer} to ptr
%f = addrspacecast {PRIVATE} %b to ptr
%p = select i1 {when}, ptr %g, ptr %f
"""


REWRITTEN = {
    "source": copying(A_OR_B + copy("%t", "%p"), t, a_or_b, LOADS),
    "seven bytes": copying(A_OR_B + copy("%t", "%p", 7, 1), t, a_or_b, LOADS, 7),
    "destination": copying(A_OR_B + copy("%p", "%t"), a_or_b, t, BRANCH),
    "nested": copying(
        A_OR_B + f"%q = select i1 %d, {PRIVATE} %p, {PRIVATE} %t\n" + copy("%t", "%q"),
        t,
        lambda c, d: a_or_b(c, d) if d else 32,
        LOADS,
    ),
    "both sides": copying(
        A_OR_B + f"%q = select i1 %d, {PRIVATE} %t, {PRIVATE} %t.2\n" + copy("%q", "%p", 8, 8),
        lambda c, d: 32 if d else 40,
        a_or_b,
        BRANCH,
        8,
    ),
    "offset after the select": copying(
        A_OR_B + f"%q = getelementptr inbounds i8, {PRIVATE} %p, i32 4\n" + copy("%t", "%q", 12, 4),
        t,
        lambda c, d: a_or_b(c, d) + 4,
        LOADS,
        12,
    ),
    "global or private": copying(
        flat_choice("%c", "%row") + copy("%t", "%p", space=0), t, lambda c, d: 48 if c else 16, BRANCH
    ),
    "unpicked arm is null": copying(
        "%never = icmp ne i32 %u, 0\n" + flat_choice("%never", "%null") + copy("%t", "%p", space=0),
        t,
        lambda c, d: 16,
        BRANCH,
    ),
    "unpicked arm is too short": copying(
        f"%never = icmp ne i32 %u, 0\n%p = select i1 %never, {PRIVATE} %a.3, {PRIVATE} %b\n" + copy("%t", "%p"),
        t,
        lambda c, d: 16,
        BRANCH,
    )._replace(verify=False),
}

LEFT = {
    "volatile": copying(A_OR_B + copy("%t", "%p", volatile="true"), t, a_or_b, "it is volatile"),
    "overlapping memmove": copying(
        A_OR_B + copy("%a.1", "%p", 12, 4, kind="memmove"), lambda c, d: 4, a_or_b, None, 12
    ),
}


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
@pytest.mark.parametrize("name", REWRITTEN)
def test_copy_through_a_select_needs_no_memory(name, cpu):
    on, off = REWRITTEN[name].run_on_and_off(PASS, cpu, disable=["amdgpu-promote-alloca"])
    assert scratch_and_lds(on) < scratch_and_lds(off)
    # The copy that never runs still reaches past its object, which therefore stays in memory.
    assert scratch_and_lds(on) == (16 if name == "unpicked arm is too short" else 0)


@pytest.mark.parametrize("name", LEFT)
def test_copy_is_left_alone(name):
    on, off = LEFT[name].run_on_and_off(PASS, "gfx942")
    assert on.binary == off.binary


def test_option_bounds_the_length():
    kernel = REWRITTEN["source"]._replace(says="more than amdgpu-vector-idiom-max-bytes (8)")
    on, off = kernel.run_on_and_off(PASS, "gfx942", options={"amdgpu-vector-idiom-max-bytes": 8})
    assert on.binary == off.binary


def test_the_largest_alignment():
    text = """define void @f(ptr %to, ptr dereferenceable(16) %a, ptr dereferenceable(16) %b, i1 %c) {
      %from = select i1 %c, ptr %a, ptr %b
      call void @llvm.memcpy.p0.p0.i64(ptr align 4294967296 %to, ptr %from, i64 16, i1 false)
      ret void
    }"""
    assert "memcpy" not in str(amdgpu_cc.optimize(text, "gfx942", pipeline=[PASS]))
