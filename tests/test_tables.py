"""Frozen tables: where they are found, and that they are never stale."""

import os
import subprocess
import sys

import pytest
from support import ROOT

import amdgpu_cc
from amdgpu_cc import tables
from amdgpu_cc.targets.processors import parse_target, settings_of_elf_flags

SECTION = ("finalize", "targets.finalize", parse_target("gfx942"))
SAMPLES = sorted(ROOT.glob("benches/kernels/*.ll"))


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """No tables, in the package or in the cache."""
    monkeypatch.setattr(tables, "_SHIPPED", str(tmp_path / "shipped"))
    monkeypatch.setenv("AMDGPU_CC_CACHE", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("seed", ["1", "2"])
def test_hash_seeds_give_the_same_tables_and_bytes(seed, bare):
    script = "from amdgpu_cc import cli, tables; tables._SHIPPED = 'nowhere'; cli.script()"
    words = [sys.executable, "-c", script, "compile", *SAMPLES, "-mcpu=gfx942", "-filetype=hsaco", "-o", "-"]
    built = subprocess.run(words, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True).stdout
    assert built == amdgpu_cc.compile(SAMPLES, "gfx942").binary


def test_damaged_or_stale_tables_are_frozen_again(bare, monkeypatch):
    frozen = tables.frozen_section(*SECTION)
    (path,) = (bare / "tables").iterdir()
    whole = path.read_bytes()
    for damaged in (b"", whole[:-9], whole[:-99] + bytes(9) + whole[-90:]):
        path.write_bytes(damaged)
        assert (tables.frozen_section(*SECTION), path.read_bytes()) == (frozen, whole)
    monkeypatch.setattr(tables, "descriptions_digest", lambda: "edited")
    assert tables.frozen_section(*SECTION) == frozen
    assert path.read_bytes().startswith(b"edited")


def test_a_cache_that_cannot_be_written_only_costs_time(bare, monkeypatch):
    frozen = tables.frozen_section(*SECTION)
    monkeypatch.setenv("AMDGPU_CC_CACHE", os.devnull)
    assert tables.frozen_section(*SECTION) == frozen


def test_shipped_tables_serve_until_a_description_is_edited(bare, monkeypatch):
    tables.ship("gfx1100")
    for target in (parse_target("gfx1100"), parse_target("gfx1100", "+cumode")):
        tables.tables.__wrapped__(target)
    assert not (bare / "tables").exists()
    monkeypatch.setattr(tables, "descriptions_digest", lambda: "edited")
    tables.frozen_section("registers", "targets.registers", target)
    assert (bare / "tables").exists()


@pytest.mark.parametrize(("cpu", "features"), [("gfx90a", "-xnack,-sramecc"), ("gfx1100", "+cumode")])
def test_shared_sections_do_not_depend_on_settings(cpu, features):
    modules = {"instructions": "targets.instructions", **tables.TARGET_SECTIONS}
    for name in tables.WITHOUT_SETTINGS:
        plain, with_settings = (tables._freeze(modules[name], parse_target(cpu, each)) for each in ("", features))
        assert plain == with_settings, name


@pytest.mark.parametrize("cpu", ["gfx900:xnack+", "gfx90a:sramecc+:xnack-", "gfx942:sramecc-", "gfx1100"])
def test_a_code_objects_flags_lead_back_to_its_tables(cpu):
    target = parse_target(cpu)
    assert settings_of_elf_flags(target.processor, target.elf_flags) == (target.xnack, target.sramecc)
