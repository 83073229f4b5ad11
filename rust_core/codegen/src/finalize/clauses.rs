//! Groups of neighbouring memory instructions: those that must be parted, and those that are worth announcing.

use amdgpu_isa::Flags;

use super::code::{Action, Code, Machine};
use super::footprint::SpanSet;

/// After a page fault the hardware runs a whole group again, so no member may overwrite what any member reads, and
/// no store may follow a load.
pub(super) fn break_replayed_groups(code: &mut Code, machine: Machine) {
    let mut breaks = Vec::new();
    let mut start = 0;
    let group_at = |position: u32| machine.class(code.at(position)).replay_group;
    while start < code.order.len() as u32 {
        let group = group_at(start);
        let mut end = start + 1;
        if group != 0 && end < code.order.len() as u32 && group_at(end) == group {
            let (mut read, mut written) = (SpanSet::default(), SpanSet::default());
            let (mut loads, mut clashes) = (false, false);
            for position in (start..code.order.len() as u32).take_while(|&position| group_at(position) == group) {
                let node = code.at(position);
                node.footprint.reads().for_each(|touch| read.insert(touch.span));
                node.footprint.writes().for_each(|touch| written.insert(touch.span));
                clashes |=
                    node.footprint.touches().iter().any(|touch| read.meets(touch.span) && written.meets(touch.span));
                if loads && (clashes || node.flags.contains(Flags::STORES)) {
                    breaks.push((position, machine.target.roles.nop.with_field(0)));
                    break;
                }
                loads |= node.footprint.written != 0;
                end = position + 1;
            }
        }
        start = end;
    }
    code.insert(machine, &breaks);
}

/// Keeps other waves from coming between accesses of one kind, which are then likelier to share cache lines.
pub(super) fn form_clauses(code: &mut Code, machine: Machine) {
    let Some(clause) = &machine.target.roles.clause else { return };
    let kind_at = |position: u32| {
        let node = code.at(position);
        if node.action == Action::Verbatim { 0 } else { machine.class(node).clause }
    };
    let mut clauses = Vec::new();
    for run in 0..code.runs.len() {
        let mut positions = code.positions(run);
        while let Some(first) = positions.next() {
            let kind = kind_at(first);
            let rest = positions.clone().take(machine.target.longest_clause as usize - 1);
            let more = rest.take_while(|&position| kind != 0 && kind_at(position) == kind).count() as u32;
            if more > 0 {
                clauses.push((first, clause.with_field(more)));
                positions.start += more;
            }
        }
    }
    code.insert(machine, &clauses);
}
