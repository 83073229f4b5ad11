"""Target IDs, features, and the ``targets`` command."""

import json

import pytest
from support import command

import amdgpu_cc
from amdgpu_cc.survey import disassemble
from amdgpu_cc.targets.processors import PROCESSORS, TargetError, parse_target


@pytest.mark.parametrize(
    ("cpu", "features", "expected", "flags", "wave_size"),
    [
        ("gfx90a", "", "gfx90a", 0x53F, 64),
        ("gfx90a:xnack+", "", "gfx90a:xnack+", 0x73F, 64),
        ("gfx942:xnack-", "+sramecc", "gfx942:sramecc+:xnack-", 0xE4C, 64),
        ("gfx1100", "", "gfx1100", 0x41, 32),
        ("gfx1100", "+wavefrontsize64,-xnack", "gfx1100", 0x41, 64),
    ],
)
def test_targets(cpu, features, expected, flags, wave_size):
    target = parse_target(cpu, features)
    assert (target.id, target.elf_flags, target.wave_size) == (expected, flags, wave_size)


@pytest.mark.parametrize(
    ("cpu", "features", "reason"),
    [
        ("gfx803", "", "unknown processor 'gfx803'"),
        ("gfx90a:", "", "bad setting"),
        ("gfx90a:xnack", "", "bad setting"),
        ("gfx1100:xnack+", "", "gfx1100 has no xnack"),
        ("gfx90a:xnack+", "-xnack", "contradicts"),
        ("gfx942", "+wavefrontsize32", "runs only wave64"),
        ("gfx1250", "+wavefrontsize64", "runs only wave32"),
        ("gfx1100", "cumode", "unknown feature"),
    ],
)
def test_bad_targets(cpu, features, reason):
    with pytest.raises(TargetError, match=reason):
        parse_target(cpu, features)


def test_the_command_lists_every_processor():
    header, *rows = command("targets").text.splitlines()
    assert header.startswith("Processor")
    assert {row.split()[0] for row in rows} == set(PROCESSORS)


def test_the_command_describes_one_processor():
    assert "accumulation registers" in command("targets", "gfx908").text
    [described] = json.loads(command("targets", "gfx900", "--instructions", "--json").text)
    assert described["instructions"]["v_add_nc_u32"] == "v_add_u32"
    assert described["lds_bytes"] == 65536


def test_the_command_refuses_an_unknown_processor():
    ran = command("targets", "gfx1")
    assert (ran.status, "unknown processor 'gfx1'" in ran.errors) == (1, True)


@pytest.mark.parametrize("cpu", ["gfx1250", "gfx1251"])
def test_a_kernel_opens_with_the_erratums_sequence(cpu):
    """The checker cannot ask for it, since LLVM 22 leaves it out."""
    binary = amdgpu_cc.compile("define amdgpu_kernel void @k() {\n  ret void\n}\n", cpu=cpu).binary
    names = [line.split()[0] for line in disassemble(binary, "k").splitlines()]
    assert names[:4] == ["s_setreg_imm32_b32", "s_mov_b64", "v_nop", "global_prefetch_b8"]
