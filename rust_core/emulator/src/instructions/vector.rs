//! Vector ALU instructions that compute each lane from the same lane of their sources.

use amdgpu_isa::{Field, Flags, Form, Operand, Reg, Role, ValueType};

use super::cross_lane::Dpp;
use super::operand::{Destination, Place, Resolved, Rest, Shuffle, Source, Value};
use super::{Action, in_registers, rows, scalar};
use crate::arithmetic::format::Format;
use crate::arithmetic::{Meaning, Type};
use crate::wave::{Column, MAX_LANES, Wave, lanes_of};

const DESTINATION_BIT: usize = 3;

#[derive(Clone, Copy)]
pub struct Input {
    pub source: Source,
    /// The high half of a pair of 16-bit values that the meaning takes as one dword.
    pub high: Option<Source>,
    pub ty: Type,
}

/// A packed instruction has two parts; any other has one.
pub struct Part {
    pub inputs: Vec<Input>,
    pub result: Option<Destination>,
}

pub struct Lanewise {
    pub meaning: Meaning,
    pub parts: Vec<Part>,
    pub flags_in: Value,
    /// Scalar registers that take the lanes' flags.
    pub flags_out: Vec<u16>,
    pub dpp: Option<Dpp>,
    has_ieee_mode: bool,
}

fn bit(mask: u8, index: usize) -> bool {
    mask >> index & 1 != 0
}

pub fn bind(inst: &Resolved) -> Option<Action> {
    let name = inst.name.strip_prefix("v_")?;
    let (name, packed) = name.strip_prefix("pk_").map_or((name, false), |rest| (rest, true));
    let mix = name.split_once("_mix");
    let mut meaning = match mix {
        Some((stem, _)) => Meaning::named(&format!("{stem}_f32"))?,
        None => Meaning::named(name.strip_prefix("s_").unwrap_or(name))?,
    };
    let mods = &inst.mods;
    (meaning.clamp, meaning.omod) = (mods.clamp(), mods.omod());
    if name.starts_with("s_") {
        return scalar::compute(inst, meaning);
    }
    if name.starts_with("bitop3") {
        meaning.immediate = mods.bitop3();
    } else if name.contains("_iu") {
        meaning.immediate = mods.neg;
    }
    let parts = match mix {
        Some((_, suffix)) => vec![mixed_part(inst, suffix, &mut meaning)],
        None if name == "mov_b32" && packed => (0..2).map(|half| moved_part(inst, half)).collect(),
        None if packed => (0..2).map(|half| packed_part(inst, &meaning, half)).collect(),
        None => vec![plain_part(inst, &meaning)],
    };
    let masks = inst.defs().iter().zip(&inst.info.operands).filter(|(_, info)| info.role == Role::LaneMask);
    let mut flags_out: Vec<u16> =
        masks.filter(|(value, _)| !value.is_off()).map(|(value, _)| value.register()).collect();
    flags_out.extend(name.starts_with("cmpx_").then_some(Reg::EXEC));
    let flags_in = match name.starts_with("div_fmas") {
        true => Value { place: Place::Scalar(Reg::VCC), dwords: 2 },
        false => inst.use_with(Role::LaneMask),
    };
    let dpp = if inst.inst.form.is_dpp() { Some(Dpp::new(inst)?) } else { None };
    let lanewise = Lanewise { meaning, parts, flags_in, flags_out, dpp, has_ieee_mode: inst.traits.ieee_mode };
    let is_pair_of_qwords = packed && lanewise.meaning.result.bits() == 64;
    match rows::Rows::new(name, &lanewise).filter(|_| !is_pair_of_qwords) {
        Some(rows) if !rows.is_float => in_registers(move |wave| rows.run(wave)),
        Some(rows) => {
            in_registers(move |wave| if wave.mode.is_plain_f32() { rows.run(wave) } else { lanewise.run(wave) })
        }
        None => in_registers(move |wave| lanewise.run(wave)),
    }
}

/// The data operands, each with its number and whether it is tied to the result.
fn data<'a>(inst: &'a Resolved) -> impl Iterator<Item = (usize, Value, bool)> + 'a {
    let data = inst.uses().filter(|(_, info)| info.role != Role::LaneMask).take(3);
    data.enumerate().map(|(index, (value, info))| (index, value, info.tied.is_some()))
}

/// The first bit and the width that an SDWA selector names.
pub fn sdwa_field(selector: u8) -> (u32, u32) {
    match u32::from(selector) {
        byte @ 0..4 => (8 * byte, 8),
        word @ 4..6 => (16 * (word - 4), 16),
        _ => (0, 32),
    }
}

/// Source `index`, as wide as `bits`, with `op_sel` or SDWA and the sign modifiers applied.
pub fn selected(inst: &Resolved, index: usize, bits: u32) -> Source {
    let (mods, value) = (&inst.mods, inst.source(index));
    let tied = inst.info.use_operands().get(index).is_some_and(|info| info.tied.is_some());
    let source = if inst.inst.form == Form::Sdwa && index < 2 {
        let (first, width) = sdwa_field([mods.src0_sel(), mods.src1_sel()][index]);
        Source { extends_sign: bit(mods.sext(), index), ..Source::new(value, first, width) }
    } else {
        let high = bits <= 16 && bit(mods.op_sel, if tied { DESTINATION_BIT } else { index });
        Source::new(value, if high { 16 } else { 0 }, bits)
    };
    source.with_sign(1 << (bits - 1), bit(mods.abs, index), bit(mods.neg, index))
}

/// Where a result of `bits` goes.
pub fn destination(inst: &Resolved, bits: u32) -> Destination {
    let (mods, result) = (&inst.mods, inst.def(0));
    if inst.inst.form == Form::Sdwa && bits <= 32 {
        let (first, width) = sdwa_field(mods.dst_sel());
        let rest = [Rest::Zero, Rest::Sign, Rest::Kept][usize::from(mods.dst_unused()).min(2)];
        return Destination::new(result, first, width, rest);
    }
    if bits > 16 {
        return Destination::new(result, 0, bits.max(32), Rest::Zero);
    }
    let high = bit(mods.op_sel, DESTINATION_BIT);
    let rest = if high || !inst.traits.zeroes_high_half {
        Rest::Kept
    } else if ["v_mac_f16", "v_madak_f16", "v_madmk_f16"].contains(&inst.name) {
        Rest::Undefined
    } else if inst.info.accepts(Field::OpSel) && !inst.name.contains("legacy") {
        Rest::Kept
    } else {
        Rest::Zero
    };
    Destination::new(result, if high { 16 } else { 0 }, 16, rest)
}

fn plain_part(inst: &Resolved, meaning: &Meaning) -> Part {
    let is_dot = inst.name.starts_with("v_dot");
    let input = |(index, value, _): (usize, Value, bool)| {
        let ty = meaning.sources[index];
        let declared = inst.info.use_operands()[index].ty;
        if is_dot && matches!(declared, ValueType::PkF16 | ValueType::PkBf16 | ValueType::PkI16) {
            let [low, high] = [0, 1].map(|half| match inst.info.flags.contains(Flags::PACKED) {
                true => packed_source(inst, index, 16, half, declared.is_float()),
                false => Source::new(value, 16 * half, 16).with_sign(
                    0x8000,
                    bit(inst.mods.abs, index),
                    bit(inst.mods.neg, index),
                ),
            });
            return Input { source: low, high: Some(high), ty };
        }
        let source =
            if is_dot && ty.format().is_none() { Source::new(value, 0, 32) } else { selected(inst, index, ty.bits()) };
        Input { source, high: None, ty }
    };
    let result = (meaning.result.bits() > 1).then(|| destination(inst, meaning.result.bits()));
    Part { inputs: data(inst).map(input).collect(), result }
}

fn packed_source(inst: &Resolved, index: usize, bits: u32, half: u32, is_float: bool) -> Source {
    let (mods, value) = (&inst.mods, inst.source(index));
    let (selects, negates) = if half == 0 { (mods.op_sel, mods.neg) } else { (mods.op_sel_hi, mods.neg_hi) };
    let splat = !matches!(value.place, Place::Vector(_)) && bits >= 32 && inst.traits.splats_packed_scalars;
    let first = if bit(selects, index) && !splat { bits } else { 0 };
    Source::new(value, first, bits).with_sign(1 << (bits - 1), false, is_float && bit(negates, index))
}

fn packed_part(inst: &Resolved, meaning: &Meaning, half: u32) -> Part {
    let bits = meaning.result.bits();
    let input = |(index, _, _): (usize, Value, bool)| {
        let ty = meaning.sources[index];
        // The counts of a packed 64-bit shift are dwords.
        let bits = if bits == 64 { ty.bits() } else { bits };
        Input { source: packed_source(inst, index, bits, half, ty.format().is_some()), high: None, ty }
    };
    let result = Destination::new(inst.def(0), half * bits, bits, Rest::Kept);
    Part { inputs: data(inst).map(input).collect(), result: Some(result) }
}

/// `v_pk_mov_b32` takes each half from another source.
fn moved_part(inst: &Resolved, half: u32) -> Part {
    let source = packed_source(inst, half as usize, 32, 0, false);
    let result = Destination::new(inst.def(0), 32 * half, 32, Rest::Kept);
    Part { inputs: vec![Input { source, high: None, ty: Type::Unsigned(32) }], result: Some(result) }
}

/// `suffix` is what follows `mix`: `_f32`, `lo_f16` and so on.
fn mixed_part(inst: &Resolved, suffix: &str, meaning: &mut Meaning) -> Part {
    let narrow = Type::Float(if suffix.ends_with("bf16") { Format::BF16 } else { Format::F16 });
    let input = |(index, _, _): (usize, Value, bool)| {
        let ty = if bit(inst.mods.op_sel_hi, index) { narrow } else { Type::Float(Format::F32) };
        let mut source = selected(inst, index, ty.bits());
        // The tables give an inline float as an `f32`, but it takes the type that `op_sel_hi` chooses.
        if let (Operand::Const(bits @ 0x3000_0000..0xd000_0000), Type::Float(Format::F16)) =
            (inst.inst.operands()[1 + index], ty)
        {
            source.value.place = Place::Constant(Format::F16.nearest(Format::F32.decode(bits)));
        }
        Input { source, high: None, ty }
    };
    if !suffix.starts_with('_') {
        meaning.narrow_result_to(narrow);
    }
    let first = if suffix.starts_with("hi") { 16 } else { 0 };
    let result = Destination::new(inst.def(0), first, meaning.result.bits(), Rest::Kept);
    Part { inputs: data(inst).map(input).collect(), result: Some(result) }
}

impl Lanewise {
    pub fn run(&self, wave: &mut Wave) {
        let exec = wave.exec();
        let active = self.dpp.as_ref().map_or(exec, |dpp| dpp.active(exec));
        let flags_in = self.flags_in.qword(wave, 0);
        let mut context = self.meaning.context(wave.mode, self.has_ieee_mode);
        let mut results: [Column; 2] = [[0; MAX_LANES]; 2];
        let mut columns: [Column; 3] = [[0; MAX_LANES]; 3];
        let mut flags = 0;
        for (part, results) in self.parts.iter().zip(&mut results) {
            for (index, (input, column)) in part.inputs.iter().zip(&mut columns).enumerate() {
                self.read(input, index == 0, wave, &mut column[..wave.lanes]);
            }
            for lane in lanes_of(active) {
                context.flag = flags_in >> lane & 1 != 0;
                results[lane] =
                    self.meaning.apply([columns[0][lane], columns[1][lane], columns[2][lane]], &mut context);
                flags |= u64::from(context.flag) << lane;
            }
        }
        for (part, results) in self.parts.iter().zip(&results) {
            part.result.inspect(|result| result.write(wave, results, active));
        }
        self.flags_out.iter().for_each(|&register| wave.set_mask(register, flags));
    }

    fn read(&self, input: &Input, is_first: bool, wave: &Wave, column: &mut [u64]) {
        let shuffle =
            self.dpp.as_ref().filter(|_| is_first).map(|dpp| |column: &mut [u64]| dpp.shuffle(column, wave.exec()));
        let shuffle = shuffle.as_ref().map(|shuffle| shuffle as Shuffle);
        input.source.read(wave, column, shuffle);
        if let Some(source) = &input.high {
            let mut high = [0; MAX_LANES];
            source.read(wave, &mut high[..wave.lanes], shuffle);
            column.iter_mut().zip(high).for_each(|(low, high)| *low |= high << 16);
        }
        input.ty.widen(column, self.meaning.flushes(input.ty, wave.mode));
    }
}
