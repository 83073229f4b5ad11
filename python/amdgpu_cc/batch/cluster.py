"""Compiles a batch on a Ray cluster. Sources and code objects travel in the messages, so nodes share no files."""

from __future__ import annotations

import logging
import socket
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any
from urllib.parse import urlsplit

from ..errors import CompileError
from ..settings import Settings, release
from . import BatchError
from .build import build
from .cache import Entry
from .run import Batch, Done, Job, Miss
from .workers import Lost, Workers

#: A chunk ends at this many jobs or bytes of source: about a tenth of a second of work.
_CHUNK_JOBS, _CHUNK_BYTES = 256, 2 << 20
#: Chunks in flight for each core of the cluster, so that none waits for the driver.
_CHUNKS_PER_CORE = 3
#: How often Ray sends a chunk out again when its worker or node dies.
_RETRIES = 5
_CONNECT_SECONDS = 10

Source = tuple[bytes, str | None]


def _build(settings: Settings, source: Source) -> Entry | CompileError:
    return build(settings, *source)


@cache
def _guard(settings: Settings, timeout: float | None) -> Workers[Source, Entry | CompileError]:
    """A child of the Ray worker does the compiling, so that one bad input costs no more than it does locally."""
    return Workers(partial(_build, settings), 1, timeout)


def _build_chunk(
    wanted: str, settings: Settings, timeout: float | None, sources: list[Source]
) -> list[Entry | CompileError]:
    if release() != wanted:
        raise BatchError(f"a node has amdgpu_cc {release()}, and this machine has {wanted}")
    settings.keywords()
    outcomes = (outcome for _, outcome in _guard(settings, timeout).map(sources))
    return [CompileError(outcome.reason) if isinstance(outcome, Lost) else outcome for outcome in outcomes]


def _chunks(batch: Batch, jobs: Iterable[Job]) -> Iterator[list[tuple[Job, Done | Miss]]]:
    chunk, size = [], 0
    for job in jobs:
        found = batch.look_up(job)
        chunk.append((job, found))
        size += len(found.source) if isinstance(found, Miss) else 0
        if len(chunk) == _CHUNK_JOBS or size >= _CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _connect(address: str) -> Any:
    try:
        import ray
    except ImportError as error:
        raise BatchError("--ray needs Ray: pip install 'amdgpu_cc[ray]'") from error
    try:
        # Ray itself would keep trying for minutes.
        place = urlsplit(address if "//" in address else f"//{address}")
        if place.port is not None:
            socket.create_connection((place.hostname, place.port), _CONNECT_SECONDS).close()
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError) as error:
        raise BatchError(f"cannot reach a Ray cluster at {address}: {error}") from error
    return ray


def run_on_cluster(batch: Batch, address: str, jobs: Iterable[Job]) -> Iterator[Done]:
    """The driver reads, caches and writes, as a local worker would. Only cache misses go out."""
    ray = _connect(address)
    remote = ray.remote(max_retries=_RETRIES)(_build_chunk)
    in_flight: deque[tuple[list[tuple[Job, Done | str]], Any]] = deque()

    def oldest() -> Iterator[Done]:
        entries, reference = in_flight.popleft()
        outcomes = iter(ray.get(reference) if reference else ())
        return (
            found if isinstance(found, Done) else batch.finish(job, found, next(outcomes)) for job, found in entries
        )

    try:
        cores = batch.jobs or max(int(ray.cluster_resources().get("CPU", 0)), 1)
        for chunk in _chunks(batch, jobs):
            sources = [(found.source, job.cpu) for job, found in chunk if not isinstance(found, Done)]
            reference = remote.remote(release(), batch.settings, batch.timeout, sources) if sources else None
            in_flight.append(([(job, it if isinstance(it, Done) else it.key) for job, it in chunk], reference))
            if len(in_flight) >= _CHUNKS_PER_CORE * cores:
                yield from oldest()
        while in_flight:
            yield from oldest()
    except ray.exceptions.RayError as error:
        raise BatchError(f"on the cluster: {getattr(error, 'cause', error)}") from error
    finally:
        ray.shutdown()
