"""Makes Triton use amdgpu_cc in place of its ``amdgcn`` and ``hsaco`` stages."""

from __future__ import annotations

from typing import Any

from triton import knobs

from .. import compile
from ..errors import CompileError
from ..settings import Settings


class _Hook:
    """Triton calls this with no arguments for a cache key, and with a back end's stages to have them changed."""

    def __init__(self, settings: Settings, previous: Any) -> None:
        self._settings, self.previous = settings, previous
        self._digest = settings.fingerprint()

    def __call__(
        self, backend: Any = None, stages: Any = None, options: Any = None, language: Any = None, capability: Any = None
    ) -> tuple[str, str] | None:
        if backend is None:
            # This runs at every launch of a kernel.
            key, digest = self.previous() if self.previous else ("", "")
            return f"{key}-amdgpu_cc-{self._digest}", digest + self._digest
        if "hsaco" in stages:
            stages.update(self._stages(options))
        if self.previous:
            self.previous(backend, stages, options, language, capability)
        return None

    def _stages(self, options: Any) -> dict[str, Any]:
        if knobs.compilation.enable_asan or knobs.amd.dump_mir or knobs.amd.swap_mir:
            raise CompileError("amdgpu_cc supports none of TRITON_ENABLE_ASAN, TRITON_DUMP_MIR and TRITON_SWAP_MIR")
        keywords = self._settings.keywords()
        if options.wgp_cu_mode == "cu":
            # Triton marks only the kernel, and not the functions that it calls.
            keywords["features"] = f"+cumode,{keywords['features']}"
        keywords["options"].setdefault("fp-contract", "fast" if options.enable_fp_fusion else "on")
        keywords["debug_lines"] = not knobs.compilation.disable_line_info
        binaries: dict[str, bytes] = {}

        def amdgcn(ir: str, metadata: dict[str, Any]) -> str:
            code = compile(ir, cpu=options.arch, **keywords)
            [metadata["name"]] = code.kernels
            binaries[code.assembly] = code.binary
            if knobs.amd.dump_amdgcn:
                print(code.assembly)
            return code.assembly

        def hsaco(assembly: str, metadata: dict[str, Any]) -> bytes:
            if assembly not in binaries:
                raise CompileError("amdgpu_cc does not assemble an overridden amdgcn stage; override llir instead")
            return binaries[assembly]

        return {"amdgcn": amdgcn, "hsaco": hsaco}


def enable(**settings: Any) -> None:
    """From now on, Triton compiles for AMD GPUs through amdgpu_cc. The settings are those of `Settings.of`."""
    disable()
    knobs.runtime.add_stages_inspection_hook = _Hook(Settings.of(**settings), knobs.runtime.add_stages_inspection_hook)


def disable() -> None:
    """Goes back to Triton's own back end. The two never share an entry of Triton's cache."""
    hook = knobs.runtime.add_stages_inspection_hook
    if isinstance(hook, _Hook):
        knobs.runtime.add_stages_inspection_hook = hook.previous
