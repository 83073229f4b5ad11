//! The scan that decides whether a pass in Python is entered.

use std::collections::HashMap;
use std::sync::Arc;

use amdgpu_ir::{
    Context, Dominators, EntityRef, Error, Function, FunctionId, KnownBits, Loc, Loops, Result, Uniformity, Value,
    ValueList,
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
    use_counts: Option<Vec<u32>>,
    uniformity: Option<Uniformity>,
    known_bits: KnownBits,
}

impl Facts for LazyFacts<'_> {
    fn has_one_use(&mut self, value: Value) -> bool {
        self.use_counts.get_or_insert_with(|| self.function.use_counts())[value.index()] == 1
    }

    fn is_uniform(&mut self, value: Value) -> bool {
        let analyse = || {
            let dominators = Dominators::new(self.function);
            Uniformity::new(self.function, self.context, &dominators, &Loops::new(self.function, &dominators))
        };
        self.uniformity.get_or_insert_with(analyse).is_uniform(value)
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
    /// By operation, whether a pattern starts with it.
    is_root: [bool; 256],
}

impl Trigger {
    fn new(patterns: RuleSet<u32>) -> Trigger {
        let mut is_root = [false; 256];
        patterns.root_ops().for_each(|op| is_root[op as usize] = true);
        Trigger { patterns, is_root }
    }
}

fn scan(name: &str, trigger: &Trigger, unit: &mut Unit) -> Result<Flow> {
    if !unit.is_ir() {
        return Err(Error::new(Loc::NONE, format!("the pass '{name}' works on IR, so it must run before selection")));
    }
    let context = &unit.ir.context;
    unit.views.matches.clear();
    for (id, function) in unit.ir.functions.iter() {
        let mut facts =
            LazyFacts { function, context, use_counts: None, uniformity: None, known_bits: KnownBits::new() };
        // The arena is much quicker to walk than the blocks, and most functions have no match to put in order.
        let mut found = HashMap::new();
        for value in (0..function.value_count()).map(Value::new) {
            if trigger.is_root[function[value].op as usize]
                && function.block_of(value).is_some()
                && let Some(it) = trigger.patterns.find(function, context, value, &mut facts)
            {
                found.insert(value, (*it.payload, ValueList::from_slice(&it.values[..it.node_count()])));
            }
        }
        if !found.is_empty() {
            let roots = function.all_insts().filter(|&inst| trigger.is_root[function[inst].op as usize]);
            unit.views
                .matches
                .push(Found { function: id, matches: roots.filter_map(|it| found.remove(&it)).collect() });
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

    fn step(&self, name: &str) -> PyResult<Step> {
        let trigger = self.0.get(name).ok_or_else(|| PyKeyError::new_err(format!("'{name}' has no trigger")))?.clone();
        let owned = name.to_owned();
        Ok(Step::new(name, move |unit, _| scan(&owned, &trigger, unit)))
    }
}

type Matches = Vec<(u32, Vec<Py<PyAny>>)>;

/// What the last scan found, function by function.
#[pyfunction]
pub fn take_matches(module: &Bound<Module>) -> PyResult<Vec<(Py<function::Function>, Matches)>> {
    let all = std::mem::take(&mut module.try_borrow_mut()?.unit.views.matches);
    let view = |Found { function, matches }| {
        let function = function::view(module, function)?;
        let matches = with_function(module.py(), &function, |scope| {
            let view = |(pattern, values): (u32, ValueList)| Ok((pattern, scope.wrap_all(&mut values.into_iter())?));
            matches.into_iter().map(view).collect()
        })?;
        Ok((function, matches))
    };
    all.into_iter().map(view).collect()
}
