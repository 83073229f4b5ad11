//! A hazard in three steps: a vector instruction reads an SGPR, something writes it, and a later read may still see
//! the old value, however long ago the first read was, unless it waits for the write.

use amdgpu_isa::Unit;
use serde::Deserialize;

use super::code::{Action, Code, Insertion, Machine, Node};
use super::flow::{self, Tracker};
use super::footprint::{Selector, Touch, reads, tag, writes};
use super::target::Template;

#[derive(Clone, Debug, Deserialize)]
pub(super) struct SgprHazard {
    /// The reads by vector instructions that start it.
    reads: Selector,
    /// A read exposes the whole aligned pair, to every later write. Otherwise only itself, until a vector
    /// instruction writes it or scalar writes are waited for.
    lasting: bool,
    /// Any reader is at risk. Otherwise memory instructions are not, nor scalar ones after a vector write.
    any_reader: bool,
    /// These wait for all writes by themselves.
    interlocked: Vec<Unit>,
    /// The fields of `wait_alu` for scalar writes, vector writes of SGPRs, and vector writes of VCC.
    fields: [u32; 3],
}

const BY_SCALAR: usize = 0;
const BY_VECTOR: usize = 1;
const VCC_BY_VECTOR: usize = 2;
const EVEN: u128 = u128::MAX / 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Exposure {
    exposed: u128,
    /// Exposed registers with a write that nothing has waited for, by the field that waits for it.
    written: [u128; 3],
}

fn registers(touch: &Touch) -> u128 {
    if touch.is(tag::SGPR | tag::VCC) { ((1 << touch.span.len()) - 1) << touch.span.start } else { 0 }
}

struct SgprHazards<'a, 'code> {
    code: &'code Code,
    hazard: &'a SgprHazard,
    wait: &'a Template,
}

impl<'a> Tracker for SgprHazards<'a, '_> {
    type State = Exposure;
    type Need = Insertion<'a>;

    fn join(&self, into: &mut Exposure, from: &Exposure) -> bool {
        let before = *into;
        into.exposed |= from.exposed;
        into.written = std::array::from_fn(|kind| into.written[kind] | from.written[kind]);
        *into != before
    }

    fn step(&mut self, state: &mut Exposure, node: &Node, position: u32, settle: bool, out: &mut Vec<Self::Need>) {
        let (footprint, is_vector) = (&node.footprint, node.unit.is_valu());
        let settle = settle || node.leaves_function();
        if node.unit.is_memory() && !self.hazard.any_reader {
            if self.hazard.interlocked.contains(&node.unit) {
                state.written = [0; 3];
            }
            return;
        }
        if !footprint.touches_any(tag::SGPR | tag::VCC) && !settle {
            return;
        }
        let touches = self.code.touches(node);
        let read = if settle { u128::MAX } else { reads(touches).fold(0, |set, touch| set | registers(touch)) };
        if !self.hazard.lasting && state.written[BY_SCALAR] & read != 0 {
            state.exposed = 0;
        }
        let mut field = None;
        for (kind, written) in state.written.iter_mut().enumerate().filter(|(_, written)| **written & read != 0) {
            if kind == BY_SCALAR || is_vector || settle || self.hazard.any_reader {
                field = Some(field.unwrap_or(u32::MAX) & self.hazard.fields[kind]);
            }
            *written = 0;
        }
        out.extend(field.map(|field| self.wait.before(position, field)));
        if settle {
            state.exposed = u128::MAX;
        }
        for touch in reads(touches).filter(|touch| is_vector && self.hazard.reads.takes(touch)) {
            let set = registers(touch);
            state.exposed |= if self.hazard.lasting { ((set | set >> 1) & EVEN) * 3 } else { set };
        }
        for touch in writes(touches).filter(|_| node.action != Action::Return) {
            let by_vector = if touch.is(tag::VCC) { VCC_BY_VECTOR } else { BY_VECTOR };
            state.written[if is_vector { by_vector } else { BY_SCALAR }] |= registers(touch) & state.exposed;
            if !self.hazard.lasting && is_vector {
                state.exposed &= !registers(touch);
            }
        }
    }
}

pub(super) fn resolve_sgpr_hazards(code: &mut Code, machine: &Machine) {
    let (Some(hazard), Some(wait)) = (&machine.target.sgpr_hazard, &machine.target.roles.wait_alu) else { return };
    let entry = Exposure { exposed: if code.is_callable { u128::MAX } else { 0 }, ..Exposure::default() };
    let waits = flow::solve(code, &mut SgprHazards { code, hazard, wait }, entry);
    code.insert(machine, &waits);
}
