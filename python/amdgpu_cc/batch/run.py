"""A batch: from input files to a mirrored tree of code objects and their results."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence

from ..digests import digest
from ..errors import CompileError, format_message
from ..inputs import display_name, read_file
from ..records import NamedTuple
from ..settings import Settings, check_settings
from . import results
from .build import build
from .cache import Cache, Entry
from .inputs import Input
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
    """A job's outcome, ready to write: all jobs pass through one process, which must have little to do for each."""

    #: Lines of the results file.
    rows: bytes
    #: The error or the warnings, for the user to see.
    messages: list[str]
    has_failed: bool = False
    was_cached: bool = False
    bytes_cached: int = 0


class Miss(NamedTuple):
    """A job that has to be compiled."""

    source: bytes
    key: str


class Batch:
    def __init__(
        self,
        out: str,
        settings: Settings,
        *,
        cpus: Sequence[str] = (),
        cpu_from_folder: bool = False,
        cache: Cache | None = None,
        jobs: int | None = None,
        timeout: float | None = None,
        ray: str | None = None,
    ) -> None:
        """``timeout`` is in seconds, for each job. ``ray`` is the address of a cluster to compile on."""
        self.out, self.settings, self.cache, self.jobs, self.timeout = out, settings, cache, jobs, timeout
        self.cpus: Sequence[str | None] = cpus or [None]
        self._cpu_from_folder, self._ray = cpu_from_folder, ray
        for cpu in self.cpus:
            check_settings(cpu, **settings.keywords())
        self._fingerprint = settings.fingerprint().encode() if cache else b""

    def run(self, inputs: Iterable[Input]) -> Iterator[Done]:
        """Yields each job's outcome in the order of the inputs. The results file appears after the last."""
        untrimmed = 0
        with whole_file(os.path.join(self.out, results.FILE_NAME)) as file:
            for done in self._execute(job for each in inputs for job in self._jobs_of(each)):
                file.write(done.rows)
                untrimmed += done.bytes_cached
                if self.cache and untrimmed > self.cache.limit // _TRIM_SHARE:
                    self.cache.trim()
                    untrimmed = 0
                yield done
        if self.cache:
            self.cache.trim()

    def _jobs_of(self, source: Input) -> Iterator[Job]:
        for cpu in [source.folder_processor] if self._cpu_from_folder else self.cpus:
            folder = f"{cpu}/".replace(":", "_") if len(self.cpus) > 1 else ""
            yield Job(source.path, source.name, f"{folder}{source.stem}.hsaco", cpu)

    def _execute(self, jobs: Iterable[Job]) -> Iterator[Done]:
        if self._ray is not None:
            from .cluster import run_on_cluster

            yield from run_on_cluster(self, self._ray, jobs)
            return
        with Workers(self._do, count_jobs(self.jobs), self.timeout) as workers:
            for job, done in workers.map(jobs):
                yield self._failure(job, CompileError(done.reason)) if isinstance(done, Lost) else done

    def _do(self, job: Job) -> Done:
        found = self.look_up(job)
        if isinstance(found, Done):
            return found
        return self.finish(job, found.key, build(self.settings, found.source, job.cpu))

    def look_up(self, job: Job) -> Done | Miss:
        try:
            source = read_file(job.path)
        except CompileError as error:
            return self._failure(job, error)
        if self.cache is None:
            return Miss(source, "")
        key = digest(self._fingerprint + (job.cpu or "").encode(), source)
        entry = self.cache.get(key)
        return Miss(source, key) if entry is None else self._publish(job, entry, was_cached=True)

    def finish(self, job: Job, key: str, outcome: Entry | CompileError) -> Done:
        if isinstance(outcome, CompileError):
            return self._failure(job, outcome)
        return self._publish(job, outcome, bytes_cached=self.cache.put(key, outcome) if self.cache else 0)

    def _publish(self, job: Job, entry: Entry, was_cached: bool = False, bytes_cached: int = 0) -> Done:
        write_if_changed(os.path.join(self.out, job.output), entry.binary)
        rows = results.encode(job.name, job.output, was_cached, entry.figures)
        warnings = [self._for_user(job, f"{job.path}:{line.decode()}") for line in entry.warnings.splitlines()]
        return Done(rows, warnings, False, was_cached, bytes_cached)

    def _failure(self, job: Job, error: CompileError) -> Done:
        message = format_message("error", error.message, display_name(job.path), error.line, error.column)
        figures = results.encode_figures([{"cpu": job.cpu, "error": message}])
        return Done(results.encode(job.name, None, False, figures), [self._for_user(job, message)], has_failed=True)

    def _for_user(self, job: Job, message: str) -> str:
        return f"{message} [{job.cpu}]" if len(self.cpus) > 1 else message
