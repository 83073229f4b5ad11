"""Compiles a kernel, runs it on the emulator and compares what it leaves with the oracle."""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import amdgpu_cc
from amdgpu_cc import checker, emulator
from amdgpu_cc.errors import CompileError, KernelFault
from amdgpu_cc.targets.processors import parse_target

from .oracle import Machine
from .writer import Writer

BUFFERS = "input", "memory", "results", "counters"


class LlvmCrash(Exception):
    """LLVM died or hung, which says nothing of our code."""


def run_llvm(command, text, folder):
    try:
        done = subprocess.run(command.split(), input=text, text=True, capture_output=True, cwd=folder, timeout=20)
    except subprocess.TimeoutExpired:
        raise LlvmCrash("a timeout") from None
    if done.returncode < 0:
        raise LlvmCrash(" ".join(re.findall(r"LLVM ERROR: .*|(?<=Running pass )'.*?'", done.stderr)[-1:]))
    if done.returncode:
        raise CompileError(done.stderr[:400])


class Setting(NamedTuple):
    cpu: str
    features: str = ""
    opt_level: int = 3
    by_llvm: bool = False
    #: Few enough that small kernels spill.
    tight: bool = False

    def __str__(self):
        words = ["llc"] * self.by_llvm + [f"-mcpu={self.cpu}"] + [f"-mattr={self.features}"] * bool(self.features)
        return " ".join([*words, f"-O{self.opt_level}", *(f"-{name}={value}" for name, value in self.options.items())])

    @property
    def options(self):
        return {"max-sgprs": 48, "max-vgprs": 48} if self.tight else {}

    @property
    def wave_size(self):
        return parse_target(self.cpu, self.features).wave_size

    def compile(self, text):
        if not self.by_llvm:
            return amdgpu_cc.compile(
                text, cpu=self.cpu, features=self.features, opt_level=self.opt_level, options=self.options, verify=True
            ).binary
        with tempfile.TemporaryDirectory() as folder:
            command = f"llc-22 -mcpu={self.cpu} -mattr={self.features} -O{self.opt_level} -filetype=obj -o kernel.o"
            run_llvm(command, text, folder)
            run_llvm("ld.lld-22 -shared kernel.o -o kernel.hsaco", "", folder)
            binary = Path(folder, "kernel.hsaco").read_bytes()
        for finding in checker.check(binary):
            raise CompileError(str(finding))
        return binary


class Failure(NamedTuple):
    message: str
    is_llvm_crash: bool = False

    @property
    def kind(self):
        """The message less its numbers and names of values, which change as a kernel is reduced."""
        text = "wrong" if self.message.startswith("wrong") else self.message.splitlines()[0]
        text = re.sub(r"^.*, lane \d+: ", "fault: ", text)
        text = re.sub(r"^.*\[([\w-]+)\].*", r"checker: \1", text)
        return re.sub(r"%[\w.]+|0x[0-9a-f]+|\d+", "_", text)[:70]


class Trial:
    """A kernel's text, and what it should leave, at one wave size."""

    def __init__(self, kernel, wave_size):
        machine = Machine(kernel, wave_size)
        self.kernel, self.before, self.scalars = kernel, machine.buffers(), machine.scalar_arguments()
        machine.run()
        self.expected, self.text = machine.buffers(), Writer(kernel, machine.notes).module()

    def run(self, setting):
        try:
            return self.difference(setting.compile(self.text))
        except CompileError as error:
            return Failure(error.message)
        except LlvmCrash as crash:
            return Failure(f"LLVM crashed in {crash}", is_llvm_crash=True)
        except KernelFault as error:
            return Failure(str(error))

    def difference(self, binary):
        buffers, shape = (
            [buffer.copy() for buffer in self.before],
            {"grid": self.kernel.grid, "block": self.kernel.block},
        )
        emulator.launch(binary, "kernel", args=buffers + self.scalars, step_limit=3_000_000, **shape)
        for name, actual, expected in zip(BUFFERS, buffers, self.expected, strict=True):
            actual, expected = actual.view(np.uint32), expected.view(np.uint32)
            if (wrong := np.flatnonzero(actual != expected)).size:
                at, each = wrong[0], max(actual.size // (self.kernel.block * self.kernel.grid), 1)
                place = f"work-item {at // each}, byte {at % each * 4}"
                return Failure(f"wrong {name}: {wrong.size} dwords; {place} is {actual[at]:#x}, not {expected[at]:#x}")
        return None


def failures(kernel, settings):
    """Each setting that fails, with how."""
    trials = {}
    for setting in settings:
        wave_size = setting.wave_size if kernel.has_wave_operations else 64
        if wave_size not in trials:
            trials[wave_size] = Trial(kernel, wave_size)
        if failure := trials[wave_size].run(setting):
            yield setting, failure
