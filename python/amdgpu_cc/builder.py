"""Creates instructions from Python. Each one is checked as it is made."""

from __future__ import annotations

from collections.abc import Sequence

from . import _core
from ._core import Block, Instruction, Type, Value

VOID = Type.void()
I1, I8, I16, I32, I64 = (Type.integer(bits) for bits in (1, 8, 16, 32, 64))
F16, BF16, F32, F64 = (Type.floating(name) for name in ("half", "bfloat", "float", "double"))


class Builder(_core.Builder):
    """Builds in front of an instruction, with its place in the source.

    The second operand of arithmetic, and an index, may be a plain number. ``flags`` are spelled as in LLVM and
    separated by spaces: ``"nuw nsw"``.
    """

    __slots__ = ()

    @classmethod
    def after(cls, value: Value) -> Builder:
        """Builds at the first place where a value, which may be a phi, a parameter or a constant, is available."""
        if not isinstance(value, Instruction):
            return cls(value.function.entry.first)
        following = value.next
        if following is None:
            raise ValueError("nothing can follow a terminator")
        return cls(value.block.first if following.opcode == "phi" else following)

    def _value(self, operand: Value | float, type: Type) -> Value:
        return operand if isinstance(operand, Value) else self.function.constant(type, operand)

    def compare(self, predicate: str, left: Value, right: Value | float) -> Instruction:
        """An ``fcmp`` of floats, or else an ``icmp``."""
        type = left.type
        opcode = "fcmp" if type.scalar.is_float else "icmp"
        operands = (left, self._value(right, type))
        return self.function.create(self.before, opcode, type.with_scalar(I1), operands, predicate=predicate)

    def build(self, type: Type, members: Sequence[Value]) -> Instruction:
        """A vector, an array or a struct from all its members."""
        return self.op("build", type, *members)

    def alloca(self, type: Type, align: int | None = None) -> Instruction:
        """A private variable, at the start of the function."""
        one = self.function.constant(I32, 1)
        start = self.function.entry.first
        return self.function.create(start, "alloca", Type.pointer(5), (one,), align=align or type.align, allocates=type)

    def offset(self, pointer: Value, by: Value | int, flags: str = "") -> Value:
        """A pointer so many bytes further on."""
        type = pointer.type
        return self.op("ptradd", type, pointer, self._value(by, type.index_type), flags=flags)

    def intrinsic(self, name: str, type: Type, *operands: Value | int) -> Instruction:
        """``name`` has no ``llvm.`` and no type suffixes. A number is an ``i32``."""
        values = [self._value(operand, I32) for operand in operands]
        return self.function.create(self.before, "intrinsic", type, values, intrinsic=name)

    def assembly(self, template: str, constraints: str, type: Type, *operands: Value) -> Instruction:
        """Inline assembly with no effect but its result, unless it has none or clobbers ``~{memory}``."""
        return self.function.create(self.before, "asm", type, operands, assembly=(template, constraints))

    def copy(self, instruction: Instruction, operands: Sequence[Value] | None = None) -> Instruction:
        """The same operation with all its attributes, perhaps on other operands."""
        return instruction.copy(self.before, instruction.operands if operands is None else operands)

    def phi(self, type: Type, block: Block) -> Instruction:
        """A phi whose operands are poison until ``set_incoming`` gives them."""
        operands = [self.function.poison(type)] * len(block.predecessors)
        return self.function.create(block.first, "phi", type, operands)

    def branch(self, condition: Value) -> tuple[Builder, Builder]:
        """Splits the block here into an if and an else, which meet again. Returns a builder for each."""
        head = self.before.block
        tail = self.before.split_block()
        arms = self.function.add_block(), self.function.add_block()
        for arm in arms:
            arm.jump(tail)
        head.branch(condition, *arms)
        return Builder(arms[0].terminator), Builder(arms[1].terminator)
