"""The bytes of a promoted array, held in vectors of dwords: the loads and stores that replace memory's."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from ..ir import F32, I1, I32, Builder, Instruction, Type, Value
from ..records import NamedTuple
from . import private_objects as objects

_DWORD_TYPES = I32, F32


class Place(NamedTuple):
    """The byte offset ``variable + constant``, which is ``residue`` modulo ``step``."""

    variable: Value | None
    constant: int
    residue: int
    step: int


#: A vector, and which of its elements.
_Element = tuple[Instruction, "Value | int"]


class _Among(NamedTuple):
    """One of a few dwords. An ``i1`` picks the first if it is true, and an ``i32`` picks by position."""

    dwords: Sequence[int]
    selector: Value


#: A dword, and where the wanted bits start in it.
_Slot = tuple["_Element | _Among", "Value | int"]


def _plus(builder: Builder, value: Value, constant: int) -> Value:
    return builder.add(value, constant % (1 << 32)) if constant else value


class RegisterArray:
    """Dword ``d`` is element ``d // planes`` of vector ``d % planes``. Each vector is a variable, for ``promote``."""

    def __init__(self, builder: Builder, size: int, step: int, has_small_parts: bool) -> None:
        self.dwords = -(-size // 4)
        count = min(max(step // 4, 1), 1 << (self.dwords - 1).bit_length())
        self.function = builder.function
        rows = -(-self.dwords // count)
        self.type = objects.dword_tuple(rows)
        self.planes = [builder.alloca(self.type) for _ in range(count)]
        self.elements: list[_Element] = [(plane, row) for row in range(rows) for plane in self.planes]
        if has_small_parts:
            # Merging bytes into a poison dword would poison them too.
            for plane in self.planes:
                builder.store(plane, self.function.constant(self.type, 0))

    def _slot(self, builder: Builder, place: Place, byte: int) -> _Slot:
        """``byte`` counts from the multiple of the step that lies at or below the place."""
        variable, constant, residue, step = place
        shift = byte % 4 * 8
        if variable is None:
            return self.elements[byte // 4], shift
        if step < 4:
            offset = _plus(builder, variable, constant - residue + byte)
            return (self.planes[0], builder.lshr(offset, 2)), builder.shl(builder.and_(offset, 3), 3)
        if variable.opcode == "select":
            condition, *arms = variable.operands
            known = [arm.signed_constant for arm in arms]
            dwords = [(arm + constant - residue + byte) // 4 for arm in known if arm is not None]
            if len(dwords) == 2 and dwords[0] != dwords[1] and all(0 <= dword < self.dwords for dword in dwords):
                return _Among(dwords, condition), shift
        # All parts of a row share its number, and with it the comparisons that pick it.
        row = builder.lshr(_plus(builder, variable, constant - residue), step.bit_length() - 1)
        candidates = range(byte // 4, self.dwords, step // 4)
        if step != 4 * len(self.planes) and candidates:
            return _Among(candidates, row), shift
        return (self.planes[byte // 4 % len(self.planes)], _plus(builder, row, byte // step)), shift

    def _read(self, builder: Builder, dword: _Element | _Among) -> Value:
        if not isinstance(dword, _Among):
            plane, row = dword
            vector = builder.load(self.type, plane)
            return builder.extract(vector, row) if self.type.is_vector else vector
        values = [self._read(builder, self.elements[each]) for each in dword.dwords]
        if dword.selector.type == I1:
            return builder.select(dword.selector, *values)
        return builder.extract(builder.build(Type.vector(I32, len(values)), values), dword.selector)

    def _write(self, builder: Builder, dword: _Element | _Among, value: Value) -> None:
        if not isinstance(dword, _Among):
            plane, row = dword
            if self.type.is_vector:
                value = builder.insert(builder.load(self.type, plane), value, row)
            builder.store(plane, value)
            return
        for position, number in enumerate(dword.dwords):
            element = self.elements[number]
            old = self._read(builder, element)
            if dword.selector.type == I1:
                new = builder.select(dword.selector, *((old, value) if position else (value, old)))
            else:
                new = builder.select(builder.compare("eq", dword.selector, position), value, old)
            self._write(builder, element, new)

    @staticmethod
    def _pieces(start: int, size: int) -> list[tuple[int, int]]:
        """The first byte and the length of what lies in each dword."""
        edges = [start, *range(start // 4 * 4 + 4, start + size, 4), start + size]
        return [(edge, following - edge) for edge, following in pairwise(edges)]

    def load(self, builder: Builder, place: Place, type: Type) -> Value:
        if type in _DWORD_TYPES and place.residue % 4 == 0:
            return builder.cast("bitcast", self._read(builder, self._slot(builder, place, place.residue)[0]), type)

        def load_part(part: Type, start: int) -> Value:
            if start % 4 == 0 and part.bits % 32 == 0:
                slots = [self._slot(builder, place, byte) for byte in range(start, start + part.size, 4)]
                return objects.from_dwords(builder, [self._read(builder, dword) for dword, _ in slots], part)
            integer, pieces = Type.integer(8 * part.size), []
            for byte, length in self._pieces(start, part.size):
                dword, shift = self._slot(builder, place, byte)
                piece = builder.resize(builder.lshr(self._read(builder, dword), shift), Type.integer(8 * length))
                pieces.append(builder.shl(builder.resize(piece, integer), 8 * (byte - start)))
            bits = pieces[0]
            for piece in pieces[1:]:
                bits = builder.or_(bits, piece, "disjoint")
            return objects.from_bits(builder, builder.resize(bits, Type.integer(part.bits)), part)

        return objects.load_parts(builder, type, place.residue, load_part)

    def store(self, builder: Builder, place: Place, value: Value) -> None:
        if value.type in _DWORD_TYPES and place.residue % 4 == 0:
            value = builder.cast("bitcast", value, I32)
            self._write(builder, self._slot(builder, place, place.residue)[0], value)
            return
        for part, start in objects.split_parts(builder, value, place.residue):
            type = part.type
            if start % 4 == 0 and type.bits % 32 == 0:
                for index, dword in enumerate(objects.to_dwords(builder, part)):
                    self._write(builder, self._slot(builder, place, start + 4 * index)[0], dword)
                continue
            bits = objects.to_bits(builder, builder.freeze(part), Type.integer(type.bits))
            bits = builder.resize(bits, Type.integer(8 * type.size))
            for byte, length in self._pieces(start, type.size):
                piece = builder.resize(builder.lshr(bits, 8 * (byte - start)), Type.integer(8 * length))
                self._merge(builder, self._slot(builder, place, byte), builder.resize(piece, I32), length)

    def _merge(self, builder: Builder, slot: _Slot, piece: Value, length: int) -> None:
        dword, shift = slot
        mask = builder.shl(self.function.constant(I32, (1 << 8 * length) - 1), shift)
        kept = builder.and_(self._read(builder, dword), builder.xor(mask, -1))
        self._write(builder, dword, builder.or_(kept, builder.shl(piece, shift)))
