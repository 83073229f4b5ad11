"""Times `amdgpu-cc batch` on a corpus: on one core and two, from the cache, and beside llc and lld under xargs -P2.

The corpus holds SUITE/PROCESSOR/NAME.ll. It needs Linux and two cores. See docs/batch.md.
"""

import argparse
import os
import sys
import tempfile
from collections import defaultdict
from itertools import count
from pathlib import Path
from typing import Any

from commands import TRIPLE, program, seconds

import amdgpu_cc

CORES = sorted(os.sched_getaffinity(0))[:2]
#: Takes a processor, an input, and an output less its suffix. A file that llc refuses just has no output.
LLVM = f'llc-22 -O3 {TRIPLE} -mcpu="$1" -filetype=obj "$2" -o "$3.o" && ld.lld-22 -shared "$3.o" -o "$3.hsaco"; true'
_SAMPLE = 8


def on_cores(number: int) -> dict[str, Any]:
    return {"preexec_fn": lambda: os.sched_setaffinity(0, CORES[:number])}


class Bench:
    def __init__(self, folder: Path, rounds: int) -> None:
        self._folder, self._numbers, self._rounds = folder, count(), rounds

    def _fresh(self) -> Path:
        return self._folder / str(next(self._numbers))

    def batch(self, paths: list[Path], cores: int, out: Path, cache: Path) -> float:
        listing = self._fresh()
        listing.write_text("".join(f"{path}\n" for path in paths))
        words = "batch", f"@{listing}", "--cpu-from-folder", f"--out={out}", f"--cache-dir={cache}"
        return seconds(program("amdgpu-cc"), *words, **on_cores(cores))

    def first_run(self, paths: list[Path], cores: int) -> tuple[float, Path, Path]:
        """The least time with an empty cache and output folder, and those two as a run left them."""
        places = [(self._fresh(), self._fresh()) for _ in range(self._rounds)]
        return min(self.batch(paths, cores, *each) for each in places), *places[-1]

    def second_run(self, paths: list[Path], out: Path | None, cache: Path) -> float:
        return min(self.batch(paths, 2, out or self._fresh(), cache) for _ in range(self._rounds))

    def llvm(self, paths: list[Path]) -> tuple[float, int]:
        """The time, and how many it compiled."""
        out = self._fresh()
        out.mkdir()
        words = "".join(f"{path.parent.name}\0{path}\0{out}/{number}\0" for number, path in enumerate(paths))
        taken = seconds("xargs", "-0", "-n3", "-P2", "sh", "-c", LLVM, "sh", input=words, **on_cores(2))
        return taken, len(list(out.glob("*.hsaco")))

    def llvm_accepts(self, paths: list[Path]) -> bool:
        sample = sorted(paths, key=lambda path: path.stat().st_size)[:_SAMPLE]
        return self.llvm(sample)[1] == len(sample)


def differing(paths: list[Path], out: Path) -> list[Path]:
    root = os.path.commonpath([path.parent for path in paths])
    outputs = (out / path.relative_to(root).with_suffix(".hsaco") for path in paths)
    pairs = zip(paths, outputs, strict=True)
    return [path for path, output in pairs if output.read_bytes() != amdgpu_cc.compile(path, path.parent.name).binary]


def compare_with_itself(bench: Bench, paths: list[Path]) -> None:
    one, *_ = bench.first_run(paths, 1)
    two, out, cache = bench.first_run(paths, 2)
    print(f"{len(paths)} files: {one:.2f} s on one core, {two:.2f} s on two, {one / two:.2f} times as fast")
    for label, folder in (("the same", out), ("a new", None)):
        again = bench.second_run(paths, folder, cache)
        print(f"from the cache into {label} folder: {again:.2f} s, {again / two:.2f} of the first run")
    if wrong := differing(paths, out):
        sys.exit(f"{len(wrong)} code objects differ from those of compile, such as {wrong[0]}")
    print("all have the bytes that compile gives", flush=True)


def compare_with_llvm(bench: Bench, suites: dict[str, list[Path]]) -> None:
    """Files that llc refuses in a suite that it accepts stay on both sides, which favours LLVM."""
    accepted = [name for name, paths in suites.items() if bench.llvm_accepts(paths)]
    paths = [path for name in accepted for path in suites[name]]
    if not paths:
        sys.exit("llc-22 and ld.lld-22 accept no suite")
    ours, (theirs, compiled) = bench.first_run(paths, 2)[0], bench.llvm(paths)
    print(f"{len(paths)} files of {', '.join(accepted)}, of which LLVM compiles {compiled}:")
    print(f"{theirs:.1f} s for llc and lld, {ours:.2f} s for batch, {theirs / ours:.1f} times faster")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth file")
    parser.add_argument("--rounds", type=int, default=3, help="of our runs, the quickest counts; LLVM runs once")
    parser.add_argument("--no-llvm", action="store_true", help="leave out the slow part")
    arguments = parser.parse_args()
    inputs, by_suite = sorted(arguments.corpus.absolute().glob("*/gfx*/*.ll"))[:: arguments.every], defaultdict(list)
    if not inputs or len(CORES) < 2:
        parser.error("it needs SUITE/PROCESSOR/NAME.ll files and two cores")
    for each in inputs:
        by_suite[each.parents[1].name].append(each)
    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench(Path(temporary), arguments.rounds)
        compare_with_itself(bench, inputs)
        if not arguments.no_llvm:
            compare_with_llvm(bench, by_suite)
