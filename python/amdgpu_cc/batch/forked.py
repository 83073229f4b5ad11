"""A child process made by forking, which hands over loaded tables and passes that cannot be pickled.

It stands beside `spawned` because importing ``multiprocessing`` would take a sixth of a cached batch's time.
"""

from __future__ import annotations

import mmap
import os
import pickle
import select
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Pipe:
    """The part of ``multiprocessing``'s connections that workers use. One message is under way at a time."""

    def __init__(self, reading: int, writing: int) -> None:
        self.reader, self._writing = open(reading, "rb"), writing  # noqa: SIM115 (closed by `close`)

    def send(self, message: object) -> None:
        rest = memoryview(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
        while rest:
            rest = rest[os.write(self._writing, rest) :]

    def recv(self) -> Any:
        try:
            return pickle.load(self.reader)
        except pickle.UnpicklingError as error:
            raise EOFError from error

    def close(self) -> None:
        self.reader.close()
        os.close(self._writing)


#: A child ends when its pipe closes, even if the parent is killed, so no other child may keep one of these open.
_parent_ends: set[Pipe] = set()


class Child:
    """Runs ``main(pipe, shared)``. ``shared`` is two floats that both processes see."""

    def __init__(self, main: Callable[[Any, Any], None]) -> None:
        self.shared = memoryview(mmap.mmap(-1, 16)).cast("d")
        down, up = os.pipe(), os.pipe()
        self.pipe, theirs = Pipe(up[0], down[1]), Pipe(down[0], up[1])
        _parent_ends.add(self.pipe)
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        self._pid = os.fork()
        if self._pid == 0:
            self._live(main, theirs)
        theirs.close()

    def _live(self, main: Callable[[Any, Any], None], pipe: Pipe) -> None:
        try:
            while _parent_ends:
                _parent_ends.pop().close()
            main(pipe, self.shared)
            os._exit(0)
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(1)

    def stop(self) -> int | None:
        """Gives the exit status, which is negative for a signal."""
        _parent_ends.discard(self.pipe)
        self.pipe.close()
        # Both fail if the program has its children reaped for it.
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(self._pid, signal.SIGKILL)
            return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return None


def wait(pipes: Sequence[Pipe], timeout: float | None) -> list[Pipe]:
    """Those that have a message or have closed."""
    poll = select.poll()
    for pipe in pipes:
        poll.register(pipe.reader, select.POLLIN)
    ready = dict(poll.poll(timeout and timeout * 1000))
    return [pipe for pipe in pipes if pipe.reader.fileno() in ready]
