"""Creates instructions from Python. Each one is checked as it is made."""

from __future__ import annotations

from collections.abc import Sequence

from ._core import Block, Instruction, Type, Value

VOID = Type.void()
I1, I8, I16, I32, I64 = (Type.integer(bits) for bits in (1, 8, 16, 32, 64))
F16, BF16, F32, F64 = (Type.floating(name) for name in ("half", "bfloat", "float", "double"))


class Builder:
    """Builds in front of an instruction, with its place in the source.

    The second operand of arithmetic, and an index, may be a plain number. ``flags`` are spelled as in LLVM and
    separated by spaces: ``"nuw nsw"``.
    """

    __slots__ = ("before", "function")

    def __init__(self, before: Instruction) -> None:
        self.before = before
        self.function = before.function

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

    def op(self, opcode: str, type: Type, *operands: Value, flags: str = "") -> Instruction:
        """Any operation that needs only operands, such as ``op("fma", F32, a, b, c)``."""
        return self.function.create(self.before, opcode, type, operands, flags)

    def binary(self, opcode: str, left: Value, right: Value | float, flags: str = "") -> Instruction:
        type = left.type
        return self.function.create(self.before, opcode, type, (left, self._value(right, type)), flags)

    def add(self, left: Value, right: Value | int, flags: str = "") -> Instruction:
        return self.binary("add", left, right, flags)

    def sub(self, left: Value, right: Value | int, flags: str = "") -> Instruction:
        return self.binary("sub", left, right, flags)

    def mul(self, left: Value, right: Value | int, flags: str = "") -> Instruction:
        return self.binary("mul", left, right, flags)

    def shl(self, left: Value, right: Value | int, flags: str = "") -> Value:
        return left if right == 0 else self.binary("shl", left, right, flags)

    def lshr(self, left: Value, right: Value | int, flags: str = "") -> Value:
        return left if right == 0 else self.binary("lshr", left, right, flags)

    def and_(self, left: Value, right: Value | int) -> Instruction:
        return self.binary("and", left, right)

    def or_(self, left: Value, right: Value | int, flags: str = "") -> Instruction:
        return self.binary("or", left, right, flags)

    def xor(self, left: Value, right: Value | int) -> Instruction:
        return self.binary("xor", left, right)

    def compare(self, predicate: str, left: Value, right: Value | float) -> Instruction:
        """An ``fcmp`` of floats, or else an ``icmp``."""
        type = left.type
        opcode = "fcmp" if type.scalar.is_float else "icmp"
        operands = (left, self._value(right, type))
        return self.function.create(self.before, opcode, type.with_scalar(I1), operands, predicate=predicate)

    def select(self, condition: Value, if_true: Value, if_false: Value | float) -> Instruction:
        type = if_true.type
        return self.op("select", type, condition, if_true, self._value(if_false, type))

    def freeze(self, value: Value) -> Instruction:
        return self.op("freeze", value.type, value)

    def cast(self, opcode: str, value: Value, type: Type) -> Value:
        """The value itself if it has the type already."""
        return value if value.type == type else self.op(opcode, type, value)

    def resize(self, value: Value, type: Type, *, signed: bool = False) -> Value:
        """Truncates or extends an integer."""
        return self.cast("trunc" if type.bits < value.type.bits else "sext" if signed else "zext", value, type)

    def extract(self, whole: Value, index: Value | int) -> Instruction:
        """An element of a vector, or a member of an array or a struct."""
        type = whole.type
        if isinstance(index, int) and type.is_aggregate:
            return self.function.create(self.before, "extractvalue", type.member(index)[0], (whole,), index=index)
        return self.op("extractelement", type.scalar, whole, self._value(index, I32))

    def insert(self, whole: Value, part: Value, index: Value | int) -> Instruction:
        type = whole.type
        if isinstance(index, int) and type.is_aggregate:
            return self.function.create(self.before, "insertvalue", type, (whole, part), index=index)
        return self.op("insertelement", type, whole, part, self._value(index, I32))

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

    def load(self, type: Type, pointer: Value, align: int | None = None) -> Instruction:
        return self.function.create(self.before, "load", type, (pointer,), align=align or type.align)

    def store(self, pointer: Value, value: Value, align: int | None = None) -> Instruction:
        return self.function.create(self.before, "store", VOID, (pointer, value), align=align or value.type.align)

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
