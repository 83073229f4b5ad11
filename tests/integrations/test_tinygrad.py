import os
import pickle
import shutil
import struct
import subprocess
import sys
import types
from unittest import mock

import numpy as np
import pytest

from amdgpu_cc import _core, emulator

pytest.importorskip("tinygrad")

from tinygrad import Context, Tensor, device
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.ops_python import PythonAllocator
from tinygrad.runtime.support.elf import elf_loader

from amdgpu_cc.integrations import tinygrad as integration

binaries = []


class EmulatedProgram(device.Program):
    def __init__(self, dev, obj):
        self.binary = obj.lib
        [(self.name, _, _)] = _core.summarise_code_object(obj.lib)[1]
        binaries.append(obj.lib)

    def __call__(self, *buffers, global_size=(1, 1, 1), local_size=None, vals=(), **_):
        arguments = [np.frombuffer(buffer, np.uint8) for buffer in buffers] + [np.int32(value) for value in vals]
        emulator.launch(self.binary, self.name, grid=global_size, block=local_size or 1, args=arguments)


@pytest.fixture(params=["gfx942", "gfx1100"])
def emulated(request, monkeypatch):
    """The name of a tinygrad device that renders for an AMD GPU and runs on the emulator."""
    integration.enable()
    name = f"EMULATED{request.param.upper()}"

    def initialise(self, label):
        device.Compiled.__init__(
            self, label, PythonAllocator(self), [AMDLLVMRenderer], EmulatedProgram, arch=request.param
        )

    module = types.ModuleType(f"tinygrad.runtime.ops_{name.lower()}")
    setattr(module, f"{name}Device", type(f"{name}Device", (device.Compiled,), {"__init__": initialise}))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    return name


@Context(DEV="PYTHON")
def train_step(where):
    """The loss and the gradients of a convolution, a pooling and a dense layer."""
    random = np.random.default_rng(0)
    shapes = (4, 1, 8, 8), (3, 1, 3, 3), (27, 5)
    images, filters, weights = (Tensor(random.standard_normal(s, np.float32), device=where) for s in shapes)
    logits = images.conv2d(filters).relu().max_pool2d().flatten(1) @ weights
    loss = logits.sparse_categorical_crossentropy(Tensor([0, 3, 1, 4], device=where))
    return [tensor.numpy() for tensor in (loss, *loss.gradient(filters, weights))]


@pytest.fixture(scope="module")
def on_the_cpu():
    """From tinygrad's CPU device, which needs clang, or else from its interpreter."""
    if not (clang := shutil.which("clang") or shutil.which("clang-22")):
        return train_step("PYTHON")
    with mock.patch.dict(os.environ, CC=clang):
        return train_step("CPU")


def test_a_model_forward_and_backward(emulated, on_the_cpu):
    binaries.clear()
    for ours, reference in zip(train_step(emulated), on_the_cpu, strict=True):
        np.testing.assert_allclose(ours, reference, rtol=1e-4, atol=1e-5)
    assert len(binaries) > 5
    assert isinstance(pickle.loads(pickle.dumps(device.Device[emulated].renderer)).compiler, integration.Compiler)


def test_tinygrads_loader_finds_the_descriptor_and_the_code():
    binary = integration.Compiler("gfx1100").compile("define amdgpu_kernel void @k(ptr %p) {\n ret void\n}")
    image, sections, relocations = elf_loader(binary)
    [descriptor] = [section.header.sh_addr for section in sections if section.name == ".rodata"]
    [distance] = struct.unpack_from("<q", image, descriptor + 16)
    assert not relocations
    assert (descriptor + distance) % 256 == 0
    assert struct.unpack_from("<I", image, descriptor + distance) == (0xBFB00000,), "s_endpgm"


def test_it_works_where_llvm_and_rocm_cannot_be_loaded():
    script = """
import re, sys
def refuse(event, arguments):
    if event == "ctypes.dlopen" and re.search("LLVM|comgr", str(arguments[0])):
        raise OSError("not installed")
sys.addaudithook(refuse)
from tinygrad.helpers import Target
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from amdgpu_cc.integrations.tinygrad import enable
enable()
compiler = AMDLLVMRenderer(Target(arch="gfx1100")).compiler
print(compiler.compile("define amdgpu_kernel void @k() { ret void }")[1:4].decode())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "ELF\n", done.stderr


def test_errors_are_tinygrads():
    with pytest.raises(device.CompileError, match="1:1"):
        integration.Compiler("gfx1100").compile("bogus")
