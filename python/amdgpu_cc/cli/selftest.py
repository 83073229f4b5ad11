"""Run built-in kernels on a GPU, and compare the results with the emulator's."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from typing import Any

from ..errors import CompileError, KernelFault

NO_GPU = 3
_GROUPS, _GROUP_SIZE = 8, 256


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", type=int, default=0, help="the GPU's number (0)")
    parser.epilog = f"The exit status is 0 if all agree, 1 if any differ, and {NO_GPU} with no GPU."


def kernels() -> Iterator[tuple[str, str]]:
    """The name and the IR of each."""
    from importlib.resources import files

    texts = {it.name: it.read_text(encoding="utf-8") for it in (files("amdgpu_cc") / "selftest_kernels").iterdir()}
    common = texts.pop("common.ll")
    return ((name.removesuffix(".ll"), common + texts[name]) for name in sorted(texts))


def results(launch: Callable[..., object], binary: bytes, **more: int) -> Any:
    import numpy as np

    count = _GROUPS * _GROUP_SIZE
    inputs = np.random.RandomState(0).randint(0, 1 << 32, 2 * count, np.uint32)
    out = np.zeros(1 + count, np.uint32)
    launch(binary, "test", grid=_GROUPS, block=_GROUP_SIZE, args=[out, inputs], **more)
    return out


def _difference(ir: str, cpu: str, device: int) -> str | None:
    from .. import compile, emulator, runtime

    try:
        binary = compile(ir, cpu=cpu, verify=True).binary
        expected, actual = results(emulator.launch, binary), results(runtime.launch, binary, device=device)
    except (CompileError, KernelFault, runtime.HipError) as error:
        return str(error)
    wrong = (actual != expected).nonzero()[0]
    if not wrong.size:
        return None
    at = wrong[0]
    return (
        f"{wrong.size} of {actual.size} differ; [{at}] is {actual[at]:#x} on the GPU, {expected[at]:#x} on the emulator"
    )


def run(args: argparse.Namespace) -> int:
    from .. import _core, runtime

    try:
        cpu = runtime.device_target(args.device)
    except runtime.NoDeviceError as error:
        print(f"nothing was tested: {error}")
        return NO_GPU
    except runtime.HipError as error:
        raise CompileError(str(error)) from None
    print(f"amdgpu_cc {_core.__version__} on {cpu}")
    failed = False
    for name, ir in kernels():
        print(f"{name}: ", end="", flush=True)
        problem = _difference(ir, cpu, args.device)
        print(f"FAILED: {problem}" if problem else "ok")
        failed |= problem is not None
    print("Please report this output: it is a fault in amdgpu_cc." if failed else "The GPU and the emulator agree.")
    return int(failed)
