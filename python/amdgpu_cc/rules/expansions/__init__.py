"""Expansions of the operations that a processor lacks, by topic.

Each topic has ``rules(target)``, for the legal types. Some have ``early_rules(target)`` too, which run before types
are legalised.
"""

from __future__ import annotations

from types import ModuleType

from ...targets.processors import Target
from ..rewrites import Rewrite
from . import (
    addresses,
    conversions,
    division,
    double_functions,
    float_division,
    float_modes,
    floats,
    functions,
    halves,
    integers,
    intrinsics,
)


def early_rules(target: Target) -> list[Rewrite]:
    return [rule for topic in (integers, conversions, intrinsics) for rule in topic.early_rules(target)]


def rules(target: Target) -> list[Rewrite]:
    topics: tuple[ModuleType, ...] = (integers, halves, division, floats, float_division, functions, double_functions)
    topics += (float_modes, conversions, addresses, intrinsics)
    return [rule for topic in topics for rule in topic.rules(target)]
