//! Assembly text, in the syntax that LLVM's assembler reads.

use crate::constant::{FIRST_FLOAT, inline_code, literal_dword, sign_extend, truncate};
use crate::encode::{QUAD_PERMUTATIONS, TRAP_REGISTERS};
use crate::layout::{BANK, Coding, Layout, ModifierSyntax, NamesHalves, Notation, OFFSET_OPERAND, Slot, Style};
use crate::{Inst, Isa, Operand, Reg, RegClass, Role, ValueType};
use std::fmt::{Result, Write};

const INLINE_FLOATS: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
const DOUBLE_INVERSE_TWO_PI: &str = "0.15915494309189532";
/// The source code of the constant zero, which stands for `Off` where there is no null register.
const ZERO_CODE: u16 = 128;

impl Isa {
    /// Appends LLVM's syntax, with no newline. `symbol` stands for a branch target or an `Operand::Literal`.
    pub fn print(&self, inst: &Inst, symbol: Option<&str>, out: &mut String) {
        // An illegal instruction is shown too, for the message that refuses it.
        let of_its_form = || self.encodings(inst.opcode).filter(|(layout, _)| layout.form == inst.form).last();
        let nearest = || of_its_form().or(self.encodings(inst.opcode).last()).map(|(layout, _)| layout);
        if let Some(layout) = self.pack(inst).map(|packed| self.layout(packed.layout)).ok().or_else(nearest) {
            let _ = Printer { isa: self, inst, layout, symbol, out }.instruction();
        }
    }

    pub fn print_dual(&self, x: &Inst, y: &Inst, out: &mut String) {
        let layouts =
            self.pack_dual(x, y).map(|(packed, second)| [packed.layout, second].map(|index| self.layout(index)));
        for (index, inst) in [x, y].into_iter().enumerate() {
            out.push_str(["", " :: "][index]);
            match layouts {
                Some(layouts) => {
                    let _ = Printer { isa: self, inst, layout: layouts[index], symbol: None, out }.instruction();
                }
                None => self.print(inst, None, out),
            }
        }
    }

    /// Appends a register's name, such as `v[4:7]` or `vcc_lo`.
    pub fn print_register(&self, reg: Reg, out: &mut String) {
        let (prefix, first) = match reg.class {
            RegClass::Vgpr => ("v", reg.index),
            RegClass::Agpr => ("a", reg.index),
            RegClass::Sgpr if TRAP_REGISTERS.contains(&reg.index) => ("ttmp", reg.index - TRAP_REGISTERS.start),
            RegClass::Sgpr => match self.named_register(reg) {
                Some(named) => return out.push_str(&named.0),
                None => ("s", reg.index),
            },
        };
        let _ = match reg.dwords {
            0 | 1 => write!(out, "{prefix}{first}"),
            dwords => write!(out, "{prefix}[{first}:{}]", u32::from(first) + u32::from(dwords) - 1),
        };
    }
}

struct Printer<'a> {
    isa: &'a Isa,
    inst: &'a Inst,
    layout: &'a Layout,
    symbol: Option<&'a str>,
    out: &'a mut String,
}

impl Printer<'_> {
    fn instruction(&mut self) -> Result {
        let (isa, layout) = (self.isa, self.layout);
        self.out.push_str(layout.mnemonic.as_ref().unwrap_or(&isa.info(self.inst.opcode).mnemonic));
        self.out.push_str(&layout.suffix);
        for (position, &index) in layout.order.iter().enumerate() {
            self.out.push_str(if position == 0 { " " } else { ", " });
            match self.inst.mods.offset {
                offset @ ..0 if index == OFFSET_OPERAND => write!(self.out, "-{:#x}", offset.unsigned_abs())?,
                offset if index == OFFSET_OPERAND => write!(self.out, "{offset:#x}")?,
                _ => self.operand_with_signs(index.into())?,
            }
        }
        isa.syntax_of(layout).try_for_each(|syntax| self.modifier(syntax))
    }

    fn operand_with_signs(&mut self, index: usize) -> Result {
        let Some(&operand) = self.inst.operands().get(index) else { return self.out.write_str("?") };
        let source = index.checked_sub(self.isa.info(self.inst.opcode).defs.into());
        let has = |mask: u8| source.is_some_and(|source| mask >> source & 1 != 0);
        let mods = &self.inst.mods;
        let in_place = self.layout.signs_in_place;
        let (before, after) = match (has(mods.neg & in_place), has(mods.abs & in_place)) {
            _ if has(mods.sext()) => ("sext(", ")"),
            (true, true) => ("-|", "|"),
            // A minus sign would become part of the constant.
            (true, false) if operand.constant().is_some() => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, true) => ("|", "|"),
            (false, false) => ("", ""),
        };
        self.out.push_str(before);
        self.operand(operand, index)?;
        self.out.write_str(after)
    }

    fn operand(&mut self, operand: Operand, index: usize) -> Result {
        let slot = self.isa.slot(self.layout, index);
        let expected = &self.isa.info(self.inst.opcode).operands[index];
        match (operand, self.symbol) {
            (Operand::Off, _) if slot.spells_off => self.out.write_str("off"),
            (Operand::Off, _) => self.out.write_str(if slot.off == ZERO_CODE { "0" } else { "null" }),
            (Operand::Reg(reg), _) => {
                // `s_set_vgpr_msb` supplies the bank.
                self.isa.print_register(Reg { index: reg.index % BANK, ..reg }, self.out);
                let op_sel = self.inst.mods.op_sel;
                let names = self.layout.names_halves;
                let is_named = names == NamesHalves::Always || names == NamesHalves::IfAnyIsHigh && op_sel != 0;
                if let Some(bit) = slot.half.filter(|_| is_named && !reg.is_scalar()) {
                    self.out.push_str([".l", ".h"][usize::from(op_sel >> bit & 1)]);
                }
                if reg.index >= BANK {
                    self.out.push_str(" /*");
                    self.isa.print_register(reg, self.out);
                    self.out.push_str("*/");
                }
                Ok(())
            }
            (Operand::Literal(_), Some(symbol)) => self.out.write_str(symbol),
            (Operand::Const(_), Some(symbol)) if expected.role == Role::Target => self.out.write_str(symbol),
            (Operand::Const(bits), _) if slot.coding == Coding::Immediate => self.immediate(bits, slot, expected.role),
            (Operand::Const(0), _)
                if expected.role == Role::ScalarOffset && !slot.kinds.contains(crate::Kinds::INLINE) =>
            {
                self.operand(Operand::Off, index)
            }
            (Operand::Const(bits), _) => self.constant(bits, expected.ty, slot, false),
            (Operand::Literal(bits), _) => self.constant(bits, expected.ty, slot, true),
        }
    }

    fn constant(&mut self, bits: u64, ty: ValueType, slot: &Slot, is_literal: bool) -> Result {
        let inline = inline_code(bits, ty).filter(|_| slot.coding != Coding::Literal);
        if let (Some(code), false) = (inline, is_literal) {
            return match code.checked_sub(FIRST_FLOAT).map(usize::from) {
                Some(8) if ty.constant_bits() == 64 => self.out.write_str(DOUBLE_INVERSE_TWO_PI),
                Some(index) => self.out.write_str(INLINE_FLOATS[index]),
                None => write!(self.out, "{}", sign_extend(bits, ty.constant_bits())),
            };
        }
        let is_wide = self.isa.literal(bits, ty, slot, self.layout).is_some_and(|(_, words)| words == 2);
        // A double's literal is its high dword. Assemblers take bfloats to be inline that the hardware lacks.
        let looks_inline = |dword: u32| match ty {
            ValueType::F64 => inline_code(dword.into(), ValueType::I32).is_some_and(|code| code < FIRST_FLOAT),
            ValueType::Bf16 | ValueType::PkBf16 => dword >> 16 == 0,
            _ => false,
        };
        match literal_dword(bits, ty, false) {
            _ if is_wide => write!(self.out, "lit64({bits:#x})"),
            Some(dword) if inline.is_some() || looks_inline(dword) => write!(self.out, "lit({dword:#x})"),
            Some(dword) => write!(self.out, "{dword:#x}"),
            None => write!(self.out, "{:#x}", truncate(bits, ty)),
        }
    }

    fn immediate(&mut self, bits: u64, slot: &Slot, role: Role) -> Result {
        let value = bits as u32 & ((1 << slot.width) - 1);
        let notation = slot.notation.map(|index| &self.isa.tables.notations[usize::from(index)]);
        match (role, notation.and_then(|notation| named_parts(notation, value))) {
            (_, Some(text)) => self.out.write_str(&text),
            (Role::HardwareRegister, _) => {
                let (id, first, width) = (value & 63, value >> 6 & 31, (value >> 11) + 1);
                match self.isa.tables.hardware_registers.iter().find(|register| register.1 == id) {
                    Some((name, _)) => write!(self.out, "hwreg({name}, {first}, {width})"),
                    None => write!(self.out, "hwreg({id}, {first}, {width})"),
                }
            }
            _ if value <= 64 || role == Role::Target => write!(self.out, "{value}"),
            _ => write!(self.out, "{value:#x}"),
        }
    }

    fn modifier(&mut self, syntax: &ModifierSyntax) -> Result {
        let (name, value) = (&syntax.name, self.inst.mods.get(syntax.field));
        match &syntax.style {
            Style::Choice(choices) => match choices.iter().find(|(_, wanted, mask)| value & mask == *wanted) {
                Some((text, ..)) if !text.is_empty() => write!(self.out, " {text}"),
                _ => Ok(()),
            },
            Style::List(bits) if bits.iter().all(|bit| (value ^ syntax.absent) >> bit & 1 == 0) => Ok(()),
            Style::List(bits) => self.list(name, bits.iter().map(|bit| value >> bit & 1)),
            _ if value == syntax.absent && !syntax.required => Ok(()),
            Style::Decimal => write!(self.out, " {name}:{value}"),
            Style::Hexadecimal if value < 0 => write!(self.out, " {name}:-{:#x}", value.unsigned_abs()),
            Style::Hexadecimal => write!(self.out, " {name}:{value:#x}"),
            Style::DppLanes => self.list(name, (0..8).map(|lane| value >> (3 * lane) & 7)),
            Style::DppControl if (value as u32) < QUAD_PERMUTATIONS => {
                self.list(name, (0..4).map(|lane| value >> (2 * lane) & 3))
            }
            Style::DppControl => match self.isa.tables.dpp_controls.iter().find(|known| known.contains(value as u32)) {
                Some(control) => match control.2 {
                    Some((least, _)) => write!(self.out, " {}:{}", control.0, value as u32 - control.1 + least),
                    None => write!(self.out, " {}", control.0),
                },
                None => write!(self.out, " dpp_ctrl:{value:#x}"),
            },
        }
    }

    fn list(&mut self, name: &str, items: impl Iterator<Item = i32>) -> Result {
        write!(self.out, " {name}:")?;
        for (position, item) in items.enumerate() {
            write!(self.out, "{}{item}", if position == 0 { '[' } else { ',' })?;
        }
        self.out.write_str("]")
    }
}

/// `None` unless the parts give exactly this immediate.
fn named_parts(notation: &Notation, immediate: u32) -> Option<String> {
    let mut texts = Vec::new();
    let mut rebuilt = notation.absent;
    for part in notation.parts.iter().filter(|part| part.read(immediate) != part.read(notation.absent)) {
        let value = part.read(immediate);
        rebuilt = part.write(rebuilt, value)?;
        texts.push(match part.values.iter().find(|known| known.1 == value) {
            Some((name, _)) => format!("{}({name})", part.name),
            None if part.values.is_empty() => format!("{}({value})", part.name),
            None => return None,
        });
    }
    (rebuilt == immediate && !texts.is_empty()).then(|| texts.join(&notation.separator))
}
