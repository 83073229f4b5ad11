"""``compile``: its inputs, its choice of target, its results, and that they are always the same."""

import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT

import amdgpu_cc
from amdgpu_cc import CompileError
from amdgpu_cc.pipeline import DEFAULT

SAXPY = ROOT / "examples/saxpy.ll"
SAMPLES = [SAXPY, *sorted(ROOT.glob("benches/kernels/*.ll"))]


def kernel(attributes="", name="k"):
    return f"define amdgpu_kernel void @{name}() {attributes} {{ ret void }}\n"


def test_every_form_of_input_gives_the_same_code():
    module = amdgpu_cc.parse(SAXPY)
    text = str(module)
    forms = [SAXPY, SAXPY.read_text(), SAXPY.read_bytes(), bytearray(SAXPY.read_bytes()), [SAXPY], module, module]
    assert len({amdgpu_cc.compile(form, cpu="gfx942").binary for form in forms}) == 1
    assert str(module) == text


def test_kernels_describe_the_code():
    code = amdgpu_cc.compile(SAXPY, cpu="gfx1100")
    saxpy = code.kernels["saxpy"]
    assert [(each.name, each.kind, each.offset, each.size) for each in saxpy.arguments[:4]] == [
        ("a", "by_value", 0, 4),
        ("x", "global_buffer", 8, 8),
        ("y", "global_buffer", 16, 8),
        ("n", "by_value", 24, 4),
    ]
    assert (saxpy.wave_size, saxpy.max_workgroup_size, saxpy.occupancy) == (32, 256, 16)
    assert (saxpy.scratch_bytes, saxpy.lds_bytes, saxpy.vgpr_spills, code.diagnostics) == (0, 0, 0, [])
    assert f".amdhsa_next_free_vgpr {saxpy.vgprs}\n" in code.assembly


@pytest.mark.parametrize(
    ("text", "cpu", "features", "target", "wave_size"),
    [
        (kernel('"target-cpu"="gfx1030"'), None, "", "gfx1030", 32),
        (kernel('"target-cpu"="gfx1030"'), "gfx90a:xnack-", "", "gfx90a:xnack-", 64),
        ('target triple = "amdgpu9.0a-amd-amdhsa"\n' + kernel(), None, "", "gfx90a", 64),
        ('target triple = "amdgpu12.50-amd-amdhsa"\n' + kernel(), None, "", "gfx1250", 32),
        (kernel('"target-features"="+dpp,+wavefrontsize64"'), "gfx1100", "", "gfx1100", 64),
        (kernel('"target-features"="+wavefrontsize64"'), "gfx1100", "+wavefrontsize32", "gfx1100", 32),
        (kernel('"target-features"="+xnack"'), "gfx942", "", "gfx942:xnack+", 64),
        (kernel('"target-features"="+xnack"'), "gfx942:xnack-", "", "gfx942:xnack-", 64),
    ],
)
def test_the_caller_wins_over_the_ir(text, cpu, features, target, wave_size):
    code = amdgpu_cc.compile(text, cpu, features=features)
    assert (code.target, code.kernels["k"].wave_size) == (target, wave_size)


@pytest.mark.parametrize(
    ("ir", "settings", "cause"),
    [
        (kernel('"target-cpu"="gfx900"') + kernel('"target-cpu"="gfx942"', "j"), {"cpu": None}, "gfx900 and gfx942"),
        (kernel('"target-features"="+wavefrontsize32"'), {}, "runs only wave64"),
        ("saxpy.ll", {}, r"pass Path\('saxpy.ll'\)"),
        (None, {}, "not NoneType"),
        (b"\x7fELF", {}, "an object file"),
        (kernel(), {"cpu": 942}, "are strings"),
        (kernel(), {"opt_level": 4}, "0, 1, 2 or 3"),
        (kernel(), {"disable": ["magic"]}, "unknown pass 'magic'"),
        (kernel(), {"options": {"max-vgprs": "many"}}, "takes a whole number"),
        (kernel(), {"options": {"max-vgprs": [1]}}, "cannot be"),
        (kernel(), {"pipeline": ["finalize"]}, "must come after 'select'"),
        (kernel(), {"pipeline": [3]}, "holds passes"),
        (kernel(), {"pipeline": None}, "are lists"),
        (kernel(), {"options": ["a"]}, "is a dict"),
        (kernel(), {"disable": [3]}, "names of passes"),
        (kernel(), {"opt_level": [1]}, "optimisation level"),
    ],
)
def test_bad_arguments_are_compile_errors(ir, settings, cause):
    with pytest.raises(CompileError, match=cause):
        amdgpu_cc.compile(ir, **{"cpu": "gfx942", **settings})


def test_an_error_survives_pickling():
    assert str(pickle.loads(pickle.dumps(CompileError("oops", "k.ll", 3, 4)))) == "k.ll:3:4: error: oops"


def test_a_pipeline_is_changed_by_name():
    sroa, select = DEFAULT["sroa"], DEFAULT["select"]
    pipeline = amdgpu_cc.Pipeline([sroa, select])
    assert list(pipeline.insert_after("select", sroa)) == [sroa, select, sroa]
    assert list(pipeline.insert_before("select", sroa).replace("sroa#2", select)) == [sroa, select, select]
    assert list(pipeline.insert_after("select", sroa).without("sroa#1")) == [select, sroa]
    assert list(pipeline.insert_after("select", sroa).without("sroa")) == [select]
    with pytest.raises(CompileError, match="has 1 of 'sroa'"):
        pipeline.until("sroa#2")


def test_threads_give_the_same_bytes():
    def build(path):
        return amdgpu_cc.compile(path, "gfx1100").binary

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(build, SAMPLES * 4)) == [build(path) for path in SAMPLES] * 4


def test_ctrl_c_ends_a_compile_between_passes():
    """The pipeline would run for minutes."""
    module, endless = amdgpu_cc.parse(SAMPLES), amdgpu_cc.Pipeline([DEFAULT["simplify"]] * 500_000)
    plan = amdgpu_cc.driver.prepare(module, "gfx942", "", 3, (), None, endless, True, False)
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        plan.run_timed(module)
    assert len(module.timings) < len(endless)


def test_a_plan_is_reused_only_for_the_same_target_and_settings():
    def kernel(attributes, triple="amdgcn-amd-amdhsa"):
        body = "%x = add i32 1, 2\n  store i32 %x, ptr %p\n  ret void"
        return f'target triple = "{triple}"\ndefine amdgpu_kernel void @k(ptr %p) {attributes} {{\n  {body}\n}}'

    calls = [
        (kernel('"target-cpu"="gfx942"'), {}),
        (kernel('"target-cpu"="gfx1100"'), {}),
        (kernel('"target-cpu"="gfx1100" "target-features"="+wavefrontsize64"'), {}),
        (kernel('"target-cpu"="gfx1100"'), {"features": "+cumode"}),
        (kernel('"target-cpu"="gfx1100"'), {"cpu": "gfx1201"}),
        (kernel('"target-cpu"="gfx1100"'), {"opt_level": 0}),
        (kernel("", "amdgpu9.42-amd-amdhsa"), {}),
        (kernel("", "amdgpu9.50-amd-amdhsa"), {}),
    ]
    for text, settings in calls * 2:
        as_text, as_bytes = amdgpu_cc.compile(text, **settings), amdgpu_cc.compile(text.encode(), **settings)
        assert (as_text.target, as_text.binary) == (as_bytes.target, as_bytes.binary)


def test_a_long_module_gives_the_same_code_in_batches():
    """Verifying takes all functions through each pass in turn."""
    body = "".join(f"  %v{i + 1} = udiv i32 %v{i}, {2 * i + 3}\n" for i in range(12))
    kernels = (
        f"declare void @unused{k}()\ndefine amdgpu_kernel void @k{k}(ptr %p) {{\n  %x = load i32, ptr %p\n"
        f"  %v0 = add i32 %x, {k}\n{body}  store i32 %v12, ptr %p\n  ret void\n}}\n"
        for k in range(500)
    )
    text = "".join(kernels)
    code = amdgpu_cc.compile(text, cpu="gfx942")
    assert len(code.kernels) == 500
    assert code.binary == amdgpu_cc.compile(text, cpu="gfx942", verify=True).binary
