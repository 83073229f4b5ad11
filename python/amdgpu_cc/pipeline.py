"""The whole pipeline, in order."""

from __future__ import annotations

from .passes import Pass
from .passes.sequence import Pipeline

#: From any IR to better IR.
MIDDLE_END: list[Pass] = []

#: To the legal IR that selection takes.
LOWERING: list[Pass] = []

#: From legal IR to a code object.
BACK_END: list[Pass] = []

DEFAULT = Pipeline([*MIDDLE_END, *LOWERING, *BACK_END])
