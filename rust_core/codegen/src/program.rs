//! Hands allocated machine IR over to finalisation.

use amdgpu_ir::{Error, Result};
use amdgpu_isa::{self as isa, Isa};

use crate::finalize::{self, Access, Item, ItemKind, Program};
use crate::mir::{Function, Inst, Kind, Module, Operand, Piece, abi, register_name};

pub fn into_program(module: Module, isa: &Isa) -> Result<Program> {
    let functions = module.functions.into_iter().map(|it| convert_function(it, isa)).collect::<Result<_>>()?;
    Ok(Program { functions, data: module.data, version: module.version, lines: module.lines, printf: Vec::new() })
}

fn convert_function(function: Function, isa: &Isa) -> Result<finalize::Function> {
    let mut blocks = Vec::with_capacity(function.blocks.len());
    for block in &function.blocks {
        let mut items = Vec::with_capacity(block.insts.len());
        for inst in &block.insts {
            items.extend(convert(inst, &function, isa)?.map(|kind| Item { kind, location: inst.loc.0 }));
        }
        blocks.push(finalize::Block { items, exit: block.exit, location: block.loc.0 });
    }
    let Function { name, binding, visibility, kernel, loc, .. } = function;
    Ok(finalize::Function { name, binding, visibility, blocks, kernel, location: loc.0 })
}

#[inline]
fn convert(inst: &Inst, function: &Function, isa: &Isa) -> Result<Option<ItemKind>> {
    let unallocated = || Error::new(inst.loc, "registers have to be allocated before code is emitted");
    let register = |operand| if let Operand::Physical(reg) = operand { Ok(reg) } else { Err(unallocated()) };
    Ok(Some(match inst.kind {
        Kind::Real(opcode) => {
            let mut real = isa::Inst::new(opcode, &[]).with_form(inst.form).with_mods(inst.mods);
            for &operand in inst.operands.iter().take(isa.info(opcode).operands.len()) {
                real.push(match operand {
                    Operand::Off => isa::Operand::Off,
                    Operand::Const(bits) => isa::Operand::Const(bits),
                    _ => isa::Operand::Reg(register(operand)?),
                });
            }
            match inst.memory.map(|id| function.memory[id].access) {
                Some(access) if access != Access::default() => ItemKind::Access(real, access),
                _ => ItemKind::Inst(real),
            }
        }
        Kind::Address { symbol, addend } => ItemKind::Address { dest: register(inst.operands[0])?, symbol, addend },
        Kind::Call { .. } => ItemKind::Call { target: register(inst.uses()[0])?, link: abi::RETURN_ADDRESS },
        Kind::Assembly(index) => {
            let spell = |piece: &Piece| match *piece {
                Piece::Text(ref text) => Ok(text.clone()),
                Piece::Operand(index) => match inst.operands[usize::from(index)] {
                    Operand::Const(bits) => Ok((bits as i64).to_string()),
                    operand => register(operand).map(register_name),
                },
                Piece::FirstDword(index) => register(inst.operands[usize::from(index)].slice(0, 1)).map(register_name),
            };
            let text: Result<String> = function.assemblies[index as usize].pieces.iter().map(spell).collect();
            ItemKind::Assembly(text?.into())
        }
        Kind::Fence { ordering, scope, spaces } => ItemKind::Fence { ordering, scope, spaces },
        Kind::Barrier => ItemKind::Barrier,
        Kind::AsyncMark => ItemKind::AsyncMark,
        Kind::WaitAsyncMark(count) => ItemKind::WaitAsyncMark(count),
        Kind::Inputs | Kind::Results | Kind::ScheduleBarrier(_) => return Ok(None),
        Kind::Copy | Kind::Concat | Kind::Undef | Kind::FrameSize => return Err(unallocated()),
    }))
}
