"""The notation of the checker's rules.

A rule's first instruction makes some of its registers unsafe. They stay so until one of the rule's clocks runs out,
and a dangerous instruction that touches them before then, on any path, is a finding.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

#: The most clocks of a rule, and kinds of a target, that the engine holds.
MAX_CLOCKS, MAX_KINDS = 4, 128
#: Where a count lies in a wait instruction: runs of (first bit, width), low part first.
Bits = Sequence[tuple[int, int]]


class Access(NamedTuple):
    """Some of an instruction's registers. An empty tuple allows everything."""

    files: tuple[str, ...]
    reads: bool = False
    writes: bool = False
    #: With those that the instruction does not name.
    implicit: bool = True
    #: Numbers among the uses, or among the defs.
    operands: tuple[int, ...] = ()
    roles: tuple[str, ...] = ()
    min_dwords: int = 0
    #: Widened to aligned pairs.
    pairs: bool = False
    #: Narrowed to the half of a register that a 16-bit operand is.
    halves: bool = False


def reads(files: str, **limits: Any) -> Access:
    return Access(tuple(files.split()), reads=True, **limits)


def writes(files: str, **limits: Any) -> Access:
    return Access(tuple(files.split()), writes=True, **limits)


def touches(files: str) -> Access:
    return Access(tuple(files.split()), reads=True, writes=True)


def sources(files: str, *operands: int) -> Access:
    return reads(files, operands=operands, implicit=False)


class Kind(NamedTuple):
    """The instructions that meet all of these. An empty tuple allows everything, and names may hold ``*``."""

    units: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    excluding: tuple[str, ...] = ()
    passes: tuple[int, ...] = ()
    forms: tuple[str, ...] = ()
    #: Modifiers, each with its least and greatest value.
    fields: tuple[tuple[str, int, int], ...] = ()
    touching: Access | None = None
    not_touching: Access | None = None
    overwrites_source: bool = False
    has_literal: bool = False

    def where(self, **limits: Any) -> Kind:
        return self._replace(**limits)

    def without(self, names: str) -> Kind:
        return self._replace(excluding=(*self.excluding, *names.split()))


def units(names: str) -> Kind:
    return Kind(units=tuple(names.split()))


def named(patterns: str) -> Kind:
    return Kind(names=tuple(patterns.split()))


Kinds = Kind | list[Kind]

VECTOR, SCALAR = "vgpr agpr", "sgpr vcc m0 exec"
ANY = Kind()
VALU, SALU = units("valu trans double matrix"), units("salu branch")
_DOUBLE_TRANS = "v_rcp_f64 v_rsq_f64 v_sqrt_f64"
TRANS, NOT_TRANS = [units("trans"), named(_DOUBLE_TRANS)], units("valu double matrix").without(_DOUBLE_TRANS)
PLAIN_VALU = units("valu trans double")
VMEM, SMEM, LDS = units("buffer flat global scratch"), units("smem"), units("lds")


class Danger(NamedTuple):
    kinds: Kinds
    #: None for a danger whatever the registers.
    access: Access | None = None
    #: How its registers relate to the unsafe ones: "overlap", "same", "not_same", or overlap in "other_opcode".
    relation: str = "overlap"
    #: The number of a clock of the rule, if it is a danger only once that has moved.
    once_moved: int | None = None


class Clock(NamedTuple):
    """Runs out after ``limit`` instructions of these kinds, or at a wait until ``counter`` is at most their number."""

    kinds: Kinds
    limit: int = 1
    counter: str | None = None
    #: ``s_nop N`` counts N + 1.
    counts_nop_states: bool = False
    #: The counter does not count the first instruction, so one of the later ones must finish.
    by_later: bool = False


def drained(counter: str) -> Clock:
    """Runs out only at a count of zero."""
    return Clock([], 1, counter)


class Rule(NamedTuple):
    name: str
    #: What is missing, for the message.
    remedy: str
    first: Kinds
    unsafe: Access | None
    dangers: list[Danger]
    clocks: list[Clock]
    #: It starts only on registers that this earlier rule holds unsafe.
    after: Rule | None = None
    ends_at_overwrite: bool = False
    #: Overwriting its registers ends it, and all such rules whose first clock has gone as far.
    in_order: bool = False
    #: Only in code that sets the scheduling mode.
    expert_only: bool = False


def wait_states(name: str, states: int, first: Kinds, unsafe: Access | None, *dangers: Danger) -> Rule:
    remedy = f"{states} wait state{'s' * (states != 1)}"
    return Rule(name, remedy, first, unsafe, list(dangers), [Clock(ANY, states, counts_nop_states=True)])


def freeze(rules: Iterable[Rule], waits: Mapping[str, Mapping[str, Bits]]) -> dict[str, Any]:
    """The members of ``Rules`` in the checker crate."""
    rules, kinds = list(rules), dict[Kind, int]()
    counters = sorted({counter for fields in waits.values() for counter in fields})

    def numbers(some: Kinds) -> list[int]:
        return [kinds.setdefault(kind, len(kinds)) for kind in (some if isinstance(some, list) else [some])]

    def side(some: Kinds, access: Access | None) -> dict[str, Any]:
        return {"kinds": numbers(some), "access": access}

    frozen = [
        rule._asdict()
        | {
            "first": side(rule.first, rule.unsafe),
            "dangers": [each._asdict() | {"side": side(each.kinds, each.access)} for each in rule.dangers],
            "clocks": [
                clock._asdict()
                | {"kinds": numbers(clock.kinds), "counter": clock.counter and counters.index(clock.counter)}
                for clock in rule.clocks
            ],
            "after": rule.after and rules.index(rule.after),
        }
        for rule in rules
    ]
    if len(kinds) > MAX_KINDS or any(len(rule.clocks) > MAX_CLOCKS for rule in rules):
        raise ValueError("the checker's rules have too many kinds or clocks")
    return {
        "kinds": list(kinds),
        "rules": frozen,
        "counters": counters,
        "waits": [(name, [(counters.index(each), bits) for each, bits in waits[name].items()]) for name in waits],
    }
