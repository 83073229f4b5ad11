"""Views of a pipeline at work: its passes, their times, their output and their remarks."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence

from .. import _core
from ..passes.base import Pass, PassContext
from ..passes.sequence import Pipeline
from ..plans import GENERAL_OPTIONS
from ..reports import Diagnostic


class PrintAfter(Pass):
    def __init__(self, printed: Pass) -> None:
        super().__init__("print", level=printed.level)
        self._title = f"; *** After {printed.name} ***"

    def enter(self, module: _core.Module, context: PassContext) -> None:
        print(self._title, module, sep="\n", file=sys.stderr)


def with_printing(pipeline: Pipeline, names: Sequence[str]) -> Pipeline:
    places = {pipeline.index(name) for name in names}
    passes: list[Pass] = []
    for index, each in enumerate(pipeline):
        passes += [each, PrintAfter(each)] if index in places or each.name in names else [each]
    return Pipeline(passes)


def describe_pipeline(pipeline: Pipeline) -> str:
    lines = []
    for each in pipeline:
        lines.append(f"{each.name:36} {'required' if each.required else f'from -O{each.level}'}")
        lines += [f"    {name}={json.dumps(default)}" for name, default in each.options.items()]
    general = [f"    {name}={'|'.join(choices)}" for name, choices in GENERAL_OPTIONS.items()]
    return "\n".join([*lines, "options of all passes", *general])


def describe_timings(timings: Sequence[tuple[str, float]]) -> str:
    total = sum(seconds for _, seconds in timings)
    rows = [*timings, ("total", total)]
    return "\n".join(f"{seconds * 1e3:10.3f} ms {seconds / total:7.1%}  {name}" for name, seconds in rows)


def diagnostic_as_json(diagnostic: Diagnostic) -> str:
    fields = {
        "severity": diagnostic.severity,
        "pass": diagnostic.pass_name,
        "message": diagnostic.message,
        "location": diagnostic.location._asdict(),
        "source": diagnostic.source._asdict() if diagnostic.source else None,
    }
    return json.dumps(fields)
