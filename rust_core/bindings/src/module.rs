//! A module on its way through the pipeline.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use amdgpu_codegen::finalize::Output;
use amdgpu_codegen::mir;
use amdgpu_ir::{self as ir, DebugLines, Error, Loc, Place, Result, Severity};
use amdgpu_isa::Isa;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};

use crate::errors::{compile_error, guarded, internal_error};
use crate::interrupts::Interrupts;
use crate::plan::{Flow, Plan, Step};
use crate::tables::Intrinsics;
use crate::views;

/// In a longer module, functions go through a row of passes in batches of about this many values, and so stay cached.
const BATCH_VALUES: usize = 1500;

/// A module in each form that it has reached.
pub struct Unit {
    pub ir: ir::Module,
    /// From selection until finalisation.
    pub machine: Option<mir::Module>,
    /// What scheduling knows of each function. All else that may change the machine IR clears it.
    pub listings: Vec<amdgpu_codegen::liveness::Listing>,
    pub output: Option<Output>,
    /// The linked code object.
    pub binary: Option<Vec<u8>>,
    pub views: views::State,
}

impl Unit {
    fn new(ir: ir::Module) -> Unit {
        Unit { ir, machine: None, listings: Vec::new(), output: None, binary: None, views: views::State::default() }
    }

    pub fn is_ir(&self) -> bool {
        self.machine.is_none() && self.output.is_none()
    }
}

#[derive(FromPyObject)]
enum Text {
    Str(PyBackedStr),
    Bytes(PyBackedBytes),
}

#[pyclass(module = "amdgpu_cc._core")]
pub struct Module {
    pub unit: Unit,
    /// Each step that ran, with its seconds.
    #[pyo3(get)]
    timings: Vec<(String, f64)>,
    /// Of the last plan that ran.
    isa: Option<Arc<Isa>>,
}

impl Module {
    fn run_step(&mut self, step: &Step, functions: Range<usize>, plan: &Plan) -> Result<Flow> {
        let flow = guarded(&step.name, || step.run(&mut self.unit, functions, plan.job()))?;
        if plan.options.verify && self.unit.is_ir() {
            guarded("the verifier", || ir::verify_module(&self.unit.ir))
                .map_err(|error| internal_error(&step.name, error.loc, &error.message))?;
        }
        Ok(flow)
    }

    pub fn parse(&mut self, name: &str, text: &[u8]) -> PyResult<()> {
        crate::usual_code::fetch();
        guarded("the parser", || ir::parse(&mut self.unit.ir, name, text)).map_err(|error| self.error(error))
    }

    pub fn run_steps(&mut self, plan: &Plan, start: usize, timed: bool) -> PyResult<Option<usize>> {
        self.isa = Some(plan.tables.get().isa.clone());
        let (mut interrupts, mut index) = (Interrupts::default(), start);
        let may_batch = !timed && !plan.options.verify;
        while let Some(step) = plan.steps.get(index) {
            let is_long = interrupts.poll(&self.unit.ir)?;
            if is_long && may_batch && step.takes_functions_apart() {
                let row = plan.steps[index..].iter().take_while(|step| step.takes_functions_apart()).count();
                self.run_in_batches(&plan.steps[index..index + row], plan, &mut interrupts)?;
                index += row;
                continue;
            }
            let began = timed.then(Instant::now);
            let flow = self.run_step(step, 0..self.unit.ir.functions.len(), plan).map_err(|error| self.error(error))?;
            self.timings.extend(began.map(|began| (step.name.clone(), began.elapsed().as_secs_f64())));
            if flow == Flow::EnterPython {
                return Ok(Some(index));
            }
            index += 1;
        }
        Ok(None)
    }

    #[inline(never)]
    fn run_in_batches(&mut self, steps: &[Step], plan: &Plan, interrupts: &mut Interrupts) -> PyResult<()> {
        let mut batch = 0..0;
        while batch.end < self.unit.ir.functions.len() {
            let (rest, mut values) = (&self.unit.ir.functions.values().as_slice()[batch.end..], 0);
            let has_room = |function: &&ir::Function| {
                let before = values;
                values += function.value_count();
                before < BATCH_VALUES
            };
            batch = batch.end..batch.end + rest.iter().take_while(has_room).count();
            for step in steps {
                interrupts.poll(&self.unit.ir)?;
                self.run_step(step, batch.clone(), plan).map_err(|error| self.error(error))?;
            }
        }
        Ok(())
    }

    fn error(&self, error: Error) -> PyErr {
        compile_error(error, &self.unit.ir.context.sources)
    }

    fn attempt<T>(&self, stage: &str, work: impl FnOnce() -> Result<T>) -> PyResult<T> {
        guarded(stage, work).map_err(|error| self.error(error))
    }
}

type PlaceRow = (String, u32, u32);

#[pymethods]
impl Module {
    #[new]
    pub fn new(intrinsics: &Intrinsics) -> Module {
        crate::allocator::reuse_blocks();
        Module { unit: Unit::new(ir::Module::new(intrinsics.table.clone())), timings: Vec::new(), isa: None }
    }

    /// Parses a text and links it in. After an error the module is of no use.
    fn add(&mut self, py: Python, name: &str, text: Text) -> PyResult<()> {
        let text = match &text {
            Text::Str(text) => text.as_bytes(),
            Text::Bytes(text) => text,
        };
        views::leave_pass(self, false)?;
        py.detach(|| self.parse(name, text))
    }

    fn copy(&self) -> PyResult<Module> {
        if !self.unit.is_ir() {
            return Err(self.error(Error::new(Loc::NONE, "this module is machine code already")));
        }
        crate::allocator::reuse_blocks();
        let mut unit = Unit::new(self.unit.ir.clone());
        unit.views = self.unit.views.for_copy();
        Ok(Module { unit, timings: Vec::new(), isa: None })
    }

    /// Views of the functions that have a body.
    #[getter]
    fn functions(this: &Bound<Self>) -> PyResult<Vec<Py<views::Function>>> {
        views::functions(this)
    }

    #[getter]
    fn name(&self) -> Option<&str> {
        self.unit.ir.context.sources.iter().next().map(|source| &*source.name)
    }

    #[getter]
    pub fn triple(&self) -> Option<&str> {
        self.unit.ir.context.triple.as_deref()
    }

    /// The distinct `target-cpu` and `target-features` of the kernels, or of all definitions if there is no kernel.
    pub fn target_attributes(&self) -> Vec<(&str, &str)> {
        let defined = || self.unit.ir.functions.values().filter(|function| !function.is_declaration());
        let has_kernel = defined().any(ir::Function::is_kernel);
        let mut found = Vec::new();
        for function in defined().filter(|function| function.is_kernel() || !has_kernel) {
            let text = |key| function.attributes.get(key).unwrap_or_default();
            found.push((text("target-cpu"), text("target-features")));
        }
        if found.len() > 1 {
            found.sort_unstable();
            found.dedup();
        }
        found
    }

    /// Runs the steps from `start` on. Stops early, with its index, after one that wants Python.
    #[pyo3(signature = (plan, start = 0, timed = false))]
    fn run(&mut self, py: Python, plan: &Plan, start: usize, timed: bool) -> PyResult<Option<usize>> {
        views::leave_pass(self, false)?;
        py.detach(|| self.run_steps(plan, start, timed))
    }

    /// The latest form as text: IR, machine IR or assembly.
    fn __str__(&self) -> PyResult<String> {
        self.attempt("the printer", || {
            Ok(match (&self.unit.output, &self.unit.machine, &self.isa) {
                (Some(output), ..) => output.assembly(),
                (_, Some(machine), Some(isa)) => machine.print(isa),
                _ => ir::print_module(&self.unit.ir),
            })
        })
    }

    fn binary(&self) -> Option<&[u8]> {
        self.unit.binary.as_deref()
    }

    fn relocatable(&self) -> PyResult<Option<Vec<u8>>> {
        self.attempt("the object writer", || {
            self.unit.output.as_ref().map(Output::relocatable).transpose().map_err(crate::back_end::located)
        })
    }

    /// For each kernel: its metadata as JSON, its occupancy, what limits that, and its bytes of code.
    fn kernels(&self) -> Vec<(String, u32, &str, u32)> {
        (self.unit.output.iter().flat_map(Output::kernels))
            .map(|(metadata, kernel)| {
                let metadata = serde_json::to_string(metadata).expect("metadata is plain data");
                (metadata, kernel.occupancy, kernel.limited_by.name(), kernel.code_size)
            })
            .collect()
    }

    fn has_warnings(&self) -> bool {
        self.unit.ir.context.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Warning)
    }

    /// Each as its severity, pass and message, its place in the IR, and its place in the IR's own source.
    fn diagnostics(&self) -> Vec<(&str, &str, &str, PlaceRow, Option<PlaceRow>)> {
        let context = &self.unit.ir.context;
        let lines = std::cell::LazyCell::new(|| DebugLines::new(&context.sources));
        (context.diagnostics.iter())
            .map(|diagnostic| {
                let severity = if diagnostic.severity == Severity::Warning { "warning" } else { "remark" };
                let Place { file, line, column } = context.sources.place(diagnostic.loc).unwrap_or_default();
                let origin = lines.find(diagnostic.loc).map(|origin| (origin.file, origin.line, origin.column));
                (severity, &*diagnostic.pass, &*diagnostic.message, (file, line, column), origin)
            })
            .collect()
    }
}

/// Refuses the triple of another target.
#[pyfunction]
pub fn check_triple(triple: &str) -> PyResult<()> {
    ir::check_triple(triple).map_err(|message| compile_error(Error::new(Loc::NONE, message), &<_>::default()))
}
