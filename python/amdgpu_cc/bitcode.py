"""Turns bitcode into text, with llvmlite."""

from __future__ import annotations

import subprocess
import sys
from importlib.util import find_spec

from .errors import CompileError

_TIMEOUT_SECONDS = 60
_PROGRAM = """
import sys
import llvmlite.binding as llvm
try:
    module = llvm.parse_bitcode(sys.stdin.buffer.read())
except RuntimeError as error:
    sys.exit(" ".join(str(error).split()))
sys.stdout.buffer.write(str(module).encode())
"""


def disassemble(bitcode: bytes, name: str) -> bytes:
    """In a process of its own, because LLVM's reader aborts on some damaged files."""
    if find_spec("llvmlite") is None:
        advice = "pip install llvmlite, or turn the file into text with llvm-dis"
        raise CompileError(f"reading bitcode needs llvmlite: {advice}", name)
    command = [sys.executable, "-c", f"import sys; sys.path[:] = {[each for each in sys.path if each]!r}{_PROGRAM}"]
    try:
        done = subprocess.run(command, input=bitcode, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise CompileError(f"cannot read the bitcode in {_TIMEOUT_SECONDS} seconds", name) from None
    if done.returncode != 0:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "LLVM's reader crashed"
        raise CompileError(f"cannot read the bitcode: {cause}", name)
    return done.stdout
