//! The Python extension module, `amdgpu_cc._core`.

mod allocator;
mod assembly;
mod back_end;
mod device_library;
mod emulator;
mod errors;
mod interrupts;
mod known_plans;
mod lowering;
mod middle_end;
mod module;
mod passes;
mod plan;
mod survey;
mod tables;
mod usual_code;
mod views;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    allocator::delay_purging();
    errors::record_panics();
    emulator::register(module)?;
    views::register(module)?;
    survey::register(module)?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<known_plans::KnownPlans>()?;
    module.add_class::<module::Module>()?;
    module.add_class::<plan::Plan>()?;
    module.add_class::<plan::Step>()?;
    module.add_class::<tables::Instructions>()?;
    module.add_class::<tables::Intrinsics>()?;
    module.add_class::<tables::Tables>()?;
    module.add_function(wrap_pyfunction!(assembly::assemble, module)?)?;
    module.add_function(wrap_pyfunction!(assembly::disassemble, module)?)?;
    module.add_function(wrap_pyfunction!(device_library::controls_step, module)?)?;
    module.add_function(wrap_pyfunction!(module::check_triple, module)?)?;
    module.add_function(wrap_pyfunction!(passes::native_step, module)?)?;
    module.add_function(wrap_pyfunction!(tables::cache_folder, module)?)?;
    module.add_function(wrap_pyfunction!(tables::digest, module)?)?;
    Ok(())
}
