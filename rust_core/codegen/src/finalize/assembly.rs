//! Adds inline assembly to the code, with its operands spelled out and its labels resolved.

use amdgpu_isa::{Flags, Role, Statement};
use rustc_hash::FxHashMap;

use super::code::Action;
use super::lower::{Label, Lowering, register};
use crate::mir::{Assembly, Operand, Piece, register_name};

pub(super) fn spell(assembly: &Assembly, operands: &[Operand]) -> Result<String, String> {
    let spell = |piece: &Piece| match *piece {
        Piece::Text(ref text) => Ok(text.clone()),
        Piece::Operand(index) => match operands[usize::from(index)] {
            Operand::Const(bits) => Ok((bits as i64).to_string()),
            operand => register(operand).map(register_name),
        },
        Piece::FirstDword(index) => register(operands[usize::from(index)].slice(0, 1)).map(register_name),
    };
    assembly.pieces.iter().map(spell).collect()
}

impl Lowering<'_> {
    pub fn assembly(&mut self, text: &str) -> Result<(), String> {
        let isa = self.machine.isa;
        let statements = isa.parse(text).map_err(|error| error.0)?;
        // A numbered label may be defined many times; `1b` and `1f` name the nearest before and after.
        let mut definitions: FxHashMap<&str, Vec<(usize, Label)>> = FxHashMap::default();
        let mut next_label = self.labels.len() as Label;
        for (index, statement) in statements.iter().enumerate() {
            let Statement::Label(name) = statement else { continue };
            let places = definitions.entry(name).or_default();
            if !places.is_empty() && !name.bytes().all(|byte| byte.is_ascii_digit()) {
                return Err(format!("the label '{name}' is defined twice"));
            }
            places.push((index, self.labels.len() as Label));
            self.labels.push(None);
        }
        let find = |name: &str, from: usize| {
            if let Some(places) = definitions.get(name) {
                return Some(places[0].1);
            }
            let backward = name.strip_suffix('b');
            let places = definitions.get(backward.or(name.strip_suffix('f'))?)?;
            let after = places.partition_point(|place| place.0 < from);
            Some(places.get(after.checked_sub(backward.is_some().into())?)?.1)
        };
        for (index, statement) in statements.iter().enumerate() {
            match statement {
                Statement::Inst(inst) if isa.info(inst.opcode).operands.iter().any(|it| it.role == Role::Target) => {
                    return Err("a branch must name a label, since waits may be inserted".into());
                }
                Statement::Inst(inst) => {
                    let is_call = isa.info(inst.opcode).flags.contains(Flags::CALL);
                    self.inst(*inst, if is_call { Action::Call } else { Action::Verbatim });
                }
                Statement::Dual(x, y) => {
                    let ids = [x, y].map(|&half| {
                        self.inst(half, Action::Verbatim);
                        self.code.order[self.code.order.len() - 1]
                    });
                    self.code.order.pop();
                    self.code.fuse(ids[0], ids[1], x, y, isa.dual_encoding(x, y));
                }
                Statement::Label(_) => {
                    self.place(next_label);
                    next_label += 1;
                }
                Statement::Branch(inst, name) => {
                    let label = find(name, index).ok_or_else(|| format!("the label '{name}' is not defined in it"))?;
                    self.inst(*inst, Action::Branch);
                    self.end_run(Some(label), true);
                }
            }
        }
        Ok(())
    }
}
