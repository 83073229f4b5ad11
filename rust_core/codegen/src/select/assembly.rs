//! Inline assembly: its constraints and its template.

use amdgpu_ir::{AsmId, EntityRef, Op, Result, Type, Value};
use amdgpu_isa::{Reg, RegClass};

use super::operands::OperandList;
use super::selector::Selector;
use crate::mir::{Assembly, Kind, Operand, Piece};

const MAX_OPERANDS: usize = 64;

enum Constraint {
    Class(RegClass),
    Fixed(Reg),
    Constant,
    /// The same register as this output.
    Tied(usize),
}

/// What `$N` stands for.
enum Binding {
    Operand(u8),
    Number(i64),
}

impl Selector<'_> {
    /// A name such as `v3`, `s[4:7]` or `vcc`.
    fn named_register(&self, name: &str) -> Option<Reg> {
        let name = name.to_ascii_lowercase();
        let special = [("vcc", Reg::VCC), ("exec", Reg::EXEC)].into_iter().find_map(|(prefix, index)| {
            match name.strip_prefix(prefix)? {
                "" => Some(Reg::sgpr(index, self.isa.mask_dwords())),
                "_lo" => Some(Reg::sgpr(index, 1)),
                "_hi" => Some(Reg::sgpr(index + 1, 1)),
                _ => None,
            }
        });
        if special.is_some() || name == "m0" {
            return special.or(Some(Reg::sgpr(Reg::M0, 1)));
        }
        let (letter, numbers) = name.split_at_checked(1)?;
        let limits = &self.isa.limits;
        let (class, limit) = match letter {
            "s" => (RegClass::Sgpr, limits.sgprs),
            "v" => (RegClass::Vgpr, limits.vgprs),
            "a" => (RegClass::Agpr, limits.agprs),
            _ => return None,
        };
        let numbers = numbers.trim_start_matches("gpr").trim_start_matches('[').trim_end_matches(']');
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        let (first, last): (u16, u16) = (first.parse().ok()?, last.parse().ok()?);
        (first <= last && last < limit && last - first < 32).then(|| Reg::new(class, first, (last - first + 1) as u8))
    }

    fn constraint(&self, text: &str, dwords: u8, is_constant: bool) -> Result<Constraint> {
        if let Some(name) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            return match self.named_register(name) {
                Some(reg) if reg.dwords == dwords => Ok(Constraint::Fixed(reg)),
                Some(_) => {
                    self.error(format!("the register '{name}' does not have the {dwords} dwords of its operand"))
                }
                None => self.error(format!("{} has no register '{name}'", self.isa.processor)),
            };
        }
        if let Ok(output) = text.parse() {
            return Ok(Constraint::Tied(output));
        }
        let letters = text.replace("^VA", "v");
        if is_constant && letters.contains(['i', 'n', 'I', 'J', 'A', 'B', 'C', 'X']) {
            return Ok(Constraint::Constant);
        }
        match letters.chars().find(|letter| "vsra".contains(*letter)) {
            Some('v') => Ok(Constraint::Class(RegClass::Vgpr)),
            Some('a') if self.isa.limits.agprs > 0 => Ok(Constraint::Class(RegClass::Agpr)),
            Some('s' | 'r') => Ok(Constraint::Class(RegClass::Sgpr)),
            _ => self.error(format!("the constraint '{text}' does not suit its operand on {}", self.isa.processor)),
        }
    }

    pub fn assembly(&mut self, call: Value) -> Result<Operand> {
        let (function, types) = (self.function, &self.context.types);
        let source = &self.context.asms[AsmId::new(function[call].imm as usize)];
        let result_types: Vec<Type> = match function[call].ty {
            Type::VOID => Vec::new(),
            ty if types.is_aggregate(ty) => {
                (0..).map_while(|index| types.member(ty, index)).map(|(ty, _)| ty).collect()
            }
            ty => vec![ty],
        };
        let mut assembly =
            Assembly { has_effects: function.has_side_effects(self.context, call), ..Assembly::default() };
        let (mut outputs, mut inputs) = (Vec::new(), Vec::new());
        for constraint in source.constraints.split(',').filter(|constraint| !constraint.is_empty()) {
            if let Some(name) = constraint.strip_prefix("~{") {
                let name = name.trim_end_matches('}');
                let reg = self.named_register(name);
                if reg.is_none() && name.contains(':') {
                    return self.error(format!("{} has no register '{name}'", self.isa.processor));
                }
                assembly.clobbers.extend(reg);
            } else if let Some(output) = constraint.strip_prefix('=') {
                outputs.push(output);
            } else {
                inputs.push(constraint);
            }
        }
        if outputs.len() != result_types.len() || inputs.len() != function.arg_count(call) {
            return self.error("the constraints of the inline assembly do not match its operands and results");
        }
        if outputs.len() + inputs.len() > MAX_OPERANDS {
            return self.error(format!("inline assembly may have at most {MAX_OPERANDS} operands"));
        }
        let (mut defs, mut bindings) = (OperandList::new(), Vec::new());
        for (output, &ty) in outputs.iter().zip(&result_types) {
            assembly.early_clobbers |= u64::from(output.starts_with('&')) << defs.len();
            bindings.push(Binding::Operand(defs.len() as u8));
            defs.push(match self.constraint(output.trim_start_matches('&'), self.dwords_of(ty), false)? {
                Constraint::Class(class) if ty != Type::I1 || class == RegClass::Sgpr => {
                    self.machine.add_register(class, self.dwords_of(ty))
                }
                Constraint::Fixed(reg) => Operand::Physical(reg),
                _ => return self.error(format!("the constraint '={output}' does not suit its result")),
            });
        }
        let (mut uses, mut placed) = (OperandList::new(), Vec::new());
        for (input, value) in inputs.iter().zip(function.args(call)) {
            let (operand, dwords, index) = (self.operand(value), self.dwords(value), (defs.len() + uses.len()) as u8);
            let mut constraint = self.constraint(input, dwords, function[value].op == Op::Const)?;
            if let Constraint::Tied(output) = constraint {
                constraint = match defs.get(output).filter(|def| def.dwords() == dwords) {
                    Some(&Operand::Physical(reg)) => Constraint::Fixed(reg),
                    Some(&def) => Constraint::Class(self.machine.class_of(def).expect("it is a register")),
                    None => return self.error(format!("the constraint '{input}' names no result of the same size")),
                };
                assembly.ties.push((index, output as u8));
            }
            match constraint {
                Constraint::Class(class) => {
                    let operand = self.in_class(operand, class, dwords);
                    uses.push(self.aligned(operand));
                }
                Constraint::Fixed(reg) => {
                    placed.push((Operand::Physical(reg), operand));
                    uses.push(Operand::Physical(reg));
                }
                Constraint::Constant | Constraint::Tied(_) => {
                    let number = function.as_signed_constant(types, value).unwrap_or(0);
                    bindings.push(Binding::Number(if function[value].ty == Type::I1 { number & 1 } else { number }));
                    continue;
                }
            }
            bindings.push(Binding::Operand(index));
        }
        placed.into_iter().for_each(|(reg, operand)| self.copy(reg, operand));
        assembly.pieces = self.template(&source.template, &bindings)?;
        self.push(Kind::Assembly(self.machine.assemblies.len() as u32), &defs, &uses);
        self.machine.assemblies.push(assembly);
        for def in &mut defs {
            if let Operand::Physical(reg) = *def {
                *def = self.copied(*def, reg.class, reg.dwords);
            }
        }
        Ok(if types.is_aggregate(function[call].ty) {
            self.structure(&defs)
        } else {
            defs.first().copied().unwrap_or_default()
        })
    }

    fn template(&self, template: &str, bindings: &[Binding]) -> Result<Vec<Piece>> {
        let (mut pieces, mut text, mut rest) = (Vec::new(), String::new(), template);
        while let Some((before, after)) = rest.split_once('$') {
            text += before;
            let digits = after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len());
            let (reference, remainder) = match after.strip_prefix('{') {
                Some(braced) => braced.split_once('}').unwrap_or((braced, "")),
                None => after.split_at_checked(digits.max(1)).unwrap_or((after, "")),
            };
            rest = remainder;
            let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
            match (number.parse().ok().and_then(|index: usize| bindings.get(index)), number, modifier) {
                (Some(&Binding::Operand(index)), ..) => {
                    let name = if modifier == "first" { Piece::FirstDword(index) } else { Piece::Operand(index) };
                    pieces.extend([Piece::Text(std::mem::take(&mut text)), name])
                }
                (Some(Binding::Number(number)), _, "n") => text += &number.wrapping_neg().to_string(),
                (Some(Binding::Number(number)), ..) => text += &number.to_string(),
                (_, "$", _) => text.push('$'),
                (_, "(", _) => text.push('{'),
                (_, ")", _) => text.push('}'),
                (_, "|", _) => text.push('|'),
                (_, "", "uid") => text += &self.machine.assemblies.len().to_string(),
                (_, "", "comment") => text.push(';'),
                (_, "", "private") => text += ".L",
                _ => return self.error(format!("the inline assembly has no operand '${reference}'")),
            }
        }
        pieces.push(Piece::Text(text + rest));
        Ok(pieces)
    }
}
