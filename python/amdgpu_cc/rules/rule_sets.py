"""Rules, and how a list of them is checked, ordered and frozen into the data that the matcher reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from .expressions import Expr, freeze_expr, has_one_use
from .patterns import Constant, Leaf, Node, Operand, any_value
from .types import ANY, I1, RuleError, Type

MAX_NODES = 24
Payload = TypeVar("Payload")


def narrow(known: Type, wanted: Type, where: object) -> Type:
    shared = known.meet(wanted)
    if shared is None:
        raise RuleError(f"{where!r} is {known}, but must be {wanted}")
    return shared


def link_types(node: Node, operands: list[Type], result: Type) -> list[Type]:
    """What the signature makes of the operands' types and, last, the result's."""
    if not node.signature:
        return [*operands, result]
    kinds = node.signature.replace(">", "")
    if len(kinds) != len(operands) + 1:
        raise RuleError(f"{node.name} takes {len(kinds) - 1} operands, not {len(operands)}")
    found = [*operands, result]
    linked: dict[str, Type] = {}
    for kind, type in zip(kinds, found, strict=True):
        if kind.isupper():
            linked[kind] = narrow(type, linked.get(kind, ANY), node)
        if (kind == "I" and type.is_float) or (kind == "F" and type.is_int):
            raise RuleError(f"{node!r} cannot have the type {type}")
        if kind == "b" and type.is_one and not type.name.endswith("i1"):
            raise RuleError(f"{node!r} has {type} where it needs {I1}")
    return [linked.get(kind, type) for kind, type in zip(kinds, found, strict=True)]


class Rule(Generic[Payload]):
    """A pattern, guards that must all hold, and what to do then.

    Rules are tried by ``priority``, then the larger pattern first, then in the order in which they are written.
    ``type`` constrains the root.
    """

    def __init__(
        self, pattern: Node, payload: Payload, *, type: Type = ANY, when: Expr | Iterable[Expr] = (), priority: int = 0
    ) -> None:
        self.pattern, self.payload, self.priority = pattern, payload, priority
        self.guards = [when] if isinstance(when, Expr) else list(when)
        #: The pattern in preorder, with each part's parent, place in it, and type.
        self.parts: list[Operand] = []
        self.places: list[tuple[int, int]] = []
        self.types: list[Type] = []
        self._indexes: dict[int, int] = {}
        if not isinstance(pattern, Node) or pattern.op is None:
            raise RuleError(f"the pattern {pattern!r} is no operation")
        self._flatten(pattern, 0, 0)
        if len(self.parts) > MAX_NODES:
            raise RuleError(f"{pattern!r} has more than {MAX_NODES} parts")
        self.types[0] = narrow(self.types[0], type, pattern)
        self._infer_types()

    def _flatten(self, part: Operand, parent: int, operand: int) -> None:
        if isinstance(part, Expr) and not isinstance(part, Constant):
            raise RuleError(f"{self.pattern!r} has an expression as an operand; match a constant and use a guard")
        index = len(self.parts)
        self.parts.append(part)
        self.places.append((parent, operand))
        self.types.append(part.type if isinstance(part, Node | Constant) else ANY)
        if not isinstance(part, Node | Constant) or part is any_value:
            return
        if self._indexes.setdefault(id(part), index) == index and isinstance(part, Node):
            if part.one_use:
                self.guards.append(has_one_use(part))
            for place, arg in enumerate(part.args or ()):
                self._flatten(arg, index, place)

    def _first(self, index: int) -> int:
        """Where the part at this index first occurs."""
        return self._indexes.get(id(self.parts[index]), index)

    def _operands(self, index: int) -> list[int]:
        return [other for other in range(index + 1, len(self.parts)) if self.places[other][0] == index]

    def _infer_types(self) -> None:
        operations = [
            (part, [*map(self._first, self._operands(index)), index])
            for index, part in enumerate(self.parts)
            if isinstance(part, Node) and part.args is not None and self._first(index) == index
        ]
        for node, indexes in operations[::-1] + operations:
            linked = link_types(node, [self.types[index] for index in indexes[:-1]], self.types[indexes[-1]])
            for index, type in zip(indexes, linked, strict=True):
                self.types[index] = narrow(self.types[index], type, node)

    def __contains__(self, part: object) -> bool:
        return id(part) in self._indexes

    def index(self, part: Leaf | None) -> int:
        """The number of a part of the pattern in a match. None is the root."""
        if part is not None and part not in self:
            raise RuleError(f"{part!r} is not in the pattern {self.pattern!r}")
        return 0 if part is None else self._indexes[id(part)]

    def type_of(self, part: Leaf | None) -> Type:
        """All that the pattern says or implies of a part's type."""
        return self.types[self.index(part)]

    def freeze_expr(self, expr: Expr | int) -> dict[str, Any]:
        return freeze_expr(expr, self.index)

    @property
    def size(self) -> int:
        """The parts that are not just a fresh variable."""
        return sum(
            not isinstance(part, Node) or part.op is not None or self._first(index) != index
            for index, part in enumerate(self.parts)
        )

    def freeze_pattern(self) -> dict[str, Any]:
        guarded: set[int] = set()

        def note(part: Leaf | None) -> int:
            guarded.add(index := self.index(part))
            return index

        guards = [freeze_expr(guard, note) for guard in self.guards]
        guarded.update(self._first(index) for index in range(len(self.parts)) if self._first(index) != index)
        return {"nodes": [self._freeze_part(index, guarded) for index in range(len(self.parts))], "guards": guards}

    def _freeze_part(self, index: int, guarded: set[int]) -> dict[str, Any]:
        part, (parent, operand) = self.parts[index], self.places[index]
        node: dict[str, Any] = {"parent": parent or None, "operand": operand or None}
        if self._first(index) != index:
            node["same_as"] = self._first(index)
        elif isinstance(part, int | float):
            node |= {"op": "const", "imm": self.types[index].encode(part) if isinstance(part, float) else part}
        elif isinstance(part, Node):
            if isinstance(part.imm, Expr):
                raise RuleError(f"the imm of {part!r} must be a number in a pattern; use a guard with imm_of")
            node |= {"op": part.op, "imm": part.imm, "flags": part.flags or None}
            if part.args is not None:
                node["arity"] = len(part.args)
            if part.commutes and not all(self._is_plain(other, guarded) for other in self._operands(index)[:2]):
                node["commutes"] = True
        else:
            node["op"] = "const"
        if node.get("imm") is not None:
            node["imm"] %= 1 << 64
        if "same_as" not in node and (index == 0 or (isinstance(part, Node | Constant) and part.type != ANY)):
            node["types"] = list(self.types[index].names) or None
        return {key: value for key, value in node.items() if value is not None}

    def _is_plain(self, index: int, guarded: set[int]) -> bool:
        part = self.parts[index]
        return isinstance(part, Node) and part.op is None and self._first(index) not in guarded


def _shadows(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
    """Whether one frozen pattern matches all that another of the same shape does."""

    def covers(general: dict[str, Any], node: dict[str, Any]) -> bool:
        return (
            Type(*general.get("types", ())).includes(Type(*node.get("types", ())))
            and general.get("flags", 0) & ~node.get("flags", 0) == 0
            and general.get("imm") in (None, node.get("imm"))
            and general.get("commutes", False) >= node.get("commutes", False)
        )

    return all(guard in later["guards"] for guard in earlier["guards"]) and all(
        map(covers, earlier["nodes"], later["nodes"])
    )


def freeze_rules(
    rules: Iterable[Rule[Payload]], freeze_payload: Callable[[Rule[Payload]], Any] = lambda rule: rule.payload
) -> list[dict[str, Any]]:
    """Plain data for the rewrite crate's ``RuleSet``. A rule that an earlier one keeps from matching is an error."""
    frozen = []
    by_shape: dict[object, list[tuple[Rule[Payload], dict[str, Any]]]] = {}
    for rule in sorted(rules, key=lambda rule: (-rule.priority, -rule.size)):
        data = rule.freeze_pattern()
        shape = tuple(tuple(map(node.get, ("parent", "op", "arity", "same_as"))) for node in data["nodes"])
        rivals = by_shape.setdefault((rule.pattern.name, shape), [])
        for rival, rival_data in rivals:
            if _shadows(rival_data, data):
                raise RuleError(
                    f"the rule for {rule.pattern!r} of {rule.types[0]} can never match: "
                    f"the one for {rival.pattern!r} of {rival.types[0]} comes first and takes all that it would"
                )
        rivals.append((rule, data))
        frozen.append(data | {"payload": freeze_payload(rule)})
    return frozen
