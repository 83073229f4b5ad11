//! Matrix instructions: MFMA, WMMA and their sparse and scaled forms.
//!
//! Products are summed in `f64` and rounded once. Hardware rounds more often, in an order that is not documented.

use super::minifloat::exponent_scale;
use super::operand::{Destination, Place, Resolved, Rest, Value};
use super::{Action, in_registers};
use crate::arithmetic::format::{Format, low_bits, sign_extend};
use crate::wave::Wave;

/// The formats that the `f8f6f4` instructions choose among.
const SELECTABLE: [Format; 5] = [Format::FP8, Format::BF8, Format::FP6, Format::BF6, Format::FP4];

#[derive(Debug, Clone, Copy)]
enum Element {
    Float(Format),
    /// A float of which only the top 19 bits count.
    Truncated,
    Integer {
        bits: u32,
        signed: bool,
    },
}

impl Element {
    /// `select` is the instruction's format field for this operand, and `signed` its sign bit.
    fn named(name: &str, fnuz: bool, select: u8, signed: bool) -> Option<Self> {
        Some(match name {
            "f8f6f4" => Self::Float(*SELECTABLE.get(usize::from(select))?),
            "xf32" => Self::Truncated,
            "i32" => Self::Integer { bits: 32, signed: true },
            "i8" => Self::Integer { bits: 8, signed: true },
            "iu8" => Self::Integer { bits: 8, signed },
            "iu4" => Self::Integer { bits: 4, signed },
            _ => Self::Float(Format::named(name, fnuz)?),
        })
    }

    fn bits(self) -> usize {
        match self {
            Self::Float(format) => format.bits() as usize,
            Self::Truncated => 32,
            Self::Integer { bits, .. } => bits as usize,
        }
    }

    fn read(self, from: Value, wave: &Wave, lane: usize, first_bit: usize) -> f64 {
        let first_bit = if let Place::Vector(_) = from.place { first_bit } else { 0 };
        let bits = from.field(wave, lane, first_bit as u32, self.bits() as u32);
        match self {
            Self::Float(format) => format.decode(bits),
            Self::Truncated => Format::F32.decode(bits & !low_bits(13)),
            Self::Integer { bits: width, signed: true } => sign_extend(bits, width) as f64,
            Self::Integer { .. } => bits as f64,
        }
    }
}

/// How the lanes hold a matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Family {
    Mfma,
    /// Each group of 16 lanes has its own copy of A and B.
    Replicated,
    Wmma,
}

#[derive(Debug, Clone, Copy)]
struct Shape {
    family: Family,
    m: usize,
    n: usize,
    k: usize,
    blocks: usize,
    lanes: usize,
}

/// Where a block's scale is, and its format.
#[derive(Debug, Clone, Copy)]
struct Scales {
    value: Value,
    select: usize,
    format: Option<Format>,
    block: usize,
}

/// A or B. Its lines are the rows of A or the columns of B, over all blocks.
struct Factor {
    value: Value,
    element: Element,
    lines: usize,
    /// The lane and item of each stored element, line by line.
    places: Vec<(u8, u8)>,
    /// Whether even and odd items are negated.
    negated: [bool; 2],
    scales: Option<Scales>,
}

impl Factor {
    /// The lanes that share a line hold `run` elements each in turn, or else all their share at once.
    fn lay_out(shape: Shape, lines: usize, depth: usize, bits: usize, run: Option<usize>) -> Vec<(u8, u8)> {
        let width = if shape.family == Family::Wmma { 16 } else { lines };
        let sharers = (shape.lanes / width).min((depth * bits / 32).max(1));
        let run = run.unwrap_or(depth / sharers);
        let place = |line: usize, k: usize| {
            let item = k / (run * sharers) * run + k % run + line / width * depth / sharers;
            ((line % width + width * (k / run % sharers)) as u8, item as u8)
        };
        (0..lines).flat_map(|line| (0..depth).map(move |k| place(line, k))).collect()
    }

    fn read(&self, wave: &Wave, shape: Shape) -> Vec<f64> {
        let element = |&(lane, item): &(u8, u8)| {
            let value = self.element.read(self.value, wave, lane.into(), usize::from(item) * self.element.bits());
            if self.negated[usize::from(item & 1)] { -value } else { value }
        };
        let mut values: Vec<f64> = self.places.iter().map(element).collect();
        let Some(scales) = self.scales else { return values };
        for (index, run) in values.chunks_mut(scales.block).enumerate() {
            let (line, block) = (index * scales.block / shape.k, index % (shape.k / scales.block));
            let (lane, byte) = match shape.family {
                Family::Mfma => (line + self.lines * block, scales.select),
                _ => ((line + 16 * scales.select) % 32, block),
            };
            let bits = match (scales.value.place, shape.family) {
                (Place::Vector(_), _) => scales.value.field(wave, lane, 8 * byte as u32, 8),
                (_, Family::Mfma) => scales.value.field(wave, 0, 23, 8),
                (Place::Constant(0), _) => 127,
                _ => scales.value.field(wave, 0, 0, 8),
            };
            let scale = scales.format.map_or(exponent_scale(bits), |format| format.decode(bits));
            run.iter_mut().for_each(|value| *value *= scale);
        }
        values
    }

    /// Spreads two stored elements over each four, where the two-bit indexes in their lane say.
    fn expand(&self, stored: &[f64], indexes: Value, first_bit: u32, wave: &Wave) -> Vec<f64> {
        let mut dense = vec![0.0; 2 * stored.len()];
        for (at, (&value, &(lane, item))) in stored.iter().zip(&self.places).enumerate() {
            dense[at / 2 * 4 + indexes.field(wave, lane.into(), first_bit + 2 * u32::from(item), 2) as usize] += value;
        }
        dense
    }
}

/// The lines of A and B whose product is item `item` of lane `lane`.
fn result_lines(shape: Shape, lane: usize, item: usize, bits: usize) -> (usize, usize) {
    let Shape { m, n, lanes, .. } = shape;
    let (group, column) = (lane / n, lane % n);
    match shape.family {
        Family::Replicated => (16 * group + item * (lanes / 16) + group, lane),
        Family::Wmma => (16 * (item / 8) + 8 * (group & 1) + 4 * (group >> 1) + item % 8, column),
        Family::Mfma => {
            let height = if bits == 64 { 1 } else { 4 };
            let groups = (lanes / n).min(m / height);
            let (stacks, stack) = (m / (height * groups), item / height);
            let block = stack / stacks * (lanes / n / groups) + group / groups;
            (block * m + (stack % stacks * groups + group % groups) * height + item % height, block * n + column)
        }
    }
}

/// Applies MFMA's broadcasts to the lanes that A and B are read from.
fn broadcast(inst: &Resolved, a: &mut Factor, b: &mut Factor) {
    let (size, mods) = (64 >> inst.mods.cbsz().min(4), &inst.mods);
    a.places.iter_mut().for_each(|(lane, _)| *lane = (*lane % size).wrapping_add(size.wrapping_mul(mods.abid())) % 64);
    for (lane, _) in &mut b.places {
        *lane = match mods.blgp() {
            0 => *lane,
            half @ (1 | 2) => *lane % 32 + 32 * (half - 1),
            3 => (*lane + 16) % 64,
            quarter => *lane % 16 + 16 * (quarter % 4),
        };
    }
}

struct Name<'a> {
    result: &'a str,
    /// That of C, where it differs.
    addend: &'a str,
    size: [usize; 3],
    factors: [&'a str; 2],
}

impl<'a> Name<'a> {
    /// From `v_mfma_f32_32x32x4_2b_f16`, `v_wmma_f32_16x16x16_fp8_bf8` and the like.
    fn parse(name: &'a str) -> Option<Self> {
        let parts: Vec<&str> = name.split('_').collect();
        let at = parts.iter().position(|part| part.matches('x').count() == 2)?;
        let (size, glued) = parts[at].split_at(parts[at].find(['f', 'b', 'i']).unwrap_or(parts[at].len()));
        let size: Vec<usize> = size.split('x').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let is_type = |part: &&str| part.starts_with(char::is_alphabetic);
        let types: Vec<&str> = [glued].iter().chain(&parts[at + 1..]).copied().filter(is_type).collect();
        let (result, addend) =
            if parts[at - 1] == "bf16f32" { ("bf16", "f32") } else { (parts[at - 1], parts[at - 1]) };
        Some(Self { result, addend, size: size.try_into().ok()?, factors: [types.first()?, types.last()?] })
    }
}

fn factor(inst: &Resolved, shape: Shape, name: &str, index: usize, sparse: bool) -> Option<Factor> {
    let mods = &inst.mods;
    let has = |mask: u8| mask >> index & 1 != 0;
    let element = Element::named(name, inst.traits.fnuz, [mods.cbsz(), mods.blgp()][index], has(mods.neg))?;
    let (bits, lines) = (element.bits(), shape.blocks * [shape.m, shape.n][index]);
    let depth = if sparse && index == 0 { shape.k / 2 } else { shape.k };
    // The order along K matters only where the two factors, or a factor and its scales, are laid out differently.
    let share = depth * lines / shape.lanes * bits;
    let run = match shape.family {
        _ if name == "f8f6f4" || name == "f4" => Some(128usize.div_ceil(bits).next_power_of_two()),
        Family::Mfma if sparse && share > 128 => Some(128 / bits),
        _ => None,
    };
    let negated = match element {
        Element::Float(Format::F64) if shape.family == Family::Mfma => [has(mods.blgp() | mods.neg); 2],
        Element::Float(_) if bits == 16 => [has(mods.neg), has(mods.neg_hi)],
        Element::Float(_) => [has(mods.neg); 2],
        _ => [false; 2],
    };
    let scales = inst.name.contains("_scale").then(|| Scales {
        value: inst.source(3 + index),
        select: usize::from(mods.scale_sel() >> (2 * index) & 3),
        format: [None, Some(Format::E5M3), Some(Format::FP8), None]
            [usize::from(mods.scale_format() >> (2 * index) & 3)],
        block: if inst.name.contains("scale16") { 16 } else { 32 },
    });
    let places = Factor::lay_out(shape, lines, depth, bits, run);
    Some(Factor { value: inst.source(index), element, lines, places, negated, scales })
}

pub fn bind(inst: &Resolved) -> Option<Action> {
    let (name, mods, lanes) = (Name::parse(inst.name)?, inst.mods, usize::from(inst.isa.limits.wave_size));
    let [result, addend] = [name.result, name.addend].map(|name| Element::named(name, false, 0, true));
    let (result, addend, [m, n, k]) = (result?, addend?, name.size);
    let (family, blocks) = match inst.name.contains("mfma") {
        true => (Family::Mfma, usize::from(inst.def(0).dwords) * 32 * lanes / (m * n * result.bits())),
        false if inst.traits.split_counters => (Family::Wmma, 1),
        false => (Family::Replicated, lanes / 16),
    };
    let shape = Shape { family, m, n, k, blocks, lanes };
    let sparse = inst.name.starts_with("v_s");
    let (mut a, mut b) =
        (factor(inst, shape, name.factors[0], 0, sparse)?, factor(inst, shape, name.factors[1], 1, sparse)?);
    if family == Family::Mfma && !sparse && name.factors[0] != "f8f6f4" && result.bits() != 64 {
        broadcast(inst, &mut a, &mut b);
    }
    let index_bits = (2 * a.places.len() / lanes) as u32;
    let indexes =
        sparse.then(|| (inst.source(2), if mods.cbsz() == 0 { u32::from(mods.abid()) * index_bits } else { 0 }));
    let (sum, output) = (if sparse { inst.def(0) } else { inst.source(2) }, inst.def(0));
    let items = if family == Family::Replicated { m * n / lanes } else { blocks * m * n / lanes };
    // Where a 16-bit result takes a whole dword, `op_sel` says which half.
    let first_bit = move |item: usize, element: Element| match family {
        Family::Replicated => 32 * item + if element.bits() == 16 && mods.op_sel & 12 != 0 { 16 } else { 0 },
        _ => item * element.bits(),
    };
    let negates_sum = (mods.neg | if result.bits() == 64 { mods.blgp() } else { 0 }) & 4 != 0;
    in_registers(move |wave| {
        if family != Family::Mfma && wave.exec() == 0 {
            return;
        }
        let (mut rows, columns) = (a.read(wave, shape), b.read(wave, shape));
        if let Some((indexes, first_bit)) = indexes {
            rows = a.expand(&rows, indexes, first_bit, wave);
        }
        let element = |item: usize, lane: usize| {
            let (row, column) = result_lines(shape, lane, item, result.bits());
            let start = addend.read(sum, wave, lane, first_bit(item, addend));
            let start = if mods.neg_hi & 4 != 0 { start.abs() } else { start };
            let pairs = rows[row * k..][..k].iter().zip(&columns[column * k..][..k]);
            let start = if negates_sum { -start } else { start };
            match result {
                Element::Float(Format::F64) => pairs.fold(start, |sum, (a, b)| a.mul_add(*b, sum)).to_bits(),
                _ => encode(result, pairs.fold(start, |sum, (a, b)| sum + a * b), mods.clamp()),
            }
        };
        let values: Vec<u64> = (0..items)
            .flat_map(|item| (0..lanes).map(move |lane| (item, lane)))
            .map(|(item, lane)| element(item, lane))
            .collect();
        for (item, values) in values.chunks(lanes).enumerate() {
            let destination =
                Destination::new(output, first_bit(item, result) as u32, result.bits() as u32, Rest::Kept);
            values.iter().enumerate().for_each(|(lane, &value)| destination.write_lane(wave, lane, value));
        }
    })
}

fn encode(element: Element, value: f64, clamp: bool) -> u64 {
    match element {
        Element::Float(format) => format.nearest(value),
        _ if clamp => value as i32 as u64,
        _ => value as i64 as u64,
    }
}
