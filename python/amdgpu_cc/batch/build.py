"""Compiles one input of a batch, with a failure as a value."""

from __future__ import annotations

import time
from functools import cache

from ..driver import compile
from ..errors import CompileError, format_message
from ..results import CompiledCode
from ..settings import Settings
from ..survey import survey
from .cache import Entry
from .results import encode_figures

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_keywords = cache(Settings.keywords)


def compile_or_error(source: Any, **keywords: Any) -> CompiledCode | CompileError:
    try:
        return compile(source, **keywords)
    except CompileError as error:
        return error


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
