"""CPU time from IR text to a binary, beside LLVM 22 in this same process. See docs/performance.md.

AMDGPU_CC_BENCH_INPUTS, a glob, takes the place of the kernels here.
"""

import glob
import os
import time
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import amdgpu_cc
from amdgpu_cc import driver, pipeline

HERE = Path(__file__).parent
OWN_INPUTS = [HERE.parent / "examples/saxpy.ll", *sorted(HERE.glob("kernels/*.ll"))]
INPUTS = [Path(path) for path in sorted(glob.glob(os.environ.get("AMDGPU_CC_BENCH_INPUTS", "")))] or OWN_INPUTS
STAGES = {"middle end": pipeline.MIDDLE_END, "lowering": pipeline.LOWERING} | {
    each.name: [each] for each in pipeline.BACK_END
}

pytestmark = [
    pytest.mark.parametrize("path", INPUTS, ids=lambda path: path.stem),
    pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"]),
    pytest.mark.benchmark(max_time=0.3, warmup=True, warmup_iterations=2, timer=time.process_time),
]


@cache
def llvm_machine(cpu: str) -> llvm.TargetMachine:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple("amdgcn-amd-amdhsa").create_target_machine(cpu=cpu, opt=3, codemodel="default")


def readable_by_llvm(path: Path) -> str:
    try:
        llvm.parse_assembly(text := path.read_text()).verify()
    except RuntimeError:
        pytest.skip("LLVM 22 does not read it")
    return text


def label(benchmark: BenchmarkFixture, path: Path, cpu: str, compiler: str, stage: str) -> None:
    benchmark.group = f"{path.stem} on {cpu}"
    benchmark.extra_info.update(compiler=compiler, stage=stage)


def test_whole(benchmark: BenchmarkFixture, path: Path, cpu: str) -> None:
    label(benchmark, path, cpu, "amdgpu_cc", "whole")
    text = path.read_text()
    assert benchmark(lambda: amdgpu_cc.compile(text, cpu).binary).startswith(b"\x7fELF")


def test_llvm_whole(benchmark: BenchmarkFixture, path: Path, cpu: str) -> None:
    """With no link, which favours LLVM."""
    label(benchmark, path, cpu, "LLVM", "whole")
    text, machine = readable_by_llvm(path), llvm_machine(cpu)
    if " asm " in text:
        pytest.skip("llvmlite aborts on inline assembly")
    assert benchmark(lambda: machine.emit_object(llvm.parse_assembly(text))).startswith(b"\x7fELF")


def test_parse(benchmark: BenchmarkFixture, path: Path, cpu: str) -> None:
    label(benchmark, path, cpu, "amdgpu_cc", "parse")
    assert benchmark(amdgpu_cc.parse, path.read_text()).target_attributes()


def test_llvm_parse(benchmark: BenchmarkFixture, path: Path, cpu: str) -> None:
    label(benchmark, path, cpu, "LLVM", "parse")
    assert list(benchmark(llvm.parse_assembly, readable_by_llvm(path)).functions)


@pytest.mark.parametrize("stage", STAGES)
def test_stage(benchmark: BenchmarkFixture, path: Path, cpu: str, stage: str) -> None:
    """Each round starts from a module that the stages before this one have just made."""
    label(benchmark, path, cpu, "amdgpu_cc", stage)
    parsed, stages = amdgpu_cc.parse(path), list(STAGES)
    earlier = [each for name in stages[: stages.index(stage)] for each in STAGES[name]]
    plan = driver.prepare(parsed, cpu, "", 3, (), None, STAGES[stage], False, False)

    def run(module: amdgpu_cc.Module) -> amdgpu_cc.Module:
        plan.run(module)
        return module

    def start() -> tuple[tuple[amdgpu_cc.Module], dict[str, Any]]:
        return (amdgpu_cc.optimize(parsed, cpu, pipeline=earlier),), {}

    result = benchmark.pedantic(run, setup=start, rounds=30, warmup_rounds=1)
    assert str(result) == str(amdgpu_cc.optimize(parsed, cpu, pipeline=[*earlier, *STAGES[stage]]))
