"""Compile folders, globs and lists of IR files into a mirrored tree of code objects, with figures for each kernel."""

from __future__ import annotations

import argparse
import os
import re
import sys
import time
from contextlib import suppress

from ..batch import BatchError, results
from ..batch.cache import DEFAULT_LIMIT, Cache
from ..batch.inputs import Inputs
from ..batch.run import Batch
from ..errors import CompileError
from ..settings import Settings
from ..tables import cache_folder
from . import pipelines
from .pipelines import respell
from .progress import TROUBLE, Progress, printable

__all__ = ["add_arguments", "respell", "run"]

_DEFAULT_TIMEOUT = 60


def _size(text: str) -> int:
    if not (match := re.fullmatch(r"(\d+)([KMGT]?)(?:I?B)?", text.upper())):
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 500M or 2G")
    return int(match[1]) << 10 * " KMGT".index(match[2] or " ")


def _jobs(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 1 up")
    return int(text)


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d+\.?\d*|\.\d+", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds")
    return float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a folder, a file, a glob, or @FILE or @- with one of those a line")
    add("--out", "-o", required=True, metavar="DIR", help=f"gets the code objects and {results.FILE_NAME}")
    cpus = "a processor or target ID; with several, each gets a folder; default: each file's own"
    either = parser.add_mutually_exclusive_group().add_argument
    spellings = "-mcpu", "--mcpu", "--cpu"
    either(*spellings, dest="cpus", type=pipelines.names, action="extend", default=[], metavar="CPU", help=cpus)
    either("--cpu-from-folder", action="store_true", help="compile a file below a folder such as gfx942/ for that")
    pipelines.add_settings(parser)
    add("-g", dest="debug_lines", action="store_true", help="emit line tables")
    add("--csv", metavar="FILE", help="also write the results as CSV")
    add("--jobs", "-j", type=_jobs, metavar="N", help="default: one for each core")
    limit = f"for each file; 0 for none; default: {_DEFAULT_TIMEOUT}"
    add("--timeout", type=_seconds, default=_DEFAULT_TIMEOUT, metavar="SECONDS", help=limit)
    add("--ray", metavar="ADDRESS", help="compile on this Ray cluster")
    add("--no-cache", action="store_true", help="neither read nor write the cache")
    add("--cache-dir", metavar="DIR", help="default: results, in the user's cache folder or in AMDGPU_CC_CACHE")
    add("--cache-size", type=_size, default=DEFAULT_LIMIT, metavar="BYTES", help=f"default: {DEFAULT_LIMIT >> 30}G")
    parser.epilog = f"The exit status is 1 if any file failed, and {TROUBLE} if the batch could not go on."


def _batch(args: argparse.Namespace) -> Batch:
    settings = Settings.of(
        features=",".join(args.features), opt_level=args.opt_level, disable=args.disable, load=args.load,
        options=pipelines.options(args), verify=args.verify, debug_lines=args.debug_lines,
    )  # fmt: skip
    return Batch(
        args.out, settings, cpus=list(dict.fromkeys(args.cpus)), cpu_from_folder=args.cpu_from_folder,
        cache=_cache(args), jobs=args.jobs, timeout=args.timeout or None, ray=args.ray,
    )  # fmt: skip


def _cache(args: argparse.Namespace) -> Cache | None:
    """A home that cannot be written, as in many containers, should not stop a user who asked for no cache there."""
    if args.no_cache:
        return None
    if args.cache_dir:
        return Cache(args.cache_dir, args.cache_size)
    if home := cache_folder():
        with suppress(OSError):
            os.makedirs(folder := os.path.join(home, "results"), exist_ok=True)
            if os.access(folder, os.W_OK):
                return Cache(folder, args.cache_size)
    print("amdgpu-cc: warning: the user's cache folder cannot be written; choose one with --cache-dir", file=sys.stderr)
    return None


def _run(batch: Batch, inputs: Inputs) -> int:
    began, total = time.perf_counter(), len(inputs) * len(batch.cpus)
    failed = cached = 0
    with Progress(total) as progress:
        for done in batch.run(inputs):
            for message in done.messages:
                progress.say(message)
            failed += done.has_failed
            cached += done.was_cached
            progress.advance()
    seconds = time.perf_counter() - began
    print(f"{total - failed - cached} compiled, {cached} from the cache, {failed} failed, in {seconds:.2f} s")
    return int(failed > 0)


def run(args: argparse.Namespace) -> int:
    try:
        status = _run(_batch(args), Inputs(args.inputs))
        if args.csv:
            results.write_csv(args.csv, results.read(os.path.join(args.out, results.FILE_NAME)))
        return status
    except BatchError as error:
        print(printable(f"amdgpu-cc: error: {error}"), file=sys.stderr)
    except CompileError as error:
        print(error if error.file else f"amdgpu-cc: {error}", file=sys.stderr)
    return TROUBLE
