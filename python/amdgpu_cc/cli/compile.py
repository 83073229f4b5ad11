"""Compile LLVM IR to a code object, an object file or assembly. Several inputs are linked into one module."""

from __future__ import annotations

import os

from ..driver import finish
from . import pipelines
from .pipelines import respell

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse

__all__ = ["add_arguments", "respell", "run"]

_SUFFIXES = {"asm": ".s", "obj": ".o", "hsaco": ".hsaco"}
_FILE_TYPES = {".s": "asm", ".asm": "asm", ".o": "obj"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pipelines.add_arguments(parser, output_default="the first input with the file type's suffix")
    parser.add_argument(
        "-filetype", "--filetype", choices=list(_SUFFIXES), help="default: by the suffix of -o, or else hsaco"
    )
    parser.add_argument("-S", dest="filetype", action="store_const", const="asm", help="the same as -filetype=asm")
    parser.add_argument("-g", dest="debug_lines", action="store_true", help="emit line tables")


def run(args: argparse.Namespace) -> int:
    if args.list_passes:
        return pipelines.list_passes(args)
    module, plan = pipelines.run_passes(args, until_code=True, debug_lines=args.debug_lines)
    if args.stop_after:
        pipelines.write_output(args, args.output or "-", str(module).encode())
        return 0
    code = finish(module, plan, args.verify)
    output = args.output or ("-" if args.inputs[0] == "-" else None)
    file_type = args.filetype or _file_type(output)
    data = code.assembly.encode() if file_type == "asm" else code.relocatable if file_type == "obj" else code.binary
    pipelines.write_output(args, output or os.path.splitext(args.inputs[0])[0] + _SUFFIXES[file_type], data)
    return 0


def _file_type(output: str | None) -> str:
    return "asm" if output == "-" else _FILE_TYPES.get(os.path.splitext(output or "")[1].lower(), "hsaco")
