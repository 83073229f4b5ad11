"""``amdgpu-cc compile`` and ``amdgpu-cc opt``."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, command

import amdgpu_cc

CPU = "-mcpu=gfx942"


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copyfile(ROOT / "examples/saxpy.ll", tmp_path / "k.ll")


@pytest.mark.parametrize(
    ("words", "name", "form"),
    [
        ([], "k.hsaco", "binary"),
        (["-o", "out.s"], "out.s", "assembly"),
        (["-o", "out.o"], "out.o", "relocatable"),
        (["-o", "out.co"], "out.co", "binary"),
        (["-filetype=asm"], "k.s", "assembly"),
        (["-filetype=hsaco", "-o", "out.s"], "out.s", "binary"),
    ],
)
def test_the_file_type_and_the_suffix_choose_the_output(source, words, name, form):
    assert command("compile", "k.ll", CPU, *words) == (0, b"", "")
    wanted = getattr(amdgpu_cc.compile(source, "gfx942"), form)
    assert source.with_name(name).read_bytes() == (wanted.encode() if form == "assembly" else wanted)
    assert sorted(os.listdir()) == sorted(["k.ll", name])


def test_standard_input_gives_assembly_on_standard_output(source):
    ran = command(
        "compile", "-", "-mtriple=amdgpu11.00-amd-amdhsa", "-mattr=+wavefrontsize64", stdin=source.read_bytes()
    )
    assert ran.text == amdgpu_cc.compile(source, "gfx1100", features="+wavefrontsize64").assembly


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["bad.ll", CPU], "bad.ll:2:3: error: expected an instruction, but found 'oops'\n"),
        (["none.ll", CPU], "none.ll: error: cannot read the file: No such file or directory\n"),
        ([".", CPU], ".: error: cannot read the file: "),
        (["k.ll"], "k.ll: error: the IR names no processor; choose one with cpu= or -mcpu=\n"),
        (["k.ll", "-mcpu=gfx1"], "k.ll: error: unknown processor 'gfx1'"),
        (["k.ll", CPU, "-mattr=+warp"], "k.ll: error: unknown feature '+warp'"),
        (["k.ll", CPU, "-mtriple=nvptx64-nvidia-cuda"], "amdgpu-cc: error: the triple 'nvptx64-nvidia-cuda'"),
        (["k.ll", CPU, "-amdgpu-magic=1"], "amdgpu-cc: error: unknown option 'amdgpu-magic'"),
        (["k.ll", CPU, "-fp-contract=maybe"], "amdgpu-cc: error: the option 'fp-contract' takes on or fast or off"),
        (["k.ll", CPU, "-passes=magic"], "amdgpu-cc: error: unknown pass 'magic'"),
        (["k.ll", CPU, "-passes=sroa"], "k.ll: error: the pipeline ends before it makes a code object"),
        (["k.ll", CPU, "--disable=select"], "amdgpu-cc: error: the pass 'select' is required"),
        (["k.ll", CPU, "--load=none.py"], "none.py: error: cannot read the file"),
    ],
)
def test_a_failure_leaves_the_old_output(source, words, message):
    source.with_name("bad.ll").write_text("define void @f() {\n  oops\n}")
    (output := source.with_name("old.hsaco")).write_bytes(b"old")
    ran = command("compile", *words, "-o", output)
    assert (ran.status, ran.errors[: len(message)], output.read_bytes()) == (1, message, b"old")


def test_an_input_is_never_overwritten(source):
    before = source.read_bytes()
    assert "would overwrite an input" in command("compile", "k.ll", CPU, "-o", source).errors
    assert source.read_bytes() == before


def test_an_output_that_cannot_be_written_is_named(source):
    assert command("compile", "k.ll", CPU, "-o", "no/k.s").errors.startswith("no/k.s: error: cannot write the file")


def test_opt_runs_the_middle_end(source):
    assert command("opt", "k.ll", CPU).text == str(amdgpu_cc.optimize(source, "gfx942"))


def test_stop_after_and_print_after_show_the_same_text(source):
    stopped = command("compile", "k.ll", CPU, "-stop-after=select").text
    assert "s_load" in stopped and ".amdhsa_kernel" not in stopped
    assert command("compile", "k.ll", CPU, "-print-after=select").errors == f"; *** After select ***\n{stopped}\n"


def test_time_passes_lists_each_pass_that_ran(source):
    rows = command("compile", "k.ll", CPU, "-O0", "-time-passes").errors.splitlines()
    required = [each.name for each in amdgpu_cc.pipeline.DEFAULT if each.level == 0]
    assert [row.split()[-1] for row in rows] == ["parse", *required, "total"]


PLUGIN = """
from amdgpu_cc.ir import triggered_pass
from amdgpu_cc.rules import any_value
from amdgpu_cc.rules.ops import fma

@triggered_pass("spot-fma", on=fma(any_value, any_value, any_value))
def spot(function, matches):
    for match in matches:
        function.remark(match.instruction, "an fma")
"""
DEBUG_INFORMATION = """
!0 = !DIFile(filename: "k.hip", directory: "/src")
!1 = distinct !DISubprogram(name: "saxpy", file: !0, scopeLine: 2, line: 1)
!2 = distinct !DILexicalBlock(scope: !1)
!3 = !DILocation(line: 7, column: 9, scope: !2)
"""


@pytest.fixture
def with_lines(source):
    source.write_text(source.read_text().replace("float %y.i)", "float %y.i), !dbg !3") + DEBUG_INFORMATION)


def test_a_loaded_pass_runs_and_remarks_with_the_source_line(source, with_lines):
    source.with_name("spot.py").write_text(PLUGIN)
    assert command("opt", "k.ll", CPU, "--load=spot.py").errors == ""
    text = command("compile", "k.ll", CPU, "--load=spot.py", "--remarks=text").errors
    assert text == "k.hip:7:9: remark: an fma [spot-fma]\n"
    remark = json.loads(command("opt", "k.ll", CPU, "--load=spot.py", "-passes=spot-fma", "--remarks=json").errors)
    assert remark["location"] == {"file": "k.ll", "line": 19, "column": 3}


def test_a_loaded_file_can_rearrange_the_pipeline(source):
    source.with_name("bare.py").write_text("def extend(pipeline):\n    return pipeline.without('sroa')")
    assert "sroa" not in command("compile", "k.ll", CPU, "--load=bare.py", "-time-passes").errors.split()


def test_line_tables_only_with_g(source, with_lines):
    assert ".loc" not in command("compile", "k.ll", CPU, "-o", "-").text
    words = " ".join(command("compile", "k.ll", CPU, "-g", "-o", "-").text.split())
    assert '.file 1 "/src" "k.hip"' in words and ".loc 1 7 9" in words


def test_a_fresh_process_imports_no_description(source):
    program = (
        "import sys; from amdgpu_cc import cli; cli.main(['compile', 'k.ll', '-mcpu=gfx942']); print(*sys.modules)"
    )
    for _ in range(2):  # The first freezes the tables.
        modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    slow = ("numpy", "rich", "typing", "json", "argparse", "amdgpu_cc.rules")
    slow += ("amdgpu_cc.targets.instructions", "amdgpu_cc.targets.intrinsics")
    assert source.with_suffix(".hsaco").exists()
    assert not [name for name in modules.split() if name.startswith(slow)]
