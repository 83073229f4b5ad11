"""The HIP runtime's binding, against its headers, a stand-in, and the real library with no GPU."""

import ctypes
import ctypes.util
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import amdgpu_cc
from amdgpu_cc import cli, emulator, runtime
from amdgpu_cc.cli import selftest
from amdgpu_cc.targets.processors import PROCESSORS

pytest.importorskip("cffi")
needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

KERNEL = "define amdgpu_kernel void @k(ptr addrspace(1) %a, i16 %n, ptr addrspace(1) %b, ptr %c) {\n ret void\n}"
LAUNCH = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p, ctypes.POINTER(ctypes.c_uint), ctypes.POINTER(ctypes.c_void_p)
)


@needs_cc
def test_the_declarations_agree_with_hips_headers():
    include = Path(os.environ.get("ROCM_PATH", "/usr"), "include")
    if not (include / "hip/hip_runtime_api.h").exists():
        pytest.skip("needs HIP's headers")

    def compiles(declarations):
        # In C, declaring a function again with another type is an error.
        source = f"#include <hip/hip_runtime_api.h>\n{declarations}\n"
        source += '_Static_assert(sizeof(hipError_t) == sizeof(int), "");\n'
        source += f'_Static_assert(sizeof(hipDeviceProp_t) <= {runtime.PROPERTIES_BYTES}, "");\n'
        source += "".join(f"void *use_{name} = {name};\n" for name in re.findall(r"(\w+)\(", runtime.FUNCTIONS))
        command = ["cc", "-D__HIP_PLATFORM_AMD__", f"-I{include}", "-fsyntax-only", "-xc", "-"]
        return subprocess.run(command, input=source, text=True, capture_output=True).returncode == 0

    assert compiles("")
    assert compiles(runtime.FUNCTIONS)
    assert not compiles(runtime.FUNCTIONS.replace("size_t", "int"))


class StandIn:
    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))

    def set(self, name, value):
        setattr(self, name, value)
        ctypes.c_void_p.in_dll(self.library, name).value = ctypes.cast(value, ctypes.c_void_p).value

    def leaks(self):
        return ctypes.c_int.in_dll(self.library, "live_objects").value


@pytest.fixture
def hip(tmp_path, monkeypatch):
    path = tmp_path / "libhip.so"
    subprocess.run(["cc", "-shared", "-fPIC", Path(__file__).with_name("hip_stand_in.c"), "-o", path], check=True)
    monkeypatch.setenv("AMDGPU_CC_HIP_LIBRARY", str(path))
    return StandIn(path)


def pointer(argument):
    return ctypes.c_uint64.from_address(argument).value


def device_array(argument, count):
    return np.ctypeslib.as_array((ctypes.c_uint32 * count).from_address(pointer(argument)))


@needs_cc
def test_a_launch_passes_everything_and_copies_back(hip):
    seen = []

    def on_launch(image, name, sizes, arguments):
        distance = pointer(arguments[2]) - pointer(arguments[0])
        seen.extend([ctypes.string_at(image, 4), name, sizes[:7], ctypes.string_at(arguments[1], 2)])
        seen.extend([distance, pointer(arguments[3])])
        device_array(arguments[0], 4)[:] *= 10
        return 0

    hip.set("on_launch", LAUNCH(on_launch))
    array = np.arange(4, dtype=np.uint32)
    binary = amdgpu_cc.compile(KERNEL, cpu=runtime.device_target()).binary
    runtime.launch(binary, "k", grid=(2, 3), block=64, args=[array, np.int16(258), array[1:], None], dynamic_lds=128)
    assert seen == [b"\x7fELF", b"k", [2, 3, 1, 64, 1, 1, 128], b"\x02\x01", 4, 0]
    assert (array.tolist(), hip.leaks()) == ([0, 10, 20, 30], 0)
    for wrong in ([array], [array, np.int32(1), array, None], [array, array, array, None]):
        with pytest.raises(runtime.LaunchError, match="argument"):
            runtime.launch(binary, "k", args=wrong)


@needs_cc
@pytest.mark.parametrize("call", ["hipModuleLoadData", "hipMalloc", "hipModuleLaunchKernel", "hipDeviceSynchronize"])
def test_a_failure_names_the_call_and_frees_everything(hip, call):
    hip.set("on_launch", LAUNCH(lambda image, name, sizes, arguments: device_array(arguments[0], 4).fill(9) or 0))
    hip.set("failing", ctypes.c_char_p(call.encode()))
    array = np.zeros(4, np.uint32)
    with pytest.raises(runtime.HipError, match=rf"{call} failed: stand-in failure \(719\)"):
        runtime.launch(amdgpu_cc.compile(KERNEL, cpu="gfx942").binary, "k", args=[array, np.int16(0), None, None])
    assert (array.any(), hip.leaks()) == (False, 0)


@needs_cc
@pytest.mark.parametrize("is_faulty", [False, True])
def test_selftest(hip, capsys, is_faulty):
    binaries = (amdgpu_cc.compile(ir, cpu="gfx1100").binary for _, ir in selftest.kernels())

    def on_launch(image, name, sizes, arguments):
        count = sizes[0] * sizes[3]
        arrays = [device_array(arguments[0], count + 1), device_array(arguments[1], 2 * count)]
        emulator.launch(next(binaries), "test", grid=sizes[0], block=sizes[3], args=arrays)
        arrays[0][5] ^= is_faulty
        return 0

    hip.set("on_launch", LAUNCH(on_launch))
    assert cli.main(["selftest"]) == is_faulty
    assert ("[5] is" in capsys.readouterr().out) == is_faulty


@pytest.mark.parametrize("cpu", sorted({processor.lineage: name for name, processor in PROCESSORS.items()}.values()))
def test_selftests_kernels_agree_across_processors(cpu):
    for name, ir in selftest.kernels():
        binaries = [amdgpu_cc.compile(ir, cpu=each, verify=True).binary for each in (cpu, "gfx942")]
        ours, reference = (selftest.results(emulator.launch, binary) for binary in binaries)
        assert len(set(reference)) > 50, name
        np.testing.assert_array_equal(ours, reference, name)


@pytest.mark.skipif(not ctypes.util.find_library("amdhip64") or os.path.exists("/dev/kfd"), reason="needs HIP, no GPU")
def test_the_real_library_with_no_gpu(capsys):
    with pytest.raises(runtime.NoDeviceError, match="finds no GPU"):
        runtime.device_target()
    assert cli.main(["selftest"]) == selftest.NO_GPU
    assert "nothing was tested" in capsys.readouterr().out


def test_no_library(monkeypatch, tmp_path):
    monkeypatch.setenv("AMDGPU_CC_HIP_LIBRARY", str(tmp_path / "absent.so"))
    with pytest.raises(runtime.NoDeviceError, match="install ROCm"):
        runtime.device_target()
