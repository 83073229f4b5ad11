"""Takes the ``select`` of pointers out of small copies, so that SROA can split the objects behind it."""

from __future__ import annotations

from collections.abc import Sequence

from ..ir import Builder, Function, Instruction, Match, Type, Value
from ..records import NamedTuple
from .optimizations import MAX_BYTES

#: Each pair of a destination and a source may become a block, so nested selects need a bound.
MAX_PAIRS = 16
_MAX_STEPS = 4
_WIDEST_ELEMENT = 8


class Choice(NamedTuple):
    """A pointer that is a ``select``, followed by casts and offsets."""

    condition: Value
    arms: list[Value]
    steps: list[Instruction]

    def pointers(self, builder: Builder) -> list[Value]:
        """What the pointer is if the condition holds, and if it does not."""
        pointers = self.arms
        for step in reversed(self.steps):
            # Without the step's flags, which describe only the arm that is picked.
            pointers = [builder.op(step.opcode, step.type, pointer, *step.operands[1:]) for pointer in pointers]
        return pointers


def _choice(pointer: Value) -> Choice | None:
    steps: list[Instruction] = []
    while isinstance(pointer, Instruction) and len(steps) <= _MAX_STEPS:
        operands = pointer.operands
        if pointer.opcode == "select":
            return Choice(operands[0], operands[1:], steps)
        if pointer.opcode not in ("addrspacecast", "ptradd"):
            break
        steps.append(pointer)
        pointer = operands[0]
    return None


def _count_arms(pointer: Value) -> int:
    """Stops counting past the bound."""
    count, pending = 1, [pointer]
    while pending and count <= MAX_PAIRS:
        if choice := _choice(pending.pop()):
            count += 1
            pending += choice.arms
    return count


def _safe_alignment(pointer: Value, size: int, offset: int = 0) -> int:
    """The least alignment of the arms if each can be loaded whether or not it is picked, and otherwise 0."""
    choice = _choice(pointer)
    if choice is None:
        available, align = pointer.dereferenceable
        return min(align, offset & -offset or align) if 0 <= offset <= available - size else 0
    for step in choice.steps:
        if step.opcode == "ptradd":
            distance = step.operand(1).signed_constant
            if distance is None:
                return 0
            offset += distance
    return min(_safe_alignment(arm, size, offset) for arm in choice.arms)


def _value_type(size: int, align: int) -> Type:
    width = min(size & -size, align, _WIDEST_ELEMENT)
    element = Type.integer(8 * width)
    return element if width == size else Type.vector(element, size // width)


def _load_all_arms(builder: Builder, pointer: Value, type: Type, align: int) -> Value:
    choice = _choice(pointer)
    if choice is None:
        return builder.load(type, pointer, align)
    if_true, if_false = (_load_all_arms(builder, arm, type, align) for arm in choice.pointers(builder))
    return builder.select(choice.condition, if_true, if_false)


def _split(copy: Instruction, side: int, choice: Choice) -> list[Instruction]:
    """A copy in each arm of a branch. There the call's alignments hold, since the arm is the one picked."""
    builder = Builder(copy)
    pointers = choice.pointers(builder)
    copies = []
    for arm, pointer in zip(builder.branch(builder.freeze(choice.condition)), pointers, strict=True):
        operands = copy.operands
        operands[side] = pointer
        copies.append(arm.copy(copy, operands))
    return copies


def _rewrite(first: Instruction, size: int) -> bool:
    """Returns whether it took a branch."""
    pending, branched = [first], False
    while pending:
        copy = pending.pop()
        destination, source, _ = copy.operands
        if choice := _choice(destination):
            pending += _split(copy, 0, choice)
        elif not (choice := _choice(source)):
            continue
        elif align := _safe_alignment(source, size):
            builder = Builder(copy)
            value = _load_all_arms(builder, source, _value_type(size, min(align, copy.align)), align)
            builder.store(destination, value, copy.align)
        else:
            pending += _split(copy, 1, choice)
        branched = branched or bool(pending)
        copy.erase(with_operands=True)
    return branched


def _obstacle(copy: Instruction, limit: int) -> str | None:
    destination, source, length = copy.operands
    size = length.constant
    if not copy.is_plain:
        return "it is volatile"
    if not size:
        return "its length is zero or not a constant"
    if size > limit:
        return f"its {size} bytes are more than {MAX_BYTES} ({limit})"
    if _count_arms(destination) * _count_arms(source) > MAX_PAIRS:
        return f"its selects make more than {MAX_PAIRS} pairs of pointers"
    return None


def vector_idiom(function: Function, matches: Sequence[Match]) -> None:
    limit = function.option(MAX_BYTES)
    # Last first: splitting a block moves what follows the copy, which is then short.
    for match in reversed(matches):
        copy = match.instruction
        if obstacle := _obstacle(copy, limit):
            function.remark(copy, f"left a copy through a selected pointer: {obstacle}")
            continue
        size, place = copy.operand(2).constant or 0, copy.location
        outcome = "a copy in each arm of a branch" if _rewrite(copy, size) else "a select of loaded values"
        function.remark(place, f"turned a {size}-byte copy through a selected pointer into {outcome}")
