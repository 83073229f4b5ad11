//! The code of a launch, decoded and bound when a wave first reaches it.

use amdgpu_isa::{Decoded, Isa};
use amdgpu_object::CodeObject;
use rustc_hash::FxHashMap;

use crate::instructions::Operation;
use crate::processor::Machine;
use crate::wave::{Outcome, Shared, Status, Wave, fault};

/// The instruction's text, and where it is in the code object.
pub fn describe(isa: &Isa, code: &CodeObject, address: u64) -> String {
    let mut text = String::new();
    match decode(isa, code, address) {
        Ok(Decoded { inst, dual: Some(dual), .. }) => isa.print_dual(&inst, &dual, &mut text),
        Ok(Decoded { inst, .. }) => isa.print(&inst, None, &mut text),
        Err(_) => text = "the instruction".into(),
    }
    let within = |symbol: &&amdgpu_object::LoadedSymbol| {
        symbol.is_function && address.wrapping_sub(symbol.address) < symbol.size
    };
    match code.symbols.iter().find(within) {
        Some(symbol) => format!("{} at {address:#x} ({}+{:#x})", text.trim(), symbol.name, address - symbol.address),
        None => format!("{} at {address:#x}", text.trim()),
    }
}

pub fn decode(isa: &Isa, code: &CodeObject, address: u64) -> Result<Decoded, String> {
    let mut executable = code.segments.iter().filter(|segment| segment.executable && address.is_multiple_of(4));
    let bytes = executable.find_map(|segment| segment.bytes.get(address.checked_sub(segment.address)? as usize..));
    let bytes = bytes.filter(|bytes| !bytes.is_empty()).ok_or("there is no code at this address")?;
    isa.decode(bytes).map_err(|error| format!("unknown instruction: {error}"))
}

pub struct Program<'a> {
    machine: &'a Machine<'a>,
    code: &'a CodeObject<'a>,
    /// Where the code object is loaded.
    base: u64,
    operations: Vec<Operation>,
    /// For each dword of the file's segments, the operation that last ran there.
    latest: Vec<u32>,
    /// By address and indexing state.
    bound: FxHashMap<(u64, u32), u32>,
}

/// What a wave has run.
#[derive(Debug, Default)]
pub struct Progress {
    pub steps: u64,
    pub instructions: u64,
    /// Of the last instruction that it began.
    pub address: u64,
}

impl<'a> Program<'a> {
    pub fn new(machine: &'a Machine<'a>, code: &'a CodeObject<'a>, base: u64) -> Self {
        let executable = code.segments.iter().filter(|segment| segment.executable);
        let end = executable.map(|segment| segment.address + segment.bytes.len() as u64).max().unwrap_or(0);
        Self {
            machine,
            code,
            base,
            operations: Vec::new(),
            latest: vec![0; end as usize / 4],
            bound: FxHashMap::default(),
        }
    }

    #[cold]
    fn bind(&mut self, address: u64, indexing: u32) -> Outcome<usize> {
        let number = match self.bound.get(&(address, indexing)) {
            Some(&number) => number,
            None => {
                let operation = decode(self.machine.isa, self.code, address)
                    .and_then(|decoded| Operation::bind(self.machine, &decoded, indexing));
                self.operations.push(operation.map_err(|message| fault(None, message))?);
                self.bound.insert((address, indexing), self.operations.len() as u32);
                self.operations.len() as u32
            }
        };
        if let Some(latest) = self.latest.get_mut(address as usize / 4) {
            *latest = number;
        }
        Ok(number as usize - 1)
    }

    /// Runs the wave until it stops or has taken `steps`.
    pub fn run(&mut self, wave: &mut Wave, shared: &mut Shared, steps: u64, progress: &mut Progress) -> Outcome {
        wave.status = Status::Running;
        for _ in 0..steps {
            let address = wave.pc.wrapping_sub(self.base);
            // Operations are numbered from one.
            let number = self.latest.get(address.rotate_right(2) as usize).map_or(0, |&number| number as usize);
            let operation = match self.operations.get(number.wrapping_sub(1)) {
                Some(operation) if operation.indexing == wave.indexing => operation,
                _ => {
                    if self.code.bytes_at(address, 4).is_none() {
                        return Err(fault(None, format!("it leads to {:#x}, where there is no code", wave.pc)));
                    }
                    progress.address = address;
                    let index = self.bind(address, wave.indexing)?;
                    &self.operations[index]
                }
            };
            progress.address = address;
            progress.steps += 1;
            progress.instructions += u64::from(operation.counts);
            operation.execute(wave, shared)?;
            if wave.status != Status::Running {
                break;
            }
        }
        Ok(())
    }
}
