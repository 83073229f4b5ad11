"""Compare two batches, or folders of anyone's code objects."""

from __future__ import annotations

import argparse
import math
import sys
from collections.abc import Iterator, Sequence

from ..batch import BatchError
from ..batch.compare import METRICS, Comparison, Limit, load
from ..batch.storage import whole_file
from .progress import TROUBLE, printable


def _limits(text: str) -> list[Limit]:
    try:
        return [Limit.parse(part) for part in text.split(",")]
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="A", help="a batch's folder or results file, or linked code objects")
    parser.add_argument("after", metavar="B", help="the same, after a change")
    parser.add_argument("--html", metavar="FILE", help="also write a page with plots and assembly")
    parser.add_argument("--worst", type=int, default=5, metavar="N", help="regressions to list for each metric (5)")
    parser.add_argument(
        "--fail-on",
        type=_limits,
        action="extend",
        default=[],
        metavar="[total:]METRIC[=PERCENT]",
        help="exit with 1 if any kernel, or the total, gets worse by more than this (0), or on 'missing' kernels; "
        f"the metrics are {', '.join(METRICS)}",
    )


def _percent(value: float) -> str:
    return f"{value:+.2f}%" if math.isfinite(value) else "new"


def _table(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        yield f"{name!s:<{widths[0]}}" + "".join(f"  {c!s:>{w}}" for c, w in zip(cells, widths[1:], strict=True))


def _report(comparison: Comparison, worst: int) -> Iterator[str]:
    yield f"{len(comparison.common)} kernels on both sides"
    rows: list[Sequence[object]] = [("", "A", "B", "change", "geomean", "helped", "hurt")]
    for metric, (total, mean, helped, hurt) in comparison.summaries.items():
        ratio = f"{mean:.3f}" if mean else "-"
        rows.append((metric, total.before, total.after, _percent(total.percent), ratio, helped, len(hurt)))
    yield from _table(rows)
    lists = {
        f"worst in {metric}": [
            f"{_percent(change.percent):>9}  {change.before} -> {change.after}  {key}" for key, change in summary.hurt
        ]
        for metric, summary in comparison.summaries.items()
    }
    for side, keys in (("A", comparison.missing), ("B", comparison.added)):
        lists[f"only in {side} ({len(keys)})"] = [str(key) for key in keys]
    for title, lines in lists.items():
        if shown := lines[: max(worst, 0)]:
            yield from ("", f"{title}:", *(f"  {line}" for line in shown))


def run(args: argparse.Namespace) -> int:
    try:
        comparison = Comparison(load(args.before), load(args.after))
        if args.html:
            from ..batch.report import render

            with whole_file(args.html) as file:
                file.write(render(comparison))
    except BatchError as error:
        print(printable(f"amdgpu-cc: error: {error}"), file=sys.stderr)
        return TROUBLE
    print("\n".join(map(printable, _report(comparison, args.worst))))
    breaches = list(filter(None, map(comparison.breach, args.fail_on)))
    for breach in breaches:
        print(printable(f"failed: {breach}"), file=sys.stderr)
    return int(bool(breaches))
