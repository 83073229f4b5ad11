"""Finds the rows that a target has, and what is known of each."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from ..processors import Target
from . import costs, encodings, spellings
from .encodings import dual
from .model import FIELD_BITS, Flags, Implicit, Instruction
from .notation import Spec
from .rows import ROWS

_FLAGS = {name.lower(): flag for name, flag in Flags.__members__.items()}


class Entry(NamedTuple):
    spec: Spec
    number: int


@cache
def entries(target: Target) -> Mapping[str, Entry]:
    """By name, in opcode order."""
    found = {}
    for row in ROWS:
        code = target.processor.pick(**row.codes)
        if code is None:
            continue
        spec = Spec(target, code.encoding, row.signature, row.traits)
        if "wave:" in row.traits and spec.value("wave") != str(target.wave_size):
            continue
        if row.name in found:
            raise ValueError(f"{target.processor.name} has two rows for {row.name}")
        found[row.name] = Entry(spec, code.number)
    return dict(sorted(found.items()))


@cache
def dual_formats(target: Target) -> list[dual.DualFormat]:
    return list(dual.formats(target, {name: entry.spec for name, entry in entries(target).items()}))


def _implicit(spec: Spec, verb: str) -> Implicit:
    return Implicit(sum(member for name, member in Implicit.__members__.items() if spec.has(f"{verb}_{name.lower()}")))


@cache
def _unnamed(spec: Spec) -> Instruction:
    family = encodings.family(spec)
    full = [layout for layout in family.layouts if layout.form == "full"]
    flags = family.flags | sum({_FLAGS.get(trait, 0) for trait in spec.traits.split()})
    if spec.has("narrow_bus") and spec.processor.descends_from("gfx125"):
        flags &= ~Flags.NARROW_BUS
    issue, latency = costs.cycles(spec, family)
    return Instruction(
        name="",
        mnemonic="",
        operands=(*family.defs, *family.uses),
        defs=len(family.defs),
        reads=family.reads | _implicit(spec, "reads"),
        writes=family.writes | _implicit(spec, "writes"),
        unit=family.unit,
        flags=flags,
        swapped=None,
        fields=sum({FIELD_BITS[name] for layout in full for name in layout.fields}),
        neg_mask=full[-1].mask_of("neg"),
        abs_mask=full[-1].mask_of("abs"),
        offsets=family.offsets,
        access_bytes=int(spec.value("bytes") or 0),
        passes=family.passes,
        issue=issue,
        latency=latency,
        forms=frozenset(layout.form for layout in family.layouts),
    )


def _swapped(name: str, spec: Spec) -> str:
    """The ``swaps`` trait has a word of the name, and the word that the mirrored instruction has in its place."""
    if spec.has("commutes"):
        return name
    own, _, other = spec.value("swaps").partition("/")
    return name.replace(f"_{own}_", f"_{other}_", 1) if own else ""


@cache
def instructions(target: Target) -> Mapping[str, Instruction]:
    """By name, in opcode order."""
    known = entries(target)
    found = {}
    for name, (spec, _) in known.items():
        shared, swapped = _unnamed(spec), _swapped(name, spec)
        flags = shared.flags
        for halves in dual_formats(target):
            flags |= Flags.DUAL_X * (name in halves.x) | Flags.DUAL_Y * (name in halves.y)
        mnemonic = spellings.mnemonic(name, target.processor)
        found[name] = shared._replace(
            name=name, mnemonic=mnemonic, flags=flags, swapped=swapped if swapped in known else None
        )
    return found
