"""On every processor, wave size and setting, our code and LLVM's both leave what the kernel's oracle does."""

import zlib

import pytest
from random_kernels.generator import generate
from random_kernels.trial import Setting, failures
from support import llvm_tool

from amdgpu_cc.targets.processors import PROCESSORS

KERNELS = 2
SETTINGS = [
    *(Setting(name, f"+wavefrontsize{size}") for name, each in PROCESSORS.items() for size in each.wave_sizes),
    Setting("gfx900", "+xnack"),
    Setting("gfx906", "-sramecc"),
    Setting("gfx90a", "-xnack,+sramecc"),
    Setting("gfx942", "+xnack,-sramecc"),
    Setting("gfx1030", "+cumode"),
    Setting("gfx1201", "+cumode,+wavefrontsize64"),
]


@pytest.mark.parametrize("ours", SETTINGS, ids=lambda setting: setting.cpu + setting.features)
def test_both_compilers_agree(ours):
    llvm_tool("llc")
    first = zlib.crc32(str(ours).encode())
    for seed in range(first, first + KERNELS):
        found = failures(generate(seed), [ours, ours._replace(by_llvm=True)])
        assert [f"seed {seed} {setting}: {failure.message}" for setting, failure in found] == []
