"""Launches kernels on an AMD GPU through the HIP runtime.

This has not run on a GPU. It is tested against HIP's headers and a stand-in library; ``amdgpu-cc selftest`` tries it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from typing import Any

from .errors import LaunchError
from .launches import Argument, Launch

__all__ = ["HipError", "LaunchError", "NoDeviceError", "device_target", "launch"]

TYPES = """
typedef int hipError_t;
typedef struct ihipModule_t *hipModule_t;
typedef struct ihipModuleSymbol_t *hipFunction_t;
typedef struct ihipStream_t *hipStream_t;
typedef struct hipDeviceProp_t hipDeviceProp_t;
"""
FUNCTIONS = """
const char *hipGetErrorString(hipError_t error);
hipError_t hipGetDeviceCount(int *count);
hipError_t hipSetDevice(int device);
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device);
hipError_t hipModuleLoadData(hipModule_t *module, const void *image);
hipError_t hipModuleUnload(hipModule_t module);
hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name);
hipError_t hipMalloc(void **address, size_t size);
hipError_t hipFree(void *address);
hipError_t hipMemcpyHtoD(void *device, void *host, size_t size);
hipError_t hipMemcpyDtoH(void *host, void *device, size_t size);
hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
    unsigned block_x, unsigned block_y, unsigned block_z, unsigned dynamic_lds, hipStream_t stream,
    void **arguments, void **extra);
hipError_t hipDeviceSynchronize(void);
"""
#: More than any release's ``hipDeviceProp_t`` takes.
PROPERTIES_BYTES = 1 << 14
_LIBRARIES = ("libamdhip64.so", *(f"libamdhip64.so.{version}" for version in (7, 6, 5)), "amdhip64_7", "amdhip64_6")


class HipError(RuntimeError):
    """The HIP runtime refused a call."""


class NoDeviceError(HipError):
    """There is no HIP runtime, or it finds no GPU."""


class _Hip:
    def __init__(self, names: Sequence[str]) -> None:
        try:
            import cffi
        except ImportError as error:
            raise NoDeviceError("launching on a GPU needs cffi: pip install 'amdgpu_cc[hip]'") from error
        self.ffi: Any = cffi.FFI()
        self.ffi.cdef(TYPES + FUNCTIONS)
        for name in names:
            try:
                self._library: Any = self.ffi.dlopen(name)
                return
            except OSError:
                continue
        raise NoDeviceError(f"cannot load the HIP runtime ({names[0]}); install ROCm, or set AMDGPU_CC_HIP_LIBRARY")

    def status(self, name: str, *arguments: Any) -> int:
        return int(getattr(self._library, name)(*arguments))

    def describe(self, status: int) -> str:
        return f"{self.ffi.string(self._library.hipGetErrorString(status)).decode(errors='replace')} ({status})"

    def call(self, name: str, *arguments: Any) -> None:
        if status := self.status(name, *arguments):
            raise HipError(f"{name} failed: {self.describe(status)}")

    def make(self, kind: str, name: str, *arguments: Any) -> Any:
        """Calls a function that returns a value through its first argument."""
        result = self.ffi.new(f"{kind} *")
        self.call(name, result, *arguments)
        return result[0]


@cache
def _load(chosen: str | None, rocm: str) -> _Hip:
    return _Hip([chosen] if chosen else [*_LIBRARIES, os.path.join(rocm, "lib", _LIBRARIES[0])])


def _open(device: int) -> _Hip:
    hip = _load(os.environ.get("AMDGPU_CC_HIP_LIBRARY"), os.environ.get("ROCM_PATH", "/opt/rocm"))
    count = hip.ffi.new("int *")
    if (status := hip.status("hipGetDeviceCount", count)) or not count[0]:
        raise NoDeviceError("the HIP runtime finds no GPU" + (f": {hip.describe(status)}" if status else ""))
    if not 0 <= device < count[0]:
        raise HipError(f"there is no device {device}; the HIP runtime finds {count[0]}")
    hip.call("hipSetDevice", device)
    return hip


def device_target(device: int = 0) -> str:
    """The device's target ID, such as ``gfx90a:sramecc+:xnack-``, as `compile` takes it for ``cpu``."""
    hip = _open(device)
    properties = hip.ffi.new("uint64_t[]", PROPERTIES_BYTES // 8)
    hip.call("hipGetDeviceProperties", hip.ffi.cast("hipDeviceProp_t *", properties), device)
    # The structure's layout changes between releases, but this is its only such string.
    names: list[bytes] = re.findall(rb"gfx[0-9a-f]{3,4}(?::\w+[+-])*(?=\0)", bytes(hip.ffi.buffer(properties)))
    if not names:
        raise HipError(f"device {device} does not name an AMD processor")
    return names[-1].decode()


def launch(
    binary: bytes,
    kernel: str,
    *,
    grid: int | Sequence[int] = 1,
    block: int | Sequence[int] = 1,
    args: Sequence[Any] = (),
    dynamic_lds: int = 0,
    device: int = 0,
) -> None:
    """As `emulator.launch`: copies the arrays to the GPU, runs the kernel to its end, and copies them back."""
    request = Launch(binary, kernel, grid, block, args, dynamic_lds)
    request.check_arguments()
    hip = _open(device)
    ffi = hip.ffi
    with ExitStack() as cleanup:
        module = hip.make("hipModule_t", "hipModuleLoadData", ffi.from_buffer(request.binary))
        cleanup.callback(hip.status, "hipModuleUnload", module)
        function = hip.make("hipFunction_t", "hipModuleGetFunction", module, kernel.encode())
        copies = [bytearray(buffer.send()[1]) for buffer in request.buffers]
        addresses = []
        for copy in copies:
            addresses.append(hip.make("void *", "hipMalloc", max(len(copy), 1)))
            cleanup.callback(hip.status, "hipFree", addresses[-1])
            hip.call("hipMemcpyHtoD", addresses[-1], ffi.from_buffer(copy), len(copy))

        def contents(argument: Argument) -> bytes:
            if isinstance(argument, bytes):
                return argument
            address = int(ffi.cast("uintptr_t", addresses[argument[0]])) + argument[1] if argument else 0
            return address.to_bytes(8, "little")

        values = [ffi.from_buffer(contents(argument)) for argument in request.arguments]
        sizes = (*request.grid, *request.block, request.dynamic_lds)
        hip.call(
            "hipModuleLaunchKernel", function, *sizes, ffi.NULL, ffi.new("void *[]", [*values, ffi.NULL]), ffi.NULL
        )
        hip.call("hipDeviceSynchronize")
        for address, copy in zip(addresses, copies, strict=True):
            hip.call("hipMemcpyDtoH", ffi.from_buffer(copy), address, len(copy))
    for buffer, copy in zip(request.buffers, copies, strict=True):
        buffer.receive(bytes(copy))
