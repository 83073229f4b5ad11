"""Weakens one wait or nop of a code object at a time, and counts how many the checker catches.

python mutants.py [--every N] FILE.hsaco...
"""

import re
import subprocess
from typing import NamedTuple

from amdgpu_cc.code_object import read_kernels

_LINE = re.compile(r"^\t(\S.*?)\s*// ([0-9A-F]+): ((?:[0-9A-F]{8} ?)+)", re.MULTILINE)
_S_NOP = 0xBF800000
_ALU_FIELDS = {"sa_sdst": 0, "va_vcc": 1, "vm_vsrc": 2, "va_sdst": 9, "va_vdst": 12}


class Line(NamedTuple):
    text: str
    address: int
    words: list


class Mutant(NamedTuple):
    kind: str
    binary: bytes
    #: The instructions around it, and its place among them.
    lines: list
    index: int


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


def mutants(binary, chosen=lambda: True):
    lines = disassemble(binary)
    generation = next(iter(read_kernels(binary).values())).target.processor.generation
    first = b"".join(word.to_bytes(4, "little") for line in lines[:16] for word in line.words)
    shift, is_padding = binary.index(first) - lines[0].address, False
    for index, (line, following) in enumerate(zip(lines, lines[1:], strict=False)):
        is_padding = line.text.startswith(("s_endpgm", "s_setpc", "s_set_pc", "s_branch")) or (
            is_padding and line.text == "s_nop 0"
        )
        for kind, words in weakenings(line, following, generation):
            if not is_padding and chosen():
                start, patch = line.address + shift, b"".join(word.to_bytes(4, "little") for word in words)
                yield Mutant(kind, binary[:start] + patch + binary[start + len(patch) :], lines, index)
