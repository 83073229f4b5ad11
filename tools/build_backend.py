"""Maturin's build backend, with profile-guided optimisation, and with frozen tables in the wheel.

Cargo's own configuration cannot name the profile, because the path must be absolute.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from shutil import move, which
from typing import Any

import maturin
from maturin import (  # noqa: F401 (these hooks are maturin's own)
    build_editable,
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

# A small compile runs most of its code once, from cold caches, so only the hottest code is worth making larger.
FOR_COLD_CACHES = [
    "-Cno-vectorize-loops",
    "-Cllvm-args=-unroll-runtime=false",
    "-Cllvm-args=-unroll-allow-peeling=false",
    "-Cllvm-args=-profile-summary-cutoff-hot=900000",
    "-Cllvm-args=-profile-summary-cutoff-cold=999900",
]

#: A profile's counts are scaled to this many compiles.
PROFILED_COMPILES = 100_000

# Blocks that few compiles run leave their functions, so that the usual code is dense. Without the first flag, a
# function that runs once in each compile counts as cold, and stays whole.
SPLIT_RARE_CODE = [
    "-Cllvm-args=-profile-guided-section-prefix=false",
    "-Cllvm-args=-enable-split-machine-functions",
    "-Cllvm-args=-mfs-psi-cutoff=0",
    f"-Cllvm-args=-mfs-count-threshold={PROFILED_COMPILES // 4}",
]

PROBE_MANIFEST = """
package = { name = "probe", edition = "2021" }
bin = [{ name = "probe", path = "main.rs" }]
workspace = {}
"""

SHIP_TABLES = """
from concurrent.futures import ProcessPoolExecutor
from amdgpu_cc import tables
from amdgpu_cc.targets.processors import PROCESSORS
with ProcessPoolExecutor() as pool:
    list(pool.map(tables.ship, PROCESSORS))
"""


def profile_path() -> Path:
    """A profile names functions by their symbols, which differ between compilers."""
    lines = subprocess.run(["rustc", "-vV"], capture_output=True, text=True, check=True).stdout.splitlines()
    facts = dict(line.split(": ", 1) for line in lines[1:])
    return Path(__file__).resolve().parent / "profiles" / f"rustc-{facts['release']}-{facts['host']}.profdata"


def order_path() -> Path:
    """The functions that most compiles run, for the linker to put side by side."""
    return profile_path().with_suffix(".order")


def can_link_with(flags: list[str]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.rs").write_text("fn main() {}")
        manifest = Path(folder, "Cargo.toml")
        manifest.write_text(PROBE_MANIFEST)
        build = ["cargo", "build", "--manifest-path", str(manifest), "--target-dir", f"{folder}/target"]
        environment = os.environ | {"CARGO_ENCODED_RUSTFLAGS": "\x1f".join(flags)}
        return subprocess.run(build, env=environment, capture_output=True).returncode == 0


def profile_flags(maturin_arguments: list[str]) -> list[str]:
    """Rust's own linker takes an order of functions. That of a distribution's Rust or of a cross build may not."""
    options = f"--symbol-ordering-file={order_path()}", "--no-warn-symbol-ordering"
    ordering = [f"-Clink-arg={word}" for option in options for word in ("-Xlinker", option)]
    is_cross = any(word.partition("=")[0] in ("--target", "--zig") for word in maturin_arguments)
    layout = [*SPLIT_RARE_CODE, *ordering] if not is_cross and can_link_with(ordering) else []
    return [f"-Cprofile-use={profile_path()}", *FOR_COLD_CACHES, *layout]


def add_tables(wheel: Path) -> Path:
    """Spares users half a second on their first compile for each processor, or on every one if they have no cache."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "wheel", "unpack", "--dest", folder, wheel], check=True)
        [unpacked] = Path(folder).iterdir()
        if subprocess.run([sys.executable, "-B", "-c", SHIP_TABLES], cwd=unpacked).returncode:
            print(
                "warning: the wheel does not run here, as when cross-compiling, so it gets no tables", file=sys.stderr
            )
            return wheel
        wheel.unlink()
        subprocess.run([sys.executable, "-m", "wheel", "pack", "--dest-dir", folder, unpacked], check=True)
        [packed] = Path(folder).glob("*.whl")
        return Path(move(packed, wheel.parent))


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    """A user's own RUSTFLAGS, even empty ones, take the place of the profile and of the flags that go with it."""
    has_own_flags = {"RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"} & os.environ.keys()
    if not has_own_flags and which("rustc") and which("cargo") and profile_path().exists():
        flags = profile_flags(maturin.get_maturin_pep517_args(config_settings))
        os.environ["CARGO_ENCODED_RUSTFLAGS"] = "\x1f".join(flags)
    name = maturin.build_wheel(wheel_directory, config_settings, metadata_directory)
    return add_tables(Path(wheel_directory, name)).name
