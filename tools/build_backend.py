"""Maturin's build backend, with profile-guided optimisation where there is a profile for this Rust compiler.

Cargo's own configuration cannot do this, because the path of a profile must be absolute.
"""

import os
import subprocess
from pathlib import Path
from shutil import which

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


def profile_path():
    """A profile names functions by their symbols, which differ between compilers."""
    lines = subprocess.run(["rustc", "-vV"], capture_output=True, text=True, check=True).stdout.splitlines()
    facts = dict(line.split(": ", 1) for line in lines[1:])
    return Path(__file__).resolve().parent / "profiles" / f"rustc-{facts['release']}-{facts['host']}.profdata"


def build_wheel(*arguments, **keywords):
    """A user's own RUSTFLAGS, even empty ones, take the place of the profile."""
    if not {"RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"} & os.environ.keys() and which("rustc") and profile_path().exists():
        os.environ["CARGO_ENCODED_RUSTFLAGS"] = f"-Cprofile-use={profile_path()}"
    return maturin.build_wheel(*arguments, **keywords)
