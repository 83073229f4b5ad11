"""The hazards of matrix and dot product instructions."""

from __future__ import annotations

from collections.abc import Iterator

from ..targets.processors import Processor
from .notation import (
    LDS,
    PLAIN_VALU,
    VALU,
    VECTOR,
    VMEM,
    Clock,
    Danger,
    Kind,
    Kinds,
    Rule,
    named,
    reads,
    sources,
    touches,
    units,
    wait_states,
    writes,
)

_MATRIX, _DOT = units("matrix"), named("v_dot*")
_DENSE, _SPARSE = _MATRIX.without("v_smfmac* v_swmmac*"), named("v_smfmac* v_swmmac*")
_DOUBLE_NAMES, _SINGLE_NAMES = "v_mfma_f64*", "v_mfma_f32*_f32"
_MEMORY = [VMEM, LDS]
_RESULT, _ADDEND = writes(VECTOR), sources(VECTOR, 2)
_FACTORS = Danger(_DENSE, sources(VECTOR, 0, 1)), Danger(_SPARSE, sources(VECTOR, 0, 1, 2))
_NARROW = (("cbsz", 2, 4), ("blgp", 2, 4))


def rules(processor: Processor) -> Iterator[Rule]:
    family = processor.pick(gfx908=_separate_files, gfx90a=_one_file, gfx11=_wmma, gfx125=_coexecuting_wmma)
    return family(processor) if family else iter(())


def _after(name: str, first: Kinds, states: int, *dangers: Danger) -> Rule:
    return wait_states(f"matrix-{name}", states, first, _RESULT, *dangers)


def _inputs() -> Iterator[Rule]:
    yield wait_states("matrix-input", 2, PLAIN_VALU, writes("vgpr"), Danger(_MATRIX, reads(VECTOR)))
    yield wait_states("matrix-exec", 4, VALU, writes("exec"), Danger(_MATRIX))


def _separate_files(_: Processor) -> Iterator[Rule]:
    read, write = named("v_accvgpr_read*"), named("v_accvgpr_write*")
    yield from _inputs()
    yield wait_states("matrix-input", 2, PLAIN_VALU, writes("vgpr"), Danger(write, reads("vgpr")))
    yield wait_states("matrix-exec", 4, VALU, writes("exec"), Danger(write))
    yield _after("addend", _MATRIX, 2, Danger(_MATRIX, _ADDEND, "not_same"))
    yield _after("factor", _MATRIX, 4, *_FACTORS)
    yield _after("input", write, 1, Danger(_MATRIX, _ADDEND))
    yield _after("input", write, 3, *_FACTORS, Danger(read, reads("agpr")))
    yield _after("to-memory", read, 2, Danger(_MEMORY, reads("vgpr")))
    for passes in 2, 8, 16:
        first = _MATRIX.where(passes=(passes,))
        yield _after("result", first, passes + 2, Danger(read, reads("agpr")))
        yield _after("result", first, passes - 1, Danger(write, writes("agpr")))
        if passes > 2:
            yield wait_states("matrix-source", passes - 3, first, _ADDEND, Danger(write, writes("agpr")))


def _addend_of(kind: Kind, relation: str) -> list[Danger]:
    """A sparse instruction adds to its result."""
    sparse = [Danger(_SPARSE, _RESULT, relation)] if not kind.names else []
    return [Danger(kind.without("v_smfmac*"), _ADDEND, relation), *sparse]


def _with_passes(kind: Kind, passes: int) -> list[Kind]:
    """Factors of 6 and 4 bits take half the passes."""
    scaled = named("*f8f6f4").where(passes=(passes,))
    return [
        kind.without("*f8f6f4").where(passes=(passes,)),
        scaled.where(fields=(("cbsz", 0, 1),)),
        scaled.where(fields=(("blgp", 0, 1),)),
        scaled.where(passes=(2 * passes,), fields=_NARROW),
    ]


def _one_file(processor: Processor) -> Iterator[Rule]:
    has_single, is_faster = processor.descends_from("gfx942"), processor.descends_from("gfx950")
    double, single = named(_DOUBLE_NAMES), named(_SINGLE_NAMES)
    general = named(f"{_DOUBLE_NAMES} {_SINGLE_NAMES}") if has_single else double
    narrow = _MATRIX.without(" ".join(general.names))
    uses = Danger([PLAIN_VALU, *_MEMORY], touches(VECTOR))
    overwrites = Danger([PLAIN_VALU, *_MEMORY], _RESULT)

    yield from _inputs()
    yield wait_states("matrix-input", 2, PLAIN_VALU, writes("agpr"), Danger(_MATRIX, reads(VECTOR)))
    other = Danger([PLAIN_VALU, *_MEMORY], touches(VECTOR), "other_opcode")
    yield wait_states("dot-result", 3, _DOT, _RESULT, other, Danger(_DOT, sources(VECTOR, 0, 1)))
    for passes in 2, 4, 8, 16:
        first, later = _with_passes(narrow, passes), int(is_faster and passes != 2)
        yield _after("addend", first, passes + has_single + is_faster, *_addend_of(narrow, "not_same"))
        yield _after("addend", first, passes + 1 + later, *_addend_of(general, "not_same"))
        yield _after("result", first, passes + 3 + later, *_FACTORS, uses)
        yield wait_states("matrix-source", passes - 1, first, _ADDEND, overwrites)
        if has_single:
            first = [single.where(passes=(passes,))]
            yield _after("addend", first, passes, *_addend_of(general, "not_same"))
            yield _after("result", first, passes + 2, *_FACTORS, uses)
    if has_single:
        yield _after("addend", _MATRIX.without(_DOUBLE_NAMES).where(passes=(2,)), 2, Danger(_DENSE, _ADDEND, "same"))
    small, large = named("v_mfma_f64_4x4*"), named("v_mfma_f64_16x16*")
    yield _after("addend", small, 4, *_addend_of(general, "overlap"))
    yield _after("addend", large, 17 if is_faster else 9, *_addend_of(general, "not_same"))
    for first_double, states, to_memory in (small, 6, 9), (large, 19 if is_faster else 11, 18):
        yield _after("result", first_double, states, *_FACTORS, Danger(PLAIN_VALU, reads(VECTOR)))
        yield _after("result", first_double, min(states, 11), overwrites)
        yield _after("result", first_double, to_memory, Danger(_MEMORY, reads(VECTOR)))


def _between(name: str, first: Kinds, count: int, *dangers: Danger) -> Rule:
    remedy = f"{count} vector instruction{'s' * (count != 1)} or v_nop"
    return Rule(f"matrix-{name}", remedy, first, _RESULT, list(dangers), [Clock(VALU, count)])


def _wmma(_: Processor) -> Iterator[Rule]:
    yield _between("factor", _MATRIX, 1, *_FACTORS)


def _coexecuting_wmma(_: Processor) -> Iterator[Rule]:
    """Vector instructions run alongside these, for as many slots as each leaves."""
    dense, scaled = _DENSE.without("*_f32 *_f64 *f8f6f4"), named("v_wmma*f8f6f4")
    for first, slots in (
        ([dense, *(scaled.where(fields=((field, 2, 3),)) for field in ("cbsz", "blgp"))], 4),
        (scaled, 2),
        ([named("v_wmma*_iu*"), *(scaled.where(fields=((field, 0, 1),)) for field in ("cbsz", "blgp"))], 8),
        (_SPARSE, 2),
        (named("v_swmmac*_iu*"), 4),
    ):
        yield _between("factor", first, slots + 1, *_FACTORS)
        result = _between("result", first, slots, Danger(units("valu double"), touches(VECTOR)))
        result = result._replace(clocks=[*result.clocks, Clock(_MATRIX)])
        yield result
        overwrites = [Danger(units("valu double"), _RESULT)]
        yield result._replace(name="matrix-source", unsafe=sources(VECTOR, 0, 1, 2), dangers=overwrites)
