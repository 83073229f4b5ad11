import numpy as np
import pytest

import amdgpu_cc
from amdgpu_cc import emulator

triton = pytest.importorskip("triton")

import triton.language as tl  # noqa: E402
from triton.backends.compiler import GPUTarget  # noqa: E402
from triton.compiler import ASTSource  # noqa: E402

from amdgpu_cc.integrations import triton as integration  # noqa: E402


@triton.jit
def product(a, b, c, scale, N: tl.constexpr):
    places = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    result = tl.dot(tl.load(a + places), tl.load(b + places))
    tl.store(c + places, result * scale + 1.0)


def build(cpu="gfx942", **options):
    signature = {"a": "*fp16", "b": "*fp16", "c": "*fp32", "scale": "fp32", "N": "constexpr"}
    target = GPUTarget("hip", cpu, 64 if cpu.startswith("gfx9") else 32)
    return triton.compile(ASTSource(product, signature, {"N": 32}), target=target, options=options)


@pytest.fixture(autouse=True)
def enabled(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    integration.enable()
    yield
    integration.disable()


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
def test_a_kernel_compiles_through_us_and_runs(cpu):
    kernel = build(cpu, enable_fp_fusion=True)
    ours = amdgpu_cc.compile(kernel.asm["llir"], cpu=cpu, options={"fp-contract": "fast"}, debug_lines=True)
    assert (kernel.asm["hsaco"], kernel.asm["amdgcn"], kernel.name) == (ours.binary, ours.assembly, "product")
    a, b = np.random.default_rng(0).integers(-4, 5, (2, 32, 32)).astype(np.float16)
    c = np.zeros((32, 32), np.float32)
    about = kernel.metadata
    arguments = [a, b, c, np.float32(0.5), None, None]
    emulator.launch(
        kernel.kernel, kernel.name, block=about.num_warps * about.warp_size, args=arguments, dynamic_lds=about.shared
    )
    np.testing.assert_array_equal(c, a.astype(np.float32) @ b * 0.5 + 1)


def test_the_cache_tells_back_ends_and_settings_apart():
    ours = build()
    assert build().hash == ours.hash
    integration.enable(opt_level=1)
    less = build()
    integration.disable()
    theirs = build()
    assert len({ours.hash, less.hash, theirs.hash}) == 3
    assert theirs.kernel != ours.kernel


@triton.jit(noinline=True)
def double(place):
    tl.store(place, 2 * tl.load(place))


@triton.jit
def calls(place):
    double(place)


def test_cu_mode_covers_called_functions():
    target = GPUTarget("hip", "gfx1100", 32)
    kernel = triton.compile(ASTSource(calls, {"place": "*i32"}), target, {"wgp_cu_mode": "cu", "num_warps": 1})
    assert ".amdhsa_workgroup_processor_mode 0" in kernel.asm["amdgcn"]
    value = np.array([21], np.int32)
    emulator.launch(kernel.kernel, kernel.name, block=32, args=[value, None, None])
    assert value[0] == 42


def test_what_needs_llvm_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_DUMP_MIR", str(tmp_path))
    with pytest.raises(amdgpu_cc.CompileError, match="TRITON_DUMP_MIR"):
        build()


def test_another_hook_still_runs_and_comes_back():
    seen = []

    def hook(*arguments):
        return seen.append(list(arguments[1])) if arguments else ("key", "hash")

    integration.disable()
    with triton.knobs.runtime.scope():
        triton.knobs.runtime.add_stages_inspection_hook = hook
        integration.enable()
        build()
        integration.disable()
        assert triton.knobs.runtime.add_stages_inspection_hook is hook
    assert seen[0][-2:] == ["amdgcn", "hsaco"]
