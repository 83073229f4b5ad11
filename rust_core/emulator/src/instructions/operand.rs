//! Operands, resolved to places in a wave.

use amdgpu_isa::{Flags, Inst, Isa, Modifiers, OpInfo, Operand, OperandInfo, Reg, RegClass, Role, Unit};

use crate::address_space::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::arithmetic::format::{low_bits, sign_extend};
use crate::memory::POISON;
use crate::processor::{Machine, Traits};
use crate::scoreboard::Span;
use crate::wave::{Column, DISCARD, MAX_LANES, Row, SCALAR_FILE, Wave, lanes_of};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Off,
    Constant(u64),
    Scalar(u16),
    Vector(u16),
}

#[derive(Debug, Clone, Copy)]
pub struct Value {
    pub place: Place,
    pub dwords: u8,
}

impl Value {
    pub const OFF: Self = Self { place: Place::Off, dwords: 0 };

    pub fn is_off(self) -> bool {
        self.place == Place::Off
    }

    /// Zero past the operand's end.
    #[inline]
    pub fn dword(self, wave: &Wave, index: usize, lane: usize) -> u32 {
        match self.place {
            Place::Constant(bits) if index < 2 => (bits >> (32 * index)) as u32,
            Place::Scalar(first) if index < self.dwords.into() => wave.scalar(first + index as u16),
            Place::Vector(first) if index < self.dwords.into() => wave.row(first + index as u16)[lane],
            _ => 0,
        }
    }

    #[inline]
    pub fn qword(self, wave: &Wave, lane: usize) -> u64 {
        u64::from(self.dword(wave, 0, lane)) | u64::from(self.dword(wave, 1, lane)) << 32
    }

    /// Up to 64 bits from anywhere in the operand.
    pub fn field(self, wave: &Wave, lane: usize, first: u32, bits: u32) -> u64 {
        let dword = |offset: u32| u128::from(self.dword(wave, (first / 32 + offset) as usize, lane)) << (32 * offset);
        let window = if first % 32 + bits <= 32 { dword(0) } else { dword(0) | dword(1) | dword(2) };
        (window >> (first % 32)) as u64 & low_bits(bits)
    }

    pub fn row(self, wave: &Wave, index: usize) -> Row {
        match self.place {
            Place::Vector(first) if index < self.dwords.into() => *wave.row(first + index as u16),
            _ => [self.dword(wave, index, 0); MAX_LANES],
        }
    }

    pub fn skip(self, dwords: u8) -> Self {
        let place = match self.place {
            Place::Constant(bits) => Place::Constant(bits.checked_shr(32 * u32::from(dwords)).unwrap_or(0)),
            Place::Scalar(first) => Place::Scalar(first + u16::from(dwords)),
            Place::Vector(first) => Place::Vector(first + u16::from(dwords)),
            Place::Off => Place::Off,
        };
        Self { place, dwords: self.dwords.saturating_sub(dwords) }
    }

    /// The operand `by` registers further on, unless that is past the first `count`.
    pub fn moved(self, by: u32, count: usize) -> Option<Self> {
        let fits = usize::from(self.register()) + usize::from(self.dwords) + by as usize <= count;
        match self.place {
            _ if by == 0 => Some(self),
            Place::Scalar(first) if fits => Some(Self { place: Place::Scalar(first + by as u16), ..self }),
            Place::Vector(first) if fits => Some(Self { place: Place::Vector(first + by as u16), ..self }),
            _ => None,
        }
    }

    /// The first register, for a result.
    pub fn register(self) -> u16 {
        match self.place {
            Place::Scalar(index) | Place::Vector(index) => index,
            _ => DISCARD,
        }
    }

    pub fn span(self) -> Span {
        let first = match self.place {
            Place::Scalar(index) => index,
            Place::Vector(index) => index + SCALAR_FILE as u16,
            _ => return 0..0,
        };
        first..first + u16::from(self.dwords)
    }
}

/// Moves values between lanes.
pub type Shuffle<'a> = &'a dyn Fn(&mut [u64]);

/// A field of an operand, with its sign modifiers.
#[derive(Debug, Clone, Copy)]
pub struct Source {
    pub value: Value,
    pub shift: u32,
    pub bits: u32,
    pub extends_sign: bool,
    /// `abs` clears bits, and then `neg` flips them.
    pub clear: u64,
    pub flip: u64,
}

impl Source {
    /// `bits` of `value`, from bit `first`.
    pub fn new(value: Value, first: u32, bits: u32) -> Self {
        Self { value: value.skip((first / 32) as u8), shift: first % 32, bits, extends_sign: false, clear: 0, flip: 0 }
    }

    pub fn with_sign(self, sign_bit: u64, abs: bool, neg: bool) -> Self {
        Self { clear: if abs { sign_bit } else { 0 }, flip: if neg { sign_bit } else { 0 }, ..self }
    }

    #[inline]
    fn select(&self, raw: u64) -> u64 {
        let field = raw >> self.shift & low_bits(self.bits);
        let extended = if self.extends_sign { sign_extend(field, self.bits) as u64 } else { field };
        extended & !self.clear ^ self.flip
    }

    #[inline]
    pub fn read_lane(&self, wave: &Wave, lane: usize) -> u64 {
        self.select(self.value.qword(wave, lane))
    }

    /// `shuffle` sees the registers before any modifier does.
    pub fn read(&self, wave: &Wave, column: &mut [u64], shuffle: Option<Shuffle>) {
        let Place::Vector(first) = self.value.place else { return column.fill(self.read_lane(wave, 0)) };
        column.iter_mut().zip(wave.row(first)).for_each(|(value, &low)| *value = low.into());
        if self.bits > 32 && self.value.dwords > 1 {
            column.iter_mut().zip(wave.row(first + 1)).for_each(|(value, &high)| *value |= u64::from(high) << 32);
        }
        shuffle.inspect(|shuffle| shuffle(column));
        column.iter_mut().for_each(|value| *value = self.select(*value));
    }
}

/// What a narrow result does to the rest of its register.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Kept,
    Zero,
    Sign,
    Undefined,
}

#[derive(Debug, Clone, Copy)]
pub struct Destination {
    pub register: u16,
    pub shift: u32,
    pub bits: u32,
    pub rest: Rest,
}

impl Destination {
    /// `bits` of `value`, from bit `first`.
    pub fn new(value: Value, first: u32, bits: u32, rest: Rest) -> Self {
        Self { register: value.skip((first / 32) as u8).register(), shift: first % 32, bits, rest }
    }

    #[inline]
    pub fn write_lane(&self, wave: &mut Wave, lane: usize, value: u64) {
        if self.bits > 32 {
            wave.row_mut(self.register + 1)[lane] = (value >> 32) as u32;
        }
        let slot = &mut wave.row_mut(self.register)[lane];
        let field = (low_bits(self.bits) << self.shift) as u32;
        let rest = match self.rest {
            Rest::Kept => *slot,
            Rest::Zero => 0,
            Rest::Sign => (sign_extend(value, self.bits) << self.shift) as u32,
            Rest::Undefined => POISON,
        };
        *slot = rest & !field | (value << self.shift) as u32 & field;
    }

    pub fn write(&self, wave: &mut Wave, column: &Column, mask: u64) {
        lanes_of(mask).for_each(|lane| self.write_lane(wave, lane, column[lane]));
    }
}

/// How a wave moves the vector registers that instructions name.
pub struct Indexing;

impl Indexing {
    /// With this bit, the rest is M0's index and operand mask. Without it, two bank bits for each operand.
    pub const BY_M0: u32 = 1 << 16;
    const DESTINATION: usize = 3;

    fn offset(state: u32, slot: usize) -> u16 {
        match state & Self::BY_M0 {
            0 => (state >> (2 * slot) & 3) as u16 * 256,
            _ => (state >> (12 + slot) & 1) as u16 * (state & 0xff) as u16,
        }
    }

    /// The instruction with the registers that it reaches in `state`.
    pub fn apply(state: u32, info: &OpInfo, inst: &Inst) -> Inst {
        let mut moved = *inst;
        if state & Self::BY_M0 == 0 || info.unit.is_valu() {
            for (index, operand) in moved.operands_mut().iter_mut().enumerate() {
                if let Operand::Reg(reg @ Reg { class: RegClass::Vgpr, .. }) = operand {
                    reg.index += Self::slot(info, index).map_or(0, |slot| Self::offset(state, slot));
                }
            }
        }
        moved
    }

    /// The field of the encoding that an operand sits in: a source's number, or the destination.
    fn slot(info: &OpInfo, index: usize) -> Option<usize> {
        let operand = &info.operands[index];
        if let Some(tied) = operand.tied {
            return Self::slot(info, tied.into());
        }
        let Some(position) = index.checked_sub(info.defs.into()) else {
            return Some(if index == 0 { Self::DESTINATION } else { 0 });
        };
        match info.unit {
            Unit::Flat | Unit::Global | Unit::Scratch | Unit::Buffer if position == 0 => Some(0),
            Unit::Buffer => Some(Self::DESTINATION),
            Unit::Global if info.flags.contains(Flags::LDS_DMA) && info.name.contains("load") => {
                Some(Self::DESTINATION)
            }
            Unit::Flat | Unit::Global | Unit::Scratch => Some(1),
            _ => (position < 3).then_some(position),
        }
    }
}

/// Which half of its VGPR operand `index` is, if it is only one: `true` for the high one.
pub fn register_half(info: &OpInfo, inst: &Inst, index: usize) -> Option<bool> {
    let (operand, position) = (&info.operands[index], index.checked_sub(info.defs.into()));
    if inst.operands()[index].reg().is_none_or(Reg::is_scalar) {
        return None;
    }
    if info.unit.is_memory() {
        let is_narrow = info.access_bytes <= 2 && operand.role != Role::Address && !info.flags.contains(Flags::LDS_DMA);
        let moves_half = info.name.contains("d16") || info.name.contains("store");
        return (is_narrow && moves_half).then(|| info.name.contains("d16_hi"));
    }
    let bit = position.filter(|_| operand.tied.is_none()).unwrap_or(3);
    (info.flags.contains(Flags::TRUE16) && operand.ty.constant_bits() == 16).then_some(inst.mods.op_sel >> bit & 1 != 0)
}

/// An instruction whose operands have been found in the wave's registers.
pub struct Resolved<'a> {
    pub isa: &'a Isa,
    pub traits: &'a Traits,
    pub inst: &'a Inst,
    pub info: &'a OpInfo,
    pub mods: Modifiers,
    pub name: &'a str,
    values: Vec<Value>,
}

impl<'a> Resolved<'a> {
    pub fn new(machine: &'a Machine, inst: &'a Inst, indexing: u32) -> Result<Self, String> {
        let info = machine.isa.info(inst.opcode);
        let moved = Indexing::apply(indexing, info, inst);
        let resolve = |(index, operand): (usize, &Operand)| match *operand {
            Operand::Off => Ok(Value::OFF),
            Operand::Const(bits) | Operand::Literal(bits) => Ok(Value {
                place: Place::Constant(bits & low_bits(info.operands[index].ty.constant_bits())),
                dwords: 2,
            }),
            Operand::Reg(reg) => Ok(Value { place: locate(machine, reg)?, dwords: reg.dwords }),
        };
        let values = moved.operands().iter().enumerate().map(resolve).collect::<Result<_, String>>()?;
        Ok(Self { isa: machine.isa, traits: &machine.traits, inst, info, mods: inst.mods, name: &info.name, values })
    }

    /// The registers that it touches only one half of, where a load into the other half can be in flight.
    pub fn halves(&self) -> Vec<(u16, bool)> {
        // Before the counters were split, only a store could use one half while the other was being loaded.
        let is_store = self.info.unit.is_memory() && self.info.defs == 0;
        let is_apart = self.traits.split_counters || is_store && self.traits.d16_keeps_other_half;
        let half = |index| register_half(self.info, self.inst, index).filter(|_| is_apart);
        let touches_other = |place, high| {
            (0..self.values.len()).any(|index| self.values[index].span().contains(&place) && half(index) != Some(high))
        };
        let halves =
            self.values.iter().enumerate().filter_map(|(index, value)| Some((value.span().start, half(index)?)));
        halves.filter(|&(place, high)| !touches_other(place, high)).collect()
    }

    pub fn defs(&self) -> &[Value] {
        &self.values[..self.info.defs.into()]
    }

    pub fn def(&self, index: usize) -> Value {
        self.defs().get(index).copied().unwrap_or(Value::OFF)
    }

    pub fn source(&self, index: usize) -> Value {
        self.values.get(usize::from(self.info.defs) + index).copied().unwrap_or(Value::OFF)
    }

    pub fn uses(&self) -> impl Iterator<Item = (Value, &'a OperandInfo)> {
        self.values.iter().copied().zip(&self.info.operands).skip(self.info.defs.into())
    }

    pub fn use_with(&self, role: Role) -> Value {
        self.uses().find(|(_, info)| info.role == role).map_or(Value::OFF, |(value, _)| value)
    }

    /// The 16-bit field of a SOPP or SOPK instruction.
    pub fn immediate(&self) -> u16 {
        let fields = self.uses().filter(|(_, info)| info.kinds.contains(amdgpu_isa::Kinds::IMMEDIATE));
        fields
            .filter_map(|(value, _)| if let Place::Constant(bits) = value.place { Some(bits as u16) } else { None })
            .last()
            .unwrap_or(0)
    }
}

fn locate(machine: &Machine, reg: Reg) -> Result<Place, String> {
    let files = &machine.registers;
    let within = |letter: char, count: u16| match reg.end() <= count {
        true => Ok(reg.index),
        false => Err(format!("{letter}{} is past the {count} that the kernel's descriptor declares", reg.end() - 1)),
    };
    Ok(match (reg.class, reg.index) {
        (RegClass::Vgpr, _) => Place::Vector(within('v', files.vgprs)?),
        (RegClass::Agpr, _) => Place::Vector(files.vgprs + within('a', files.agprs)?),
        (_, Reg::SHARED_BASE) => Place::Constant(SHARED_APERTURE),
        (_, Reg::SHARED_LIMIT) => Place::Constant(SHARED_APERTURE | low_bits(32)),
        (_, Reg::PRIVATE_BASE) => Place::Constant(PRIVATE_APERTURE),
        (_, Reg::PRIVATE_LIMIT) => Place::Constant(PRIVATE_APERTURE | low_bits(32)),
        (_, index) if index < machine.isa.limits.sgprs => Place::Scalar(within('s', files.sgprs)?),
        (_, index) => Place::Scalar(index),
    })
}
