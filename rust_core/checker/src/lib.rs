//! Checks anyone's code object over all its paths: waits, hazards, and that descriptors cover what the code uses.
//!
//! It sees only the bytes, and shares nothing with the passes that insert waits and nops.

mod descriptor;
mod flow;
mod forwarding;
mod graph;
mod rules;
mod step;

use amdgpu_emulator::describe;
use amdgpu_isa::Isa;
use amdgpu_object::{CodeObject, LoadedKernel};

use graph::Graph;
pub use rules::Rules;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    /// Of the instruction, or of the descriptor.
    pub address: u64,
    pub rule: String,
    pub message: String,
}

/// What the checks read, and where they report.
struct Report<'a> {
    isa: &'a Isa,
    code: &'a CodeObject<'a>,
    findings: Vec<Finding>,
}

impl Report<'_> {
    fn describe(&self, address: u64) -> String {
        describe(self.isa, self.code, address)
    }

    fn at_instruction(&mut self, address: u64, rule: &str, problem: &str) {
        let message = format!("{}: {problem}", self.describe(address));
        self.findings.push(Finding { address, rule: rule.into(), message });
    }

    fn at_kernel(&mut self, kernel: &LoadedKernel, problem: &str) {
        let message = format!("kernel '{}': {problem}", kernel.metadata.name);
        self.findings.push(Finding { address: kernel.descriptor_address, rule: "descriptor".into(), message });
    }
}

/// Checks `kernels`, which have the wave size of `isa`, and all that they can call.
pub fn check(isa: &Isa, rules: &Rules, code: &CodeObject, kernels: &[LoadedKernel]) -> Vec<Finding> {
    let mut report = Report { isa, code, findings: Vec::new() };
    let graph = Graph::discover(kernels, &mut report);
    flow::check(&graph, rules, &mut report);
    if rules.partial_forwarding {
        forwarding::check(&graph, rules, &mut report);
    }
    kernels.iter().for_each(|kernel| descriptor::check(&graph, kernel, &mut report));
    report.findings.sort();
    report.findings.dedup();
    report.findings
}
