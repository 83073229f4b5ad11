"""The ``amdgpu-cc`` command. Each subcommand is a module with ``add_arguments(parser)`` and ``run(args) -> int``."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Sequence

from .. import __version__
from ..errors import CompileError
from .quick_parser import QuickParser

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse
    from types import ModuleType

#: Only the module of the subcommand that runs is imported.
COMMANDS = {
    "compile": "compile LLVM IR to a code object, an object file or assembly",
    "opt": "run passes over LLVM IR and print the result",
    "batch": "compile many files, in parallel and with a cache",
    "compare": "show what got better or worse between two sets of code objects",
    "run": "launch a kernel on the emulator",
    "check": "check the waits, hazards and descriptors of any code object",
    "selftest": "run built-in kernels on a GPU and compare with the emulator",
    "targets": "list the processors with their features and limits",
}
#: Those that build systems run once a file, so that starting and ending are most of their time.
_QUICK = ("compile", "opt")


def script() -> None:
    """The console script. Taking the interpreter apart at the end would take longer than ten small compiles."""
    is_quick = "".join(sys.argv[1:2]) in _QUICK
    gc.freeze()
    status = main()
    # Users' passes and other libraries may have left files open or work for the exit.
    if is_quick and not {"atexit", "amdgpu_cc.passes.plugins"} & sys.modules.keys():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    gc.freeze()
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        status = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return status
    except CompileError as error:
        print(error if error.file else f"amdgpu-cc: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _dispatch(words: list[str]) -> int:
    name = words[0] if words and words[0] in COMMANDS else _choose_command(words)
    command = __import__(name, globals(), level=1)
    words = getattr(command, "respell", list)(words[1:])
    arguments = None
    if name in _QUICK:
        command.add_arguments(quick := QuickParser())
        arguments = quick.parse(words)
    status: int = command.run(arguments or _parser(name, command).parse_args(words))
    return status


def _parser(name: str, command: ModuleType) -> argparse.ArgumentParser:
    import argparse

    def format_help(prog: str) -> argparse.HelpFormatter:
        """To find the terminal's width, argparse would import shutil and three compressors on every run."""
        return argparse.HelpFormatter(prog, max_help_position=32, width=100)

    parser = argparse.ArgumentParser(
        f"amdgpu-cc {name}", description=command.__doc__, allow_abbrev=False, formatter_class=format_help
    )
    command.add_arguments(parser)
    return parser


def _choose_command(words: list[str]) -> str:
    import argparse

    parser = argparse.ArgumentParser(prog="amdgpu-cc", description="LLVM IR in, a loadable AMD GPU code object out.")
    parser.add_argument("--version", action="version", version=f"amdgpu-cc {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return str(parser.parse_args(words or ["--help"]).command)
