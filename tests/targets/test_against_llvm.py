"""On every processor, wave size and setting, our code and LLVM's compute the same."""

from pathlib import Path

import numpy as np
import pytest
from support.llvm import link, run_tool

import amdgpu_cc
from amdgpu_cc.emulator import launch
from amdgpu_cc.targets.processors import PROCESSORS

TEMPLATE = Path(__file__).with_name("portable_kernels.ll").read_text("utf-8")
GROUPS, GROUP_SIZE = 2, 128
KERNELS = ("arithmetic", "memory", "control")
WRITTEN_COLUMNS = 6
SETTINGS = [
    *((name, f"+wavefrontsize{size}", 6) for name, each in PROCESSORS.items() for size in each.wave_sizes),
    ("gfx900", "+xnack", 5),
    ("gfx906", "-sramecc", 6),
    ("gfx90a", "-xnack,+sramecc", 5),
    ("gfx942", "+xnack,-sramecc", 6),
    ("gfx1030", "+cumode", 6),
    ("gfx1100", "-cumode", 5),
    ("gfx1201", "+cumode,+wavefrontsize64", 5),
]


def results(binary, kernel):
    data = np.random.default_rng(3).integers(0, 1 << 32, (GROUPS * GROUP_SIZE, 2), dtype=np.uint32)
    out = np.zeros((len(data), 8), np.uint32)
    launch(binary, kernel, grid=(GROUPS, 1, 1), block=(GROUP_SIZE, 1, 1), args=[out, data, np.int32(12345)])
    return out


@pytest.mark.parametrize(("cpu", "features", "version"), SETTINGS)
def test_both_compilers_agree(cpu, features, version, tmp_path):
    raw_buffer = PROCESSORS[cpu].pick(gfx9=0x27000, gfx10=0x31016000, gfx11=0x31004000, gfx125=0)
    text = TEMPLATE.replace("VERSION", str(100 * version)).replace("RESOURCE_FLAGS", str(raw_buffer))
    theirs = link(run_tool("llc", f"-mcpu={cpu}", f"-mattr={features}", "-filetype=obj", input=text.encode()), tmp_path)
    ours = amdgpu_cc.compile(text, cpu, features=features, verify=True).binary
    # The ELF header's ABI version, which follows the code object version, and its flags.
    assert (ours[8], ours[48:52]) == (theirs[8], theirs[48:52])
    for kernel in KERNELS:
        expected = results(theirs, kernel)
        assert expected[:, :WRITTEN_COLUMNS].any(axis=0).all()
        np.testing.assert_array_equal(results(ours, kernel), expected, kernel)
