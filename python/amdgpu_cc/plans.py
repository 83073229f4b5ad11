"""Makes a pipeline ready to run: for one target, with its options checked."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from functools import lru_cache

from . import _core
from .errors import CompileError
from .passes.base import OptionValue, Pass, PassContext
from .passes.sequence import Pipeline
from .pipeline import DEFAULT
from .tables import tables
from .target_choice import choose_target

#: The options that belong to no one pass, each with the values that it takes, the default first.
GENERAL_OPTIONS: dict[str, tuple[str, ...]] = {"fp-contract": ("on", "fast", "off")}

_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


class Plan:
    def __init__(self, passes: Iterable[Pass], context: PassContext, verify: bool, debug_lines: bool) -> None:
        self.passes, self.context, self.target_id = tuple(passes), context, context.target.id
        steps = [each.step(context.target, context.tables) for each in self.passes]
        self.native = _core.Plan(context.tables, steps, context.opt_level, verify, debug_lines, dict(context.options))

    def run(self, module: _core.Module) -> None:
        self.resume(module, module.run(self.native))

    def resume(self, module: _core.Module, index: int | None) -> None:
        """Goes on from a step that wants Python."""
        while index is not None:
            self.passes[index].enter(module, self.context)
            index = module.run(self.native, index + 1)

    def run_timed(self, module: _core.Module) -> list[tuple[str, float]]:
        """Gives the seconds of each pass, in order."""
        in_python = dict[int, float]()
        index = module.run(self.native, 0, True)
        while index is not None:
            began = time.perf_counter()
            self.passes[index].enter(module, self.context)
            in_python[index] = time.perf_counter() - began
            index = module.run(self.native, index + 1, True)
        return [(name, seconds + in_python.get(index, 0)) for index, (name, seconds) in enumerate(module.timings)]


@lru_cache(maxsize=256)
def make_plan(
    cpu: str | None,
    features: str,
    triple: str | None,
    attributes: tuple[tuple[str, str], ...],
    pipeline: Pipeline | None,
    opt_level: int,
    disable: tuple[str, ...],
    options: tuple[tuple[str, OptionValue], ...],
    verify: bool,
    debug_lines: bool,
) -> Plan:
    """Most checks are behind this one cache, since Python's work counts in a small compile."""
    target = choose_target(cpu, features, triple, attributes)
    pipeline = DEFAULT if pipeline is None else pipeline
    values = resolve_options([*DEFAULT, *pipeline], dict(options))
    passes = [each for each in pipeline.without(*disable) if each.level <= opt_level]
    return Plan(passes, PassContext(target, tables(target), int(opt_level), values), bool(verify), bool(debug_lines))


def resolve_options(passes: Iterable[Pass], given: Mapping[str, OptionValue]) -> dict[str, OptionValue]:
    values: dict[str, OptionValue] = {name: choices[0] for name, choices in GENERAL_OPTIONS.items()}
    for each in passes:
        values |= each.options
    for name, value in given.items():
        if name not in values:
            raise CompileError(f"unknown option '{name}'; the options are {', '.join(sorted(values))}")
        values[name] = _convert(name, value, values[name])
    return values


def _convert(name: str, value: OptionValue, default: OptionValue) -> OptionValue:
    """Takes a value of the default's type, or its spelling on the command line."""
    text = str(value).lower()
    if isinstance(default, bool):
        if text in _TRUTHS:
            return _TRUTHS[text]
        wanted = "true or false"
    elif isinstance(default, int):
        if text.isdecimal() and len(text) <= 10 and int(text) < 1 << 31:
            return int(text)
        wanted = "a whole number from 0 to 2147483647"
    else:
        choices = GENERAL_OPTIONS.get(name)
        if isinstance(value, str) and (choices is None or value in choices):
            return value
        wanted = " or ".join(choices or ["text"])
    raise CompileError(f"the option '{name}' takes {wanted}, not {value!r}")
