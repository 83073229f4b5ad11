"""A comparison as one HTML page that needs no other file and no network."""

from __future__ import annotations

import json
import os
from importlib.resources import files

from ..errors import CompileError
from ..survey import disassemble
from .compare import METRICS, Comparison, Key, Side

#: Assembly is most of a page's size, so the kernels that changed most get it, up to this many characters.
_ASSEMBLY_BUDGET = 24 << 20


def _assembly(side: Side, key: Key) -> str:
    path = os.path.join(side.folder, side.rows[key]["output"])
    try:
        with open(path, "rb") as file:
            return disassemble(file.read(), key.kernel)
    except (OSError, CompileError):
        return f"; {path} is gone or has changed"


def _assemblies(comparison: Comparison) -> dict[int, list[str]]:
    def movement(index: int) -> float:
        return sum(min(abs(comparison.change(comparison.common[index], metric).percent), 100) for metric in METRICS)

    found, size = {}, 0
    for index in sorted(range(len(comparison.common)), key=movement, reverse=True):
        found[index] = [_assembly(side, comparison.common[index]) for side in (comparison.before, comparison.after)]
        size += sum(map(len, found[index]))
        if size > _ASSEMBLY_BUDGET:
            break
    return found


def render(comparison: Comparison) -> bytes:
    sides = comparison.before, comparison.after
    data = {
        "labels": [side.label for side in sides],
        "metrics": [
            {
                "name": metric,
                "total": summary.total[:2],
                "mean": summary.geometric_mean,
                "helped": summary.helped,
                "hurt": len(summary.hurt),
            }
            for metric, summary in comparison.summaries.items()
        ],
        "kernels": [
            {**key._asdict(), "values": [comparison.change(key, metric)[:2] for metric in METRICS]}
            for key in comparison.common
        ],
        "missing": [str(key) for key in comparison.missing],
        "added": [str(key) for key in comparison.added],
        "assemblies": _assemblies(comparison),
    }
    parts = files(__package__) / "page"
    page = (parts / "report.html").read_text(encoding="utf-8")
    for name in ("report.css", "report.js"):
        page = page.replace(f"/* {name} */", (parts / name).read_text(encoding="utf-8"))
    # With no "<" in it, no name can end the script element. The script shows names only as text nodes.
    return page.replace("/* data */", json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")).encode()
