"""The error that all bad or unsupported input gives."""

from __future__ import annotations


def format_message(severity: str, message: str, file: str | None, line: int, column: int) -> str:
    """``file:line:column: severity: message``, with as much of the place as is known."""
    place = ":".join(str(part) for part in (file, line, column) if part)
    return f"{place}: {severity}: {message}" if place else f"{severity}: {message}"


class CompileError(Exception):
    """Why the input cannot be compiled, and where. An unknown line or column is zero."""

    def __init__(self, message: str, file: str | None = None, line: int = 0, column: int = 0) -> None:
        super().__init__(message, file, line, column)
        self.message, self.file, self.line, self.column = message, file, line, column

    def __str__(self) -> str:
        return format_message("error", self.message, self.file, self.line, self.column)


class PassError(CompileError):
    """A pass in Python raised an exception, which is the ``__cause__``, or left IR that does not verify."""


class EditError(ValueError):
    """A view refused an edit or a question that does not suit its subject. Nothing has changed."""


class StaleHandleError(EditError):
    """A view names something that has been erased or replaced, or was made before the current pass."""


class CodeObjectError(ValueError):
    """The bytes are not a linked code object for a known processor."""


class LaunchError(ValueError):
    """The kernel cannot be launched with this grid, block or arguments."""


class KernelFault(RuntimeError):
    """A kernel on the emulator did something that it must not. The message names the instruction and the lane."""
