"""Assembling, shortening and pairing instructions, and refusing what is wrong."""

import random
import re
from contextlib import suppress

import pytest
from support.assembly_samples import single_samples

from amdgpu_cc import _core, tables
from amdgpu_cc.targets.instructions import instructions
from amdgpu_cc.targets.processors import PROCESSORS, parse_target


def isa(cpu):
    return tables.instructions(parse_target(cpu))


def listing(cpu, text, compact=False):
    return [line for _, line in _core.disassemble(isa(cpu), _core.assemble(isa(cpu), text, compact))]


# From LLVM's tests, where a source field with no use holds 0x80.
PACKED_64 = {
    "v_pk_add_f64 v[4:7], v[8:11], v[12:15]": "04 40 4b cc 08 19 02 1a",
    "v_pk_add_f64 v[4:7], v[8:11], s[12:15]": "04 40 4b cc 08 19 00 1a",
    "v_pk_add_f64 v[4:7], v[8:11], 1.0": "04 40 4b cc 08 e5 01 1a",
    "v_pk_add_f64 v[4:7], v[8:11], 101.0": "04 40 4b cc 08 ff 01 1a 00 40 59 40",
    "v_pk_add_f64 v[4:7], v[8:11], v[12:15] neg_lo:[1,0] neg_hi:[1,0]": "04 41 4b cc 08 19 02 3a",
    "v_pk_mul_f64 v[4:7], v[8:11], s[12:15]": "04 40 3c cc 08 19 00 1a",
    "v_pk_fma_f64 v[4:7], v[8:11], v[12:15], v[16:19]": "04 40 3b cc 08 19 42 1c",
    "v_pk_fma_f64 v[4:7], v[8:11], v[12:15], s[16:19]": "04 40 3b cc 08 19 42 18",
    "v_pk_add_nc_u64 v[4:7], v[8:11], v[12:15]": "04 40 4c cc 08 19 02 1a",
    "v_pk_sub_nc_u64 v[4:7], v[8:11], v[12:15]": "04 40 4d cc 08 19 02 1a",
    "v_pk_lshl_add_u64 v[4:7], v[8:11], v[12:13], v[16:19]": "04 40 7e cc 08 19 42 1c",
    "v_pk_lshl_add_u64 v[4:7], s[8:11], s[12:13], v[16:19]": "04 40 7e cc 08 18 40 1c",
}


@pytest.mark.parametrize(("line", "code"), PACKED_64.items())
def test_packed_64_bit_instructions(line, code):
    assert _core.assemble(isa("gfx1251"), line).hex(" ") == code
    [(_, printed)] = _core.disassemble(isa("gfx1251"), bytes.fromhex(code))
    assert printed == line.replace("101.0", "0x40594000")
    with pytest.raises(ValueError, match=f"gfx1250 has no instruction '{line.split()[0]}'"):
        _core.assemble(isa("gfx1250"), line)


@pytest.mark.parametrize(
    ("cpu", "line", "expected"),
    [
        ("gfx942", "v_add_f32_e64 v0, v1, s2", "v_add_f32_e32 v0, s2, v1"),
        ("gfx942", "v_sub_f32_e64 v0, v1, s2", "v_subrev_f32_e32 v0, s2, v1"),
        ("gfx942", "v_cmp_lt_i32_e64 vcc, v1, 5", "v_cmp_gt_i32_e32 vcc, 5, v1"),
        ("gfx942", "v_cmp_nge_f32_e64 vcc, v1, 1.0", "v_cmp_nle_f32_e32 vcc, 1.0, v1"),
        ("gfx942", "v_cmp_lt_i32_e64 s[0:1], v1, v2", None),
        ("gfx942", "v_add_f32_e64 v0, -v1, v2", None),
        ("gfx942", "v_lshlrev_b32_e64 v0, v1, s2", None),
        ("gfx942", "v_fma_f32 v0, v1, s2, v0", "v_fmac_f32_e32 v0, s2, v1"),
        ("gfx942", "v_fma_f32 v0, v1, v2, v3", None),
        ("gfx900", "v_fma_f32 v0, v1, v2, v0", None),
        ("gfx1100", "v_fma_f32 v0, v1, v2, 0x12345", "v_fmaak_f32 v0, v1, v2, 0x12345"),
        ("gfx1100", "v_fma_f32 v0, 0x12345, v1, v2", "v_fmamk_f32 v0, v1, 0x12345, v2"),
        ("gfx1100", "v_add_f16_e64 v0.h, v127.l, v2.l", "v_add_f16_e32 v0.h, v127.l, v2.l"),
        ("gfx1100", "v_add_f16_e64 v0.l, v128.l, v2.l", None),
        ("gfx1201", "v_cvt_pk_f32_fp8_e64 v[0:1], v128", None),
        ("gfx942", "s_mov_b32 s0, -32768", "s_movk_i32 s0, 0x8000"),
        ("gfx942", "s_mov_b32 s0, 0x8000", None),
        ("gfx942", "s_add_i32 s0, 0x100, s0", "s_addk_i32 s0, 0x100"),
        ("gfx942", "s_add_i32 s0, s1, 0x100", None),
        ("gfx942", "s_cmp_lt_u32 0x8000, s1", "s_cmpk_gt_u32 s1, 0x8000"),
        ("gfx942", "s_cmp_lt_u32 s1, 0xffffff00", None),
        ("gfx942", "s_cmp_eq_u32 s1, 0xffffff00", "s_cmpk_eq_i32 s1, 0xff00"),
        ("gfx1201", "s_cmp_eq_u32 s1, 0x100", None),
    ],
)
def test_shortest_encoding(cpu, line, expected):
    assert listing(cpu, line, compact=True) == [expected or line]


@pytest.mark.parametrize(
    ("cpu", "first", "second", "size"),
    [
        ("gfx1100", "v_add_f32 v0, v4, v5", "v_mul_f32 v1, v6, v7", 8),
        ("gfx1100", "v_and_b32 v0, v4, v5", "v_mul_f32 v1, v6, v7", 8),
        ("gfx1100", "v_add_f32 v0, v4, v5", "v_mul_f32 v1, v8, v7", 8),
        ("gfx1100", "v_add_f32 v0, 0x123, v5", "v_mul_f32 v1, 0x123, v7", 12),
        ("gfx1100", "v_add_f32 v0, 0x123, v5", "v_mul_f32 v1, 0x124, v7", None),
        ("gfx1100", "v_add_f32 v0, v4, v5", "v_mul_f32 v2, v6, v7", None),
        ("gfx1100", "v_add_f32 v0, v4, v8", "v_mul_f32 v1, v12, v16", None),
        ("gfx1100", "v_and_b32 v0, v4, v5", "v_and_b32 v1, v6, v7", None),
        ("gfx1100", "v_cndmask_b32 v0, s4, v5, vcc_lo", "v_mul_f32 v1, s6, v7", None),
        ("gfx1100", "v_mov_b32 v0, v4", "v_mov_b32 v1, v8", None),
        ("gfx1201", "v_mov_b32 v0, v4", "v_mov_b32 v1, v8", 8),
        ("gfx1250", "v_fma_f32 v0, -v4, v5, v6", "v_mul_f32 v2, v7, v8", 12),
        ("gfx1250", "v_add_f64 v[0:1], v[4:5], v[8:9]", "v_mul_f32 v2, v7, v11", 12),
        ("gfx1250", "v_add_f64 v[0:1], v[4:5], v[8:9]", "v_mov_b32 v1, v7", None),
    ],
)
def test_pairs(cpu, first, second, size):
    issued = _core.disassemble(isa(cpu), _core.assemble(isa(cpu), f"{first}\n{second}", True))
    assert (issued[0][0] if len(issued) == 1 else None) == size


@pytest.mark.parametrize(
    ("cpu", "text", "expected"),
    [
        ("gfx942", "; nothing\r\n  /* at\nall */ // here", []),
        ("gfx942", "V_ADD_U32 v0, v1, v2 ; sum\r\ns_nop 1", ["v_add_u32_e32 v0, v1, v2", "s_nop 1"]),
        ("gfx942", "s_waitcnt lgkmcnt(1) & vmcnt(33)", ["s_waitcnt vmcnt(33) lgkmcnt(1)"]),
        ("gfx942", "ds_read_b32 v0, v1 offset:(3+1)*16", ["ds_read_b32 v0, v1 offset:64"]),
        ("gfx942", "ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,4)", ["ds_swizzle_b32 v0, v1 offset:4127"]),
        (
            "gfx942",
            "global_load_dword v0, v[2:3], off sc1 offset:-8",
            ["global_load_dword v0, v[2:3], off offset:-8 sc1"],
        ),
        ("gfx942", "v_mul_f32 v0, -abs(v1), neg(2.0)", ["v_mul_f32_e64 v0, -|v1|, neg(2.0)"]),
        ("gfx942", "s_getreg_b32 s0, hwreg(HW_REG_MODE)", ["s_getreg_b32 s0, hwreg(HW_REG_MODE, 0, 32)"]),
        ("gfx942", "s_set_gpr_idx_on s0, gpr_idx(SRC0,DST)", ["s_set_gpr_idx_on s0, 9"]),
        ("gfx1100", "ds_write2_b32 v0, v1, v2 offset1:3", ["ds_store_2addr_b32 v0, v1, v2 offset1:3"]),
        ("gfx1201", "s_add_u32 s0, s1, s2", ["s_add_co_u32 s0, s1, s2"]),
    ],
)
def test_assembly_as_people_write_it(cpu, text, expected):
    assert listing(cpu, text) == expected


@pytest.mark.parametrize(
    ("cpu", "line", "reason"),
    [
        ("gfx900", "v_fmac_f32 v0, v1, v2", "gfx900 has no instruction 'v_fmac_f32'"),
        ("gfx942", "v_add_f32 v0, s1, s2", "too many scalar registers"),
        ("gfx942", "v_add_f64 v[1:2], v[4:5], v[6:7]", "operand 0 is misaligned"),
        ("gfx942", "v_add_f64 v0, v[4:5], v[6:7]", "operand 0 must be 2 registers wide"),
        ("gfx942", "v_fma_f32 v0, v1, v2, 0x12345", "operand 3 is of a kind"),
        ("gfx942", "global_load_dword v0, v[2:3], off offset:4096", "cannot have that offset"),
        ("gfx942", "v_mov_b32 v256, 0", "unexpected 'v256, 0'"),
        ("gfx942", "v_mov_b32 v0", "is missing"),
        ("gfx942", "s_waitcnt vmcnt(64)", "unexpected 'vmcnt(64)'"),
        ("gfx1100", "v_fma_f32 v0, v1, 0x123, 0x124", "two different literals"),
        ("gfx1100", "v_mov_b32 v0, v1 row_bcast:15", "unexpected 'row_bcast:15'"),
        ("gfx1100", ".byte 0", "directives are not supported"),
        ("gfx1100", "s_mov_b32 s0, " + "(" * 100_000, "unexpected '((("),
    ],
    ids=lambda value: value[:50],
)
def test_refusals(cpu, line, reason):
    with pytest.raises(ValueError, match=re.escape(reason)):
        _core.assemble(isa(cpu), line)


@pytest.mark.parametrize("cpu", ["gfx950", "gfx1030", "gfx1251"])
def test_damaged_text_is_refused_or_decodes(cpu):
    generator = random.Random(1)
    lines = [line for layout in single_samples(parse_target(cpu)) for line in layout]
    scraps = [*'[]():,|-.é0"', "::", "99999999999999999999", "0x", "1e999", "/0", "<<64", "v[3:1]", "lit(", "sext(", ""]
    accepted = 0
    for line in generator.sample(lines, 3000):
        at = generator.randrange(len(line) + 1)
        try:
            code = _core.assemble(isa(cpu), line[:at] + generator.choice(scraps) + line[at + generator.randrange(3) :])
        except ValueError:
            continue
        accepted += 1
        assert sum(size for size, _ in _core.disassemble(isa(cpu), code)) == len(code)
    assert 0 < accepted < 3000


@pytest.mark.parametrize("cpu", ["gfx950", "gfx1030", "gfx1251"])
def test_random_bytes_are_refused_or_decode(cpu):
    generator = random.Random(2)
    decoded = 0
    for _ in range(5000):
        code = generator.randbytes(generator.choice((3, 4, 8, 12)))
        with suppress(ValueError):
            assert sum(size for size, _ in _core.disassemble(isa(cpu), code)) == len(code)
            decoded += 1
    assert 0 < decoded < 5000


def test_swapping_twice_gives_the_same_instruction():
    for cpu in ("gfx900", "gfx950", "gfx1251"):
        known = instructions(parse_target(cpu))
        assert all(known[each.swapped].swapped == name for name, each in known.items() if each.swapped)


def test_processors_with_one_lineage_have_the_same_instructions():
    """That is why ``test_encodings.py`` checks only one of them."""
    ignored = {"user_sgpr_init16_bug"}
    features = {}
    for processor in PROCESSORS.values():
        assert features.setdefault(processor.lineage, processor.features - ignored) == processor.features - ignored
