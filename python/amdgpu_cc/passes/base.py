"""What all passes have in common."""

from __future__ import annotations

from collections.abc import Mapping

from .. import _core
from ..targets.processors import Target

OptionValue = bool | int | str


class Pass:
    """A named step of the pipeline.

    ``level`` is the lowest ``opt_level`` that runs it. A ``required`` pass always runs and cannot be disabled.
    ``options`` names the options that it reads, each with its default.
    """

    def __init__(
        self, name: str, *, level: int = 1, required: bool = False, options: Mapping[str, OptionValue] | None = None
    ) -> None:
        self.name, self.required, self.options = name, required, dict(options or {})
        self.level = 0 if required else level

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    def step(self, target: Target, tables: _core.Tables) -> _core.Step:
        """What Rust runs for this pass. It is asked for once a target, not once a compile."""
        return _core.Step.pause(self.name)

    def enter(self, module: _core.Module, context: PassContext) -> None:
        """Called when the step returns to Python, as a triggered pass's does when it has matches."""
        raise NotImplementedError(f"the pass '{self.name}' defines neither step nor enter")


class NativePass(Pass):
    """A pass written in Rust, which has the same name there."""

    def step(self, target: Target, tables: _core.Tables) -> _core.Step:
        return _core.native_step(self.name)


class PassContext:
    """The target and the settings of a compile. ``options`` holds every option, given or default."""

    def __init__(
        self, target: Target, tables: _core.Tables, opt_level: int, options: Mapping[str, OptionValue]
    ) -> None:
        self.target, self.tables, self.opt_level, self.options = target, tables, opt_level, options
