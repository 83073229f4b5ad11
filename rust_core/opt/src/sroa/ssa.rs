//! Turns loads and stores of whole variables into SSA values, with phis on iterated dominance frontiers.

use amdgpu_ir::{Block, Dominators, EntityRef, Function, Loc, Op, Type, Value};
use smallvec::SmallVec;

/// Variables, and the loads and stores that belong to each.
#[derive(Default)]
pub struct Variables {
    types: Vec<Type>,
    /// For each instruction, one more than its variable, or zero.
    owners: Vec<u32>,
}

impl Variables {
    pub fn add(&mut self, ty: Type) -> usize {
        self.types.push(ty);
        self.types.len() - 1
    }

    /// Makes a load or a store of the variable's type an access of it, whatever its pointer is.
    pub fn assign(&mut self, inst: Value, variable: usize) {
        if self.owners.len() <= inst.index() {
            self.owners.resize(inst.index() + 1, 0);
        }
        self.owners[inst.index()] = variable as u32 + 1;
    }

    fn owner(&self, inst: Value) -> Option<usize> {
        (*self.owners.get(inst.index())? as usize).checked_sub(1)
    }

    /// All blocks must be reachable. Phis that nothing uses are left for the removal of dead code.
    pub fn promote(mut self, function: &mut Function, dominators: &Dominators) {
        if function.block_count() > 1 {
            self.place_phis(function, dominators);
        }
        self.rename(function, dominators);
    }

    fn place_phis(&mut self, function: &mut Function, dominators: &Dominators) {
        let mut writers: Vec<SmallVec<[Block; 4]>> = vec![SmallVec::new(); self.types.len()];
        let mut crosses_blocks = vec![false; self.types.len()];
        for block in function.blocks() {
            for (inst, variable) in function.insts(block).filter_map(|inst| Some((inst, self.owner(inst)?))) {
                match function[inst].op {
                    _ if writers[variable].last() == Some(&block) => {}
                    Op::Store => writers[variable].push(block),
                    _ => crosses_blocks[variable] = true,
                }
            }
        }
        let frontiers = dominance_frontiers(function, dominators);
        let mut last_variable = vec![usize::MAX; function.block_count()];
        for (variable, mut work) in writers.into_iter().enumerate().filter(|&(index, _)| crosses_blocks[index]) {
            let ty = self.types[variable];
            while let Some(block) = work.pop() {
                for &join in &frontiers[block.index()] {
                    if std::mem::replace(&mut last_variable[join.index()], variable) != variable {
                        let operands = vec![function.undef(ty); function[join].preds.len()];
                        let phi = function.create(Op::Phi, ty, &operands, 0, Loc::NONE);
                        function.prepend(join, phi);
                        self.assign(phi, variable);
                        work.push(join);
                    }
                }
            }
        }
    }

    fn rename(&self, function: &mut Function, dominators: &Dominators) {
        let mut current: Vec<Value> = self.types.iter().map(|&ty| function.undef(ty)).collect();
        let mut overwritten: Vec<(Block, usize, Value)> = Vec::new();
        let mut phis = Vec::new();
        for &block in dominators.preorder() {
            while let Some((_, variable, old)) = overwritten.pop_if(|entry| !dominators.dominates(entry.0, block)) {
                current[variable] = old;
            }
            let mut cursor = function.first(block);
            while let Some(inst) = cursor {
                cursor = function.next(inst);
                let Some(variable) = self.owner(inst) else { continue };
                if function[inst].op == Op::Load {
                    function.replace(inst, current[variable]);
                    continue;
                }
                overwritten.push((block, variable, current[variable]));
                current[variable] = if function[inst].op == Op::Phi { inst } else { function.arg(inst, 1) };
                if function[inst].op == Op::Store {
                    function.erase(inst);
                }
            }
            for succ in function[block].succs.clone() {
                phis.extend(function.phis(succ).filter_map(|phi| Some((phi, self.owner(phi)?))));
                if let Some(index) = phis.first().and_then(|_| function.pred_index(succ, block)) {
                    phis.drain(..).for_each(|(phi, variable)| function.set_arg(phi, index, current[variable]));
                }
            }
        }
    }
}

fn dominance_frontiers(function: &Function, dominators: &Dominators) -> Vec<SmallVec<[Block; 2]>> {
    let mut frontiers: Vec<SmallVec<[Block; 2]>> = vec![SmallVec::new(); function.block_count()];
    for &join in dominators.order().iter().filter(|&&block| function[block].preds.len() > 1) {
        for &pred in &function[join].preds {
            let above = std::iter::successors(Some(pred), |&block| dominators.parent(block));
            for block in above.take_while(|&block| Some(block) != dominators.parent(join)) {
                if frontiers[block.index()].last() == Some(&join) {
                    break;
                }
                frontiers[block.index()].push(join);
            }
        }
    }
    frontiers
}
