"""The cache policy of memory instructions. The modifier is laid out as the buffer intrinsics' ``aux`` operand."""

from __future__ import annotations

from ..notation import Spec
from .layout import Layout

_POSITIONS = {"glc": 0, "slc": 1, "dlc": 2, "scc": 4}
_RENAMED = {"glc": "sc0", "slc": "nt", "scc": "sc1"}
_SCOPES = ("SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS")
_SCOPE_START = 3
_NON_VOLATILE_START = 5


def add_bits(layout: Layout, spec: Spec, **bits: int | None) -> None:
    """Before gfx12, with each bit's place. In an atomic, ``glc`` asks for the old value."""
    renames = spec.processor.descends_from("gfx942") and spec.encoding != "smem"
    for name, bit in bits.items():
        text = _RENAMED.get(name, name) if renames else name
        is_lacking = name == "slc" and spec.has("no_address")
        is_lacking |= name == "scc" and not renames and spec.has("atomic") and "f" in spec.signature
        is_lacking |= name == "dlc" and spec.has("atomic") and not spec.processor.descends_from("gfx11")
        if bit is None or is_lacking:
            continue
        if name != "glc" or not spec.has("atomic"):
            layout.flag("cache", bit, text, start=_POSITIONS[name])
        elif spec.has("returns"):
            layout.fixed |= 1 << bit
            layout.keyword(text)


def add_hints(layout: Layout, spec: Spec, hint: int, scope: int, non_volatile: int, hint_width: int = 3) -> None:
    """From gfx12 on: a temporal hint and a scope."""
    if spec.has("atomic"):
        layout.hold("cache", hint + 1, 2, start=1)
        layout.fixed |= spec.has("returns") << hint
        hints = {0: "RETURN", 2: "NT_RETURN"} if spec.has("returns") else {2: "NT", 4: "CASCADE_RT", 6: "CASCADE_NT"}
        choices = [(f"th:TH_ATOMIC_{name}", value, 6) for value, name in hints.items()]
        layout.choice("cache", choices, required=spec.has("returns"))
    else:
        layout.hold("cache", hint, hint_width)
        is_store = spec.has("from_lds") or (spec.has("stores") and not spec.has("loads"))
        kind, last = ("STORE", "WB") if is_store else ("LOAD", "LU")
        names = ("RT", "NT", "HT", last, "NT_RT", "RT_NT", "NT_HT", *(("NT_WB",) if kind == "STORE" else ()))
        bypass = (f"th:TH_{kind}_BYPASS", 3 | 3 << _SCOPE_START, 31)
        choices = [(f"th:TH_{kind}_{name}", value, 7) for value, name in enumerate(names)]
        layout.choice("cache", [("", 0, 7), bypass, *choices])
    layout.hold("cache", scope, 2, start=_SCOPE_START)
    layout.enumerate("cache", "scope", _SCOPES, start=_SCOPE_START)
    if spec.processor.descends_from("gfx125"):
        layout.flag("cache", non_volatile, "nv", start=_NON_VOLATILE_START)
