"""Comparisons. Each has a run of opcodes, in the order of its conditions."""

from __future__ import annotations

from ..notation import row, sopc, sopk, vopc

_FLOAT_TESTS = ("f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t")
_INTEGER_TESTS = ("f", "lt", "eq", "le", "gt", "ne", "ge", "t")
_SCALAR_TESTS = ("eq", "lg", "gt", "ge", "lt", "le")
_MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "nlt": "ngt", "ngt": "nlt", "nle": "nge", "nge": "nle"}

#: The opcode of the first condition on gfx9, gfx10 and gfx11.
_FIRST_OPCODES = {
    "f16": (0x20, 0xC8, 0x00),
    "f32": (0x40, 0x00, 0x10),
    "f64": (0x60, 0x20, 0x20),
    "i16": (0xA0, 0x88, 0x30),
    "u16": (0xA8, 0xA8, 0x38),
    "i32": (0xC0, 0x80, 0x40),
    "u32": (0xC8, 0xC0, 0x48),
    "i64": (0xE0, 0xA0, 0x50),
    "u64": (0xE8, 0xE0, 0x58),
}
_OPERAND_TYPES = {"u16": "i16", "u32": "i32", "u64": "i64", "i64": "s64"}


def _order(test: str) -> str:
    return f"swaps:{test}/{_MIRRORED[test]}" if test in _MIRRORED else "commutes"


def _vector(name: str, sources: str, traits: str, to_exec: dict[str, int], **numbers: int | None) -> None:
    """``to_exec`` has the distance to the ``v_cmpx`` that also, or only, writes EXEC."""
    for prefix, writes in (("v_cmp", ""), ("v_cmpx", " writes_exec")):
        codes = {
            isa: None if number is None else vopc(number + (to_exec[isa] if writes else 0))
            for isa, number in numbers.items()
        }
        row(f"{prefix}_{name}", f"mask = {sources}", traits + writes, **codes)


_TO_EXEC = {"gfx9": 0x10, "gfx10": 0x10, "gfx11": 0x80}
for _type, (_gfx9, _gfx10, _gfx11) in _FIRST_OPCODES.items():
    _operand = _OPERAND_TYPES.get(_type, _type)
    for _index, _test in enumerate(_FLOAT_TESTS if _type[0] == "f" else _INTEGER_TESTS):
        # gfx10 has the unordered half comparisons apart from the rest.
        _gap = 0x18 if _type == "f16" and _index >= 8 else 0
        _numbers: dict[str, int | None] = {
            "gfx9": _gfx9 + _index,
            "gfx10": _gfx10 + _index + _gap,
            "gfx11": _gfx11 + _index,
        }
        if _test in ("f", "t"):
            _numbers |= {"gfx10": None, "gfx11": None} if _operand == "i16" else {"gfx12": None}
        _vector(f"{_test}_{_type}", f"{_operand} {_operand}", _order(_test), _TO_EXEC, **_numbers)

_CLASS_TO_EXEC = {**_TO_EXEC, "gfx9": 1}
_vector("class_f16", "f16 i16", "no_clamp", _CLASS_TO_EXEC, gfx9=0x14, gfx10=0x8F, gfx11=0x7D)
_vector("class_f32", "f32 i32", "no_clamp", _CLASS_TO_EXEC, gfx9=0x10, gfx10=0x88, gfx11=0x7E)
_vector("class_f64", "f64 i32", "no_clamp", _CLASS_TO_EXEC, gfx9=0x12, gfx10=0xA8, gfx11=0x7F)

for _index, (_type, _test) in enumerate((_type, _test) for _type in ("i32", "u32") for _test in _SCALAR_TESTS):
    row(f"s_cmp_{_test}_{_type}", "i32 i32", f"writes_scc {_order(_test)}", gfx9=sopc(_index))
    row(f"s_cmpk_{_test}_{_type}", "s:i32 imm", "writes_scc", gfx9=sopk(2 + _index), gfx10=sopk(3 + _index), gfx12=None)
for _index, _test in enumerate(("eq", "lg")):
    row(f"s_cmp_{_test}_u64", "i64 i64", "writes_scc commutes", gfx9=sopc(0x12 + _index), gfx11=sopc(0x10 + _index))
for _index, (_bits, _value) in enumerate(((32, 0), (32, 1), (64, 0), (64, 1))):
    row(f"s_bitcmp{_value}_b{_bits}", f"i{_bits} i32", "writes_scc", gfx9=sopc(0x0C + _index))
for _type, _first in (("f32", 0x40), ("f16", 0x50)):
    for _index, _test in enumerate(_FLOAT_TESTS[1:-1], start=1):
        row(f"s_cmp_{_test}_{_type}", f"{_type} {_type}", f"writes_scc {_order(_test)}", gfx115=sopc(_first + _index))
