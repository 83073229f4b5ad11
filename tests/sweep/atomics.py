"""Each atomic operation, on each type and in each address space. Scopes, orderings and promises go round in turn."""

import itertools

from .cases import Case, bits

_INTEGER = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat"
_FLOAT = "fadd fsub fmax fmin fmaximum fminimum"
_INTEGERS, _FLOATS = ("i8", "i16", "i32", "i64"), ("half", "bfloat", "float", "double")
_VECTORS, _POINTERS = ("<2 x half>", "<2 x bfloat>", "<2 x float>", "<4 x half>"), ("ptr", "ptr addrspace(3)")
_SCOPES = ("", "agent", "workgroup", "wavefront", "singlethread", "one-as", "agent-one-as")
_ORDERINGS = ("monotonic", "acquire", "release", "acq_rel", "seq_cst")
_PROMISES = ("", ", !amdgpu.no.fine.grained.memory !{}, !amdgpu.no.remote.memory !{}, !amdgpu.ignore.denormal.mode !{}")


def _places(ty):
    """Each makes ``%p``. A flat one is hidden from the inference of address spaces."""
    for space, pointer in ((1, "%global"), (3, "%lds"), (5, "%private")):
        moved = f"getelementptr i8, ptr addrspace({space}) {pointer}, i32 {bits(ty) // 8}\n"
        yield f"in {space}", f"ptr addrspace({space}) %p", f"%p = {moved}"
        hidden = f"%q = {moved}%flat = addrspacecast ptr addrspace({space}) %q to ptr\n"
        yield f"in {space} through flat", "ptr %p", hidden + '%p = call ptr asm "", "=v,0"(ptr %flat)\n'


def cases(cpu, features):
    turns = itertools.count()

    def turn():
        number = next(turns)
        scope, ordering, promise = _SCOPES[number % 7], _ORDERINGS[number % 5], _PROMISES[number % 11 > 2]
        return f'syncscope("{scope}") ' * bool(scope), ordering, promise

    operations = [
        *itertools.product(_INTEGER.split(), _INTEGERS),
        *itertools.product(_FLOAT.split(), _FLOATS + _VECTORS),
    ]
    for op, ty in operations + [("xchg", ty) for ty in _FLOATS + _POINTERS]:
        for where, pointer, start in _places(ty):
            for result in (ty, "void") if bits(ty) >= 32 and "flat" not in where else (ty,):
                scope, ordering, promise = turn()
                text = f"{start}%r = atomicrmw {op} {pointer}, {ty} %a {scope}{ordering}{promise}"
                values, stored = ("plain", ty) if op.startswith("f") else ("any", "i8")
                yield Case(f"atomicrmw {op} {ty} {where}, giving {result}", result, (ty,), text, values, stored=stored)
    for ty in _INTEGERS + _POINTERS:
        for (where, pointer, start), (member, result) in itertools.product(_places(ty), enumerate((ty, "i1"))):
            scope, ordering, _ = turn()
            text = f"{start}%old = load {ty}, {pointer}\n%e = select i1 %c, {ty} %old, {ty} %b\n"
            text += f"%t = cmpxchg {'weak volatile ' * member}{pointer}, {ty} %e, {ty} %a {scope}{ordering} acquire\n"
            text += f"%r = extractvalue {{ {ty}, i1 }} %t, {member}"
            yield Case(f"cmpxchg {ty} {where} .{member}", result, (ty, ty, "i1"), text)
    for ty in _INTEGERS + _FLOATS + _POINTERS + ("<2 x half>", "<2 x i32>"):
        for where, pointer, start in _places(ty):
            (scope, ordering, _), align = turn(), f", align {bits(ty) // 8}"
            loads, stores = ("seq_cst",) * 2 if ordering == "seq_cst" else ("acquire", "unordered")
            text = f"{start}%r = load atomic {ty}, {pointer} {scope}{loads}{align}\n"
            text += f"fence {scope}acq_rel\nstore atomic {ty} %a, {pointer} {scope}{stores}{align}"
            yield Case(f"load and store atomic {ty} {where}", ty, (ty,), text)
