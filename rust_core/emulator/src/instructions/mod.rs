//! Binds a decoded instruction to its meaning, once, so that running it is one call.

mod access;
mod atomic;
mod buffer;
mod control;
mod cross_lane;
mod lds;
mod matrix;
mod minifloat;
mod operand;
mod rows;
mod scalar;
mod tensor;
mod transfer;
mod vector;
mod wide;

use amdgpu_isa::{Decoded, Flags, Implicit, Inst, Reg, Role, Unit};
use smallvec::SmallVec;

pub use operand::{Indexing, register_half};
use operand::{Resolved, Value};

use crate::processor::Machine;
use crate::scoreboard::Allowance;
use crate::wave::{Outcome, Row, Shared, Wave};

type Action = Box<dyn Fn(&mut Wave, &mut Shared) -> Outcome>;
type Places = SmallVec<[u16; 8]>;

fn action(run: impl Fn(&mut Wave, &mut Shared) -> Outcome + 'static) -> Option<Action> {
    Some(Box::new(run))
}

/// An action that touches only registers, and so cannot fail.
fn in_registers(run: impl Fn(&mut Wave) + 'static) -> Option<Action> {
    action(move |wave, _| {
        run(wave);
        Ok(())
    })
}

pub struct Operation {
    run: Action,
    reads: Places,
    writes: Places,
    allowance: Allowance,
    /// `None` where a counter tells when the result is ready.
    latency: Option<u16>,
    issue: u16,
    /// Not a wait, nop or hint.
    pub counts: bool,
    size: u8,
    /// The wave's indexing state that the registers were resolved in.
    pub indexing: u32,
}

impl Operation {
    pub fn bind(machine: &Machine, decoded: &Decoded, indexing: u32) -> Result<Self, String> {
        let (mut first, result) = Self::bind_one(machine, &decoded.inst, indexing)?;
        first.size = decoded.size as u8;
        let Some(dual) = &decoded.dual else { return Ok(first) };
        let (second, _) = Self::bind_one(machine, dual, indexing)?;
        let hidden = result.span().any(|place| second.reads.contains(&place)).then_some(result);
        first.reads.extend(second.reads);
        first.writes.extend(second.writes);
        let (issue, latency) = (first.issue.max(second.issue), first.latency.max(second.latency));
        Ok(Self { run: together(first.run, second.run, hidden), issue, latency, ..first })
    }

    fn bind_one(machine: &Machine, inst: &Inst, indexing: u32) -> Result<(Self, Value), String> {
        let inst = Resolved::new(machine, inst, indexing)?;
        let info = inst.info;
        let run = control::bind(&inst).or_else(|| match info.unit {
            Unit::Matrix => matrix::bind(&inst),
            _ if inst.name.starts_with("v_") => {
                [cross_lane::bind, minifloat::bind, wide::bind, vector::bind].iter().find_map(|bind| bind(&inst))
            }
            _ if inst.name.starts_with("tensor_") => tensor::bind(&inst),
            Unit::Lds => lds::bind(&inst),
            unit if unit.is_memory() => access::bind(&inst),
            _ => scalar::bind(&inst),
        });
        let run = run.ok_or("the emulator does not implement this instruction")?;
        let counted = info.unit.is_memory() || inst.name.starts_with("s_sendmsg_rtn");
        // A load merges into its register when it arrives, so it does not read what it keeps.
        let read = inst.uses().filter(|(_, operand)| !counted || operand.role != Role::Old);
        let mut reads: Places = read.flat_map(|(value, _)| value.span()).collect();
        if info.reads.contains(Implicit::VCC) {
            reads.extend(Reg::VCC..inst.isa.vcc().end());
        }
        let repeats = if inst.name == "s_nop" { inst.immediate() % 16 + 1 } else { 1 };
        let operation = Self {
            run,
            reads,
            writes: inst.defs().iter().flat_map(|value| value.span()).collect(),
            allowance: Allowance { behind: transfer::Counted::ordered_behind(&inst), halves: inst.halves() },
            latency: (!counted).then_some(info.latency),
            issue: info.issue * repeats,
            counts: !info.flags.contains(Flags::HINT),
            size: 0,
            indexing,
        };
        Ok((operation, inst.def(0)))
    }

    #[inline]
    pub fn execute(&self, wave: &mut Wave, shared: &mut Shared) -> Outcome {
        wave.scoreboard.issue(&self.reads, &self.writes, &self.allowance)?;
        wave.pc += u64::from(self.size);
        (self.run)(wave, shared)?;
        if let Some(latency) = self.latency {
            wave.scoreboard.define(&self.writes, latency);
        }
        wave.scoreboard.clock += u64::from(self.issue);
        Ok(())
    }
}

/// A dual-issue pair. The second half must not see `hidden`, the result of the first.
fn together(first: Action, second: Action, hidden: Option<Value>) -> Action {
    let Some(hidden) = hidden else {
        return Box::new(move |wave, shared| first(wave, shared).and_then(|()| second(wave, shared)));
    };
    let rows = usize::from(hidden.register())..usize::from(hidden.register()) + usize::from(hidden.dwords);
    Box::new(move |wave, shared| {
        let mut other: SmallVec<[Row; 2]> = wave.vectors[rows.clone()].into();
        first(wave, shared)?;
        wave.vectors[rows.clone()].swap_with_slice(&mut other);
        second(wave, shared)?;
        wave.vectors[rows.clone()].swap_with_slice(&mut other);
        Ok(())
    })
}
