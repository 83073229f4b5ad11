"""List the processors with their limits, or describe one with its features and instructions."""

from __future__ import annotations

import argparse
import json
import sys
from typing import Any

from ..errors import CompileError
from ..targets.processors import FEATURES, PROCESSORS, Target, TargetError, limits, parse_target

_COLUMNS = {
    "sgprs": "SGPRs",
    "vgprs": "VGPRs",
    "agprs": "AGPRs",
    "vgpr_file": "VGPR file",
    "max_waves": "Waves/SIMD",
    "lds_bytes": "LDS bytes",
    "constant_bus": "Constant bus",
}
_SETTINGS = ("xnack", "sramecc", "cumode")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("processors", nargs="*", metavar="PROCESSOR", help="a name or a target ID; by default, all")
    parser.add_argument("--features", default="", metavar="LIST", help="such as --features=+wavefrontsize64")
    parser.add_argument("--instructions", action="store_true", help="list the instructions too")
    parser.add_argument("--json", action="store_true", help="print JSON")


def _summary(target: Target, with_instructions: bool) -> dict[str, Any]:
    processor = target.processor
    known = limits(processor, target.wave_size)
    summary = {
        "name": target.id,
        "wave_size": target.wave_size,
        "wave_sizes": processor.wave_sizes,
        **{name: known[name] for name in _COLUMNS},
        "features": sorted(processor.features),
    }
    if with_instructions:
        from ..targets.instructions import instructions

        summary["instructions"] = {name: each.mnemonic for name, each in instructions(target).items()}
    return summary


def _print_table(summaries: list[dict[str, Any]]) -> None:
    rows = [["Processor", "Wave", *_COLUMNS.values(), "Settings"]]
    for each in summaries:
        others = "".join(f" ({size})" for size in each["wave_sizes"] if size != each["wave_size"])
        settings = " ".join(name for name in _SETTINGS if name in each["features"])
        rows.append([each["name"], f"{each['wave_size']}{others}", *(str(each[name]) for name in _COLUMNS), settings])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def run(args: argparse.Namespace) -> int:
    names = args.processors or sorted(PROCESSORS, key=lambda name: PROCESSORS[name].version)
    try:
        summaries = [_summary(parse_target(name, args.features), args.instructions) for name in names]
    except TargetError as error:
        raise CompileError(str(error)) from None
    if args.json:
        json.dump(summaries, sys.stdout, indent=2)
        print()
        return 0
    _print_table(summaries)
    for each in summaries if args.processors or args.instructions else ():
        print(f"\nFeatures of {each['name']}:")
        for feature in each["features"]:
            print(f"  {feature:<27}{FEATURES[feature]}")
        if args.instructions:
            print(f"\nInstructions of {each['name']}, and their spelling where it differs:")
            for name, mnemonic in each["instructions"].items():
                print(f"  {name:<42}{mnemonic * (mnemonic != name)}".rstrip())
    return 0
