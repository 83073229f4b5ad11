//! Who calls whom, and which symbols each function names.

use amdgpu_ir::{EntitySet, FunctionId, Module, Op, SecondaryMap, SymbolId, SymbolKind, Value};

#[derive(Default)]
pub struct CallGraph {
    /// Each call, with its callee if that is known.
    pub calls: SecondaryMap<FunctionId, Vec<(Value, Option<FunctionId>)>>,
    /// The leaves that name variables and are in use.
    pub variables: SecondaryMap<FunctionId, Vec<(Value, SymbolId)>>,
    pub address_taken: Vec<FunctionId>,
}

impl CallGraph {
    pub fn new(module: &Module) -> CallGraph {
        let (mut graph, symbols) = (CallGraph::default(), &module.context.symbols);
        let function_of =
            |symbol: SymbolId| if let SymbolKind::Function(id) = symbols[symbol].kind { Some(id) } else { None };
        for symbol in symbols.values() {
            if let SymbolKind::Variable(variable) = &symbol.kind {
                let stored = variable.initializer.iter().flat_map(|initializer| &initializer.addresses);
                graph.address_taken.extend(stored.filter_map(|address| function_of(address.symbol)));
            }
        }
        for (id, function) in &module.functions {
            let mut called = Vec::new();
            if function.has_made(Op::Call) {
                let calls = function.insts_with(Op::Call);
                graph.calls[id] =
                    calls.map(|call| (call, function.as_global(function.arg(call, 0)).and_then(function_of))).collect();
                called.extend(graph.calls[id].iter().map(|&(call, _)| function.arg(call, 0)));
                called.sort_unstable();
            }
            let calls = |global| called.partition_point(|&it| it <= global) - called.partition_point(|&it| it < global);
            for global in function.values_with(Op::Global).filter(|&it| function.use_count(it) as usize > calls(it)) {
                let symbol = function.as_global(global).expect("the leaf is a global");
                match function_of(symbol) {
                    Some(callee) => graph.address_taken.push(callee),
                    None => graph.variables[id].push((global, symbol)),
                }
            }
        }
        graph.address_taken.sort();
        graph.address_taken.dedup();
        graph
    }

    /// The functions that may run when this one does, itself first.
    pub fn reachable_from(&self, root: FunctionId) -> Vec<FunctionId> {
        let (mut found, mut seen, mut next) = (vec![root], EntitySet::new(), 0);
        seen.insert(root);
        while let Some(&caller) = found.get(next) {
            for (_, callee) in &self.calls[caller] {
                let callees = callee.as_ref().map_or(&*self.address_taken, std::slice::from_ref);
                found.extend(callees.iter().filter(|&&callee| seen.insert(callee)));
            }
            next += 1;
        }
        found
    }
}
