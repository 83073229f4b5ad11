"""What ``compile`` and ``opt`` share: inputs, the target, and control of the pipeline, in llc's spellings."""

from __future__ import annotations

import os
import sys
import time
from itertools import takewhile

from .. import _core, tables
from ..driver import prepare
from ..errors import CompileError
from ..files import write_atomically
from ..inputs import MAX_INPUT_BYTES, add_input, display_name, read_file
from ..passes.sequence import Pipeline
from ..pipeline import DEFAULT, LOWERING
from ..plans import Plan
from ..target_choice import processor_of_triple

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def add_settings(parser: argparse.ArgumentParser) -> None:
    """Those that ``batch`` has too."""
    add = parser.add_argument
    example = "such as +wavefrontsize64,-xnack"
    add("-mattr", "--mattr", "--features", dest="features", action="append", default=[], help=example)
    add("-O", dest="opt_level", type=int, choices=range(4), default=3, help="default: 3")
    add("--option", action="append", default=[], metavar="NAME=VALUE", help="also as -fp-contract=fast, -amdgpu-...=")
    add("-verify", "--verify", action="store_true", help="run every checker")
    add("-disable", "--disable", type=names, action="extend", default=[], metavar="PASS,...")
    add("--load", action="append", default=[], metavar="FILE.py", help="add the passes that a Python file defines")


def options(args: argparse.Namespace) -> dict[str, str | bool]:
    return {name: value if equals else True for name, equals, value in (each.partition("=") for each in args.option)}


def add_arguments(parser: argparse.ArgumentParser, output_default: str) -> None:
    add = parser.add_argument
    add("inputs", nargs="*", default=["-"], metavar="FILE", help="IR text, bitcode, .hip or .cl; - is standard input")
    add("-o", dest="output", metavar="FILE", help=f"- is standard output; default: {output_default}")
    add("-mcpu", "--mcpu", "--cpu", dest="cpu", help="a processor or target ID; default: the IR's")
    add("-mtriple", "--mtriple", dest="triple", help="such as amdgcn-amd-amdhsa or amdgpu9.42-amd-amdhsa")
    add_settings(parser)

    add = parser.add_argument_group("HIP and OpenCL sources").add_argument
    add("-I", dest="includes", action="append", default=[], metavar="DIR")
    add("-D", dest="macros", action="append", default=[], metavar="NAME[=VALUE]")
    add("--clang", dest="clang_flags", action="append", default=[], metavar="FLAG", help="such as --clang=-ffast-math")

    add = parser.add_argument_group("the pipeline").add_argument
    add("-passes", "--passes", type=names, metavar="PASS,...", help="run only these, in this order")
    add("-stop-after", "--stop-after", metavar="PASS", help="write the module as text there; PASS#2 is its second run")
    add("-print-after", "--print-after", type=names, action="extend", default=[], metavar="PASS,...")
    add("-print-after-all", "--print-after-all", action="store_true")
    add("-time-passes", "--time-passes", action="store_true")
    add("--list-passes", action="store_true", help="show the pipeline and its options, and exit")
    add("--remarks", choices=["text", "json"], help="report what passes did and why not, on standard error")


def list_passes(args: argparse.Namespace) -> int:
    from .inspection import describe_pipeline

    print(describe_pipeline(_whole_pipeline(args)))
    return 0


def respell(words: list[str]) -> list[str]:
    """Rewrites llc's ``-fp-contract=fast`` and ``-amdgpu-NAME[=VALUE]`` as ``--option``."""
    is_option = ("-amdgpu-", "--amdgpu-", "-fp-contract", "--fp-contract")
    return [f"--option={word.lstrip('-')}" if word.startswith(is_option) else word for word in words]


def run_passes(args: argparse.Namespace, *, until_code: bool, debug_lines: bool) -> tuple[_core.Module, Plan]:
    if args.triple:
        _core.check_triple(args.triple)
    cpu = args.cpu or processor_of_triple(args.triple or "")
    pipeline = _pipeline(args, until_code)
    module = _core.Module(tables.intrinsics())
    began = time.perf_counter()
    for path in args.inputs:
        if path == "-":
            add_input(module, sys.stdin.buffer.read(MAX_INPUT_BYTES + 1), "<stdin>")
        elif path.endswith((".hip", ".cl")):
            add_input(module, _through_clang(path, cpu, args, debug_lines), f"{display_name(path)} (as IR)")
        else:
            add_input(module, read_file(path), display_name(path))
    parsing = time.perf_counter() - began
    features = ",".join(args.features)
    plan = prepare(module, cpu, features, args.opt_level, (), options(args), pipeline, args.verify, debug_lines)
    try:
        if args.time_passes:
            from .inspection import describe_timings

            print(describe_timings([("parse", parsing), *plan.run_timed(module)]), file=sys.stderr)
        else:
            plan.run(module)
    finally:
        _report(module, args.remarks)
    return module, plan


def _through_clang(path: str, cpu: str | None, args: argparse.Namespace, debug_lines: bool) -> bytes:
    from ..integrations.clang import to_ir

    flags = [f"-I{folder}" for folder in args.includes] + [f"-D{macro}" for macro in args.macros]
    flags += ["-gline-tables-only"] * debug_lines
    return to_ir(path, cpu, ",".join(args.features), [f"-O{args.opt_level}", *flags, *args.clang_flags])


def _whole_pipeline(args: argparse.Namespace) -> Pipeline:
    if not args.load:
        return DEFAULT
    from ..passes.plugins import Plugin, load_passes

    return load_passes([Plugin.read(path) for path in args.load], DEFAULT)


def _pipeline(args: argparse.Namespace, until_code: bool) -> Pipeline:
    pipeline = whole = _whole_pipeline(args)
    if args.passes is not None:
        pipeline = Pipeline(whole[name] for name in args.passes)
    elif not until_code and not args.stop_after:
        pipeline = Pipeline(takewhile(lambda each: each is not LOWERING[0], whole))
    if args.stop_after:
        pipeline = pipeline.until(args.stop_after)
    whole.without(*args.disable)  # A pass that exists may be disabled though it would not run.
    running = {each.name for each in pipeline}
    pipeline = pipeline.without(*(name for name in args.disable if name.partition("#")[0] in running))
    if args.print_after or args.print_after_all:
        from .inspection import with_printing

        return with_printing(pipeline, args.print_after or [each.name for each in pipeline])
    return pipeline


def _report(module: _core.Module, remarks: str | None) -> None:
    if not remarks and not module.has_warnings():
        return
    from ..reports import diagnostics_of

    for diagnostic in diagnostics_of(module):
        if remarks == "json":
            from .inspection import diagnostic_as_json

            print(diagnostic_as_json(diagnostic), file=sys.stderr)
        elif remarks or diagnostic.severity == "warning":
            print(diagnostic, file=sys.stderr)


def write_output(args: argparse.Namespace, path: str, data: bytes) -> None:
    if path == "-":
        sys.stdout.buffer.write(data)
        return
    try:
        if os.path.isfile(path) and any(each != "-" and os.path.samefile(each, path) for each in args.inputs):
            raise CompileError("the output would overwrite an input", display_name(path))
        if os.path.exists(path) and not os.path.isfile(path):  # A device or a pipe cannot be replaced.
            with open(path, "wb") as file:
                file.write(data)
        else:
            write_atomically(path, data)
    except OSError as error:
        raise CompileError(f"cannot write the file: {error.strerror}", display_name(path)) from None
