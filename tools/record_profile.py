"""Records the profile that guides the optimisation of release builds. See docs/performance.md.

It builds an instrumented copy of the package, compiles the given IR files with it, and writes the counts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from build_backend import profile_path

ROOT = Path(__file__).resolve().parents[1]
TRAINING = """
import sys, pathlib, amdgpu_cc
for path in map(pathlib.Path, sys.argv[1:]):
    # Small kernels are most compiles, and must not be outweighed by a few large ones.
    for _ in range(min(20, 1 + 200_000 // path.stat().st_size)):
        for cpu in [path.parent.name] if path.parent.name.startswith("gfx") else ["gfx942", "gfx1100"]:
            amdgpu_cc.compile(path.read_text("utf-8"), cpu)
"""


def record(inputs: list[Path], merger: str, folder: Path) -> None:
    def run(*words: str | Path, **environment: str) -> None:
        subprocess.run(words, env=os.environ | environment, check=True)

    flags = f"-Cprofile-generate={ROOT / 'target/profiles-of-build-scripts'}"
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder / "package", ROOT]
    run(*install, CARGO_ENCODED_RUSTFLAGS=flags)
    counts = folder / "counts.profraw"
    places = {"PYTHONPATH": folder / "package", "AMDGPU_CC_CACHE": folder / "cache", "LLVM_PROFILE_FILE": counts}
    run(sys.executable, "-c", TRAINING, *inputs, **{name: str(path) for name, path in places.items()})
    # With no record of the functions that never ran, such as the emulator's, they are not taken for cold.
    run(merger, "merge", "--sparse", counts, "-o", profile_path())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", type=Path, help="IR files; the name of a folder may give the processor")
    parser.add_argument("--llvm-profdata", default="llvm-profdata-22", help="of the LLVM that `rustc -vV` names")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        record([*ROOT.glob("benches/kernels/*.ll"), *arguments.inputs], arguments.llvm_profdata, Path(temporary))
    print(f"wrote {profile_path()}")
