"""Freezes the descriptions of a target into the tables that Rust walks.

Each section is frozen once and stored with a hash of the descriptions, so a fresh process imports none of them. A wheel
comes with the sections of the usual targets, and the user's cache folder takes all others.
"""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from . import _core
from .files import read_bytes, write_atomically
from .targets.processors import Target, parse_target

#: The sections beside the instructions and the intrinsics. Each module has ``describe(target) -> plain data``.
TARGET_SECTIONS: dict[str, str] = {
    "selection": "rules.selection",
    "registers": "targets.registers",
    "finalize": "targets.finalize",
    "middle_end": "targets.middle_end",
    "lowering": "targets.lowering",
}
#: These large sections depend on the processor and the wave size alone, so targets with other settings share them.
WITHOUT_SETTINGS = ("instructions", "selection", "middle_end", "lowering")

_PACKAGE = os.path.dirname(os.path.abspath(__file__))
_SHIPPED = os.path.join(_PACKAGE, "frozen")
_DESCRIPTION_FOLDERS = ("rules", "targets")
_INSTRUCTIONS, _INTRINSICS = ("instructions", "targets.instructions"), ("intrinsics", "targets.intrinsics")
_TRIGGERS = ("triggers", "rules.triggers")


@cache
def instructions(target: Target) -> _core.Instructions:
    """The instruction set alone, which is all that the emulator and the disassembler need."""
    return _core.Instructions(frozen_section(*_INSTRUCTIONS, target))


@cache
def intrinsics() -> _core.Intrinsics:
    return _core.Intrinsics(frozen_section(*_INTRINSICS))


@cache
def triggers() -> _core.Triggers:
    """Those of the built-in passes in Python."""
    return _core.Triggers(frozen_section(*_TRIGGERS))


@cache
def tables(target: Target) -> _core.Tables:
    sections = {name: frozen_section(name, module, target) for name, module in TARGET_SECTIONS.items()}
    return _core.Tables(instructions(target), intrinsics(), sections)


def cache_folder() -> str | None:
    return os.environ.get("AMDGPU_CC_CACHE") or _core.cache_folder()


def frozen_section(name: str, module: str, *target: Target) -> bytes:
    """What the module's ``describe(*target)`` returns, as JSON: shipped, cached, or else made and cached."""
    label, folder = _label(name, *target), cache_folder()
    # One file for each installation, section and target: a new version replaces the old one.
    cached = folder and os.path.join(folder, "tables", f"{label}-{_core.digest([os.fsencode(_PACKAGE)])}")
    if frozen := _load(os.path.join(_SHIPPED, label)) or (cached and _load(cached)):
        return frozen
    frozen = _freeze(module, *target)
    if cached:
        with suppress(OSError):  # With no cache, start-up is only slower.
            _store(cached, frozen)
    return frozen


def ship(processor: str) -> None:
    """Puts into the package all that a compile for this processor needs, in its default wave size. Builds call it."""
    usual = {parse_target(processor), parse_target(processor, "+cumode")}
    for section in (_INTRINSICS, _TRIGGERS):
        _ship(*section)
    for section in (_INSTRUCTIONS, *TARGET_SECTIONS.items()):
        for target in usual:
            _ship(*section, target)


def _ship(name: str, module: str, *target: Target) -> None:
    if not _load(path := os.path.join(_SHIPPED, _label(name, *target))):
        _store(path, _freeze(module, *target))


def _label(name: str, target: Target | None = None) -> str:
    if target is None:
        return name
    settings = "" if name in WITHOUT_SETTINGS else f"-{target.elf_flags:x}" + "-cumode" * target.cumode
    return f"{name}-{target.processor.name}-wave{target.wave_size}{settings}"


def _freeze(module: str, *target: Target) -> bytes:
    import importlib
    import json

    description = importlib.import_module(f"{__package__}.{module}").describe(*target)
    return json.dumps(description, separators=(",", ":")).encode()


def _store(path: str, frozen: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    write_atomically(path, descriptions_digest().encode() + zlib.compress(frozen))


def _load(path: str) -> bytes | None:
    """None if the file is missing, was made from other descriptions, or fails zlib's checksum."""
    seal = descriptions_digest().encode()
    try:
        stored = read_bytes(path)
        return zlib.decompress(stored[len(seal) :], bufsize=1 << 19) if stored.startswith(seal) else None
    except (OSError, zlib.error):
        return None


@cache
def descriptions_digest() -> str:
    """A hash of the Python sources that tables are made from."""
    paths = (path for folder in _DESCRIPTION_FOLDERS for path in sources(folder))
    return _core.digest([_core.__version__.encode(), *map(read_bytes, paths)])


def sources(folder: str = "") -> Iterator[str]:
    """The Python files below a folder of the package, in a fixed order."""
    base = os.path.join(_PACKAGE, folder)
    for entry in sorted(os.scandir(base), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            yield entry.path
        elif entry.name not in ("__pycache__", "frozen") and entry.is_dir():
            yield from sources(entry.path)
