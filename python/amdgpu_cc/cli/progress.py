"""Progress on standard error: a bar on a terminal, and plain lines anywhere else."""

from __future__ import annotations

import sys
import time
from typing import Any

#: The exit status when a batch or a comparison cannot go on, as against one that finds failures.
TROUBLE = 2

_SECONDS_BEFORE_BAR = 0.3
_SECONDS_BETWEEN_LINES = 5.0
_SECONDS_BETWEEN_FRAMES = 0.1


def printable(text: str) -> str:
    """Names come from users' files, and must not steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


class Progress:
    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0
        self._on_terminal = sys.stderr.isatty()
        self._next = time.monotonic() + (_SECONDS_BEFORE_BAR if self._on_terminal else _SECONDS_BETWEEN_LINES)
        self._bar: Any = None

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def say(self, line: str) -> None:
        # While the bar is up, rich stands in for the stream and prints above the bar.
        print(printable(line), file=sys.stderr, flush=True)

    def advance(self) -> None:
        self._done += 1
        if (now := time.monotonic()) < self._next:
            return
        self._next = now + (_SECONDS_BETWEEN_FRAMES if self._on_terminal else _SECONDS_BETWEEN_LINES)
        if not self._on_terminal:
            return self.say(f"{self._done} of {self._total} done")
        self._bar = self._bar or self._start_bar()
        self._bar.update(self._bar.task_ids[0], completed=self._done, refresh=True)

    def _start_bar(self) -> Any:
        from rich import console, progress

        columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
        # With no thread to refresh it, workers can still be forked.
        bar = progress.Progress(*columns, console=console.Console(stderr=True), auto_refresh=False, transient=True)
        bar.add_task("", total=self._total)
        bar.start()
        return bar
