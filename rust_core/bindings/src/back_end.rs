//! The passes that take a unit from one form to the next.

use amdgpu_codegen::finalize::{self, FinalizeError};
use amdgpu_codegen::{mir, select};
use amdgpu_ir::{Error, Loc, Result};

use crate::module::Unit;
use crate::plan::Job;

impl Unit {
    pub fn machine(&mut self) -> Result<&mut mir::Module> {
        self.listings.clear();
        self.machine.as_mut().ok_or_else(|| Error::new(Loc::NONE, "a machine pass must come after 'select'"))
    }
}

pub fn select(unit: &mut Unit, job: Job) -> Result<()> {
    unit.listings.clear();
    unit.machine = Some(select::select_module(&mut unit.ir, &job.tables.codegen)?);
    Ok(())
}

pub fn schedule(unit: &mut Unit, job: Job) -> Result<()> {
    unit.listings = amdgpu_codegen::schedule::schedule(unit.machine()?, &job.tables.codegen, job.options);
    Ok(())
}

pub fn allocate_registers(unit: &mut Unit, job: Job) -> Result<()> {
    let listings = std::mem::take(&mut unit.listings);
    amdgpu_codegen::regalloc::allocate_registers(unit.machine()?, &listings, &job.tables.codegen, job.options)
}

pub fn located(error: FinalizeError) -> Error {
    let message = match error.function {
        Some(function) => format!("in '{function}': {}", error.message),
        None => error.message,
    };
    Error::new(Loc(error.location), message)
}

pub fn finalize(unit: &mut Unit, job: Job) -> Result<()> {
    let mut program = std::mem::take(unit.machine()?);
    if job.options.debug_lines {
        program.lines = amdgpu_codegen::line_table(&program, &unit.ir.context.sources);
    }
    let target = &job.tables.codegen;
    let output = finalize::finalize(program, &target.isa, &target.finalize).map_err(located)?;
    unit.binary = Some(output.binary().map_err(located)?);
    (unit.machine, unit.output) = (None, Some(output));
    Ok(())
}
