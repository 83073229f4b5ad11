"""The instruction for each kind of load, store and atomic."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from .recipes import Catalogue

_FAMILIES = {"scalar": "s", "global": "global", "flat": "flat", "scratch": "scratch", "lds": "ds"}
#: Each operation of ``atomicrmw``, as its instruction's stem and the letter of its type.
_ATOMICS = {
    **{name: (name, "u") for name in ("add", "sub")},
    **{name: (name, "b") for name in ("and", "or", "xor")},
    **{name: (name, "i") for name in ("min", "max")},
    **{letter + name: (name, letter) for letter in "uf" for name in ("min", "max")},
    "xchg": ("swap", "b"),
    "fadd": ("add", "f"),
    "uinc_wrap": ("inc", "u"),
    "udec_wrap": ("dec", "u"),
    "usub_cond": ("cond_sub", "u"),
    "usub_sat": ("csub", "u"),
}
_LDS_STEMS = {"swap": "storexchg", "cmpswap": "cmpstore", "csub": "sub_clamp"}


def _transfers(prefix: str) -> Iterator[tuple[Any, int, bool, str]]:
    for size in (1, 2):
        yield "load", size, True, f"{prefix}_load_u{8 * size}"
        yield "signed_load", size, True, f"{prefix}_load_i{8 * size}"
        yield "store", size, False, f"{prefix}_store_b{8 * size}"
        for name in (f"d16_hi_b{8 * size}", f"b{8 * size}_d16_hi"):
            yield "high_store", size, False, f"{prefix}_store_{name}"
    for size in (4, 8, 12, 16, 32, 64):
        yield "load", size, True, f"{prefix}_load_b{8 * size}"
        yield "store", size, False, f"{prefix}_store_b{8 * size}"
    for size, (operation, infix) in itertools.product((4, 8), (("pair", "2addr"), ("strided_pair", "2addr_stride64"))):
        yield operation, size, True, f"{prefix}_load_{infix}_b{8 * size}"
        yield operation, size, False, f"{prefix}_store_{infix}_b{8 * size}"


def _atomics(prefix: str) -> Iterator[tuple[Any, int, bool, str]]:
    operations: list[tuple[Any, int, str, str]] = [
        ({"atomic": operation}, size, stem, f"{letter}{8 * size}")
        for operation, (stem, letter) in _ATOMICS.items()
        for size in (4, 8)
    ]
    operations += [("compare_and_swap", size, "cmpswap", f"b{8 * size}") for size in (4, 8)]
    operations += [("add_halves", 4, "pk_add", "f16"), ("add_bfloats", 4, "pk_add", "bf16")]
    for operation, size, stem, type in operations:
        for has_result, infix in ((False, ""), (True, "_rtn")):
            if prefix == "ds":
                yield operation, size, has_result, f"ds_{_LDS_STEMS.get(stem, stem)}{infix}_{type}"
            else:
                yield operation, size, has_result, f"{prefix}_atomic_{stem}_{type}{infix}"


def memory_table(catalogue: Catalogue) -> list[Any]:
    """Pairs of the codegen crate's ``MemoryKey`` and an opcode."""
    return [
        [[family, operation, size, has_result], catalogue.opcode(name)]
        for family, prefix in _FAMILIES.items()
        for operation, size, has_result, name in (*_transfers(prefix), *_atomics(prefix))
        if name in catalogue
    ]
