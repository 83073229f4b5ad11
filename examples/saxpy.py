"""Compiles saxpy.ll for two processors, runs it on the emulator and checks the result."""

from pathlib import Path

import numpy as np

import amdgpu_cc

N = 1000

for cpu in ("gfx942", "gfx1100"):
    code = amdgpu_cc.compile(Path(__file__).with_suffix(".ll"), cpu=cpu)

    x, y = np.arange(N, dtype=np.float32), np.ones(N, np.float32)
    arguments = [np.float32(2), x, y, np.int32(N)]
    amdgpu_cc.emulator.launch(code.binary, "saxpy", grid=(4, 1, 1), block=(256, 1, 1), args=arguments)
    np.testing.assert_array_equal(y, 2 * x + 1)

    kernel = code.kernels["saxpy"]
    print(f"{cpu}: {kernel.code_size} bytes of code, {kernel.vgprs} VGPRs; y = {y[:4]}, all {N} correct")
