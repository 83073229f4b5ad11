"""The results of a batch: JSON Lines, one flat row for each kernel. docs/batch.md describes the columns."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

from . import BatchError
from .storage import whole_file

Row = dict[str, Any]

#: Raised when a column changes its meaning or goes. New columns may come without it.
FORMAT = 1
FILE_NAME = "results.jsonl"
MIX = ("valu", "matrix", "salu", "branch", "vmem", "smem", "lds", "other")
FIGURES = (
    *("sgprs", "vgprs", "agprs", "sgpr_spills", "vgpr_spills", "scratch_bytes", "lds_bytes"),
    *("occupancy", "occupancy_limit", "code_bytes", "instructions", *MIX, "hints"),
)
COLUMNS = ("format", "source", "output", "cpu", "error", "kernel", *FIGURES, "compile_seconds", "cached", "remarks")
_BLANK: Row = {**dict.fromkeys(COLUMNS), "format": FORMAT, "cached": False, "remarks": []}


def make_row(base: Row | None = None, **fields: Any) -> Row:
    """Every row has every column, so that readers which guess types from the first rows see them all."""
    return {**_BLANK, **(base or {}), **fields}


def encode(rows: Iterable[Row]) -> bytes:
    # Bytes of a file name that are not UTF-8 become visible escapes: strict readers refuse lone surrogates.
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return text.replace("\\", "\0").encode(errors="backslashreplace").replace(b"\\", b"\\\\").replace(b"\0", b"\\")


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
    return make_row(row)


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    if isinstance(value, list):
        value = "\n".join(value)
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r\n")) else value


def write_csv(path: str, rows: Iterable[Row]) -> None:
    with whole_file(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        writer = csv.writer(text)
        writer.writerow(COLUMNS)
        writer.writerows([_cell(row[column]) for column in COLUMNS] for row in rows)
        text.detach()
