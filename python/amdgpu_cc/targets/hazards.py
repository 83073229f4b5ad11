"""Pairs of instructions that the hardware does not keep apart by itself, and what must lie between them.

The figures are from the wait-state tables of AMD's ISA manuals, and from LLVM where it knows errata that they omit.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntFlag
from typing import NamedTuple

from .catalog import OFF, Catalog, Classes, Data, Opcodes
from .instructions import Flags, Implicit


class On(IntFlag):
    """Uses of registers, and register files: ``tag`` in the finalize module. A rule names some of each."""

    WRITE = 1
    A = 1 << 1
    B = 1 << 2
    C = 1 << 3
    OTHER = 1 << 4
    MASK = 1 << 5
    LANE = 1 << 6
    STORED = 1 << 7
    ZERO_FLAG = 1 << 8
    SGPR = 1 << 9
    VCC = 1 << 10
    EXEC = 1 << 11
    M0 = 1 << 12
    VGPR = 1 << 14
    AGPR = 1 << 15


class Trait(IntFlag):
    """What the opcode alone does not settle: ``traits`` in the finalize module."""

    DPP = 1
    SHIFTED_RESULT = 2
    WRITES_EXEC = 4
    REGISTER_OFFSET = 8
    SEVERAL_VGPR_SOURCES = 16


NO_TRAITS = Trait(0)
READ = On.A | On.B | On.C | On.OTHER | On.MASK | On.LANE | On.STORED
SCALAR = On.SGPR | On.VCC | On.EXEC | On.M0
VECTOR = On.VGPR | On.AGPR
RESULT = On.WRITE | VECTOR
SOURCE = READ | VECTOR
FACTOR = On.A | On.B | On.OTHER | VECTOR
ADDEND = On.C | VECTOR

# Fields of s_wait_alu, each of which waits for one kind of access.
VECTOR_RESULTS = 0x0FFF
VECTOR_WRITES_OF_SGPRS = 0xF1FF
MEMORY_SOURCES = 0xFFE3
VECTOR_WRITES_OF_VCC = 0xFFFD
SCALAR_WRITES = 0xFFFE


class Match(NamedTuple):
    opcodes: Opcodes
    having: Trait = NO_TRAITS
    lacking: Trait = NO_TRAITS


class Hazard(NamedTuple):
    """``distance`` wait states must lie between the two, if their operands overlap. With none named, always."""

    first: Opcodes | Match
    first_operands: On | None
    second: Opcodes | Match
    second_operands: On | None
    distance: int
    #: ``other_opcode`` exempts the same opcode; ``unchained`` only if the registers are also exactly the same.
    relation: str = "overlap"
    #: What to insert instead of ``s_nop``. The distance then counts vector instructions.
    fix: Data | None = None
    #: The hazard exists only once such an instruction has come after the first.
    between: Opcodes | Match | None = None
    ended_by: Opcodes | None = None
    ended_by_two: Opcodes | None = None

    def matches(self) -> dict[str, Match | None]:
        parts = {name: getattr(self, name) for name in ("first", "between", "second", "ended_by", "ended_by_two")}
        return {name: Match(part) if isinstance(part, frozenset) else part for name, part in parts.items()}

    def describe(self, class_of: list[int]) -> Data:
        def matcher(match: Match) -> Data:
            classes = sorted({class_of[opcode] for opcode in match.opcodes})
            return {"classes": classes, "with": int(match.having), "without": int(match.lacking)}

        return {
            **{name: match and matcher(match) for name, match in self.matches().items()},
            "first_operands": self.first_operands and int(self.first_operands),
            "second_operands": self.second_operands and int(self.second_operands),
            "relation": self.relation,
            "distance": self.distance,
            "clock": "vector_instructions" if self.fix else "wait_states",
            "fix": self.fix or "nops",
        }


def _gcn(catalog: Catalog) -> Iterator[Hazard]:
    valu, vmem, named = catalog.valu, catalog.vmem, catalog.named
    masking, dpp = Match(valu, Trait.WRITES_EXEC), Match(valu, Trait.DPP)
    m0_readers = catalog.where(lambda row: Implicit.M0 in row.reads) - valu
    yield Hazard(named("s_setreg.*"), None, named("s_[gs]etreg.*"), None, 2)
    yield Hazard(catalog.unit("salu"), On.WRITE | On.M0, m0_readers, READ | On.M0, 1)
    yield Hazard(valu, On.WRITE | On.VCC | On.EXEC, valu, On.ZERO_FLAG | On.VCC | On.EXEC, 5)
    yield Hazard(valu, On.WRITE | SCALAR, named("v_(read|write)lane_b32"), On.LANE | SCALAR, 4)
    yield Hazard(valu, On.WRITE | On.VCC, named("v_div_fmas.*"), READ | On.VCC, 4)
    yield Hazard(valu, On.WRITE | SCALAR, vmem, READ | SCALAR, 5)
    yield Hazard(masking, None, vmem, None, 5)
    yield Hazard(masking, None, dpp, None, 5)
    yield Hazard(valu, On.WRITE | On.VGPR, dpp, READ | On.VGPR, 2)

    # A store of more than two dwords is still reading its data when the next instruction starts.
    wide = vmem & catalog.where(lambda row: any(use.role == "data" and use.dwords > 2 for use in row.uses))
    if catalog.processor.descends_from("gfx942"):
        yield Hazard(wide, On.STORED | VECTOR, valu, RESULT, 1)
        yield Hazard(Match(wide, lacking=Trait.REGISTER_OFFSET), On.STORED | VECTOR, valu, RESULT, 2)
        yield from _forwarding(catalog)
    else:
        yield Hazard(Match(wide, lacking=Trait.REGISTER_OFFSET), On.STORED | VECTOR, valu, RESULT, 1)
        yield Hazard(valu, On.WRITE | On.VCC, valu, On.A | On.B | On.C | On.VCC, 1)


def _forwarding(catalog: Catalog) -> Iterator[Hazard]:
    """From CDNA3 on, some results reach the next vector instruction late."""
    valu, named, trans = catalog.valu, catalog.named, catalog.trans
    masking = Match(valu, Trait.WRITES_EXEC)
    yield Hazard(valu, On.WRITE | SCALAR, valu, READ | SCALAR, 2)
    yield Hazard(masking, None, named("v_(read|readfirst|write)lane_b32"), None, 4)
    yield Hazard(valu, RESULT, named("v_read(first)?lane_b32"), SOURCE, 1)
    yield Hazard(trans, RESULT, valu - trans, SOURCE, 1)
    partial = named("v_(fma|mad)_mixhi.*|v_cvt_sr_[fb].*|v_cvt_scalef32_(sr_)?(pk_)?(fp|bf)[48]_.*")
    yield Hazard(Match(valu - partial, Trait.SHIFTED_RESULT), RESULT, valu, RESULT | SOURCE, 1)
    yield Hazard(partial, RESULT, valu, RESULT | SOURCE, 1)
    yield Hazard(masking, None, named("v_permlane.*"), None, 4)
    yield Hazard(valu, RESULT, named("v_permlane.*"), SOURCE, 2)


def _by_passes(catalog: Catalog, opcodes: Opcodes) -> Iterator[tuple[int, Opcodes]]:
    for passes in sorted({catalog.rows[opcode].passes for opcode in opcodes}):
        yield passes, frozenset(opcode for opcode in opcodes if catalog.rows[opcode].passes == passes)


def _separate_agprs(catalog: Catalog) -> Iterator[Hazard]:
    """The first matrix cores, whose AGPRs only two moves can reach."""
    matrix, read, write = catalog.unit("matrix"), catalog.named("v_accvgpr_read.*"), catalog.named("v_accvgpr_write.*")
    memory = catalog.vmem | catalog.lds
    yield Hazard(Match(catalog.valu, Trait.WRITES_EXEC), None, matrix | write, None, 4)
    yield Hazard(catalog.valu, On.WRITE | On.VGPR, matrix | write, READ | On.VGPR, 2)
    yield Hazard(matrix, RESULT, matrix, ADDEND, 2, "unchained")
    yield Hazard(matrix, RESULT, matrix, FACTOR, 4)
    yield Hazard(write, RESULT, matrix, ADDEND, 1)
    yield Hazard(write, RESULT, matrix | read, FACTOR, 3)
    yield Hazard(read, RESULT, memory, SOURCE, 2)
    yield Hazard(catalog.valu, On.WRITE | On.VGPR, memory, SOURCE, 3, between=read | write)
    for passes, first in _by_passes(catalog, matrix):
        yield Hazard(first, RESULT, read, SOURCE, passes + 2)
        yield Hazard(first, RESULT, write, RESULT, passes - 1)
        yield Hazard(first, ADDEND, write, RESULT, passes - 3)


def _unified_agprs(catalog: Catalog) -> Iterator[Hazard]:
    cdna3, cdna4 = (catalog.processor.descends_from(name) for name in ("gfx942", "gfx950"))
    matrix, dots = catalog.unit("matrix"), catalog.flagged(Flags.DOT)
    alu, memory = catalog.valu - matrix, catalog.vmem | catalog.lds
    doubles = catalog.named("v_mfma_f64.*")
    # These run on the vector unit's own multipliers, and are done a little sooner.
    singles = catalog.named(r"v_mfma_f32_\d+x\d+x\d+(_\d+b)?_?f32") if cdna3 else frozenset()
    cores = matrix - doubles - singles

    yield Hazard(Match(alu, Trait.WRITES_EXEC), None, matrix, None, 4)
    yield Hazard(alu, RESULT, matrix, SOURCE, 2)
    yield Hazard(dots, RESULT, dots, FACTOR, 3)
    yield Hazard(dots, RESULT, catalog.valu | memory, RESULT | SOURCE, 3, "other_opcode")
    yield Hazard(doubles, None, catalog.named("v_fmac?_f64"), None, 2)
    if not cdna3:
        yield Hazard(alu, RESULT, memory, SOURCE, 2, between=doubles)

    for family in (cores, singles):
        for passes, first in _by_passes(catalog, family):
            ready = passes + (2 if family is singles else 3 + (cdna4 and passes > 2))
            yield Hazard(first, RESULT, alu | memory, RESULT | SOURCE, ready)
            yield Hazard(first, RESULT, matrix, FACTOR, ready)
            yield Hazard(first, RESULT, matrix, ADDEND, passes + (family is cores) * (1 + cdna4), "unchained")
            if cdna3 and passes == 2:
                yield Hazard(first, RESULT, matrix, ADDEND, 2)
            if family is cores:
                yield Hazard(first, ADDEND, alu | memory, RESULT, passes - 1)

    small = catalog.named("v_mfma_f64_4x4.*")
    for first, ready, stored, added in ((small, 6, 9, 4), (doubles - small, 11 + 8 * cdna4, 18, 9 + 8 * cdna4)):
        yield Hazard(first, RESULT, alu | memory, RESULT | SOURCE, ready)
        yield Hazard(first, RESULT, matrix, FACTOR, ready)
        yield Hazard(first, RESULT, memory, SOURCE, stored)
        yield Hazard(first, RESULT, matrix, ADDEND, added, "overlap" if first is small else "unchained")


def _rdna(catalog: Catalog) -> Iterator[Hazard]:
    processor, valu, named = catalog.processor, catalog.valu, catalog.named
    matrix, trans, memory = catalog.unit("matrix"), catalog.trans, catalog.vmem | catalog.lds
    # The hardware drops a v_nop before it can help here. This touches no register, since any may be awaiting a load.
    idle = {"pad": catalog.template("v_cmp_eq_u32", OFF, 0, 0)}
    yield Hazard(Match(valu, Trait.WRITES_EXEC), None, named("v_permlane.*"), None, 1, fix=idle)
    yield Hazard(matrix, RESULT, matrix, FACTOR, 1, fix={"pad": catalog.template("v_nop")})
    if processor.pick(gfx10=True, gfx11=False):
        yield Hazard(catalog.vmem & catalog.flagged(Flags.ATOMIC), None, named("s_denorm_mode"), None, 3)
    wait = {"wait_alu": VECTOR_RESULTS}
    if processor.pick(gfx11=True, gfx115=False):
        yield Hazard(trans, RESULT, valu, SOURCE, 6, fix=wait, ended_by=memory, ended_by_two=trans)
    if processor.pick(gfx11=True, gfx12=False) and catalog.target.wave_size == 64:
        # Of two sources, one written before a change of EXEC and one after it, only a part may be forwarded.
        masking, reader = Match(catalog.unit("salu"), Trait.WRITES_EXEC), Match(valu, Trait.SEVERAL_VGPR_SOURCES)
        yield Hazard(valu, RESULT, reader, SOURCE, 8, fix=wait, between=masking, ended_by=memory)


def _coexecution(catalog: Catalog) -> Iterator[Hazard]:
    """Matrix and transcendental instructions run beside the vector instructions that follow them."""
    named, matrix, trans = catalog.named, catalog.unit("matrix"), catalog.trans
    pad = {"pad": catalog.template("v_nop")}
    yield Hazard(trans, RESULT | SCALAR, catalog.valu - trans, SOURCE | SCALAR, 1, fix=pad)
    yield Hazard(trans, SOURCE | SCALAR, catalog.valu - trans, RESULT | SCALAR, 1, fix=pad)

    cores = matrix - named(r"v_wmma_f(32|64)_16x16x4_f(32|64)")
    sparse, slow = named("v_swmmac.*"), named(".*_(iu8|iu4|f8f6f4)")
    if catalog.processor.descends_from("gfx1251"):
        slow |= named("v_wmma.*x128_.*")
        groups = [(cores - slow, 8), (cores & slow, 16)]
    else:
        dense = cores - sparse
        groups = [(dense - slow, 4), (dense & slow, 8), (sparse - slow, 2), (sparse & slow, 4)]
    for first, busy in groups:
        yield Hazard(first, RESULT, matrix, FACTOR, busy + 1, fix=pad)
        yield Hazard(first, RESULT, catalog.valu - matrix, RESULT | SOURCE, busy, fix=pad)
        yield Hazard(first, FACTOR | ADDEND, catalog.valu - matrix, RESULT, busy, fix=pad)


def find_hazards(catalog: Catalog) -> list[Hazard]:
    pick = catalog.processor.pick
    families = (pick(gfx9=_gcn, gfx10=_rdna), pick(gfx908=_separate_agprs, gfx90a=_unified_agprs, gfx125=_coexecution))
    found = (hazard for family in families if family for hazard in family(catalog))
    return [hazard for hazard in found if hazard.first and hazard.second and hazard.distance > 0]


def describe_sgpr_hazard(catalog: Catalog) -> Data | None:
    """A write of an SGPR that a vector instruction has read is not seen at once by the next reader."""
    fields = [SCALAR_WRITES, VECTOR_WRITES_OF_SGPRS, VECTOR_WRITES_OF_VCC]
    scalars = On.SGPR | On.VCC
    of_masks = {"reads": On.MASK | scalars, "lasting": False, "any_reader": True, "interlocked": []}
    of_any = {"reads": READ | scalars, "lasting": True, "any_reader": False, "interlocked": ["smem", "buffer"]}
    in_wave64 = of_masks if catalog.target.wave_size == 64 else None
    hazard: Data | None = catalog.processor.pick(gfx11=in_wave64, gfx12=of_any, gfx125=None)
    return hazard and {**hazard, "fields": fields}


def classify_errata(catalog: Catalog, classes: Classes) -> None:
    """Errata of single instructions."""
    named, step = catalog.named, catalog.step
    if catalog.processor.pick(gfx90a=True, gfx942=False):
        classes.set(named("v_(lshl|lshr|ashr)rev_[bi]64"), reads_past_source=True)
    if catalog.processor.descends_from("gfx125"):
        classes.set(named("s_getreg_b32"), before=[step("s_waitcnt_depctr", 0)])
        classes.set(named("s_setreg.*"), before=[step("v_nop")] * 2, resets_banks=True)
        sources_read = [step("s_waitcnt_depctr", MEMORY_SOURCES)]
        classes.set(named("ds_atomic_async_barrier_arrive_b64"), before=sources_read, after=sources_read)


def before_scratch_base(catalog: Catalog) -> list[Data]:
    """A recent write of the SGPRs that share its number could be forwarded in its place."""
    if not catalog.processor.has("global_scratch_addressing"):
        return []
    return [catalog.step("s_waitcnt_depctr", SCALAR_WRITES & VECTOR_WRITES_OF_SGPRS)]
