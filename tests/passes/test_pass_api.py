import gc

import numpy as np
import pytest
from support import check_lines, lane_kernel, run_lanes

import amdgpu_cc
from amdgpu_cc.ir import F32, I1, I32, I64, Builder, EditError, PassError, StaleHandleError, Type, triggered_pass
from amdgpu_cc.pipeline import DEFAULT
from amdgpu_cc.rules import constants, variables
from amdgpu_cc.rules.expressions import is_uniform
from amdgpu_cc.rules.ops import mul, udiv

TEXT = """
@table = addrspace(1) global [4 x i32] zeroinitializer, align 16
define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, i32 %u) {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %small = and i32 %u, 12
  %tripled = mul nuw i32 %small, 3
  %loaded = load i32, ptr addrspace(1) %in
  %last = getelementptr i8, ptr addrspace(1) @table, i32 12
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %tid
  br i1 %again, label %loop, label %done
done:
  %result = mul i32 %next, %tripled
  store i32 %result, ptr addrspace(1) %out
  ret void
}
define i32 @other(i32 %x) {
  ret i32 %x
}
"""


class Named:
    """The instructions of @k, by their names in the text."""

    def __init__(self, function):
        self.function = function
        names = "tid small tripled loaded last enter i next again branch result store ret"
        self.__dict__.update(zip(names.split(), function.instructions, strict=True))


@pytest.fixture
def k():
    return Named(amdgpu_cc.parse(TEXT).functions[0])


def run(body, **settings):
    the_pass = triggered_pass("mine", on=mul.any(), **settings)(lambda function, matches: body(Named(function)))
    return amdgpu_cc.optimize(TEXT, "gfx942", pipeline=[the_pass])


def test_python_is_entered_once_a_function_with_all_matches():
    entered = []
    the_pass = triggered_pass("mine", on=mul.any())(lambda f, matches: entered.append((f.name, len(matches))))
    amdgpu_cc.optimize(TEXT, "gfx942", pipeline=[the_pass])
    assert entered == [("k", 2)]


def test_python_is_not_entered_without_a_match():
    amdgpu_cc.optimize(TEXT, "gfx942", pipeline=[triggered_pass("mine", on=udiv.any())(pytest.fail)])


def test_match_gives_the_parts_of_the_pattern():
    (x,), (factor,), seen = variables("x"), constants("factor"), []

    @triggered_pass("mine", on=mul(x, factor), when=is_uniform(x), options={"mine-limit": 1})
    def mine(function, matches):
        seen.extend((each[x].opcode, each[factor].constant, function.option("mine-limit")) for each in matches)

    amdgpu_cc.optimize(TEXT, "gfx942", pipeline=[mine], options={"mine-limit": 9})
    assert seen == [("and", 3, 9)]


def test_structure(k):
    entry, loop, done = k.function.blocks
    assert (loop.predecessors, loop.successors, loop.phis) == ([entry, loop], [loop, done], [k.i])
    assert (k.i.incoming(loop), k.next.users, k.again.predicate) == (k.next, [k.i, k.again, k.result], "ult")
    assert (k.tripled.flags, k.tid.intrinsic, k.small.operand(0).name) == ({"nuw"}, "amdgcn.workitem.id.x", "u")
    assert repr(k.small) == "<%small = and i32 %u, 12>"


def test_dominators_and_loops(k):
    entry, loop, done = k.function.blocks
    assert (done.dominator, entry.dominates(done), done.dominates(loop)) == (loop, True, False)
    assert k.small.dominates(k.tripled) and not k.tripled.dominates(k.small)
    (only,) = k.function.loops
    assert (only.header, only.blocks, loop.loop_depth, done.loop) == (loop, [loop], 1, None)


def test_a_builder_can_be_subclassed(k):
    class Recording(Builder):
        def __init__(self, opcodes, before):
            super().__init__(before)
            self.opcodes = opcodes

        def binary(self, opcode, left, right, flags=""):
            self.opcodes.append(opcode)
            return super().binary(opcode, left, right, flags)

    builder = Recording([], k.store)
    builder.xor(builder.add(k.small, 1), k.tid)
    assert builder.opcodes == ["add", "xor"]


def test_uniformity_knows_that_lanes_leave_a_loop_at_different_times(k):
    assert k.tripled.is_uniform and not k.tid.is_uniform
    assert k.next.is_uniform_at(k.again) and not k.next.is_uniform_at(k.result)
    assert Builder(k.store).add(k.small, 1).is_uniform and not Builder(k.store).add(k.next, 1).is_uniform


def test_bits_and_ranges_follow_edits(k):
    assert (k.small.known_bits, k.tripled.unsigned_range) == ((0xFFFFFFF3, 0), (0, 36))
    k.small.set_operand(1, k.function.constant(I32, 255))
    assert k.tripled.signed_range == (0, 765)


def test_memory_questions(k):
    out, source, _ = k.function.parameters
    assert (k.last.dereferenceable, out.dereferenceable) == ((4, 4), (0, 1))
    assert not out.may_alias(source) and out.may_alias(Builder(k.store).offset(out, 2), 4, 4)
    assert k.loaded.reads_unwritten_memory and not k.loaded.conflicts_with(k.store)
    Builder(k.store).store(source, k.small)
    assert not k.loaded.reads_unwritten_memory


def test_a_marked_load_of_written_memory_is_not_called_unwritten():
    seen = []
    the_pass = triggered_pass("mine", on=mul.any())(lambda f, _: seen.append(Named(f).loaded.reads_unwritten_memory))
    for text in (TEXT, TEXT.replace("ptr addrspace(1) %out\n", "ptr addrspace(1) %in\n")):
        amdgpu_cc.optimize(text, "gfx942", pipeline=["mark-memory", the_pass])
    assert seen == [True, False]


def test_pointer_uses_follow_an_address():
    [function] = amdgpu_cc.parse("""define i32 @f(i1 %c, ptr addrspace(5) %other) {
      %object = alloca [4 x i32], addrspace(5)
      %inside = getelementptr i8, ptr addrspace(5) %object, i32 4
      %either = select i1 %c, ptr addrspace(5) %inside, ptr addrspace(5) %other
      %loaded = load i32, ptr addrspace(5) %either
      ret i32 %loaded
    }""").functions
    (whole, inside, either, loaded, _), other = function.instructions, function.parameters[1]
    pointers, users, strangers = function.pointer_uses((whole,))
    assert list(pointers.items()) == [(whole, []), (inside, [whole]), (either, [inside, other])]
    assert (list(users), strangers) == ([loaded], [(either, other)])


def test_types_belong_to_no_module():
    row = Type.structure([Type.integer(8), Type.vector(F32, 3)])
    assert (str(row), row.size, row.member(1)) == ("{ i8, <3 x float> }", 32, (Type.vector(F32, 3), 16))
    with pytest.raises(ValueError, match="a vector has"):
        Type.vector(row, 2)


def test_branch_and_phi_compute():
    @triggered_pass("halve-or-triple", on=mul.any())
    def collatz(function, matches):
        product = matches[0].instruction
        x, builder = product.operand(0), Builder(product)
        odd, even = builder.branch(builder.resize(x, I1))
        phi = builder.phi(I32, product.block)
        phi.set_incoming(odd.before.block, odd.add(odd.mul(x, 3), 1))
        phi.set_incoming(even.before.block, even.lshr(x, 1))
        product.replace(phi)

    a = np.arange(8, dtype=np.uint32)
    pipeline = DEFAULT.insert_before("inline", collatz)
    results = run_lanes(lane_kernel("%r = mul i32 %a, %a", "i32", ["i32"]), a, a, pipeline=pipeline)
    assert results.tolist() == [0, 4, 1, 10, 2, 16, 3, 22]


REFUSED = {
    "mixed widths": lambda k: Builder(k.store).add(k.small, k.function.constant(I64, 1)),
    "float add of integers": lambda k: Builder(k.store).binary("fadd", k.small, k.small),
    "too few operands": lambda k: Builder(k.store).op("select", I32, k.again),
    "unknown opcode": lambda k: Builder(k.store).op("frobnicate", I32),
    "unknown intrinsic": lambda k: Builder(k.store).intrinsic("amdgcn.nothing", I32),
    "unknown flag": lambda k: Builder(k.store).add(k.small, 1, "quick"),
    "load from an integer": lambda k: Builder(k.store).load(I32, k.small),
    "odd alignment": lambda k: Builder(k.store).load(I32, k.last, 3),
    "constant too large": lambda k: k.function.constant(I32, 1 << 32),
    "before a phi": lambda k: Builder(k.i).add(k.small, 1),
    "replace by another type": lambda k: k.small.replace(k.again),
    "replace by a user": lambda k: k.small.replace(k.tripled),
    "operand of another type": lambda k: k.tripled.set_operand(0, k.again),
    "no such operand": lambda k: k.tripled.set_operand(2, k.small),
    "erase what is used": lambda k: k.small.erase(),
    "erase a terminator": lambda k: k.ret.erase(),
    "branch on an integer": lambda k: k.i.block.branch(k.small, k.i.block, k.ret.block),
    "branch to the entry": lambda k: k.i.block.jump(k.function.entry),
    "split among phis": lambda k: k.i.split_block(),
    "promote no alloca": lambda k: k.function.promote([k.small]),
    "alignment of an add": lambda k: k.next.align,
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_edit_changes_nothing(name, k):
    before = str(k.function)
    with pytest.raises(EditError):
        REFUSED[name](k)
    assert str(k.function) == before


def test_bad_edit_names_the_pass():
    with pytest.raises(PassError, match="the pass 'mine' failed: EditError: ill-typed 'add'"):
        run(REFUSED["mixed widths"])


def test_exception_names_the_pass_and_is_the_cause():
    with pytest.raises(PassError, match="the pass 'mine' failed: ZeroDivisionError") as raised:
        run(lambda k: 1 // 0)
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize("edit", [lambda k: k.small.move_before(k.store), lambda k: k.small.set_type(F32)])
def test_broken_function_names_the_pass(edit):
    with pytest.raises(PassError, match="the pass 'mine' left invalid IR"):
        run(edit)


def test_edits_outside_a_pass_are_verified_before_compiling():
    module = amdgpu_cc.parse(TEXT)
    k = Named(module.functions[0])
    k.small.move_before(k.store)
    with pytest.raises(amdgpu_cc.CompileError, match=r"dominate|before"):
        amdgpu_cc.compile(module, "gfx942")


def test_handles_go_stale(k):
    k.result.replace(k.tripled)
    k.loaded.erase()
    assert not k.result.is_valid and k.store.operand(1) == k.tripled
    with pytest.raises(StaleHandleError, match="replaced"):
        k.store.set_operand(1, k.result)
    with pytest.raises(StaleHandleError, match="erased"):
        _ = k.loaded.type


def test_handle_does_not_outlive_its_pass():
    kept = []
    run(kept.append)
    gc.collect()
    with pytest.raises(StaleHandleError, match="before the current pass"):
        _ = kept[0].small.opcode
    with pytest.raises(PassError, match="'mine' failed: StaleHandleError"):
        run(lambda k: k.tripled.replace(kept[0].small))


def test_value_of_another_function_is_refused():
    first, second = amdgpu_cc.parse(TEXT).functions
    with pytest.raises(EditError, match="another function"):
        Named(first).small.replace(second.parameters[0])


def test_erase_takes_dead_operands_along(k):
    k.store.erase(with_operands=True)
    check_lines(str(k.function), "CHECK-NOT: mul\nCHECK: %next = add\nCHECK-NOT: mul")


def test_remarks_warnings_and_errors_have_places():
    def speak(k):
        k.function.remark(k.small, "seen")
        k.function.warn(k.result.location, "heard")

    said = [(severity, name, message, place[1]) for severity, name, message, place, _ in run(speak).diagnostics()]
    assert said == [("remark", "mine", "seen", 6), ("warning", "mine", "heard", 17)]

    def refuse(k):
        raise k.function.error(k.tripled, "no products")

    with pytest.raises(amdgpu_cc.CompileError, match=r":7:\d+: error: no products"):
        run(refuse)


def test_pass_over_ir_cannot_follow_selection():
    late = triggered_pass("late", on=mul.any())(pytest.fail)
    with pytest.raises(amdgpu_cc.CompileError, match="'late' works on IR"):
        amdgpu_cc.compile(TEXT, "gfx942", pipeline=DEFAULT.insert_after("select", late))
