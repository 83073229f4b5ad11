"""How many wave-instructions the emulator runs in a second."""

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import amdgpu_cc
from amdgpu_cc.emulator import launch

STEP = """
  %a{next} = call float @llvm.fma.f32(float %a{at}, float 0.5, float 1.0)
  %m{next} = lshr i32 %x{at}, 3
  %s{next} = xor i32 %m{next}, %x{at}
  %x{next} = mul i32 %s{next}, %item"""
KERNEL = f"""
define amdgpu_kernel void @alu(ptr addrspace(1) %out, i32 %trips) {{
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %start = uitofp i32 %item to float
  br label %loop
loop:
  %trip = phi i32 [ 0, %entry ], [ %following, %loop ]
  %a0 = phi float [ %start, %entry ], [ %a8, %loop ]
  %x0 = phi i32 [ %item, %entry ], [ %x8, %loop ]{"".join(STEP.format(at=at, next=at + 1) for at in range(8))}
  %following = add i32 %trip, 1
  %again = icmp ult i32 %following, %trips
  br i1 %again, label %loop, label %end
end:
  store volatile float %a8, ptr addrspace(1) %out
  store volatile i32 %x8, ptr addrspace(1) %out
  ret void
}}"""


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
def test_alu_loop(benchmark: BenchmarkFixture, cpu: str) -> None:
    binary = amdgpu_cc.compile(KERNEL, cpu).binary
    counts = benchmark(launch, binary, "alu", block=64, args=[np.zeros(1, np.uint32), np.int32(20_000)])
    assert counts.instructions > 400_000
    if not benchmark.disabled:
        rate = counts.instructions / benchmark.stats["min"]
        print(f"\n{cpu}: {rate / 1e6:.0f} million wave-instructions a second")
