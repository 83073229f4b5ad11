//! Turns [`Code`] into bytes, and brings far branches within reach.

use std::collections::BTreeMap;

use amdgpu_isa::Isa;

use super::code::{Action, Code, Machine, Node, Run};
use super::originals::Originals;
use super::{Fault, Location};

/// A branch reaches 128 KiB either way. One that passes at most one island travels two of these and that island.
const ISLAND_SPACING: u32 = 40 << 10;

const ROOM_FOR_PADDING: usize = 1280;

/// A literal that holds half of the distance from `anchor` to one of `Code::references`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fixup {
    pub offset: u32,
    pub anchor: u32,
    pub reference: u32,
    pub is_high: bool,
}

/// What encoding finds out. Offsets count from the start of the section.
#[derive(Clone, Debug, Default)]
pub(super) struct Encoded {
    pub fixups: Vec<Fixup>,
    /// Where the location changes, if that was asked for.
    pub lines: Vec<(u32, Location)>,
}

impl Encoded {
    #[inline(never)]
    fn note(&mut self, node: &Node, offset: u32, size: u32, with_lines: bool, anchor: &mut u32) {
        if with_lines && self.lines.last().is_none_or(|line| line.1 != node.location) {
            self.lines.push((offset, node.location));
        }
        match node.action {
            Action::Anchor => *anchor = offset + size,
            Action::Low(reference) | Action::High(reference) => {
                let is_high = node.action == Action::High(reference);
                self.fixups.push(Fixup { offset: offset + size - 4, anchor: *anchor, reference, is_high });
            }
            _ => {}
        }
    }
}

#[cold]
fn refusal(code: &Code, node: &Node, isa: &Isa) -> Fault {
    let originals = Originals::new(code, isa);
    let error = match originals.partner(node) {
        Some(partner) => isa.dual_refusal(&originals.inst(node), &partner),
        None => isa.refusal(&originals.inst(node)),
    };
    Fault { message: error.0, location: node.location }
}

/// Appends the code, or gives `None` if a branch is out of reach.
fn try_encode(code: &Code, isa: &Isa, with_lines: bool, text: &mut Vec<u8>) -> Result<Option<Encoded>, Fault> {
    let mut encoded = Encoded::default();
    let mut bounds = Vec::with_capacity(code.runs.len() + 1);
    let mut anchor = 0;
    bounds.push(text.len());
    for run in 0..code.runs.len() {
        for (_, node) in code.run(run) {
            let Some(words) = &node.encoding else { return Err(refusal(code, node, isa)) };
            if with_lines | matches!(node.action, Action::Anchor | Action::Low(_) | Action::High(_)) {
                encoded.note(node, text.len() as u32, words.size(), with_lines, &mut anchor);
            }
            words.append_to(text);
        }
        bounds.push(text.len());
    }
    for (run, &end) in code.runs.iter().zip(&bounds[1..]) {
        let Some(target) = run.target else { continue };
        let Ok(dwords) = i16::try_from((bounds[target as usize] as i64 - end as i64) / 4) else { return Ok(None) };
        text[end - 4..end - 2].copy_from_slice(&dwords.to_le_bytes());
    }
    Ok(Some(encoded))
}

/// The positions before which islands go: none inside a clause.
fn island_positions(code: &Code, machine: &Machine) -> Vec<u32> {
    let (mut positions, mut bytes, mut after_hint) = (Vec::new(), 0, false);
    for (position, node) in code.iter().enumerate() {
        if bytes >= ISLAND_SPACING && !after_hint && (machine.class(node).clause == 0 || bytes >= ISLAND_SPACING + 1024)
        {
            positions.push(position as u32);
            bytes = 0;
        }
        bytes += node.encoding.map_or(0, |encoding| encoding.size());
        after_hint = machine.target.roles.clause.as_ref().is_some_and(|clause| clause.opcode() == node.opcode);
    }
    positions
}

/// Routes each far branch through islands of unconditional ones, which need no register and change no flag.
fn add_islands(code: &mut Code, machine: &Machine) {
    let islands = island_positions(code, machine);
    let region = |position: u32| islands.partition_point(|&island| island <= position);
    // Labels are the old runs, then the hops. Island `i` lies between regions `i` and `i + 1`.
    let mut label_count = code.runs.len() as u32;
    // For each island and final target: the hop's label, and where it goes next.
    let mut hops = vec![BTreeMap::<u32, (u32, u32)>::new(); islands.len()];
    for run in 0..code.runs.len() {
        let Some(target) = code.runs[run].target else { continue };
        let (from, to) = (region(code.runs[run].end - 1), region(code.positions(target as usize).start));
        if from.abs_diff(to) < 2 {
            continue;
        }
        let mut next = target;
        for step in 0..from.abs_diff(to) {
            let island = if from < to { to - 1 - step } else { to + step };
            let hop = hops[island].entry(target).or_insert((label_count, next));
            label_count += u32::from(hop.0 == label_count);
            next = hop.0;
        }
        code.runs[run].target = Some(next);
    }

    let jump = machine.target.roles.jump.fill(&[]);
    let jump = code.add(machine, &jump, &machine.isa.encoding(&jump), Action::Branch, 0, None);
    let (old_order, old_runs) = (std::mem::take(&mut code.order), std::mem::take(&mut code.runs));
    let mut labels = vec![0; label_count as usize];
    let mut islands = islands.iter().zip(&hops).filter(|(_, hops)| !hops.is_empty()).peekable();
    let mut start = 0;
    for (index, run) in old_runs.iter().enumerate() {
        labels[index] = code.runs.len() as u32;
        for position in start..run.end {
            if let Some((_, hops)) = islands.next_if(|(island, _)| **island == position) {
                labels.push((code.runs.len() + hops.len() + 1) as u32);
                let skip = labels.len() as u32 - 1;
                for (label, next) in [(None, skip)].into_iter().chain(hops.values().map(|hop| (Some(hop.0), hop.1))) {
                    if let Some(label) = label {
                        labels[label as usize] = code.runs.len() as u32;
                    }
                    code.order.push(jump);
                    code.runs.push(Run { end: code.order.len() as u32, target: Some(next), falls_through: false });
                }
            }
            code.order.push(old_order[position as usize]);
        }
        code.runs.push(Run { end: code.order.len() as u32, ..*run });
        start = run.end;
    }
    for run in &mut code.runs {
        run.target = run.target.map(|label| labels[label as usize]);
    }
}

pub(super) fn encode(
    code: &mut Code,
    machine: &Machine,
    with_lines: bool,
    text: &mut Vec<u8>,
) -> Result<Encoded, Fault> {
    let start = text.len();
    text.reserve(code.order.len() * 8 + ROOM_FOR_PADDING);
    if let Some(encoded) = try_encode(code, machine.isa, with_lines, text)? {
        return Ok(encoded);
    }
    text.truncate(start);
    add_islands(code, machine);
    let too_many = || Fault { message: "too many branches of over 80 KiB pass one point".into(), location: 0 };
    try_encode(code, machine.isa, with_lines, text)?.ok_or_else(too_many)
}
