"""Reads what a user hands in: text, bitcode or files."""

from __future__ import annotations

import os
from collections.abc import Sequence

from . import _core, tables
from .errors import CompileError
from .files import read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeAlias

Input: TypeAlias = "str | bytes | bytearray | memoryview | os.PathLike[str]"
Inputs: TypeAlias = "Input | Sequence[Input]"

#: The parser's limit. No more than one byte past it is read.
MAX_INPUT_BYTES = 64 << 20

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def parse(ir: Inputs, *, name: str = "<input>") -> _core.Module:
    """Reads IR text (``str`` or ``bytes``), bitcode or a ``Path``. A list of them is linked into one module.

    ``name`` stands in messages about input that is no file.
    """
    module = _core.Module(tables.intrinsics())
    if isinstance(ir, (list, tuple)):
        for number, each in enumerate(ir, start=1):
            add_input(module, each, f"{name}#{number}")
    else:
        add_input(module, ir, name)
    return module


def add_input(module: _core.Module, ir: object, name: str) -> None:
    if isinstance(ir, str):
        if ir.endswith((".ll", ".bc")) and "\n" not in ir:
            raise CompileError(f"a str is taken as IR text; to read the file, pass Path({ir!r})")
        module.add(name, ir if ir.isascii() else ir.encode(errors="surrogatepass"))
        return
    if isinstance(ir, os.PathLike):
        name, data = display_name(ir), read_file(ir)
    elif isinstance(ir, bytes | bytearray | memoryview):
        data = bytes(ir)
    else:
        raise CompileError(f"the IR must be text, bytes, a Path or a list of those, not {type(ir).__name__}")
    if data.startswith(_BITCODE):
        from .bitcode import disassemble

        data = disassemble(data, name)
    elif data.startswith(_UTF16_MARKS):
        raise CompileError("the file is in UTF-16; save it as UTF-8", name)
    elif data.startswith(b"\x7fELF"):
        raise CompileError("this is an object file, not LLVM IR", name)
    module.add(name, data)


def display_name(path: str | os.PathLike[str]) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def read_file(path: str | os.PathLike[str]) -> bytes:
    try:
        return read_bytes(path, MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise CompileError(f"cannot read the file: {error.strerror}", display_name(path)) from None
