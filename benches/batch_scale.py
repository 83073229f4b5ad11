"""The memory and the time of `amdgpu-cc batch` on many small kernels, here or through Ray. See docs/batch.md."""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from commands import program

KERNEL = (Path(__file__).parents[1] / "examples/saxpy.ll").read_text()


def write_kernels(folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.ll").write_text(KERNEL.replace("@saxpy", f"@saxpy{number}"))
    return folder


def run(inputs: Path, *flags: str) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds of the main process, and the peak of all its processes' resident memory together."""
    with tempfile.TemporaryDirectory() as folder:
        words = [program("amdgpu-cc"), "batch", inputs, "-mcpu=gfx942", f"--out={folder}/o", f"--cache-dir={folder}/c"]
        began, own, peak = time.perf_counter(), 0, 0
        process = psutil.Popen([*words, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for tick in itertools.count():
            if process.poll() is not None:
                break
            with suppress(psutil.NoSuchProcess):
                if tick % 20 == 0:  # Finding them costs enough to slow the batch.
                    family = [process, *process.children(recursive=True)]
                own = sum(process.cpu_times()[:2])
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.05)
        if process.returncode:
            sys.exit(f"the batch ended with status {process.returncode}")
        return time.perf_counter() - began, own, peak


def each_kernel(few: Path, many: Path, difference: int, *flags: str) -> tuple[list[float], float]:
    """What one more kernel costs, in wall and in the main process's CPU milliseconds, with start-up taken out."""
    short, long = run(few, *flags), run(many, *flags)
    return [1e3 * (long[index] - short[index]) / difference for index in (0, 1)], short[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, default=100_000)
    parser.add_argument("--ray", metavar="ADDRESS", help="compare a cluster of this machine's cores with a local run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        many = write_kernels(Path(temporary, "many"), arguments.kernels)
        if arguments.ray:
            few, flag = write_kernels(Path(temporary, "few"), 1), f"--ray={arguments.ray}"
            run(few, flag)
            for label, flags in (("local", []), ("Ray", [flag])):
                (wall, own), start = each_kernel(few, many, arguments.kernels - 1, *flags)
                print(f"{label}: {start:.1f} s to start; a kernel takes {wall:.3f} ms, and {own:.3f} ms of the driver")
        else:
            wall, _, peak = run(many)
            print(f"{arguments.kernels} kernels: {wall:.1f} s, and at most {peak >> 20} MiB in all processes together")
