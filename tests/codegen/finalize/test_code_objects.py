"""Our files against what LLVM's assembler, linker and compiler make."""

import io
import json
import os
import re
import struct
from pathlib import Path

import msgpack
import numpy as np
import pytest
from elftools.elf.elffile import ELFFile
from support.llvm import assemble, link, run_tool

import amdgpu_cc
from amdgpu_cc.cli import selftest
from amdgpu_cc.emulator import launch
from amdgpu_cc.targets.processors import PROCESSORS

TARGETS = [
    *((cpu, "") for cpu in PROCESSORS if cpu != "gfx1251"),  # LLVM 22 does not know all of that one.
    ("gfx90a:sramecc-:xnack+", ""),
    ("gfx900:xnack-", ""),
    ("gfx1100", "+wavefrontsize64,+cumode"),
    ("gfx1201", "+wavefrontsize64"),
]

# Something for every section and kind of relocation, with names that the assembler could mistake.
MODULE = """
target triple = "amdgcn-amd-amdhsa"
@v0 = protected addrspace(1) global [3 x i32] [i32 1, i32 2, i32 3]
@"zeros é" = protected addrspace(1) global [100 x i64] zeroinitializer, align 64
@table = internal addrspace(4) constant [4 x i16] [i16 5, i16 6, i16 7, i16 8]
@pointers = internal addrspace(4) constant [2 x ptr] [ptr @twice, ptr @thrice]
@shared = internal addrspace(3) global [64 x i32] poison

define internal i32 @twice(i32 %x) {
  %y = shl i32 %x, 1
  ret i32 %y
}
define internal i32 @thrice(i32 %x) {
  %y = mul i32 %x, 3
  ret i32 %y
}
define amdgpu_kernel void @n(ptr addrspace(1) inreg %out, i32 inreg %i) {
  %slot = getelementptr ptr, ptr addrspace(4) @pointers, i32 %i
  %callee = load ptr, ptr addrspace(4) %slot
  %entry = getelementptr i16, ptr addrspace(4) @table, i32 %i
  %narrow = load i16, ptr addrspace(4) %entry
  %x = zext i16 %narrow to i32
  %y = call i32 %callee(i32 %x)
  store i32 %y, ptr addrspace(1) %out
  store i32 %y, ptr addrspace(1) @v0
  store i32 %y, ptr addrspace(1) @"zeros é"
  ret void
}
define amdgpu_kernel void @second(i8 %a, <3 x float> %b, ptr addrspace(3) %c) {
  store volatile i8 %a, ptr addrspace(3) @shared
  ret void
}
"""


def elf(binary):
    return ELFFile(io.BytesIO(binary))


def metadata(binary):
    [note] = elf(binary).get_section_by_name(".note").iter_notes()
    return msgpack.unpackb(note["n_descdata"])


def loaders_view(binary):
    """All that a loader reads, with each address as a section and an offset, since sections may move."""
    file = elf(binary)
    loaded = [section for section in file.iter_sections() if section["sh_type"] in ("SHT_PROGBITS", "SHT_NOBITS")]
    loaded = [section for section in loaded if section["sh_addr"] and section.name != ".relro_padding"]

    def place(address):
        [section] = [it for it in loaded if 0 <= address - it["sh_addr"] < it["sh_size"]]
        return section.name, address - section["sh_addr"]

    symbols = {}
    for symbol in list(file.get_section_by_name(".dynsym").iter_symbols())[1:]:
        for table in (".hash", ".gnu.hash"):
            assert file.get_section_by_name(table).get_symbol(symbol.name) or not symbol.name.isascii()
        about = symbol["st_info"], symbol["st_other"], symbol["st_size"]
        symbols[symbol.name] = place(symbol["st_value"]), *about
        if symbol.name.endswith(".kd"):
            [offset] = file.address_offsets(symbol["st_value"], 64)
            head, distance, tail = struct.unpack_from("<16sq40s", binary, offset)
            symbols[symbol.name] = about, head, place(symbol["st_value"] + distance), tail.hex(" ", 4)
    relocations = file.get_section_by_name(".rela.dyn")
    return {
        "header": [file[key] for key in ("e_ident", "e_type", "e_machine", "e_flags")],
        "segments": [(it["p_type"], it["p_flags"]) for it in file.iter_segments()],
        "permissions": {
            section.name: [it["p_flags"] for it in file.iter_segments("PT_LOAD") if it.section_in_segment(section)]
            for section in loaded
        },
        "sizes": {section.name: section["sh_size"] for section in loaded},
        "dynamic": sorted(tag["d_tag"] for tag in file.get_section_by_name(".dynamic").iter_tags()),
        "symbols": symbols,
        "relocations": sorted(
            (place(it["r_offset"]), it["r_info_type"], place(it["r_addend"]))
            for it in (relocations.iter_relocations() if relocations else ())
        ),
        "metadata": metadata(binary),
    }


def text(binary):
    return elf(binary).get_section_by_name(".text").data()


@pytest.mark.parametrize(("cpu", "features"), TARGETS)
def test_llvms_assembler_and_linker_make_the_same_file(cpu, features, tmp_path):
    code = amdgpu_cc.compile(MODULE, cpu, features=features)
    assembled = assemble(code.assembly, cpu, features)
    assert text(assembled) == text(code.relocatable)
    for relocatable in (code.relocatable, assembled):
        assert loaders_view(link(relocatable, tmp_path)) == loaders_view(code.binary)


@pytest.mark.parametrize("cpu", ["gfx900", "gfx942", "gfx1100", "gfx1201"])
def test_each_form_runs(cpu, tmp_path):
    code = amdgpu_cc.compile(MODULE, cpu)
    for binary in (code.binary, link(code.relocatable, tmp_path), link(assemble(code.assembly, cpu), tmp_path)):
        launch(binary, "n", args=[out := np.zeros(1, np.int32), np.int32(1)])
        assert out[0] == 18
    for _, ir in selftest.kernels():
        code = amdgpu_cc.compile(ir, cpu)
        assert text(assemble(code.assembly, cpu)) == text(code.relocatable)


@pytest.mark.skipif("AMDGPU_CC_CORPUS" not in os.environ, reason="needs a folder of SUITE/CPU/NAME.ll files")
def test_a_corpus_assembles_to_the_same_bytes():
    paths = [path for path in Path(os.environ["AMDGPU_CC_CORPUS"]).glob("*/*/*.ll") if path.parent.name != "gfx1251"]
    assert paths
    for path in paths:
        code = amdgpu_cc.compile(path, path.parent.name)
        assert text(assemble(code.assembly, path.parent.name)) == text(code.relocatable), path


PRELOADING = """
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, i32 inreg %value) #0 {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %group
  store i32 %value, ptr addrspace(1) %to
  ret void
}
attributes #0 = {
  "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-dispatch-id" "amdgpu-no-implicitarg-ptr"
  "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z"
  "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-agpr-alloc"="0"
}
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 VERSION}
"""


def directives(binary, folder):
    """The descriptor as LLVM reads it, less what depends on the code."""
    (folder / "k.co").write_bytes(binary)
    listing = run_tool("llvm-objdump", "-D", "-j", ".rodata", folder / "k.co").decode()
    found = dict(re.findall(r"\.amdhsa_(\w+) (\d+)", listing))
    assert len(found) > 20
    return {name: value for name, value in found.items() if not re.match("next_free|accum_offset|inst_pref", name)}


@pytest.mark.parametrize(("cpu", "features"), TARGETS)
def test_a_kernel_starts_and_ends_as_llvms_does(cpu, features, tmp_path):
    ir = PRELOADING.replace("VERSION", "500" if features or ":" in cpu else "600")
    name, *settings = cpu.split(":")
    attributes = ",".join(["+enable-flat-scratch", features, *(each[-1] + each[:-1] for each in settings)])
    theirs = link(
        run_tool("llc", f"-mcpu={name}", f"-mattr={attributes}", "-filetype=obj", input=ir.encode()), tmp_path
    )
    ours = amdgpu_cc.compile(ir, cpu, features=features).binary
    views = [loaders_view(binary) for binary in (ours, theirs)]
    for view, binary in zip(views, (ours, theirs), strict=True):
        [kernel] = view["metadata"]["amdhsa.kernels"]
        kernel[".sgpr_count"] = kernel[".vgpr_count"] = None
        size, code = view["symbols"]["k"][-1], text(binary)
        view["sizes"] = len(code) - -(-size // 128) * 128 > 0, code[size:][-4:], size > 256
        view["symbols"] = view["symbols"].keys(), directives(binary, tmp_path)
    assert views[0] == views[1]


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
def test_far_branches(cpu):
    padding = 'call void asm sideeffect "' + "s_nop 0\\0A" * 40_000 + '", ""()'
    ir = f"""define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {{
    entry:
      %skip = icmp eq i32 %n, 0
      br i1 %skip, label %end, label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      {padding}
      %next = add i32 %i, 1
      %again = icmp ult i32 %next, %n
      br i1 %again, label %loop, label %end
    end:
      %count = phi i32 [-1, %entry], [%next, %loop]
      store i32 %count, ptr addrspace(1) %out
      ret void
    }}"""
    code = amdgpu_cc.compile(ir, cpu, verify=True)
    assert text(assemble(code.assembly, cpu)) == text(code.binary)
    for trips, expected in ((0, -1), (3, 3)):
        launch(code.binary, "k", args=[out := np.zeros(1, np.int32), np.int32(trips)])
        assert out[0] == expected


WITH_LINES = """
define amdgpu_kernel void @k(ptr addrspace(1) %p, float %x) !dbg !3 {
  %a = call float @llvm.amdgcn.rcp.f32(float %x), !dbg !5
  %b = call float @llvm.amdgcn.sin.f32(float %a), !dbg !6
  store float %b, ptr addrspace(1) %p, !dbg !7
  ret void, !dbg !7
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "main.py", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "k", file: !1, line: 1, unit: !0, spFlags: DISPFlagDefinition)
!4 = distinct !DILexicalBlockFile(scope: !3, file: !8, discriminator: 0)
!5 = !DILocation(line: 300, column: 7, scope: !3)
!6 = !DILocation(line: 2, column: 200, scope: !4)
!7 = !DILocation(line: 301, column: 1, scope: !3)
!8 = !DIFile(filename: "a \\22b\\22.py", directory: "/lib")
"""


def test_line_tables(tmp_path):
    assert not elf(amdgpu_cc.compile(WITH_LINES, "gfx1100").binary).get_section_by_name(".debug_line")
    code, path = amdgpu_cc.compile(WITH_LINES, "gfx1100", debug_lines=True), tmp_path / "k.co"
    expected = {
        "v_rcp": ("/src/main.py", 300, 7),
        "v_sin": ('/lib/a "b".py', 2, 200),
        "global_store": ("/src/main.py", 301, 1),
    }
    assembled = link(assemble(code.assembly, "gfx1100"), tmp_path)
    for binary in (code.binary, link(code.relocatable, tmp_path), assembled):
        path.write_bytes(binary)
        run_tool("llvm-dwarfdump", "--verify", path)
        listing = run_tool("llvm-objdump", "-d", path).decode()
        table = run_tool("llvm-dwarfdump", "--debug-line", path).decode()
        rows = [tuple(int(field, 0) for field in row) for row in re.findall(r"^(0x\w+) +(\d+) +(\d+)", table, re.M)]
        for mnemonic, place in expected.items():
            address = re.search(rf"{mnemonic}.*// (\w+):", listing)[1]
            assert [row[1:] for row in rows if row[0] <= int(address, 16)][-1] == place[1:]
            # From `.loc` lines the assembler makes a line table, but no unit for a symboliser to start from.
            if binary is not assembled:
                [found] = json.loads(run_tool("llvm-symbolizer", "-e", path, "--output-style=JSON", f"0x{address}"))
                assert tuple(found["Symbol"][0][key] for key in ("FileName", "Line", "Column")) == place


def test_a_variable_cannot_have_the_name_of_a_descriptor() -> None:
    text = "@k.kd = addrspace(1) global i32 1\ndefine amdgpu_kernel void @k() {\n  ret void\n}\n"
    with pytest.raises(amdgpu_cc.CompileError, match="name of a kernel's descriptor"):
        amdgpu_cc.compile(text, "gfx942")
