"""The rounding mode and the rest of the floating-point environment, which are fields of hardware registers."""

from __future__ import annotations

from collections.abc import Iterator

from ...targets.intrinsics import hardware_register
from ...targets.processors import Target
from ..ops import icmp, intrinsic, select
from ..patterns import Node, Operand, literal, variable
from ..rewrites import Rewrite, rewrite
from ..types import I32, I64, VOID
from .common import high, low, pair, widened

_MODE, _TRAP_STATUS = 1, 3
_ROUNDING = hardware_register(_MODE, 4)
_ENVIRONMENT = hardware_register(_MODE, 23), hardware_register(_TRAP_STATUS, 5)
#: Rounding, denormals, clamping, IEEE mode, the exceptions that trap, and the overflow of halves.
_FLOAT_BITS = 0x3FF | 0x7F << 12 | 1 << 23
#: LLVM's number for each value of the field, whose low bits are for ``float`` and whose high bits for the other types.
_NUMBERS = (1, 11, 14, 17, 8, 2, 15, 18, 9, 12, 3, 19, 10, 13, 16, 0)
#: No mode has the numbers 4 to 7, and without them each fits four bits.
_GAP = 4
_SHORT_NUMBERS = [number - _GAP * (number >= _GAP) for number in _NUMBERS]


def _read(field: int) -> Node:
    return intrinsic("s.getreg")(field, type=I32)


def _write(field: int, value: Operand) -> Node:
    return intrinsic("s.setreg")(field, value, type=VOID)


def _look_up(nibbles: list[int], index: Node) -> Node:
    table = literal(sum(nibble << 4 * place for place, nibble in enumerate(nibbles)), I64)
    return low(table >> widened(index << 2)) & 15


def rules(target: Target) -> Iterator[Rewrite]:
    short = _look_up(_SHORT_NUMBERS, _read(_ROUNDING))
    for name in ("get.rounding", "flt.rounds"):
        yield rewrite(intrinsic(name)(), select(icmp("ult", short, _GAP), short, short + _GAP), type=I32)
    number, environment = variable("number", I32), variable("environment", I64)
    short = select(icmp("ult", number, _GAP), number, number - _GAP)
    field = _look_up([*map(_SHORT_NUMBERS.index, range(16))], short)
    yield rewrite(intrinsic("set.rounding")(number), _write(_ROUNDING, field))
    yield rewrite(intrinsic("get.fpmode")(), _read(hardware_register(_MODE, 24)) & _FLOAT_BITS, type=I32)
    if not target.processor.descends_from("gfx12"):
        yield rewrite(intrinsic("get.fpenv")(), pair(_read(_ENVIRONMENT[0]), _read(_ENVIRONMENT[1])), type=I64)
        writes = map(_write, _ENVIRONMENT, (low(environment), high(environment)))
        yield rewrite(intrinsic("set.fpenv")(environment), [*writes])
