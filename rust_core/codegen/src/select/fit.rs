//! Makes the operands of an instruction ones that its encoding can take.

use amdgpu_isa::{
    self as isa, Flags, Form, Implicit, Kinds, OpInfo, OperandInfo, Reg, RegClass, Role, ValueType, is_inline_constant,
};
use smallvec::SmallVec;

use super::selector::Selector;
use crate::mir::{Inst, Operand};

const VECTOR: Kinds = Kinds::VGPR.union(Kinds::AGPR);

/// The scalar registers and literals that an instruction reads.
struct Bus {
    readers: SmallVec<[Operand; 4]>,
    room: usize,
    literal: Option<Operand>,
}

impl Bus {
    fn admits(&mut self, operand: Operand) -> bool {
        let is_new = !self.readers.contains(&operand);
        if is_new && self.readers.len() >= self.room {
            return false;
        }
        self.readers.extend(is_new.then_some(operand));
        true
    }

    fn has_room(&self) -> bool {
        self.readers.len() < self.room
    }
}

fn kinds_in_form(row: &OperandInfo, form: Form) -> Kinds {
    match form {
        _ if row.role != Role::Data || !row.kinds.contains(Kinds::VGPR) => row.kinds,
        Form::Sdwa => row.kinds - Kinds::LITERAL,
        _ if form.is_dpp() => Kinds::VGPR,
        _ => row.kinds,
    }
}

impl Selector<'_> {
    /// Appends a real instruction. A use of variable width must be in a register already.
    pub fn emit(&mut self, mut inst: Inst) {
        self.fit(&mut inst);
        self.insts.push(inst);
    }

    pub fn fit(&mut self, inst: &mut Inst) {
        let info = self.isa.info(inst.opcode().expect("the instruction is real"));
        let rows = info.use_operands();
        // Most operands are where they belong: vector registers, and scalar ones where there is no bus to share.
        let (mut unsettled, mut is_misaligned) = ([0u32; 2], false);
        for (index, (row, &operand)) in rows.iter().zip(inst.uses()).enumerate() {
            let takes_vector = row.kinds.intersects(VECTOR);
            let is_settled = match self.machine.class_of(operand) {
                Some(RegClass::Sgpr) => !takes_vector && !info.unit.is_valu(),
                class => class.is_some() && takes_vector,
            };
            unsettled[usize::from(takes_vector)] |= u32::from(!is_settled) << index;
            is_misaligned |= operand.part().is_some_and(|part| part.dwords > 1 && part.first != 0);
        }
        if unsettled != [0; 2] {
            let mut bus = Bus { readers: SmallVec::new(), room: self.bus_room(info), literal: None };
            // Those that can only be scalar come first.
            for mut left in unsettled {
                while left != 0 {
                    let index = left.trailing_zeros() as usize;
                    left &= left - 1;
                    inst.uses_mut()[index] = self.fit_use(inst, info, index, &mut bus);
                }
            }
        }
        if is_misaligned || unsettled != [0; 2] {
            inst.uses_mut().iter_mut().for_each(|operand| *operand = self.aligned(*operand));
        }
    }

    fn bus_room(&self, info: &OpInfo) -> usize {
        if !info.unit.is_valu() {
            return usize::MAX;
        }
        let limit = if info.flags.contains(Flags::NARROW_BUS) { 1 } else { self.isa.limits.constant_bus };
        usize::from(limit).saturating_sub(info.reads.intersects(Implicit::VCC | Implicit::M0).into())
    }

    pub fn aligned(&mut self, operand: Operand) -> Operand {
        let Some(part) = operand.part().filter(|part| part.dwords > 1 && part.first != 0) else { return operand };
        let class = self.machine.registers[part.reg].class;
        let alignment = match (class, part.dwords) {
            (RegClass::Sgpr, 2) => 2,
            (RegClass::Sgpr, _) => 4,
            _ => self.isa.limits.vgpr_alignment,
        };
        if part.first.is_multiple_of(alignment) { operand } else { self.copied(operand, class, part.dwords) }
    }

    fn fit_use(&mut self, inst: &mut Inst, info: &OpInfo, index: usize, bus: &mut Bus) -> Operand {
        let (row, mut operand) = (&info.use_operands()[index], inst.uses()[index]);
        let kinds = kinds_in_form(row, inst.form);
        let dwords = if operand.is_register() { operand.dwords() } else { row.dwords };
        let takes_vector = kinds.intersects(VECTOR);
        if info.flags.contains(Flags::SPLATS_SGPR) && !self.is_vector(operand) {
            // Such an instruction reads only the low half of a scalar source.
            let half = row.dwords / 2;
            let dword = |index| self.slice(operand, index, 1);
            if (0..half).any(|index| dword(index) != dword(half + index)) {
                return self.in_class(operand, RegClass::Vgpr, dwords);
            }
            if let (2, Operand::Const(low), Operand::Const(high)) = (half, dword(0), dword(1))
                && let Some(constant) = self.fit_constant(inst, info, index, (low | high << 32, kinds), bus)
            {
                return constant;
            }
            if info.accepts(isa::Field::OpSelHi) {
                inst.mods.op_sel &= !(1 << index);
                inst.mods.op_sel_hi &= !(1 << index);
            }
        }
        match operand {
            Operand::Off if kinds.contains(Kinds::OFF) => return operand,
            Operand::Const(_) if kinds.contains(Kinds::IMMEDIATE) => return operand,
            Operand::Const(bits) if row.tied.is_none() => {
                if let Some(constant) = self.fit_constant(inst, info, index, (bits, kinds), bus) {
                    return constant;
                }
            }
            _ if self.is_vector(operand) && takes_vector => return operand,
            _ => {}
        }
        if !takes_vector {
            operand = self.in_class(operand, RegClass::Sgpr, dwords);
            bus.readers.push(operand);
            return operand;
        }
        if kinds.contains(Kinds::SGPR) && operand != Operand::Off && (bus.has_room() || operand.is_register()) {
            let scalar = self.in_class(operand, RegClass::Sgpr, dwords);
            if bus.admits(scalar) {
                return scalar;
            }
        }
        // What an instruction overwrites in place is best not shared.
        if row.tied.is_some() {
            self.copied(operand, RegClass::Vgpr, dwords)
        } else {
            self.in_class(operand, RegClass::Vgpr, dwords)
        }
    }

    /// The constant as an inline one or a literal, if it can be either.
    fn fit_constant(
        &self,
        inst: &mut Inst,
        info: &OpInfo,
        index: usize,
        (bits, kinds): (u64, Kinds),
        bus: &mut Bus,
    ) -> Option<Operand> {
        let ty = info.use_operands()[index].ty;
        if ty.constant_bits() == 16 && inst.mods.op_sel >> index & 1 != 0 {
            // A 16-bit constant has no upper half to choose.
            return None;
        }
        let mut bits = bits & u64::MAX >> if ty == ValueType::PkF32 { 0 } else { 64 - ty.constant_bits() };
        let is_packed = info.flags.contains(Flags::PACKED) && info.unit != isa::Unit::Matrix;
        let half = match ty {
            ValueType::PkF32 => Some(32),
            ValueType::PkI16 | ValueType::PkF16 | ValueType::PkBf16 => Some(16),
            _ => None,
        };
        if let Some(half) = half.filter(|_| bits != 0) {
            // Processors disagree on what the upper half of an inline constant holds, so only the lower is read.
            let low = bits & ((1 << half) - 1);
            let element = if ty == ValueType::PkI16 { low as i16 as u32 as u64 } else { low };
            let can_splat = is_packed && !info.flags.contains(Flags::DOT) && inst.mods.op_sel >> index & 1 == 0;
            if bits >> half == low && can_splat && kinds.contains(Kinds::INLINE) && is_inline_constant(element, ty) {
                inst.mods.op_sel_hi &= !(1 << index);
                return Some(Operand::Const(element));
            }
            if half == 32 || is_inline_constant(bits, ty) {
                return None;
            }
        } else if is_inline_constant(bits, ty) && kinds != Kinds::LITERAL {
            return kinds.contains(Kinds::INLINE).then_some(Operand::Const(bits));
        }
        if ty == ValueType::I16 {
            bits &= 0xffff;
        }
        let literal = Operand::Const(bits);
        let is_encodable = self.isa.is_literal_constant(bits, ty) && bus.literal.is_none_or(|other| other == literal);
        let is_taken = is_encodable
            && (kinds.contains(Kinds::LITERAL) || bus.readers.is_empty() && self.shortens_with_literal(inst, index))
            && bus.admits(literal);
        is_taken.then(|| *bus.literal.insert(literal))
    }

    /// Where long encodings have no literal, a short one may, whichever registers the other operands get.
    fn shortens_with_literal(&self, inst: &Inst, index: usize) -> bool {
        let opcode = inst.opcode().expect("the instruction is real");
        let mut trial = isa::Inst::new(opcode, &[]).with_mods(inst.mods);
        for (place, &operand) in (0..).zip(&inst.operands) {
            trial.push(match operand {
                Operand::Const(bits) if usize::from(place) == usize::from(inst.def_count) + index => {
                    isa::Operand::Const(bits)
                }
                _ if self.is_vector(operand) => Reg::vgpr(place * 8, operand.dwords()).into(),
                _ => return false,
            });
        }
        inst.form == Form::Full && self.isa.shorten(&mut trial).is_some()
    }
}
