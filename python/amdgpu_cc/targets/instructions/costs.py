"""Rough cycle counts for scheduling and for the emulator's estimate. None was measured on a GPU."""

from __future__ import annotations

from .encodings.layout import Family
from .notation import Spec

#: For each unit: cycles until the wave can issue again, and until the result can be used.
_GCN = {
    "salu": (4, 4), "branch": (16, 16), "control": (4, 4), "valu": (4, 4), "trans": (16, 16), "double": (8, 8),
    "smem": (4, 80), "lds": (4, 64), "buffer": (4, 320), "flat": (4, 320), "global": (4, 320), "scratch": (4, 320),
}  # fmt: skip
_RDNA = {
    "salu": (1, 2), "branch": (8, 8), "control": (1, 1), "valu": (1, 5), "trans": (4, 10), "double": (2, 8),
    "smem": (1, 40), "lds": (2, 40), "buffer": (2, 320), "flat": (2, 320), "global": (2, 320), "scratch": (2, 320),
}  # fmt: skip
_CYCLES_PER_PASS = 4


def cycles(spec: Spec, family: Family) -> tuple[int, int]:
    processor = spec.processor
    is_rdna = processor.descends_from("gfx10")
    if family.unit == "matrix":
        busy = _CYCLES_PER_PASS * family.passes
        # Other instructions can issue while the matrix core of a CDNA processor works.
        return (busy if is_rdna else _CYCLES_PER_PASS), busy + _CYCLES_PER_PASS
    issue, latency = (_RDNA if is_rdna else _GCN)[family.unit]
    slowdown = 1
    if family.unit == "double":
        slowdown = (1 if processor.has("fast_f64") else 8) * (2 if spec.has("trans") else 1)
    elif spec.has("slow") and not processor.descends_from("gfx90a") and not processor.descends_from("gfx125"):
        slowdown = 4
    if is_rdna and spec.target.wave_size == 64 and family.unit in ("valu", "trans", "double"):
        slowdown *= 2
    return issue * slowdown, latency + issue * (slowdown - 1)
