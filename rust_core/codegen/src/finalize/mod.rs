//! Everything after register allocation: from machine IR to a code object.

mod assembly;
mod banks;
mod clauses;
mod code;
mod delays;
mod dual;
mod encode;
mod flow;
mod footprint;
mod hazards;
mod image;
mod kernel;
mod lines;
mod lower;
mod memory_model;
mod opcodes;
mod originals;
mod program;
mod sgpr_hazards;
mod target;
mod text;
mod tidy;
mod waits;

use std::sync::Arc;

use amdgpu_isa::{Inst, Isa};
use amdgpu_object::{Image, Metadata, ObjectError, Symbol};

use crate::mir::{Function, Module};
use code::{Action, Code, Machine};
use encode::Encoded;
use kernel::{Declaration, Usage};
pub use kernel::{KernelReport, OccupancyLimit};
use opcodes::Concerns;
pub use program::*;
pub use target::FinalizeTarget;

const KERNEL_ALIGNMENT: u32 = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FinalizeError {
    pub message: String,
    /// Its name, where one function is at fault.
    pub function: Option<String>,
    pub location: Location,
}

impl From<String> for FinalizeError {
    fn from(message: String) -> Self {
        Self { message, function: None, location: 0 }
    }
}

impl From<ObjectError> for FinalizeError {
    fn from(error: ObjectError) -> Self {
        error.0.into()
    }
}

/// An error inside one function.
struct Fault {
    message: String,
    location: Location,
}

impl Fault {
    fn of(self, function: &Function) -> FinalizeError {
        let location = if self.location == 0 { function.loc.0 } else { self.location };
        FinalizeError { message: self.message, function: Some(function.name.clone()), location }
    }
}

#[derive(Clone, Debug)]
struct Finished {
    /// What comes before the code, for firmware that does not preload arguments.
    fallback: Vec<Inst>,
    code: Code,
    encoded: Encoded,
    usage: Usage,
    declaration: Option<Declaration>,
}

/// A finished program. Each of its forms is made when it is asked for.
#[derive(Clone, Debug)]
pub struct Output {
    reports: Vec<KernelReport>,
    image: Image,
    functions: Vec<Finished>,
    data_alignments: Vec<u64>,
    lines: Option<LineTable>,
    isa: Arc<Isa>,
    target: Arc<FinalizeTarget>,
}

impl Output {
    pub fn kernels(&self) -> impl Iterator<Item = (&KernelMetadata, &KernelReport)> {
        self.image.metadata.kernels.iter().zip(&self.reports)
    }

    /// The linked code object.
    pub fn binary(&self) -> Result<Vec<u8>, FinalizeError> {
        Ok(self.image.link()?)
    }

    /// An object file for a linker.
    pub fn relocatable(&self) -> Result<Vec<u8>, FinalizeError> {
        Ok(self.image.relocatable()?)
    }

    pub fn assembly(&self) -> String {
        let mut text = String::new();
        self.write_assembly(&mut text).expect("a string takes any text");
        text
    }
}

/// Appends a word up to a multiple of `align` bytes, and then `more` times.
fn pad(text: &mut Vec<u8>, word: u32, align: u32, more: u32) {
    let start = text.len();
    text.resize(start.next_multiple_of(align as usize) + 4 * more as usize, 0);
    text[start..].as_chunks_mut().0.fill(word.to_le_bytes());
}

fn append(text: &mut Vec<u8>, inst: &Inst, isa: &Isa) -> Result<(), Fault> {
    isa.encode(inst, text).map_err(|error| Fault { message: error.0, location: 0 })
}

fn align_kernel(text: &mut Vec<u8>, machine: &Machine) -> Result<(), Fault> {
    if !text.len().is_multiple_of(KERNEL_ALIGNMENT as usize) {
        append(text, &machine.target.roles.nop.with_field(0), machine.isa)?;
        let nop = text.last_chunk().copied().map_or(0, u32::from_le_bytes);
        pad(text, nop, KERNEL_ALIGNMENT, 0);
    }
    Ok(())
}

/// Runs the passes on one function and appends it to `text`. Once waits are in, passes only insert.
fn finish(
    function: &mut Function,
    machine: &Machine,
    slots: &[Option<u32>],
    with_lines: bool,
    text: &mut Vec<u8>,
) -> Result<(Finished, Symbol), Fault> {
    let (mut code, usage) = lower::lower(function, machine, slots)?;
    let concerns = code.census.concerns;
    if concerns.contains(Concerns::PAIRS) {
        dual::pair(&mut code, machine);
    }
    waits::insert_waits(&mut code, machine);
    if concerns.contains(Concerns::REPLAYED) {
        clauses::break_replayed_groups(&mut code, machine);
    }
    hazards::resolve_hazards(&mut code, machine);
    sgpr_hazards::resolve_sgpr_hazards(&mut code, machine);
    if usage.vgprs > banks::BANK_SIZE.into() {
        banks::select_banks(&mut code, machine)?;
    }
    clauses::form_clauses(&mut code, machine);
    delays::insert_delays(&mut code, machine);

    let (mut binding, mut visibility) = (function.binding, function.visibility);
    let (mut start, mut fallback) = (text.len(), Vec::new());
    if let Some(kernel) = &function.kernel {
        (binding, visibility) =
            (if binding == Binding::Weak { binding } else { Binding::Global }, Visibility::Protected);
        align_kernel(text, machine)?;
        start = text.len();
        if kernel.inputs.preload_dwords > 0 {
            fallback = kernel::preload_fallback(kernel, machine);
            fallback.iter().try_for_each(|inst| append(text, inst, machine.isa))?;
            align_kernel(text, machine)?;
        }
    }
    let encoded = encode::encode(&mut code, machine, with_lines, text)?;
    let (name, offset, size) = (function.name.clone(), start as u64, (text.len() - start) as u64);
    let symbol = Symbol { name, section: Some(image::TEXT), offset, size, is_function: true, binding, visibility };
    Ok((Finished { fallback, code, encoded, usage, declaration: None }, symbol))
}

/// Adds a variable to hold the address of each one that the loader supplies.
fn add_address_slots(data: &mut Vec<Data>) -> Vec<Option<u32>> {
    let slot_for = |index: usize| {
        data[index].external.then(|| {
            let pointers = vec![Pointer { offset: 0, target: SymbolRef::Data(index as u32), addend: 0 }];
            let (name, binding) = (format!("{}$address", data[index].name), Binding::Local);
            Data { name, binding, constant: true, align: 8, size: 8, pointers, ..Data::default() }
        })
    };
    let slots: Vec<_> = (0..data.len()).map(slot_for).collect();
    let add = |slot| {
        data.push(slot?);
        Some(data.len() as u32 - 1)
    };
    slots.into_iter().map(add).collect()
}

fn calls(function: &Finished) -> bool {
    let code = &function.code;
    code.census.concerns.contains(Concerns::LEAVES) && code.iter().any(|node| node.action == Action::Call)
}

/// For each function, the registers of all that it may call. A call may reach any function whose address the caller
/// can come by: in its own code, in that of its callees, or in a variable.
fn usage_with_callees(functions: &[Finished], data: &[Data]) -> Vec<Usage> {
    let mut totals: Vec<Usage> = functions.iter().map(|function| function.usage).collect();
    let function_of = |symbol| if let SymbolRef::Function(index) = symbol { Some(index as usize) } else { None };
    let mut anywhere = Usage::default();
    let mut users = vec![Vec::new(); functions.len()];
    for (user, function) in functions.iter().enumerate() {
        function
            .code
            .references
            .iter()
            .filter_map(|reference| function_of(*reference))
            .for_each(|used| users[used].push(user));
    }
    let mut pending: Vec<usize> = (0..functions.len()).collect();
    while let Some(used) = pending.pop() {
        let usage = totals[used];
        pending.extend(users[used].iter().filter(|&&user| totals[user].include(usage)));
    }
    for stored in data.iter().flat_map(|data| &data.pointers).filter_map(|pointer| function_of(pointer.target)) {
        anywhere.include(totals[stored]);
    }
    for (total, _) in totals.iter_mut().zip(functions).filter(|(_, function)| calls(function)) {
        total.include(anywhere);
    }
    totals
}

pub fn finalize(mut program: Module, isa: &Arc<Isa>, target: &Arc<FinalizeTarget>) -> Result<Output, FinalizeError> {
    let (machine, abi) = (&Machine { isa, target, facts: target.facts(isa) }, &target.abi);
    let version = if program.version == 0 { abi.default_version } else { program.version };
    if !(5..=6).contains(&version) {
        return Err(format!("code object version {version} is not supported; versions 5 and 6 are").into());
    }
    let mut image = Image { flags: abi.elf_flags, version, ..Image::default() };
    let slots = if program.data.is_empty() { Vec::new() } else { add_address_slots(&mut program.data) };
    let (mut text, mut functions) = (Vec::new(), Vec::with_capacity(program.functions.len()));
    for function in &mut program.functions {
        let finished = finish(function, machine, &slots, program.lines.is_some(), &mut text);
        let (finished, symbol) = finished.map_err(|fault| fault.of(function))?;
        functions.push(finished);
        image.symbols.push(symbol);
    }
    if let Some((word, align, count)) = abi.padding {
        pad(&mut text, word, align, count);
    }

    let (mut kernels, mut reports) = (Vec::new(), Vec::new());
    let totals = functions.iter().any(calls).then(|| usage_with_callees(&functions, &program.data));
    for (index, (function, finished)) in program.functions.iter_mut().zip(&mut functions).enumerate() {
        let Some(mut kernel) = function.kernel.take() else { continue };
        let usage = totals.as_ref().map_or(finished.usage, |totals| totals[index]);
        let declared = kernel::declare(&function.name, &mut kernel, usage, image.symbols[index].size as u32, machine);
        let (declaration, report) = declared.map_err(|message| Fault { message, location: 0 }.of(function))?;
        finished.declaration = Some(declaration);
        reports.push(report);
        kernels.push(kernel.metadata);
    }
    image.metadata = Metadata { kernels, printf: program.printf, target: abi.target_id.clone(), version: [1, 2] };
    image::fill(&mut image, text, &functions, &program.data)?;
    if let Some(table) = &program.lines {
        lines::add_line_tables(&mut image, &functions, table);
    }
    let data_alignments = program.data.iter().map(|data| data.align.max(1)).collect();
    let (lines, isa, target) = (program.lines, isa.clone(), target.clone());
    Ok(Output { reports, image, functions, data_alignments, lines, isa, target })
}
