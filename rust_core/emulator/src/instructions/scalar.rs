//! Scalar ALU instructions, and vector ones with a scalar result.

use amdgpu_isa::{Implicit, Kinds, Reg};

use super::operand::{Resolved, Source, Value};
use super::{Action, action, in_registers};
use crate::arithmetic::Meaning;
use crate::wave::{Wave, fault};

fn write(wave: &mut Wave, to: Value, bits: u64) {
    if to.dwords == 2 { wave.set_pair(to.register(), bits) } else { wave.set_scalar(to.register(), bits as u32) }
}

pub fn bind(inst: &Resolved) -> Option<Action> {
    let name = inst.name.strip_prefix("s_")?;
    if name.starts_with("movrel") {
        return relative_move(inst);
    }
    if name.contains("exec_") {
        return with_exec(inst, name);
    }
    // The scalar form packs the offset and the width into one operand.
    let meaning =
        if name.starts_with("bfe_") { Meaning::named(&format!("packed_{name}")) } else { Meaning::named(name) };
    compute(inst, meaning?)
}

pub fn compute(inst: &Resolved, meaning: Meaning) -> Option<Action> {
    let source = |(index, (value, info)): (usize, (Value, &amdgpu_isa::OperandInfo))| {
        let bits = meaning.sources[index].bits();
        if info.kinds == Kinds::IMMEDIATE && !inst.name.starts_with("s_fma") {
            return Source { extends_sign: inst.name.ends_with("_i32"), ..Source::new(value, 0, 16) };
        }
        Source::new(value, 0, bits).with_sign(
            1 << (bits - 1),
            inst.mods.abs >> index & 1 != 0,
            inst.mods.neg >> index & 1 != 0,
        )
    };
    let sources: Vec<Source> = inst.uses().take(3).enumerate().map(source).collect();
    let (result, writes_scc, has_ieee_mode) =
        (inst.def(0), inst.info.writes.contains(Implicit::SCC), inst.traits.ieee_mode);
    in_registers(move |wave| {
        let mut context = meaning.context(wave.mode, has_ieee_mode);
        context.flag = wave.scc();
        let mut operands = [0; 3];
        for ((operand, source), ty) in operands.iter_mut().zip(&sources).zip(meaning.sources) {
            *operand = source.read_lane(wave, 0);
            ty.widen(std::slice::from_mut(operand), meaning.flushes(ty, wave.mode));
        }
        let bits = meaning.apply(operands, &mut context);
        write(wave, result, bits);
        if writes_scc {
            wave.set_scc(context.flag);
        }
    })
}

/// `s_and_saveexec` and its family.
fn with_exec(inst: &Resolved, name: &str) -> Option<Action> {
    let meaning = Meaning::named(&name.replace("_saveexec", "").replace("_wrexec", ""))?;
    let exec = Value { place: super::operand::Place::Scalar(Reg::EXEC), dwords: (meaning.result.bits() / 32) as u8 };
    let (result, source, saves) = (inst.def(0), inst.source(0), name.contains("saveexec"));
    in_registers(move |wave| {
        let mut context = meaning.context(wave.mode, false);
        let old = exec.qword(wave, 0);
        let new = meaning.apply([source.qword(wave, 0), old, 0], &mut context);
        write(wave, exec, new);
        write(wave, result, if saves { old } else { new });
        wave.set_scc(context.flag);
    })
}

/// How far M0 moves the source and the destination of a `movrel` or `swaprel` instruction.
pub fn relative_offsets(name: &str) -> fn(u32) -> [u32; 2] {
    match &name[2..name.len() - "_b32".len()] {
        "movrels" => |m0| [m0, 0],
        "movreld" => |m0| [0, m0],
        "movrelsd" => |m0| [m0, m0],
        _ => |m0| [m0 & 0x3ff, m0 >> 16 & 0x3ff],
    }
}

fn relative_move(inst: &Resolved) -> Option<Action> {
    let (result, source, offsets, sgprs) =
        (inst.def(0), inst.source(0), relative_offsets(inst.name), inst.isa.limits.sgprs);
    action(move |wave, _| {
        let [from, to] = offsets(wave.scalar(Reg::M0));
        let moved = |value: Value, by| {
            value.moved(by, sgprs.into()).ok_or_else(|| fault(None, "M0 indexes past the last SGPR".into()))
        };
        let bits = moved(source, from)?.qword(wave, 0);
        write(wave, moved(result, to)?, bits);
        Ok(())
    })
}
