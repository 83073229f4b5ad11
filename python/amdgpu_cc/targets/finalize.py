"""All that the last stage needs of a target: how kernels start, the instructions it makes, waits and hazards."""

from __future__ import annotations

from . import hazards, memory_model, waits
from .catalog import OFF, Argument, Catalog, Classes, Data, Sgpr, Vgpr
from .instructions import Flags, Instruction
from .processors import Target
from .waits import Count

_FIRST, _SECOND, _THIRD = Argument(0), Argument(1), Argument(2)
_FLAT_SCRATCH, _VCC, _TTMP0 = 102, 106, 108
_S_NOP, _S_CODE_END = 0xBF800000, 0xBF9F0000
_WORKGROUP_BARRIER = -1


def _hardware_register(number: int, first_bit: int = 0, bits: int = 32) -> int:
    return number | first_bit << 6 | (bits - 1) << 11


def _scratch_setup(catalog: Catalog) -> list[Data]:
    """Adds the wave's offset to the queue's scratch address, and hands the sum to the hardware."""
    template = catalog.template
    if catalog.processor.has("architected_flat_scratch"):
        return []
    is_hidden = catalog.processor.descends_from("gfx10")
    low, high = (_FIRST, _SECOND) if is_hidden else (Sgpr(_FLAT_SCRATCH), Sgpr(_FLAT_SCRATCH + 1))
    add = [template("s_add_u32", low, _FIRST, _THIRD), template("s_addc_u32", high, _SECOND, 0)]
    hand_over = [template("s_setreg_b32", half, _hardware_register(number)) for half, number in ((low, 20), (high, 21))]
    return add + hand_over * is_hidden


def _entry(catalog: Catalog) -> list[Data]:
    if not catalog.processor.descends_from("gfx125"):
        return []
    template, null = catalog.template, Sgpr(64, 2)
    return [
        # The replay mode that the waits for address translation assume.
        template("s_setreg_imm32_b32", 1, _hardware_register(1, 25, 1)),
        # An erratum: a wave's first vector memory instruction must be a lone one, after a vector ALU instruction.
        template("s_mov_b64", null, 0),
        template("v_nop"),
        template("global_prefetch_b8", Vgpr(0), null, cache=memory_model.SCOPE_ENGINE),
    ]


def _absent_directives(target: Target) -> list[str]:
    has, since = target.processor.has, target.processor.descends_from
    present = {
        "user_sgpr_kernarg_preload_length": has("kernarg_preload"),
        "wavefront_size32 memory_ordered forward_progress": since("gfx10"),
        "enable_private_segment": has("architected_flat_scratch"),
        "system_sgpr_private_segment_wavefront_offset reserve_flat_scratch": not has("architected_flat_scratch"),
        "accum_offset": has("unified_vgprs"),
        "dx10_clamp ieee_mode": has("ieee_mode"),
        "workgroup_processor_mode": has("cumode"),
        "inst_pref_size": since("gfx11"),
    }
    return [name for names, is_present in present.items() if not is_present for name in names.split()]


def _extra_sgprs(target: Target) -> tuple[int, int, int]:
    """VCC, the XNACK mask and the scratch address lie above the numbered SGPRs, in that order."""
    if target.processor.descends_from("gfx10"):
        return 0, 2, 2
    if target.processor.has("architected_flat_scratch"):
        return 6, 6, 6
    return (0, 2, 6) if target.xnack is False else (4, 4, 6)


def _abi(catalog: Catalog) -> Data:
    target, processor = catalog.target, catalog.processor
    has, pick = processor.has, processor.pick
    units = 1 if target.cumode else 2
    has_old_firmware = pick(gfx90a=True)
    workgroup_ids = [(_TTMP0 + 9, 0, 32), (_TTMP0 + 7, 0, 16), (_TTMP0 + 7, 16, 16)]
    return {
        "target_id": f"amdgcn-amd-amdhsa--{target.id}",
        "elf_flags": target.elf_flags,
        "default_version": 6,
        "absent_directives": _absent_directives(target),
        # Instruction prefetch runs past the last kernel.
        "padding": pick(gfx90a=(_S_NOP, 64, 256), gfx10=(_S_CODE_END, 64, 48), gfx11=(_S_CODE_END, 128, 96)),
        "max_user_sgprs": pick(gfx9=16, gfx125=32),
        "min_initial_sgprs": 16 if has("user_sgpr_init16_bug") and target.wave_size == 32 else 0,
        "can_preload": has("kernarg_preload"),
        "preload_fallback": has_old_firmware and catalog.template("s_waitcnt", waits.idle_field(catalog, "lgkmcnt")),
        "packed_workitem_id": has("packed_work_item_ids"),
        "fixed_workgroup_id": workgroup_ids if has("architected_sgprs") else None,
        "scratch_setup": _scratch_setup(catalog),
        "entry": _entry(catalog),
        "extra_sgprs": _extra_sgprs(target),
        "has_ieee_mode": has("ieee_mode"),
        "wgp_mode": not target.cumode if has("cumode") else None,
        "ordered_memory": processor.descends_from("gfx10"),
        "max_prefetch": pick(gfx9=0, gfx11=63, gfx12=255),
        "simds": pick(gfx9=4, gfx10=2 * units, gfx125=4),
        "shared_lds_bytes": processor.lds_bytes * units,
        "max_workgroups": 16 * units,
        "max_scratch_bytes": pick(gfx9=0x1FFF << 10, gfx11=0x7FFF << 8, gfx12=0x3FFFF << 8) // target.wave_size,
    }


def _barrier(catalog: Catalog) -> list[Data]:
    processor = catalog.processor
    if processor.has("split_barriers"):
        return [catalog.step("s_barrier_signal", _WORKGROUP_BARRIER), catalog.step("s_barrier_wait", 0xFFFF)]
    # The oldest processors cannot take a memory fault while a wave waits at a barrier.
    is_old = bool(processor.pick(gfx9=True, gfx90a=False, gfx10=False))
    return waits.drain(processor, Count.LOADS, Count.LDS) * is_old + [catalog.step("s_barrier")]


def _roles(catalog: Catalog) -> Data:
    template, optional, pick = catalog.template, catalog.optional, catalog.processor.pick
    get_pc = [template("s_getpc_b64", _FIRST)]
    if pick(gfx12=True, gfx125=False):
        get_pc.append(template("s_sext_i32_i16", _SECOND, _SECOND))
    conditions = ("scc0", "scc1", "vccz", "vccnz", "execz", "execnz")
    return {
        "nop": template("s_nop", _FIRST),
        "end_program": template("s_endpgm"),
        "jump": template("s_branch", 0),
        "branches": [template(f"s_cbranch_{condition}", 0) for condition in conditions],
        "call": template("s_swappc_b64", _FIRST, _SECOND),
        "ret": template("s_setpc_b64", _FIRST),
        "get_pc": get_pc,
        "add_halves": [template(name, _FIRST, _FIRST, _SECOND) for name in ("s_add_u32", "s_addc_u32")],
        "scalar_loads": [(n, template(f"s_load_b{32 * n}", _FIRST, _SECOND, OFF)) for n in (8, 4, 2, 1)],
        "barrier": _barrier(catalog),
        "refresh_vccz": pick(gfx9=template("s_mov_b64", Sgpr(_VCC, 2), Sgpr(_VCC, 2)), gfx10=None),
        "swap": optional("v_swap_b32", _FIRST, _SECOND, _FIRST, _SECOND),
        "clause": optional("s_clause", _FIRST),
        "delay": optional("s_delay_alu", _FIRST),
        "wait_alu": optional("s_waitcnt_depctr", _FIRST),
        "set_banks": optional("s_set_vgpr_msb", _FIRST),
    }


def _classify_groups(catalog: Catalog, classes: Classes) -> None:
    """Which neighbours may share a clause, and which are replayed together."""
    processor = catalog.processor
    loads, stores = catalog.flagged(Flags.LOADS), catalog.flagged(Flags.STORES)
    scalar, flat = catalog.unit("smem"), catalog.unit("flat")
    if catalog.has("s_clause"):
        kinds = [loads - stores] + [stores - loads, loads & stores] * processor.descends_from("gfx11")
        units = (scalar, flat, catalog.vmem - flat - catalog.flagged(Flags.LDS_DMA))
        for number, group in enumerate((unit & kind for unit in units for kind in kinds), start=1):
            classes.set(group, clause=number)
    if processor.has("xnack") and catalog.target.xnack is not False:
        classes.set(scalar, replay_group=1)
        if not catalog.has("s_wait_xcnt"):
            classes.set(catalog.vmem, replay_group=2)


def _bank_selections(row: Instruction, is_alu: bool) -> list[str]:
    """For each operand, the field of ``s_set_vgpr_msb`` that extends it."""
    selections = ["destination", "first"][: row.defs]
    sources = iter(["first", "second", "third"][not is_alu :])
    for operand in row.uses:
        if operand.tied is not None:
            selections.append(selections[operand.tied])
        elif not is_alu and operand.role != "data":
            selections.append("first" if operand.role == "address" else "none")
        elif row.unit == "buffer" or "_load_async_" in row.name:
            selections.append("destination")
        else:
            selections.append(next(sources, "none"))
    return selections


def describe(target: Target) -> Data:
    """``FinalizeTarget`` of the codegen crate."""
    catalog = Catalog(target)
    processor, classes = target.processor, Classes(catalog)
    waits.classify_waits(catalog, classes)
    hazards.classify_errata(catalog, classes)
    memory_model.classify_stores(catalog, classes)
    _classify_groups(catalog, classes)
    classes.set(catalog.named("v_(movrel|swaprel).*"), indexing="itself")
    classes.set(catalog.named("s_set_gpr_idx_on"), indexing="begins")
    classes.set(catalog.named("s_set_gpr_idx_off"), indexing="ends")
    if processor.has("vgpr_banks"):
        for opcode in catalog.valu | catalog.vmem | catalog.lds:
            classes.set(frozenset([opcode]), banks=_bank_selections(catalog.rows[opcode], opcode in catalog.valu))

    rules = hazards.find_hazards(catalog)
    class_of, described = classes.number({part.opcodes for rule in rules for part in rule.matches().values() if part})
    return {
        "abi": _abi(catalog),
        "roles": _roles(catalog),
        "class_of": class_of,
        "classes": described,
        "waits": waits.describe_waits(catalog),
        "hazards": [rule.describe(class_of) for rule in rules],
        "sgpr_hazard": hazards.describe_sgpr_hazard(catalog),
        "memory_model": memory_model.describe_memory_model(catalog),
        "before_scratch_base": hazards.before_scratch_base(catalog),
        "dual_issue": processor.has("dual_issue") and target.wave_size == 32,
        "longest_clause": processor.pick(gfx9=63, gfx11=32, gfx125=63),
        "longest_nop": 16,
    }
