import numpy as np
import pytest
from support import lane_kernel, run_lanes

from amdgpu_cc.ir import EditError, PassError, StaleHandleError
from amdgpu_cc.machine import machine_pass
from amdgpu_cc.pipeline import DEFAULT

A, B = np.arange(8, dtype=np.uint32) * 5, np.arange(8, dtype=np.uint32) + 1
STRAIGHT = "%r = xor i32 %a, %b"
LOOP = """%key = xor i32 %a, %b
br label %loop
loop:
%n = phi i32 [ 1, %entry ], [ %r, %loop ]
%r = mul i32 %n, 3
%again = icmp ult i32 %r, %key
br i1 %again, label %loop, label %done
done:"""


def run(body, code=STRAIGHT, on="v_xor_b32"):
    the_pass = machine_pass("mine", on=[on])(lambda function, found: body(function, *found))
    text = lane_kernel(code, "i32", ["i32", "i32"])
    return run_lanes(text, A, A, B, pipeline=DEFAULT.insert_after("select", the_pass)).tolist()


def test_pass_is_not_entered_without_its_instruction():
    assert run(pytest.fail, on="v_pk_add_f64") == (A ^ B).tolist()


def test_change_insert_and_erase():
    def body(function, xor):
        both = function.add_register("vgpr")
        xor.insert("v_and_b32", [both], xor.uses)
        xor.insert("v_or_b32", xor.defs, [64, both], after=True).change("v_add_nc_u32")
        xor.erase()
        assert [each.opcode for each in both.definitions + both.users] == ["v_and_b32", "v_add_nc_u32"]
        with pytest.raises(StaleHandleError):
            xor.erase()

    assert run(body) == ((A & B) + 64).tolist()


def test_value_from_before_a_loop_is_live_through_it():
    seen = []

    def body(function, xor):
        (key,), (compare,) = xor.defs, xor.defs[0].users
        slots = xor.slot, xor.block.end, compare.slot, compare.block.end, function.blocks[-1].end
        seen.extend([compare.block.loop_depth, *map(key.is_live_at, slots)])

    run(body, LOOP)
    assert seen == [1, False, True, True, True, False]


@pytest.mark.parametrize(
    "edit",
    [
        lambda function, xor: xor.change(uses=xor.uses[:1]),
        lambda function, xor: xor.change(defs=[function.add_register("sgpr")]),
        lambda function, xor: xor.change(uses=[function.add_register("vgpr", 2), 0]),
        lambda function, xor: xor.change(uses=[xor.uses[0].part(1), 0]),
        lambda function, xor: xor.change("v_nothing"),
        lambda function, xor: xor.change(offset=4),
        lambda function, xor: xor.insert("copy", [function.add_register("sgpr")], xor.defs),
    ],
)
def test_ill_typed_edit_names_the_pass(edit):
    with pytest.raises(PassError, match="'mine' failed") as raised:
        run(edit)
    assert isinstance(raised.value.__cause__, EditError)


def test_register_left_without_a_definition_names_the_pass():
    with pytest.raises(PassError, match=r"'mine' left invalid IR: .* is read but never written"):
        run(lambda function, xor: xor.erase())
