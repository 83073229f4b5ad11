"""Runs a function over a stream of tasks in worker processes, in order and in bounded memory.

Processes, not threads, so that Python passes run in parallel too and a task that overruns can be stopped.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, MutableSequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, TypeVar

from . import BatchError

Task = TypeVar("Task")
Result = TypeVar("Result")

#: A chunk should take long enough to hide the trip to the worker, and no longer.
_CHUNK_SECONDS = 0.04
_LARGEST_CHUNK = 128
#: How far the workers may run ahead of the oldest unfinished task, for each of them.
_LOOKAHEAD = 4 * _LARGEST_CHUNK
_POLL_SECONDS = 0.1
# What a worker shares with its parent: which task of its chunk it is at, and since when.
_POSITION, _SINCE = 0, 1


@dataclass(frozen=True)
class Lost:
    """Stands for the result of a task that ran out of time or took its worker down."""

    reason: str


def count_jobs(jobs: int | None) -> int:
    """None means all the cores that this process may use."""
    if jobs is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if jobs < 1:
        raise ValueError(f"jobs must be at least 1, not {jobs}")
    return jobs


def _serve(
    function: Callable[[Any], Any], pipe: Connection, progress: MutableSequence[float], inherited: list[Connection]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A worker ends when its pipe closes, even if the parent is killed, so nobody else may keep one open.
    for other in inherited:
        other.close()
    with suppress(EOFError, ConnectionError):
        while True:
            results: list[tuple[Any, Exception | None]] = []
            for position, task in enumerate(pipe.recv()):
                progress[_SINCE], progress[_POSITION] = time.monotonic(), position
                try:
                    results.append((function(task), None))
                except Exception as error:
                    results.append((None, error))
            progress[_SINCE] = 0
            pipe.send(results)


@dataclass
class _Slot:
    task: Any
    #: Its result, and what it raised.
    outcome: tuple[Any, Exception | None] | None = None


class _Worker:
    def __init__(self, function: Callable[[Any], Any], siblings: list[_Worker]) -> None:
        # Forking costs a millisecond, and hands over the loaded tables and passes that cannot be pickled.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self.pipe, theirs = context.Pipe()
        self.progress = context.RawArray("d", 2)
        inherited = [self.pipe, *(sibling.pipe for sibling in siblings)]
        self.process = context.Process(target=_serve, args=(function, theirs, self.progress, inherited), daemon=True)
        self.process.start()
        theirs.close()
        self.chunk: list[_Slot] = []
        self.sent_at = 0.0

    def send(self, chunk: list[_Slot]) -> None:
        self.chunk, self.sent_at = chunk, time.monotonic()
        self.progress[_POSITION] = 0
        with suppress(ConnectionError):  # A dead worker shows when its answer is read.
            self.pipe.send([slot.task for slot in chunk])

    def is_overdue(self, timeout: float) -> bool:
        since: float = self.progress[_SINCE]
        return 0 < since < time.monotonic() - timeout

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


class Workers(Generic[Task, Result]):
    """Up to ``jobs`` processes, started as they are needed. ``timeout`` is in seconds, for each task."""

    def __init__(self, function: Callable[[Task], Result], jobs: int, timeout: float | None) -> None:
        self._function, self._jobs, self._timeout = function, jobs, timeout
        self._workers: list[_Worker] = []
        self._chunk_size = 1

    def __enter__(self) -> Workers[Task, Result]:
        return self

    def __exit__(self, *_: object) -> None:
        while self._workers:
            self._workers.pop().stop()

    def map(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Result | Lost]]:
        """Each task with its result. What the function raises is raised here, in its turn."""
        window: deque[_Slot] = deque()
        unsent: deque[_Slot] = deque()
        fresh = map(_Slot, tasks)
        while True:
            # Reading ahead for all workers lets the last tasks be shared out evenly.
            wanted = min(2 * self._jobs * self._chunk_size - len(unsent), self._jobs * _LOOKAHEAD - len(window))
            for slot in islice(fresh, max(wanted, 0)):
                window.append(slot)
                unsent.append(slot)
            if not window:
                return
            self._hand_out(unsent)
            while window and (outcome := window[0].outcome):
                if outcome[1] is not None:
                    raise outcome[1]
                yield window.popleft().task, outcome[0]
            self._collect(unsent)

    def _hand_out(self, unsent: deque[_Slot]) -> None:
        while unsent:
            worker = next((worker for worker in self._workers if not worker.chunk), None)
            if worker is None:
                if len(self._workers) == self._jobs:
                    return
                try:
                    worker = _Worker(self._function, self._workers)
                except OSError as error:
                    raise BatchError(f"cannot start a worker process: {error.strerror}") from error
                self._workers.append(worker)
            size = min(self._chunk_size, max(len(unsent) // (2 * self._jobs), 1))
            worker.send([unsent.popleft() for _ in range(size)])

    def _collect(self, unsent: deque[_Slot]) -> None:
        busy = [worker for worker in self._workers if worker.chunk]
        ready = wait([worker.pipe for worker in busy], self._timeout and _POLL_SECONDS) if busy else []
        for worker in busy:
            if worker.pipe in ready:
                self._receive(worker, unsent)
            elif self._timeout and worker.is_overdue(self._timeout):
                self._abandon(worker, unsent, f"compiling took longer than the limit of {self._timeout:g} seconds")

    def _receive(self, worker: _Worker, unsent: deque[_Slot]) -> None:
        try:
            outcomes = worker.pipe.recv()
        except (EOFError, ConnectionError):
            worker.process.join()
            return self._abandon(
                worker, unsent, f"the process compiling it ended with status {worker.process.exitcode}"
            )
        for slot, outcome in zip(worker.chunk, outcomes, strict=True):
            slot.outcome = outcome
        each = (time.monotonic() - worker.sent_at) / len(outcomes)
        self._chunk_size = max(1, min(int(_CHUNK_SECONDS / max(each, 1e-9)), 2 * self._chunk_size, _LARGEST_CHUNK))
        worker.chunk = []

    def _abandon(self, worker: _Worker, unsent: deque[_Slot], reason: str) -> None:
        """Blames the task that the worker was at. The others of its chunk go round again."""
        worker.stop()
        self._workers.remove(worker)
        worker.chunk.pop(int(worker.progress[_POSITION])).outcome = Lost(reason), None
        unsent.extendleft(reversed(worker.chunk))
