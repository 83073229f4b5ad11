//! Conversions to and from floats of 8, 6 and 4 bits, and those that scale or round stochastically.

use amdgpu_isa::{Field, Form};

use super::operand::{Destination, Resolved, Rest, Source, Value};
use super::{Action, in_registers, vector};
use crate::arithmetic::Mode;
use crate::arithmetic::format::{Format, Round, low_bits, power_of_two};
use crate::wave::{Wave, lanes_of};

/// An E8M0 scale.
pub fn exponent_scale(byte: u64) -> f64 {
    if byte == 0xff { f64::NAN } else { power_of_two(byte as i32 - 127) }
}

#[derive(Clone, Copy)]
enum Scale {
    None,
    /// The exponent of a float in the lane.
    Exponent(Value),
    /// A byte in one half of the wave: its first lane, and the byte for each half that reads it.
    Block(Value, usize, [u32; 2]),
}

impl Scale {
    fn block(inst: &Resolved, from: Format) -> Option<Self> {
        let select = u32::from(inst.mods.scale_sel());
        let bytes = match (from.bits(), select >> 1) {
            (8, byte @ 0..4) => [[0, 2, 1, 3][byte as usize]; 2],
            (8, _) if select == 8 => [0, 1],
            (4 | 6, pair @ 0..4) => [[0, 1], [2, 3], [0, 2], [1, 3]][pair as usize],
            _ => return None,
        };
        Some(Self::Block(inst.source(1), 16 * (select as usize & 1), bytes))
    }

    fn read(self, wave: &Wave, lane: usize) -> f64 {
        match self {
            Self::None => 1.0,
            Self::Exponent(value) => exponent_scale(value.field(wave, lane, 23, 8)),
            Self::Block(value, first, bytes) => {
                exponent_scale(value.field(wave, first + lane % 16, 8 * bytes[lane / 16 % 2], 8))
            }
        }
    }
}

/// The first bit of `bits` of data in a register. `op_sel` has two bits for the source, then two for the result.
fn position(inst: &Resolved, bits: u32, is_result: bool) -> u32 {
    let op_sel = u32::from(inst.mods.op_sel);
    match bits {
        32.. => 0,
        _ if inst.inst.form == Form::Sdwa => {
            vector::sdwa_field(if is_result { inst.mods.dst_sel() } else { inst.mods.src0_sel() }).0
        }
        8 if inst.info.accepts(Field::ByteSel) => 8 * u32::from(inst.mods.byte_sel()),
        8 => 8 * (op_sel >> if is_result { 2 } else { 0 } & 3),
        _ => 16 * (op_sel >> if is_result { 3 } else { 0 } & 1),
    }
}

/// Adds random bits below the last place that `to` keeps, so that truncation rounds stochastically.
fn dithered(value: f64, random: u32, to: Format) -> f64 {
    let dropped = 23 - u32::from(to.mantissa_bits);
    let noise =
        if to.bits() == 16 { u64::from(random) & low_bits(dropped) } else { u64::from(random >> (32 - dropped)) };
    if value.is_normal() { f64::from_bits(value.to_bits() + (noise << 29)) } else { value }
}

pub fn bind(inst: &Resolved) -> Option<Action> {
    let parts: Vec<&str> = inst.name.strip_prefix("v_cvt_")?.split('_').collect();
    let [options @ .., to, from] = parts.as_slice() else { return None };
    let unsigned_scale = |name: &str| (name == "fp8" && inst.mods.clamp()).then_some(Format::E5M3);
    let format = |name| unsigned_scale(name).or(Format::named(name, inst.traits.fnuz));
    let (to, from, stochastic) = (format(to)?, format(from)?, options.contains(&"sr"));
    let width = |format: Format| if format == Format::E5M3 { 8 } else { format.bits() };
    let (to_bits, from_bits) = (width(to), width(from));
    if (to_bits.min(from_bits) > 8 && !stochastic) || inst.inst.form.is_dpp() {
        return None;
    }
    let count: u32 = match options.last().and_then(|last| last.split_once("pk")) {
        Some(("2x", _)) => 32,
        Some((_, digits)) => digits.parse().unwrap_or(2),
        None => 1,
    };

    // Elements come from the first source, or from two in turn.
    let sources = if count * from_bits > 32 * u32::from(inst.info.use_operands()[0].dwords) { 2 } else { 1 };
    let first = position(inst, count * from_bits, false);
    let element = |index: u32| {
        let which = (index % sources) as usize;
        let sign = if from_bits >= 16 { 1 << (from_bits - 1) } else { 0 };
        let source = Source::new(inst.source(which), first + index / sources * from_bits, from_bits);
        source.with_sign(sign, inst.mods.abs >> which & 1 != 0, inst.mods.neg >> which & 1 != 0)
    };
    let elements: Vec<Source> = (0..count).map(element).collect();
    let random = inst.source(sources as usize);
    let scale = match options.first() {
        Some(&"scalef32") => Scale::Exponent(inst.source(sources as usize + usize::from(stochastic))),
        Some(&"scale") => Scale::block(inst, from)?,
        _ => Scale::None,
    };
    let (total, start) = (count * to_bits, position(inst, count * to_bits, true));
    let result = |dword: u32| Destination::new(inst.def(0), start + 32 * dword, total.min(32), Rest::Kept);
    let results: Vec<Destination> = (0..total.div_ceil(32)).map(result).collect();
    in_registers(move |wave| {
        let saturate = wave.mode.0 & Mode::FP16_OVERFLOW != 0 && to_bits <= 16;
        let convert = |lane: usize| {
            let (scale_by, mut dwords) = (scale.read(wave, lane), [0u32; 33]);
            let mut seed = random.dword(wave, 0, lane);
            for (index, element) in elements.iter().enumerate() {
                let mut value = from.decode(element.read_lane(wave, lane));
                value = if to_bits < from_bits { value / scale_by } else { value * scale_by };
                if saturate && to_bits <= 8 && matches!(scale, Scale::None) {
                    value = value.clamp(f64::MIN, f64::MAX);
                }
                let nearest = to.encode(value, Round::NearestEven, saturate);
                let bits = match stochastic && to.decode(nearest).is_finite() {
                    true => to.encode(dithered(value, seed, to), Round::TowardZero, saturate),
                    false => nearest,
                };
                // Each element takes the next number of `v_prng_b32`, or the next 16 bits for a 16-bit result.
                seed = if to_bits == 16 { seed >> 16 } else { (seed << 1) ^ ((seed >> 31) * 197) };
                let at = index * to_bits as usize;
                let placed = (bits & low_bits(to_bits)) << (at % 32);
                dwords[at / 32] |= placed as u32;
                dwords[at / 32 + 1] |= (placed >> 32) as u32;
            }
            (lane, dwords)
        };
        for (lane, dwords) in lanes_of(wave.exec()).map(convert).collect::<Vec<_>>() {
            results.iter().zip(dwords).for_each(|(result, dword)| result.write_lane(wave, lane, dword.into()));
        }
    })
}
