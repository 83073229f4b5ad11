"""The processors, their features and limits, and target IDs.

Each processor is written as a change to an earlier one. Tables ask for a feature, or look a value up
along the processor's lineage; none of them asks for a processor's name.
"""

from __future__ import annotations

from ..records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FEATURES = {
    "agprs": "accumulation registers",
    "aligned_vgprs": "VGPR and AGPR tuples start at even registers",
    "architected_flat_scratch": "the hardware sets scratch up",
    "architected_sgprs": "workgroup IDs are in trap registers",
    "cumode": "workgroups can run on one compute unit or on a pair",
    "dpp64": "DPP row broadcasts on 64-bit operands",
    "dpp8": "DPP8, row_share and row_xmask",
    "dpp_broadcast": "DPP wave shifts and row broadcasts",
    "dual_issue": "VOPD pairs, in wave32",
    "fast_f64": "double precision runs at half rate or better",
    "global_scratch_addressing": "a flat pointer to scratch includes the wave's base and the lane",
    "ieee_mode": "MODE has the IEEE and DX10 clamp bits",
    "kernarg_preload": "kernel arguments can arrive in SGPRs",
    "literal64": "64-bit literals in 32-bit encodings",
    "mad_u64_overlap_bug": "the result of a 64-bit multiply-add may not overlap its sources",
    "null_register": "an operand that reads as zero and discards writes",
    "packed_work_item_ids": "all three work-item IDs arrive in v0",
    "scalar_float": "float instructions on the scalar unit",
    "scratch_both_addresses": "a scratch access can add a VGPR and an SGPR",
    "scratch_no_address": "a scratch access can have only an offset",
    "sdwa": "sub-dword operand selection",
    "signed_lane_offsets": "a VGPR that is added to a scalar base is signed, and can be scaled by the access's size",
    "split_barriers": "s_barrier_signal and s_barrier_wait",
    "split_counters": "a wait instruction for each counter",
    "sramecc": "has the sramecc setting; with it, d16 loads do not keep the other half",
    "store_counter": "stores count apart from loads",
    "true16": "16-bit operands are register halves",
    "unified_vgprs": "VGPRs and AGPRs share one file, and memory instructions take either",
    "user_sgpr_init16_bug": "a wave32 kernel needs at least 16 initialised SGPRs",
    "vgpr_banks": "s_set_vgpr_msb reaches past 256 VGPRs",
    "vop3_literal": "64-bit encodings can have a literal",
    "wide_buffer_descriptor": "buffer descriptors have a 57-bit base and a 45-bit size",
    "xnack": "has the xnack setting",
}


class TargetError(ValueError):
    """An unknown processor or feature, or one that the processor lacks."""


class Processor(NamedTuple):
    name: str
    elf_machine: int
    #: The instruction sets that it builds on, oldest first.
    lineage: tuple[str, ...]
    features: frozenset[str]
    #: The default comes first.
    wave_sizes: tuple[int, ...]
    sgprs: int
    #: VGPRs of one SIMD, and the steps in which they are allocated and encoded, all for the default wave size.
    vgpr_file: int
    vgpr_granule: int
    vgpr_encoding_granule: int
    #: SGPRs of one SIMD; zero where they never limit occupancy.
    sgpr_file: int
    #: In one SIMD.
    max_waves: int
    #: The most that one workgroup can have.
    lds_bytes: int

    @property
    def version(self) -> tuple[int, int, int]:
        digits = self.name.removeprefix("gfx")
        return int(digits[:-2]), int(digits[-2], 16), int(digits[-1], 16)

    @property
    def generation(self) -> int:
        return self.version[0]

    def has(self, feature: str) -> bool:
        if feature not in FEATURES:
            raise KeyError(feature)
        return feature in self.features

    def descends_from(self, instruction_set: str) -> bool:
        return instruction_set in self.lineage

    def pick(self, **by_instruction_set: Any) -> Any:
        """The value given for the newest instruction set in the lineage, or None."""
        for name in reversed(self.lineage):
            if name in by_instruction_set:
                return by_instruction_set[name]
        return None


PROCESSORS: dict[str, Processor] = {}


def _derive(
    base: Processor, name: str, elf_machine: int, isa: str = "", gains: str = "", loses: str = "", **limits: Any
) -> Processor:
    PROCESSORS[name] = base._replace(
        name=name,
        elf_machine=elf_machine,
        lineage=(*base.lineage, *isa.split()),
        features=base.features.union(gains.split()).difference(loses.split()),
        **limits,
    )
    return PROCESSORS[name]


_LARGE_FILE: dict[str, Any] = {"vgpr_file": 1536, "vgpr_granule": 24}

GFX900 = PROCESSORS["gfx900"] = Processor(
    "gfx900",
    0x2C,
    lineage=("gfx9",),
    features=frozenset({"dpp_broadcast", "ieee_mode", "sdwa", "xnack"}),
    wave_sizes=(64,),
    sgprs=102,
    vgpr_file=256,
    vgpr_granule=4,
    vgpr_encoding_granule=4,
    sgpr_file=800,
    max_waves=10,
    lds_bytes=64 << 10,
)
GFX906 = _derive(GFX900, "gfx906", 0x2F, "gfx906", gains="sramecc fast_f64")
GFX908 = _derive(GFX906, "gfx908", 0x30, "gfx908", gains="agprs")
GFX90A = _derive(
    GFX908,
    "gfx90a",
    0x3F,
    "gfx90a",
    gains="aligned_vgprs dpp64 kernarg_preload packed_work_item_ids unified_vgprs",
    vgpr_file=512,
    vgpr_granule=8,
    vgpr_encoding_granule=8,
    max_waves=8,
)
GFX942 = _derive(
    GFX90A, "gfx942", 0x4C, "gfx942", gains="architected_flat_scratch scratch_both_addresses scratch_no_address"
)
GFX950 = _derive(GFX942, "gfx950", 0x4F, "gfx950", lds_bytes=160 << 10)

GFX1030 = _derive(
    GFX900,
    "gfx1030",
    0x36,
    "gfx10",
    gains="cumode dpp8 null_register scratch_no_address store_counter vop3_literal",
    loses="dpp_broadcast xnack",
    wave_sizes=(32, 64),
    sgprs=106,
    vgpr_file=1024,
    vgpr_granule=16,
    vgpr_encoding_granule=8,
    sgpr_file=0,
    max_waves=16,
)
for _step, _machine in enumerate((0x37, 0x38, 0x39, 0x3E, 0x3D, 0x45), start=1):
    _derive(GFX1030, f"gfx103{_step}", _machine)

GFX1103 = _derive(
    GFX1030,
    "gfx1103",
    0x44,
    "gfx11",
    gains="architected_flat_scratch dual_issue mad_u64_overlap_bug packed_work_item_ids scratch_both_addresses true16",
    loses="sdwa",
)
GFX1100 = _derive(GFX1103, "gfx1100", 0x41, gains="user_sgpr_init16_bug", **_LARGE_FILE)
_derive(GFX1103, "gfx1101", 0x46, **_LARGE_FILE)
_derive(GFX1103, "gfx1102", 0x47, gains="user_sgpr_init16_bug")

GFX1150 = _derive(GFX1103, "gfx1150", 0x43, "gfx115", gains="scalar_float", loses="mad_u64_overlap_bug")
_derive(GFX1150, "gfx1151", 0x4A, **_LARGE_FILE)
_derive(GFX1150, "gfx1152", 0x55)
_derive(GFX1150, "gfx1153", 0x58)

GFX1200 = _derive(
    GFX1150,
    "gfx1200",
    0x48,
    "gfx12",
    gains="architected_sgprs split_barriers split_counters",
    loses="ieee_mode",
    **_LARGE_FILE,
)
_derive(GFX1200, "gfx1201", 0x4E)

GFX1250 = _derive(
    GFX1200,
    "gfx1250",
    0x49,
    "gfx125",
    gains="aligned_vgprs global_scratch_addressing kernarg_preload literal64 signed_lane_offsets sramecc "
    "vgpr_banks wide_buffer_descriptor xnack",
    loses="cumode",
    wave_sizes=(32,),
    vgpr_file=1024,
    vgpr_granule=16,
    vgpr_encoding_granule=16,
    lds_bytes=320 << 10,
)
_derive(GFX1250, "gfx1251", 0x5A, "gfx1251", gains="dpp64 fast_f64")

_SETTING_SHIFTS = {"xnack": 8, "sramecc": 10}
_SETTING_BITS = {None: 1, False: 2, True: 3}
_WAVE_SIZES = {"wavefrontsize32": 32, "wavefrontsize64": 64}


class Target(NamedTuple):
    """A processor with its settings. None means that the code runs with a setting on or off."""

    processor: Processor
    wave_size: int
    xnack: bool | None = None
    sramecc: bool | None = None
    cumode: bool = False

    @property
    def id(self) -> str:
        """Such as ``gfx90a:sramecc+:xnack-``."""
        settings = (("sramecc", self.sramecc), ("xnack", self.xnack))
        return self.processor.name + "".join(f":{name}{'-+'[on]}" for name, on in settings if on is not None)

    @property
    def elf_flags(self) -> int:
        return self.processor.elf_machine | sum(
            _SETTING_BITS[getattr(self, name)] << shift
            for name, shift in _SETTING_SHIFTS.items()
            if self.processor.has(name)
        )


def find_processor(name: str) -> Processor:
    if name not in PROCESSORS:
        raise TargetError(f"unknown processor '{name}'; the processors are {', '.join(sorted(PROCESSORS))}")
    return PROCESSORS[name]


def processor_of_elf_flags(flags: int) -> Processor:
    for processor in PROCESSORS.values():
        if processor.elf_machine == flags & 0xFF:
            return processor
    raise TargetError(f"the code object is for an unknown processor (ELF machine {flags & 0xFF:#x})")


def settings_of_elf_flags(processor: Processor, flags: int) -> tuple[bool | None, bool | None]:
    """``xnack`` and ``sramecc``."""
    values = {bits: value for value, bits in _SETTING_BITS.items()}
    xnack, sramecc = (
        values.get(flags >> at & 3) if processor.has(key) else None for key, at in _SETTING_SHIFTS.items()
    )
    return xnack, sramecc


def parse_target(cpu: str, features: str = "", *, ignore_unknown: bool = False) -> Target:
    """Reads a processor or target ID, and features such as ``+wavefrontsize64,-xnack``.

    ``ignore_unknown`` is for an IR's ``target-features``, which repeats what the processor has anyway.
    """
    name, *id_settings = cpu.split(":")
    processor = find_processor(name)
    chosen: dict[str, bool] = {}
    for setting in id_settings:
        if setting[:-1] not in _SETTING_SHIFTS or setting[-1] not in "+-" or setting[:-1] in chosen:
            raise TargetError(f"bad setting '{setting}' in the target ID '{cpu}'")
        chosen[setting[:-1]] = setting[-1] == "+"
    fixed = dict(chosen)
    for feature in filter(None, map(str.strip, features.split(","))):
        key, on = feature[1:], feature[0] == "+"
        if feature[0] not in "+-" or key not in (*_SETTING_SHIFTS, *_WAVE_SIZES, "cumode"):
            if ignore_unknown:
                continue
            raise TargetError(
                f"unknown feature '{feature}'; write + or - before cumode, sramecc, xnack, "
                "wavefrontsize32 or wavefrontsize64"
            )
        if fixed.get(key, on) != on:
            raise TargetError(f"the feature '{feature}' contradicts the target ID '{cpu}'")
        chosen[key] = on

    settings = {key: chosen.get(key) if processor.has(key) else None for key in _SETTING_SHIFTS}
    for key, value in settings.items():
        if value is None and (chosen.get(key) or key in fixed):
            raise TargetError(f"{name} has no {key} setting")
    # Without the choice, a workgroup always runs on one compute unit.
    cumode = chosen.get("cumode", False) or not processor.has("cumode")
    return Target(processor, _wave_size(processor, chosen), settings["xnack"], settings["sramecc"], cumode)


def _wave_size(processor: Processor, chosen: dict[str, bool]) -> int:
    wanted = [size for key, size in _WAVE_SIZES.items() if chosen.get(key)]
    if len(wanted) > 1:
        raise TargetError("wavefrontsize32 and wavefrontsize64 exclude each other")
    for size in wanted or processor.wave_sizes:
        if size in processor.wave_sizes and chosen.get(f"wavefrontsize{size}", True):
            return size
    raise TargetError(f"{processor.name} runs only wave{' or wave'.join(map(str, processor.wave_sizes))}")


def limits(processor: Processor, wave_size: int) -> dict[str, Any]:
    """The members of ``Limits`` in the isa crate."""
    width = wave_size // processor.wave_sizes[0]
    return {
        "wave_size": wave_size,
        "sgprs": processor.sgprs,
        "vgprs": 1024 if processor.has("vgpr_banks") else 256,
        "agprs": 256 if processor.has("agprs") else 0,
        "unified_vgprs": processor.has("unified_vgprs"),
        "vgpr_alignment": 2 if processor.has("aligned_vgprs") else 1,
        "constant_bus": processor.pick(gfx9=1, gfx10=2),
        "vop3_literal": processor.has("vop3_literal"),
        "literal64": processor.has("literal64"),
        "vgpr_encoding_granule": processor.vgpr_encoding_granule // width,
        "vgpr_granule": processor.vgpr_granule // width,
        "vgpr_file": processor.vgpr_file // width,
        "sgpr_file": processor.sgpr_file,
        "sgpr_granule": 16,
        "max_waves": processor.max_waves,
        "lds_bytes": processor.lds_bytes,
        "vmcnt": processor.pick(gfx9=[(0, 4), (14, 2)], gfx11=[(10, 6)]),
        "expcnt": processor.pick(gfx9=[(4, 3)], gfx11=[(0, 3)]),
        "lgkmcnt": processor.pick(gfx9=[(8, 4)], gfx10=[(8, 6)], gfx11=[(4, 6)]),
    }
