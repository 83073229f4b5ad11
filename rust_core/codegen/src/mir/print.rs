//! Machine IR as text, for people to read.

use std::fmt::{Result, Write};

use amdgpu_isa::{Field, Isa, Modifiers, Reg, RegClass};
use cranelift_entity::EntityRef;

use super::{Function, Inst, Kind, Module, Operand};

fn class_letter(class: RegClass) -> char {
    match class {
        RegClass::Sgpr => 's',
        RegClass::Vgpr => 'v',
        RegClass::Agpr => 'a',
    }
}

/// As the assembler spells it.
pub fn register_name(reg: Reg) -> String {
    let special = [(Reg::VCC, "vcc"), (Reg::EXEC, "exec")].into_iter().find(|&(index, _)| reg.index & !1 == index);
    match (special.filter(|_| reg.is_scalar()), reg.dwords) {
        (Some((_, name)), 2) => name.into(),
        (Some((index, name)), _) => format!("{name}_{}", if reg.index == index { "lo" } else { "hi" }),
        _ if reg == Reg::sgpr(Reg::M0, 1) => "m0".into(),
        (_, 1) if reg.is_scalar() && (Reg::TTMP0..Reg::M0).contains(&reg.index) => {
            format!("ttmp{}", reg.index - Reg::TTMP0)
        }
        (_, 1) => format!("{}{}", class_letter(reg.class), reg.index),
        _ => format!("{}[{}:{}]", class_letter(reg.class), reg.index, reg.end() - 1),
    }
}

impl Module {
    pub fn print(&self, isa: &Isa) -> String {
        self.functions.iter().map(|function| function.print(isa)).collect()
    }
}

impl Function {
    pub fn print(&self, isa: &Isa) -> String {
        let mut text = String::new();
        self.write(isa, &mut text).expect("a string takes any text");
        text
    }

    pub fn print_inst(&self, isa: &Isa, inst: &Inst) -> String {
        let list = |operands: &[Operand]| operands.iter().map(|&it| self.name(it)).collect::<Vec<_>>().join(", ");
        let mut text = if inst.defs().is_empty() { String::new() } else { list(inst.defs()) + " = " };
        text += &match inst.kind {
            Kind::Real(opcode) => isa.info(opcode).name.clone(),
            pseudo => format!("{pseudo:?}"),
        };
        text += &format!(" {}", list(inst.uses()));
        for &field in Field::ALL.iter().filter(|&&field| inst.mods.get(field) != Modifiers::NONE.get(field)) {
            text += &format!(" {}:{}", field.name(), inst.mods.get(field));
        }
        text
    }

    fn write(&self, isa: &Isa, out: &mut String) -> Result {
        writeln!(out, "{}:", self.name)?;
        for (index, block) in self.blocks.iter().enumerate() {
            match block.has_lanes {
                true => writeln!(out, "block {index}: ; lanes go to {:?}", block.lane_succs)?,
                false => writeln!(out, "block {index}:")?,
            }
            for inst in &block.insts {
                writeln!(out, "  {}", self.print_inst(isa, inst))?;
            }
            writeln!(out, "  {:?}", block.exit)?;
        }
        Ok(())
    }

    fn name(&self, operand: Operand) -> String {
        match operand {
            Operand::Off => "off".into(),
            Operand::Const(bits) => format!("{bits:#x}"),
            Operand::Physical(reg) => register_name(reg),
            Operand::Virtual(part) => {
                let register = self.registers[part.reg];
                let name = format!("%{}{}", class_letter(register.class), part.reg.index());
                if register.dwords == 1 {
                    name
                } else {
                    format!("{name}[{}:{}]", part.first, part.first + part.dwords - 1)
                }
            }
        }
    }
}
