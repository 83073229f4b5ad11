"""LLVM IR in, a loadable AMD GPU code object out."""

from __future__ import annotations

from ._core import Module, __version__
from .driver import compile, optimize
from .errors import CompileError
from .inputs import parse
from .passes.sequence import Pipeline
from .results import CompiledCode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .batch.many import compile_many
    from .reports import Diagnostic, Kernel

__all__ = [
    "CompileError", "CompiledCode", "Diagnostic", "Kernel", "Module", "Pipeline", "__version__", "compile",
    "compile_many", "optimize", "parse",
]  # fmt: skip

_LAZY_MODULES = ("emulator", "ir", "runtime")
_LAZY_NAMES = {"compile_many": "batch.many", "Diagnostic": "reports", "Kernel": "reports"}


def __getattr__(name: str) -> Any:
    """Imports the slow parts when they are first used."""
    from importlib import import_module

    if name in _LAZY_NAMES:
        return getattr(import_module(f"{__name__}.{_LAZY_NAMES[name]}"), name)
    if name in _LAZY_MODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
