"""The counters of memory instructions in flight, and which instructions each one counts.

An instruction joins one or more queues. Those in an ordered queue complete in the order of their issue, so a later
one need not be waited for with an earlier one.
"""

from __future__ import annotations

from enum import Enum, auto

from .catalog import OFF, Argument, Catalog, Classes, Data, Opcodes
from .instructions import Flags
from .processors import Processor, limits


class Count(Enum):
    """What may have a counter of its own."""

    LOADS = auto()
    STORES = auto()
    LDS = auto()
    SCALAR = auto()
    #: Accesses whose address is not yet translated. They may be run again, so their sources must stay.
    TRANSLATION = auto()
    ASYNCHRONOUS = auto()
    TENSOR = auto()


class Queue(Enum):
    """Each with its count, and whether it is ordered."""

    LOADS = 0, Count.LOADS, True
    STORES = 1, Count.STORES, True
    LDS = 2, Count.LDS, True
    SCALAR = 3, Count.SCALAR, False
    # A flat access leaves early the counter of the memory that it does not reach. Cache operations go here too.
    LOOSE_LOADS = 4, Count.LOADS, False
    LOOSE_STORES = 5, Count.STORES, False
    LOOSE_LDS = 6, Count.LDS, False
    VECTOR_TRANSLATION = 7, Count.TRANSLATION, True
    SCALAR_TRANSLATION = 8, Count.TRANSLATION, False
    ASYNCHRONOUS_LOADS = 9, Count.ASYNCHRONOUS, True
    ASYNCHRONOUS_STORES = 10, Count.ASYNCHRONOUS, True
    TENSOR = 11, Count.TENSOR, True

    def __init__(self, number: int, count: Count, ordered: bool) -> None:
        self.number, self.count, self.ordered = number, count, ordered


def _queues(*queues: Queue) -> int:
    return sum(1 << queue.number for queue in queues)


def counter(processor: Processor, count: Count) -> int:
    """The number of the counter that holds a count."""
    if count is Count.STORES and not processor.has("store_counter"):
        count = Count.LOADS
    if count is Count.SCALAR and not processor.has("split_counters"):
        count = Count.LDS
    return count.value - 1


def counters(processor: Processor, *counts: Count) -> int:
    return sum({1 << counter(processor, count) for count in counts})


def drain(processor: Processor, *counts: Count) -> list[Data]:
    """The steps that wait until these counts are zero."""
    return [{"drain": counters(processor, *counts)}] if counts else []


Fields = dict[Count, list[tuple[int, int]]]


def _wait_instructions(catalog: Catalog) -> list[tuple[Data, Fields]]:
    """Each with the bits of its field that hold each count."""
    processor, field = catalog.processor, Argument(0)
    if processor.has("split_counters"):
        forms: dict[str, Fields] = {
            "s_wait_loadcnt_dscnt": {Count.LOADS: [(8, 6)], Count.LDS: [(0, 6)]},
            "s_wait_storecnt_dscnt": {Count.STORES: [(8, 6)], Count.LDS: [(0, 6)]},
            "s_wait_loadcnt": {Count.LOADS: [(0, 6)]},
            "s_wait_storecnt": {Count.STORES: [(0, 6)]},
            "s_wait_dscnt": {Count.LDS: [(0, 6)]},
            "s_wait_kmcnt": {Count.SCALAR: [(0, 5)]},
            "s_wait_xcnt": {Count.TRANSLATION: [(0, 6)]},
            "s_wait_asynccnt": {Count.ASYNCHRONOUS: [(0, 6)]},
            "s_wait_tensorcnt": {Count.TENSOR: [(0, 6)]},
        }
        return [(catalog.template(name, field), fields) for name, fields in forms.items() if catalog.has(name)]
    bits = limits(processor, catalog.target.wave_size)
    found = [(catalog.template("s_waitcnt", field), {Count.LOADS: bits["vmcnt"], Count.LDS: bits["lgkmcnt"]})]
    if processor.has("store_counter"):
        found.append((catalog.template("s_waitcnt_vscnt", OFF, field), {Count.STORES: [(0, 6)]}))
    return found


def _mask(runs: list[tuple[int, int]]) -> int:
    return sum(((1 << width) - 1) << first for first, width in runs)


def idle_field(catalog: Catalog, *waiting_for: str) -> int:
    """The field of ``s_waitcnt`` that waits for only these of its counters."""
    bits = limits(catalog.processor, catalog.target.wave_size)
    return sum(_mask(bits[name]) for name in ("vmcnt", "expcnt", "lgkmcnt") if name not in waiting_for)


def describe_waits(catalog: Catalog) -> Data:
    processor = catalog.processor
    split = processor.has("split_counters")
    highest, forms = [0] * len(Count), []
    for template, fields in _wait_instructions(catalog):
        for count, runs in fields.items():
            # All ones waits for nothing.
            highest[counter(processor, count)] = (1 << sum(width for _, width in runs)) - 2
        forms.append(
            {
                "template": template,
                "idle": idle_field(catalog) if len(fields) > 1 and not split else 0,
                "counters": [(counter(processor, count), runs) for count, runs in fields.items()],
                "all_or_none": split,
            }
        )
    return {
        "limits": highest,
        "queues": [{"counter": counter(processor, queue.count), "ordered": queue.ordered} for queue in Queue],
        "forms": forms,
        "at_calls": counters(processor, Count.LOADS, Count.LDS, Count.SCALAR),
    }


def _count_translations(catalog: Catalog, classes: Classes, vector: Opcodes, scalar: Opcodes) -> None:
    """The hardware finishes one kind of translation before it starts the other, and both before it changes course."""
    by_vector, by_scalar = Queue.VECTOR_TRANSLATION, Queue.SCALAR_TRANSLATION
    classes.set(vector, source_queue=by_vector.number, empties=_queues(by_scalar), stays_behind=_queues(by_vector))
    classes.set(scalar, source_queue=by_scalar.number, empties=_queues(by_vector))
    # Sources disagree on whether a branch that is not taken does so too, so only those that always leave count.
    classes.set(catalog.flagged(Flags.NO_FALLTHROUGH | Flags.CALL), empties=_queues(by_vector, by_scalar))


def classify_waits(catalog: Catalog, classes: Classes) -> None:
    processor = catalog.processor
    reads, writes = catalog.flagged(Flags.LOADS), catalog.flagged(Flags.STORES)
    copies = catalog.flagged(Flags.LDS_DMA)
    vector = catalog.vmem & (reads | writes)
    returning = vector & (catalog.where(lambda row: row.defs) | copies)
    flat, scalar = catalog.unit("flat"), catalog.unit("smem")
    prefetches = catalog.named(".*_prefetch_.*")

    # Where one counter holds loads and stores, they also complete in one order.
    store_queue = Queue.STORES if processor.has("store_counter") else Queue.LOADS
    classes.set(returning, queues=_queues(Queue.LOADS))
    classes.set(vector - returning, queues=_queues(store_queue))
    if not processor.has("split_counters"):
        classes.set(returning - flat, stays_behind=_queues(Queue.LOADS))
    classes.set(flat & returning, queues=_queues(Queue.LOOSE_LOADS, Queue.LOOSE_LDS), touches_lds=True)
    classes.set(flat - returning, queues=_queues(Queue.LOOSE_STORES, Queue.LOOSE_LDS), touches_lds=True)
    classes.set(catalog.named("global_inv"), queues=_queues(Queue.LOOSE_LOADS))
    classes.set(catalog.named("buffer_wbl2|global_wb(inv)?"), queues=_queues(Queue.LOOSE_STORES))
    classes.set(catalog.lds - catalog.named("ds_nop"), queues=_queues(Queue.LDS))
    classes.set(catalog.lds & (reads | writes), touches_lds=True)
    messages = catalog.named("s_sendmsg.*|s_get_barrier_state|s_barrier_signal_isfirst|s_barrier_leave")
    classes.set(scalar | messages, queues=_queues(Queue.SCALAR))
    # A scalar load may read what a later store overwrites, and goes to memory by another road.
    classes.set((vector & writes) - copies - catalog.unit("scratch"), waits_for=_queues(Queue.SCALAR))

    for queue, pattern in {
        Queue.ASYNCHRONOUS_LOADS: ".*_load_async_to_lds_.*|ds_atomic_async_barrier_arrive_b64",
        Queue.ASYNCHRONOUS_STORES: "global_store_async_from_lds_.*",
        Queue.TENSOR: "tensor_.*",
    }.items():
        classes.set(catalog.named(pattern), queues=_queues(queue), asynchronous=True)
    classes.set(prefetches, queues=0, touches_lds=False)
    if catalog.has("s_wait_xcnt"):
        _count_translations(catalog, classes, vector | (prefetches - scalar), scalar)
