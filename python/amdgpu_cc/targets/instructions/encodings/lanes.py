"""DPP and SDWA: the dword after a vector instruction that chooses lanes, or parts of registers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...processors import Processor
from ..model import Kinds
from .layout import Layout, Slot, Syntax

_DPP16, _DPP8, _SDWA = 250, 233, 249
_SELECTORS = ("BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD")
_WHOLE = _SELECTORS.index("DWORD")
_UNUSED = ("UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE")


def dpp_controls(processor: Processor) -> list[tuple[str, int, tuple[int, int] | None]]:
    """Each control's name, its first code and the numbers that it takes. Only the last suits 64-bit operands."""
    controls = [("row_shl", 0x101, (1, 15)), ("row_shr", 0x111, (1, 15)), ("row_ror", 0x121, (1, 15))]
    if processor.has("dpp_broadcast"):
        waves = {"wave_shl": 0x130, "wave_rol": 0x134, "wave_shr": 0x138, "wave_ror": 0x13C}
        controls += [(name, code, (1, 1)) for name, code in waves.items()]
        controls += [("row_bcast", 0x142, (15, 15)), ("row_bcast", 0x143, (31, 31))]
    if processor.has("dpp8"):
        controls += [("row_xmask", 0x160, (0, 15)), ("row_share", 0x150, (0, 15))]
    elif processor.has("dpp64"):
        controls += [("row_newbcast", 0x150, (0, 15))]
    return [("row_mirror", 0x140, None), ("row_half_mirror", 0x141, None), *controls]


def _extended(plain: Layout, first_source: int, code: int, form: str, suffix: str) -> Layout:
    """With the first source in a further dword."""
    layout = plain.copy()
    slot = plain.slots[first_source]
    layout.fixed |= code << slot.first
    layout.slots[first_source] = slot._replace(coding="vector", first=32 * plain.words, width=8, kinds=Kinds.VGPR)
    layout.slots = [slot._replace(kinds=slot.kinds & ~Kinds.LITERAL) for slot in layout.slots]
    layout.words, layout.form, layout.suffix = plain.words + 1, form, suffix
    return layout


def with_dpp(
    processor: Processor, plain: Layout, first_source: int, signed: Sequence[int], wide: bool
) -> Iterator[Layout]:
    """``signed`` are the uses of a 32-bit encoding that take ``neg`` and ``abs``."""
    at = 32 * plain.words
    form, suffix = ("dpp", "_dpp") if plain.words == 1 else ("full_dpp", "_e64_dpp")
    layout = _extended(plain, first_source, _DPP16, form, suffix)
    layout.hold("dpp_ctrl", at + 8, 9)
    layout.syntax.append(Syntax("quad_perm", "dpp_ctrl", "dpp_control", required=True))
    for name, first in (("row_mask", 28), ("bank_mask", 24)):
        layout.hold(name, at + first, 4)
        layout.syntax.append(Syntax(name, name, "hexadecimal", absent=15, required=True))
    layout.hold("bound_ctrl", at + 19)
    # Before gfx11, both spellings set the bit.
    layout.choice(
        "bound_ctrl",
        [("", 0, 1), ("bound_ctrl:1", 1, 1), ("bound_ctrl:0", int(not processor.descends_from("gfx11")), 1)],
    )
    for position in signed:
        layout.hold("neg", at + 20 + 2 * position, start=position)
        layout.hold("abs", at + 21 + 2 * position, start=position)
        layout.signs_in_place |= 1 << position
    if not processor.has("dpp8"):
        yield layout
        return
    variants = [(layout, at + 18)]
    if not wide:
        by_eight = _extended(plain, first_source, 0, form + "8", suffix)
        by_eight.hold("dpp_ctrl", at + 8, 24)
        by_eight.syntax.append(Syntax("dpp8", "dpp_ctrl", "dpp_lanes", required=True))
        # The source field is 233, or 234 to fetch inactive lanes, so its two low bits differ.
        first = plain.slots[first_source].first
        inactive = by_eight.copy()
        by_eight.fixed |= _DPP8 << first
        by_eight.choice("fetch_inactive", [("", 0, 1), ("fi:0", 0, 1)])
        inactive.fixed |= (_DPP8 + 1) << first
        variants.append((inactive, first + 1))
        yield by_eight
    for variant, bit in variants:
        variant.hold("fetch_inactive", bit)
        variant.enumerate("fetch_inactive", "fi", ("0", "1"))
        yield variant


def _selector(layout: Layout, name: str, first: int, values: Sequence[str], absent: int) -> None:
    layout.hold(name, first, (len(values) - 1).bit_length())
    layout.choice(name, [(f"{name}:{value}", index, 7) for index, value in enumerate(values)], absent)


def with_sdwa(plain: Layout, first_source: int, floats: Sequence[bool], null: int) -> Layout:
    """``floats`` says for each source whether it takes ``neg`` and ``abs``, or else ``sext``."""
    layout = _extended(plain, first_source, _SDWA, "sdwa", "_sdwa")
    kinds = Kinds.VGPR | plain.slots[first_source].kinds & ~Kinds.LITERAL
    for position, is_float in enumerate(floats):
        at = 48 + 8 * position
        first = layout.slots[first_source + position].first
        layout.slots[first_source + position] = Slot("split_source", first, 8, kinds, flag=at + 7, off=null)
        for name, bit in (("neg", 4), ("abs", 5)) if is_float else (("sext", 3),):
            layout.hold(name, at + bit, start=position)
        layout.signs_in_place |= is_float << position
    return layout


def add_selectors(layout: Layout, sources: int, *, has_result: bool) -> None:
    if has_result:
        _selector(layout, "dst_sel", 40, _SELECTORS, _WHOLE)
        _selector(layout, "dst_unused", 43, _UNUSED, _UNUSED.index("UNUSED_PRESERVE"))
    for position in range(sources):
        _selector(layout, f"src{position}_sel", 48 + 8 * position, _SELECTORS, _WHOLE)


def keep_whole_result(layout: Layout) -> None:
    layout.fixed |= _WHOLE << 40
