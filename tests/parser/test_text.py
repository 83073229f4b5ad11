"""Printing, linking, bitcode, and files as people save them."""

import subprocess
from pathlib import Path

import pytest
from support import ROOT, llvm_tool

import amdgpu_cc
from amdgpu_cc import CompileError

SAMPLES = [*sorted(Path(__file__).parent.glob("*.ll")), ROOT / "examples/saxpy.ll"]
SAXPY = SAMPLES[-1].read_text()


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_printed_text_reads_back_the_same(path):
    # The first reading turns each `cmpxchg` into several instructions, and numbers blocks anew.
    text = str(amdgpu_cc.parse(str(amdgpu_cc.parse(path)))).split("define i1 @atomics")[0]
    assert str(amdgpu_cc.parse(text)).strip() == text.strip()


@pytest.mark.parametrize("stop", [None, "clean-up"])
def test_llvm_reads_printed_text(stop):
    pipeline = amdgpu_cc.pipeline.DEFAULT.until(stop) if stop else []
    for path in SAMPLES[-1:] if stop else SAMPLES:
        text = str(amdgpu_cc.optimize(path, "gfx942", pipeline=pipeline)).replace("amdgpu9.42", "amdgcn")
        done = subprocess.run([llvm_tool("opt"), "-disable-output"], input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


VARIANTS = {
    "crlf": SAXPY.replace("\n", "\r\n").encode(),
    "cr": SAXPY.replace("\n", "\r").encode(),
    "bom": SAXPY.encode("utf-8-sig"),
    "no last newline": SAXPY.rstrip().encode(),
    "trailing spaces": SAXPY.replace("\n", " \t \n").encode(),
    "tabs": SAXPY.replace("  ", "\t").encode(),
    "latin-1 comment": f"; café\n{SAXPY}".encode("latin-1"),
    "one line": " ".join(SAXPY.splitlines()[1:]).encode(),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_saved_file_compiles_like_a_clean_one(variant, tmp_path):
    path = tmp_path / "noyau été.ll"
    path.write_bytes(VARIANTS[variant])
    assert amdgpu_cc.compile(path, "gfx942").binary == amdgpu_cc.compile(SAXPY, "gfx942").binary


def test_columns_count_characters_after_a_bom_and_crlf():
    with pytest.raises(CompileError, match=r"^<input>:2:22: error: "):
        amdgpu_cc.parse('\ufeff\r\n@"été" = global i32  oops\r\n')


def test_utf16_is_named():
    with pytest.raises(CompileError, match="UTF-16"):
        amdgpu_cc.parse(SAXPY.encode("utf-16"))


def test_bitcode_compiles_like_its_text():
    llvm = pytest.importorskip("llvmlite.binding")
    bitcode = llvm.parse_assembly(SAXPY).as_bitcode()
    assert amdgpu_cc.compile(bitcode, "gfx942").binary == amdgpu_cc.compile(SAXPY, "gfx942").binary
    with pytest.raises(CompileError, match="cannot read the bitcode"):
        amdgpu_cc.parse(bitcode[:200])


def test_bitcode_without_llvmlite_says_what_to_install(monkeypatch):
    monkeypatch.setattr("amdgpu_cc.bitcode.find_spec", lambda name: None)
    with pytest.raises(CompileError, match="pip install llvmlite"):
        amdgpu_cc.parse(b"BC\xc0\xde")


def test_names_of_every_kind_stay_apart():
    forms = ["v{}", "v0{}", "a{}", "a.long.name.{}", '"a b{}"', '"v{}\\00"', "9{:06}"]
    names = [form.format(number) for number in range(300) for form in forms]
    body = "".join(f"  %{name} = add i32 %x, {number}\n" for number, name in enumerate(names))
    body += "".join(f"  store i32 %{name}, ptr %p\n" for name in names)
    [function] = amdgpu_cc.parse(f"define void @f(i32 %x, ptr %p) {{\n{body}  ret void\n}}").functions
    stored = [each.operand(1).operand(1).constant for each in function.instructions if each.opcode == "store"]
    assert stored == list(range(len(names)))


def test_each_of_many_attributes_is_found():
    attributes = " ".join(f'"key-{number}"="{number}"' for number in range(400))
    text = f"define void @f() #0 {{\n  ret void\n}}\nattributes #0 = {{ nounwind {attributes} }}\n"
    [function] = amdgpu_cc.parse(text).functions
    function.set_attribute("key-3", "three")
    expected = [*map(str, range(400)), None]
    expected[3] = "three"
    assert [function.attribute(f"key-{number}") for number in range(401)] == expected


@pytest.mark.parametrize("gap", " \t")
def test_the_list_of_kept_variables_is_read_however_it_is_spaced(gap):
    listed = "[1 x ptr] [ptr addrspacecast (ptr addrspace(1) @kept to ptr)]"
    text = f"""@kept = internal addrspace(1) global i8 0
@unused = internal addrspace(1) global i8 0
@llvm.compiler.used = appending{gap}addrspace(1) global {listed}, section "llvm.metadata"

define amdgpu_kernel void @k() {{
  ret void
}}"""
    optimized = str(amdgpu_cc.optimize(text, "gfx942"))
    assert "@kept" in optimized and "@unused" not in optimized
