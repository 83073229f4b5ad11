"""What surrounds each atomic, fence and volatile access, against llc."""

import itertools
import os
import random
import re

import pytest
from support.llvm import run_tool

import amdgpu_cc
from amdgpu_cc.targets.processors import PROCESSORS, find_processor

ORDERINGS = {
    "%r = load atomic i32, {pointer} {scope} {ordering}, align 4": ["monotonic", "acquire", "seq_cst"],
    "store atomic i32 %v, {pointer} {scope} {ordering}, align 4": ["monotonic", "release", "seq_cst"],
    "%r = atomicrmw xchg {pointer}, i32 %v {scope} {ordering}": ["monotonic", "acquire", "release", "acq_rel"],
    "%unused = atomicrmw xchg {pointer}, i32 %v {scope} {ordering}": ["monotonic", "acquire", "seq_cst"],
}
SCOPES = [
    f'syncscope("{name}")'
    for scope in ("singlethread", "wavefront", "workgroup", "cluster", "agent", "")
    for name in (scope, f"{scope}-one-as".lstrip("-"))
]
POINTERS = ["ptr addrspace(1) %global", "ptr addrspace(3) %local", "ptr %flat"]


def operations():
    for text, orderings in ORDERINGS.items():
        for ordering, scope, pointer in itertools.product(orderings, SCOPES, POINTERS):
            yield text.format(pointer=pointer, scope=scope, ordering=ordering)
    for ordering, scope, only in itertools.product(["acquire", "release", "seq_cst"], SCOPES, ["", "!0", "!1"]):
        yield f"fence {scope} {ordering}" + (only and f", !mmra {only}")
    hint = ", !nontemporal !2"
    for (volatile, hinted), pointer in itertools.product([("volatile", ""), ("", hint), ("volatile", hint)], POINTERS):
        yield f"%r = load {volatile} i32, {pointer}{hinted}"
        yield f"store {volatile} i32 %v, {pointer}{hinted}"


OPERATIONS = list(operations())


def function(number, operation):
    """Accesses of each kind are in flight when the operation comes, so that no wait for them can be left out."""
    result = "%r" if "%r =" in operation else "%v"
    return f"""
define i32 @f{number}({", ".join(POINTERS)}, i32 %v, ptr addrspace(1) %a, ptr addrspace(1) %b, ptr addrspace(3) %c) {{
  %pending = load i32, ptr addrspace(1) %a
  store i32 %v, ptr addrspace(1) %b
  store i32 %v, ptr addrspace(3) %c
  call void asm sideeffect "s_sleep 1", "~{{memory}}"()
  {operation}
  call void asm sideeffect "s_sleep 2", "~{{memory}}"()
  %sum = call i32 asm sideeffect "v_or_b32 $0, $1, $2", "=v,v,v"(i32 %pending, i32 {result})
  ret i32 %sum
}}"""


def module(operations):
    return (
        'target triple = "amdgcn-amd-amdhsa"\n'
        + "".join(itertools.starmap(function, enumerate(operations)))
        + '\n!0 = !{!"amdgpu-synchronize-as", !"global"}\n!1 = !{!"amdgpu-synchronize-as", !"local"}\n!2 = !{i32 1}\n'
    )


def sequences(assembly):
    """For each function: the memory instructions with their cache bits, and the counters drained around them."""
    for text in re.findall(r"s_sleep 1\n(.*?)s_sleep 2\n", assembly, re.DOTALL):
        accesses, waits = [], [set()]
        for mnemonic, rest in re.findall(r"^\s*([a-z]\w+)(.*)", text, re.MULTILINE):
            if mnemonic.startswith("s_wait"):
                waits[-1] |= set(re.findall(r"(vm|vs|lgkm|load|store|ds|km|x)cnt", mnemonic + rest))
            elif mnemonic.startswith(("global_", "flat_", "ds_", "buffer_")):
                bits = re.findall(r"\b(?:glc|slc|dlc|sc0|sc1|nt|th:\w+|scope:\w+)", rest)
                accesses.append((mnemonic, sorted(bits)))
                waits.append(set())
        yield accesses, waits


#: These take every operation. Their relatives take a share each, unless AMDGPU_CC_THOROUGH is set.
FAMILIES = "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1150", "gfx1201", "gfx1250"
CONFIGURATIONS = [(cpu, "") for cpu in PROCESSORS] + [
    (cpu, "+cumode") for cpu in PROCESSORS if find_processor(cpu).has("cumode")
]


@pytest.mark.parametrize(("cpu", "features"), CONFIGURATIONS)
def test_sequences_are_llcs(cpu, features):
    is_whole = cpu in FAMILIES or "AMDGPU_CC_THOROUGH" in os.environ
    operations = OPERATIONS if is_whole else random.Random(cpu + features).sample(OPERATIONS, 60)
    text = module(operations)
    theirs = run_tool("llc", f"-mcpu={cpu}", f"-mattr={features}", "-O1", input=text.encode()).decode()
    ours = amdgpu_cc.compile(text, cpu=cpu, features=features).assembly
    wrong = []
    for operation, mine, llvms in zip(operations, sequences(ours), sequences(theirs), strict=True):
        # Address translation is also waited for when a register is used again, which is up to the allocator.
        is_once_only = "%local" not in operation and re.search("store atomic|atomicrmw|volatile", operation)
        for waits in () if is_once_only else (*mine[1], *llvms[1]):
            waits.discard("x")
        # Newer LLVM waits around this processor's cache operations, and so do we.
        has_erratum = cpu.startswith("gfx125") and any(name in ("global_wb", "global_inv") for name, _ in mine[0])
        if has_erratum and mine[0] == llvms[0]:
            is_right = all(set().union(*mine[1][: n + 1]) >= waits for n, waits in enumerate(llvms[1]))
        else:
            is_right = mine == llvms
        if not is_right:
            wrong.append(f"{operation}\n  ours: {mine}\n  llc:  {llvms}")
    assert not wrong, f"{len(wrong)} differ:\n" + "\n".join(wrong[:: len(wrong) // 8 + 1])


def test_newest_processors_wait_around_cache_operations():
    text = module(['fence syncscope("agent") acq_rel'])
    [(accesses, waits)] = sequences(amdgpu_cc.compile(text, cpu="gfx1251").assembly)
    assert [name for name, _ in accesses] == ["global_wb", "global_inv"]
    assert waits == [{"load", "store"}, {"store", "ds"}, {"load"}]
