"""Flat, global, scratch and buffer memory. An operation mostly has one opcode in all four encodings."""
# ruff: noqa: E501
# fmt: off

from __future__ import annotations

from ..notation import Code, row, tensor

EVERY = "flat global scratch buffer"
SHARED = "flat global buffer"
#: Where an atomic has only one of its two forms: the instruction set, the atomic, and the suffix that it lacks.
_LACKING = (("gfx908", "add_f32", "_rtn"), ("gfx908", "pk_add_f16", "_rtn"), ("gfx10", "csub_u32", ""), ("gfx11", "csub_u32", ""))
_REGAINED = {"gfx908": "gfx90a", "gfx10": "gfx12", "gfx11": "gfx12"}


def access(encodings: str, name: str, signature: str, traits: str, **numbers: int | None) -> None:
    for encoding in encodings.split():
        codes = {isa: None if number is None else Code(encoding, number) for isa, number in numbers.items()}
        row(f"{encoding}_{name}", signature, traits, **codes)


def atomic(encodings: str, name: str, value: str, **numbers: int | None) -> None:
    """A compare-and-swap takes the new value and then the expected one in one tuple."""
    dwords = 2 if value.endswith("64") else 1
    data = f"{value}*{2 * dwords}" if "cmpswap" in name else value
    for suffix, returns in (("", ""), ("_rtn", " returns")):
        own = dict(numbers)
        for isa, _, _ in (each for each in _LACKING if each[1:] == (name, suffix) and own.get(each[0])):
            own |= {isa: None, _REGAINED[isa]: numbers.get(_REGAINED[isa], numbers[isa])}
        for encoding in encodings.split():
            # A buffer atomic returns in place.
            signature = data if not returns else f"{data} = acc" if encoding == "buffer" else f"{value} = {data}"
            access(encoding, f"atomic_{name}{suffix}", signature, f"loads stores atomic{returns} bytes:{4 * dwords}", **own)


# Loads
access(EVERY, "load_u8", "i32 =", "loads bytes:1", gfx9=0x10, gfx10=0x08, gfx11=0x10)
access(EVERY, "load_i8", "i32 =", "loads bytes:1", gfx9=0x11, gfx10=0x09, gfx11=0x11)
access(EVERY, "load_u16", "i32 =", "loads bytes:2", gfx9=0x12, gfx10=0x0A, gfx11=0x12)
access(EVERY, "load_i16", "i32 =", "loads bytes:2", gfx9=0x13, gfx10=0x0B, gfx11=0x13)
access(EVERY, "load_b32", "i32 =", "loads bytes:4", gfx9=0x14, gfx10=0x0C, gfx11=0x14)
access(EVERY, "load_b64", "i32*2 =", "loads bytes:8", gfx9=0x15, gfx10=0x0D, gfx11=0x15)
access(EVERY, "load_b96", "i32*3 =", "loads bytes:12", gfx9=0x16, gfx10=0x0F, gfx11=0x16)
access(EVERY, "load_b128", "i32*4 =", "loads bytes:16", gfx9=0x17, gfx10=0x0E, gfx11=0x17)
access(EVERY, "load_d16_u8", "i32 = old", "loads bytes:1", gfx9=0x20, gfx11=0x1E)
access(EVERY, "load_d16_i8", "i32 = old", "loads bytes:1", gfx9=0x22, gfx11=0x1F)
access(EVERY, "load_d16_b16", "i32 = old", "loads bytes:2", gfx9=0x24, gfx11=0x20)
access(EVERY, "load_d16_hi_u8", "i32 = old", "loads bytes:1", gfx9=0x21)
access(EVERY, "load_d16_hi_i8", "i32 = old", "loads bytes:1", gfx9=0x23, gfx11=0x22)
access(EVERY, "load_d16_hi_b16", "i32 = old", "loads bytes:2", gfx9=0x25, gfx11=0x23)
access("global", "load_addtid_b32", "i32 =", "loads by_lane bytes:4", gfx10=0x16, gfx11=0x28)
access("global", "load_tr_b64", "i32*2 =", "loads cross_lane wave:32 bytes:8", gfx12=0x58)
access("global", "load_tr_b128", "i32*4 =", "loads cross_lane wave:32 bytes:16", gfx12=0x57)
access("global", "load_tr4_b64", "i32*2 =", "loads cross_lane wave:32 bytes:8", gfx125=0x73)
access("global", "load_tr6_b96", "i32*3 =", "loads cross_lane wave:32 bytes:12", gfx125=0x74)
access("global", "load_tr_b64", "i32 =", "loads cross_lane wave:64 bytes:4", gfx12=0x58)
access("global", "load_tr_b128", "i32*2 =", "loads cross_lane wave:64 bytes:8", gfx12=0x57)
access("flat global", "load_monitor_b32", "i32 =", "loads side_effects bytes:4", gfx125=0x70)
access("flat global", "load_monitor_b64", "i32*2 =", "loads side_effects bytes:8", gfx125=0x71)
access("flat global", "load_monitor_b128", "i32*4 =", "loads side_effects bytes:16", gfx125=0x72)
access("flat global", "prefetch_b8", "", "side_effects", gfx125=0x5D)

# Stores
access(EVERY, "store_b8", "i32", "stores bytes:1", gfx9=0x18)
access(EVERY, "store_b16", "i32", "stores bytes:2", gfx9=0x1A, gfx11=0x19)
access(EVERY, "store_b32", "i32", "stores bytes:4", gfx9=0x1C, gfx11=0x1A)
access(EVERY, "store_b64", "i32*2", "stores bytes:8", gfx9=0x1D, gfx11=0x1B)
access(EVERY, "store_b96", "i32*3", "stores bytes:12", gfx9=0x1E, gfx10=0x1F, gfx11=0x1C)
access(EVERY, "store_b128", "i32*4", "stores bytes:16", gfx9=0x1F, gfx10=0x1E, gfx11=0x1D)
access(EVERY, "store_d16_hi_b8", "i32", "stores bytes:1", gfx9=0x19, gfx11=0x24)
access(EVERY, "store_d16_hi_b16", "i32", "stores bytes:2", gfx9=0x1B, gfx11=0x25)
access("global", "store_addtid_b32", "i32", "stores by_lane bytes:4", gfx10=0x17, gfx11=0x29)

# With the format of the resource
access("buffer", "load_format_x", "i32 =", "loads bytes:4", gfx9=0x00, gfx125=None)
access("buffer", "store_format_x", "i32", "stores bytes:4", gfx9=0x04, gfx125=None)
access("buffer", "load_format_xy", "i32*2 =", "loads bytes:8", gfx9=0x01, gfx125=None)
access("buffer", "store_format_xy", "i32*2", "stores bytes:8", gfx9=0x05, gfx125=None)
access("buffer", "load_format_xyz", "i32*3 =", "loads bytes:12", gfx9=0x02, gfx125=None)
access("buffer", "store_format_xyz", "i32*3", "stores bytes:12", gfx9=0x06, gfx125=None)
access("buffer", "load_format_xyzw", "i32*4 =", "loads bytes:16", gfx9=0x03, gfx125=None)
access("buffer", "store_format_xyzw", "i32*4", "stores bytes:16", gfx9=0x07, gfx125=None)

# Between memory and LDS
access("global", "load_lds_u8", "", "loads stores lds_dma reads_m0 bytes:1", gfx9=0x10, gfx942=0x26, gfx10=None)
access("buffer", "load_lds_u8", "", "loads stores lds_dma reads_m0 bytes:1", gfx9=0x10, gfx10=0x08, gfx11=None)
access("global", "load_lds_i8", "", "loads stores lds_dma reads_m0 bytes:1", gfx9=0x11, gfx942=0x27, gfx10=None)
access("buffer", "load_lds_i8", "", "loads stores lds_dma reads_m0 bytes:1", gfx9=0x11, gfx10=0x09, gfx11=None)
access("global", "load_lds_u16", "", "loads stores lds_dma reads_m0 bytes:2", gfx9=0x12, gfx942=0x28, gfx10=None)
access("buffer", "load_lds_u16", "", "loads stores lds_dma reads_m0 bytes:2", gfx9=0x12, gfx10=0x0A, gfx11=None)
access("global", "load_lds_i16", "", "loads stores lds_dma reads_m0 bytes:2", gfx9=0x13, gfx942=0x29, gfx10=None)
access("buffer", "load_lds_i16", "", "loads stores lds_dma reads_m0 bytes:2", gfx9=0x13, gfx10=0x0B, gfx11=None)
access("global", "load_lds_b32", "", "loads stores lds_dma reads_m0 bytes:4", gfx9=0x14, gfx942=0x2A, gfx10=None)
access("buffer", "load_lds_b32", "", "loads stores lds_dma reads_m0 bytes:4", gfx9=0x14, gfx10=0x0C, gfx11=None)
access("global", "load_lds_b96", "", "loads stores lds_dma reads_m0 bytes:12", gfx950=0x7E)
access("buffer", "load_lds_b96", "", "loads stores lds_dma reads_m0 bytes:12", gfx950=0x16)
access("global", "load_lds_b128", "", "loads stores lds_dma reads_m0 bytes:16", gfx950=0x7D)
access("buffer", "load_lds_b128", "", "loads stores lds_dma reads_m0 bytes:16", gfx950=0x17)
access("global", "load_async_to_lds_b8", "i32", "loads stores lds_dma to_lds bytes:1", gfx125=0x5F)
access("global", "store_async_from_lds_b8", "i32", "loads stores lds_dma from_lds bytes:1", gfx125=0x63)
row("cluster_load_async_to_lds_b8", "i32", "loads stores lds_dma to_lds reads_m0 cross_lane bytes:1", gfx125=Code("global", 0x6A))
access("global", "load_async_to_lds_b32", "i32", "loads stores lds_dma to_lds bytes:4", gfx125=0x60)
access("global", "store_async_from_lds_b32", "i32", "loads stores lds_dma from_lds bytes:4", gfx125=0x64)
row("cluster_load_async_to_lds_b32", "i32", "loads stores lds_dma to_lds reads_m0 cross_lane bytes:4", gfx125=Code("global", 0x6B))
access("global", "load_async_to_lds_b64", "i32", "loads stores lds_dma to_lds bytes:8", gfx125=0x61)
access("global", "store_async_from_lds_b64", "i32", "loads stores lds_dma from_lds bytes:8", gfx125=0x65)
row("cluster_load_async_to_lds_b64", "i32", "loads stores lds_dma to_lds reads_m0 cross_lane bytes:8", gfx125=Code("global", 0x6C))
access("global", "load_async_to_lds_b128", "i32", "loads stores lds_dma to_lds bytes:16", gfx125=0x62)
access("global", "store_async_from_lds_b128", "i32", "loads stores lds_dma from_lds bytes:16", gfx125=0x66)
row("cluster_load_async_to_lds_b128", "i32", "loads stores lds_dma to_lds reads_m0 cross_lane bytes:16", gfx125=Code("global", 0x6D))
row("cluster_load_b32", "i32 =", "loads reads_m0 cross_lane bytes:4", gfx125=Code("global", 0x67))
row("cluster_load_b64", "i32*2 =", "loads reads_m0 cross_lane bytes:8", gfx125=Code("global", 0x68))
row("cluster_load_b128", "i32*4 =", "loads reads_m0 cross_lane bytes:16", gfx125=Code("global", 0x69))
row("tensor_load_to_lds", "", "loads stores lds_dma side_effects", gfx125=tensor(0x1C4))
row("tensor_store_from_lds", "", "loads stores lds_dma side_effects from_lds", gfx125=tensor(0x1C5))

# Atomics
atomic(SHARED, "swap_b32", "i32", gfx9=0x40, gfx10=0x30, gfx11=0x33)
atomic(SHARED, "swap_b64", "i64", gfx9=0x60, gfx10=0x50, gfx11=0x41)
atomic(SHARED, "cmpswap_b32", "i32", gfx9=0x41, gfx10=0x31, gfx11=0x34)
atomic(SHARED, "cmpswap_b64", "i64", gfx9=0x61, gfx10=0x51, gfx11=0x42)
atomic(SHARED, "and_b32", "i32", gfx9=0x48, gfx10=0x39, gfx11=0x3C)
atomic(SHARED, "and_b64", "i64", gfx9=0x68, gfx10=0x59, gfx11=0x49)
atomic(SHARED, "or_b32", "i32", gfx9=0x49, gfx10=0x3A, gfx11=0x3D)
atomic(SHARED, "or_b64", "i64", gfx9=0x69, gfx10=0x5A, gfx11=0x4A)
atomic(SHARED, "xor_b32", "i32", gfx9=0x4A, gfx10=0x3B, gfx11=0x3E)
atomic(SHARED, "xor_b64", "i64", gfx9=0x6A, gfx10=0x5B, gfx11=0x4B)
atomic(SHARED, "add_u32", "i32", gfx9=0x42, gfx10=0x32, gfx11=0x35)
atomic(SHARED, "add_u64", "i64", gfx9=0x62, gfx10=0x52, gfx11=0x43)
atomic(SHARED, "sub_u32", "i32", gfx9=0x43, gfx10=0x33, gfx11=0x36)
atomic(SHARED, "sub_u64", "i64", gfx9=0x63, gfx10=0x53, gfx11=0x44)
atomic(SHARED, "inc_u32", "i32", gfx9=0x4B, gfx10=0x3C, gfx11=0x3F)
atomic(SHARED, "inc_u64", "i64", gfx9=0x6B, gfx10=0x5C, gfx11=0x4C)
atomic(SHARED, "dec_u32", "i32", gfx9=0x4C, gfx10=0x3D, gfx11=0x40)
atomic(SHARED, "dec_u64", "i64", gfx9=0x6C, gfx10=0x5D, gfx11=0x4D)
atomic(SHARED, "min_i32", "i32", gfx9=0x44, gfx10=0x35, gfx11=0x38)
atomic(SHARED, "min_i64", "i64", gfx9=0x64, gfx10=0x55, gfx11=0x45)
atomic(SHARED, "min_u32", "i32", gfx9=0x45, gfx10=0x36, gfx11=0x39)
atomic(SHARED, "min_u64", "i64", gfx9=0x65, gfx10=0x56, gfx11=0x46)
atomic(SHARED, "min_f32", "f32", gfx10=0x3F, gfx11=0x51)
atomic(SHARED, "min_f64", "f64", gfx90a=0x50, gfx10=0x5F, gfx11=None, gfx125=0x5B)
atomic(SHARED, "max_i32", "i32", gfx9=0x46, gfx10=0x37, gfx11=0x3A)
atomic(SHARED, "max_i64", "i64", gfx9=0x66, gfx10=0x57, gfx11=0x47)
atomic(SHARED, "max_u32", "i32", gfx9=0x47, gfx10=0x38, gfx11=0x3B)
atomic(SHARED, "max_u64", "i64", gfx9=0x67, gfx10=0x58, gfx11=0x48)
atomic(SHARED, "max_f32", "f32", gfx10=0x40, gfx11=0x52)
atomic(SHARED, "max_f64", "f64", gfx90a=0x51, gfx10=0x60, gfx11=None, gfx125=0x5C)
atomic("flat", "add_f32", "f32", gfx942=0x4D, gfx11=0x56)
atomic("global buffer", "add_f32", "f32", gfx908=0x4D, gfx11=0x56)
atomic(SHARED, "add_f64", "f64", gfx90a=0x4F, gfx125=0x55)
atomic(SHARED, "cmpswap_f32", "f32", gfx10=0x3E, gfx11=0x50, gfx12=None)
atomic(SHARED, "cmpswap_f64", "f64", gfx10=0x5E, gfx11=None)
atomic("flat", "csub_u32", "i32", gfx12=0x37)
atomic("global buffer", "csub_u32", "i32", gfx10=0x34, gfx11=0x37)
atomic(SHARED, "cond_sub_u32", "i32", gfx12=0x50)
atomic("flat", "pk_add_f16", "pk_f16", gfx942=0x4E, gfx12=0x59)
atomic("global buffer", "pk_add_f16", "pk_f16", gfx908=0x4E, gfx12=0x59)
atomic("flat global", "pk_add_bf16", "pk_bf16", gfx942=0x52, gfx12=0x5A)
atomic("buffer", "pk_add_bf16", "pk_bf16", gfx950=0x52, gfx12=0x5A)

# Caches
access("buffer", "wbinvl1", "", "no_address side_effects", gfx9=0x3E, gfx942=None, gfx10=None)
access("buffer", "wbinvl1_vol", "", "no_address side_effects", gfx9=0x3F, gfx942=None, gfx10=None)
access("buffer", "wbl2", "", "no_address side_effects", gfx90a=0x28)
access("buffer", "invl2", "", "no_address side_effects", gfx90a=0x29, gfx942=None)
access("global", "inv", "", "no_address side_effects", gfx12=0x2B)
access("buffer", "inv", "", "no_address side_effects", gfx942=0x29)
access("buffer", "gl0_inv", "", "no_address side_effects", gfx10=0x71, gfx11=0x2B, gfx12=None)
access("buffer", "gl1_inv", "", "no_address side_effects", gfx10=0x72, gfx11=0x2C, gfx12=None)
access("global", "wb", "", "no_address side_effects", gfx12=0x2C)
access("global", "wbinv", "", "no_address side_effects", gfx12=0x4F)
