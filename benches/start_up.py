"""Times `amdgpu-cc compile` as a whole process beside llc and lld, with hyperfine. See docs/command-line.md."""

import argparse
import json
import os
import shlex
import tempfile
from pathlib import Path
from typing import Any

from commands import TRIPLE, program, seconds


def measure(source: Path, cpu: str, runs: int, folder: Path) -> dict[str, dict[str, Any]]:
    """Hyperfine's results by name. With no shell between them, llc and lld are timed apart and added."""
    compile = [program("amdgpu-cc"), "compile", source, f"-mcpu={cpu}", "-o", folder / "ours.hsaco"]
    commands = {
        "llc-22": [program("llc-22"), "-O3", TRIPLE, f"-mcpu={cpu}", "-filetype=obj", source, "-o", folder / "k.o"],
        "ld.lld-22": [program("ld.lld-22"), "-shared", folder / "k.o", "-o", folder / "k.hsaco"],
        "amdgpu-cc": compile,
        # As on a first run, every time.
        "amdgpu-cc with no cache folder": ["env", f"AMDGPU_CC_CACHE={os.devnull}", *compile],
    }
    lines = [shlex.join(map(str, words)) for words in commands.values()]
    seconds(program("hyperfine"), "-N", "--warmup=3", f"--runs={runs}", f"--export-json={folder}/times.json", *lines)
    return dict(zip(commands, json.loads((folder / "times.json").read_text())["results"], strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", type=Path, default=Path(__file__).parents[1] / "examples/saxpy.ll")
    parser.add_argument("--cpu", default="gfx942")
    parser.add_argument("--runs", type=int, default=40)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        results = measure(arguments.source, arguments.cpu, arguments.runs, Path(temporary))
    times = {name: (it["median"], it["user"] + it["system"]) for name, it in results.items()}
    llvm = [sum(pair) for pair in zip(times.pop("llc-22"), times.pop("ld.lld-22"), strict=True)]
    for name, (wall, cpu) in {"llc-22 and ld.lld-22": llvm, **times}.items():
        print(f"{name:31} {wall * 1e3:6.1f} ms ({wall / llvm[0]:.2f}), CPU {cpu * 1e3:6.1f} ms ({cpu / llvm[1]:.2f})")
