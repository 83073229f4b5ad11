"""Freezes the descriptions of a target into the tables that Rust walks.

Each section is frozen once and stored under a hash of the descriptions, so a fresh process imports none of them.
"""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache

from . import _core
from .files import write_atomically
from .targets.processors import Target

#: The sections beside the instructions and the intrinsics. Each module has ``describe(target) -> plain data``.
TARGET_SECTIONS: dict[str, str] = {
    "selection": "rules.selection",
    "registers": "targets.registers",
    "finalize": "targets.finalize",
    "middle_end": "targets.middle_end",
    "lowering": "targets.lowering",
}

_PACKAGE = os.path.dirname(os.path.abspath(__file__))
_DESCRIPTION_FOLDERS = ("rules", "targets")


@cache
def instructions(target: Target) -> _core.Instructions:
    """The instruction set alone, which is all that the emulator and the disassembler need."""
    return _core.Instructions(frozen_section("instructions", "targets.instructions", target))


@cache
def intrinsics() -> _core.Intrinsics:
    return _core.Intrinsics(frozen_section("intrinsics", "targets.intrinsics"))


@cache
def tables(target: Target) -> _core.Tables:
    sections = {name: frozen_section(name, module, target) for name, module in TARGET_SECTIONS.items()}
    return _core.Tables(instructions(target), intrinsics(), sections)


def cache_folder() -> str | None:
    return os.environ.get("AMDGPU_CC_CACHE") or _core.cache_folder()


def frozen_section(name: str, module: str, *target: Target) -> bytes:
    """What the module's ``describe(*target)`` returns, as JSON: from the cache, or else made and stored."""
    folder = cache_folder()
    if folder is None:
        return _freeze(module, *target)
    # One file for each installation, section and target: a new version replaces the old one.
    settings = [(each.id, each.wave_size, each.cumode) for each in target]
    path = os.path.join(folder, "tables", f"{name}-{_core.digest([ascii((_PACKAGE, settings)).encode()])}")
    with suppress(OSError), open(path, "rb") as file:
        seal, frozen = file.readline(), file.read()
        if seal == _seal(frozen):
            return frozen
    frozen = _freeze(module, *target)
    with suppress(OSError):  # With no cache, start-up is only slower.
        os.makedirs(os.path.dirname(path), exist_ok=True)
        write_atomically(path, _seal(frozen) + frozen)
    return frozen


def _freeze(module: str, *target: Target) -> bytes:
    import importlib
    import json

    description = importlib.import_module(f"{__package__}.{module}").describe(*target)
    return json.dumps(description, separators=(",", ":")).encode()


def _seal(frozen: bytes) -> bytes:
    """Differs if the descriptions have changed or the file is damaged."""
    return f"{descriptions_digest()} {_core.digest([frozen])}\n".encode()


@cache
def descriptions_digest() -> str:
    """A hash of the Python sources that tables are made from."""
    paths = [
        os.path.join(parent, name)
        for folder in _DESCRIPTION_FOLDERS
        for parent, _, names in os.walk(os.path.join(_PACKAGE, folder))
        for name in names
        if name.endswith(".py")
    ]
    parts = [_core.__version__.encode()]
    for path in sorted(paths):
        with open(path, "rb", buffering=0) as file:
            parts.append(file.read())
    return _core.digest(parts)
