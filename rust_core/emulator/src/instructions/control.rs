//! Branches, waits, barriers, messages and hardware registers.

use amdgpu_isa::{CounterBits, Flags, Reg, Role};

use super::operand::{Indexing, Resolved};
use super::{Action, action, in_registers};
use crate::address_space::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::arithmetic::format::low_bits;
use crate::scoreboard::{Counter, Event};
use crate::wave::{Outcome, Shared, Status, Wave, fault};

const WORKGROUP_BARRIER: u16 = -1i16 as u16;
const CLUSTER_BARRIER: u16 = -3i16 as u16;
const DEBUG_TRAP: u16 = 3;

/// Instructions that change nothing that the emulator models.
const WITHOUT_EFFECT: [&str; 18] = [
    "s_nop",
    "v_nop",
    "s_clause",
    "s_delay_alu",
    "s_setprio",
    "s_wait",
    "s_wakeup",
    "s_inst_prefetch",
    "s_set_inst_prefetch",
    "s_icache_inv",
    "s_incperflevel",
    "s_decperflevel",
    "s_ttracedata",
    "s_version",
    "s_cbranch_cdbg",
    "v_pipeflush",
    "v_clrexcp",
    "s_set_valu_coexec",
];

pub fn bind(inst: &Resolved) -> Option<Action> {
    let (result, source, immediate) = (inst.def(0).register(), inst.source(0), inst.immediate());
    let distance = i64::from(immediate as i16) * 4;
    let branch = |taken: fn(&Wave) -> bool| {
        in_registers(move |wave| wave.pc = wave.pc.wrapping_add_signed(if taken(wave) { distance } else { 0 }))
    };
    let set_mode = |first: u32| {
        in_registers(move |wave| wave.mode.0 = wave.mode.0 & !(15 << first) | u32::from(immediate & 15) << first)
    };
    match inst.name {
        "s_branch" => branch(|_| true),
        "s_cbranch_scc0" => branch(|wave| !wave.scc()),
        "s_cbranch_scc1" => branch(Wave::scc),
        "s_cbranch_vccz" => branch(|wave| wave.mask(Reg::VCC) == 0),
        "s_cbranch_vccnz" => branch(|wave| wave.mask(Reg::VCC) != 0),
        "s_cbranch_execz" => branch(|wave| wave.exec() == 0),
        "s_cbranch_execnz" => branch(|wave| wave.exec() != 0),
        "s_getpc_b64" => in_registers(move |wave| wave.set_pair(result, wave.pc)),
        "s_add_pc_i64" => in_registers(move |wave| wave.pc = wave.pc.wrapping_add(source.qword(wave, 0))),
        "s_setpc_b64" | "s_swappc_b64" => in_registers(move |wave| {
            let target = source.qword(wave, 0);
            wave.set_pair(result, wave.pc);
            wave.pc = target;
        }),
        "s_call_b64" => in_registers(move |wave| {
            wave.set_pair(result, wave.pc);
            wave.pc = wave.pc.wrapping_add_signed(distance);
        }),
        "s_endpgm" => in_registers(|wave| wave.status = Status::Ended),
        "s_sleep" | "s_sleep_var" | "s_monitor_sleep" => in_registers(|wave| wave.status = Status::Yielded),
        "s_trap" if immediate == DEBUG_TRAP => in_registers(|_| {}),
        "s_trap" | "s_sethalt" | "s_sendmsghalt" => action(|_, _| Err(fault(None, "the kernel trapped".into()))),
        "s_code_end" => action(|_, _| Err(fault(None, "execution ran past the end of the code".into()))),
        "s_sendmsg" => in_registers(|_| {}),
        "s_memtime" | "s_memrealtime" | "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" => read_clock(inst),
        "s_get_shader_cycles_u64" => in_registers(move |wave| wave.set_pair(result, wave.scoreboard.clock)),
        "s_round_mode" => set_mode(0),
        "s_denorm_mode" => set_mode(4),
        "s_set_vgpr_msb" => in_registers(move |wave| wave.indexing = u32::from(immediate & 0xff)),
        "s_getreg_b32" | "s_setreg_b32" | "s_setreg_imm32_b32" => hardware_register(inst),
        name if name.starts_with("s_set_gpr_idx") => index_mode(inst),
        name if name.starts_with("s_barrier") => barrier(inst),
        name => wait(inst).or_else(|| {
            let ignored = WITHOUT_EFFECT.iter().any(|start| name.starts_with(start));
            (ignored || name.contains("prefetch") || (inst.info.flags.contains(Flags::HINT) && inst.defs().is_empty()))
                .then(|| in_registers(|_| {}))?
        }),
    }
}

fn counter_field(immediate: u16, bits: &CounterBits) -> u16 {
    bits.iter()
        .rev()
        .fold(0, |count, &(first, width)| count << width | immediate >> first & low_bits(width.into()) as u16)
}

fn wait(inst: &Resolved) -> Option<Action> {
    use Counter::*;
    let (count, limits) = (inst.immediate(), &inst.isa.limits);
    let counts = match inst.name.strip_prefix("s_wait")? {
        "cnt" => {
            let lgkm = counter_field(count, &limits.lgkmcnt);
            vec![(Load, counter_field(count, &limits.vmcnt)), (Lds, lgkm), (Scalar, lgkm)]
        }
        "cnt_vmcnt" | "_loadcnt" => vec![(Load, count)],
        "cnt_vscnt" | "_storecnt" => vec![(Store, count)],
        "cnt_lgkmcnt" => vec![(Lds, count), (Scalar, count)],
        "_dscnt" => vec![(Lds, count)],
        "_kmcnt" => vec![(Scalar, count)],
        "_asynccnt" => vec![(Async, count)],
        "_tensorcnt" => vec![(Tensor, count)],
        "_loadcnt_dscnt" => vec![(Load, count >> 8 & 63), (Lds, count & 63)],
        "_storecnt_dscnt" => vec![(Store, count >> 8 & 63), (Lds, count & 63)],
        "_idle" => [Load, Store, Lds, Scalar, Async, Tensor].map(|counter| (counter, 0)).into(),
        _ => return None,
    };
    action(move |wave, shared| {
        counts.iter().for_each(|&(counter, count)| wave.scoreboard.wait(counter, count.into(), &mut shared.lds));
        Ok(())
    })
}

fn read_clock(inst: &Resolved) -> Option<Action> {
    let (result, latency) = (inst.def(0), inst.info.latency);
    action(move |wave, shared| {
        for dword in 0..result.dwords {
            wave.set_scalar(result.register() + u16::from(dword), (wave.scoreboard.clock >> (32 * dword)) as u32);
        }
        let event = Event { result: result.span(), latency, ..Event::default() };
        wave.scoreboard.start(Counter::Scalar, event, usize::MAX, &mut shared.lds);
        Ok(())
    })
}

/// Whether the wave is the first to arrive.
fn signal(wave: &mut Wave, shared: &mut Shared) -> bool {
    wave.barrier_signals += 1;
    let first = wave.barrier_signals > shared.barriers_begun;
    shared.barriers_begun += u64::from(first);
    first
}

fn await_barrier(wave: &mut Wave) -> Outcome {
    wave.barrier_waits += 1;
    wave.status = Status::AtBarrier;
    match wave.barrier_waits <= wave.barrier_signals {
        true => Ok(()),
        false => Err(fault(None, "it waits at a barrier that it has not signalled".into())),
    }
}

fn barrier(inst: &Resolved) -> Option<Action> {
    let named = match inst.source(0).place {
        super::operand::Place::Constant(id) => id as u16,
        _ => 0,
    };
    match (inst.name, named) {
        ("s_barrier", _) => action(|wave, shared| {
            signal(wave, shared);
            await_barrier(wave)
        }),
        // Outside a cluster, its barrier does nothing.
        (_, CLUSTER_BARRIER) => action(|wave, _| match wave.index_in_cluster {
            None => Ok(()),
            Some(_) => Err(fault(None, "the workgroups of a cluster run one after another, and cannot meet".into())),
        }),
        ("s_barrier_wait", WORKGROUP_BARRIER) => action(|wave, _| await_barrier(wave)),
        ("s_barrier_signal" | "s_barrier_signal_isfirst", WORKGROUP_BARRIER) => {
            let reports = inst.name.ends_with("isfirst");
            action(move |wave, shared| {
                let first = signal(wave, shared);
                wave.set_scc(if reports { first } else { wave.scc() });
                Ok(())
            })
        }
        _ => None,
    }
}

fn index_mode(inst: &Resolved) -> Option<Action> {
    let (source, operands) = (inst.source(0), u32::from(inst.immediate() & 15) << 12);
    let (changed, enabled) = match inst.name.rsplit('_').next()? {
        "on" => (0xf0ff, Some(true)),
        "idx" => (0xff, None),
        "mode" => (0xf000, None),
        _ => (0, Some(false)),
    };
    in_registers(move |wave| {
        let m0 = wave.scalar(Reg::M0) & !changed | (source.dword(wave, 0, 0) & 0xff | operands) & changed;
        wave.set_scalar(Reg::M0, m0);
        wave.indexing = if enabled.unwrap_or(wave.indexing != 0) { Indexing::BY_M0 | m0 & 0xffff } else { 0 };
    })
}

fn hardware_register(inst: &Resolved) -> Option<Action> {
    const MODE: u16 = 1;
    const MEMORY_BASES: u16 = 15;
    const FLAT_SCRATCH_LOW: u16 = 20;
    const FLAT_SCRATCH_HIGH: u16 = 21;
    const CLUSTER_STATUS: u16 = 28;
    const SHADER_CYCLES: u16 = 29;
    /// MODE keeps the register banks here, the destination's first.
    const BANKS: u32 = 12;

    let super::operand::Place::Constant(selector) = inst.use_with(Role::HardwareRegister).place else { return None };
    let (id, first, width) = (selector as u16 & 63, selector as u32 >> 6 & 31, (selector as u32 >> 11 & 31) + 1);
    let field = (low_bits(width) << first) as u32;
    let (result, source, has_banks) = (inst.def(0), inst.use_with(Role::Data), inst.traits.vgpr_banks);
    let read = move |wave: &Wave| match id {
        MODE if has_banks => wave.mode.0 & !(0xff << BANKS) | u32::from((wave.indexing as u8).rotate_left(2)) << BANKS,
        MODE => wave.mode.0,
        MEMORY_BASES => (PRIVATE_APERTURE >> 48 | SHARED_APERTURE >> 32) as u32,
        FLAT_SCRATCH_LOW => wave.flat_scratch as u32,
        FLAT_SCRATCH_HIGH => (wave.flat_scratch >> 32) as u32,
        // Only one cluster runs at a time, and it has the number 1.
        CLUSTER_STATUS => wave.index_in_cluster.map_or(0, |index| index << 21 | 1 << 6),
        SHADER_CYCLES => wave.scoreboard.clock as u32,
        _ => 0,
    };
    if inst.name == "s_getreg_b32" {
        return in_registers(move |wave| wave.set_scalar(result.register(), (read(wave) & field) >> first));
    }
    in_registers(move |wave| {
        let value = read(wave) & !field | source.dword(wave, 0, 0) << first & field;
        match id {
            MODE => wave.mode.0 = value,
            FLAT_SCRATCH_LOW => wave.flat_scratch = wave.flat_scratch & !low_bits(32) | u64::from(value),
            FLAT_SCRATCH_HIGH => wave.flat_scratch = wave.flat_scratch & low_bits(32) | u64::from(value) << 32,
            _ => {}
        }
        if id == MODE && has_banks {
            wave.indexing = ((value >> BANKS) as u8).rotate_right(2).into();
        }
    })
}
