//! Checks an instruction against its layout, and packs it into bits.

use crate::constant::{inline_code, literal_dword, sign_extend};
use crate::description::Encoding;
use crate::layout::{BANK, Coding, FIRST_VECTOR, HIGH_HALF, LITERAL, LITERAL64, Layout, Slot};
use crate::{Field, Flags, Form, Implicit, Inst, Isa, IsaError, Kinds, Modifiers, OpInfo, Operand};
use crate::{Reg, RegClass, Role, Unit, ValueType};
use arrayvec::ArrayVec;
use std::num::NonZeroU8;

pub(crate) const TRAP_REGISTERS: std::ops::Range<u16> = Reg::TTMP0..Reg::TTMP0 + 16;
/// The codes below it are `quad_perm`.
pub(crate) const QUAD_PERMUTATIONS: u32 = 256;
/// Eighths of the widest operand that each `f8f6f4` format takes.
const FORMAT_EIGHTHS: [u8; 5] = [8, 8, 6, 6, 4];

/// Why an instruction cannot be encoded. It costs nothing until it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Misfit {
    #[error("it has no such encoding")]
    Form,
    #[error("it has the wrong number of operands")]
    OperandCount,
    #[error("operand {0} is of a kind that it does not take")]
    Kind(u8),
    #[error("operand {0} must be {1} registers wide")]
    Width(u8, u8),
    #[error("operand {0} is misaligned")]
    Alignment(u8),
    #[error("operand {0} is out of range")]
    Range(u8),
    #[error("operand {0} must be the same as the result")]
    Tie(u8),
    #[error("operand {0} must be in the same register file as the other data")]
    Class(u8),
    #[error("it needs two different literals")]
    Literals,
    #[error("it reads too many scalar registers and literals")]
    ConstantBus,
    #[error("it cannot have that {}", .0.name())]
    Modifier(Field),
}

/// The value, and its size in dwords.
pub(crate) type Literal = (u64, u8);

#[derive(Clone, Copy, Default)]
pub(crate) struct Packed {
    pub bits: u128,
    /// With a size of zero if there is none.
    pub literal: Literal,
    pub layout: u16,
    words: u8,
}

/// The longest instruction, literal included.
const MOST_WORDS: u8 = 4;

/// An instruction as the processor reads it.
#[derive(Clone, Copy, Debug)]
pub struct Words {
    bytes: [u8; 4 * MOST_WORDS as usize],
    size: NonZeroU8,
}

impl Words {
    /// In bytes.
    #[inline]
    pub fn size(&self) -> u32 {
        self.size.get().into()
    }

    #[inline]
    pub fn append_to(&self, out: &mut Vec<u8>) {
        // A copy of a fixed size needs no call.
        let end = out.len() + self.size() as usize;
        out.extend_from_slice(&self.bytes);
        out.truncate(end);
    }
}

impl Packed {
    #[inline]
    pub fn words(&self) -> Option<Words> {
        let mut bits = self.bits;
        if self.has_literal() {
            bits |= u128::from(self.literal.0) << (32 * self.words);
        }
        Some(Words { bytes: bits.to_le_bytes(), size: NonZeroU8::new(4 * (self.words + self.literal.1))? })
    }

    pub fn has_literal(&self) -> bool {
        self.literal.1 != 0
    }

    pub fn take_literal(&mut self, literal: Literal) -> Result<(), Misfit> {
        if self.has_literal() && self.literal != literal || self.words + literal.1 > MOST_WORDS {
            return Err(Misfit::Literals);
        }
        self.literal = literal;
        Ok(())
    }

    fn set(&mut self, bit: Option<u8>, on: bool) {
        if let Some(bit) = bit {
            self.bits |= u128::from(on) << bit;
        }
    }
}

/// The distinct scalar registers that vector instructions read.
#[derive(Default)]
pub(crate) struct ScalarReads(ArrayVec<Reg, 16>);

impl ScalarReads {
    pub fn add(&mut self, isa: &Isa, inst: &Inst) {
        let info = isa.info(inst.opcode);
        let uses = inst.operands().iter().zip(&info.operands).skip(info.defs.into());
        let named = uses.filter_map(|(operand, expected)| {
            // A lane number in M0 has a path of its own.
            operand.reg().filter(|reg| reg.is_scalar() && !(expected.role == Role::LaneSelect && reg.index == Reg::M0))
        });
        let vcc = info.reads.contains(Implicit::VCC).then(|| isa.vcc());
        let m0 = info.reads.contains(Implicit::M0).then_some(Reg::sgpr(Reg::M0, 1));
        for reg in named.chain(vcc).chain(m0) {
            if !self.0.contains(&reg) {
                self.0.push(reg);
            }
        }
    }

    pub fn fit(&self, packed: &Packed, limit: u8) -> bool {
        self.0.len() + usize::from(packed.has_literal()) <= limit.into()
    }
}

impl Isa {
    /// Whether a 32-bit literal gives `bits` to any operand of this type, however that extends it.
    pub fn is_literal_constant(&self, bits: u64, ty: ValueType) -> bool {
        literal_dword(bits, ty, false).is_some() && literal_dword(bits, ty, true).is_some()
    }

    /// The width that operand `index` must have, given the other operands and the modifiers.
    pub fn operand_dwords(&self, inst: &Inst, index: usize) -> u8 {
        let info = self.info(inst.opcode);
        let operand = &info.operands[index];
        match info.unit {
            _ if !operand.variable => operand.dwords,
            Unit::Buffer => u8::from(inst.mods.offen()) + u8::from(inst.mods.idxen()),
            Unit::Matrix => {
                let format = if index == usize::from(info.defs) { inst.mods.cbsz() } else { inst.mods.blgp() };
                operand.dwords / 8 * FORMAT_EIGHTHS.get(usize::from(format)).unwrap_or(&8)
            }
            // The scalar base follows the address.
            _ => 1 + u8::from(inst.operands().get(index + 1).is_none_or(|&base| base == Operand::Off)),
        }
    }

    /// Absent if it is illegal.
    #[inline(never)]
    pub fn encoding(&self, inst: &Inst) -> Option<Words> {
        let mut packed = Packed::default();
        self.pack_into(inst, &mut packed).ok()?;
        packed.words()
    }

    /// Appends the instruction, or nothing if it is illegal.
    pub fn encode(&self, inst: &Inst, out: &mut Vec<u8>) -> Result<(), IsaError> {
        self.encoding(inst).map(|words| words.append_to(out)).ok_or_else(|| self.refusal(inst))
    }

    /// Why it has no encoding.
    #[cold]
    pub fn refusal(&self, inst: &Inst) -> IsaError {
        let (mut text, misfit) = (String::new(), self.pack(inst).err().unwrap_or(Misfit::Form));
        self.print(inst, None, &mut text);
        IsaError(format!("{} cannot encode '{text}': {misfit}", self.processor))
    }

    /// In the first layout of its form that it fits.
    pub(crate) fn pack(&self, inst: &Inst) -> Result<Packed, Misfit> {
        let mut packed = Packed::default();
        self.pack_into(inst, &mut packed).map(|()| packed)
    }

    #[inline(always)]
    fn pack_into(&self, inst: &Inst, packed: &mut Packed) -> Result<(), Misfit> {
        let (info, mut misfit) = (self.info(inst.opcode), Misfit::Form);
        let mut index = usize::from(info.first_encodings[inst.form as usize]);
        while let Some(&(form, encoding)) = info.encodings.get(index) {
            if form == inst.form {
                let Err(reason) = self.pack_as(inst, encoding, packed) else { return Ok(()) };
                misfit = reason;
            }
            index += 1;
        }
        Err(misfit)
    }

    #[inline(always)]
    pub(crate) fn pack_as(&self, inst: &Inst, (plan, number): Encoding, packed: &mut Packed) -> Result<(), Misfit> {
        let plan = &self.planned.plans[usize::from(plan)];
        if inst.operands().len() != plan.operands.into() {
            return Err(Misfit::OperandCount);
        }
        let fixed = u128::from(plan.fixed[1]) << 64 | u128::from(plan.fixed[0]);
        let bits = fixed | u128::from(number) << plan.opcode_bit;
        *packed = Packed { bits, literal: (0, 0), layout: plan.layout, words: plan.words };
        let (mut low, mut halves, mut scalars) = (0, 0, 0);
        for (index, operand) in inst.operands().iter().enumerate() {
            let place = &plan.places[index];
            scalars += u8::from(operand.reg().is_some_and(Reg::is_scalar)) & place.is_read;
            match place.bits(self, inst, index, operand) {
                Some(bits) => low |= bits,
                None if place.is_tied(inst, operand) => {}
                None => self.pack_operand(inst, index, packed, &mut halves)?,
            }
        }
        let offset = inst.mods.offset;
        if inst.mods.is_only_offset() & (plan.least_offset <= offset) & (offset <= plan.greatest_offset) {
            packed.bits |= u128::from(low | u64::from(offset as u32 & plan.offset_mask) << plan.offset_bit);
        } else {
            packed.bits |= u128::from(low);
            self.pack_modifiers(inst, halves, packed)?;
        }
        if scalars + u8::from(packed.has_literal()) > plan.free_scalars {
            self.check_scalar_sources(inst, packed)?;
        }
        Ok(())
    }

    /// How many scalar registers and literals a vector instruction can read.
    pub(crate) fn constant_bus(&self, info: &OpInfo) -> u8 {
        if info.flags.contains(Flags::NARROW_BUS) { 1 } else { self.limits.constant_bus }
    }

    #[inline(never)]
    fn check_scalar_sources(&self, inst: &Inst, packed: &Packed) -> Result<(), Misfit> {
        let info = self.info(inst.opcode);
        if info.flags.contains(Flags::SPLATS_SGPR) && info.accepts(Field::OpSelHi) {
            let mut selected = inst.operands()[1..]
                .iter()
                .enumerate()
                .filter(|(position, _)| (inst.mods.op_sel | inst.mods.op_sel_hi) >> position & 1 != 0);
            if selected.any(|(_, source)| source.reg().is_some_and(Reg::is_scalar)) {
                return Err(Misfit::Modifier(Field::OpSelHi));
            }
        }
        let mut reads = ScalarReads::default();
        reads.add(self, inst);
        if reads.fit(packed, self.constant_bus(info)) { Ok(()) } else { Err(Misfit::ConstantBus) }
    }

    /// `halves` are the bits of `op_sel` that register numbers have taken.
    #[inline(never)]
    fn pack_modifiers(&self, inst: &Inst, halves: u8, packed: &mut Packed) -> Result<(), Misfit> {
        let layout = self.layout(packed.layout);
        let mut mods = inst.mods;
        mods.op_sel &= !halves;
        let used = mods.used();
        if used & !layout.accepted != 0 {
            return Err(Misfit::Modifier(Field::ALL[(used & !layout.accepted).trailing_zeros() as usize]));
        }
        for place in self.fields_of(layout).filter(|place| used & place.field.bit() != 0) {
            let value = mods.get(place.field);
            packed.bits = place.write(packed.bits, value);
            if (place.read(packed.bits, Modifiers::NONE.get(place.field)) ^ value) as u32 & !place.ignored != 0 {
                return Err(Misfit::Modifier(place.field));
            }
        }
        if matches!(layout.form, Form::Dpp | Form::FullDpp) && !self.has_dpp_control(inst) {
            return Err(Misfit::Modifier(Field::DppCtrl));
        }
        Ok(())
    }

    fn has_dpp_control(&self, inst: &Inst) -> bool {
        let (code, controls) = (inst.mods.dpp_ctrl(), &self.tables.dpp_controls);
        if self.info(inst.opcode).operands.iter().any(|operand| operand.dwords > 1 && operand.role != Role::LaneMask) {
            return controls.last().is_some_and(|control| control.contains(code));
        }
        code < QUAD_PERMUTATIONS || controls.iter().any(|control| control.contains(code))
    }

    /// Packs any operand. `halves` gets the bit of `op_sel` that its register number takes.
    #[inline(never)]
    fn pack_operand(&self, inst: &Inst, index: usize, packed: &mut Packed, halves: &mut u8) -> Result<(), Misfit> {
        let (layout, expected) = (self.layout(packed.layout), &self.info(inst.opcode).operands[index]);
        let slot = self.slot(layout, index);
        let operands = inst.operands();
        let operand = operands[index];
        if let (Some(bit), true) = (slot.half, slot.packs_half && operand.reg().is_some_and(|reg| !reg.is_scalar())) {
            *halves |= 1 << bit;
        }
        let require = |holds: bool| if holds { Ok(()) } else { Err(Misfit::Kind(index as u8)) };
        let dwords = if expected.variable { self.operand_dwords(inst, index) } else { expected.dwords };
        let code = match (slot.coding, operand) {
            (Coding::Vcc, _) => return require(operand == self.vcc().into()),
            (Coding::Absent, _) => return require(operand == Operand::Off),
            (Coding::Zero, _) => return require(operand == Operand::Const(0)),
            (Coding::Tied, _) if operand == operands[usize::from(expected.tied.unwrap_or(0))] => return Ok(()),
            (Coding::Tied, _) => return Err(Misfit::Tie(index as u8)),
            (Coding::Immediate, Operand::Const(bits)) => {
                packed.bits |= u128::from(immediate(bits, slot.width).ok_or(Misfit::Range(index as u8))?) << slot.first;
                return Ok(());
            }
            (Coding::Literal, Operand::Const(bits) | Operand::Literal(bits)) => {
                let narrow = literal_dword(bits, expected.ty, false).filter(|_| expected.ty.constant_bits() < 64);
                return packed.take_literal(narrow.map_or((bits, 2), |dword| (dword.into(), 1)));
            }
            (_, Operand::Off) if expected.variable && dwords > 0 => return Err(Misfit::Width(index as u8, dwords)),
            (_, Operand::Off) if slot.kinds.contains(Kinds::OFF) => slot.off,
            (_, Operand::Off) => return Err(Misfit::Kind(index as u8)),
            (_, Operand::Reg(reg)) => {
                if reg.dwords != dwords {
                    return Err(Misfit::Width(index as u8, dwords));
                }
                let leader = expected.same_class_as.and_then(|other| operands[usize::from(other)].reg());
                if leader.is_some_and(|leader| leader.class != reg.class) {
                    return Err(Misfit::Class(index as u8));
                }
                packed.set(slot.accumulator, reg.class == RegClass::Agpr);
                self.register_code(reg, index, slot, inst.mods.op_sel)?
            }
            (_, Operand::Const(bits) | Operand::Literal(bits)) => {
                let is_free = matches!(operand, Operand::Const(_));
                match inline_code(bits, expected.ty).filter(|_| is_free) {
                    Some(code) if slot.kinds.contains(Kinds::INLINE) => code,
                    _ if bits == 0 && expected.role == Role::ScalarOffset && slot.kinds.contains(Kinds::OFF) => {
                        slot.off
                    }
                    _ => {
                        require(slot.kinds.contains(Kinds::LITERAL))?;
                        let literal =
                            self.literal(bits, expected.ty, slot, layout).ok_or(Misfit::Range(index as u8))?;
                        packed.take_literal(literal)?;
                        if literal.1 == 2 { LITERAL64 } else { LITERAL }
                    }
                }
            }
        };
        let (value, flag) = match slot.coding {
            Coding::SplitSource => (code % FIRST_VECTOR, code < FIRST_VECTOR),
            Coding::Vector => (code % FIRST_VECTOR, operand != Operand::Off),
            Coding::PairedVector => (code % FIRST_VECTOR / 2, code % 2 == 0),
            _ => (code >> slot.shift, operand.reg().is_some()),
        };
        if value >> slot.width != 0 {
            return Err(Misfit::Range(index as u8));
        }
        packed.bits |= u128::from(value) << slot.first;
        packed.set(slot.flag, flag);
        Ok(())
    }

    pub(crate) fn literal(&self, bits: u64, ty: ValueType, slot: &Slot, layout: &Layout) -> Option<Literal> {
        if self.limits.literal64 && layout.words == 1 && !self.is_literal_constant(bits, ty) {
            return Some((bits, 2));
        }
        literal_dword(bits, ty, slot.signed).map(|dword| (dword.into(), 1))
    }

    /// As a source field would hold it.
    fn register_code(&self, reg: Reg, index: usize, slot: &Slot, op_sel: u8) -> Result<u16, Misfit> {
        if !slot.kinds.contains([Kinds::SGPR, Kinds::VGPR, Kinds::AGPR][reg.class as usize]) {
            return Err(Misfit::Kind(index as u8));
        }
        let code = self.whole_register_code(reg, index)?;
        if reg.is_scalar() || !slot.packs_half {
            return Ok(code);
        }
        if reg.index % BANK >= HIGH_HALF {
            return Err(Misfit::Range(index as u8));
        }
        Ok(code + if slot.half.is_some_and(|bit| op_sel >> bit & 1 != 0) { HIGH_HALF } else { 0 })
    }

    pub(crate) fn whole_register_code(&self, reg: Reg, index: usize) -> Result<u16, Misfit> {
        let (count, alignment) = match reg.class {
            RegClass::Sgpr => (self.limits.sgprs, reg.dwords.next_power_of_two().min(4)),
            RegClass::Vgpr => (self.limits.vgprs, reg.dwords.min(self.limits.vgpr_alignment)),
            RegClass::Agpr => (self.limits.agprs, reg.dwords.min(self.limits.vgpr_alignment)),
        };
        let end = reg.index.saturating_add(reg.dwords.into());
        let is_trap = reg.is_scalar() && TRAP_REGISTERS.contains(&reg.index) && end <= TRAP_REGISTERS.end;
        if end > count && !is_trap {
            return self.named_register(reg).map(|named| named.3).ok_or(Misfit::Range(index as u8));
        }
        if reg.index & u16::from(alignment.max(1) - 1) != 0 {
            return Err(Misfit::Alignment(index as u8));
        }
        Ok(if reg.is_scalar() { reg.index } else { FIRST_VECTOR + reg.index % BANK })
    }
}

/// A negative value may be extended to 32 or 64 bits.
fn immediate(bits: u64, width: u8) -> Option<u64> {
    let field = bits & ((1 << width) - 1);
    let extended = sign_extend(field, width.into());
    (bits == field || bits == extended as u64 || bits == u64::from(extended as u32)).then_some(field)
}
