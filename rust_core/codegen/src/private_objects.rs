//! `amdgpu-private-object-vgprs`: gives the objects in a function's register file their registers.
//!
//! Selection makes each frame load and store a copy from or to the register that stands for that dword of the file.
//! Here the stores that one load can see, along lane edges, are joined into a web, and each web gets a register of its
//! own. A copy writes only active lanes, so a store under divergent control keeps the others.

use amdgpu_ir::EntityRef;
use amdgpu_isa::RegClass;

use crate::mir::{Function, Inst, Kind, Module, Operand};

impl Function {
    /// What stands for a dword of the register file until [`assign_private_objects`] has run.
    pub fn file_dword(&mut self, index: usize) -> Operand {
        while self.file.len() <= index {
            let register = self.add_register(RegClass::Vgpr, 1);
            self.file.push(register);
        }
        self.file[index]
    }
}

pub fn assign_private_objects(module: &mut Module) {
    module.functions.iter_mut().filter(|function| !function.file.is_empty()).for_each(assign);
}

/// Union-find over contents of the file: one node for each dword at the start of each block, then one for each store.
struct Webs {
    parents: Vec<u32>,
}

impl Webs {
    fn add(&mut self) -> usize {
        self.parents.push(self.parents.len() as u32);
        self.parents.len() - 1
    }

    fn find(&mut self, mut node: usize) -> usize {
        while self.parents[node] as usize != node {
            self.parents[node] = self.parents[self.parents[node] as usize];
            node = self.parents[node] as usize;
        }
        node
    }

    fn join(&mut self, a: usize, b: usize) {
        let root = self.find(a);
        self.parents[root] = self.find(b) as u32;
    }
}

/// An operand that names a dword of the file, and the contents that it reads or writes.
struct Access {
    block: usize,
    inst: usize,
    operand: usize,
    node: usize,
    is_load: bool,
}

fn assign(function: &mut Function) {
    let file = std::mem::take(&mut function.file);
    let (width, starts) = (file.len(), file.len() * function.blocks.len());
    let mut dword_of = vec![None; function.registers.len()];
    for (index, part) in file.iter().filter_map(|register| register.part()).enumerate() {
        dword_of[part.reg.index()] = Some(index);
    }

    let mut webs = Webs { parents: (0..starts as u32).collect() };
    let mut at_end: Vec<usize> = (0..starts).collect();
    let mut preds = vec![Vec::new(); function.blocks.len()];
    let mut accesses = Vec::new();
    for (block, data) in function.blocks.iter().enumerate() {
        data.lane_succs.iter().for_each(|&succ| preds[succ as usize].push(block));
        for (inst, Inst { operands, def_count, .. }) in data.insts.iter().enumerate() {
            for (operand, part) in operands.iter().enumerate().rev() {
                let Some(dword) = part.part().and_then(|part| dword_of[part.reg.index()]) else { continue };
                let (contents, is_load) = (&mut at_end[block * width + dword], operand >= usize::from(*def_count));
                if !is_load {
                    *contents = webs.add();
                }
                accesses.push(Access { block, inst, operand, node: *contents, is_load });
            }
        }
    }

    let mut is_read = vec![false; webs.parents.len()];
    let mut work: Vec<usize> = accesses.iter().filter(|access| access.is_load).map(|access| access.node).collect();
    while let Some(node) = work.pop() {
        if !std::mem::replace(&mut is_read[node], true) && node < starts {
            for &pred in &preds[node / width] {
                let source = at_end[pred * width + node % width];
                webs.join(source, node);
                work.push(source);
            }
        }
    }

    let mut registers = vec![None; is_read.len()];
    let mut register_of = |function: &mut Function, node| {
        *registers[webs.find(node)].get_or_insert_with(|| function.add_register(RegClass::Vgpr, 1))
    };
    for access in accesses.iter().filter(|access| is_read[access.node]) {
        let register = register_of(function, access.node);
        function.blocks[access.block].insts[access.inst].operands[access.operand] = register;
    }
    // Only the stores that nothing reads still name the file.
    let names_file =
        |def: &Operand| def.part().is_some_and(|part| matches!(dword_of.get(part.reg.index()), Some(Some(_))));
    function.blocks.iter_mut().for_each(|block| block.insts.retain(|inst| !inst.defs().iter().any(names_file)));

    for node in (0..starts).filter(|&node| is_read[node] && preds[node / width].is_empty()) {
        let unwritten = Inst::new(Kind::Undef, &[register_of(function, node)], &[], function.loc);
        let insts = &mut function.blocks[node / width].insts;
        insts.insert(usize::from(insts.first().is_some_and(|inst| inst.kind == Kind::Inputs)), unwritten);
    }
}
