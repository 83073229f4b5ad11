"""The cache bits, waits, write-backs and invalidations that atomics, fences and volatile accesses need.

The sequences are those of the memory model in LLVM's AMDGPU user guide; the tests compare them with llc's.
"""

from __future__ import annotations

import itertools
from enum import Enum, IntEnum, auto

from .catalog import Catalog, Classes, Data
from .instructions import Flags
from .waits import Count, counters, drain

GLC = SC0 = 1
SLC = NT = 2
DLC = 4
SC1 = 16
# Processors with split counters have a temporal hint and a scope instead.
HINT_NONTEMPORAL = 1
SCOPE_ENGINE, SCOPE_DEVICE, SCOPE_SYSTEM = 8, 16, 24


# These four list their members in the order in which Rust indexes the table.
class Operation(Enum):
    LOAD = auto()
    STORE = auto()
    ATOMIC = auto()
    RETURNING_ATOMIC = auto()
    FENCE = auto()


class Ordering(Enum):
    NONE = auto()
    MONOTONIC = auto()
    ACQUIRE = auto()
    RELEASE = auto()
    ACQ_REL = auto()
    SEQ_CST = auto()
    VOLATILE = auto()
    NONTEMPORAL = auto()
    VOLATILE_NONTEMPORAL = auto()


class Scope(IntEnum):
    SINGLE_THREAD = auto()
    WAVEFRONT = auto()
    WORKGROUP = auto()
    CLUSTER = auto()
    AGENT = auto()
    SYSTEM = auto()


class Space(Enum):
    """What an access may reach, or what a fence orders."""

    GLOBAL = auto()
    LOCAL = auto()
    FLAT = auto()
    PRIVATE = auto()


_ACQUIRING = (Ordering.ACQUIRE, Ordering.ACQ_REL, Ordering.SEQ_CST)
_RELEASING = (Ordering.RELEASE, Ordering.ACQ_REL, Ordering.SEQ_CST)
_GLOBAL = (Space.GLOBAL, Space.FLAT)
_LOCAL = (Space.LOCAL, Space.FLAT)
#: What counts each operation in global memory.
_COUNTS = {
    Operation.LOAD: [Count.LOADS],
    Operation.STORE: [Count.STORES],
    Operation.ATOMIC: [Count.STORES],
    Operation.RETURNING_ATOMIC: [Count.LOADS],
    Operation.FENCE: [Count.LOADS, Count.STORES],
}


class Caches:
    """How one target reaches past its caches."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.processor = processor = catalog.processor
        #: The waves of a workgroup may be behind different first-level caches.
        self.split_workgroups = not catalog.target.cumode
        #: Addresses are translated late, and a failed translation runs a whole group of accesses again.
        self.replays = catalog.has("s_wait_xcnt")
        self.has_clusters = processor.descends_from("gfx125")

    def scope_bits(self, operation: Operation, scope: Scope) -> int:
        """The bits that make an access, or a cache operation, reach as far as a scope."""
        in_group = self.split_workgroups
        if self.processor.has("split_counters"):
            bits = (SCOPE_ENGINE * in_group, SCOPE_ENGINE, SCOPE_DEVICE, SCOPE_SYSTEM)
        elif self.processor.descends_from("gfx942"):
            is_atomic = operation in (Operation.ATOMIC, Operation.RETURNING_ATOMIC)
            bits = (0, 0, 0, SC1) if is_atomic else (SC0, SC1, SC1, SC0 | SC1)
        else:
            far = self.processor.pick(gfx9=GLC, gfx10=GLC | DLC, gfx11=GLC)
            bits = (GLC * in_group, far, far, far) if operation is Operation.LOAD else (0, 0, 0, 0)
        return bits[scope - Scope.WORKGROUP] if scope >= Scope.WORKGROUP else 0

    def plain_bits(self, operation: Operation, volatile: bool, nontemporal: bool) -> int:
        """For a load or a store that is not atomic."""
        pick, is_store = self.processor.pick, operation is Operation.STORE
        if self.processor.has("split_counters"):
            return SCOPE_SYSTEM * volatile | HINT_NONTEMPORAL * nontemporal
        if volatile:
            bits = pick(gfx9=(GLC, 0), gfx942=(SC0 | SC1, SC0 | SC1), gfx10=(GLC | DLC, 0), gfx11=(GLC | DLC, DLC))
        else:
            both = GLC | SLC
            bits = pick(gfx9=(both, both), gfx942=(NT, NT), gfx10=(SLC, both), gfx11=(SLC | DLC, both | DLC))
        return int(bits[is_store])

    def must_complete(self, scope: Scope, ordering: Ordering) -> bool:
        """Whether global accesses have to finish before other waves in a scope can rely on their order."""
        if scope != Scope.WORKGROUP:
            return scope > Scope.WORKGROUP
        # A release also passes on what it has seen to scopes wider than its own.
        releases = ordering in _RELEASING and self.processor.has("store_counter")
        return self.split_workgroups or releases or self.has_clusters

    def write_back(self, scope: Scope) -> list[Data]:
        first = self.processor.pick(gfx90a=Scope.SYSTEM, gfx942=Scope.AGENT, gfx12=Scope.SYSTEM, gfx125=Scope.AGENT)
        if first is None or scope < first:
            return []
        bits = self.scope_bits(Operation.FENCE, scope)
        if not self.processor.has("split_counters"):
            return [self.catalog.step("buffer_wbl2", cache=bits)]
        # Here a write-back can overtake the stores that it is meant for.
        earlier = drain(self.processor, Count.LOADS, Count.STORES) if self.has_clusters else []
        return [*earlier, self.catalog.step("global_wb", cache=bits)]

    def invalidate(self, scope: Scope) -> list[Data]:
        step, bits = self.catalog.step, self.scope_bits(Operation.FENCE, scope)
        if scope < (Scope.WORKGROUP if self.split_workgroups else Scope.CLUSTER):
            return []
        if self.processor.has("split_counters"):
            # Here later loads can overtake an invalidation.
            later = drain(self.processor, Count.LOADS) if self.has_clusters and scope > Scope.CLUSTER else []
            return [step("global_inv", cache=bits), *later]
        if self.processor.descends_from("gfx942"):
            return [step("buffer_inv", cache=bits)]
        # A load still in flight could bring old data back in.
        loaded = drain(self.processor, Count.LOADS)
        # The outer cache goes first, or the inner one could fill itself from it again.
        if self.processor.descends_from("gfx10"):
            return loaded + [step("buffer_gl1_inv")] * (scope > Scope.WORKGROUP) + [step("buffer_gl0_inv")]
        outer = [step("buffer_invl2")] if scope == Scope.SYSTEM and self.processor.descends_from("gfx90a") else []
        return [*loaded, *outer, step("buffer_wbinvl1_vol")]

    def once_only(self) -> list[Data]:
        """Goes before an access that must not be run twice."""
        return drain(self.processor, Count.TRANSLATION) if self.replays else []


def _recipe(before: list[object] | list[Data], cache: int = 0, after: list[Data] | None = None) -> Data:
    return {"before": before, "cache": cache, "after": after or []}


def _plain(caches: Caches, operation: Operation, ordering: Ordering, space: Space) -> Data:
    if ordering is Ordering.NONE or space is Space.LOCAL or operation not in (Operation.LOAD, Operation.STORE):
        return _recipe([])
    volatile = ordering is not Ordering.NONTEMPORAL
    bits = caches.plain_bits(operation, volatile, nontemporal=ordering is not Ordering.VOLATILE)
    if not volatile:
        return _recipe([], bits)
    return _recipe(caches.once_only(), bits, drain(caches.processor, *_COUNTS[operation]))


def _atomic(caches: Caches, operation: Operation, ordering: Ordering, scope: Scope, space: Space, across: bool) -> Data:
    """``across``: the scope is not a ``-one-as`` one, so LDS is ordered against global memory."""
    is_fence = operation is Operation.FENCE
    if scope == Scope.CLUSTER and not caches.has_clusters:
        scope = Scope.AGENT
    if space is Space.PRIVATE:
        scope = Scope.SINGLE_THREAD
    elif space is Space.LOCAL:
        scope = min(scope, Scope.WORKGROUP)
    ordered = Space.FLAT if across and not is_fence else space

    def wait(where: Space, counts: list[Count]) -> list[Data]:
        in_global = counts if where in _GLOBAL and caches.must_complete(scope, ordering) else []
        # All waves see LDS accesses in one order, so they only have to finish to be ordered with other memory.
        in_local = [Count.LDS] if where in _LOCAL and across and scope >= Scope.WORKGROUP else []
        return drain(caches.processor, *in_global, *in_local)

    before: list[object] = []
    if ordering in _RELEASING:
        if ordered in _GLOBAL and operation is not Operation.LOAD:
            before += caches.write_back(scope)
        before += wait(ordered, _COUNTS[Operation.FENCE])
        if ordered in _LOCAL and scope >= Scope.WORKGROUP:
            before.append("finish_lds_copies")
    if space in _GLOBAL and operation not in (Operation.LOAD, Operation.FENCE):
        before += caches.once_only()
    after = []
    if ordering in _ACQUIRING and operation is not Operation.STORE:
        after = wait(space, _COUNTS[operation]) + (caches.invalidate(scope) if ordered in _GLOBAL else [])
    return _recipe(before, caches.scope_bits(operation, scope) if space in _GLOBAL and not is_fence else 0, after)


def describe_memory_model(catalog: Catalog) -> Data:
    caches = Caches(catalog)
    numbers: dict[str, int] = {}
    table: list[int] = []
    recipes: list[Data] = []
    for operation, ordering, scope, space, across in itertools.product(Operation, Ordering, Scope, Space, (0, 1)):
        if ordering is Ordering.MONOTONIC or ordering in _ACQUIRING + _RELEASING:
            recipe = _atomic(caches, operation, ordering, scope, space, bool(across))
        else:
            recipe = _plain(caches, operation, ordering, space)
        table.append(numbers.setdefault(repr(recipe), len(recipes)))
        if len(numbers) > len(recipes):
            recipes.append(recipe)
    return {"table": table, "recipes": recipes}


def classify_stores(catalog: Catalog, classes: Classes) -> None:
    """On the first processors with scopes, a store to the whole system must not overlap other accesses."""
    if catalog.processor.pick(gfx12=True, gfx125=False):
        stores = (catalog.vmem & catalog.flagged(Flags.STORES)) - catalog.flagged(Flags.ATOMIC)
        earlier = counters(catalog.processor, Count.LOADS, Count.STORES, Count.SCALAR)
        classes.set(stores, drains_with_cache=(SCOPE_SYSTEM, earlier))
