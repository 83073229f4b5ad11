import os
import signal
import threading

import ml_dtypes
import numpy as np
import pytest
from support.handwritten import assemble

from amdgpu_cc.emulator import CodeObjectError, KernelFault, LaunchError, launch

POINTERS = "s_load_dwordx4 s[4:7], s[0:1], 0; v_lshlrev_b32 v1, 2, v0; s_waitcnt lgkmcnt(0)"
STORE = "global_store_dword v1, v2, s[4:5]"
COPY = f"{POINTERS}; global_load_dword v2, v1, s[6:7]; s_waitcnt vmcnt(0); {STORE}"


def results(body, block=64, **settings):
    out = np.zeros(block, np.uint32)
    launch(assemble(f"{POINTERS}; {body}; {STORE}", **settings), "kernel", block=block, args=[out])
    return out


def test_a_partly_filled_wave_runs_only_its_lanes():
    out = np.zeros(128, np.uint32)
    counts = launch(assemble(f"{POINTERS}; v_add_u32 v2, 1, v0; {STORE}"), "kernel", block=(70, 1, 1), args=[out])
    assert out.tolist() == [*range(1, 71), *[0] * 58]
    assert counts.instructions == 2 * 5


def test_arrays_of_any_type_change_in_place():
    out, source = np.zeros((8, 16), ml_dtypes.bfloat16), np.arange(128).astype(ml_dtypes.bfloat16)
    launch(assemble(COPY, pointers=2), "kernel", block=64, args=[out, source])
    assert out.tobytes() == source.tobytes()


def test_views_of_one_array_share_its_memory():
    array = np.arange(5, dtype=np.uint32)
    launch(
        assemble(f"{COPY}; global_load_dword v2, v1, s[6:7]; s_waitcnt vmcnt(0); {STORE}", pointers=2),
        "kernel",
        block=4,
        args=[array[1:], array],
    )
    assert array.tolist() == [0, 0, 0, 1, 2]


def test_waves_meet_at_a_barrier():
    wait = "s_waitcnt lgkmcnt(0)"
    exchange = f"ds_write_b32 v1, v0; {wait}; s_barrier; v_xor_b32 v3, 256, v1; ds_read_b32 v2, v3; {wait}"
    assert results(exchange, block=128, lds=512).tolist() == [item ^ 64 for item in range(128)]


@pytest.mark.parametrize(
    "body",
    [
        "s_nop 0",
        "v_mov_b32 v2, s20",
        "ds_read_b32 v2, v1; s_waitcnt lgkmcnt(0)",
        "scratch_load_dword v2, off, off; s_waitcnt vmcnt(0)",
    ],
)
def test_what_was_never_written_is_poison(body):
    assert np.isnan(results(body, lds=256, scratch=4).view(np.float32)).all()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("v_add_u32 v1, 8, v1", r"global_store_dword .* lane 62: out-of-bounds write .* offset 256 of argument 0"),
        ("v_mov_b32 v8, 0", r"v_mov_b32_e32 v8, 0 .* v8 is past the 8"),
        ("s_mov_b32 s60, 0", r"s60 is past the 40"),
        ("ds_write_b32 v1, v0", r"ds_write_b32 .* lane 16: .* of LDS, which has 64 bytes"),
        ("scratch_store_dword off, v0, off offset:16", "private memory, which has 16 bytes"),
        ("global_load_dword v2, v1, s[4:5]", r"global_store_dword .* missing wait"),
        ("global_store_dword v1, v0, s[0:1]", "read-only"),
        (".long 0xffffffff", "unknown instruction"),
        ("s_trap 2", "trapped"),
        ("top:; s_branch top", r"s_branch .* step limit of 1000"),
    ],
)
def test_a_fault_names_the_instruction_and_leaves_the_arrays(body, message):
    out, binary = np.zeros(64, np.uint32), assemble(f"{POINTERS}; {body}; {STORE}", vgprs=8, lds=64, scratch=16)
    with pytest.raises(KernelFault, match=message):
        launch(binary, "kernel", block=64, args=[out], step_limit=1000)
    assert not out.any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kernel": "other"}, "no kernel named 'other'; the code object has: kernel"),
        ({"args": []}, "takes 1 arguments, not 0"),
        ({"args": [7]}, "argument 0 has the type int"),
        ({"args": [np.int32(7)]}, "argument 0 takes 8 bytes, not 4"),
        ({"args": [np.zeros(8)[::2]]}, "not a contiguous array"),
        ({"block": 2048}, "limits of 1 to 1024"),
        ({"grid": (1, 0)}, "each axis of the grid"),
        ({"grid": -1}, "grid must be from 0"),
        ({"block": (1, 1, 1, 1)}, "one to three sizes"),
        ({"dynamic_lds": 1 << 20}, "bytes of LDS"),
    ],
)
def test_a_bad_launch_is_refused(change, message):
    with pytest.raises(LaunchError, match=message):
        launch(assemble(""), **{"kernel": "kernel", "args": [None], **change})


def test_other_bytes_are_refused():
    with pytest.raises(CodeObjectError, match="not a valid code object"):
        launch(b"define void @f()", "f")


def test_ctrl_c_ends_a_launch():
    binary = assemble("top:; s_branch top")
    with pytest.raises(KernelFault):
        launch(binary, "kernel", args=[None], step_limit=1)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        launch(binary, "kernel", args=[None], step_limit=1 << 60)


def test_cycles_show_latency_that_is_not_hidden():
    first, second, wait = "global_load_dword v2, v1, s[4:5]", "global_load_dword v3, v1, s[4:5]", "s_waitcnt vmcnt(0)"
    together, in_turn = (
        launch(assemble(f"{POINTERS}; {body}; {wait}"), "kernel", args=[np.zeros(1)])
        for body in (f"{first}; {second}", f"{first}; {wait}; {second}")
    )
    assert together.instructions == in_turn.instructions
    assert 1.3 * together.cycles < in_turn.cycles
