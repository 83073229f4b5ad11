"""``--load``: passes from a user's Python file."""

from __future__ import annotations

from collections.abc import Sequence

from ..errors import CompileError
from ..inputs import read_file
from ..pipeline import MIDDLE_END
from ..records import NamedTuple
from .base import Pass
from .sequence import Pipeline


class Plugin(NamedTuple):
    """A file with its contents, which can be hashed or sent to another machine."""

    path: str
    source: bytes

    @classmethod
    def read(cls, path: str) -> Plugin:
        return cls(path, read_file(path))

    def run(self) -> dict[str, object]:
        names: dict[str, object] = {"__name__": __name__, "__file__": self.path}
        exec(compile(self.source, self.path, "exec", dont_inherit=True), names)
        return names


def load_passes(plugins: Sequence[Plugin], pipeline: Pipeline) -> Pipeline:
    """A file's ``extend(pipeline)`` places its passes. Without one, they run at the end of the middle end."""
    for plugin in plugins:
        path = plugin.path
        try:
            pipeline = _extended(pipeline, plugin.run())
        except CompileError as error:
            raise CompileError(error.message, path) from None
        except SyntaxError as error:
            raise CompileError(error.msg, path, error.lineno or 0, error.offset or 0) from None
        except Exception as error:
            import traceback

            lines = [frame.lineno or 0 for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
            raise CompileError(f"{type(error).__name__}: {error}", path, lines[-1] if lines else 0) from None
    return pipeline


def _extended(pipeline: Pipeline, names: dict[str, object]) -> Pipeline:
    if callable(extend := names.get("extend")):
        extended = extend(pipeline)
        if not isinstance(extended, Pipeline):
            raise CompileError("extend(pipeline) must return a Pipeline")
        return extended
    passes = list(pipeline)
    added = [each for each in names.values() if isinstance(each, Pass) and each not in passes]
    if not added:
        raise CompileError("the file defines neither a pass nor extend(pipeline)")
    end = max((index + 1 for index, each in enumerate(passes) if each is MIDDLE_END[-1]), default=0)
    return Pipeline([*passes[:end], *added, *passes[end:]])
