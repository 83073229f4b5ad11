"""Rules that replace IR by other IR."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from .expressions import Expr
from .patterns import Constant, Node, Operand
from .rule_sets import Rule, freeze_rules, link_types, narrow
from .types import ANY, I1, I32, VOID, RuleError, Type


class Refusal(NamedTuple):
    message: str


#: A list is built in order, and its last member stands for the root. An empty one erases a root that has no result.
Result: TypeAlias = Operand | list[Operand] | Refusal
Rewrite: TypeAlias = Rule[Result]


def rewrite(
    pattern: Node, replacement: Result, *, type: Type = ANY, when: Expr | Iterable[Expr] = (), priority: int = 0
) -> Rewrite:
    """A node that occurs twice in the replacement is built once. A number takes its type from its place."""
    return Rule(pattern, replacement, type=type, when=when, priority=priority)


def keep(pattern: Node, *, type: Type = ANY, when: Expr | Iterable[Expr] = ()) -> Rewrite:
    """What the pattern matches stays as it is, and no later rule sees it."""
    return rewrite(pattern, pattern, type=type, when=when)


def refuse(
    pattern: Node, message: str, *, type: Type = ANY, when: Expr | Iterable[Expr] = (), priority: int = 0
) -> Rewrite:
    """What the pattern matches is an error with this message."""
    return rewrite(pattern, Refusal(message), type=type, when=when, priority=priority)


def freeze_rewrites(rules: Iterable[Rewrite]) -> list[dict[str, Any]]:
    """Plain data for the rewrite crate's ``RuleSet<Replacement>``."""
    return freeze_rules(rules, _freeze_replacement)


def _freeze_replacement(rule: Rewrite) -> dict[str, Any]:
    if isinstance(rule.payload, Refusal):
        return {"steps": [], "result": None, "refusal": rule.payload.message}
    builder = _StepBuilder(rule)
    results = rule.payload if isinstance(rule.payload, list) else [rule.payload]
    try:
        slots = [builder.add(result, 0 if result is results[-1] else None) for result in results]
        if slots:
            narrow(builder.types[slots[-1]], rule.types[0], "the replacement")
    except RuleError as error:
        raise RuleError(f"in the rule for {rule.pattern!r}: {error}") from None
    result = slots[-1] if slots and builder.types[slots[-1]] != VOID else None
    return {"steps": builder.steps, "result": result}


class _StepBuilder:
    """Numbers the values of a replacement after the pattern's, and gives each a type."""

    def __init__(self, rule: Rewrite) -> None:
        self.rule = rule
        self.types = list(rule.types)
        self.steps: list[dict[str, Any]] = []
        self.slots: dict[int, int] = {}

    def add(self, part: Operand, like: int | None) -> int:
        """``like`` is a slot whose type the part takes if nothing else says one."""
        if isinstance(part, Node | Constant) and part in self.rule:
            return self.rule.index(part)
        if not isinstance(part, Node):
            return self._add_number(part, like)
        if part.op is None:
            raise RuleError(f"{part!r} is not in the pattern")
        if id(part) not in self.slots:
            self.slots[id(part)] = self._add_operation(part, like)
        return self.slots[id(part)]

    def _add_number(self, number: Expr | int | float, like: int | None) -> int:
        type = I32 if like is None else self.types[like]
        imm = self.rule.freeze_expr(type.encode(number) if isinstance(number, float) else number)
        return self._add_step({"op": "const", "imm": imm}, type, {"like": like})

    def _add_operation(self, node: Node, like: int | None) -> int:
        operands = node.args or ()
        kinds = node.signature.replace(">", "") or "*" * (len(operands) + 1)
        if len(kinds) != len(operands) + 1:
            raise RuleError(f"{node.name} takes {len(kinds) - 1} operands, not {len(operands)}")
        if node.like is not None:
            like = self.add(node.like, None)
        # Numbers come last, so that they can take the type of an operand beside them.
        args: dict[int, int] = {}
        slot_of_kind: dict[str, int] = {}
        for place in sorted(range(len(operands)), key=lambda place: not self._has_own_type(operands[place])):
            kind = (
                "I" if node.op in ("shl", "lshr", "ashr") and not self._has_own_type(operands[place]) else kinds[place]
            )
            hint = slot_of_kind.get(kind)
            if hint is None and kind.isupper() and kind == kinds[-1] and not self._is_typed(operands[place]):
                hint = self._add_step({"op": "undef"}, node.type, {}) if node.type.is_one else like
            args[place] = self.add(operands[place], hint)
            if kind.isupper():
                slot_of_kind.setdefault(kind, args[place])
        slots = [args[place] for place in range(len(operands))]
        type = link_types(node, [self.types[slot] for slot in slots], node.type)[-1]
        source: dict[str, int | None] = {"like": slot_of_kind.get(kinds[-1], like)}
        if kinds[-1] == "b":
            compared = self.types[slots[0]]
            is_scalar = compared.is_one and not compared.name.startswith("v")
            type, source = I1 if is_scalar else ANY, {"condition": slots[0]}
        elif not type.is_one:
            if source["like"] is None:
                raise RuleError(f"the type of {node!r} is not known; give type= or like=")
            type = self.types[source["like"]]
        step: dict[str, Any] = {"op": node.op, "args": slots or None, "flags": node.flags or None}
        step["imm"] = None if node.imm is None else self.rule.freeze_expr(node.imm)
        step["flags_of"] = None if node.flags_of is None else self.rule.index(node.flags_of)
        return self._add_step({key: value for key, value in step.items() if value is not None}, type, source)

    def _has_own_type(self, part: Operand) -> bool:
        return isinstance(part, Node | Constant)

    def _is_typed(self, part: Operand) -> bool:
        return isinstance(part, Node | Constant) and (part in self.rule or part.type.is_one)

    def _add_step(self, step: dict[str, Any], type: Type, source: dict[str, Any]) -> int:
        step["type"] = {"named": type.name} if type.is_one else source
        if step["op"] in ("const", "undef") and step in self.steps:
            return len(self.rule.parts) + self.steps.index(step)
        self.steps.append(step)
        self.types.append(type)
        return len(self.types) - 1
