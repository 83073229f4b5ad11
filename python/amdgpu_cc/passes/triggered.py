"""Passes in Python. Rust scans for the trigger; Python is entered once a function, and not at all without a match."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from .. import _core
from ..errors import CompileError, PassError
from ..tables import triggers
from ..targets.processors import Target
from .base import OptionValue, Pass, PassContext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    from ..machine import MachineFunction, MachineInstruction
    from ..rules import Expr, Leaf, Node, Rule


class Match:
    """An instruction that fits a trigger. ``match[part]`` is the value at any part of the pattern."""

    __slots__ = ("_rule", "_values", "instruction")

    def __init__(self, values: Sequence[Any], rule: Rule[int] | None) -> None:
        self.instruction: _core.Instruction = values[0]
        self._values: Sequence[_core.Value] = values
        self._rule = rule

    def __contains__(self, part: Leaf) -> bool:
        return self._rule is not None and part in self._rule

    def __getitem__(self, part: Leaf) -> _core.Value:
        if self._rule is None or part not in self._rule:
            raise KeyError(f"{part!r} is not in the pattern that matched")
        return self._values[self._rule.index(part)]


Body: TypeAlias = Callable[[_core.Function, Sequence[Match]], None]
MachineBody: TypeAlias = "Callable[[MachineFunction, Sequence[MachineInstruction]], None]"


class running:
    """The span of a pass in Python: its edits are verified at the end, and whatever goes wrong names it.

    Like a native pass, a built-in one is verified only with ``verify=True``.
    """

    __slots__ = ("_context", "_is_built_in", "_module", "_name")

    def __init__(self, name: str, module: _core.Module, context: PassContext, is_built_in: bool = False) -> None:
        self._name, self._module, self._context, self._is_built_in = name, module, context, is_built_in

    def __enter__(self) -> None:
        _core.enter_pass(self._module, self._name, self._context)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            try:
                _core.leave_pass(self._module, self._is_built_in)
            except CompileError as fault:
                raise PassError(f"the pass '{self._name}' left invalid IR: {fault.message}", *fault.args[1:]) from None
        elif isinstance(error, Exception) and not isinstance(error, CompileError):
            raise PassError(f"the pass '{self._name}' failed: {type(error).__name__}: {error}") from error


class TriggeredPass(Pass):
    def __init__(self, name: str, body: Body, rules: Sequence[Rule[int]], **settings: Any) -> None:
        import json

        from ..rules import freeze_rules

        super().__init__(name, **settings)
        self.body, self._rules = body, rules
        self._step = _core.Triggers(json.dumps({name: freeze_rules(rules)}).encode()).step(name)

    def step(self, target: Target, tables: _core.Tables) -> _core.Step:
        return self._step

    def enter(self, module: _core.Module, context: PassContext) -> None:
        with running(self.name, module, context):
            for function, found in _core.take_matches(module, True):
                self.body(function, [Match(values, self._rules[number]) for number, values in found])


def triggered_pass(
    name: str,
    *,
    on: Node | Sequence[Node],
    when: Expr | Sequence[Expr] = (),
    level: int = 1,
    options: Mapping[str, OptionValue] | None = None,
) -> Callable[[Body], TriggeredPass]:
    """Makes a pass of ``body(function, matches)``, for the instructions that fit a pattern and all the guards."""
    from ..rules import Rule

    patterns = on if isinstance(on, Sequence) else [on]
    rules = [Rule(pattern, number, when=when) for number, pattern in enumerate(patterns)]
    return lambda body: TriggeredPass(name, body, rules, level=level, options=options)


@cache
def _load(name: str) -> Any:
    module, _, function = name.partition(".")
    return getattr(__import__(module, globals(), level=1), function)


class BuiltInPass(Pass):
    """A triggered pass of this package, which a process imports only when it is first entered.

    ``body`` is ``module.function`` in this folder. The trigger is in ``rules.triggers``, frozen with the tables.
    ``last_operand_varies`` spares the scan all instructions whose last operand is a constant.
    """

    def __init__(self, name: str, body: str, last_operand_varies: bool = False, **settings: Any) -> None:
        super().__init__(name, **settings)
        self._body, self._last_operand_varies = body, last_operand_varies

    def step(self, target: Target, tables: _core.Tables) -> _core.Step:
        return triggers().step(self.name, self._last_operand_varies)

    def enter(self, module: _core.Module, context: PassContext) -> None:
        body: Body = _load(self._body)
        with running(self.name, module, context, is_built_in=True):
            for function, found in _core.take_matches(module, False):
                body(function, [Match(values, None) for _, values in found])


class MachinePass(Pass):
    """A pass over machine IR, entered for each function that has one of the instructions named in ``on``.

    For a pass of this package, ``body`` may be a name, as for ``BuiltInPass``.
    """

    def __init__(self, name: str, body: MachineBody | str, on: Sequence[str], **settings: Any) -> None:
        super().__init__(name, **settings)
        self._body, self._on = body, [on] if isinstance(on, str) else on

    def step(self, target: Target, tables: _core.Tables) -> _core.Step:
        return _core.machine_trigger(self.name, tables, self._on)

    def enter(self, module: _core.Module, context: PassContext) -> None:
        from ..machine import MachineFunction, MachineInstruction

        body = _load(self._body) if isinstance(self._body, str) else self._body
        with running(self.name, module, context):
            for code, numbers in _core.take_machine_matches(module, context.tables):
                function = MachineFunction(code, context)
                body(function, [MachineInstruction(function, number) for number in numbers])


def machine_pass(
    name: str, *, on: Sequence[str], level: int = 1, options: Mapping[str, OptionValue] | None = None
) -> Callable[[MachineBody], MachinePass]:
    """Makes a pass of ``body(function, instructions)``. It belongs between selection and allocation."""
    return lambda body: MachinePass(name, body, on, level=level, options=options)
