"""Moves the uniform part of a buffer access's offset to ``soffset``, and its constant part to the instruction.

The hardware wraps ``voffset + offset`` at 32 bits and then adds ``soffset`` without wrapping. So a sum may be taken
apart only if it does not wrap as an unsigned number.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..ir import I32, Builder, Function, Instruction, Match, Value
from ..records import NamedTuple
from .buffer_descriptors import Descriptor, describe
from .optimizations import ASSUME_NO_WRAP

_LIMIT = 1 << 32
_MAX_DEPTH = 8
_SCALAR_LOADS = ("amdgcn.raw.buffer.load", "amdgcn.raw.ptr.buffer.load")
_LEAVES_LOOP = "its addend is uniform only inside a loop"
_MAY_WRAP = "its add may wrap as an unsigned number"


class Sum(NamedTuple):
    """An offset as terms that add up without wrapping. Each is a value and the bits that it is shifted by."""

    divergent: tuple[Value, int] | None
    uniform: list[tuple[Value, int]]
    constant: int


class Mask(NamedTuple):
    """A ``select`` that gives some lanes a constant offset, and the others its operand ``live``."""

    select: Instruction
    live: int
    offset: int


class Plan(NamedTuple):
    access: Instruction
    #: Which operand is ``voffset``. The descriptor comes before it, and ``soffset`` and the cache bits after it.
    position: int
    sum: Sum
    mask: Mask | None = None
    is_scalar_load: bool = False


def _bound(value: Value, shift: int) -> int:
    """The most that a value can be once it is shifted and cut to 32 bits."""
    exact = value.unsigned_range[1] << shift
    return exact if exact < _LIMIT else (_bits(value) << shift) % _LIMIT


def _bits(value: Value) -> int:
    """Those that may be set."""
    return ~value.known_bits[0] % _LIMIT


def _only_makes_offsets(add: Instruction) -> bool:
    """Whether an add may go once the offsets no longer need it. A comparison, or a sum of its own, would keep it."""
    return add.use_count == 1 or all(user.opcode == "shl" for user in add.users)


class Planner:
    def __init__(self, function: Function) -> None:
        self.processor = function.target.processor
        self.assumes_no_wrap: bool = function.option(ASSUME_NO_WRAP)
        self.max_immediate: int = self.processor.pick(gfx9=(1 << 12) - 1, gfx12=(1 << 23) - 1)
        self.swizzle_bit: int = self.processor.pick(gfx9=1 << 3, gfx12=1 << 6)
        self.descriptors: dict[Value, Descriptor] = {}

    def _cannot_wrap(self, add: Instruction, left: Value, right: Value, shift: int, keeps_bits: bool) -> bool:
        """Whether the two sides, each shifted, add up within 32 bits. ``keeps_bits``: the shifted sum lost none."""
        flags = add.flags
        if "disjoint" in flags or (keeps_bits and "nuw" in flags):
            return True
        if self.assumes_no_wrap and not shift:
            return (left.signed_constant or 0) >= 0 and (right.signed_constant or 0) >= 0
        return _bound(left, shift) + _bound(right, shift) < _LIMIT

    def _split(self, offset: Value, access: Instruction, is_masked: bool) -> tuple[list[Sum], str | None]:
        """Peels uniform addends off a divergent offset. Gives the sum after each, and what stopped it."""
        rest, shift, keeps_bits = offset, 0, True
        sums: list[Sum] = []
        uniform: list[tuple[Value, int]] = []
        constant, stays = 0, False
        for _ in range(_MAX_DEPTH):
            opcode = rest.opcode
            if opcode not in ("add", "or", "shl"):
                break
            assert isinstance(rest, Instruction)
            left, right = rest.operands
            number, flags = right.constant, rest.flags
            if opcode == "shl":
                if number is None or shift + number >= 32:
                    break
                shift += number
                keeps_bits = (keeps_bits and "nuw" in flags) or left.unsigned_range[1] << shift < _LIMIT
                rest = left
                continue
            if opcode == "or" and "disjoint" not in flags and _bits(left) & _bits(right):
                break
            if number is None and not right.is_uniform_at(access):
                left, right = right, left
                if not right.is_uniform_at(access):
                    return sums, _LEAVES_LOOP if left.is_uniform or right.is_uniform else "both addends are divergent"
                number = right.constant
            if opcode == "add" and not self._cannot_wrap(rest, left, right, shift, keeps_bits):
                return sums, _MAY_WRAP
            # Going past an add that stays can still free the offset's own register, or save its shift.
            stays = stays or not _only_makes_offsets(rest)
            if stays and (sums or is_masked or shift) and not (shift and number is not None):
                return sums, "its add is needed anyway"
            if number is not None:
                constant += (number << shift) % _LIMIT
            else:
                uniform = [*uniform, (right, shift)]
            keeps_bits = keeps_bits and (opcode == "or" or not shift or "nuw" in flags)
            rest = left
            sums.append(Sum((rest, shift), uniform, constant))
        return sums, None

    def _split_uniform(self, offset: Value) -> Sum:
        if (number := offset.constant) is not None:
            return Sum(None, [], number)
        if isinstance(offset, Instruction) and offset.opcode in ("add", "or"):
            left, right = offset.operands
            number = right.constant
            is_sum = offset.opcode == "add" or "disjoint" in offset.flags
            if number and number <= self.max_immediate and is_sum and self._cannot_wrap(offset, left, right, 0, True):
                return Sum(None, [(left, 0)], number)
        return Sum(None, [(offset, 0)], 0)

    def _can_load_as_scalar(self, access: Instruction, operands: list[Value], descriptor: Descriptor) -> bool:
        """A scalar load ignores the low two bits of its address, and checks only where each dword starts."""
        if access.intrinsic not in _SCALAR_LOADS or descriptor.size is None or not descriptor.is_bound:
            return False
        resource, voffset, soffset, cache_bits = operands
        size, end = access.type.size, voffset.unsigned_range[1] + soffset.unsigned_range[1] + access.type.size
        return (
            size in (4, 8, 16)
            and cache_bits.constant == 0
            and end <= _LIMIT
            and all(offset.known_bits[0] % size == size - 1 for offset in (voffset, soffset))
            and (descriptor.size.zeros & 3 == 3 or end <= descriptor.size.ones)
            and _is_dword_aligned(descriptor.base)
            and resource.is_uniform_at(access)
            and soffset.is_uniform_at(access)
            and access.reads_unwritten_memory
        )

    def plan(self, access: Instruction) -> Plan | str | None:
        operands = access.operands
        index = len(operands) - 3
        if index < 1 or operands[index].type != I32 or operands[index + 1].type != I32:
            return None  # Lowering refuses it.
        resource, voffset, soffset, cache_bits = operands[-4:]
        mask, reason, is_uniform = None, None, voffset.is_uniform_at(access)
        if is_uniform:
            sums = [self._split_uniform(voffset)]
        else:
            mask = _find_mask(voffset)
            sums, reason = self._split(mask.select.operand(mask.live) if mask else voffset, access, mask is not None)
            if not sums:
                return reason
        descriptor = self.descriptors.get(resource) or self.descriptors.setdefault(
            resource, describe(resource, self.processor)
        )
        if descriptor.is_swizzled or (cache_bits.constant or 0) & self.swizzle_bit:
            return "the buffer is swizzled"
        if is_uniform and self._can_load_as_scalar(access, operands, descriptor):
            return Plan(access, index, Sum(None, [], 0), is_scalar_load=True)
        for terms in reversed(sums):
            needs_soffset = terms.uniform or terms.constant > self.max_immediate
            if not (needs_soffset or mask or (terms.divergent and terms.divergent[1])):
                break  # Selection folds a plain constant by itself.
            reason = self._soffset_obstacle(access, soffset, terms, descriptor) if needs_soffset else None
            if not reason and mask and not self._stays_out_of_range(mask, terms, descriptor):
                reason = "its masked lanes are not proved to stay out of range"
            if not reason and terms.constant < _LIMIT:
                return Plan(access, index, terms, mask)
        return reason

    def _soffset_obstacle(self, access: Instruction, soffset: Value, terms: Sum, descriptor: Descriptor) -> str | None:
        if not (descriptor.checks_all_offsets_alike or self.assumes_no_wrap):
            return "its descriptor may have OOB_SELECT 0, whose range check leaves soffset out"
        if soffset.constant == 0:
            return None
        if not soffset.is_uniform_at(access):
            return "its soffset is divergent"
        most = soffset.unsigned_range[1] + terms.constant + sum(_bound(*term) for term in terms.uniform)
        return None if most < _LIMIT or self.assumes_no_wrap else "the add to the soffset in use may wrap"

    def _stays_out_of_range(self, mask: Mask, terms: Sum, descriptor: Descriptor) -> bool:
        size = descriptor.max_size
        return size is not None and size <= mask.offset < _LIMIT - (terms.constant & self.max_immediate)


def _is_dword_aligned(base: Value | None) -> bool:
    """A buffer that is read in aligned dwords is taken to start at one, unless the IR itself moves its base."""
    while base is not None and base.opcode in ("ptradd", "addrspacecast"):
        if base.opcode == "ptradd" and base.operand(1).known_bits[0] & 3 != 3:
            return False
        base = base.operand(0)
    return (
        base is None
        or base.opcode == "param"
        or (base.type.is_pointer and base.type.bits <= 64 and base.known_bits[0] & 3 == 3)
    )


def _find_mask(offset: Value) -> Mask | None:
    if isinstance(offset, Instruction) and offset.opcode == "select":
        for masked in (2, 1):
            if (number := offset.operand(masked).constant) is not None:
                return Mask(offset, 3 - masked, number)
    return None


def _shifted(value: Value, shift: int, near: Instruction) -> Value:
    """Outside the loop if the value is."""
    if not shift:
        return value
    depth = value.block.loop_depth if isinstance(value, Instruction) else 0
    return (Builder.after(value) if depth < near.block.loop_depth else Builder(near)).shl(value, shift)


def _total(builder: Builder, addends: Sequence[Value]) -> Value:
    total = addends[0]
    for addend in addends[1:]:
        total = addend if total.constant == 0 else total if addend.constant == 0 else builder.add(total, addend)
    return total


def _sink(plan: Plan, max_immediate: int) -> str:
    access, index, terms, mask, _ = plan
    function, builder = access.function, Builder(access)
    old, soffset = access.operand(index), access.operand(index + 1)
    immediate = terms.constant & max_immediate
    voffset = function.constant(I32, immediate)
    if terms.divergent:
        whole = mask.select.operand(mask.live) if mask else old
        assert isinstance(whole, Instruction)
        voffset = _shifted(*terms.divergent, whole)
        if mask:
            arms = mask.select.operands
            arms[mask.live] = voffset
            voffset = Builder(mask.select).copy(mask.select, arms)
        if immediate:
            voffset = builder.add(voffset, immediate, "nuw")
    addends = [_shifted(*term, access) for term in terms.uniform]
    access.set_operand(index, voffset)
    access.set_operand(
        index + 1, _total(builder, [*addends, soffset, function.constant(I32, terms.constant - immediate)])
    )
    if not terms.divergent:
        return "moved a wholly uniform offset to soffset"
    moved = ["a uniform addend to soffset"] if addends or terms.constant > immediate else []
    return "moved " + " and ".join(
        [*moved, f"{immediate} to the instruction's offset"] if immediate or not moved else moved
    )


def _load_as_scalar(load: Instruction) -> None:
    builder = Builder(load)
    resource, voffset, soffset, cache_bits = load.operands
    offset = _total(builder, [voffset, soffset])
    load.replace(builder.intrinsic("amdgcn.s.buffer.load", load.type, resource, offset, cache_bits))


def sink_buffer_offsets(function: Function, matches: Sequence[Match]) -> None:
    # All is decided before the first edit, so that the analyses are computed once.
    planner, plans = Planner(function), []
    for match in matches:
        plan = planner.plan(match.instruction)
        if isinstance(plan, str):
            function.remark(match.instruction, f"left a buffer offset as it is: {plan}")
        elif plan:
            plans.append(plan)
    for plan in plans:
        if not plan.is_scalar_load:
            function.remark(plan.access, _sink(plan, planner.max_immediate))
    # Last, since other plans may hold these loads' results.
    for plan in plans:
        if plan.is_scalar_load:
            function.remark(plan.access, "made a uniform load of unwritten memory an s_buffer_load")
            _load_as_scalar(plan.access)
