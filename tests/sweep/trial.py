"""Compiles cases with us and with LLVM, runs both, and says where they differ."""

import hashlib
import itertools
import os
import pickle
import subprocess
import tempfile
from pathlib import Path

from support import llvm_tool
from support.llvm import link

import amdgpu_cc
from amdgpu_cc.emulator import KernelFault, launch

from .cases import LANES, arguments, bits, difference, element_bits, kernel, module, split

_BATCH = 40


def _groups(uniform):
    return 6 if uniform else 1


def _run(binary, name, case, uniform):
    out, operands, memory = arguments(case, _groups(uniform))
    try:
        launch(binary, name, grid=_groups(uniform), block=LANES, args=[out, operands, memory], step_limit=2_000_000)
    except KernelFault as fault:
        return str(fault)
    return out[:, : 0 if case.result == "void" else -(-bits(case.result) // 8)].copy(), memory


def _llvm_results(cases, cpu, features, uniform):
    """For each case its results, a fault's text, or None if LLVM cannot compile it."""
    kernels = (kernel(case, f"k{place}", uniform, case.meaning) for place, case in enumerate(cases))
    command = [llvm_tool("llc"), "-O1", f"-mcpu={cpu}", f"-mattr={features}", "-filetype=obj"]
    quiet = os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"}
    done = subprocess.run(command, input=module(kernels, cases[0].prelude).encode(), capture_output=True, env=quiet)
    if done.returncode == 0:
        with tempfile.TemporaryDirectory() as folder:
            binary = link(done.stdout, Path(folder))
        return [_run(binary, f"k{place}", case, uniform) for place, case in enumerate(cases)]
    if len(cases) == 1:
        return [None]
    step = -(-len(cases) // 4)
    parts = (cases[first : first + step] for first in range(0, len(cases), step))
    return [result for part in parts for result in _llvm_results(part, cpu, features, uniform)]


def llvm_results(cases, cpu, features, uniform, cache=None, takes=None):
    """``takes`` is a quicker way to know the cases that LLVM cannot compile."""

    def path(case):
        key = repr(
            (
                kernel(case, "k", uniform, case.meaning),
                case.prelude,
                case.values,
                case.stored,
                cpu,
                features,
                uniform and not case.operands,
            )
        )
        return cache / hashlib.sha1(key.encode()).hexdigest()

    known = {case: pickle.loads(path(case).read_bytes()) for case in cases if cache and path(case).exists()}
    missing = [case for case in cases if case not in known]
    known |= {case: None for case in missing if takes and not takes(case, cpu, features)}
    for _, alike in itertools.groupby((case for case in missing if case not in known), lambda case: case.prelude):
        alike = list(alike)
        for first in range(0, len(alike), _BATCH):
            batch = alike[first : first + _BATCH]
            known |= zip(batch, _llvm_results(batch, cpu, features, uniform), strict=True)
    for case in missing if cache else ():
        path(case).write_bytes(pickle.dumps(known[case]))
    return [known[case] for case in cases]


def verdict(case, wanted, cpu, features, uniform, opt_level=3):
    """A word for the outcome, and what went wrong."""
    try:
        text = module([kernel(case, "k", uniform)], case.prelude)
        binary = amdgpu_cc.compile(text, cpu, features=features, opt_level=opt_level, verify=True).binary
    except amdgpu_cc.CompileError as error:
        return "neither" if wanted is None else "refused", str(error).splitlines()[0]
    if not case.is_steady:
        return "unjudged", ""
    got = _run(binary, "k", case, uniform)
    if wanted is None or isinstance(wanted, str):
        return "unjudged", got if isinstance(got, str) else wanted or "LLVM cannot compile it"
    if isinstance(got, str):
        return "wrong", got
    stored = f"<{256 // element_bits(case.stored)} x {split(case.stored)[1]}>"
    for ty, ours, theirs in zip((case.result, stored), got, wanted, strict=True):
        if ty != "void" and (found := difference(ty, case.tolerance, ours, theirs)):
            return "wrong", found
    return "agreed", ""
