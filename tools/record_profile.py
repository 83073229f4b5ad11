"""Records the profile that guides the optimisation of release builds. See docs/performance.md.

It builds an instrumented copy of the package, compiles the given IR files with it, and writes the counts and the
list of functions that most compiles run.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from build_backend import PROFILED_COMPILES, order_path, profile_path

ROOT = Path(__file__).resolve().parents[1]
TRAINING = """
import sys, pathlib, amdgpu_cc
for path in map(pathlib.Path, sys.argv[1:]):
    # Small kernels are most compiles, and must not be outweighed by a few large ones.
    for _ in range(min(20, 1 + 200_000 // path.stat().st_size)):
        for cpu in [path.parent.name] if path.parent.name.startswith("gfx") else ["gfx942", "gfx1100"]:
            amdgpu_cc.compile(path.read_text("utf-8"), cpu)
            print(cpu)
"""
#: In a profile's text form: a function's symbol, after its unit if it is private, and how often it was entered.
ENTRY = re.compile(r"^(?:.*;)?(\S+)\n# Func Hash:\n\d+\n# Num Counters:\n\d+\n# Counter Values:\n(\d+)", re.MULTILINE)


def usual_functions(profile: str) -> list[str]:
    """Between the two that `usual_code.rs` looks for. Serde's are entered often, but only to load tables."""
    entries = Counter[str]()
    for symbol, count in ENTRY.findall(profile):
        entries[symbol] += int(count)
    usual = [symbol for symbol, count in entries.items() if count >= PROFILED_COMPILES // 2 and "serde" not in symbol]
    return ["amdgpu_cc_usual_code_start", *sorted(usual), "amdgpu_cc_usual_code_end"]


def record(inputs: list[Path], merger: str, folder: Path) -> None:
    def run(*words: str | Path, **environment: str) -> bytes:
        return subprocess.run(words, env=os.environ | environment, check=True, stdout=subprocess.PIPE).stdout

    flags = f"-Cprofile-generate={ROOT / 'target/profiles-of-build-scripts'}\x1f-Cllvm-args=-pgo-instrument-entry"
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder / "package", ROOT]
    run(*install, CARGO_ENCODED_RUSTFLAGS=flags)
    counts = folder / "counts.profraw"
    places = {"PYTHONPATH": folder / "package", "AMDGPU_CC_CACHE": folder / "cache", "LLVM_PROFILE_FILE": counts}
    compiles = run(sys.executable, "-c", TRAINING, *inputs, **{name: str(path) for name, path in places.items()})
    weight = max(1, round(PROFILED_COMPILES / len(compiles.splitlines())))
    # With no record of the functions that never ran, such as the emulator's, they are not taken for cold.
    run(merger, "merge", "--sparse", f"--weighted-input={weight},{counts}", "-o", profile_path())
    profile = run(merger, "merge", "--text", profile_path()).decode()
    order_path().write_text("".join(f"{symbol}\n" for symbol in usual_functions(profile)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", type=Path, help="IR files; the name of a folder may give the processor")
    parser.add_argument("--llvm-profdata", default="llvm-profdata-22", help="of the LLVM that `rustc -vV` names")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        record([*ROOT.glob("benches/kernels/*.ll"), *arguments.inputs], arguments.llvm_profdata, Path(temporary))
    print(f"wrote {profile_path()} and {order_path()}")
