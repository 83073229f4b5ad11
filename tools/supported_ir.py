"""Writes the tables of docs/supported-ir.md from the rule sets."""

from __future__ import annotations

import itertools
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from amdgpu_cc import tables
from amdgpu_cc.targets.intrinsics import INTRINSICS
from amdgpu_cc.targets.processors import PROCESSORS, Target

PAGE = Path(__file__).resolve().parents[1] / "docs/supported-ir.md"
MARK = "<!-- tools/supported_ir.py writes the rest. -->\n"
#: The first processor of each instruction set, and the name of that set.
_SETS = {each.lineage[-1]: each for each in reversed(PROCESSORS.values())}
_ORDER = list(dict.fromkeys(each.lineage[-1] for each in PROCESSORS.values()))
_TYPES = ["i1", "i32", "i64", "f16", "f32", "f64", "v2i16", "v2f16", "v2bf16", "v2f32", "v2i64", "v2f64"]
#: Their rules name sizes, or say more of their operands than of their result.
_UNLISTED = ("intrinsic", "select", "slice", "build")

Rule = dict[str, Any]


def _sections(name: str) -> tuple[Rule, Rule]:
    target = Target(_SETS[name], _SETS[name].wave_sizes[0])
    lowering, selection = (
        json.loads(tables.frozen_section(section, tables.TARGET_SECTIONS[section], target))
        for section in ("lowering", "selection")
    )
    return lowering, selection


def _intrinsic(part: Rule) -> int | None:
    """The number of a pattern's or a replacement's intrinsic."""
    number = part.get("imm") if part.get("op") == "intrinsic" else None
    return number["int"] if isinstance(number, dict) else number


def _intrinsics(lowering: Rule, selection: Rule) -> set[int | None]:
    """Those that are selected or answered, and those that expand to only such ones."""
    found = {_intrinsic(rule["nodes"][0]) for rule in selection["rules"]}
    found |= {row[0] for row in (*selection["inputs"], *lowering["kernel_inputs"], *lowering["wave_reductions"])}
    found |= {None, lowering["intrinsics"]["hidden_arguments_pointer"]}
    rules = [rule for rule in lowering["early_rules"] + lowering["rules"] if "refusal" not in rule["payload"]]
    while (
        new := {
            _intrinsic(rule["nodes"][0]) for rule in rules if found >= set(map(_intrinsic, rule["payload"]["steps"]))
        }
        - found
    ):
        found |= new
    return found


def _processors(names: set[str]) -> str:
    """Neighbours in one lineage are a range."""
    if len(names) == len(_ORDER):
        return "all"
    runs: list[list[str]] = []
    for name in filter(names.__contains__, _ORDER):
        if runs and _SETS[name].lineage[-2:-1] == (runs[-1][-1],):
            runs[-1].append(name)
        else:
            runs.append([name])
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs)


def _in_braces(names: list[str]) -> str:
    """Names that differ only in their last part are written once, as in a shell."""
    words = []
    for stem, alike in itertools.groupby(sorted(name.rpartition(".") for name in names), lambda it: it[0] + it[1]):
        ends = [end for _, _, end in alike]
        words.append(
            f"`{stem}{{{','.join(ends)}}}`" if stem and len(ends) > 1 else " ".join(f"`{stem}{it}`" for it in ends)
        )
    return " ".join(words)


def _table(heads: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (heads, ["---"] * len(heads), *rows))


def _operations(sections: dict[str, tuple[Rule, Rule]]) -> str:
    selected: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    expanded: dict[str, set[str]] = defaultdict(set)
    for name, (lowering, selection) in sections.items():
        for rule in selection["rules"] + lowering["rules"]:
            root, *operands = rule["nodes"]
            is_general = not any("op" in it or "same_as" in it for it in operands) and not root.get("flags")
            for type in set(root.get("types", ())) & set(_TYPES) if is_general and root["op"] not in _UNLISTED else ():
                if "results" in rule["payload"]:
                    selected[root["op"]][type].add(name)
                elif not rule["guards"] and "refusal" not in rule["payload"]:
                    expanded[root["op"]].add(type)
    rows = []
    for op in sorted({*selected, *expanded}):
        where = {type: _processors(selected[op][type]) for type in _TYPES if type in selected[op]}
        direct = ", ".join(type + f" ({names})" * (names != "all") for type, names in where.items())
        rows.append([f"`{op}`", direct, ", ".join(filter(expanded[op].__contains__, _TYPES))])
    return _table(["Operation", "Selected for", "Expanded for"], rows)


def generated() -> str:
    sections = {name: _sections(name) for name in _ORDER}
    supported = {name: _intrinsics(*each) for name, each in sections.items()}
    groups: dict[tuple[bool, ...], list[str]] = defaultdict(list)
    for number, info in enumerate(INTRINSICS):
        if not info["name"].startswith("internal."):
            name = f"llvm.{info['name']}".removeprefix("llvm.amdgcn.")
            groups[tuple(number in supported[each] for each in _ORDER)].append(name)
    rows = [
        [_processors(set(itertools.compress(_ORDER, key))) or "none", _in_braces(groups[key])]
        for key in sorted(groups, reverse=True)
    ]
    intrinsics = _table(["Instruction sets", "Intrinsics"], rows)
    return f"\n### Operations\n\n{_operations(sections)}\n### Intrinsics\n\n{intrinsics}"


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text("utf-8").partition(MARK)[0] + MARK + generated(), "utf-8")
