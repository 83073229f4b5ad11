"""The results of a batch: JSON Lines, one flat row for each kernel. docs/batch.md describes the columns."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator

from ..inputs import display_name
from . import BatchError
from .storage import whole_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Row = dict[str, "Any"]

#: Raised when a column changes its meaning or goes. New columns may come without it.
FORMAT = 1
FILE_NAME = "results.jsonl"
MIX = ("valu", "matrix", "salu", "branch", "vmem", "smem", "lds", "other")
FIGURES = (
    *("sgprs", "vgprs", "agprs", "sgpr_spills", "vgpr_spills", "scratch_bytes", "lds_bytes"),
    *("occupancy", "occupancy_limit", "code_bytes", "instructions", *MIX, "hints"),
)
#: What the compile decides, as against the file's name and the cache.
_MEASURED: Row = {**dict.fromkeys(("cpu", "error", "kernel", *FIGURES, "compile_seconds")), "remarks": []}
_BLANK: Row = {"format": FORMAT, "source": None, "output": None, "cached": False, **_MEASURED}
COLUMNS = tuple(_BLANK)


def make_row(fields: Row) -> Row:
    return _BLANK | fields


def encode_figures(rows: Iterable[Row]) -> bytes:
    """The end of each row's line. Every row has every column, for readers that guess types from the first rows."""
    return "\n".join(json.dumps(_MEASURED | row)[1:] for row in rows).encode()


def encode(source: str, output: str | None, cached: bool, figures: bytes) -> bytes:
    """Whole lines. Bytes of a name that are not UTF-8 become visible escapes: strict readers refuse lone surrogates."""
    names = [json.dumps(name and display_name(name)) for name in (source, output)]
    start = f'{{"format": {FORMAT}, "source": {names[0]}, "output": {names[1]}, "cached": {str(cached).lower()}, '
    return b"".join([start.encode() + line + b"\n" for line in figures.split(b"\n")])


def read(path: str) -> Iterator[Row]:
    try:
        with open(path, encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, start=1):
                if line.strip():
                    yield _parse(line, f"{path}:{number}")
    except (OSError, UnicodeError) as error:
        raise BatchError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error


def _parse(line: str, place: str) -> Row:
    try:
        row = json.loads(line)
    except ValueError:
        row = None
    if not isinstance(row, dict) or "format" not in row:
        raise BatchError(f"{place}: not a row of batch results")
    if row["format"] != FORMAT:
        raise BatchError(f"{place}: results of format {row['format']}; this version reads format {FORMAT}")
    if row.get("kernel") is not None and not _is_measured(row):
        raise BatchError(f"{place}: the row's names or figures are missing or damaged")
    return make_row(row)


def _is_measured(row: Row) -> bool:
    names, counts = ("kernel", "output"), (column for column in FIGURES if column != "occupancy_limit")
    return all(isinstance(row.get(it), str) for it in names) and all(
        isinstance(row.get(it), int) and row[it] >= 0 for it in counts
    )


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    if isinstance(value, list):
        value = "\n".join(value)
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r\n")) else value


def write_csv(path: str, rows: Iterable[Row]) -> None:
    import csv

    with whole_file(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        writer = csv.writer(text)
        writer.writerow(COLUMNS)
        writer.writerows([_cell(row[column]) for column in COLUMNS] for row in rows)
        text.detach()
