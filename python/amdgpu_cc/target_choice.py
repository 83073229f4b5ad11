"""Chooses the target from what the caller and the IR say."""

from __future__ import annotations

from collections.abc import Sequence

from .targets.processors import Target, TargetError, parse_target


def choose_target(cpu: str | None, features: str, triple: str | None, attributes: Sequence[tuple[str, str]]) -> Target:
    """The caller's processor and features win over the IR's triple and its functions' attributes."""
    if not cpu:
        named = sorted({name for name, _ in attributes if name})
        if len(named) > 1:
            raise TargetError(f"the IR's functions are for {' and '.join(named)}; choose one with cpu= or -mcpu=")
        cpu = named[0] if named else processor_of_triple(triple or "")
    if not cpu:
        raise TargetError("the IR names no processor; choose one with cpu= or -mcpu=")
    parse_target(cpu, features)  # Only the IR's list may hold features that are unknown here.
    decided = {_topic(each.strip()[1:]) for each in features.split(",")} | {each[:-1] for each in cpu.split(":")[1:]}
    targets = set()
    for listed in [listed for _, listed in attributes if listed] or [""]:
        inherited = [each for each in listed.split(",") if _topic(each[1:]) not in decided]
        targets.add(parse_target(cpu, ",".join([*inherited, features]), ignore_unknown=True))
    if len(targets) > 1:
        raise TargetError("the IR's functions differ in wave size or settings; choose them with features= or -mattr=")
    return targets.pop()


def _topic(feature: str) -> str:
    """The two wave sizes are one choice."""
    return feature.removesuffix("32").removesuffix("64")


def processor_of_triple(triple: str) -> str | None:
    """``gfx942`` for ``amdgpu9.42-amd-amdhsa``."""
    major, _, rest = triple.partition("-")[0].removeprefix("amdgpu").partition(".")
    return f"gfx{major}{rest}" if major.isdecimal() and len(rest) == 2 else None
