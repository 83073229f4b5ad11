"""VGPRs as memory: objects in address space 13, or annotated ``amdgpu_vgpr``, live in a file of registers.

``amdgpu-vgpr-allocate`` gives each object its place. ``amdgpu-vgpr-frame`` turns its accesses into frame loads and
stores, and after selection ``amdgpu-private-object-vgprs`` turns those into copies.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..ir import I32, VOID, Builder, Function, Instruction, Match, Type, Value
from ..targets.processors import Processor
from . import private_objects as objects

PRIVATE, VGPR = Type.pointer(5), Type.pointer(13)
FRAME_LOAD, FRAME_STORE = "internal.frame.load", "internal.frame.store"
#: All that one instruction can name.
MAX_FILE_BYTES = 4 * 256


def _is_supported(processor: Processor) -> bool:
    return bool(processor.pick(gfx942=True, gfx12=True))


def _file_bytes(variable: Instruction) -> int:
    return -(-(variable.allocated_size or 0) // 4) * 4


def _find_offsets(variable: Instruction, uses: objects.Uses) -> dict[Value, int] | str:
    """The byte offset of each pointer into an object, or why the object does not qualify."""
    size = variable.allocated_size
    if size is None or variable.block != variable.function.entry:
        return "dynamic allocation"
    offsets: dict[Value, int] = {}
    for pointer in uses.pointers:
        if pointer.opcode in ("select", "phi"):
            return f"its address escapes to a {pointer.opcode}"
        distance = pointer.operand(1).signed_constant if pointer.opcode == "ptradd" else 0
        if distance is None:
            return "dynamic index"
        offsets[pointer] = distance + sum(offsets[source] for source in objects.sources(pointer))
    for user in uses.users:
        if obstacle := objects.access_obstacle(user, uses):
            return obstacle
        type, offset = objects.accessed_type(user), offsets[user.operand(0)]
        if not 0 <= offset <= size - type.size:
            return "access outside the object"
        if any(start % 4 or part.bits % 32 for part, start in objects.parts(type, offset)):
            return "sub-dword access"
    return offsets


def _takes_any_pointer(user: Instruction, index: int) -> bool:
    if user.opcode in ("load", "store", "atomicrmw", "cmpxchg"):
        return index == 0
    return user.opcode in ("addrspacecast", "ptrtoint", *objects.MEMORY_INTRINSICS)


def _move_to_scratch(variables: Sequence[Instruction]) -> None:
    """Where a moved pointer meets one from elsewhere, or leaves the function, a cast keeps the types right."""
    uses = objects.find_uses(*variables)
    moved: dict[Value, None] = {pointer: None for pointer in uses.pointers if pointer.type == VGPR}
    for pointer in moved:
        assert isinstance(pointer, Instruction)
        pointer.set_type(PRIVATE)
    for user in (*uses.pointers, *uses.users):
        for index, operand in enumerate(user.operands):
            if _takes_any_pointer(user, index):
                continue
            if user in moved and operand.type == VGPR:
                user.set_operand(index, Builder.after(operand).cast("addrspacecast", operand, PRIVATE), check=False)
            elif user not in moved and operand in moved:
                user.set_operand(index, Builder.after(operand).cast("addrspacecast", operand, VGPR), check=False)
    for pointer in uses.pointers:
        if pointer.opcode == "addrspacecast" and pointer.operand(0).type == pointer.type:
            pointer.replace(pointer.operand(0))


def vgpr_allocate(function: Function, matches: Sequence[Match]) -> None:
    used, refused = 0, []
    for match in matches:
        variable = match.instruction
        size = _file_bytes(variable)
        if not _is_supported(function.target.processor):
            reason = "not supported on this target"
        elif isinstance(offsets := _find_offsets(variable, objects.find_uses(variable)), str):
            reason = offsets
        elif used + size > MAX_FILE_BYTES:
            reason = f"the objects need more than {MAX_FILE_BYTES // 4} registers"
        else:
            variable.set_vgpr_offset(used)
            function.remark(variable, f"kept {size} bytes in vector registers, at byte {used} of the file")
            used += size
            continue
        function.warn(
            variable,
            f"'amdgpu_vgpr' object could not be kept in vector registers ({reason}); using scratch memory instead",
        )
        variable.set_vgpr_offset(None)
        variable.set_flags(variable.flags - {"in_vgprs"})
        refused.append(variable)
    if refused:
        _move_to_scratch(refused)
    if used:
        function.set_attribute(objects.FRAME_SIZE, str(used))


def _load_from_frame(builder: Builder, type: Type, offset: int) -> Value:
    first = offset // 4
    dwords = [builder.intrinsic(FRAME_LOAD, I32, first + index) for index in range(type.bits // 32)]
    return objects.from_dwords(builder, dwords, type)


def _lower(uses: objects.Uses, offsets: dict[Value, int], start: int) -> None:
    places = {access: start + offsets[access.operand(0)] for access in uses.users}
    read = {
        (place + byte) // 4
        for access, place in places.items()
        if access.opcode == "load" and access.users
        for byte in range(0, access.type.size, 4)
    }
    for access, place in places.items():
        builder = Builder(access)
        if access.opcode == "load":
            access.replace(objects.load_parts(builder, access.type, place, partial(_load_from_frame, builder)))
            continue
        for part, offset in objects.split_parts(builder, access.operand(1), place):
            for index, dword in enumerate(objects.to_dwords(builder, part), start=offset // 4):
                if index in read:
                    builder.intrinsic(FRAME_STORE, VOID, dword, index)
        access.erase()
    objects.erase_pointers(uses)


def vgpr_frame(function: Function, matches: Sequence[Match]) -> None:
    end = 0
    for match in matches:
        variable = match.instruction
        start, uses = variable.vgpr_offset, objects.find_uses(variable)
        # A place that came with the input is not trusted: an object that does not fit it stays in memory.
        if start is None or not end <= start <= MAX_FILE_BYTES - _file_bytes(variable):
            continue
        if not isinstance(offsets := _find_offsets(variable, uses), str):
            end = start + _file_bytes(variable)
            _lower(uses, offsets, start)
