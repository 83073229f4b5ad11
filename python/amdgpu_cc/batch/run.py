"""A batch: from input files to a mirrored tree of code objects and their results."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..errors import CompileError, format_message
from ..inputs import read_file
from . import results
from .cache import Cache, Entry, make_key
from .inputs import Input
from .results import Row, make_row
from .settings import Settings, build, check_settings
from .storage import whole_file, write_if_changed
from .workers import Lost, Workers, count_jobs

#: The cache is trimmed each time that this share of its limit has been written.
_TRIM_SHARE = 8


class Job(NamedTuple):
    """One input for one processor. With no processor, the input names its own."""

    path: str
    name: str
    #: Below the batch's folder.
    output: str
    cpu: str | None


class Done(NamedTuple):
    #: At least one.
    rows: list[Row]
    bytes_cached: int = 0


class Miss(NamedTuple):
    """A job that has to be compiled."""

    source: bytes
    key: str


@dataclass
class Batch:
    out: str
    cpus: Sequence[str | None] = ()
    settings: Settings = Settings()  # noqa: RUF009 (it is immutable)
    cache: Cache | None = None
    jobs: int | None = None
    #: In seconds, for each job.
    timeout: float | None = None
    #: The address of a Ray cluster to compile on.
    ray: str | None = None

    def run(self, inputs: Iterable[Input]) -> Iterator[list[Row]]:
        """Yields each job's rows in the order of the inputs. The results file appears after the last."""
        for cpu in self.cpus or [None]:
            check_settings(cpu, **self.settings.keywords())
        self._fingerprint = self.settings.fingerprint()
        untrimmed = 0
        with whole_file(os.path.join(self.out, results.FILE_NAME)) as file:
            for done in self._execute(job for each in inputs for job in self._jobs_of(each)):
                file.write(results.encode(done.rows))
                untrimmed += done.bytes_cached
                if self.cache and untrimmed > self.cache.limit // _TRIM_SHARE:
                    self.cache.trim()
                    untrimmed = 0
                yield done.rows
        if self.cache and untrimmed:
            self.cache.trim()

    def _jobs_of(self, source: Input) -> Iterator[Job]:
        for cpu in self.cpus or [None]:
            folder = f"{cpu}/".replace(":", "_") if len(self.cpus) > 1 else ""
            yield Job(source.path, source.name, f"{folder}{source.stem}.hsaco", cpu)

    def _execute(self, jobs: Iterable[Job]) -> Iterator[Done]:
        if self.ray is not None:
            from .cluster import run_on_cluster

            yield from run_on_cluster(self, self.ray, jobs)
            return
        with Workers(self.do, count_jobs(self.jobs), self.timeout) as workers:
            for job, done in workers.map(jobs):
                yield _failure(job, CompileError(done.reason)) if isinstance(done, Lost) else done

    def do(self, job: Job) -> Done:
        found = self.look_up(job)
        if isinstance(found, Done):
            return found
        return self.finish(job, found.key, build(self.settings, found.source, job.cpu))

    def look_up(self, job: Job) -> Done | Miss:
        try:
            source = read_file(job.path)
        except CompileError as error:
            return _failure(job, error)
        if self.cache is None:
            return Miss(source, "")
        key = make_key(self._fingerprint, (job.cpu or "").encode(), source)
        entry = self.cache.get(key)
        return Miss(source, key) if entry is None else Done(self._publish(job, entry, cached=True))

    def finish(self, job: Job, key: str, outcome: Entry | CompileError) -> Done:
        if isinstance(outcome, CompileError):
            return _failure(job, outcome)
        stored = self.cache.put(key, outcome) if self.cache else 0
        return Done(self._publish(job, outcome, cached=False), stored)

    def _publish(self, job: Job, entry: Entry, cached: bool) -> list[Row]:
        write_if_changed(os.path.join(self.out, job.output), entry.binary)
        return [make_row(row, source=job.name, output=job.output, cached=cached) for row in entry.rows]


def _failure(job: Job, error: CompileError) -> Done:
    message = format_message("error", error.message, job.path, error.line, error.column)
    return Done([make_row(source=job.name, cpu=job.cpu, error=message)])
