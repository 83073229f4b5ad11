//! Reads registers, constants and the immediates that have named parts.

use super::Attempt;
use super::cursor::Cursor;
use crate::constant::{is_inline_constant, literal_value, sign_extend, truncate};
use crate::layout::{Coding, Notation, Slot};
use crate::{Field, Isa, Kinds, Operand, Reg, RegClass, Role, ValueType};
use half::{bf16, f16};

impl Isa {
    /// With whether it names the high half, if it names one.
    fn read_register(&self, cursor: &mut Cursor) -> Option<(Reg, Option<bool>)> {
        let word = cursor.word()?;
        let names = |name: &str| name == word || name.strip_prefix("src_") == Some(word);
        if let Some(named) = self.tables.named_registers.iter().find(|named| names(&named.0)) {
            return Some((named.reg(), None));
        }
        let (word, half) = match word.split_once('.') {
            Some((word, half @ ("l" | "h"))) => (word, Some(half == "h")),
            _ => (word, None),
        };
        let (prefix, digits) = word.split_at(word.find(|letter: char| letter.is_ascii_digit()).unwrap_or(word.len()));
        let (class, base, count) = match prefix {
            "v" => (RegClass::Vgpr, 0, self.limits.vgprs),
            "a" | "acc" => (RegClass::Agpr, 0, self.limits.agprs),
            "s" => (RegClass::Sgpr, 0, self.limits.sgprs),
            "ttmp" => (RegClass::Sgpr, Reg::TTMP0, 16),
            _ => return None,
        };
        let (first, last) = if digits.is_empty() {
            cursor.expect("[")?;
            let first = cursor.integer()?;
            let last = if cursor.eat(":") { cursor.integer()? } else { first };
            cursor.expect("]").map(|()| (first, last))?
        } else {
            digits.parse().ok().map(|number| (number, number))?
        };
        let exists = 0 <= first && first <= last && last < count.into() && last - first < 32;
        exists.then(|| (Reg::new(class, base + first as u16, (last - first + 1) as u8), half))
    }
}

impl Attempt<'_> {
    pub(super) fn operand(&mut self, index: usize) -> Option<()> {
        let info = self.isa.info(self.inst.opcode);
        let slot = self.isa.slot(self.layout, index);
        if slot.coding == Coding::Immediate {
            let value = self.immediate(slot, info.operands[index].role)?;
            self.inst.operands_mut()[index] = Operand::Const(value as u64);
            return Some(());
        }
        let is_number = |mut cursor: Cursor| cursor.float().is_some() || cursor.simple_integer().is_some();
        let cursor = &mut self.cursor;
        let (extends, neg_call) = (cursor.eat_call("sext"), cursor.eat_call("neg"));
        let negates = neg_call || !is_number(*cursor) && cursor.eat("-");
        let abs_call = cursor.eat_call("abs");
        let has_bars = !abs_call && cursor.eat("|");
        self.inst.operands_mut()[index] = self.plain_operand(index, slot, has_bars)?;
        for (closing, is_open) in [("|", has_bars), (")", abs_call), (")", neg_call), (")", extends)] {
            (!is_open || self.cursor.eat(closing)).then_some(())?;
        }
        let absolute = abs_call || has_bars;
        if negates || absolute || extends {
            let bit = 1 << index.checked_sub(info.defs.into())?;
            (extends || self.layout.signs_in_place & bit != 0).then_some(())?;
            let mods = &mut self.inst.mods;
            for (field, is_set) in [(Field::Neg, negates), (Field::Abs, absolute), (Field::Sext, extends)] {
                mods.set(field, mods.get(field) | i32::from(if is_set { bit } else { 0 }));
            }
        }
        Some(())
    }

    fn plain_operand(&mut self, index: usize, slot: &Slot, has_bars: bool) -> Option<Operand> {
        let expected = &self.isa.info(self.inst.opcode).operands[index];
        if self.cursor.eat_word(if slot.spells_off { "off" } else { "null" }) {
            return Some(Operand::Off);
        }
        if let Some((reg, half)) = self.cursor.attempt(|cursor| self.isa.read_register(cursor)) {
            if let Some(is_high) = half {
                self.inst.mods.op_sel |= if is_high { 1 << slot.half? } else { 0 };
            }
            // The apertures have one name at either width.
            let resized = Reg { dwords: expected.dwords, ..reg };
            let name = |reg| self.isa.named_register(reg).map(|named| &named.0);
            return Some(if name(reg).is_some() && name(reg) == name(resized) { resized } else { reg }.into());
        }
        slot.kinds.intersects(Kinds::INLINE | Kinds::LITERAL).then_some(())?;
        let is_wide = self.cursor.eat_call("lit64");
        let is_literal = is_wide || self.cursor.eat_call("lit");
        let ty = expected.ty;
        let bits = match self.cursor.float() {
            Some(value) => float_bits(value, ty),
            None => {
                let value = if has_bars { self.cursor.simple_integer() } else { self.cursor.integer() }?;
                let is_inline = !is_literal && slot.coding != Coding::Literal && is_inline_constant(value as u64, ty);
                integer_bits(value, ty, is_wide || is_inline)?
            }
        };
        if is_literal { self.cursor.expect(")").map(|()| Operand::Literal(bits)) } else { Some(Operand::Const(bits)) }
    }

    fn immediate(&mut self, slot: &Slot, role: Role) -> Option<i64> {
        if role == Role::Target {
            // `1b` and `1f` name the nearest label `1` before and after.
            let mut ahead = self.cursor;
            if let (Some(label), None) = (ahead.word(), { self.cursor }.integer()) {
                (self.cursor, self.label) = (ahead, Some(label));
                return Some(0);
            }
        }
        if role == Role::HardwareRegister && self.cursor.eat_call("hwreg") {
            return self.hardware_register();
        }
        let notation = slot.notation.map(|index| &self.isa.tables.notations[usize::from(index)]);
        self.cursor.integer().or_else(|| named_parts(&mut self.cursor, notation?).map(i64::from))
    }

    fn hardware_register(&mut self) -> Option<i64> {
        let cursor = &mut self.cursor;
        let id = named_value(cursor, &self.isa.tables.hardware_registers)?;
        let (first, width) = match cursor.eat(",") {
            true => (cursor.integer().filter(|_| cursor.eat(","))?, cursor.integer()?),
            false => (0, 32),
        };
        let fits = id < 64 && (0..32).contains(&first) && (1..=32).contains(&width);
        (fits && cursor.eat(")")).then(|| i64::from(id) | first << 6 | (width - 1) << 11)
    }
}

fn named_value(cursor: &mut Cursor, values: &[(String, u32)]) -> Option<u32> {
    let named = values.iter().find(|(name, _)| cursor.eat_word(name));
    named.map(|&(_, value)| value).or_else(|| cursor.integer()?.try_into().ok())
}

fn named_parts(cursor: &mut Cursor, notation: &Notation) -> Option<u32> {
    let mut immediate = None;
    while let Some(part) = notation.parts.iter().find(|part| cursor.eat_call(&part.name)) {
        let mut value = named_value(cursor, &part.values)?;
        while part.is_set && cursor.eat(",") {
            value |= named_value(cursor, &part.values)?;
        }
        immediate = Some(part.write(immediate.unwrap_or(notation.absent), value)?);
        cursor.expect(")")?;
        let _ = cursor.eat("&") || cursor.eat("|") || cursor.eat(",");
    }
    immediate
}

fn float_bits(value: f64, ty: ValueType) -> u64 {
    match ty {
        ValueType::F16 | ValueType::PkF16 | ValueType::I16 => f16::from_f64(value).to_bits().into(),
        ValueType::PkBf16 if is_inline_constant((value as f32).to_bits().into(), ty) => (value as f32).to_bits().into(),
        ValueType::Bf16 | ValueType::PkBf16 => bf16::from_f64(value).to_bits().into(),
        ValueType::F64 | ValueType::I64 => value.to_bits(),
        _ => (value as f32).to_bits().into(),
    }
}

/// Unless it `is_whole`, a 32-bit number stands for the high dword of a double.
fn integer_bits(value: i64, ty: ValueType, is_whole: bool) -> Option<u64> {
    let fits = |width| value == sign_extend(value as u64, width) || width < 64 && value >> width == 0;
    match ty {
        ValueType::F64 if !is_whole && fits(32) => Some(literal_value(value as u32, ty, false)),
        _ => fits(ty.constant_bits()).then(|| truncate(value as u64, ty)),
    }
}
