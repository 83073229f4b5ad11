"""Turns HIP and OpenCL sources into IR with a clang on the path. No code comes from LLVM's back end."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence

from ..errors import CompileError
from ..targets.processors import Target, TargetError, parse_target

_INCLUDE = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "include")
_STANDALONE = os.path.join(_INCLUDE, "standalone")
_OLDEST, _NEWEST = 15, 30
# A file, a line, a column and a message.
_FIRST_ERROR = re.compile(r"^(.+?):(\d+):(\d+): (?:fatal )?error: (.*)", re.MULTILINE)


def find_clang() -> str:
    """``AMDGPU_CC_CLANG``, or else plain ``clang``, ROCm's, or the newest with a version in its name."""
    chosen = os.environ.get("AMDGPU_CC_CLANG")
    names = ["clang", "amdclang", *(f"clang-{version}" for version in range(_NEWEST, _OLDEST - 1, -1))]
    for path in filter(None, map(shutil.which, [chosen] if chosen else names)):
        return path
    if chosen:
        raise CompileError(f"AMDGPU_CC_CLANG names '{chosen}', which is not a program")
    raise CompileError(
        f"HIP and OpenCL sources need clang {_OLDEST} or later as the front end, and there is none on the PATH; "
        "install it (apt install clang, or conda install -c conda-forge clang), or set AMDGPU_CC_CLANG"
    )


def _language_flags(path: str, target: Target) -> list[str]:
    """With ROCm, its headers and device libraries; without, our own few definitions."""
    rocm = os.environ.get("ROCM_PATH")
    libraries = [f"--rocm-path={rocm}"] if rocm else ["-nogpulib"]
    if path.endswith(".cl"):
        own = [] if rocm else ["-include", os.path.join(_STANDALONE, "opencl.h")]
        return ["-x", "cl", "-cl-std=CL2.0", "--target=amdgcn-amd-amdhsa", f"-mcpu={target.id}", *libraries, *own]
    own = [] if rocm else ["-nogpuinc", "-I", _STANDALONE, "-include", os.path.join(_STANDALONE, "hip", "keywords.h")]
    return ["-x", "hip", "--cuda-device-only", f"--offload-arch={target.id}", "-fuse-cuid=none", *libraries, *own]


def to_ir(path: str, cpu: str | None, features: str = "", flags: Sequence[str] = ("-O3",)) -> bytes:
    """``flags`` go to clang as they are. Its warnings go to standard error."""
    if not cpu:
        raise CompileError("a source file names no processor; choose one with -mcpu=", path)
    try:
        target = parse_target(cpu, features)
    except TargetError as error:
        raise CompileError(str(error)) from None
    wave = ["-mwavefrontsize64"] if target.wave_size != target.processor.wave_sizes[0] else []
    mode = ["-mcumode"] if target.cumode and target.processor.has("cumode") else []
    # Neither a dash nor an @ may start the name, or clang would read it as options.
    name = os.path.join(".", path) if path.startswith(("-", "@")) else path
    command = [find_clang(), "-S", "-emit-llvm", *wave, *mode, *_language_flags(path, target), *flags]
    try:
        done = subprocess.run([*command, "-I", _INCLUDE, name, "-o", "-"], capture_output=True)
    except OSError as error:
        raise CompileError(f"cannot run {command[0]}: {error.strerror}") from None
    messages = done.stderr.decode(errors="replace")
    if done.returncode == 0:
        sys.stderr.write(messages)
        return done.stdout
    if first := _FIRST_ERROR.search(messages):
        raise CompileError(messages[first.start(4) :].rstrip(), first[1], int(first[2]), int(first[3]))
    raise CompileError(f"clang failed:\n{messages.rstrip()}", path)
