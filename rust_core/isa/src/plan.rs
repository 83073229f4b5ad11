//! What an encoding does with the usual operands, worked out once so that packing them takes no decisions.
//!
//! A plan only ever says "this fits, here". All else goes to the general code, which also explains a misfit.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use crate::constant::ZERO;
use crate::description::Encoding;
use crate::layout::{BANK, Coding, FIRST_VECTOR, LITERAL, Layout, Slot};
use crate::{Field, Flags, Form, Implicit, Inst, Isa, Kinds, MAX_OPERANDS, OpInfo, Opcode, Operand, OperandInfo};
use crate::{Reg, RegClass};

/// The codes of the scalar registers that can be written are below this.
const SCALAR_CODES: u16 = 128;

// A register's entry has its code, and bits for the tuples of one to eight dwords that can start there.
const CODE: u32 = (1 << 9) - 1;
const WIDEST: u8 = 8;
const ONE_SGPR: u32 = CODE + 1;
const ONE_VGPR: u32 = ONE_SGPR << WIDEST;
const MASK_VCC: u32 = ONE_VGPR << WIDEST;

/// The field of one operand, if that is in the first 64 bits.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    /// The bits of a register's entry that say that it fits, and those of its code that are kept.
    select: u32,
    /// Zero where the width is variable.
    dwords: u8,
    rotation: u8,
    /// One for a source, which takes a place on the constant bus if it is scalar.
    pub is_read: u8,
    /// A constant of fewer bits than this is added to `zero`.
    constant_bits: u8,
    zero: u8,
    /// One more than the operand that it must equal, or zero.
    tied: u8,
    off: Option<u8>,
}

impl Place {
    fn new(slot: &Slot, operand: &OperandInfo, is_read: bool, mask_dwords: u8) -> Place {
        let nowhere = Place { is_read: is_read.into(), ..Place::default() };
        let (kept, shift) = match slot.coding {
            Coding::Vcc => return Place { select: MASK_VCC, dwords: mask_dwords, ..nowhere },
            Coding::Absent => return Place { off: Some(0), ..nowhere },
            Coding::Tied if !slot.packs_half => return Place { tied: operand.tied.unwrap_or(0) + 1, ..nowhere },
            _ if slot.first + slot.width > 64 => return nowhere,
            Coding::Immediate => return Place { rotation: slot.first, constant_bits: slot.width + 1, ..nowhere },
            Coding::Source => (CODE >> slot.shift << slot.shift, slot.shift),
            Coding::Vector => (u32::from(FIRST_VECTOR - 1), 0),
            _ => return nowhere,
        };
        let takes = |kind, last: u16| slot.kinds.contains(kind) && (u32::from(last) & kept) >> shift >> slot.width == 0;
        let mut place = Place { rotation: slot.first.wrapping_sub(shift) % 64, ..nowhere };
        if takes(Kinds::OFF, slot.off) && !operand.variable {
            place.off = u8::try_from(u32::from(slot.off) & kept).ok();
        }
        if slot.flag.is_some() || slot.packs_half || operand.same_class_as.is_some() {
            return place;
        }
        if takes(Kinds::INLINE, LITERAL) && shift == 0 {
            (place.constant_bits, place.zero) = (7, ZERO as u8);
        }
        let widths = match operand.dwords {
            _ if operand.variable => 3,
            dwords @ 1..=WIDEST => 1 << (dwords - 1),
            _ => 0,
        };
        let kinds = u32::from(takes(Kinds::SGPR, SCALAR_CODES - 1)) * ONE_SGPR
            + u32::from(takes(Kinds::VGPR, FIRST_VECTOR + BANK - 1)) * ONE_VGPR;
        Place { select: (kinds * widths) | kept, dwords: if operand.variable { 0 } else { operand.dwords }, ..place }
    }

    /// The bits that an operand puts in the instruction, if it is a usual one that fits.
    #[inline(always)]
    pub fn bits(&self, isa: &Isa, inst: &Inst, index: usize, operand: &Operand) -> Option<u64> {
        let code = if let Operand::Reg(reg) = *operand {
            let entry = isa.planned.registers.get(4 * usize::from(reg.index) + reg.class as usize)? & self.select;
            let is_variable_vgpr = || {
                (self.dwords == 0 && matches!(reg.dwords, 1 | 2) && entry & ONE_VGPR << (reg.dwords - 1) != 0)
                    && reg.dwords == isa.operand_dwords(inst, index)
            };
            if !((entry > CODE) & (reg.dwords == self.dwords) & (reg.dwords != 0) || is_variable_vgpr()) {
                return None;
            }
            (entry & CODE).into()
        } else if let Operand::Const(value) = *operand {
            (value < 1 << self.constant_bits >> 1).then(|| value + u64::from(self.zero))?
        } else {
            self.off.filter(|_| *operand == Operand::Off)?.into()
        };
        Some(u64::rotate_left(code, self.rotation.into()))
    }

    /// Whether the operand takes no bits because it is the same as another.
    #[inline]
    pub fn is_tied(&self, inst: &Inst, operand: &Operand) -> bool {
        self.tied > 0 && operand.reg().is_some_and(|reg| inst.operands()[usize::from(self.tied - 1)].reg() == Some(reg))
    }
}

/// What all the short encodings of a row ask of its operands.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ShortDemands {
    pub vector_second_source: bool,
    /// An operand that must be VCC.
    pub vcc: Option<u8>,
}

/// A layout, for the rows of one shape.
#[derive(Clone, Debug)]
#[repr(C)] // Most instructions stop before the last places.
pub(crate) struct Plan {
    pub fixed: [u64; 2],
    /// The offsets that need no more than their bits put at `offset_bit`.
    pub least_offset: i32,
    pub greatest_offset: i32,
    pub offset_mask: u32,
    pub layout: u16,
    pub offset_bit: u8,
    pub opcode_bit: u8,
    pub words: u8,
    pub operands: u8,
    /// This many scalar sources and literals always fit.
    pub free_scalars: u8,
    pub places: [Place; MAX_OPERANDS],
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Plans {
    pub plans: Vec<Plan>,
    /// For each index in the first bank, four entries: one for each register class.
    registers: Vec<u32>,
    /// For each dual format, the rows of X and of Y, with a plan in place of each layout.
    pub halves: Vec<[Vec<(Opcode, Encoding)>; 2]>,
}

impl Isa {
    /// What encoding will read for an opcode, so that it can be fetched early.
    pub fn plans_of(&self, opcode: Opcode) -> impl Iterator<Item = &impl Sized> {
        let is_usual = |(form, _): &&(Form, Encoding)| matches!(form, Form::Full | Form::Short);
        let encodings = self.info(opcode).encodings.iter().filter(is_usual);
        encodings.map(|&(_, (plan, _))| &self.planned.plans[usize::from(plan)])
    }

    /// Puts a plan in place of each layout in the encodings of the rows.
    pub(crate) fn make_plans(&mut self) {
        let (mut plans, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut planned = |isa: &Isa, row: usize, (layout, number): Encoding| {
            let plan = *numbers.entry((isa.tables.rows[row].shape(), layout)).or_insert_with(|| {
                plans.push(isa.plan(&isa.rows[row], layout));
                plans.len() as u16 - 1
            });
            (plan, number)
        };
        for row in 0..self.rows.len() {
            for index in 0..self.rows[row].encodings.len() {
                self.rows[row].encodings[index].1 = planned(self, row, self.rows[row].encodings[index].1);
            }
        }
        let mut half = |rows: &[(Opcode, Encoding)]| {
            rows.iter().map(|&(opcode, encoding)| (opcode, planned(self, opcode.index(), encoding))).collect()
        };
        let halves = self.tables.duals.iter().map(|format| [half(&format.x), half(&format.y)]).collect();
        let entries = |index| [self.entry(RegClass::Sgpr, index), self.entry(RegClass::Vgpr, index), 0, 0];
        self.planned = Plans { plans, registers: (0..BANK).flat_map(entries).collect(), halves };
        for row in 0..self.rows.len() {
            self.rows[row].short = self.short_demands(Opcode(row as u16));
        }
    }

    fn entry(&self, class: RegClass, index: u16) -> u32 {
        let (one, end) =
            if class == RegClass::Sgpr { (ONE_SGPR, SCALAR_CODES) } else { (ONE_VGPR, FIRST_VECTOR + BANK) };
        let code_of = |dwords| self.whole_register_code(Reg::new(class, index, dwords), 0).ok();
        let Some(code) = code_of(1).filter(|&code| code < end) else { return 0 };
        let widths = (0..WIDEST).filter(|bit| code_of(bit + 1) == Some(code)).fold(0, |set, bit| set | one << bit);
        let is_vcc = (class, index) == (RegClass::Sgpr, Reg::VCC);
        u32::from(code) | widths | if is_vcc { MASK_VCC } else { 0 }
    }

    fn short_demands(&self, opcode: Opcode) -> ShortDemands {
        if !self.has_form(opcode, Form::Short) {
            return ShortDemands::default();
        }
        let (count, second) = (self.info(opcode).operands.len(), usize::from(self.info(opcode).defs) + 1);
        let always = |index: usize, holds: fn(&Slot) -> bool| {
            let mut layouts = self.encodings(opcode).filter(|(layout, _)| layout.form == Form::Short);
            index < count && layouts.all(|(layout, _)| holds(self.slot(layout, index)))
        };
        let is_vector = |slot: &Slot| slot.coding == Coding::Vector && (Kinds::VGPR | Kinds::AGPR).contains(slot.kinds);
        let mut unswapped = (0..count).filter(|index| !(second - 1..=second).contains(index));
        let vcc = unswapped.find(|&index| always(index, |slot| slot.coding == Coding::Vcc));
        ShortDemands { vector_second_source: always(second, is_vector), vcc: vcc.map(|index| index as u8) }
    }

    fn plan(&self, info: &OpInfo, index: u16) -> Plan {
        let (layout, mut places) = (self.layout(index), [Place::default(); MAX_OPERANDS]);
        for (index, (place, operand)) in places.iter_mut().zip(&info.operands).enumerate() {
            *place = Place::new(self.slot(layout, index), operand, index >= info.defs.into(), self.mask_dwords());
        }
        let unnamed = (info.reads & (Implicit::VCC | Implicit::M0)).bits().count_ones() as u8;
        let free_scalars = match info.unit.is_valu() {
            false => u8::MAX,
            true if info.flags.contains(Flags::SPLATS_SGPR) => 0,
            true => self.constant_bus(info).saturating_sub(unnamed),
        };
        let (offsets, offset_bit, offset_mask) = self.simple_offsets(layout);
        let pattern = layout.pattern(0);
        Plan {
            fixed: [pattern as u64, (pattern >> 64) as u64],
            least_offset: *offsets.start(),
            greatest_offset: *offsets.end(),
            offset_mask,
            layout: index,
            offset_bit,
            opcode_bit: layout.opcode_bit,
            words: layout.words,
            operands: info.operands.len() as u8,
            free_scalars,
            places,
        }
    }

    /// The offsets that fit a field of one piece, with its first bit and the mask of its width.
    fn simple_offsets(&self, layout: &Layout) -> (RangeInclusive<i32>, u8, u32) {
        if layout.form.is_dpp() {
            // Its control has to be checked even where all modifiers have their defaults.
            return (RangeInclusive::new(1, 0), 0, 0);
        }
        let mut fields = self.fields_of(layout).filter(|place| place.field == Field::Offset);
        if let (Some(field), None) = (fields.next(), fields.next())
            && let [(0, first, width @ 1..31)] = field.runs[..]
            && layout.accepted & Field::Offset.bit() != 0
            && first + width <= 64
            && field.read(layout.pattern(0), 0) == 0
        {
            let least = if field.signed { -1 << (width - 1) } else { 0 };
            return (least..=least + (1 << width) - 1, first, (1 << width) - 1);
        }
        (0..=0, 0, 0)
    }
}
