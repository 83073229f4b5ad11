import numpy as np
import pytest
from support import command, llvm_tool

from amdgpu_cc.emulator import launch

HIP = """
#include <hip/hip_runtime.h>
#include <amdgpu_vgpr.h>
#include "mine.h"
extern "C" __global__ void __launch_bounds__(64) k(int *out, int *total) {
  __shared__ int shared[64];
  AMDGPU_VGPR int pair[2];
  pair[0] = SCALE * (blockIdx.x * blockDim.x + threadIdx.x);
  pair[1] = OFFSET * gridDim.x;
  shared[threadIdx.x] = pair[0] + pair[1];
  __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = __shfl_xor(shared[63 - threadIdx.x], 1);
  atomicAdd(total, 1);
}
"""
OPENCL = """
#include "mine.h"
kernel void k(global int *out, volatile global int *total) {
  local int shared[64];
  shared[get_local_id(0)] = SCALE * get_global_id(0) + OFFSET * get_num_groups(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = shared[(get_local_size(0) - 1 - get_local_id(0)) ^ 1];
  *total = get_global_size(0);
}
"""


@pytest.fixture(autouse=True)
def clang(monkeypatch, tmp_path):
    monkeypatch.setenv("AMDGPU_CC_CLANG", llvm_tool("clang"))
    monkeypatch.delenv("ROCM_PATH", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("target", [["-mcpu=gfx942"], ["-mcpu=gfx1100", "-mattr=+wavefrontsize64", "-O0", "-g"]])
@pytest.mark.parametrize(("name", "source"), [("k.hip", HIP), ("@k.cl", OPENCL)], ids=["hip", "opencl"])
def test_a_source_compiles_and_runs(tmp_path, name, source, target):
    (tmp_path / name).write_text(source)
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers/mine.h").write_text("#define OFFSET 1000\n")
    ran = command("compile", name, *target, "-I", "my headers", "-DSCALE=3", "-o", "k.hsaco", "--verify")
    assert ran.status == 0, ran.errors
    out, total = np.zeros((2, 64), np.int32), np.zeros(1, np.int32)
    launch((tmp_path / "k.hsaco").read_bytes(), "k", grid=2, block=64, args=[out, total])
    np.testing.assert_array_equal(out, 3 * (np.arange(128) ^ 62).reshape(2, 64) + 2000)
    assert total[0] == 128


MATHS = """
#include <hip/hip_runtime.h>
extern "C" __global__ void k(float *out) {
  int i = threadIdx.x;
  float x = make_float4(0, 0, fminf(out[i], 9), 0).z;
  out[i] = fma(expf(-fabs(x)), sqrtf(fmax(x, 2.0f)), log(floor(x * x) + 1)) + min(i, 5) + rsqrt((double)max(x, 1.0f));
}
"""


def test_basic_maths_needs_no_device_library(tmp_path):
    (tmp_path / "k.hip").write_text(MATHS)
    ran = command("compile", "k.hip", "-mcpu=gfx942", "--verify")
    assert (ran.status, ran.errors) == (0, "")
    x = np.linspace(-4, 4, 64, dtype=np.float32)
    launch((tmp_path / "k.hsaco").read_bytes(), "k", block=64, args=[out := x.copy()])
    product = np.exp(-abs(x)) * np.sqrt(np.fmax(x, 2)) + np.log(np.floor(x * x) + 1)
    np.testing.assert_allclose(out, product + np.minimum(np.arange(64), 5) + np.fmax(x, 1) ** -0.5, rtol=1e-6)


def test_errors(tmp_path, monkeypatch):
    (tmp_path / "k.hip").write_text("\n__global__ void k() { nonsense; }")
    ran = command("compile", "k.hip", "-mcpu=gfx942")
    assert (ran.status, ran.errors.splitlines()[0]) == (1, "k.hip:2:23: error: use of undeclared identifier 'nonsense'")
    assert "choose one with -mcpu=" in command("compile", "k.hip").errors
    assert "no such file" in command("compile", "absent.cl", "-mcpu=gfx942").errors
    monkeypatch.delenv("AMDGPU_CC_CLANG")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install clang" in command("compile", "k.hip", "-mcpu=gfx942").errors
    assert [path.name for path in tmp_path.iterdir()] == ["k.hip"]
