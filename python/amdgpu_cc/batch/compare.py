"""What got better and what got worse between two sets of code objects."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import CompileError
from ..survey import is_code_object, survey
from . import BatchError, results
from .inputs import walk
from .results import Row

METRICS = (
    *("instructions", "code_bytes", "vgprs", "sgprs", "vgpr_spills", "sgpr_spills"),
    *("scratch_bytes", "lds_bytes", "occupancy"),
)
_MORE_IS_BETTER = ("occupancy",)


class Key(NamedTuple):
    #: The code object's path below its folder, without the suffix.
    file: str
    kernel: str

    def __str__(self) -> str:
        return f"{self.file}: {self.kernel}" if self.file else self.kernel


@dataclass
class Side:
    label: str
    #: What each row's ``output`` is relative to.
    folder: str
    rows: dict[Key, Row] = field(default_factory=dict)

    def add(self, row: Row, file: str) -> None:
        if row["kernel"] is not None:
            self.rows[Key(file, row["kernel"])] = row


def _surveyed(path: str, output: str) -> Iterator[Row]:
    try:
        with open(path, "rb") as file:
            if is_code_object(start := file.read(64)):
                yield from (results.make_row({**row, "output": output}) for row in survey(start + file.read()))
    except OSError as error:
        raise BatchError(f"cannot read {path}: {error.strerror}") from error
    except CompileError as error:
        raise BatchError(f"{path}: {error.message}") from error


def load(path: str) -> Side:
    """Reads a batch's folder or results file, a folder of anyone's linked code objects, or one code object."""
    listing = os.path.join(path, results.FILE_NAME) if os.path.isdir(path) else path
    side = Side(path, os.path.dirname(listing))
    if listing.endswith(".jsonl") and (listing == path or os.path.exists(listing)):
        for row in results.read(listing):
            side.add(row, os.path.splitext(row["output"] or "")[0])
        return side
    for file in walk(path) if listing != path else [path]:
        output = os.path.relpath(file, side.folder or ".").replace(os.sep, "/")
        for row in _surveyed(file, output):
            side.add(row, "" if listing == path else os.path.splitext(output)[0])
    if not side.rows:
        raise BatchError(f"no batch results and no linked AMD GPU code objects in {path}")
    return side


class Change(NamedTuple):
    before: int
    after: int
    metric: str

    @property
    def percent(self) -> float:
        if self.before == self.after:
            return 0.0
        return 100 * (self.after / self.before - 1) if self.before else math.inf

    @property
    def harm(self) -> float:
        """By how many percent it got worse. Negative if it got better."""
        return -self.percent if self.metric in _MORE_IS_BETTER else self.percent


def _geometric_mean(changes: Iterable[Change]) -> float | None:
    counted = [each for each in changes if each.before or each.after]
    if not counted or not all(each.before and each.after for each in counted):
        return None
    return math.exp(sum(math.log(each.after / each.before) for each in counted) / len(counted))


class Summary(NamedTuple):
    total: Change
    #: Of the ratios after/before, less those of 0/0. None if a kernel goes to or from zero, which has no ratio.
    geometric_mean: float | None
    helped: int
    #: The worst first.
    hurt: list[tuple[Key, Change]]


class Limit(NamedTuple):
    """A condition of ``--fail-on``."""

    metric: str
    percent: float = 0.0
    of_total: bool = False

    @classmethod
    def parse(cls, text: str) -> Limit:
        name, _, percent = text.removeprefix("total:").partition("=")
        if name not in METRICS and text != "missing":
            raise ValueError(f"unknown metric '{name}'; write missing, or one of {', '.join(METRICS)}")
        try:
            allowed = float(percent.removesuffix("%") or 0)
        except ValueError:
            allowed = math.nan
        if not 0 <= allowed < math.inf:
            raise ValueError(f"'{percent}' is not a percentage")
        return cls(name, allowed, text.startswith("total:"))


class Comparison:
    """Kernels are matched by file and name, and only those on both sides count."""

    def __init__(self, before: Side, after: Side) -> None:
        self.before, self.after = before, after
        self.common = [key for key in before.rows if key in after.rows]
        self.missing = [key for key in before.rows if key not in after.rows]
        self.added = [key for key in after.rows if key not in before.rows]
        if not self.common:
            raise BatchError(f"{before.label} and {after.label} have no kernel with the same file and name")
        self.summaries = {metric: self._summarise(metric) for metric in METRICS}

    def change(self, key: Key, metric: str) -> Change:
        return Change(self.before.rows[key][metric], self.after.rows[key][metric], metric)

    def _summarise(self, metric: str) -> Summary:
        changes = {key: self.change(key, metric) for key in self.common}
        total = Change(sum(each.before for each in changes.values()), sum(e.after for e in changes.values()), metric)
        hurt = [(key, each) for key, each in changes.items() if each.harm > 0]
        hurt.sort(key=lambda pair: (-pair[1].harm, -pair[1].after))
        helped = sum(each.harm < 0 for each in changes.values())
        return Summary(total, _geometric_mean(changes.values()), helped, hurt)

    def breach(self, limit: Limit) -> str | None:
        """How the limit is broken, if it is."""
        if limit.metric == "missing":
            return f"kernels missing: {len(self.missing)}, such as {self.missing[0]}" if self.missing else None
        summary = self.summaries[limit.metric]
        suspects: list[tuple[object, Change]] = [("the total", summary.total)] if limit.of_total else [*summary.hurt]
        # The margin keeps rounding from failing a change of exactly the limit.
        over = [(name, change) for name, change in suspects if change.harm > limit.percent + 1e-9]
        if not over:
            return None
        (name, change), others = over[0], f" (and {len(over) - 1} more)" if over[1:] else ""
        return f"{limit.metric} of {name} went from {change.before} to {change.after}{others}"
