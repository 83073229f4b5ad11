"""Sets the variables that steer ROCm's device libraries, where no input defines them. Clang's driver does the same."""

from __future__ import annotations

from .. import _core
from ..targets.processors import Target
from .base import Pass


class _Controls(Pass):
    def step(self, target: Target, tables: _core.Tables) -> _core.Step:
        major, minor, stepping = target.processor.version
        values = {
            "__oclc_ISA_version": major * 1000 + minor * 100 + stepping,
            "__oclc_ABI_version": 600,
            "__oclc_wavefrontsize64": int(target.wave_size == 64),
            "__oclc_wavefrontsize_log2": target.wave_size.bit_length() - 1,
            "__oclc_correctly_rounded_sqrt32": 1,
            "__oclc_daz_opt": 0,
            "__oclc_finite_only_opt": 0,
            "__oclc_unsafe_math_opt": 0,
        }
        return _core.controls_step(self.name, values, "__oclc_ABI_version")


DEVICE_LIBRARY_CONTROLS = _Controls("device-library-controls", required=True)
