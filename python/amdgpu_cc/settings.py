"""What a batch or an integration compiles with, as plain data that can be hashed and sent to other machines."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from functools import cache

from . import _core
from .digests import digest
from .errors import CompileError
from .inputs import read_file
from .passes.base import OptionValue
from .passes.plugins import Plugin, load_passes
from .passes.sequence import Pipeline
from .pipeline import DEFAULT
from .plans import resolve_options
from .records import NamedTuple
from .tables import sources
from .targets.processors import TargetError, parse_target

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

    def fingerprint(self) -> str:
        """Changes with anything but the input and the processor that can change a result."""
        extension = os.stat(_core.__file__)
        passes = _load(self.plugins)[1]
        facts = self._replace(plugins=()), passes, release(), extension.st_size, extension.st_mtime_ns
        return digest(ascii(facts).encode())


@cache
def release() -> str:
    """The version, with a digest of the Python sources, which hold the targets, rules and passes."""
    return f"{_core.__version__}+{digest(*map(read_file, sources()))[:12]}"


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
    return pipeline, digest(*(plugin.source for plugin in plugins), *imported)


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
