import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest
from random_kernels.__main__ import TARGETS, settings_for
from random_kernels.generator import NOT_FOR_LLVM, generate
from random_kernels.program import statements_in
from random_kernels.reducer import reduce
from random_kernels.trial import LlvmCrash, Setting, Trial, failures, run_llvm
from support import ROOT, llvm_tool

from amdgpu_cc import CompileError


def problems(seeds, each, by_llvm=False):
    return [
        f"seed {seed} {setting}: {failure.message}"
        for seed in seeds
        for setting, failure in failures(
            generate(seed, NOT_FOR_LLVM * by_llvm), settings_for(seed, TARGETS.split(), each, by_llvm)
        )
        if not failure.is_llvm_crash
    ]


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_our_code_agrees_with_the_oracle(first):
    assert problems(range(first, first + 100), each=2) == []


def test_llvms_code_agrees_with_the_oracle_and_passes_the_checker():
    llvm_tool("llc")
    # For seed 11, llc leaves a lane mask's write unwaited across a call, which the checker reports.
    assert problems([seed for seed in range(40) if seed != 11], each=1, by_llvm=True) == []


def test_a_crash_of_llvm_is_told_from_a_refusal(tmp_path):
    with pytest.raises(LlvmCrash):
        run_llvm(f"{sys.executable} -", "import os; os.kill(os.getpid(), 9)", tmp_path)
    with pytest.raises(CompileError, match="bad input"):
        run_llvm(f"{sys.executable} -", "raise SystemExit('bad input')", tmp_path)


def digests(threads):
    """Of the code for some kernels."""
    jobs = [
        (setting, Trial(generate(seed), 64).text)
        for seed in range(40)
        for setting in settings_for(seed, ["gfx942", "gfx1100/64", "gfx1251"], 2)
    ]
    with ThreadPoolExecutor(threads) as pool:
        return " ".join(pool.map(lambda job: sha256(job[0].compile(job[1])).hexdigest(), jobs))


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_bytes_are_the_same_across_runs_threads_and_hash_seeds(hash_seed):
    words = [sys.executable, "-c", "import test_random_kernels as it; print(it.digests(threads=4))"]
    environment = os.environ | {"PYTHONHASHSEED": hash_seed}
    printed = subprocess.run(words, cwd=ROOT / "tests", env=environment, capture_output=True, text=True, check=True)
    assert printed.stdout.split() == digests(threads=1).split()


class AddsAsSubtracts(Setting):
    def compile(self, text):
        return super().compile(text.replace("= fadd ", "= fsub "))


def test_a_miscompile_is_found_and_reduced():
    settings = [AddsAsSubtracts("gfx942")]
    kernel = next(kernel for kernel in map(generate, range(100)) if any(failures(kernel, settings)))
    reduce(kernel, lambda: any(failures(kernel, settings)))
    assert len(list(statements_in(kernel.function.body))) <= 4
    assert "fadd" in Trial(kernel, 64).text
