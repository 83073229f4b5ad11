//! `s_delay_alu`: tells the hardware which recent result an instruction needs, so that another wave can issue
//! meanwhile. It is a hint, and a wrong one only costs time, so it looks along the layout and not along branches.

use amdgpu_isa::Unit;

use super::code::{Action, Code, Machine, Node};

/// The codes for one instruction back, of each kind.
const VECTOR_BACK: u32 = 1;
const TRANSCENDENTAL_BACK: u32 = 5;
const SCALAR_CYCLE: u32 = 9;
const SKIP_SHIFT: u32 = 4;
const SECOND_SHIFT: u32 = 7;
const LONGEST_SKIP: u32 = 5;
/// Issue slots after which a result is ready with no help.
const VECTOR_LATENCY: u32 = 5;
const TRANSCENDENTAL_LATENCY: u32 = 10;
const SCALAR_LATENCY: u32 = 2;

/// The last `N` instructions of one unit, the newest first, each with the time when its result is ready.
struct Pipe<'a, const N: usize>([Option<(&'a Node, u32)>; N]);

impl<'a, const N: usize> Pipe<'a, N> {
    fn push(&mut self, node: &'a Node, ready: u32) {
        self.0.copy_within(..N - 1, 1);
        self.0[0] = Some((node, ready));
    }

    /// How far back the newest result is that `reader` must wait for. That and all before it are then done.
    fn wait(&mut self, reader: &Node, now: &mut u32) -> Option<u32> {
        let feeds = |writer: &Node| {
            writer.footprint.written & reader.footprint.read != 0
                && writer
                    .footprint
                    .writes()
                    .any(|write| reader.footprint.reads().any(|read| read.span.overlaps(write.span)))
        };
        let back = self.0.iter().position(|slot| slot.is_some_and(|(writer, ready)| ready > *now && feeds(writer)))?;
        *now = self.0[back]?.1;
        self.0[back..].fill(None);
        Some(back as u32)
    }
}

pub(super) fn insert_delays(code: &mut Code, machine: Machine) {
    let Some(delay) = &machine.target.roles.delay else { return };
    let mut delays: Vec<(u32, u32)> = Vec::new();
    let (mut vector, mut transcendental, mut scalar) = (Pipe([None; 4]), Pipe([None; 3]), Pipe([None; 1]));
    let mut now = 0;
    for run in 0..code.runs.len() {
        // The last delay, if it has room for a second dependency, as the number of instructions since.
        let mut since_half_used = None;
        for position in code.positions(run) {
            let node = code.at(position);
            now += 1;
            since_half_used = since_half_used.map(|count| count + 1).filter(|&count| count <= LONGEST_SKIP);
            if node.unit.is_memory() || node.leaves_function() {
                // These wait for all vector results by themselves.
                (vector, transcendental) = (Pipe([None; 4]), Pipe([None; 3]));
            }
            if !node.unit.is_valu() {
                if node.unit == Unit::Salu {
                    scalar.push(node, now + SCALAR_LATENCY);
                } else if node.unit == Unit::Control {
                    // Some of these do not count towards a skip.
                    since_half_used = None;
                }
                continue;
            }
            let codes = [
                transcendental.wait(node, &mut now).map(|back| TRANSCENDENTAL_BACK + back),
                vector.wait(node, &mut now).map(|back| VECTOR_BACK + back),
                scalar.wait(node, &mut now).map(|_| SCALAR_CYCLE),
            ];
            let mut codes = codes.into_iter().flatten().filter(|_| node.action != Action::Verbatim);
            match (codes.next(), codes.next(), since_half_used.zip(delays.last_mut())) {
                (None, ..) => {}
                (Some(code), None, Some((skip, (_, field)))) => {
                    *field |= skip << SKIP_SHIFT | code << SECOND_SHIFT;
                    since_half_used = None;
                }
                (Some(code), second, _) => {
                    delays.push((position, code | second.unwrap_or(0) << SECOND_SHIFT));
                    since_half_used = second.is_none().then_some(0);
                }
            }
            match node.unit {
                Unit::Trans => transcendental.push(node, now + TRANSCENDENTAL_LATENCY),
                _ => vector.push(node, now + VECTOR_LATENCY),
            }
        }
        if !code.runs[run].falls_through {
            now += TRANSCENDENTAL_LATENCY;
        }
    }
    let delays: Vec<_> = delays.into_iter().map(|(position, field)| (position, delay.with_field(field))).collect();
    code.insert(machine, &delays);
}
