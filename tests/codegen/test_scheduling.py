"""The scheduler: what it moves, and what it has to leave in order."""

import itertools
import re

import numpy as np
import pytest

import amdgpu_cc
from amdgpu_cc.emulator import launch

GLOBAL = "ptr addrspace(1)"


def kernel(lines, noalias=True):
    pointer = f"{GLOBAL} noalias" if noalias else GLOBAL
    body = "\n".join(lines)
    return f"""define amdgpu_kernel void @k({pointer} %out, {pointer} %in) "amdgpu-flat-work-group-size"="1,64" {{
      %tid = call i32 @llvm.amdgcn.workitem.id.x()
      %to = getelementptr i32, {GLOBAL} %out, i32 %tid
      %from = getelementptr i32, {GLOBAL} %in, i32 %tid
      {body}
      ret void
    }}"""


def load(row):
    return f"%from{row} = getelementptr i32, {GLOBAL} %from, i32 {64 * row}\n%x{row} = load i32, {GLOBAL} %from{row}"


def store(row, value):
    return f"%to{row} = getelementptr i32, {GLOBAL} %to, i32 {64 * row}\nstore i32 {value}, {GLOBAL} %to{row}"


def squares(rows, between=""):
    return [
        f"{load(row)}\n%y{row} = mul i32 %x{row}, %x{row}\n{store(row, f'%y{row}')}\n{between}" for row in range(rows)
    ]


def accesses(text, cpu):
    return "".join(kind[0] for kind in re.findall(r"global_(load|store)", amdgpu_cc.compile(text, cpu).assembly))


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
def test_loads_go_above_stores_that_cannot_change_them(cpu):
    assert accesses(kernel(squares(6)), cpu) == "llllllssssss"


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
def test_loads_stay_below_stores_that_may_change_them(cpu):
    text = kernel(squares(6), noalias=False)
    assert accesses(text, cpu) == "ls" * 6
    memory = np.full(7 * 64, 2, np.uint32)
    launch(amdgpu_cc.compile(text, cpu).binary, "k", grid=(1, 1, 1), block=(64, 1, 1), args=[memory[64:], memory])
    assert memory[::64].tolist() == [2, 4, 16, 256, 65536, 0, 0]


@pytest.mark.parametrize(
    "barrier", ["call void @llvm.amdgcn.sched.barrier(i32 0)", "call void @llvm.amdgcn.s.setprio(i16 1)"]
)
def test_nothing_crosses_a_barrier(barrier):
    assert accesses(kernel(squares(3, barrier)), "gfx942") == "ls" * 3


def test_work_written_breadth_first_keeps_all_waves():
    rows = range(200)
    steps = [load(0)] + [f"%a{row} = xor i32 %x0, {row + 100}" for row in rows]
    steps += [f"%b{row} = mul i32 %a{row}, %a{row}" for row in rows] + [store(row, f"%b{row}") for row in rows]
    assert amdgpu_cc.compile(kernel(steps), "gfx942", disable=["schedule"]).kernels["k"].vgprs > 200
    assert amdgpu_cc.compile(kernel(steps), "gfx942").kernels["k"].occupancy == 8


def test_hoisted_loads_cost_no_wave():
    code = amdgpu_cc.compile(kernel(squares(300)), "gfx942")
    assert 32 < code.kernels["k"].vgprs <= 64


def test_independent_chains_fill_each_others_stalls():
    steps = [load(0)]
    for chain in range(4):
        steps += [f"%c{chain}.0 = xor i32 %x0, {chain + 100}"]
        steps += [
            f"%c{chain}.{i + 1} = call i32 @llvm.fshr.i32(i32 %c{chain}.{i}, i32 %x0, i32 %tid)" for i in range(100)
        ]
    text = kernel(steps + [store(chain, f"%c{chain}.100") for chain in range(4)])

    def cycles(**settings):
        binary, data = amdgpu_cc.compile(text, "gfx1100", **settings).binary, np.zeros((2, 256), np.uint32)
        return launch(binary, "k", grid=(1, 1, 1), block=(32, 1, 1), args=list(data)).cycles

    assert cycles() < 0.6 * cycles(disable=["schedule"])


def test_a_tile_written_one_sum_after_another_is_not_all_loaded_at_once():
    side, depth = range(4), range(24)
    steps = [load(row) for row in range(2 * len(side) * len(depth))]
    for i, j in itertools.product(side, side):
        total = "%tid"
        for k in depth:
            steps += [f"%p{i}.{j}.{k} = and i32 %x{8 * k + i}, %x{8 * k + 4 + j}"]
            steps += [f"%s{i}.{j}.{k} = sub i32 %p{i}.{j}.{k}, {total}"]
            total = f"%s{i}.{j}.{k}"
        steps += [store(4 * i + j, total)]
    assert amdgpu_cc.compile(kernel(steps), "gfx942", disable=["schedule"]).kernels["k"].vgprs > 190
    assert amdgpu_cc.compile(kernel(steps), "gfx942").kernels["k"].occupancy == 8
