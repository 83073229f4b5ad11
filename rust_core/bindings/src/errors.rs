//! Turns the core's errors and panics into `CompileError`.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use amdgpu_ir::{Error, Loc, Result, Sources};
use pyo3::prelude::*;

pyo3::import_exception!(amdgpu_cc.errors, CompileError);

thread_local! {
    static LAST_PANIC: Cell<String> = const { Cell::new(String::new()) };
}

/// Keeps a panic's message for [`guarded`]. It is printed only when a backtrace is asked for.
pub fn record_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        LAST_PANIC.set(panic.to_string().replace('\n', " "));
        if std::env::var_os("RUST_BACKTRACE").is_some() {
            print(panic);
        }
    }));
}

pub fn internal_error(stage: &str, loc: Loc, cause: &str) -> Error {
    let advice = "This is a fault in amdgpu_cc: please report it with the input and the options";
    Error::new(loc, format!("internal error in {stage}: {cause}. {advice}"))
}

/// Runs `work`, and gives an internal error if it panics.
pub fn guarded<T>(stage: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(internal_error(stage, Loc::NONE, &LAST_PANIC.take())))
}

pub fn compile_error(error: Error, sources: &Sources) -> PyErr {
    match sources.place(error.loc) {
        Some(place) => CompileError::new_err((error.message, place.file, place.line, place.column)),
        None => CompileError::new_err((error.message, sources.iter().next().map(|source| source.name.clone()))),
    }
}
