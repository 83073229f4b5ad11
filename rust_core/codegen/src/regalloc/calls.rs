//! The call graph: the order in which functions are allocated, and what each may use.

use super::target::Allowance;
use crate::mir::{Kind, Module};

pub(super) struct CallGraph {
    /// For each function, those that it calls by name.
    pub callees: Vec<Vec<u32>>,
    pub calls_indirectly: Vec<bool>,
    /// Callees before their callers, but for those that follow the convention.
    pub order: Vec<u32>,
    /// Some caller cannot know what it clobbers. Every cycle of calls has such a function.
    pub follows_convention: Vec<bool>,
}

impl CallGraph {
    pub fn new(module: &Module) -> CallGraph {
        let count = module.functions.len();
        let mut graph = CallGraph {
            callees: vec![Vec::new(); count],
            calls_indirectly: vec![false; count],
            order: Vec::with_capacity(count),
            follows_convention: module.functions.iter().map(|it| it.is_address_taken).collect(),
        };
        for (index, function) in module.functions.iter().enumerate() {
            for inst in function.blocks.iter().flat_map(|block| &block.insts) {
                match inst.kind {
                    Kind::Call { callee: Some(callee) } => {
                        graph.callees[index].push(callee);
                        // The size of its dynamic allocas has to stay in an SGPR across the call.
                        graph.follows_convention[callee as usize] |= function.has_dynamic_allocas;
                    }
                    Kind::Call { callee: None } => graph.calls_indirectly[index] = true,
                    _ => {}
                }
            }
        }
        graph.sort();
        graph
    }

    fn sort(&mut self) {
        let count = self.callees.len();
        let (mut is_seen, mut is_done, mut path) = (vec![false; count], vec![false; count], Vec::new());
        for root in 0..count {
            if !std::mem::replace(&mut is_seen[root], true) {
                path.push((root, self.callees[root].iter()));
            }
            while let Some((caller, callees)) = path.last_mut() {
                match callees.next().map(|&callee| callee as usize) {
                    Some(callee) if is_seen[callee] => self.follows_convention[callee] |= !is_done[callee],
                    Some(callee) => {
                        is_seen[callee] = true;
                        path.push((callee, self.callees[callee].iter()));
                    }
                    None => {
                        is_done[*caller] = true;
                        self.order.push(*caller as u32);
                        path.pop();
                    }
                }
            }
        }
    }

    /// Lowers the allowances of each function to those of all that may call it.
    pub fn share(&self, module: &Module, allowances: &mut [[Allowance; 2]]) {
        let is_target = |&index: &u32| module.functions[index as usize].is_address_taken;
        let targets: Vec<u32> = self.order.iter().copied().filter(is_target).collect();
        let mut work = self.order.clone();
        while let Some(caller) = work.pop().map(|caller| caller as usize) {
            let indirect = if self.calls_indirectly[caller] { &targets[..] } else { &[] };
            for &callee in self.callees[caller].iter().chain(indirect) {
                let lowered = [0, 1].map(|it| allowances[callee as usize][it].min(allowances[caller][it]));
                if std::mem::replace(&mut allowances[callee as usize], lowered) != lowered {
                    work.push(callee);
                }
            }
        }
    }
}
