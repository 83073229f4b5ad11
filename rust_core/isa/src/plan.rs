//! What an encoding does with the usual operands, worked out once so that packing them takes no decisions.
//!
//! A plan only ever says "this fits, here". All else goes to the general code, which also explains a misfit.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use crate::description::Encoding;
use crate::layout::{BANK, Coding, FIRST_VECTOR, LITERAL, Layout, Slot};
use crate::{Field, Flags, Implicit, Isa, Kinds, MAX_OPERANDS, OpInfo, Opcode, OperandInfo, Reg, RegClass, ValueType};

/// The codes of the scalar registers that can be written are below this.
const SCALAR_CODES: u16 = 128;
/// Stands among [`Kinds`] for VCC as a whole mask. No register has the bit in its own right.
const MASK_VCC: Kinds = Kinds::IMMEDIATE;

/// The field of one operand.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    /// What needs nothing but its code put in the field.
    pub takes: Kinds,
    /// Zero where the width is variable.
    pub dwords: u8,
    pub ty: ValueType,
    first: u8,
    shift: u8,
    /// One for a source, which takes a place on the constant bus if it is scalar.
    pub is_read: u8,
    mask: u16,
}

impl Place {
    const NOWHERE: Place =
        Place { takes: Kinds::empty(), dwords: 0, ty: ValueType::I32, first: 0, shift: 0, is_read: 0, mask: 0 };

    fn new(slot: &Slot, operand: &OperandInfo, is_read: bool, mask_dwords: u8) -> Place {
        let dwords = if operand.variable { 0 } else { operand.dwords };
        let place = Place { dwords, ty: operand.ty, is_read: is_read.into(), first: slot.first, ..Place::NOWHERE };
        let mut place = match slot.coding {
            Coding::Vcc => return Place { takes: MASK_VCC, dwords: mask_dwords, ..place },
            _ if slot.flag.is_some() || slot.packs_half || operand.same_class_as.is_some() => return place,
            Coding::Source => Place { mask: u16::MAX, shift: slot.shift, ..place },
            Coding::Vector => Place { mask: FIRST_VECTOR - 1, ..place },
            _ => return place,
        };
        let last_vector = FIRST_VECTOR + BANK - 1;
        for (kind, last) in [(Kinds::SGPR, SCALAR_CODES - 1), (Kinds::VGPR, last_vector), (Kinds::INLINE, LITERAL)] {
            place.takes.set(kind, slot.kinds.contains(kind) && u32::from(place.value(last)) >> slot.width == 0);
        }
        place
    }

    #[inline]
    fn value(&self, code: u16) -> u16 {
        (code & self.mask) >> self.shift
    }

    #[inline]
    pub fn bits(&self, code: u16) -> u128 {
        u128::from(self.value(code)) << self.first
    }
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

/// A register as the start of a tuple.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Start {
    /// Bit `i` is set if a tuple of `i + 1` dwords can start here.
    pub widths: u8,
    pub kinds: Kinds,
    pub code: u16,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Plans {
    pub plans: Vec<Plan>,
    /// The scalar registers, the first bank of VGPRs, and one that stands for all others.
    starts: Vec<Start>,
    /// For each dual format, the rows of X and of Y, with a plan in place of each layout.
    pub halves: Vec<[Vec<(Opcode, Encoding)>; 2]>,
}

impl Plans {
    #[inline]
    pub fn start(&self, reg: Reg) -> Start {
        let index = usize::from(reg.index) + usize::from(BANK) * reg.class as usize;
        self.starts[if reg.index < BANK { index } else { usize::MAX }.min(2 * usize::from(BANK))]
    }
}

impl Isa {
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
        let firsts = [RegClass::Sgpr, RegClass::Vgpr].map(|class| (0..BANK).map(move |index| (class, index)));
        let starts = firsts.into_iter().flatten().map(|(class, index)| self.start(class, index));
        self.planned = Plans { plans, starts: starts.chain([Start::default()]).collect(), halves };
    }

    fn start(&self, class: RegClass, index: u16) -> Start {
        let (kinds, end) = match class {
            RegClass::Sgpr if index == Reg::VCC => (Kinds::SGPR | MASK_VCC, SCALAR_CODES),
            RegClass::Sgpr => (Kinds::SGPR, SCALAR_CODES),
            _ => (Kinds::VGPR, FIRST_VECTOR + BANK),
        };
        let code_of = |dwords| self.whole_register_code(Reg::new(class, index, dwords), 0).ok();
        let Some(code) = code_of(1).filter(|&code| code < end) else { return Start::default() };
        let widths = (0..8).filter(|bit| code_of(bit + 1) == Some(code)).fold(0, |set, bit| set | 1 << bit);
        Start { widths, kinds, code }
    }

    fn plan(&self, info: &OpInfo, index: u16) -> Plan {
        let (layout, mut places) = (self.layout(index), [Place::NOWHERE; MAX_OPERANDS]);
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
            && field.read(layout.pattern(0), 0) == 0
        {
            let least = if field.signed { -1 << (width - 1) } else { 0 };
            return (least..=least + (1 << width) - 1, first, (1 << width) - 1);
        }
        (0..=0, 0, 0)
    }
}
