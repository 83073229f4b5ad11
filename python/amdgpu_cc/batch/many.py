"""``compile_many``: a stream of inputs through all cores."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any

from .. import _core
from ..driver import compile
from ..errors import CompileError
from ..inputs import Inputs, display_name
from ..results import CompiledCode
from ..settings import check_settings
from .build import compile_or_error
from .workers import Lost, Workers, count_jobs


class _CompiledElsewhere(CompiledCode):
    """Text and relocatable objects are seldom wanted, so they come from a second compile, which gives the same code."""

    def __init__(self, figures: dict[str, Any], again: Callable[[], CompiledCode]) -> None:
        vars(self).update(figures)
        self._again = again

    @cached_property
    def _module(self) -> _core.Module:  # type: ignore[override]
        code = self._again()
        if code.binary != self.binary:
            raise CompileError("the input has changed since it was compiled", code._module.name)
        return code._module


def _figures(settings: dict[str, Any], source: Inputs) -> dict[str, Any] | CompileError:
    code = compile_or_error(source, **settings)
    if isinstance(code, CompileError):
        return code
    return {name: getattr(code, name) for name in ("target", "binary", "kernels", "diagnostics")}


def _portable(source: Inputs | _core.Module) -> Inputs:
    """In a form that can be pickled."""
    if isinstance(source, _core.Module):
        return str(source)
    return bytes(source) if isinstance(source, memoryview) else source


def _in_workers(
    sources: Iterable[Inputs | _core.Module], jobs: int, timeout: float | None, settings: dict[str, Any]
) -> Iterator[CompiledCode | CompileError]:
    with Workers(partial(_figures, settings), jobs, timeout) as workers:
        for source, outcome in workers.map(map(_portable, sources)):
            if isinstance(outcome, Lost):
                yield CompileError(outcome.reason, display_name(source) if isinstance(source, os.PathLike) else None)
            elif isinstance(outcome, CompileError):
                yield outcome
            else:
                yield _CompiledElsewhere(outcome, partial(compile, source, **settings))


def compile_many(
    sources: Iterable[Inputs | _core.Module],
    cpu: str | None = None,
    *,
    jobs: int | None = None,
    timeout: float | None = None,
    **settings: Any,
) -> Iterator[CompiledCode | CompileError]:
    """Compiles each source as `compile` would, and yields the results in order. A failure is a value.

    It reads only a little ahead, so ``sources`` may be endless. The work is done in ``jobs`` processes, by default one
    for each core; with one job and no ``timeout`` (in seconds, for each source) it is done in this process.
    """
    if isinstance(sources, str | bytes):
        raise TypeError("compile_many takes an iterable of sources, not one source")
    if timeout is not None and not timeout > 0:
        raise ValueError(f"timeout must be more than 0, not {timeout}")
    jobs = count_jobs(jobs)
    # An iterator would be used up by the first compile.
    settings = {name: list(value) if isinstance(value, Iterator) else value for name, value in settings.items()}
    settings["cpu"] = cpu
    check_settings(**settings)
    if jobs == 1 and timeout is None:
        return (compile_or_error(source, **settings) for source in sources)
    return _in_workers(sources, jobs, timeout, settings)
