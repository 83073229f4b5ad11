"""Runs random kernels, and writes a reduced one for each kind of failure."""

import argparse
import gc
import os
import random
import time
from collections import Counter
from itertools import cycle
from pathlib import Path

from .generator import FEATURES, NOT_FOR_LLVM, generate
from .reducer import reduce
from .trial import Setting, Trial, failures

TARGETS = (
    "gfx900 gfx908 gfx90a gfx942 gfx950 "
    "gfx1030 gfx1030/64 gfx1100 gfx1100/64 gfx1151 gfx1201 gfx1201/64 gfx1250 gfx1251"
)


def settings_for(seed, targets, count, by_llvm=False):
    choice = random.Random(seed)
    targets = [target for target in targets if not (by_llvm and target == "gfx1251")]
    levels = cycle([3, 0] if count > 1 else [choice.choice([0, 3, 3])])
    for target in choice.sample(targets, min(count, len(targets))):
        cpu, _, wave_size = target.partition("/")
        yield Setting(
            cpu,
            wave_size and f"+wavefrontsize{wave_size}",
            next(levels),
            by_llvm,
            choice.random() < 0.3 and not by_llvm,
        )


def processor_time():
    """With that of LLVM's programs."""
    return sum(os.times()[:4])


def reduced(kernel, setting, failure, seconds):
    deadline = processor_time() + seconds

    def fails():
        return processor_time() < deadline and any(now.kind == failure.kind for _, now in failures(kernel, [setting]))

    reduce(kernel, fails)
    trial = Trial(kernel, setting.wave_size)
    launch = f"seed {kernel.seed}, {kernel.grid} x {kernel.block} work-items"
    return f"; {setting}, {launch}\n; {trial.run(setting).message.splitlines()[0]}\n{trial.text}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument("--count", type=int, default=1000, help="kernels")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after this long")
    parser.add_argument("--targets", nargs="+", default=TARGETS.split(), metavar="CPU[/WAVE]")
    parser.add_argument("--each", type=int, default=2, help="targets for each kernel, at -O3 and -O0 in turn")
    parser.add_argument("--without", nargs="+", default=[], choices=FEATURES)
    parser.add_argument("--llvm", action="store_true", help="compile with llc-22, to test the oracle and the emulator")
    parser.add_argument("--out", type=Path, help="the folder for reduced kernels")
    parser.add_argument("--reduce", type=int, default=1, metavar="N", help="kernels of each kind of failure")
    args = parser.parse_args()

    gc.set_threshold(50_000)
    kinds, runs, start = Counter(), Counter(), time.monotonic()
    for seed in range(args.first, args.first + args.count):
        if time.monotonic() - start > args.seconds:
            break
        settings = list(settings_for(seed, args.targets, args.each, args.llvm))
        runs.update(kernels=1, runs=len(settings))
        for setting, failure in failures(kernel := generate(seed, args.without + NOT_FOR_LLVM * args.llvm), settings):
            kinds[failure.kind] += 1
            runs["crashes" if failure.is_llvm_crash else "failed"] += 1
            if kinds[failure.kind] <= args.reduce:
                print(f"seed {seed} {setting}: {failure.message[:300]}", flush=True)
                if args.out and not failure.is_llvm_crash:
                    args.out.mkdir(parents=True, exist_ok=True)
                    (args.out / f"{seed}.ll").write_text(reduced(kernel, setting, failure, seconds=20))
            break
    for kind, count in kinds.most_common():
        print(f"{count:6} {kind}")
    crashes = f", and LLVM crashed on {runs['crashes']}" * args.llvm
    print(f"{runs['kernels']} kernels in {runs['runs']} settings, {runs['failed']} failed{crashes}")
    return int(bool(runs["failed"]))


if __name__ == "__main__":
    raise SystemExit(main())
