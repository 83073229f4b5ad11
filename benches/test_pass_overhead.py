"""What the passes in Python cost a kernel that triggers none of them."""

import time
from pathlib import Path

import pytest

import amdgpu_cc
from amdgpu_cc.passes.sequence import Pipeline
from amdgpu_cc.passes.triggered import BuiltInPass, MachinePass
from amdgpu_cc.pipeline import DEFAULT

HERE = Path(__file__).parent
INPUTS = [HERE.parent / "examples/saxpy.ll", *sorted(HERE.glob("kernels/*.ll"))]
IN_PYTHON = [each.name for each in DEFAULT if isinstance(each, BuiltInPass | MachinePass)]
# `DEFAULT` itself takes a shorter way into the compiler, which would hide what the passes cost.
WITH, WITHOUT = Pipeline(list(DEFAULT)), DEFAULT.without(*IN_PYTHON)
ROUNDS, BAR = 400, 0.03


@pytest.mark.parametrize("path", INPUTS, ids=lambda path: path.stem)
def test_untriggered_passes_cost_under_three_percent(path: Path, pytestconfig: pytest.Config) -> None:
    """The two pipelines take turns, and each counts its quickest round, so that noise strikes both alike."""
    if pytestconfig.getoption("benchmark_disable"):
        pytest.skip("it judges by time, which needs a quiet machine")
    text = path.read_text()
    if any(each.pass_name in IN_PYTHON for each in amdgpu_cc.compile(text, "gfx942").diagnostics):
        pytest.skip("it triggers one")
    seconds = {WITH: [], WITHOUT: []}
    for _ in range(ROUNDS):
        for pipeline, rounds in seconds.items():
            start = time.perf_counter()
            amdgpu_cc.compile(text, "gfx942", pipeline=pipeline)
            rounds.append(time.perf_counter() - start)
    with_them, without = map(min, seconds.values())
    print(f"\n{path.stem}: {without * 1e6:.0f} us, and {with_them / without - 1:+.1%} with the passes")
    assert with_them / without - 1 < BAR
