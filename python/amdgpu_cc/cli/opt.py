"""Run passes over LLVM IR and print the result. With no -passes, the middle end runs."""

from __future__ import annotations

from . import pipelines
from .pipelines import respell

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse

__all__ = ["add_arguments", "respell", "run"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pipelines.add_arguments(parser, output_default="standard output")
    parser.add_argument("-S", action="store_true", help="accepted for opt's sake: the output is always text")


def run(args: argparse.Namespace) -> int:
    if args.list_passes:
        return pipelines.list_passes(args)
    module, _ = pipelines.run_passes(args, until_code=False, debug_lines=False)
    pipelines.write_output(args, args.output or "-", str(module).encode())
    return 0
