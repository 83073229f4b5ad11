"""Keeps small private arrays with run-time indexes in registers, as SSA vectors of dwords.

Where every run-time offset moves in steps of several dwords, the array is dealt out over that many vectors. An
access to a row of four floats then chooses among the rows, and not among all the floats.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from math import gcd

from ..ir import I8, I32, Builder, Function, Instruction, Match, Type, Value
from ..records import NamedTuple
from ..targets.processors import PROCESSORS, limits
from . import private_objects as objects
from .optimizations import LIMIT, MAX_REGS, VGPR_RATIO
from .register_array import Place, RegisterArray

#: A callee saves the registers past these, which costs the scratch traffic that promotion avoids.
_CALLEE_VGPRS = 32
_LOOP_WEIGHT = 4
_FIXED = 1 << 32
_MAX_GROUP = 8
_PRIVATE = Type.pointer(5)


class Offset(NamedTuple):
    """All that is known of a byte offset: it is ``residue`` plus a multiple of ``step``, a power of two."""

    residue: int
    step: int

    def plus(self, value: Value) -> Offset:
        zeros, ones = value.known_bits
        unknown = ~(zeros | ones) | self.step
        step = unknown & -unknown
        return Offset((self.residue + ones) % step, step)

    def either(self, other: Offset) -> Offset:
        step = gcd(self.step, other.step, self.residue - other.residue)
        return Offset(self.residue % step, step)


class Group(NamedTuple):
    """Objects that one pointer may lead to. They are promoted as one array, which has gaps that cost nothing."""

    starts: dict[Instruction, int]
    size: int
    dwords: int
    uses: objects.Uses


#: An instruction, one of its pointers, and the type that it moves.
Access = tuple[Instruction, Value, Type]


def _find_offsets(group: Group) -> dict[Value, Offset]:
    """A step only ever shrinks, so pointers that go round a loop settle."""
    offsets: dict[Value, Offset] = {}
    pointers = group.uses.pointers
    pending = list(pointers)
    has_merges = max(map(len, pointers.values())) > 1
    for pointer in pending:
        offset = None
        for source in pointers[pointer]:
            if known := offsets.get(source):
                offset = offset.either(known) if offset else known
        if not offset:
            offset = Offset(group.starts[pointer], _FIXED)
        elif pointer.opcode == "ptradd":
            offset = offset.plus(pointer.operand(1))
        previous = offsets.get(pointer)
        offsets[pointer] = offset.either(previous) if previous else offset
        if previous and previous != offsets[pointer]:
            pending += (user for user in pointer.users if user in pointers)
        elif has_merges and not previous:
            pending += (user for user in pointer.users if user in offsets)
    return offsets


def _copied_type(size: int) -> Type:
    return Type.vector(I8, size) if size % 4 else objects.dword_tuple(size // 4)


def _find_accesses(uses: objects.Uses, size: int) -> list[Access] | str:
    for pointer, source in uses.strangers:
        if source.opcode != "undef":
            return f"a {pointer.opcode} mixes its address with one that is no other small array's"
    accesses: list[Access] = []
    for user in uses.users:
        opcode, operands = user.opcode, user.operands
        if opcode == "load" and user.is_plain:
            accesses.append((user, operands[0], user.type))
        elif opcode == "store" and user.is_plain and operands[1] not in uses.pointers:
            accesses.append((user, operands[0], operands[1].type))
        elif opcode in objects.MEMORY_INTRINSICS:
            length = operands[2].constant
            if not user.is_plain or not length or length > size:
                return f"a {opcode} is volatile, or its length is not a constant within the object"
            accesses += ((user, side, _copied_type(length)) for side in operands[:2] if side in uses.pointers)
        elif opcode != "icmp" or not all(operand in uses.pointers for operand in operands):
            return objects.why_not_plain(user)
    return accesses


def _shapes(accesses: list[Access], offsets: dict[Value, Offset]) -> dict[tuple[Type, Offset], None]:
    """What is moved where, each once."""
    return {(type, offsets[pointer]): None for _, pointer, type in accesses}


def _misplacement(type: Type, offset: Offset, size: int) -> str | None:
    if type.size > size or (offset.step == _FIXED and offset.residue + type.size > size):
        return "an access lies outside it"
    if offset.step == _FIXED:
        return None
    for part, start in objects.parts(type, offset.residue):
        unit = min(part.size, 4)
        if unit == 3 or (part.size % unit) or gcd(offset.step, start) % unit:
            return f"a run-time byte offset may fall inside an element: it is not proved a multiple of {unit}"
    return None


def _expand(intrinsic: Instruction, type: Type) -> None:
    """One load before one store, which suits overlapping moves too."""
    builder = Builder(intrinsic)
    destination, source, _ = intrinsic.operands
    if intrinsic.opcode == "memset":
        fill = source if type.scalar == I8 else builder.mul(builder.resize(source, I32), 0x01010101)
        value = builder.build(type, [fill] * type.count) if type.is_vector else fill
    else:
        value = builder.load(type, source, intrinsic.source_align)
    builder.store(destination, value, intrinsic.align)
    intrinsic.erase()


def _whole(builder: Builder, place: Place) -> Value:
    constant = builder.function.constant(I32, place.constant % _FIXED)
    return constant if place.variable is None else builder.add(place.variable, constant)


def _build_places(uses: objects.Uses, offsets: dict[Value, Offset]) -> dict[Value, Place]:
    """The byte offset of each pointer. Phis and selects get their operands last, since those may come later."""
    places: dict[Value, Place] = {}
    merges = []
    for pointer in uses.pointers:
        offset = offsets[pointer]
        if offset.step == _FIXED:
            places[pointer] = Place(None, offset.residue, *offset)
            continue
        builder, opcode = Builder(pointer), pointer.opcode
        variable: Value | None
        if opcode in ("phi", "select"):
            zero = pointer.function.constant(I32, 0)
            merge = builder.phi(I32, pointer.block) if opcode == "phi" else builder.select(pointer.operand(0), zero, 0)
            merges.append((pointer, merge))
            variable, constant = merge, 0
        else:
            variable, constant, _, _ = places[pointer.operand(0)]
            number = pointer.operand(1).signed_constant if opcode == "ptradd" else 0
            if number is None:
                distance = builder.resize(pointer.operand(1), I32, signed=True)
                variable = distance if variable is None else builder.add(distance, variable)
            constant += number or 0
        places[pointer] = Place(variable, constant, *offset)
    for pointer, merge in merges:
        for index, operand in enumerate(pointer.operands):
            if operand in places:
                merge.set_operand(index, _whole(Builder.after(operand), places[operand]))
    return places


def _rewrite(uses: objects.Uses, accesses: list[Access], offsets: dict[Value, Offset], size: int) -> list[Instruction]:
    step, has_small_parts = _FIXED, False
    for type, offset in _shapes(accesses, offsets):
        step = min(step, offset.step)
        for part, start in objects.parts(type, offset.residue):
            has_small_parts |= bool(part.bits % 32 or start % 4)
    array = RegisterArray(Builder(next(iter(uses.pointers)).function.entry.first), size, step, has_small_parts)
    places = _build_places(uses, offsets)
    results: dict[Instruction, Value] = {}
    for user in uses.users:
        builder, opcode, operands = Builder(user), user.opcode, user.operands
        if opcode == "icmp":
            results[user] = builder.compare(user.predicate, *(_whole(builder, places[side]) for side in operands))
            continue
        place = places[operands[0]]
        if opcode == "load":
            results[user] = array.load(builder, place, user.type)
        else:
            array.store(builder, place, operands[1])
            user.erase()
    # Only now, since a place may be an offset that was loaded from the array itself.
    for user, result in results.items():
        user.replace(result)
    objects.erase_pointers(uses)
    return array.planes


def _promote(group: Group) -> list[Instruction] | str:
    """Returns the vectors that stand for it, or why not, with nothing changed."""
    uses, size = group.uses, group.size
    accesses = _find_accesses(uses, size)
    if isinstance(accesses, str):
        return accesses
    offsets = _find_offsets(group)
    for type, offset in _shapes(accesses, offsets):
        if reason := _misplacement(type, offset, size):
            return reason
    intrinsics = {user: type for user, _, type in accesses if user.opcode in objects.MEMORY_INTRINSICS}
    for intrinsic, type in intrinsics.items():
        _expand(intrinsic, type)
    if intrinsics:
        uses = objects.find_uses(*group.starts)
        accesses = [
            (user, user.operand(0), objects.accessed_type(user)) for user in uses.users if user.opcode != "icmp"
        ]
    return _rewrite(uses, accesses, offsets, size)


def _setting(function: Function, name: str) -> int:
    """A function's attribute overrides the option of the same name."""
    text = function.attribute(name) or ""
    return int(text) if text.isdecimal() else int(function.option(name))


@cache
def _register_file(processor: str, wave_size: int) -> tuple[int, int, int]:
    """Its size, its granule, and the most that one wave can name."""
    limit = limits(PROCESSORS[processor], wave_size)
    return limit["vgpr_file"], limit["vgpr_granule"], limit["vgprs"] + limit["agprs"]


def _available_vgprs(function: Function) -> int:
    """What a wave may have if the largest workgroup is to fit, with the fewest waves that the function asks for."""
    if not function.is_kernel:
        return _CALLEE_VGPRS
    target = function.target
    size, granule, most = _register_file(target.processor.name, target.wave_size)
    simds = 2 if target.cumode and target.processor.has("cumode") else 4
    asked = (function.attribute("amdgpu-waves-per-eu") or "").partition(",")[0]
    waves = max(
        -(-function.max_workgroup_size // (target.wave_size * simds)), int(asked) if asked.isdecimal() else 1, 1
    )
    return int(min(size // waves // granule * granule, most))


def _budget(function: Function) -> int:
    """In dwords. Objects in the register file come first."""
    total = function.option(LIMIT) // 4 or _available_vgprs(function)
    frame = function.attribute(objects.FRAME_SIZE) or ""
    return int(total // max(_setting(function, VGPR_RATIO), 1) - (int(frame) // 4 if frame.isdecimal() else 0))


def _is_fixed(variable: Value) -> bool:
    return (
        isinstance(variable, Instruction)
        and variable.opcode == "alloca"
        and variable.type == _PRIVATE
        and variable.block == variable.function.entry
        and bool(variable.allocated_size)
    )


def _partners(uses: objects.Uses) -> list[Instruction]:
    """Other objects whose addresses meet these in a select or a phi."""
    pending = list({source: None for _, source in uses.strangers})
    others = dict.fromkeys([*uses.pointers, *pending])
    partners = []
    for pointer in pending:
        if not isinstance(pointer, Instruction):
            continue
        if _is_fixed(pointer):
            partners.append(pointer)
        elif pointer.opcode in objects.DERIVATIONS:
            fresh = [source for source in objects.sources(pointer) if source not in others]
            others.update(dict.fromkeys(fresh))
            pending += dict.fromkeys(fresh)
    return partners


def _gather(variable: Instruction) -> Group:
    members, uses = [variable], objects.find_uses(variable)
    while uses.strangers and len(members) < _MAX_GROUP and (partners := _partners(uses)):
        members += partners
        uses = objects.find_uses(*members)
    if len(members) == 1:
        size = variable.allocated_size or 0
        return Group({variable: 0}, size, -(-size // 4), uses)
    # Largest first, each at a multiple of its size rounded up to a power of two: choosing among them takes long steps.
    sizes = {member: member.allocated_size or 0 for member in members}
    starts: dict[Instruction, int] = {}
    start = end = 0
    for member in sorted(members, key=lambda member: -sizes[member]):
        starts[member], end = start, start + sizes[member]
        start += max(1 << (sizes[member] - 1).bit_length(), 4)
    return Group(starts, end, sum(-(-size // 4) for size in sizes.values()), uses)


def _importance(group: Group) -> int:
    return sum(1 + _LOOP_WEIGHT * user.block.loop_depth for user in group.uses.users)


def _find_groups(function: Function, matches: Sequence[Match], max_dwords: int) -> list[Group]:
    groups: list[Group] = []
    grouped: set[Instruction] = set()
    for match in matches:
        variable = match.instruction
        if variable in grouped:
            continue
        if not _is_fixed(variable):
            function.remark(variable, "left an object in scratch: it is empty, or allocated at run time")
            continue
        dwords = -(-(variable.allocated_size or 0) // 4)
        if dwords <= max_dwords:
            group = _gather(variable)
            grouped.update(group.starts)
            dwords = group.dwords
        if dwords <= max_dwords:
            groups.append(group)
        else:
            function.remark(
                variable, f"left {4 * dwords} bytes in scratch: more than {MAX_REGS} ({max_dwords}) registers"
            )
    return sorted(groups, key=_importance, reverse=True) if len(groups) > 1 else groups


def promote_alloca(function: Function, matches: Sequence[Match]) -> None:
    groups = _find_groups(function, matches, _setting(function, MAX_REGS))
    budget = _budget(function) if groups else 0
    vectors: list[Instruction] = []
    for group in groups:
        place = next(iter(group.starts)).location
        subject = f"{4 * group.dwords} bytes" + (f" of {len(group.starts)} objects" if len(group.starts) > 1 else "")
        if group.dwords > budget:
            function.remark(place, f"left {subject} in scratch: {max(budget, 0)} registers of the budget remain")
            continue
        # Promoting one object rewrites its copies to others.
        outcome = _promote(group._replace(uses=objects.find_uses(*group.starts)) if vectors else group)
        if isinstance(outcome, str):
            function.remark(place, f"left {subject} in scratch: {outcome}")
        else:
            budget -= group.dwords
            vectors += outcome
            function.remark(place, f"promoted {subject} to {group.dwords} registers")
    if vectors:
        function.promote(vectors)
