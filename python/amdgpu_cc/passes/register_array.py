"""The bytes of a promoted array, held in vectors of dwords: the loads and stores that replace memory's."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

from ..ir import I32, Builder, Instruction, Type, Value
from . import private_objects as objects


class Place(NamedTuple):
    """A byte offset: ``residue`` if ``value`` is None, and else ``value``, which is ``residue`` modulo ``step``."""

    value: Value | None
    residue: int
    step: int


class _Slot(NamedTuple):
    plane: Instruction
    row: Value | int
    #: Where the wanted bits start in the dword.
    shift: Value | int


class RegisterArray:
    """Dword ``d`` is element ``d // planes`` of vector ``d % planes``. Each vector is a variable, for ``promote``."""

    def __init__(self, variable: Instruction, size: int, step: int, has_small_parts: bool) -> None:
        builder, dwords = Builder(variable), -(-size // 4)
        count = min(max(step // 4, 1), 1 << (dwords - 1).bit_length())
        self.function = variable.function
        self.type = objects.dword_tuple(-(-dwords // count))
        self.planes = [builder.alloca(self.type) for _ in range(count)]
        if has_small_parts:
            # Merging bytes into a poison dword would poison them too.
            for plane in self.planes:
                builder.store(plane, self.function.constant(self.type, 0))

    def _slot(self, builder: Builder, place: Place, byte: int) -> _Slot:
        """``byte`` counts from the multiple of the step that lies at or below the place."""
        row_bytes = 4 * len(self.planes)
        plane, shift = self.planes[byte // 4 % len(self.planes)], byte % 4 * 8
        if place.value is None:
            return _Slot(plane, byte // row_bytes, shift)
        if place.step < 4:
            offset = builder.add(place.value, byte - place.residue) if byte != place.residue else place.value
            return _Slot(plane, builder.lshr(offset, 2), builder.shl(builder.and_(offset, 3), 3))
        row = builder.lshr(place.value, row_bytes.bit_length() - 1)
        further = byte // row_bytes - place.residue // row_bytes
        return _Slot(plane, builder.add(row, further) if further else row, shift)

    def _read(self, builder: Builder, slot: _Slot) -> Value:
        vector = builder.load(self.type, slot.plane)
        return builder.extract(vector, slot.row) if self.type.is_vector else vector

    def _write(self, builder: Builder, slot: _Slot, dword: Value) -> None:
        if self.type.is_vector:
            dword = builder.insert(builder.load(self.type, slot.plane), dword, slot.row)
        builder.store(slot.plane, dword)

    @staticmethod
    def _pieces(start: int, size: int) -> list[tuple[int, int]]:
        """The first byte and the length of what lies in each dword."""
        edges = [start, *range(start // 4 * 4 + 4, start + size, 4), start + size]
        return [(edge, following - edge) for edge, following in pairwise(edges)]

    def load(self, builder: Builder, place: Place, type: Type) -> Value:
        def load_part(part: Type, start: int) -> Value:
            slots = [
                (self._slot(builder, place, byte), byte, length) for byte, length in self._pieces(start, part.size)
            ]
            if start % 4 == 0 and part.bits % 32 == 0:
                return objects.from_dwords(builder, [self._read(builder, slot) for slot, _, _ in slots], part)
            integer, pieces = Type.integer(8 * part.size), []
            for slot, byte, length in slots:
                piece = builder.resize(builder.lshr(self._read(builder, slot), slot.shift), Type.integer(8 * length))
                pieces.append(builder.shl(builder.resize(piece, integer), 8 * (byte - start)))
            bits = pieces[0]
            for piece in pieces[1:]:
                bits = builder.or_(bits, piece, "disjoint")
            return objects.from_bits(builder, builder.resize(bits, Type.integer(part.bits)), part)

        return objects.load_parts(builder, type, place.residue, load_part)

    def store(self, builder: Builder, place: Place, value: Value) -> None:
        for part, start in objects.split_parts(builder, value, place.residue):
            type = part.type
            if start % 4 == 0 and type.bits % 32 == 0:
                for index, dword in enumerate(objects.to_dwords(builder, part)):
                    self._write(builder, self._slot(builder, place, start + 4 * index), dword)
                continue
            bits = objects.to_bits(builder, builder.freeze(part), Type.integer(type.bits))
            bits = builder.resize(bits, Type.integer(8 * type.size))
            for byte, length in self._pieces(start, type.size):
                piece = builder.resize(builder.lshr(bits, 8 * (byte - start)), Type.integer(8 * length))
                self._merge(builder, self._slot(builder, place, byte), builder.resize(piece, I32), length)

    def _merge(self, builder: Builder, slot: _Slot, piece: Value, length: int) -> None:
        mask = builder.shl(self.function.constant(I32, (1 << 8 * length) - 1), slot.shift)
        kept = builder.and_(self._read(builder, slot), builder.xor(mask, -1))
        self._write(builder, slot, builder.or_(kept, builder.shl(piece, slot.shift)))
