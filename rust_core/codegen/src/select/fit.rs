//! Makes the operands of an instruction ones that its encoding can take.

use amdgpu_isa::{
    self as isa, Flags, Form, Implicit, Kinds, OpInfo, OperandInfo, Reg, RegClass, Role, ValueType, is_inline_constant,
};

use super::draft::Draft;
use super::selector::Selector;
use crate::mir::Operand;

const VECTOR: Kinds = Kinds::VGPR.union(Kinds::AGPR);

/// From zero to this, an integer is an inline constant.
const SMALL_CONSTANT: u64 = 64;

/// The scalar registers and literals that an instruction reads.
struct Bus {
    /// The first few. No bus has room for more.
    readers: [Operand; 2],
    count: usize,
    room: usize,
    literal: Option<u64>,
}

impl Bus {
    fn add(&mut self, operand: Operand) {
        if let Some(place) = self.readers.get_mut(self.count) {
            *place = operand;
        }
        self.count += 1;
    }

    fn admits(&mut self, operand: Operand) -> bool {
        let is_known = self.readers.contains(&operand);
        let is_added = !is_known && self.has_room();
        if is_added {
            self.add(operand);
        }
        is_known || is_added
    }

    fn has_room(&self) -> bool {
        self.count < self.room
    }
}

fn takes_small_constant(info: &OpInfo, row: &OperandInfo) -> bool {
    matches!(row.ty, ValueType::I32 | ValueType::F32 | ValueType::I64)
        & row.kinds.contains(Kinds::INLINE)
        & row.tied.is_none()
        & !info.flags.contains(Flags::SPLATS_SGPR)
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
    pub fn emit(&mut self, inst: &mut Draft) {
        self.fit(inst);
        self.insts.push(inst.finish(self.loc));
    }

    pub fn fit(&mut self, inst: &mut Draft) {
        let info = self.isa.info(inst.opcode);
        // Most operands are where they belong: vector registers, and scalar ones where there is no bus to share.
        // Of the others, those that can only be scalar have the low bits, and so come first.
        let (mut unsettled, mut is_misaligned, is_valu) = (0u32, false, info.unit.is_valu());
        let is_full = inst.form == Form::Full;
        for (index, (row, &operand)) in info.use_operands().iter().zip(&*inst.uses()).enumerate() {
            let takes_vector = row.kinds.intersects(VECTOR);
            let is_settled = match operand {
                Operand::Virtual(part) => {
                    is_misaligned |= (part.dwords > 1) & (part.first != 0);
                    let is_scalar = self.machine.registers[part.reg].class == RegClass::Sgpr;
                    (is_scalar != takes_vector) & !(is_scalar & is_valu)
                }
                Operand::Physical(reg) => (reg.is_scalar() != takes_vector) & !(reg.is_scalar() & is_valu),
                Operand::Const(bits) => bits <= SMALL_CONSTANT && is_full && takes_small_constant(info, row),
                Operand::Off => row.kinds.contains(Kinds::OFF) & !is_valu,
            };
            unsettled |= u32::from(!is_settled) << (index + 16 * usize::from(takes_vector));
        }
        if unsettled != 0 {
            let mut bus = Bus { readers: [Operand::Off; 2], count: 0, room: self.bus_room(info), literal: None };
            while unsettled != 0 {
                let index = unsettled.trailing_zeros() as usize % 16;
                unsettled &= unsettled - 1;
                inst.uses()[index] = self.fit_use(inst, info, index, &mut bus);
            }
        }
        if is_misaligned {
            inst.uses().iter_mut().for_each(|operand| *operand = self.aligned(*operand));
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

    fn fit_use(&mut self, inst: &mut Draft, info: &OpInfo, index: usize, bus: &mut Bus) -> Operand {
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
            bus.add(operand);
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
        inst: &mut Draft,
        info: &OpInfo,
        index: usize,
        (bits, kinds): (u64, Kinds),
        bus: &mut Bus,
    ) -> Option<Operand> {
        let ty = info.use_operands()[index].ty;
        if ty.constant_bits() == 16 && (inst.mods.op_sel >> index & 1 != 0 || inst.form == Form::Sdwa) {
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
        let is_encodable = self.isa.is_literal_constant(bits, ty) && bus.literal.is_none_or(|other| other == bits);
        let is_taken = is_encodable
            && (kinds.contains(Kinds::LITERAL) || bus.count == 0 && self.shortens_with_literal(inst, index))
            && bus.admits(literal);
        is_taken.then(|| Operand::Const(*bus.literal.insert(bits)))
    }

    /// Where long encodings have no literal, a short one may, whichever registers the other operands get.
    fn shortens_with_literal(&self, inst: &Draft, index: usize) -> bool {
        let mut trial = isa::Inst::new(inst.opcode, &[]).with_mods(inst.mods);
        for (place, &operand) in (0..).zip(inst.operands()) {
            trial.push(match operand {
                Operand::Const(bits) if usize::from(place) == inst.def_count + index => isa::Operand::Const(bits),
                _ if self.is_vector(operand) => Reg::vgpr(place * 8, operand.dwords()).into(),
                _ => return false,
            });
        }
        inst.form == Form::Full && self.isa.shorten(&mut trial).is_some()
    }
}
