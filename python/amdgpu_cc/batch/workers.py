"""Runs a function over a stream of tasks in worker processes, in order and in bounded memory.

Processes, not threads, so that Python passes run in parallel too and a task that overruns can be stopped.
"""

from __future__ import annotations

import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, MutableSequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from . import BatchError

if sys.platform == "linux":
    from . import forked as processes
else:
    from . import spawned as processes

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


class Lost(NamedTuple):
    """Stands for the result of a task that ran out of time or took its worker down."""

    reason: str


def count_jobs(jobs: int | None) -> int:
    """None means all the cores that this process may use."""
    if jobs is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if jobs < 1:
        raise ValueError(f"jobs must be at least 1, not {jobs}")
    return jobs


def _serve(function: Callable[[Any], Any], pipe: Any, progress: MutableSequence[float]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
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
            if sys.stdout:
                sys.stdout.flush()  # What passes have printed, for workers end by being killed.
            pipe.send(results)


class _Slot:
    def __init__(self, task: Any) -> None:
        self.task = task
        #: Its result, and what it raised.
        self.outcome: tuple[Any, Exception | None] | None = None


class _Worker:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        child = processes.Child(partial(_serve, function))
        self.pipe, self.progress, self.stop = child.pipe, child.shared, child.stop
        self.chunk: list[_Slot] = []
        self.sent_at = 0.0

    def send(self, chunk: list[_Slot]) -> None:
        self.chunk, self.sent_at = chunk, time.monotonic()
        self.progress[_POSITION] = 0
        with suppress(ConnectionError):  # A dead worker shows when its answer is read.
            self.pipe.send([slot.task for slot in chunk])

    def is_overdue(self, timeout: float) -> bool:
        return 0 < self.progress[_SINCE] < time.monotonic() - timeout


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
                    worker = _Worker(self._function)
                except OSError as error:
                    raise BatchError(f"cannot start a worker process: {error.strerror}") from error
                self._workers.append(worker)
            size = min(self._chunk_size, max(len(unsent) // (2 * self._jobs), 1))
            worker.send([unsent.popleft() for _ in range(size)])

    def _collect(self, unsent: deque[_Slot]) -> None:
        busy = [worker for worker in self._workers if worker.chunk]
        ready = processes.wait([worker.pipe for worker in busy], self._timeout and _POLL_SECONDS) if busy else []
        for worker in busy:
            if worker.pipe in ready:
                self._receive(worker, unsent)
            elif self._timeout and worker.is_overdue(self._timeout):
                self._abandon(worker, unsent, f"compiling took longer than the limit of {self._timeout:g} seconds")

    def _receive(self, worker: _Worker, unsent: deque[_Slot]) -> None:
        try:
            outcomes = worker.pipe.recv()
        except (EOFError, ConnectionError):
            return self._abandon(worker, unsent, None)
        for slot, outcome in zip(worker.chunk, outcomes, strict=True):
            slot.outcome = outcome
        each = (time.monotonic() - worker.sent_at) / len(outcomes)
        self._chunk_size = max(1, min(int(_CHUNK_SECONDS / max(each, 1e-9)), 2 * self._chunk_size, _LARGEST_CHUNK))
        worker.chunk = []

    def _abandon(self, worker: _Worker, unsent: deque[_Slot], reason: str | None) -> None:
        """Blames the task that the worker was at. The others of its chunk go round again."""
        self._workers.remove(worker)
        status = worker.stop()
        reason = reason or f"the process compiling it ended with status {status}"
        worker.chunk.pop(int(worker.progress[_POSITION])).outcome = Lost(reason), None
        unsent.extendleft(reversed(worker.chunk))
