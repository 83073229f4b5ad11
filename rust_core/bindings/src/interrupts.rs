//! Lets Ctrl-C stop a long compile between its steps.

use std::time::{Duration, Instant};

use amdgpu_ir::{Function, Module};
use pyo3::prelude::*;

/// Looking for a signal takes the GIL.
const INTERVAL: Duration = Duration::from_millis(100);
/// Even reading the clock counts in a small compile: one with no more values and steps than these.
const SHORT_MODULE: usize = 10_000;
const SHORT_PIPELINE: usize = 64;
const STEPS_PER_COUNT: usize = 8;

#[derive(Default)]
pub struct Interrupts {
    steps: usize,
    /// Set once the compile is known to be long.
    last_look: Option<Instant>,
}

impl Interrupts {
    /// Called before each step. Says whether the compile is a long one.
    pub fn poll(&mut self, module: &Module) -> PyResult<bool> {
        match self.last_look {
            Some(last) if last.elapsed() > INTERVAL => {
                Python::attach(|py| py.check_signals())?;
                self.last_look = Some(Instant::now());
            }
            None if self.steps.is_multiple_of(STEPS_PER_COUNT) => {
                let values: usize = module.functions.values().map(Function::value_count).sum();
                self.last_look = (values > SHORT_MODULE || self.steps >= SHORT_PIPELINE).then(Instant::now);
            }
            _ => {}
        }
        self.steps += 1;
        Ok(self.last_look.is_some())
    }
}
