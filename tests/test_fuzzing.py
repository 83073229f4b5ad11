"""Damaged IR gives code or a clear error, never a panic. AMDGPU_CC_FUZZ sets the number of inputs."""

import os
import random
import re
from pathlib import Path

from support import ROOT

import amdgpu_cc

TOKEN = re.compile(rb'[\w.%@!#$+-]+|"[^"\n]*"|\s+|.', re.DOTALL)
EDGES = [b"0", b"-1", b"65", b"4294967296", b"99999999999999999999", b"i1", b"i129", b"void", b"{}", b"undef", b"\0"]


def mutate(tokens, chance):
    """Mostly swaps a token for one that looks like it, so that many inputs get past the syntax."""
    tokens = list(tokens)
    for _ in range(chance.choice([1, 1, 2, 4])):
        at, other = chance.randrange(len(tokens)), chance.randrange(len(tokens))
        match chance.randrange(12):
            case 0:
                tokens[at] = b""
            case 1:
                tokens[at] = chance.choice(EDGES)
            case 2:
                tokens[at:at] = tokens[other : other + chance.randrange(30)]
            case 3:
                tokens[at] = chance.randbytes(1)
            case 4:
                tokens = tokens[: at + 1]
            case _:
                at = next((index for index in range(at, len(tokens)) if len(tokens[index].strip()) > 1), at)
                alike = (each for each in tokens[other:] if each[:1] == tokens[at][:1] and each != tokens[at])
                tokens[at] = next(alike, tokens[other])
    return b"".join(tokens)


def faults(paths, count, seed, work):
    """The internal errors among ``count`` damaged copies of these files, and how many copies were accepted."""
    chance, found, accepted = random.Random(seed), {}, 0
    samples = [TOKEN.findall(re.sub(rb"(?m)^\s*;.*\n", b"", path.read_bytes())) for path in paths]
    for _ in range(count):
        text = mutate(chance.choice(samples), chance)
        try:
            work(text)
            accepted += 1
        except amdgpu_cc.CompileError as error:
            if "internal error" in error.message:
                found.setdefault(error.message, text)
    return found, accepted


def test_the_parser_and_the_printer_survive():
    paths = [*sorted(Path(__file__).parent.glob("*.ll")), ROOT / "examples/saxpy.ll"]
    count = int(os.environ.get("AMDGPU_CC_FUZZ", 10_000))
    found, accepted = faults(paths, count, 1, lambda text: str(amdgpu_cc.parse(text)))
    assert not found
    assert count // 100 < accepted < count // 2
