//! Machine IR for passes in Python. It speaks in numbers and tuples, which `amdgpu_cc.machine` dresses as objects.

use std::collections::HashMap;
use std::sync::Arc;

use amdgpu_codegen::mir::{self, Inst, Kind, Operand, Part, VReg};
use amdgpu_ir::{Diagnostic, EntityRef, Severity};
use amdgpu_isa::{Field, Isa, Modifiers, Reg, RegClass};
use pyo3::prelude::*;

use super::machine_checks::{check_definitions, check_instruction};
use super::{Fault, Outcome, refuse, with_module};
use crate::module::{Module, Unit};
use crate::plan::{Flow, Step};
use crate::tables::Tables;

const CLASSES: [(&str, RegClass); 3] = [("sgpr", RegClass::Sgpr), ("vgpr", RegClass::Vgpr), ("agpr", RegClass::Agpr)];
const PSEUDOS: [(&str, Kind); 3] = [("copy", Kind::Copy), ("concat", Kind::Concat), ("undef", Kind::Undef)];

/// `off`, `constant`, `virtual` or a physical register's class; the bits or the register; the first dword; the dwords.
type PlainOperand = (String, u64, u8, u8);

/// The name, the number of defs, the operands, and the modifiers that are not at their default.
type PlainInst = (String, u8, Vec<PlainOperand>, HashMap<String, i32>);

/// Numbers that stay with the instructions of a function while others come and go.
pub struct Numbering {
    /// In step with each block's instructions.
    blocks: Vec<Vec<u32>>,
    /// The block of each number, and where in it the instruction was last seen.
    places: Vec<(usize, usize)>,
    /// For each register, the instructions that name it or once did.
    mentions: Vec<Vec<u32>>,
}

impl Numbering {
    fn new(function: &mir::Function) -> Numbering {
        let mut numbering = Numbering { blocks: Vec::new(), places: Vec::new(), mentions: Vec::new() };
        for (block, data) in function.blocks.iter().enumerate() {
            numbering.blocks.push(Vec::new());
            data.insts.iter().enumerate().for_each(|(index, inst)| _ = numbering.insert(block, index, inst));
        }
        numbering
    }

    fn insert(&mut self, block: usize, index: usize, inst: &Inst) -> u32 {
        let number = self.places.len() as u32;
        self.places.push((block, index));
        self.blocks[block].insert(index, number);
        self.note(number, inst);
        number
    }

    fn note(&mut self, number: u32, inst: &Inst) {
        for part in inst.operands.iter().filter_map(|operand| operand.part()) {
            self.mentions.resize_with(self.mentions.len().max(part.reg.index() + 1), Vec::new);
            self.mentions[part.reg.index()].push(number);
        }
    }

    fn place(&mut self, number: u32) -> Outcome<(usize, usize)> {
        let erased = || Fault::Stale("the instruction has been erased");
        let (block, index) = self.places.get_mut(number as usize).ok_or_else(erased)?;
        if self.blocks[*block].get(*index) != Some(&number) {
            *index = self.blocks[*block].iter().position(|&other| other == number).ok_or_else(erased)?;
        }
        Ok((*block, *index))
    }
}

fn class_name(class: RegClass) -> &'static str {
    CLASSES.iter().find(|(_, other)| *other == class).map_or("", |(name, _)| name)
}

fn parse_class(name: &str) -> Outcome<RegClass> {
    let class = CLASSES.iter().find(|(other, _)| *other == name);
    class.map_or_else(|| refuse(format!("'{name}' is not sgpr, vgpr or agpr")), |&(_, class)| Ok(class))
}

fn export(isa: &Isa, inst: &Inst) -> PlainInst {
    let name = match inst.kind {
        Kind::Real(opcode) => isa.info(opcode).name.clone(),
        pseudo => {
            format!("{pseudo:?}").chars().take_while(char::is_ascii_alphabetic).collect::<String>().to_lowercase()
        }
    };
    let operands = inst.operands.iter().map(|&operand| match operand {
        Operand::Off => ("off".into(), 0, 0, 1),
        Operand::Const(bits) => ("constant".into(), bits, 0, 1),
        Operand::Virtual(part) => ("virtual".into(), part.reg.index() as u64, part.first, part.dwords),
        Operand::Physical(reg) => (class_name(reg.class).into(), reg.index.into(), 0, reg.dwords),
    });
    let changed = Field::ALL.iter().filter(|&&field| inst.mods.get(field) != Modifiers::NONE.get(field));
    let modifiers = changed.map(|&field| (field.name().into(), inst.mods.get(field)));
    (name, inst.def_count, operands.collect(), modifiers.collect())
}

fn import_operand(function: &mir::Function, (kind, number, first, dwords): &PlainOperand) -> Outcome<Operand> {
    Ok(match kind.as_str() {
        "off" => Operand::Off,
        "constant" => Operand::Const(*number),
        "virtual" if *number < function.registers.len() as u64 => {
            Operand::Virtual(Part { reg: VReg::new(*number as usize), first: *first, dwords: *dwords })
        }
        "virtual" => return refuse("the function has no such register"),
        class => Operand::Physical(Reg::new(parse_class(class)?, *number as u16, *dwords)),
    })
}

fn find_kind(isa: &Isa, name: &str) -> Option<Kind> {
    PSEUDOS.iter().find(|(other, _)| *other == name).map(|&(_, kind)| kind).or_else(|| isa.opcode(name).map(Kind::Real))
}

/// Fills in `inst`, which keeps its place in the source and what is known of its memory access.
fn import(isa: &Isa, function: &mir::Function, plain: &PlainInst, mut inst: Inst) -> Outcome<Inst> {
    let (name, def_count, operands, modifiers) = plain;
    let Some(kind) = find_kind(isa, name) else {
        return refuse(format!("'{name}' is no instruction of {} that a pass can make or change", isa.processor));
    };
    inst.operands = operands.iter().map(|operand| import_operand(function, operand)).collect::<Outcome<_>>()?;
    (inst.kind, inst.def_count, inst.mods) = (kind, *def_count, Modifiers::NONE);
    for (name, &value) in modifiers {
        let Some(field) = Field::from_name(name) else { return refuse(format!("unknown modifier '{name}'")) };
        inst.mods.set(field, value);
    }
    check_instruction(isa, function, &inst).or_else(|cause| refuse(format!("ill-typed '{name}': {cause}")))?;
    Ok(inst)
}

#[pyclass(frozen, module = "amdgpu_cc._core")]
pub struct MachineCode {
    module: Py<Module>,
    generation: u64,
    index: usize,
    isa: Arc<Isa>,
}

impl MachineCode {
    fn with<T>(&self, py: Python, work: impl FnOnce(&mut mir::Function, &mut Numbering) -> Outcome<T>) -> PyResult<T> {
        with_module(py, &self.module, self.generation, |module| {
            let Unit { machine: Some(machine), views, .. } = &mut module.unit else {
                return refuse("there is no machine code");
            };
            let function = &mut machine.functions[self.index];
            let numbering = views.numberings.entry(self.index).or_insert_with(|| Numbering::new(function));
            work(function, numbering)
        })
    }
}

#[pymethods]
impl MachineCode {
    fn name(&self, py: Python) -> PyResult<String> {
        self.with(py, |function, _| Ok(function.name.clone()))
    }

    fn text(&self, py: Python) -> PyResult<String> {
        self.with(py, |function, _| Ok(function.print(&self.isa)))
    }

    /// Each as its lane successors, its wave successors and its loop depth.
    #[expect(clippy::type_complexity, reason = "Python unpacks it")]
    fn blocks(&self, py: Python) -> PyResult<Vec<(Vec<u32>, Vec<u32>, u8)>> {
        let describe = |block: &mir::Block| (block.lane_succs.to_vec(), block.wave_succs().to_vec(), block.loop_depth);
        self.with(py, |function, _| Ok(function.blocks.iter().map(describe).collect()))
    }

    fn instructions(&self, py: Python, block: usize) -> PyResult<Vec<u32>> {
        self.with(py, |_, numbering| Ok(numbering.blocks.get(block).cloned().unwrap_or_default()))
    }

    fn place(&self, py: Python, number: u32) -> PyResult<(usize, usize)> {
        self.with(py, |_, numbering| numbering.place(number))
    }

    fn instruction(&self, py: Python, number: u32) -> PyResult<PlainInst> {
        self.with(py, |function, numbering| {
            numbering.place(number).map(|(block, index)| export(&self.isa, &function.blocks[block].insts[index]))
        })
    }

    fn register(&self, py: Python, number: usize) -> PyResult<(&'static str, u8)> {
        self.with(py, |function, _| match function.registers.values().nth(number) {
            Some(register) => Ok((class_name(register.class), register.dwords)),
            None => refuse("the function has no such register"),
        })
    }

    fn add_register(&self, py: Python, bank: &str, dwords: u8) -> PyResult<usize> {
        self.with(py, |function, _| match dwords {
            1..=32 => Ok(function.registers.push(mir::Register { class: parse_class(bank)?, dwords }).index()),
            _ => refuse("a register has 1 to 32 dwords"),
        })
    }

    /// The instructions that name a register, in the order of the code.
    fn mentions(&self, py: Python, register: usize) -> PyResult<Vec<u32>> {
        self.with(py, |function, numbering| {
            let numbers = numbering.mentions.get(register).cloned().unwrap_or_default();
            let mut placed: Vec<_> =
                numbers.into_iter().filter_map(|it| Some((numbering.place(it).ok()?, it))).collect();
            let is_named = |operand: &Operand| operand.part().is_some_and(|part| part.reg.index() == register);
            placed.retain(|&((block, index), _)| function.blocks[block].insts[index].operands.iter().any(is_named));
            placed.sort_unstable();
            placed.dedup();
            Ok(placed.into_iter().map(|(_, number)| number).collect())
        })
    }

    fn change(&self, py: Python, number: u32, plain: PlainInst) -> PyResult<()> {
        self.with(py, |function, numbering| {
            let (block, index) = numbering.place(number)?;
            let inst = import(&self.isa, function, &plain, function.blocks[block].insts[index].clone())?;
            numbering.note(number, &inst);
            function.blocks[block].insts[index] = inst;
            Ok(())
        })
    }

    fn insert(&self, py: Python, anchor: u32, after: bool, plain: PlainInst) -> PyResult<u32> {
        self.with(py, |function, numbering| {
            let (block, index) = numbering.place(anchor)?;
            let Inst { kind, loc, .. } = function.blocks[block].insts[index];
            if kind == if after { Kind::Results } else { Kind::Inputs } {
                return refuse("nothing may come before a function's inputs or after its results");
            }
            let inst = import(&self.isa, function, &plain, Inst::new(Kind::Undef, &[], &[], loc))?;
            let number = numbering.insert(block, index + usize::from(after), &inst);
            function.blocks[block].insts.insert(index + usize::from(after), inst);
            Ok(number)
        })
    }

    fn erase(&self, py: Python, number: u32) -> PyResult<()> {
        self.with(py, |function, numbering| {
            let (block, index) = numbering.place(number)?;
            numbering.blocks[block].remove(index);
            function.blocks[block].insts.remove(index);
            Ok(())
        })
    }

    fn report(&self, py: Python, number: u32, is_warning: bool, message: String) -> PyResult<()> {
        let loc = self.with(py, |function, numbering| {
            numbering.place(number).map(|(block, index)| function.blocks[block].insts[index].loc)
        })?;
        with_module(py, &self.module, self.generation, |module| {
            let Unit { ir, views, .. } = &mut module.unit;
            let severity = if is_warning { Severity::Warning } else { Severity::Remark };
            let pass = views.pass.as_ref().map(|(name, _)| name.clone()).unwrap_or_default();
            ir.context.diagnostics.push(Diagnostic { severity, pass, loc, message });
            Ok(())
        })
    }
}

/// Checks each function that a pass has looked at.
pub fn verify_viewed(unit: &Unit) -> amdgpu_ir::Result<()> {
    let Some(machine) = &unit.machine else { return Ok(()) };
    unit.views.numberings.keys().try_for_each(|&index| check_definitions(&machine.functions[index]))
}

/// A step that enters Python if the code has one of these instructions. The processor may lack some or all.
#[pyfunction]
pub fn machine_trigger(name: &str, tables: &Tables, instructions: Vec<String>) -> Step {
    let kinds: Vec<Kind> = instructions.iter().filter_map(|name| find_kind(&tables.isa, name)).collect();
    Step::new(name, move |unit, _| {
        let scan = |(index, function): (usize, &mir::Function)| {
            let insts = function.blocks.iter().flat_map(|block| &block.insts).zip(0..);
            let found: Vec<u32> = insts.filter(|(inst, _)| kinds.contains(&inst.kind)).map(|(_, it)| it).collect();
            (!found.is_empty()).then_some((index, found))
        };
        let functions = unit.machine()?.functions.iter().filter(|_| !kinds.is_empty());
        unit.views.machine_matches = functions.enumerate().filter_map(scan).collect();
        Ok(if unit.views.machine_matches.is_empty() { Flow::Continue } else { Flow::EnterPython })
    })
}

#[pyfunction]
pub fn take_machine_matches(module: &Bound<Module>, tables: &Tables) -> PyResult<Vec<(MachineCode, Vec<u32>)>> {
    let state = &mut module.try_borrow_mut()?.unit.views;
    let generation = state.generation;
    let view = |index| MachineCode { module: module.clone().unbind(), generation, index, isa: tables.isa.clone() };
    Ok(state.machine_matches.drain(..).map(|(index, found)| (view(index), found)).collect())
}
