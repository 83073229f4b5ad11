"""Damaged input gives a result or a clear error, and a fault of our own says that it is one."""

from collections import Counter

import pytest
from fuzzing import READERS, outcome
from support import ROOT

import amdgpu_cc
from amdgpu_cc import _core, plans, tables
from amdgpu_cc.targets.processors import parse_target


@pytest.mark.parametrize("reader", READERS)
def test_a_reader_survives(reader):
    counts = Counter(outcome(reader, seed) for seed in range(round(10_000 * READERS[reader][1])))
    assert counts.keys() == {"accepted", "refused"}
    assert min(counts.values()) > counts.total() // 50


def test_a_panic_becomes_an_error_that_asks_for_a_report(monkeypatch):
    """Tables for one processor name opcodes that another's instruction set does not have."""
    newer, older = parse_target("gfx1250"), parse_target("gfx900")
    sections = {name: tables.frozen_section(name, module, newer) for name, module in tables.TARGET_SECTIONS.items()}
    mixed = _core.Tables(tables.instructions(older), tables.intrinsics(), sections)
    monkeypatch.setattr(plans, "tables", lambda _: mixed)
    with pytest.raises(amdgpu_cc.CompileError, match=r"internal error in .*panicked.*please report it"):
        amdgpu_cc.compile(ROOT / "examples/saxpy.ll", "gfx1250", options={"max-vgprs": 1001})
    plans.make_plan.cache_clear()
    monkeypatch.undo()
    assert amdgpu_cc.compile(ROOT / "examples/saxpy.ll", "gfx1250").binary
