"""The meaning and the text of operations on memory, across lanes and between functions."""

import numpy as np

from .arithmetic import OPERATIONS, Operation, bounded, observed, regroup, write_bounded, write_observed
from .program import COUNTERS, GLOBAL, I1, I8, I32, I64, INPUT_BYTES, LDS, REGION, Expression, pointer

#: The last dword of a descriptor that every processor checks by offset.
RAW_BUFFER = 0x31027000
ATOMIC_MEANINGS = {"max": "smax", "min": "smin"}


def address(m, e, base, index, size):
    """The detail of an access starts with the index's scale, which gives its alignment, and a constant offset."""
    return base.astype(np.int64) + bounded(m, e, index, slots(e, size)) * e.detail[0] + e.detail[1]


def slots(e, size):
    room = (INPUT_BYTES if e.operation == "input" else REGION) - size - e.detail[1]
    return 1 << (room // e.detail[0] + 1).bit_length() - 1


def write_address(w, e, ty, base, index, size):
    (scale, offset), count = e.detail[:2], slots(e, size)
    index, flags = write_bounded(w, e, index, count), "inbounds " * w.coin(e, "inbounds")
    if is_backwards := w.coin(e, "backwards", 0.15):
        base = w.value(f"getelementptr {flags}i8, {ty} {base}, i32 {count * scale}")
        index = w.value(f"sub nsw i32 {index}, {count}")
    elif w.coin(e, "nuw"):
        flags += "nuw "
    if w.coin(e, "bytes", 0.25):
        index, scale = w.value(f"mul i32 {index}, {scale}"), 1
    index = f"i32 {index}"
    if w.coin(e, "wide"):
        extension = "sext" if is_backwards or w.coin(e, "sign") else "zext"
        index = f"i64 {w.value(f'{extension} {index} to i64')}"
    moved = w.value(f"getelementptr {flags}[{scale} x i8], {ty} {base}, {index}")
    return f"{ty} {w.value(f'getelementptr {flags}i8, {ty} {moved}, i32 {offset}') if offset else moved}"


def alignment(e):
    return min(e.detail[0] & -e.detail[0], 16)


def load(m, at, ty):
    data = m.memory[at + np.arange(ty.size)]
    if ty.bits in (8, 16, 32, 64):
        return data.view(f"u{ty.bits // 8}").astype(object)
    return regroup(data.astype(object), I8._replace(count=ty.size), ty)


def store(m, at, value, ty, where=True):
    if ty.bits in (8, 16, 32, 64):
        data = np.ascontiguousarray(value, f"u{ty.bits // 8}").view(np.uint8)
    else:
        data = regroup(value, ty, I8._replace(count=ty.size)).astype(np.uint8)
    rows = m.active & where
    m.memory[at[rows] + np.arange(ty.size)] = data[rows]
    return value


def write_load(w, e, base, index):
    place = write_address(w, e, e.operands[0].type, base, index, e.type.size)
    return w.value(f"load {e.detail[2]}{e.type}, {place}, align {alignment(e)}")


def write_input(w, e, index):
    space = e.detail[2]
    base = w.cast("%input", GLOBAL, space)
    return w.value(
        f"load {e.type}, {write_address(w, e, pointer(space), base, index, e.type.size)}, align {e.detail[0]}"
    )


def run_buffer_load(m, e, offset):
    """Each element is in or out of range by itself."""
    (records, scalar_offset), element = e.detail, e.type.element
    places = [offset.astype(np.int64) + scalar_offset + index * element.size for index in range(e.type.width)]
    return np.hstack([np.where(at + element.size <= records, load(m, at % INPUT_BYTES, element), 0) for at in places])


def buffer_place(w, e, base, offset):
    (records, scalar_offset), resource = e.detail, pointer(8)
    arguments = f"{pointer(GLOBAL)} {base}", "i16 0", f"i64 {records}", f"i32 {RAW_BUFFER}"
    buffer = w.call("amdgcn.make.buffer.rsrc.p8.p1", resource, *arguments)
    return f"{resource} {buffer}", f"i32 {offset}", f"i32 {scalar_offset}", "i32 0"


def write_buffer_load(w, e, offset):
    return w.call(f"amdgcn.raw.ptr.buffer.load.{e.type.suffix}", e.type, *buffer_place(w, e, "%input", offset))


def run_buffer_store(m, e, value, first, second):
    """To the work-item's region of global memory, at the sum of two offsets, unless that is out of range."""
    (records, scalar_offset), value = e.detail, observed(m, e, value, e.type)
    offset = ((REGION * m.item[:, None] + first + second) & I32.mask).astype(np.int64) + scalar_offset
    store(m, m.starts[1] + offset, value, e.type, offset[:, 0] < records)
    return value


def write_buffer_store(w, e, value, first, second):
    offset = w.value(f"add {'nuw' * w.coin(e, 'nuw')} i32 %own.offset, {first}")
    offset = w.value(f"add {'nuw' * w.coin(e, 'nuw')} i32 {offset}, {second}")
    data = f"{e.type} {write_observed(w, e, value, e.type)}"
    w.call(f"amdgcn.raw.ptr.buffer.store.{e.type.suffix}", "void", data, *buffer_place(w, e, "%memory", offset))
    return value


def run_or_null(m, e, condition, base):
    """A select whose other arm must not be read. It is written only if no work-item takes that arm."""
    m.note(e, "taken", condition == 0)
    return base


def write_or_null(w, e, condition, base):
    return base if w.needs(e, "taken") else w.select(I1, condition, e.type, base, "null")


def write_store(w, e, base, index, value):
    place = write_address(w, e, e.operands[0].type, base, index, e.type.size)
    value = write_observed(w, e, value, e.type)
    w.line(f"store {e.detail[2]}{e.type} {value}, {place}, align {alignment(e)}")
    return value


def write_output(w, e, value):
    place = w.value(f"getelementptr i8, {pointer(GLOBAL)} %own.results, i32 {e.detail}")
    value = write_observed(w, e, value, e.type)
    w.line(f"store {e.type} {value}, {pointer(GLOBAL)} {place}, align 16")
    return value


def run_move(m, e, base, index, source):
    size, from_offset = e.detail[2:]
    ty = I8._replace(count=size)
    to = address(m, e, base, index, size)
    if e.operands[2].type == I8:
        store(m, to, source.repeat(size, 1), ty)
    else:
        m.note(e, "overlap", abs(source + from_offset - to) < size)
        store(m, to, load(m, source.astype(np.int64) + from_offset, ty), ty)
    return index


def write_move(w, e, base, index, source):
    (align, _, size, from_offset), to, of = e.detail, e.operands[0].type, e.operands[2].type
    place = write_address(w, e, to, base, index, size).replace(" %", f" align {align} %")
    if of == I8:
        w.call(f"memset.{to.suffix}.i64", "void", place, f"i8 {source}", f"i64 {size}", "i1 false")
        return index
    source = w.value(f"getelementptr i8, {of} {source}, i32 {from_offset}")
    name = "memmove" if w.needs(e, "overlap") else "memcpy"
    w.call(
        f"{name}.{to.suffix}.{of.suffix}.i64", "void", place, f"{of} align {align} {source}", f"i64 {size}", "i1 false"
    )
    return index


def updated(m, name, ty, old, value):
    if name in ("xchg", "nand", "uinc_wrap", "udec_wrap"):
        return {
            "xchg": value,
            "nand": ~(old & value) & ty.mask,
            "uinc_wrap": np.where(old >= value, 0, old + 1),
            "udec_wrap": np.where((old == 0) | (old > value), value, old - 1),
        }[name]
    name = ATOMIC_MEANINGS.get(name, name)
    return OPERATIONS[name].run(m, Expression(name, ty), old, value)


def run_atomic(m, e, base, index, value, *expected):
    at = address(m, e, base, index, e.type.size)
    old = load(m, at, e.type)
    store(
        m,
        at,
        np.where(old == expected[0], value, old)
        if expected
        else observed(m, e, updated(m, e.detail[2], e.type, old, value), e.type),
        e.type,
    )
    return old


def write_atomic(w, e, base, index, value, *expected):
    place, ty, (align, _, name, order) = (
        write_address(w, e, e.operands[0].type, base, index, e.type.size),
        e.type,
        e.detail,
    )
    if w.needs(e, "nan"):
        old = w.value(f"load {ty}, {place}, align {align}")
        new = write_observed(w, e, w.value(f"{name} {ty} {old}, {value}"), ty)
        w.line(f"store {ty} {new}, {place}, align {align}")
        return old
    if not expected:
        return w.value(f"atomicrmw {name} {place}, {ty} {value} {order}, align {align}")
    pair = w.value(f"cmpxchg {place}, {ty} {expected[0]}, {ty} {value} {order} monotonic, align {align}")
    return w.value(f"extractvalue {{ {ty}, i1 }} {pair}, 0")


def run_count(m, e, value):
    """Each counter takes one operation, whose order does not matter."""
    at, values = np.full((1, 1), m.counters + 4 * e.detail), value[m.active]
    total, name = load(m, at, I32), COUNTERS[e.detail]
    for row in values:
        total = updated(m.unobserved(), name, I32, total, row[None])
    m.memory[at + np.arange(4)] = total.astype(np.uint32).view(np.uint8)
    return value


def write_count(w, e, value):
    place = w.value(f"getelementptr i32, {pointer(GLOBAL)} %counters, i32 {e.detail}")
    w.value(f'atomicrmw {COUNTERS[e.detail]} {pointer(GLOBAL)} {place}, i32 {value} syncscope("agent") monotonic')
    return value


def run_exchange(m, e, value, index):
    """Each work-item writes to its region, and after a barrier reads another's."""
    own = m.regions[e.detail].astype(np.int64)
    value = store(m, own, observed(m, e, value, e.type), e.type)
    others = m.item // m.kernel.block * m.kernel.block + bounded(m, e, index, m.kernel.block)[:, 0]
    return value[others]


def write_exchange(w, e, value, index):
    ty = pointer(e.detail)
    w.line(f"store {e.type} {write_observed(w, e, value, e.type)}, {ty} %own.{e.detail}, align 16")
    w.barrier()
    index = write_bounded(w, e, index, w.kernel.block)
    place = w.value(
        f"getelementptr [{REGION} x i8], {ty} {'@lds' if e.detail == LDS else '%group.memory'}, i32 {index}"
    )
    result = w.value(f"load {e.type}, {ty} {place}, align 16")
    w.barrier()
    return result


def per_wave(function):
    """`function` takes the numbers of a wave's active lanes, and the operands there."""

    def run(m, e, *values):
        result = m.splat(e.type, [0])
        for wave in np.unique(m.wave[m.active]):
            rows = m.active & (m.wave == wave)
            result[rows, 0] = function(m.lane[rows].tolist(), *(value[rows, 0] for value in values))
        return result

    return run


def write_first_lane(w, e, value):
    return w.call(f"amdgcn.readfirstlane.{e.type.suffix}", e.type, f"{e.type} {value}")


def run_other_lane(m, e, value, index):
    """From one of the first 32 lanes, or for a permute from the lane's own 32. All must be active."""
    index = bounded(m, e, index, 32)[:, 0]
    first = np.arange(len(index)) - m.lane
    return value[first + (index[first] if e.detail == "readlane" else m.lane & 32 | index)]


def write_other_lane(w, e, value, index):
    index = write_bounded(w, e, index, 32)
    if e.detail == "readlane":
        index = w.call("amdgcn.readfirstlane.i32", I32, f"i32 {index}")
        return w.call("amdgcn.readlane.i32", I32, f"i32 {value}", f"i32 {index}")
    half = w.value(f"and i32 {write_lane(w, e)}, 32")
    index = w.value(f"or i32 {half}, {index}")
    return w.call("amdgcn.ds.bpermute", I32, f"i32 {w.value(f'shl i32 {index}, 2')}", f"i32 {value}")


def run_dpp(m, e, old, value):
    """A permutation in each four lanes, or a shift or rotation in each row of sixteen."""
    (control, rows, banks, zeroes), place = e.detail, m.lane % 16
    if control < 0x100:
        source = place & 12 | control >> 2 * (place & 3) & 3
    else:
        step = control & 15
        source = {0x10: place + step, 0x11: place - step, 0x12: (place - step) % 16}[control >> 4]
    item = m.item - place + source
    exists = (source >= 0) & (source < 16) & (m.item % m.kernel.block - place + source < m.kernel.block)
    item = np.where(exists, item, 0)
    moved = np.where((exists & m.active[item])[:, None], value[item], 0 if zeroes else old)
    return np.where((rows >> m.lane // 16 & banks >> place // 4 & 1)[:, None], moved, old)


def write_dpp(w, e, old, value):
    *numbers, zeroes = e.detail
    arguments = [f"i32 {each}" for each in (old, value, *numbers)]
    return w.call("amdgcn.update.dpp.i32", I32, *arguments, f"i1 {str(zeroes).lower()}")


def run_wave_reduce(m, e, value):
    return per_wave(lambda _, values: {"umin": min, "umax": max}[e.detail](values))(m, e, value)


def write_lane(w, e):
    low = w.call("amdgcn.mbcnt.lo", I32, "i32 -1", "i32 0")
    return w.call("amdgcn.mbcnt.hi", I32, "i32 -1", f"i32 {low}")


def write_call(w, e, *operands):
    arguments = ", ".join(f"{operand.type} {name}" for operand, name in zip(e.operands, operands, strict=True))
    callee = w.callee(e.detail)
    if w.coin(e, "indirect", 0.15):
        callee = w.value(f'call ptr asm "", "=s,0"(ptr {callee})')
    return w.value(f"call {e.type} {callee}({arguments})")


def column(values):
    return values.astype(object)[:, None]


OPERATIONS.update(
    region=Operation(lambda m, e: m.regions[e.detail or e.type.bits], lambda w, e: f"%own.{e.detail or e.type.bits}"),
    to_flat=Operation(lambda m, e, base: base, lambda w, e, base: w.cast(base, e.operands[0].type.bits, 0)),
    load=Operation(lambda m, e, base, index: load(m, address(m, e, base, index, e.type.size), e.type), write_load),
    input=Operation(
        lambda m, e, index: load(m, address(m, e, m.splat(I64, [0]), index, e.type.size), e.type), write_input
    ),
    store=Operation(
        lambda m, e, base, index, value: store(
            m, address(m, e, base, index, e.type.size), observed(m, e, value, e.type), e.type
        ),
        write_store,
    ),
    output=Operation(
        lambda m, e, value: store(m, m.results + e.detail, observed(m, e, value, e.type), e.type), write_output
    ),
    buffer_load=Operation(run_buffer_load, write_buffer_load),
    buffer_store=Operation(run_buffer_store, write_buffer_store),
    or_null=Operation(run_or_null, write_or_null),
    dpp=Operation(run_dpp, write_dpp),
    wave_reduce=Operation(
        run_wave_reduce, lambda w, e, value: w.call(f"amdgcn.wave.reduce.{e.detail}.i32", I32, f"i32 {value}", "i32 0")
    ),
    move=Operation(run_move, write_move),
    atomic=Operation(run_atomic, write_atomic),
    count=Operation(run_count, write_count),
    exchange=Operation(run_exchange, write_exchange),
    item=Operation(lambda m, e: column(m.item % m.kernel.block), lambda w, e: w.call("amdgcn.workitem.id.x", I32)),
    group=Operation(lambda m, e: column(m.item // m.kernel.block), lambda w, e: w.call("amdgcn.workgroup.id.x", I32)),
    lane=Operation(lambda m, e: column(m.lane), write_lane),
    ballot=Operation(
        per_wave(lambda lanes, bits: sum(bit << lane for lane, bit in zip(lanes, bits, strict=True))),
        lambda w, e, bit: w.call("amdgcn.ballot.i64", I64, f"i1 {bit}"),
    ),
    first_lane=Operation(per_wave(lambda _, values: values[0]), write_first_lane),
    other_lane=Operation(run_other_lane, write_other_lane),
    call=Operation(lambda m, e, *values: m.call(e.detail, values), write_call),
)
