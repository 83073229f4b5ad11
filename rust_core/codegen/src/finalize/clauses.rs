//! Groups of neighbouring memory instructions: those that must be parted, and those that are worth announcing.

use amdgpu_isa::Flags;

use super::code::{Action, Code, Insertion, Machine};
use super::footprint::{SpanSet, tag};
use super::opcodes::Concerns;

/// After a page fault the hardware runs a whole group again, so no member may overwrite what any member reads, and
/// no store may follow a load.
pub(super) fn break_replayed_groups(code: &mut Code, machine: &Machine) {
    let (mut breaks, mut start) = (Vec::new(), 0);
    let is_replayed = |&id: &u32| code.nodes[id as usize].has(Concerns::REPLAYED);
    while let Some(skipped) = code.order[start..].iter().position(is_replayed) {
        let (length, needs_break) = replayed_group(code, machine, start + skipped);
        start += skipped + length;
        if needs_break {
            breaks.push(machine.target.roles.nop.before(start as u32, 0));
        }
    }
    code.insert(machine, &breaks);
}

/// The length of the group that starts here, and whether the next instruction would join it but must not.
fn replayed_group(code: &Code, machine: &Machine, start: usize) -> (usize, bool) {
    let group = machine.class(code.at(start as u32)).replay_group;
    let nodes = code.order[start..].iter().map(|&id| &code.nodes[id as usize]);
    let members = nodes.take_while(|node| machine.class(node).replay_group == group);
    if members.clone().nth(1).is_none() {
        return (1, false);
    }
    let mut read_and_written = [SpanSet::default(), SpanSet::default()];
    let (mut length, mut loads, mut clashes) = (0, false, false);
    for node in members {
        for touch in code.touches(node) {
            let is_write = touch.is(tag::WRITE);
            read_and_written[usize::from(is_write)].insert(touch.span);
            clashes |= read_and_written[usize::from(!is_write)].meets(touch.span);
        }
        if loads && (clashes || machine.flags(node).contains(Flags::STORES)) {
            return (length, true);
        }
        loads |= node.footprint.written != 0;
        length += 1;
    }
    (length, false)
}

/// Keeps other waves from coming between accesses of one kind, which are then likelier to share cache lines.
pub(super) fn form_clauses(code: &mut Code, machine: &Machine) {
    let Some(clause) = &machine.target.roles.clause else { return };
    let mut clauses: Vec<Insertion> = Vec::new();
    for run in 0..code.runs.len() {
        // The kind of the last access, and the positions where its clause starts and ends.
        let (mut kind, mut first, mut end) = (0, 0, 0);
        let accesses = code.run(run).filter(|(_, node)| node.has(Concerns::CLAUSE) && node.action != Action::Verbatim);
        for (position, node) in accesses {
            let same_kind = std::mem::replace(&mut kind, machine.class(node).clause) == kind;
            match clauses.last_mut() {
                _ if !same_kind || position != end || position - first == machine.target.longest_clause => {
                    first = position
                }
                Some(last) if last.position == first => last.field += 1,
                _ => clauses.push(clause.before(first, 1)),
            }
            end = position + 1;
        }
    }
    code.insert(machine, &clauses);
}
