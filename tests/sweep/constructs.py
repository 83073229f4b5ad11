"""The rest of the language, from ``constructs.txt``: constants, attributes, calls, symbols and rare intrinsics.

A case there starts with ``== name: result < operand; operand``. Lines before a ``--`` stand outside the kernel, and
lines after a ``-- means`` are what LLVM is given instead.
"""

import re
from pathlib import Path

from .cases import Case


def cases(cpu, features):
    text = Path(__file__).with_name("constructs.txt").read_text("utf-8")
    found = []
    for name, result, operands, lines in re.findall(r"(?ms)^== (.*?): (.*?) < ?(.*?)\n(.*?)(?=^==|\Z)", text):
        lines, _, meaning = lines.partition("-- means\n")
        prelude, _, body = lines.rpartition("--\n")
        types = tuple(filter(None, operands.split("; ")))
        found.append(Case(name, result, types, body, "plain", prelude=prelude, meaning=meaning))
    return found
