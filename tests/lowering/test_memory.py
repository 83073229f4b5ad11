"""Memory intrinsics, atomics that become loops, address-space casts, LDS and waterfall loops, on the emulator."""

import itertools

import numpy as np
import pytest
from support import lane_kernel, run_lanes

import amdgpu_cc
from amdgpu_cc.emulator import launch

LANES = np.arange(64, dtype=np.uint32)


def run(text, *args, cpu="gfx942", lanes=64, dynamic_lds=0, **settings):
    binary = amdgpu_cc.compile(text, cpu, verify=True, **settings).binary
    launch(binary, "k", grid=(1, 1, 1), block=(lanes, 1, 1), args=list(args), dynamic_lds=dynamic_lds)


@pytest.mark.parametrize("name", ["memcpy", "memmove", "memset"])
@pytest.mark.parametrize("length", [0, 1, 7, 37, 256, 333, "%n"])
def test_memory_intrinsics(name, length):
    source = "i8 171" if name == "memset" else "ptr addrspace(1) %from"
    text = f"""define amdgpu_kernel void @k(ptr addrspace(1) %all, ptr addrspace(1) %jobs) {{
      %tid = call i32 @llvm.amdgcn.workitem.id.x()
      %job = getelementptr [2 x i32], ptr addrspace(1) %jobs, i32 %tid
      %both = load <2 x i32>, ptr addrspace(1) %job
      %start = extractelement <2 x i32> %both, i32 0
      %n = extractelement <2 x i32> %both, i32 1
      %to = getelementptr [1200 x i8], ptr addrspace(1) %all, i32 %tid, i32 400
      %from = getelementptr [1200 x i8], ptr addrspace(1) %all, i32 %tid, i32 %start
      call void @llvm.{name}(ptr addrspace(1) %to, {source}, i32 {length}, i1 false)
      ret void
    }}"""
    starts = (0, 399, 401, 380, 430) if name == "memmove" else (0, 1, 801)
    jobs = np.array(list(itertools.product(starts, (0, 1, 16, 45, 300))), np.uint32)
    memory = np.random.default_rng(0).integers(0, 256, (len(jobs), 1200), np.uint8)
    expected = memory.copy()
    for row, (start, count) in zip(expected, jobs, strict=True):
        count = count if length == "%n" else length
        row[400 : 400 + count] = 171 if name == "memset" else row[start : start + count].copy()
    run(text, memory, jobs, lanes=len(jobs))
    np.testing.assert_array_equal(memory, expected)


COMMUTING = {"add": np.add, "sub": np.subtract, "or": np.bitwise_or, "and": np.bitwise_and, "umax": np.maximum}


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
@pytest.mark.parametrize(
    ("operation", "ty", "dtype"),
    [
        *((name, f"i{8 * size}", f"u{size}") for name in COMMUTING for size in (1, 2, 8)),
        *((name, ty, dtype) for name in ("fadd", "fsub", "fmax") for ty, dtype in (("half", "f2"), ("double", "f8"))),
    ],
)
def test_neighbouring_atomics(operation, ty, dtype, cpu):
    text = f"""define amdgpu_kernel void @k(ptr %cells, ptr addrspace(1) %values) {{
      %tid = call i32 @llvm.amdgcn.workitem.id.x()
      %index = and i32 %tid, 7
      %cell = getelementptr {ty}, ptr %cells, i32 %index
      %at = getelementptr {ty}, ptr addrspace(1) %values, i32 %tid
      %value = load {ty}, ptr addrspace(1) %at
      %old = atomicrmw {operation} ptr %cell, {ty} %value monotonic
      ret void
    }}"""
    rng = np.random.default_rng(1)
    cells, values = rng.integers(0, 200, 8).astype(dtype), rng.integers(0, 200, 64).astype(dtype)
    expected = cells.copy()
    COMMUTING.get(operation, COMMUTING.get(operation[1:], np.maximum)).at(expected, LANES % 8, values)
    run(text, cells, values, cpu=cpu)
    np.testing.assert_array_equal(cells, expected)


def test_one_lane_wins_each_byte():
    body = """%index = and i32 %tid, 7
      %cell = getelementptr i8, ptr addrspace(1) %a.all, i32 %index
      %mine = trunc i32 %tid to i8
      %pair = cmpxchg ptr addrspace(1) %cell, i8 -1, i8 %mine monotonic monotonic
      %r = extractvalue {i8, i1} %pair, 1"""
    cells = np.full(64, 255, np.uint8)
    won = run_lanes(lane_kernel(body, "i1", ["i8"]), cells, cells)
    assert sorted(np.flatnonzero(won)) == sorted(cells[:8])
    assert (cells[:8] % 8 == LANES[:8]).all() and (cells[8:] == 255).all()


@pytest.mark.parametrize("cpu", ["gfx90a", "gfx942", "gfx1100", "gfx1250"])
def test_flat_pointers_reach_lds_and_scratch(cpu):
    body = """%slot = alloca i64, addrspace(5)
      %cell = getelementptr i64, ptr addrspace(3) @cells, i32 %tid
      %private = addrspacecast ptr addrspace(5) %slot to ptr
      %shared = addrspacecast ptr addrspace(3) %cell to ptr
      %odd = trunc i32 %tid to i1
      %flat = select i1 %odd, ptr %private, ptr %shared
      store i64 5, ptr %flat
      %old = atomicrmw add ptr %flat, i64 %a monotonic
      %is_shared = call i1 @llvm.amdgcn.is.shared(ptr %flat)
      %sum = load i64, ptr %flat
      %extra = select i1 %is_shared, i64 100, i64 0
      %r = add i64 %sum, %extra"""
    text = lane_kernel(body, "i64", ["i64"], "@cells = addrspace(3) global [64 x i64] poison")
    values = LANES.astype(np.uint64)
    np.testing.assert_array_equal(run_lanes(text, values, values, cpu=cpu), values + 5 + 100 * (1 - values % 2))


def test_functions_share_static_and_dynamic_lds():
    text = """@common = addrspace(3) global [3 x i8] poison
    @own = addrspace(3) global [5 x i16] poison
    @dynamic = external addrspace(3) global [0 x i32], align 16
    define <2 x ptr addrspace(3)> @places() noinline {
      ret <2 x ptr addrspace(3)> <ptr addrspace(3) @common, ptr addrspace(3) @dynamic>
    }
    define amdgpu_kernel void @k(ptr addrspace(1) %out) {
      %theirs = call <2 x ptr addrspace(3)> @places()
      store <2 x ptr addrspace(3)> %theirs, ptr addrspace(1) %out
      %rest = getelementptr i32, ptr addrspace(1) %out, i32 2
      store [2 x ptr addrspace(3)] [ptr addrspace(3) @own, ptr addrspace(3) @dynamic], ptr addrspace(1) %rest
      ret void
    }"""
    run(text, places := np.zeros(4, np.uint32), dynamic_lds=64)
    assert places.tolist() == [0, 16, 4, 16]


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100", "gfx1250"])
def test_a_divergent_descriptor_gets_a_waterfall_loop(cpu):
    flags = 0 if cpu == "gfx1250" else 0x31027000
    body = f"""%row = and i32 %tid, 3
      %base = getelementptr [16 x i32], ptr addrspace(1) %a.all, i32 %row
      %rsrc = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) %base, i16 0, i64 40, i32 {flags})
      %offset = and i32 %tid, -4
      %r = call i32 @llvm.amdgcn.raw.ptr.buffer.load(ptr addrspace(8) %rsrc, i32 %offset, i32 0, i32 0)"""
    values = LANES + 1000
    expected = np.where(LANES < 40, values[LANES % 4 * 16 + LANES // 4], 0)
    np.testing.assert_array_equal(run_lanes(lane_kernel(body, "i32", ["i32"]), values, values, cpu=cpu), expected)


@pytest.mark.parametrize(("name", "function"), [("add", np.sum), ("umax", np.max), ("xor", np.bitwise_xor.reduce)])
def test_wave_reductions(name, function):
    values = np.random.default_rng(2).integers(0, 1 << 50, 50, np.uint64)
    text = lane_kernel(f"%r = call i64 @llvm.amdgcn.wave.reduce.{name}(i64 %a, i32 0)", "i64", ["i64"])
    assert (run_lanes(text, values, values) == function(values)).all()
