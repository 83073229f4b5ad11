"""Runs many operations in one kernel, on operands and results that are plain bit patterns."""

import re

import numpy as np

import amdgpu_cc
from amdgpu_cc.emulator import launch

FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
_SLOT, _GROUP = 128, 64


def bits_of(ty):
    count, element = re.fullmatch(r"(?:<(\d+) x )?(\w+)>?", ty).groups()
    return int(count or 1) * (FLOAT_BITS.get(element) or int(element[1:]))


def kernel_text(operand_types, operations, uniform=False, attributes=""):
    """Each operation is a result type and lines that make ``%r`` from ``%a``, ``%b`` and ``%c``. ``%t`` is free too."""
    index = "%group" if uniform else "%item"
    lines = [
        "%lane = call i32 @llvm.amdgcn.workitem.id.x()",
        "%group = call i32 @llvm.amdgcn.workgroup.id.x()",
        f"%first = mul i32 %group, {_GROUP}",
        "%item = add i32 %first, %lane",
        f"%from = getelementptr [{_SLOT * len(operand_types)} x i8], ptr addrspace(1) %in, i32 {index}",
        f"%to = getelementptr [{_SLOT * len(operations)} x i8], ptr addrspace(1) %out, i32 {index}",
    ]
    for place, (name, ty) in enumerate(zip("abc", operand_types, strict=False)):
        lines.append(f"%{name}.at = getelementptr i8, ptr addrspace(1) %from, i32 {_SLOT * place}")
        lines.append(f"%{name} = load {ty}, ptr addrspace(1) %{name}.at, align 16")
    for place, (ty, text) in enumerate(operations):
        text += f"\n%t.to = getelementptr i8, ptr addrspace(1) %to, i32 {_SLOT * place}"
        text += f"\nstore {ty} %r, ptr addrspace(1) %t.to, align 16"
        lines.append(re.sub(r"%(r\b|t(?!o\b))", rf"%op{place}.\1", text))
    signature = "ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in"
    return f"define amdgpu_kernel void @k({signature}) {attributes} {{\n" + "\n".join(lines) + "\nret void\n}\n"


def evaluate(operand_types, operations, rows, cpu="gfx942", uniform=False, attributes="", **settings):
    """For each operation, its result on each row of operands. ``uniform`` gives each row a workgroup of its own."""
    text = kernel_text(operand_types, operations, uniform, attributes)
    binary = amdgpu_cc.compile(text, cpu, verify=True, **settings).binary
    count = len(rows) if uniform else -(-len(rows) // _GROUP) * _GROUP
    padded = [*rows, *[rows[0]] * (count - len(rows))]
    operands = np.frombuffer(b"".join(value.to_bytes(_SLOT, "little") for row in padded for value in row), np.uint8)
    results = np.zeros((count, len(operations), _SLOT), np.uint8)
    grid, block = (count, 1) if uniform else (count // _GROUP, _GROUP)
    launch(binary, "k", grid=(grid, 1, 1), block=(block, 1, 1), args=[results, operands.copy()])
    return [
        [int.from_bytes(slot, "little") % (1 << bits_of(ty)) for slot in results[: len(rows), place]]
        for place, (ty, _) in enumerate(operations)
    ]


def mismatches(operations, results, rows, references, agree=lambda ty, got, wanted: got == wanted):
    """The first wrong result of each operation. A reference gives None where the result is undefined."""
    found = []
    for (ty, text), column, reference in zip(operations, results, references, strict=True):
        for row, got in zip(rows, column, strict=True):
            wanted = reference(*row)
            if wanted is not None and not agree(ty, got, wanted := wanted % (1 << bits_of(ty))):
                found.append(f"{text!r} on {[hex(it) for it in row]}: {got:#x}, not {wanted:#x}")
                break
    return found
