//! What is checked of the machine code that a pass in Python makes.

use amdgpu_codegen::mir::{Function, Inst, Kind, Operand};
use amdgpu_ir::{EntityRef, Error};
use amdgpu_isa::{Field, Form, Isa, Kinds, Modifiers, OperandInfo, RegClass};

fn require(holds: bool, cause: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(cause()) }
}

fn fits(function: &Function, operand: Operand, info: &OperandInfo) -> bool {
    let kinds = match (function.class_of(operand), operand) {
        (Some(RegClass::Sgpr), _) => Kinds::SGPR,
        (Some(_), _) => Kinds::VGPR | Kinds::AGPR,
        (None, Operand::Off) => Kinds::OFF,
        (None, _) => Kinds::INLINE | Kinds::LITERAL | Kinds::IMMEDIATE,
    };
    info.kinds.intersects(kinds) && (!operand.is_register() || info.variable || operand.dwords() == info.dwords)
}

pub fn check_instruction(isa: &Isa, function: &Function, inst: &Inst) -> Result<(), String> {
    for part in inst.operands.iter().filter_map(|operand| operand.part()) {
        let (end, dwords) = (u32::from(part.first) + u32::from(part.dwords), function.registers[part.reg].dwords);
        require(part.dwords > 0 && end <= dwords.into(), || {
            format!("a part lies outside a register of {dwords} dwords")
        })?;
    }
    let Kind::Real(opcode) = inst.kind else { return check_pseudo(function, inst) };
    let row = isa.info(opcode);
    require(inst.def_count == row.defs && inst.operands.len() == row.operands.len(), || {
        format!("it has {} defs and {} uses", row.defs, row.use_operands().len())
    })?;
    for (index, (&operand, info)) in inst.operands.iter().zip(&row.operands).enumerate() {
        require(fits(function, operand, info), || {
            format!("operand {index} must be {} dwords of {:?}", info.dwords, info.kinds)
        })?;
    }
    let is_refused = |field: &&Field| !row.accepts(**field) && inst.mods.get(**field) != Modifiers::NONE.get(**field);
    match Field::ALL.iter().find(is_refused) {
        Some(field) if inst.form == Form::Full => Err(format!("it has no modifier '{}'", field.name())),
        _ => Ok(()),
    }
}

fn check_pseudo(function: &Function, inst: &Inst) -> Result<(), String> {
    let def = inst.operands.first().filter(|def| inst.def_count == 1 && def.is_register());
    let def = *def.ok_or("it defines one register")?;
    let is_vector = |operand: &Operand| function.class_of(*operand).is_some_and(|class| class != RegClass::Sgpr);
    require(is_vector(&def) || !inst.uses().iter().any(is_vector), || {
        "it cannot copy a vector register to a scalar one".into()
    })?;
    let dwords: u32 = inst.uses().iter().map(|operand| u32::from(operand.dwords())).sum();
    let is_right = match (inst.kind, inst.uses()) {
        (Kind::Undef, uses) => uses.is_empty(),
        (Kind::Copy, [source]) => !source.is_register() || dwords == u32::from(def.dwords()),
        (kind, _) => kind == Kind::Concat && dwords == u32::from(def.dwords()),
    };
    require(is_right, || "its uses do not add up to its def".into())
}

/// Each register that is read must be written somewhere.
pub fn check_definitions(function: &Function) -> amdgpu_ir::Result<()> {
    let insts = || function.blocks.iter().flat_map(|block| &block.insts);
    let mut is_written = vec![false; function.registers.len()];
    let defs = insts().flat_map(Inst::defs).chain(&function.file);
    defs.filter_map(|def| def.part()).for_each(|part| is_written[part.reg.index()] = true);
    for inst in insts() {
        if let Some(part) = inst.uses().iter().filter_map(|it| it.part()).find(|part| !is_written[part.reg.index()]) {
            return Err(Error::new(inst.loc, format!("the register {} is read but never written", part.reg)));
        }
    }
    Ok(())
}
