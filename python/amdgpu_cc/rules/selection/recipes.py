"""Checks trees of machine instructions against a processor's rows, and freezes them as the codegen crate's recipes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ...targets.instructions import plain_rows
from ...targets.processors import Target
from ..expressions import Expr, freeze_expr
from ..patterns import Constant, Node
from ..rule_sets import Rule, freeze_rules
from ..types import I1, RuleError
from .machine import M0, OFF, VCC, Argument, Def, Machine, Part, Result, Selection, Source, Special

_VECTOR_KINDS, _OFF_KIND = 1 | 2, 32
_ACTIONS = ("concat", "move", "barrier", "async_mark", "wait_async_mark", "schedule_barrier")
_SCALAR_UNITS = ("salu", "smem")
#: Lifts scalar rules above larger vector patterns.
_SCALAR_PRIORITY = 100


class Lacking(LookupError):
    """The processor has no such instruction."""


class Catalogue:
    """A processor's instructions, by name."""

    def __init__(self, target: Target) -> None:
        self.rows = plain_rows(target)
        self.mask_dwords = target.wave_size // 32
        self._opcodes = {row["name"]: opcode for opcode, row in enumerate(self.rows)}

    def __contains__(self, name: str) -> bool:
        return name in self._opcodes

    def opcode(self, name: str) -> int:
        full_name = name.removesuffix("mask") + f"b{32 * self.mask_dwords}" if name.endswith("_mask") else name
        if full_name not in self:
            raise Lacking(full_name)
        return self._opcodes[full_name]


def _walk(source: Source) -> Iterable[Source]:
    yield source
    if isinstance(source, Def | Part):
        yield from _walk(source.of)
    elif isinstance(source, Machine):
        for use in (*source.uses, *(source.options[key] for key in ("m0", "vcc") if key in source.options)):
            yield from _walk(use)


class _Recipe:
    def __init__(self, catalogue: Catalogue, result: Result, rule: Rule[Result] | None) -> None:
        self.catalogue, self.rule = catalogue, rule
        self.steps: list[dict[str, Any]] = []
        self.units: set[str] = set()
        self.first_defs: dict[Machine, int] = {}
        self.def_count = 0
        trees = result if isinstance(result, tuple | list) else [result]
        self.wanted = {(it.of, it.index) for tree in trees for it in _walk(tree) if isinstance(it, Def)}
        sources = [self.source(tree) for tree in trees]
        self.results = [it for it in (sources[-1:] if isinstance(result, list) else sources) if it is not None]

    def expr(self, expr: Expr | int) -> dict[str, Any]:
        return self.rule.freeze_expr(expr) if self.rule else freeze_expr(expr, lambda _: 0)

    def leaf(self, part: Node | Constant) -> int:
        if self.rule is None:
            raise RuleError(f"a role has no pattern to find {part!r} in")
        return self.rule.index(part)

    def source(self, source: Source) -> Any:
        """None for an instruction with no def."""
        if isinstance(source, Node | Constant):
            return {"leaf": self.leaf(source)}
        if isinstance(source, Expr | int):
            return {"const": self.expr(source)}
        if isinstance(source, Argument):
            return {"argument": source.index}
        if isinstance(source, Special):
            return "off" if source == OFF else {"register": self.register(source)}
        if isinstance(source, Part):
            return {"slice": [self.source(source.of), source.first, source.dwords]}
        inst, index = (source.of, source.index) if isinstance(source, Def) else (source, 0)
        if inst not in self.first_defs:
            step = self.action(inst) if inst.name in _ACTIONS else self.instruction(inst)
            self.steps.append(step)
            self.first_defs[inst] = self.def_count if step.get("defs") else -1
            self.def_count += len(step.get("defs", ()))
        return {"def": self.first_defs[inst] + index} if self.first_defs[inst] >= 0 else None

    def register(self, special: Special) -> list[int | None]:
        return [special.number, special.dwords or self.catalogue.mask_dwords]

    def action(self, inst: Machine) -> dict[str, Any]:
        defs = [[inst.options.get("class", "vgpr"), 0]] if inst.name in ("concat", "move") else []
        return {"action": inst.name, "defs": defs, "uses": [self.source(use) for use in inst.uses]}

    def instruction(self, inst: Machine) -> dict[str, Any]:
        opcode = self.catalogue.opcode(inst.name)
        row, options = self.catalogue.rows[opcode], dict(inst.options)
        defs, uses = row["operands"][: row["defs"]], row["operands"][row["defs"] :]
        sources = [*inst.uses, OFF] if len(inst.uses) == len(uses) - 1 and uses[-1]["role"] == "old" else inst.uses
        keeps_old = "dpp" in options.get("form", "") and len(sources) == len(uses) + 1
        if len(sources) != len(uses) + keeps_old:
            raise RuleError(f"{inst.name} takes {len(uses)} operands, not {len(inst.uses)}")
        self.units.add(row["unit"])
        dwords = options.pop("dwords", 0)
        step: dict[str, Any] = {
            "action": {"inst": opcode},
            "defs": [
                None
                if index > 0 and operand["kinds"] & _OFF_KIND and (inst, index) not in self.wanted
                else [
                    "vgpr" if operand["kinds"] & _VECTOR_KINDS else "sgpr",
                    dwords if operand["variable"] else operand["dwords"],
                ]
                for index, operand in enumerate(defs)
            ],
            "uses": [self.source(source) for source in sources],
        }
        for key, special in (("m0", M0), ("vcc", VCC)):
            if key in options:
                step.setdefault("fixed", []).append([*self.register(special), self.source(options.pop(key))])
        for key, freeze in (("test", self.leaf), ("volatile", self.expr), ("form", str), ("asynchronous", bool)):
            if key in options:
                step[key] = freeze(options.pop(key))
        if options:
            step["mods"] = [[name, self.expr(value)] for name, value in options.items()]
        return step


def freeze_role(catalogue: Catalogue, *choices: Result) -> dict[str, Any]:
    """The first choice that the processor can have."""
    for choice in choices:
        try:
            recipe = _Recipe(catalogue, choice, None)
        except Lacking:
            continue
        return {"steps": recipe.steps, "results": recipe.results, "is_scalar": False}
    raise RuleError(f"the processor has none of {choices}")


def freeze_selections(catalogue: Catalogue, selections: Iterable[Selection]) -> list[dict[str, Any]]:
    """Leaves out the rules that need an instruction which the processor lacks."""
    rules: dict[str, Rule[Result]] = {}
    payloads: dict[int, dict[str, Any]] = {}
    for selection in selections:
        rule = selection.rule()
        try:
            recipe = _Recipe(catalogue, selection.result, rule)
        except Lacking:
            continue
        # Booleans are in SGPRs whether they are uniform or not.
        is_scalar = bool(recipe.units) and recipe.units <= {*_SCALAR_UNITS} and rule.type_of(None) != I1
        if is_scalar:
            rule.priority += _SCALAR_PRIORITY
            rule.guards.append(Expr("query", "is_uniform", None))
        if rules.setdefault(repr((is_scalar, rule.freeze_pattern())), rule) is rule:
            results = [] if selection.is_test else recipe.results
            payloads[id(rule)] = {"steps": recipe.steps, "results": results, "is_scalar": is_scalar}
    return freeze_rules(rules.values(), lambda rule: payloads[id(rule)])
