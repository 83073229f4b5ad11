"""Weakens one wait or nop of a code object at a time, and counts how many the checker catches."""

import argparse
import random
import re
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from random_kernels.generator import NOT_FOR_LLVM, generate
from random_kernels.trial import Setting, Trial

from amdgpu_cc import emulator
from amdgpu_cc.checker import check
from amdgpu_cc.code_object import read_kernels
from amdgpu_cc.errors import KernelFault

_LINE = re.compile(r"^\t(\S.*?)\s*// ([0-9A-F]+): ((?:[0-9A-F]{8} ?)+)", re.MULTILINE)
_HINT = re.compile(r"s_wait|s_nop|v_nop|s_delay|s_clause|s_set_vgpr")
_ENDS = re.compile(r"s_endpgm|s_setpc|s_set_pc|s_branch")
_ORDERS = re.compile(r"barrier|inv|_wb|atomic")
_MEMORY_ONLY = ("vscnt", "storecnt", "expcnt", "samplecnt", "bvhcnt", "asynccnt", "tensorcnt")
_COUNTED_BY_EMULATOR = ("vmcnt", "lgkmcnt", "loadcnt", "dscnt", "kmcnt")
_BARRIER_DISTANCE = 8
_S_NOP = 0xBF800000
_ALU_FIELDS = {"sa_sdst": 0, "va_vcc": 1, "vm_vsrc": 2, "va_sdst": 9, "va_vdst": 12}


class Line(NamedTuple):
    text: str
    address: int
    words: list


class Mutant(NamedTuple):
    kind: str
    binary: bytes
    #: Why it is not there for a register's sake, as far as the instructions around it show.
    excuse: str | None


def disassemble(binary):
    features = (
        "--mattr=+real-true16" if next(iter(read_kernels(binary).values())).target.processor.has("true16") else "-d"
    )
    text = subprocess.run(
        ["llvm-objdump-22", "-d", features, "-"], input=binary, capture_output=True, check=True
    ).stdout.decode()
    return [
        Line(text, int(address, 16), [int(word, 16) for word in words.split()])
        for text, address, words in _LINE.findall(text)
    ]


def weakenings(line, following, generation):
    """Each kind, with the words that replace the instruction's."""
    name, word = line.text.split()[0], line.words[0]
    if name == "s_nop":
        # The last wait state is moved behind the instruction that it was for.
        yield name, [word - 1] if word & 15 else [*following.words, word]
    elif name == "v_nop":
        yield name, [_S_NOP]
    elif name == "s_waitcnt":
        if match := re.search(r"vmcnt\((\d+)\)", line.text):
            yield "vmcnt", [word + (1 << 10 if generation >= 11 else 1 if int(match[1]) % 16 < 15 else (1 << 14) - 15)]
        if "lgkmcnt" in line.text:
            yield "lgkmcnt", [word + (1 << (4 if generation >= 11 else 8))]
    elif name in ("s_waitcnt_depctr", "s_wait_alu"):
        yield from ((field, [word + (1 << first)]) for field, first in _ALU_FIELDS.items() if field in line.text)
    elif name.startswith("s_wait") and name != "s_wait_idle":
        for position, counter in enumerate(reversed(name.split("_")[2:])):
            yield counter, [word + (1 << 8 * position)]


def excuse(kind, before, after):
    """From the names of the nearest instructions on each side. It asks the checker nothing."""
    working = [name for name in after if not _HINT.match(name)]
    previous = next((name for name in before if not _HINT.match(name)), "s_setpc")
    if kind in ("s_nop", "v_nop"):
        if kind == "s_nop" and ("s_nop" in (before[:1] + after[:1]) or _ENDS.match(previous)):
            return "padding"
        if previous.startswith(("v_pk_", "v_fma_mix")) or ("_store_" in previous and "_store_" in working[0]):
            return "required by no manual"
    elif kind.endswith("cnt"):
        if previous.startswith(("s_setpc", "s_set_pc")) or working[0].startswith(("s_setpc", "s_set_pc")):
            return "calling convention"
        if kind in _MEMORY_ONLY or any(map(_ORDERS.search, [previous, *working[:_BARRIER_DISTANCE]])):
            return "memory order"
    return None


def mutants(binary, chosen=lambda: True):
    lines = disassemble(binary)
    names = [line.text.split()[0] for line in lines] + ["s_endpgm"]
    generation = next(iter(read_kernels(binary).values())).target.processor.generation
    first = b"".join(word.to_bytes(4, "little") for line in lines[:16] for word in line.words)
    shift = binary.index(first) - lines[0].address
    for index, (line, following) in enumerate(pairwise(lines)):
        for kind, words in weakenings(line, following, generation):
            if not (line.text == following.text == "s_nop 0") and chosen():
                start, patch = line.address + shift, b"".join(word.to_bytes(4, "little") for word in words)
                why = excuse(
                    kind, names[max(index - 16, 0) : index][::-1], [*names[index + 1 : index + 32], "s_endpgm"]
                )
                yield Mutant(kind, binary[:start] + patch + binary[start + len(patch) :], why)


def is_missed_by(launch, binary):
    """Whether a run shows that the wait was needed. The emulator finishes a load only when it is waited for."""
    try:
        return not launch(binary)
    except KernelFault:
        return True


def tally(binary, launch=None, chosen=lambda: True):
    """For each mutant, its group and whether the checker caught it.

    The checker has no say in which are needed. A wait for a load is needed if ``launch``, which tells whether results
    are right, fails without it. Nothing can be run to show a hazard, so there LLVM's word is taken.
    """
    findings = len(check(binary))
    for mutant in mutants(binary, chosen):
        if mutant.kind not in _COUNTED_BY_EMULATOR:
            group = f"not needed: {mutant.excuse}" if mutant.excuse else f"needed, says LLVM: {mutant.kind}"
        elif launch:
            is_needed = is_missed_by(launch, mutant.binary)
            group = f"needed, says a run: {mutant.kind}" if is_needed else "not needed: a run passes"
        else:
            group = "not judged: no launch"
        yield group, len(check(mutant.binary)) > findings


def random_kernel(seed, cpu):
    """LLVM's code for it, and its launch."""
    setting = Setting(cpu, by_llvm=True)
    trial = Trial(generate(seed, NOT_FOR_LLVM), setting.wave_size)
    return setting.compile(trial.text), lambda binary: not trial.difference(binary)


def corpus_kernel(path):
    from corpus import Case

    def launch(binary):
        arguments, shape = case.arguments(), {key: case.launch[key] for key in ("grid", "block", "dynamic_lds")}
        emulator.launch(binary, case.launch["kernel"], args=arguments, **shape)
        return not case.mismatch(arguments)

    case = Case(path.with_suffix(".ll"))
    return path.read_bytes(), case.runnable and launch


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="LLVM's code objects in the scorecard's corpus")
    parser.add_argument("--share", type=float, default=1.0, help="of the mutants to try")
    args, sample = parser.parse_args(), random.Random(0)
    tried, caught = Counter(), Counter()
    for path in args.files:
        for group, is_caught in tally(*corpus_kernel(path), lambda: sample.random() < args.share):
            groups = {"all", group.partition(":")[0], group} | ({"needed"} if group.startswith("needed") else set())
            tried.update(groups)
            caught.update(groups if is_caught else ())
    for group, count in sorted(tried.items()):
        print(f"{group:40} {caught[group]:6} of {count:6} {caught[group] / count:7.1%}")


if __name__ == "__main__":
    main()
