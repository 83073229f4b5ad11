"""What all inputs of a batch are compiled with. It is plain data, so it can be hashed and sent to other machines."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable, Mapping
from functools import cache

from .. import _core
from ..driver import compile
from ..errors import CompileError, format_message
from ..inputs import read_file
from ..passes.base import OptionValue
from ..passes.plugins import Plugin, load_passes
from ..passes.sequence import Pipeline
from ..pipeline import DEFAULT
from ..plans import resolve_options
from ..records import NamedTuple
from ..results import CompiledCode
from ..tables import sources
from ..targets.processors import TargetError, parse_target
from .cache import Entry, make_key
from .results import encode_figures
from .survey import survey

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Settings(NamedTuple):
    features: str = ""
    opt_level: int = 3
    disable: tuple[str, ...] = ()
    options: tuple[tuple[str, OptionValue], ...] = ()
    verify: bool = False
    debug_lines: bool = False
    plugins: tuple[Plugin, ...] = ()

    @classmethod
    def of(
        cls,
        *,
        disable: Iterable[str] = (),
        options: Mapping[str, OptionValue] | None = None,
        load: Iterable[str | os.PathLike[str]] = (),
        **others: Any,
    ) -> Settings:
        """Takes the keywords of `compile`, with ``load``, Python files that define passes, in place of a pipeline."""
        plugins = tuple(Plugin.read(os.fspath(path)) for path in load)
        return cls(disable=tuple(disable), options=tuple(sorted((options or {}).items())), plugins=plugins, **others)

    def keywords(self) -> dict[str, Any]:
        """The arguments of `compile`."""
        keywords = {**self._asdict(), "options": dict(self.options)}
        keywords["pipeline"] = _load(keywords.pop("plugins"))[0]
        return keywords

    def fingerprint(self) -> bytes:
        """Changes with anything but the input and the processor that can change a result."""
        extension = os.stat(_core.__file__)
        passes = _load(self.plugins)[1]
        return ascii((self._replace(plugins=()), passes, release(), extension.st_size, extension.st_mtime_ns)).encode()


@cache
def release() -> str:
    """The version, with a digest of the Python sources, which hold the targets, rules and passes."""
    return f"{_core.__version__}+{make_key(*map(read_file, sources()))[:12]}"


@cache
def _load(plugins: tuple[Plugin, ...]) -> tuple[Pipeline, str]:
    """The pipeline, and a digest of the plugins and of the modules that they brought in."""
    if not plugins:
        return DEFAULT, ""
    known = set(sys.modules)
    pipeline = load_passes(plugins, DEFAULT)
    foreign = {*sys.stdlib_module_names, "amdgpu_cc"}
    names = sorted(name for name in sys.modules.keys() - known if name.partition(".")[0] not in foreign)
    paths = (getattr(sys.modules[name], "__file__", None) or "" for name in names)
    imported = (read_file(path) for path in paths if path.endswith(".py") and os.path.isfile(path))
    return pipeline, make_key(*(plugin.source for plugin in plugins), *imported)


def check_settings(
    cpu: str | None,
    features: str = "",
    opt_level: int = 3,
    disable: Iterable[str] = (),
    options: Mapping[str, OptionValue] | None = None,
    pipeline: Iterable[Any] = DEFAULT,
    verify: bool = False,
    debug_lines: bool = False,
) -> None:
    """Raises once what every compile with these keywords would, and loads no tables to find out."""
    try:
        if cpu:
            parse_target(cpu, features)
    except TargetError as error:
        raise CompileError(str(error)) from None
    passes = [DEFAULT[each] if isinstance(each, str) else each for each in pipeline]
    Pipeline(passes).without(*([disable] if isinstance(disable, str) else disable))
    resolve_options([*DEFAULT, *passes], options or {})


def compile_or_error(source: Any, **keywords: Any) -> CompiledCode | CompileError:
    try:
        return compile(source, **keywords)
    except CompileError as error:
        return error


_keywords = cache(Settings.keywords)


def build(settings: Settings, source: bytes, cpu: str | None) -> Entry | CompileError:
    """Compiles one input and measures its kernels."""
    keywords = _keywords(settings)
    start = time.perf_counter()
    code = compile_or_error(source, cpu=cpu, **keywords)
    seconds = round(time.perf_counter() - start, 6)
    if isinstance(code, CompileError):
        return code
    remarks = [
        format_message(it.severity, f"{it.message} [{it.pass_name}]", None, *it.location[1:]) for it in code.diagnostics
    ]
    shared = {"cpu": code.target, "compile_seconds": seconds, "remarks": remarks}
    figures = encode_figures(row | shared for row in survey(code.binary) or [{}])
    warnings = (text for text, it in zip(remarks, code.diagnostics, strict=True) if it.severity == "warning")
    return Entry(code.binary, figures, "\n".join(warnings).encode())
