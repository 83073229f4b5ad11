"""Check the waits, hazards and descriptors of code objects, over all paths."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from ..errors import CodeObjectError, format_message


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="FILE.hsaco", help="a linked code object, from any compiler")


def run(args: argparse.Namespace) -> int:
    from ..checker import check

    failed = False
    for name in args.inputs:
        try:
            problems = [str(finding) for finding in check(Path(name).read_bytes())]
        except OSError as error:
            problems = [error.strerror or str(error)]
        except CodeObjectError as error:
            problems = [str(error)]
        for problem in problems:
            print(format_message("error", problem, name, 0, 0), file=sys.stderr)
        if not problems:
            print(f"{name}: no problems found")
        failed |= bool(problems)
    return int(failed)
