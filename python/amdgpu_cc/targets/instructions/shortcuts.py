"""Instructions that a shorter one can stand for, when their operands suit it."""

from __future__ import annotations

from typing import NamedTuple

_SIGNED, _UNSIGNED = (-0x8000, 0x7FFF), (0, 0xFFFF)


class Shortcut(NamedTuple):
    source: str
    to: str
    #: For each operand of the shorter instruction, the old one.
    operands: tuple[int, ...]
    form: str = "full"
    #: An old operand that must be a constant, and its least and greatest value.
    constant: tuple[int, int, int] | None = None


#: Tried in order.
SHORTCUTS = [Shortcut("s_mov_b32", "s_movk_i32", (0, 1), constant=(1, *_SIGNED))]

for _constant, _other in ((2, 1), (1, 2)):
    for _name in ("add", "mul"):
        SHORTCUTS.append(
            Shortcut(f"s_{_name}_i32", f"s_{_name}k_i32", (0, _constant, _other), constant=(_constant, *_SIGNED))
        )
    for _name in ("fma_f16", "fma_f32", "fma_f64", "mad_f32"):
        _stem, _type = _name.split("_")
        _accumulating = f"v_{'fmac' if _stem == 'fma' else 'mac'}_{_type}"
        _operands = (0, _other, _constant, 3)
        SHORTCUTS.append(Shortcut(f"v_{_name}", _accumulating, _operands, "short"))
        SHORTCUTS += [Shortcut(f"v_{_name}", f"v_{_stem}{kind}_{_type}", _operands) for kind in ("ak", "mk")]

for _test, _mirrored in {"eq": "eq", "lg": "lg", "gt": "lt", "ge": "le", "lt": "gt", "le": "ge"}.items():
    for _type, _range in (("i32", _SIGNED), ("u32", _UNSIGNED)):
        for _source in ("i32", "u32") if _test == _mirrored else (_type,):
            SHORTCUTS += [
                Shortcut(f"s_cmp_{_test}_{_source}", f"s_cmpk_{_test}_{_type}", (0, 1), constant=(1, *_range)),
                Shortcut(f"s_cmp_{_test}_{_source}", f"s_cmpk_{_mirrored}_{_type}", (1, 0), constant=(0, *_range)),
            ]
