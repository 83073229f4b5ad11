"""What start-up needs of ``typing``, whose import would take a tenth of a whole ``amdgpu-cc compile``.

For the same reason, the modules that every compile imports set their own ``TYPE_CHECKING``.
"""

from __future__ import annotations

from collections import namedtuple

__all__ = ["NamedTuple"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NamedTuple
else:

    class _Record(type):
        def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> type:
            """The class's module must import ``annotations`` from ``__future__``."""
            if not bases:
                return super().__new__(cls, name, bases, members)
            fields = members["__annotations__"]
            defaults = [members.pop(field) for field in fields if field in members]
            return type(name, (namedtuple(name, fields, defaults=defaults),), {**members, "__slots__": ()})

    class NamedTuple(metaclass=_Record):
        pass
