"""Selection of the intrinsics, by topic."""

from __future__ import annotations

from collections.abc import Iterator

from ....targets.processors import Target
from ..machine import Selection
from . import arithmetic, buffers, control, conversions, lanes, matrices, transfers


def rules(target: Target) -> Iterator[Selection]:
    for topic in (arithmetic, conversions, lanes, matrices, buffers, transfers, control):
        yield from topic.rules(target)
