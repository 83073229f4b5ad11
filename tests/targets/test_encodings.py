"""Every row of every instruction set, against LLVM's assembler."""

import re
import subprocess
from contextlib import suppress

import pytest
from support import llvm_tool
from support.assembly_samples import dual_samples, single_samples

from amdgpu_cc import _core, tables
from amdgpu_cc.targets.processors import PROCESSORS, Target

#: One processor for each instruction set: the others of its family have the same tables.
DISTINCT = {processor.lineage: processor for processor in PROCESSORS.values()}.values()
TARGETS = [Target(processor, size) for processor in DISTINCT for size in processor.wave_sizes]
#: LLVM 22 does not know these; ``test_assembly.py`` has their bytes.
NEWER_THAN_LLVM = re.compile(r"v_pk_\w+_[fu]64 ")
HALF = re.compile(r"\d\.[lh]\b")


def llvm_assemble(target, lines, features=""):
    """For each line, its bytes or the reason why it was refused."""
    command = [llvm_tool("llvm-mc"), "-triple=amdgcn-amd-amdhsa", f"-mcpu={target.id}", "-show-encoding"]
    command.append(f"-mattr=+wavefrontsize{target.wave_size}{features}")
    text = "".join(f"{line}\n.byte 0\n" for line in lines)
    result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    refused = {int(line) // 2: why for line, why in re.findall(r"<stdin>:(\d+):\d+: error: (.*)", result.stderr)}
    codes = (part.partition("encoding:")[2] for part in result.stdout.split(".byte")[:-1])
    return [refused.get(index) or bytes.fromhex(re.sub(r"0x|[][,]", "", code)) for index, code in enumerate(codes)]


def accepted_samples(target):
    """The lines that we take, with our bytes. The plain line of each layout must be among them."""
    isa = tables.instructions(target)
    for plain, *variants in (*single_samples(target), *dual_samples(target)):
        yield plain, _core.assemble(isa, plain)
        for line in variants:
            with suppress(ValueError):
                yield line, _core.assemble(isa, line)


def disagreements(target):
    isa = tables.instructions(target)
    cases = {}
    for line, code in accepted_samples(target):
        [(_, printed)] = _core.disassemble(isa, code)
        if _core.assemble(isa, printed) != code:
            yield f"{line}: comes back as {printed}"
        if not NEWER_THAN_LLVM.match(line):
            cases |= {line: code, printed: code}
    for has_halves in (False, True):
        lines = [line for line in cases if bool(HALF.search(line)) == has_halves]
        for line, theirs in zip(lines, llvm_assemble(target, lines, ",+real-true16" * has_halves), strict=True):
            if theirs != cases[line]:
                shown = theirs if isinstance(theirs, str) else theirs.hex(" ", 4)
                yield f"{line}: {cases[line].hex(' ', 4)}, but {shown}"


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: f"{target.id}-wave{target.wave_size}")
def test_rows_encode_and_print_as_llvm_reads_them(target):
    assert list(disagreements(target)) == []
