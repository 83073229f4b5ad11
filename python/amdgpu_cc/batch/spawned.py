"""A child process that starts afresh, where forking is missing or unsafe. Its names are those of `forked`."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import wait
from typing import Any

__all__ = ["Child", "wait"]


class Child:
    def __init__(self, main: Callable[[Any, Any], None]) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.shared = context.RawArray("d", 2)
        self._process = context.Process(target=main, args=(theirs, self.shared), daemon=True)
        self._process.start()
        theirs.close()

    def stop(self) -> int | None:
        self.pipe.close()
        self._process.kill()
        self._process.join()
        return self._process.exitcode
