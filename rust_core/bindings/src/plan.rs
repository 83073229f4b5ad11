//! A pipeline made ready for one target and one set of options.

use std::collections::HashMap;
use std::sync::Arc;

use amdgpu_ir::{OptionValue, Options, Result};
use pyo3::prelude::*;

use crate::module::Unit;
use crate::passes::NativePass;
use crate::tables::Tables;

/// What a pass may read beside the unit that it changes.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub tables: &'a Tables,
    pub options: &'a Options,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Continue,
    /// Return to Python, which calls the pass's `enter` and goes on with the next step.
    EnterPython,
}

type Closure = dyn Fn(&mut Unit, Job) -> Result<Flow> + Send + Sync;

#[derive(Clone)]
enum Action {
    Native(NativePass),
    Closure(Arc<Closure>),
}

/// What a pass does with the GIL released: all its work, or the scan for its trigger.
#[pyclass(frozen, module = "amdgpu_cc._core")]
#[derive(Clone)]
pub struct Step {
    #[pyo3(get)]
    pub name: String,
    action: Action,
}

impl Step {
    pub fn new(name: &str, action: impl Fn(&mut Unit, Job) -> Result<Flow> + Send + Sync + 'static) -> Step {
        Step { name: name.into(), action: Action::Closure(Arc::new(action)) }
    }

    pub fn native(name: &str, pass: NativePass) -> Step {
        Step { name: name.into(), action: Action::Native(pass) }
    }

    pub fn run(&self, unit: &mut Unit, job: Job) -> Result<Flow> {
        match &self.action {
            Action::Native(pass) => pass(unit, job).map(|()| Flow::Continue),
            Action::Closure(closure) => closure(unit, job),
        }
    }
}

#[pymethods]
impl Step {
    /// A step that always enters Python.
    #[staticmethod]
    fn pause(name: &str) -> Step {
        Step::new(name, |_, _| Ok(Flow::EnterPython))
    }
}

#[pyclass(frozen, module = "amdgpu_cc._core")]
pub struct Plan {
    pub tables: Py<Tables>,
    pub steps: Vec<Step>,
    pub options: Options,
}

impl Plan {
    pub fn job(&self) -> Job<'_> {
        Job { tables: self.tables.get(), options: &self.options }
    }
}

#[pymethods]
impl Plan {
    #[new]
    fn new(
        tables: Py<Tables>,
        steps: Vec<Step>,
        opt_level: u8,
        verify: bool,
        debug_lines: bool,
        options: HashMap<String, Bound<PyAny>>,
    ) -> PyResult<Plan> {
        let convert = |(name, value): (String, Bound<PyAny>)| {
            let flag = value.extract().map(OptionValue::Flag);
            let number = flag.or_else(|_| value.extract().map(OptionValue::Number));
            Ok((name, number.or_else(|_| value.extract().map(OptionValue::Text))?))
        };
        let named = options.into_iter().map(convert).collect::<PyResult<_>>()?;
        Ok(Plan { tables, steps, options: Options { opt_level, verify, debug_lines, named } })
    }
}
