"""Each AMDGPU intrinsic that LLVM 22 has for a processor. Names and signatures are read from LLVM's headers."""

import json
import os
import re
import subprocess
from functools import cache
from pathlib import Path

import pytest
from support import llvm_tool

from amdgpu_cc.targets.processors import parse_target

from .cases import FLOATS, Case, kernel, module, split

_HEADERS = Path("/usr/include/llvm-22")
#: Graphics, the marks of LLVM's own passes, and what does not return.
_LEFT_OUT = re.compile(
    r"(image|exp|interp|ps|lds\.param|lds\.direct|kill|live|cs|init|pops|if|else|loop|end|call|reloc|ds\.bvh)\b|"
    r".*(wqm\.demote|chain|gs\.reg|implicit\.buffer|unreachable|endpgm|sethalt|sendmsghalt)"
)
#: What is refused by name: whole-wave modes, formats, the global data share, named barriers, cooperative atomics.
REFUSED = re.compile(
    r"set\.inactive|.*(wwm|format|tbuffer|ordered)|(soft|strict\.)?wqm|ds\.gws|cooperative|s\.wait\.event|"
    r"s\.(barrier\.(init|join|leave|signal\.var)|wakeup|get\.named)"
)
#: Compiled only: their results are not the same from one program to the next, or LLVM drops the old value.
_UNSTEADY = re.compile(
    r".*sr\.pk\.fp4|s\.(mem|getpc|sendmsg|setreg|getreg)|dead|.*\.ptr$|groupstaticsize|ds\.permute|permlane64"
)
_NAMED = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}
_ANY = ("i32", "float", "i64", "double", "i16", "half", "<2 x half>", "ptr addrspace(1)", "<3 x i32>", "<4 x bfloat>")
_SIZED = {"32": ("i32",), "64": ("<2 x i32>", "<4 x half>", "i32"), "96": ("<3 x i32>",)}
_SIZED["128"] = ("<4 x i32>", "<8 x i16>", "<4 x half>")
_POINTERS = {0: "%flat", 1: "%global", 3: "%lds", 4: "%constant", 5: "%private", 8: "%resource"}
#: By a part of the name, the constants to try. Others alternate between zero and one.
_CONSTANTS = {
    r"\.lds$": ((4, 0, 0), (2, 4, 1), (16, 0, 0), (1, 0, 0)),
    "update.dpp|mov.dpp$": ((0x111, 15, 15, 0), (0x1B, 5, 10, 1), (0x140, 15, 15, 1)),
    "icmp": ((32,), (38,)),
    "fcmp": ((4,), (11,)),
    "bitop3|dpp8|swizzle": ((0x96,), (0x1B,)),
    "s.barrier.(signal|wait|leave)": ((-1,),),
    "cooperative": ((0,), (5,)),
    "tbuffer": ((22, 0),),
    "buffer": ((2,),),
    "wave.reduce": ((0,),),
}


def _type(record):
    if "LLVMMatchType" in record["!superclasses"]:
        return record["Number"]
    if "LLVMQualPointerType" in record["!superclasses"]:
        return f"ptr addrspace({record['Sig'][1]})" if len(record["Sig"]) > 1 else "ptr"
    count, element = re.fullmatch(r"llvm_(?:v(\d+))?(\w+)_ty", record["!name"]).groups()
    return _vector(count, element) if count else element


def _vector(count, element):
    element = _NAMED.get(element, element)
    return f"<{count} x {element}>" if int(count) > 1 else element


@cache
def signatures():
    """By name: the types of the results and of the operands, and the places of constants. An overloaded type is
    ``any...``, and a number stands for one of those."""
    if not _HEADERS.exists():
        pytest.skip("needs LLVM 22's headers")
    command = [llvm_tool("llvm-tblgen"), "--dump-json", f"-I{_HEADERS}", _HEADERS / "llvm/IR/Intrinsics.td"]
    records = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    found = {}
    for key in records["!instanceof"]["Intrinsic"]:
        if key.startswith("int_amdgcn_"):
            record = records[key]
            results, operands, traits = (
                [records[it["def"]] for it in record[field]] for field in ("RetTypes", "ParamTypes", "IntrProperties")
            )
            constants = [it["ArgNo"] - 1 for it in traits if "ImmArg" in it["!superclasses"]]
            name = (record["LLVMName"] or f"llvm.{key[4:]}".replace("_", ".")).removeprefix("llvm.amdgcn.")
            found[name] = [*map(_type, results)], [*map(_type, operands)], constants
    return found


def _matrix_types(name, target, overloads):
    result, m, n, k, factor = re.search(r"\.(\w+)\.(\d+)x(\d+)x(\d+)\.(\w+)", name).groups()
    m, n, k, lanes = int(m), int(n), int(k), target.wave_size
    generation = target.processor.pick(gfx9=11, gfx12=12, gfx125=125)

    def holding(element, items, holders=lanes):
        if element in ("f16", "f32", "i32", "bf16"):
            return _vector(items // holders, "i16" if element == "bf16" and generation != 125 else element)
        return _vector(max(1, items * (4 if element in ("iu4", "f4") else 8) // 32 // holders), "i32")

    is_sparse, holders = name.startswith("s"), 16 if generation == 11 else lanes
    a, b = holding(factor, m * k >> is_sparse, holders), holding(factor, n * k, holders)
    total = holding(result[:4].removesuffix("f3"), m * n * (2 if generation == 11 and "16" in result else 1))
    if is_sparse:
        index = "i64" if k == 128 else "i32" if generation == 125 else "i16"
        return holding("f32", m * n) if result == "bf16f32" else total, a, b, index
    return (total, a, holding("f32", m * n) if result == "bf16f32" else b)[: len(overloads)]


def _overloads(name, target, kinds):
    mask = f"i{target.wave_size}"
    if name.startswith(("wmma", "swmmac")):
        return [_matrix_types(name, target, kinds)]
    special = {
        "rsq.clamp": [("half",), ("float",), ("double",)],
        "wave.reduce": [(ty,) for ty in ("i32", "i64", "float")],
        "mfma": [("<8 x i32>",) * 2],
        "addrspacecast": [("ptr addrspace(3)", "ptr")],
        "make.buffer": [("ptr addrspace(8)", "ptr addrspace(1)")],
        "fcmp": [(mask, ty) for ty in ("half", "float", "double")],
        "icmp": [(mask, ty) for ty in ("i1", "i16", "i32", "i64")],
        "frexp.exp": [("i16", "half"), ("i32", "float"), ("i32", "double")],
        "ds.(append|consume)": [("ptr addrspace(3)",)],
        "load.to.lds|s.prefetch": [("ptr addrspace(1)",)],
        "(flat|global).atomic": [(ty, "ptr" + " addrspace(1)" * (name[0] == "g"), ty) for ty in ("float", "double")],
        r".*buffer.(load|store)$": [
            (ty,) for ty in (*_ANY, "i8", "<3 x half>", "<4 x i8>", "<4 x float>", "<8 x i32>")
        ],
        ".*format|.*tbuffer": [("float",), ("<4 x float>",)],
        ".*atomic.f": [(ty,) for ty in ("float", "double", "<2 x half>", "<2 x bfloat>")],
        ".*atomic": [("i32",), ("i64",), ("float",)],
    }
    for pattern, choices in special.items():
        if kinds and re.match(pattern, name):
            return choices
    if size := re.search(r"\.b(\d+)$", name) if kinds else None:
        return [(ty,) for ty in _SIZED[size[1]]]
    by_kind = {"any": _ANY, "anyint": ("i16", "i32", "i64"), "anyfloat": FLOATS}
    return [(ty,) * len(kinds) for ty in by_kind[kinds[0]]] if kinds else [()]


def _constant_sets(name, count):
    for pattern, sets in _CONSTANTS.items():
        if re.search(pattern, name) and len(sets[0]) == count:
            return sets
    alternating = [tuple((place + first) % 2 for place in range(count)) for first in (0, 1)]
    return dict.fromkeys(alternating)


def _setup(target, text):
    flags = target.processor.pick(gfx9=0x27FAC, gfx10=0x31016FAC, gfx125=0)
    resource = f"ptr addrspace(1) %memory, i16 0, i64 2048, i32 {flags}"
    lines = {
        "%flat": "%flat = addrspacecast ptr addrspace(1) %global to ptr",
        "%constant": "%constant = addrspacecast ptr addrspace(1) %global to ptr addrspace(4)",
        "%resource|%words": f"%resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc({resource})",
        "%words": "%whole = ptrtoint ptr addrspace(8) %resource to i128\n%words = bitcast i128 %whole to <4 x i32>",
        "%offset": "%offset = mul i32 %lane, 32",
        "%base": "%high = and i32 %lane, 32\n%start = mul i32 %high, 32\n"
        "%wave = call i32 @llvm.amdgcn.readfirstlane(i32 %start)\n"
        "%base = getelementptr i8, ptr addrspace(3) @lds, i32 %wave ; within %lds",
    }
    return "".join(f"{line}\n" for used, line in lines.items() if re.search(used, text))


def _fixed_operands(name, operands, constants):
    """Operands that cannot be random, by their place."""
    fixed = {}
    for place, ty in enumerate(operands):
        if ty == "metadata":
            fixed[place] = '!{!"agent"}'
        elif ty.startswith("ptr") and not re.match("read|write|perm|update|mov|wave", name):
            if place == 0 and name.endswith("buffer.store"):
                continue
            space = int(ty[-2]) if "addrspace" in ty else 0
            is_base = name.endswith(".lds") or name.startswith(("ds.append", "ds.consume"))
            fixed[place] = "%base" if space == 3 and is_base else _POINTERS.get(space, "null")
    if re.match(r"(raw|struct|s)\..*buffer", name):
        descriptor = max(place for place, ty in enumerate(operands) if ty in ("<4 x i32>", "ptr addrspace(8)"))
        fixed.setdefault(descriptor, "%words")
        places = [it for it in range(descriptor + 1, len(operands)) if it not in constants and it not in fixed]
        offsets = ("%offset", "8") if name.startswith("raw") else ("0", "%offset", "0") if len(places) == 3 else ("64",)
        fixed |= dict(zip(places, offsets, strict=False))
    for pattern, place, value in (
        ("readlane|writelane", 1, "19"),
        ("ds.permute", 0, "%offset"),
        ("make.buffer", 0, "null"),
        ("make.buffer", 2, "123456789012"),
        ("make.buffer", 3, "5"),
        ("cluster.load", -1, "0"),
    ):
        if re.match(pattern, name):
            fixed[place % len(operands)] = value
    return fixed


def _calls(name, target):
    results, operands, constants = signatures()[name]
    # Where there are no clusters, LLVM leaves their IDs undefined.
    is_steady = not _UNSTEADY.match(name) and ("cluster" not in name or target.processor.descends_from("gfx125"))
    kinds = [ty for ty in results + operands if str(ty).startswith("any")]
    for chosen in _overloads(name, target, kinds):
        each = iter(chosen)
        types = [
            chosen[ty] if isinstance(ty, int) else next(each) if ty[:3] == "any" else ty for ty in results + operands
        ]
        outputs, inputs = types[: len(results)], types[len(results) :]
        for numbers in _constant_sets(name, len(constants)):
            fixed = _fixed_operands(name, inputs, constants) | dict(zip(sorted(constants), numbers, strict=True))
            loaded = tuple(ty for place, ty in enumerate(inputs) if place not in fixed)
            names = iter("abcdefgh")
            listed = ", ".join(
                f"{ty} {fixed[at] if at in fixed else '%' + next(names)}" for at, ty in enumerate(inputs)
            )
            whole = "{ " + ", ".join(outputs) + " }" if len(outputs) > 1 else outputs[0] if outputs else "void"
            call = f"call {whole} @llvm.amdgcn.{name}({listed})"
            for member, result in enumerate(outputs or ["void"]):
                text = f"%t = {call}\n%r = extractvalue {whole} %t, {member}" if len(outputs) > 1 else f"%r = {call}"
                text = _setup(target, call) + (text if outputs else call)
                text += "\ncall void @llvm.amdgcn.s.wait.asynccnt(i16 0)" * ("async." in name)
                is_float = any(split(ty)[1] in FLOATS for ty in loaded)
                values = "plain" if is_float and re.search("mma|mfma|atomic|reduce", name) else "any"
                stored = result if "atomic.f" in name else "i8"
                title = f"{name} {result} ({listed}) .{member}"
                yield Case(
                    title,
                    result,
                    loaded,
                    text,
                    values,
                    stored=stored,
                    tolerance=64 * name.startswith("wave.reduce.f"),
                    is_steady=is_steady,
                )


def cases(cpu, features):
    target = parse_target(cpu, features)
    return [
        case
        for name in signatures()
        if not (_LEFT_OUT.match(name) or REFUSED.match(name))
        for case in _calls(name, target)
    ]


@cache
def _compiler(cpu, features):
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("amdgcn-amd-amdhsa").create_target_machine(cpu, features, 1, "pic", "small")

    def compile_case(case):
        parsed = llvm.parse_assembly(module([kernel(case, "k", False)]))
        parsed.verify()
        machine.emit_object(parsed)

    compile_case(Case("what all children would set up", "void", (), ""))
    return compile_case


def llvm_takes(case, cpu, features):
    """Tried in a child process, since LLVM aborts on an intrinsic that the processor lacks."""
    compile_case = _compiler(cpu, features)
    if (child := os.fork()) == 0:
        try:
            os.close(2)
            compile_case(case)
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0
