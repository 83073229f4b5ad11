"""What a compile gives."""

from __future__ import annotations

from functools import cached_property

from . import _core
from .errors import CompileError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .reports import Diagnostic, Kernel


class CompiledCode:
    """A code object, and views of it that are made when first asked for."""

    def __init__(self, module: _core.Module, target: str) -> None:
        binary = module.binary()
        if binary is None:
            raise CompileError("the pipeline ends before it makes a code object", module.name)
        self._module = module
        #: The target ID, such as ``gfx90a:xnack+``.
        self.target = target
        #: A linked HSA code object, as ``hipModuleLoadData`` takes it.
        self.binary = binary

    def __repr__(self) -> str:
        return f"<CompiledCode for {self.target}: {', '.join(self.kernels)}>"

    @cached_property
    def assembly(self) -> str:
        return str(self._module)

    @cached_property
    def relocatable(self) -> bytes:
        """An object file for a linker."""
        return self._module.relocatable() or b""

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        from .reports import diagnostics_of

        return diagnostics_of(self._module)

    @cached_property
    def kernels(self) -> dict[str, Kernel]:
        from .reports import kernels_of

        return kernels_of(self._module)
