"""What a compile says about its kernels, and its warnings and remarks."""

from __future__ import annotations

from . import _core
from .errors import format_message
from .records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Location(NamedTuple):
    """An unknown line or column is zero."""

    file: str
    line: int
    column: int


class Diagnostic(NamedTuple):
    #: ``warning`` or ``remark``.
    severity: str
    pass_name: str
    message: str
    #: In the IR text.
    location: Location
    #: In the program that the IR was made from, if the IR has debug information.
    source: Location | None

    def __str__(self) -> str:
        return format_message(self.severity, f"{self.message} [{self.pass_name}]", *(self.source or self.location))


class Argument(NamedTuple):
    name: str | None
    #: As in the code object's metadata: ``global_buffer``, ``by_value``, ``hidden_block_count_x`` and so on.
    kind: str
    offset: int
    size: int


class Kernel(NamedTuple):
    name: str
    sgprs: int
    #: Where VGPRs and AGPRs share one file, this counts both.
    vgprs: int
    agprs: int
    sgpr_spills: int
    vgpr_spills: int
    #: For each lane.
    scratch_bytes: int
    uses_dynamic_stack: bool
    lds_bytes: int
    #: Waves in one SIMD, and what keeps it from having more.
    occupancy: int
    occupancy_limit: str
    #: In bytes, without its callees.
    code_size: int
    wave_size: int
    max_workgroup_size: int
    arguments: tuple[Argument, ...]


def diagnostics_of(module: _core.Module) -> list[Diagnostic]:
    return [
        Diagnostic(severity, pass_name, message, Location(*location), Location(*source) if source else None)
        for severity, pass_name, message, location, source in module.diagnostics()
    ]


def kernels_of(module: _core.Module) -> dict[str, Kernel]:
    import json

    kernels = (_kernel(json.loads(metadata), *figures) for metadata, *figures in module.kernels())
    return {kernel.name: kernel for kernel in kernels}


def _kernel(metadata: dict[str, Any], *figures: Any) -> Kernel:
    occupancy, occupancy_limit, code_size = figures
    return Kernel(
        name=metadata[".name"],
        sgprs=metadata[".sgpr_count"],
        vgprs=metadata[".vgpr_count"],
        agprs=metadata.get(".agpr_count", 0),
        sgpr_spills=metadata[".sgpr_spill_count"],
        vgpr_spills=metadata[".vgpr_spill_count"],
        scratch_bytes=metadata[".private_segment_fixed_size"],
        uses_dynamic_stack=metadata[".uses_dynamic_stack"],
        lds_bytes=metadata[".group_segment_fixed_size"],
        occupancy=occupancy,
        occupancy_limit=occupancy_limit,
        code_size=code_size,
        wave_size=metadata[".wavefront_size"],
        max_workgroup_size=metadata[".max_flat_workgroup_size"],
        arguments=tuple(
            Argument(each.get(".name"), each[".value_kind"], each[".offset"], each[".size"])
            for each in metadata.get(".args", ())
        ),
    )
