//! The partial forwarding hazard of wave64, which takes four instructions and so is no rule.
//!
//! A vector instruction must not read two VGPRs that were just written, one before and one after a scalar write of EXEC.

use amdgpu_isa::{Reg, Unit};
use rustc_hash::FxHashSet;

use crate::Report;
use crate::graph::Graph;
use crate::rules::Rules;
use crate::step::{Places, Step, VGPRS, overlap};

/// The most vector instructions that can lie between the two writes, and between the second and the read.
const BETWEEN_WRITES: u8 = 2;
const BEFORE_READ: u8 = 4;

/// What a walk back from the read has seen.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Seen {
    /// A bit for each source whose last write has been passed.
    written: u8,
    /// Vector instructions in all, and since the earliest write that can be the second one.
    distance: u8,
    since_second: Option<u8>,
    exec: bool,
}

enum Walk {
    Hazard,
    Safe,
    On,
}

impl Seen {
    fn back_over(&mut self, step: &Step, unit: Unit, sources: &[&Places]) -> Walk {
        let writes = |places: &Places| step.touched(true).any(|written| overlap(written, places));
        if !unit.is_valu() {
            self.exec |= self.since_second.is_some() && writes(&(Reg::EXEC..Reg::EXEC + 2));
            return if unit.is_vmem() || unit == Unit::Lds { Walk::Safe } else { Walk::On };
        }
        let written = (0..).zip(sources).filter(|(_, places)| writes(places)).fold(0, |mask, (bit, _)| mask | 1 << bit);
        let is_new = written & !self.written != 0;
        if is_new && self.exec {
            return Walk::Hazard;
        }
        self.written |= written;
        self.since_second = match self.since_second {
            _ if is_new && self.distance <= BEFORE_READ => Some(0),
            since => since.map(|since| since + 1),
        };
        self.distance += 1;
        let can_go_on = self.since_second.is_some_and(|since| since <= BETWEEN_WRITES);
        if can_go_on || (!self.exec && self.distance <= BEFORE_READ) {
            self.since_second = self.since_second.filter(|_| can_go_on);
            return Walk::On;
        }
        Walk::Safe
    }
}

pub fn check(graph: &Graph, rules: &Rules, report: &mut Report) {
    for (number, block) in graph.blocks.iter().enumerate() {
        for index in block.steps.clone() {
            if let Some(first) = first_write(graph, rules, report, number, index) {
                let problem = format!("needs va_vdst(0) after {}, since EXEC changed", report.describe(first));
                report.at_instruction(graph.steps[index].address, "partial-forwarding", &problem);
            }
        }
    }
}

fn first_write(graph: &Graph, rules: &Rules, report: &Report, block: usize, read: usize) -> Option<u64> {
    let unit = |step: &Step| report.isa.info(step.inst.opcode).unit;
    let mut sources: Vec<&Places> =
        graph.steps[read].touched(false).filter(|places| places.start >= VGPRS.start).collect();
    sources.sort_by_key(|places| places.start);
    sources.dedup();
    if !unit(&graph.steps[read]).is_valu() || sources.len() < 2 {
        return None;
    }
    let drains = |step| {
        rules
            .waits(report.isa, step)
            .any(|(counter, count)| count == 0 && rules.counters[usize::from(counter)] == "va_vdst")
    };
    let (mut pending, mut visited) = (vec![(block, read, Seen::default())], FxHashSet::default());
    'paths: while let Some((block, end, mut seen)) = pending.pop() {
        for step in graph.steps[graph.blocks[block].steps.start..end].iter().rev() {
            match seen.back_over(step, unit(step), &sources) {
                Walk::Hazard => return Some(step.address),
                Walk::On if !drains(step) => {}
                _ => continue 'paths,
            }
        }
        let unvisited = graph.blocks[block].predecessors.iter().filter(|&&before| visited.insert((before, seen)));
        pending.extend(unvisited.map(|&before| (before, graph.blocks[before].steps.end, seen)));
    }
    None
}
