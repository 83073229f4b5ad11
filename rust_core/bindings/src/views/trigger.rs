//! The scan that decides whether a pass in Python is entered.

use std::collections::HashMap;
use std::sync::Arc;

use amdgpu_ir::{
    Context, EntityRef, Error, Function, FunctionId, KnownBits, Loc, Op, Result, Uniformity, Value, ValueList,
};
use amdgpu_rewrite::{Facts, RuleSet};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;

use super::{function, with_function};
use crate::module::{Module, Unit};
use crate::plan::{Flow, Step};
use crate::tables::thaw;

/// The matches in one function: for each, the number of its pattern and the value at each node.
pub struct Found {
    function: FunctionId,
    matches: Vec<(u32, ValueList)>,
}

/// Each analysis is made when a guard first asks for it.
struct LazyFacts<'a> {
    function: &'a Function,
    context: &'a Context,
    uniformity: Option<Uniformity>,
    known_bits: &'a mut KnownBits,
}

impl Facts for LazyFacts<'_> {
    fn has_one_use(&mut self, value: Value) -> bool {
        self.function.use_count(value) == 1
    }

    fn is_uniform(&mut self, value: Value) -> bool {
        self.uniformity.get_or_insert_with(|| Uniformity::of(self.function, self.context)).is_uniform(value)
    }

    fn known_zeros(&mut self, function: &Function, context: &Context, value: Value) -> u64 {
        self.known_bits.of(function, context, value).zeros
    }

    fn sign_bits(&mut self, function: &Function, context: &Context, value: Value) -> u32 {
        self.known_bits.of(function, context, value).sign_bits()
    }
}

struct Trigger {
    patterns: RuleSet<u32>,
    /// The operations that the patterns start with.
    roots: Vec<Op>,
}

impl Trigger {
    fn new(patterns: RuleSet<u32>) -> Trigger {
        let mut roots: Vec<Op> = patterns.root_ops().collect();
        roots.sort_unstable();
        roots.dedup();
        Trigger { patterns, roots }
    }

    /// A quick test, which most functions fail.
    fn may_match(&self, function: &Function, last_operand_varies: bool) -> bool {
        let is_candidate = |root: Value| {
            self.patterns.has_rules_for(function[root].op, function[root].imm)
                && function.block_of(root).is_some()
                && !(last_operand_varies
                    && function.args(root).next_back().is_none_or(|last| function[last].op == Op::Const))
        };
        self.roots.iter().any(|&op| op == Op::Phi || op.is_terminator() || function.values_with(op).any(is_candidate))
    }

    /// In the order of the blocks and of their instructions.
    fn find(&self, facts: &mut LazyFacts) -> Vec<(u32, ValueList)> {
        let (function, context) = (facts.function, facts.context);
        let mut matches = Vec::new();
        for root in self.roots.iter().flat_map(|&op| function.insts_with(op)) {
            let found = self.patterns.find(function, context, root, facts);
            matches.extend(found.map(|it| (*it.payload, ValueList::from_slice(&it.values[..it.node_count()]))));
        }
        if matches.len() > 1 {
            let mut places = vec![0; function.value_count()];
            function.all_insts().zip(0u32..).for_each(|(inst, place)| places[inst.index()] = place);
            matches.sort_unstable_by_key(|(_, values)| places[values[0].index()]);
        }
        matches
    }
}

fn scan(name: &str, trigger: &Trigger, last_operand_varies: bool, unit: &mut Unit) -> Result<Flow> {
    if !unit.is_ir() {
        return Err(Error::new(Loc::NONE, format!("the pass '{name}' works on IR, so it must run before selection")));
    }
    let (context, count) = (&unit.ir.context, unit.ir.functions.len());
    unit.views.matches.clear();
    for (id, function) in &mut unit.ir.functions {
        if !trigger.may_match(function, last_operand_varies) {
            continue;
        }
        let (matches, uniformity) = function.with_known_bits(|function, known_bits| {
            let mut facts = LazyFacts { function, context, uniformity: None, known_bits };
            (trigger.find(&mut facts), facts.uniformity)
        });
        if !matches.is_empty() {
            unit.views.matches.push(Found { function: id, matches });
            unit.views.analyses.resize_with(count, <_>::default);
            unit.views.analyses[id.index()].uniformity = uniformity;
        }
    }
    Ok(if unit.views.matches.is_empty() { Flow::Continue } else { Flow::EnterPython })
}

/// Frozen patterns, by the name of the pass that they trigger.
#[pyclass(frozen, module = "amdgpu_cc._core")]
pub struct Triggers(HashMap<String, Arc<Trigger>>);

#[pymethods]
impl Triggers {
    #[new]
    fn new(frozen: &[u8]) -> PyResult<Triggers> {
        let sets: HashMap<String, RuleSet<u32>> = thaw("triggers", frozen)?;
        Ok(Triggers(sets.into_iter().map(|(name, patterns)| (name, Arc::new(Trigger::new(patterns)))).collect()))
    }

    /// `last_operand_varies` promises that no pattern takes an instruction whose last operand is a constant.
    #[pyo3(signature = (name, last_operand_varies = false))]
    fn step(&self, name: &str, last_operand_varies: bool) -> PyResult<Step> {
        let trigger = self.0.get(name).ok_or_else(|| PyKeyError::new_err(format!("'{name}' has no trigger")))?.clone();
        let (owned, roots) = (name.to_owned(), trigger.roots.clone());
        Ok(Step::new(name, move |unit, _| scan(&owned, &trigger, last_operand_varies, unit)).only_with(&roots))
    }
}

type Matches = Vec<(u32, Vec<Py<PyAny>>)>;

/// What the last scan found, function by function: all the parts of each match, or only its instruction.
#[pyfunction]
pub fn take_matches(module: &Bound<Module>, with_parts: bool) -> PyResult<Vec<(Py<function::Function>, Matches)>> {
    let all = std::mem::take(&mut module.try_borrow_mut()?.unit.views.matches);
    let count = if with_parts { usize::MAX } else { 1 };
    let view = |Found { function, matches }| {
        let function = function::view(module, function)?;
        let matches = with_function(module.py(), &function, |scope| {
            let view = |(pattern, values): (u32, ValueList)| {
                Ok((pattern, scope.wrap_all(&mut values.into_iter().take(count))?))
            };
            matches.into_iter().map(view).collect()
        })?;
        Ok((function, matches))
    };
    all.into_iter().map(view).collect()
}
