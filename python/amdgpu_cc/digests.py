"""Keys for caches of results, where a collision would hand back another input's code."""

from __future__ import annotations

from hashlib import sha256

DIGITS = 40


def digest(*parts: bytes) -> str:
    state = sha256()
    for part in parts:
        state.update(len(part).to_bytes(8, "little"))
        state.update(part)
    return state.hexdigest()[:DIGITS]
