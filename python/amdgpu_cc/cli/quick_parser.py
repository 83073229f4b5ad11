"""Reads plain command lines without argparse, whose imports would take a fifth of a whole ``amdgpu-cc compile``.

It takes the same declarations as argparse, and leaves to it all that is unusual or wrong.
"""

from __future__ import annotations

from types import SimpleNamespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word != "-"


class QuickParser:
    """For a command whose one positional argument takes any number of words."""

    def __init__(self) -> None:
        self._flags: dict[str, dict[str, Any]] = {}
        self._defaults: dict[str, Any] = {}
        self._positional = ""

    def add_argument_group(self, title: str) -> QuickParser:
        return self

    def add_argument(self, *flags: str, **settings: Any) -> None:
        name = next((flag for flag in flags if flag.startswith("--")), flags[0])
        dest = settings.setdefault("dest", name.lstrip("-").replace("-", "_"))
        unset = False if settings.setdefault("action", "store") == "store_true" else None
        self._defaults.setdefault(dest, settings.get("default", unset))
        if _is_flag(name):
            self._flags |= dict.fromkeys(flags, settings)
        else:
            self._positional = dest

    def parse(self, words: list[str]) -> SimpleNamespace | None:
        """What argparse would give, or None."""
        values, rest, positionals = dict(self._defaults), words[::-1], list[str]()
        while rest:
            if _is_flag(rest[-1]):
                if not self._take_flag(rest, values):
                    return None
            elif positionals:
                return None
            else:
                while rest and not _is_flag(rest[-1]):
                    positionals.append(rest.pop())
                values[self._positional] = positionals
        return SimpleNamespace(**values)

    def _take_flag(self, rest: list[str], values: dict[str, Any]) -> bool:
        flag, is_joined, text = rest.pop().partition("=")
        if not is_joined and flag[2:].isdecimal():  # As in -O2.
            flag, is_joined, text = flag[:2], "=", flag[2:]
        if not (settings := self._flags.get(flag)):
            return False
        dest, action = settings["dest"], settings["action"]
        if action == "store_true" and not is_joined:
            values[dest] = True
            return True
        if not is_joined and rest:
            text = rest.pop()
        if action not in ("store", "append") or not text or _is_flag(text) or settings.get("type", int) is not int:
            return False
        value = int(text) if "type" in settings and text.isdecimal() else text
        if value not in settings.get("choices", [] if "type" in settings else [value]):
            return False
        values[dest] = [*values[dest], value] if action == "append" else value
        return True
