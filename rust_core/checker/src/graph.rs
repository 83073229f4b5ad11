//! Finds the code by following branches, and splits it into blocks.
//!
//! Any call may reach any function, and any return may reach the instruction after any call.

use std::collections::BTreeMap;
use std::ops::Range;

use amdgpu_emulator::decode;
use amdgpu_isa::{Flags, Isa, Operand, Reg, Role};
use amdgpu_object::{KernelDescriptor, LoadedKernel};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Report;
use crate::step::{Step, overlap, places_of};

/// Two blocks with no instructions, through which calls and returns pass. They sort after all code.
const CALLS: u64 = u64::MAX - 1;
const RETURNS: u64 = u64::MAX;

#[derive(Default)]
pub struct Block {
    pub steps: Range<usize>,
    pub successors: Vec<usize>,
    pub predecessors: Vec<usize>,
    /// Where control goes in the same call, and the functions whose addresses the block computes.
    pub needs: Vec<usize>,
}

pub struct Graph {
    pub steps: Vec<Step>,
    /// In the order of their addresses.
    pub blocks: Vec<Block>,
    pub block_at: FxHashMap<u64, usize>,
}

/// Where a kernel can start. Firmware that preloads arguments skips the code that would load them.
pub fn entries(isa: &Isa, kernel: &LoadedKernel) -> impl Iterator<Item = u64> {
    let preloads = kernel.descriptor.preload_length != 0 && !isa.has("split_counters");
    [kernel.entry].into_iter().chain(preloads.then_some(kernel.entry.wrapping_add(KernelDescriptor::PRELOAD_ENTRY)))
}

/// Code addresses that SGPR pairs hold, along one straight path.
#[derive(Default)]
struct Addresses(Vec<(Reg, u64)>);

impl Addresses {
    fn of(&self, operand: Operand) -> Option<u64> {
        let index = operand.reg().filter(|reg| reg.is_scalar())?.index;
        self.0.iter().find(|(pair, _)| pair.index == index).map(|&(_, address)| address)
    }

    /// Gives the address that the step computes. Images are small, so the low dword decides it.
    fn follow(&mut self, name: &str, step: &Step) -> Option<u64> {
        let operands = step.inst.operands();
        let address = match (name, operands) {
            ("s_getpc_b64", _) => Some(step.end()),
            ("s_add_u32" | "s_add_co_u32" | "s_add_u64" | "s_add_nc_u64", &[_, base, offset]) => {
                self.of(base).zip(offset.constant()).map(|(base, offset)| u64::from(base.wrapping_add(offset) as u32))
            }
            ("s_addc_u32" | "s_add_co_ci_u32" | "s_sext_i32_i16", &[result, source, ..]) if result == source => {
                return None;
            }
            _ => None,
        };
        self.0.retain(|&(pair, _)| !step.touched(true).any(|places| overlap(places, &places_of(pair))));
        self.0.extend(address.zip(operands.first()?.reg()).map(|(address, reg)| (Reg::sgpr(reg.index, 2), address)));
        address
    }
}

#[derive(Default)]
struct Discovery {
    steps: BTreeMap<u64, Step>,
    /// Addresses to decode from, each with its state of the VGPR banks.
    pending: Vec<(u64, u32)>,
    /// Of the steps that do not simply go on to the next.
    exits: FxHashMap<u64, Vec<u64>>,
    functions: FxHashSet<u64>,
    /// From a step to a function whose address it computes.
    references: Vec<(u64, u64)>,
    return_sites: Vec<u64>,
}

impl Discovery {
    fn follow(&mut self, (mut address, mut banks): (u64, u32), report: &mut Report) {
        let (isa, mut addresses) = (report.isa, Addresses::default());
        while !self.steps.contains_key(&address) {
            let decoded = match decode(isa, report.code, address) {
                Ok(decoded) => decoded,
                Err(problem) => return report.at_instruction(address, "code", &problem),
            };
            let (step, info) = (Step::new(isa, address, &decoded, banks), isa.info(decoded.inst.opcode));
            let next = step.end();
            match info.name.as_str() {
                "s_set_vgpr_msb" => banks = u32::from(step.immediate(isa) & 0xff),
                "s_code_end" => {
                    return report.at_instruction(address, "code", "execution runs past the end of the code");
                }
                _ => {}
            }
            let stops = info.flags.contains(Flags::NO_FALLTHROUGH) || is_fatal_trap(isa, &step);
            let mut exits = Vec::new();
            if info.flags.contains(Flags::CALL) {
                if self.return_sites.is_empty() {
                    self.pending.extend(self.functions.iter().map(|&function| (function, 0)));
                }
                self.references.extend(target(isa, &step, &addresses).map(|callee| (address, callee)));
                self.return_sites.push(next);
                exits.push(CALLS);
            } else if info.flags.contains(Flags::BRANCH) && !info.name.starts_with("s_endpgm") {
                let target = target(isa, &step, &addresses);
                self.pending.extend(target.map(|target| (target, banks)));
                exits.push(target.unwrap_or(RETURNS));
                exits.extend((!stops).then_some(next));
            }
            if stops || !exits.is_empty() {
                self.exits.insert(address, exits);
            }
            let computed = addresses.follow(&info.name, &step).filter(|computed| *computed != next);
            self.references.extend(computed.filter(|to| self.functions.contains(to)).map(|to| (address, to)));
            self.steps.insert(address, step);
            if stops {
                return;
            }
            address = next;
        }
    }
}

fn is_fatal_trap(isa: &Isa, step: &Step) -> bool {
    const ABORT: u16 = 2;
    isa.info(step.inst.opcode).name == "s_trap" && step.immediate(isa) == ABORT
}

fn target(isa: &Isa, step: &Step, addresses: &Addresses) -> Option<u64> {
    let info = isa.info(step.inst.opcode);
    if info.operands.iter().any(|about| about.role == Role::Target) {
        return Some(step.end().wrapping_add_signed(4 * i64::from(step.immediate(isa) as i16)));
    }
    let source = *step.inst.operands().last()?;
    source.constant().map(|distance| step.end().wrapping_add(distance)).or_else(|| addresses.of(source))
}

impl Graph {
    pub fn discover(kernels: &[LoadedKernel], report: &mut Report) -> Self {
        let (isa, code) = (report.isa, report.code);
        let kernel_names: FxHashSet<&str> = code.metadata.kernels.iter().map(|kernel| kernel.name.as_str()).collect();
        let functions =
            code.symbols.iter().filter(|symbol| symbol.is_function && !kernel_names.contains(symbol.name.as_str()));
        let starts: Vec<u64> = kernels.iter().flat_map(|kernel| entries(isa, kernel)).collect();
        let mut found = Discovery {
            pending: starts.iter().map(|&start| (start, 0)).collect(),
            functions: functions.map(|symbol| symbol.address).collect(),
            ..Discovery::default()
        };
        while let Some(start) = found.pending.pop() {
            found.follow(start, report);
        }
        Self::split(found, &starts)
    }

    fn split(found: Discovery, starts: &[u64]) -> Self {
        let targets = found.exits.values().flatten().chain(&found.functions).chain(starts);
        let leaders: FxHashSet<u64> = targets.copied().collect();
        let steps: Vec<Step> = found.steps.into_values().collect();
        let (mut blocks, mut block_at) = (Vec::<Block>::new(), FxHashMap::default());
        for (index, step) in steps.iter().enumerate() {
            let flows_in = |before: &Step| before.end() == step.address && !found.exits.contains_key(&before.address);
            match blocks.last_mut() {
                Some(block) if flows_in(&steps[index - 1]) && !leaders.contains(&step.address) => block.steps.end += 1,
                _ => {
                    block_at.insert(step.address, blocks.len());
                    blocks.push(Block { steps: index..index + 1, ..Block::default() });
                }
            }
        }
        let hubs = blocks.len();
        block_at.extend([(CALLS, hubs), (RETURNS, hubs + 1)]);
        let find = |addresses: &[u64]| {
            addresses.iter().filter_map(|address| block_at.get(address).copied()).collect::<Vec<_>>()
        };
        for block in &mut blocks {
            let last = &steps[block.steps.end - 1];
            block.successors = find(found.exits.get(&last.address).map_or(&[last.end()][..], Vec::as_slice));
            block.needs = if block.successors == [hubs] { find(&[last.end()]) } else { block.successors.clone() };
            block.needs.retain(|&next| next < hubs);
        }
        for (from, to) in found.references {
            let block = blocks.partition_point(|block| steps[block.steps.start].address <= from) - 1;
            blocks[block].needs.extend(find(&[to]));
        }
        for exits in [Vec::from_iter(found.functions), found.return_sites] {
            blocks.push(Block { successors: find(&exits), ..Block::default() });
        }
        for index in 0..blocks.len() {
            blocks[index].successors.clone().into_iter().for_each(|next| blocks[next].predecessors.push(index));
        }
        Self { steps, blocks, block_at }
    }
}
