//! `s_delay_alu`: tells the hardware which recent result an instruction needs, so that another wave can issue
//! meanwhile. It is a hint, and a wrong one only costs time, so it looks along the layout and not along branches.

use amdgpu_isa::Unit;

use super::code::{Action, Code, Insertion, Machine, Node};
use super::footprint::{Marks, Touches, members, tag};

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

/// The last `N` instructions of one unit, the newest first.
struct Pipe<'a, const N: usize> {
    writers: [Option<&'a Node>; N],
    /// The time when each result is ready, and its registers. One that is known to be done has none.
    ready: [u32; N],
    marks: [Marks; N],
}

impl<'a, const N: usize> Pipe<'a, N> {
    const EMPTY: Self = Self { writers: [None; N], ready: [0; N], marks: [0; N] };

    #[inline]
    fn push(&mut self, node: &'a Node, ready: u32) {
        fn shift<T: Copy, const N: usize>(older: [T; N], newest: T) -> [T; N] {
            std::array::from_fn(|back| if back == 0 { newest } else { older[back - 1] })
        }
        self.writers = shift(self.writers, Some(node));
        self.ready = shift(self.ready, ready);
        self.marks = shift(self.marks, node.footprint.written_marks);
    }

    /// The code for the newest result that `reader` must wait for, or zero. That and all before it are then done.
    #[inline]
    fn wait(&mut self, reader: &Node, touches: &Touches, now: &mut u32, first_code: u32) -> u32 {
        let may_feed = |back: usize| (self.marks[back] & reader.footprint.read_marks != 0) & (self.ready[back] > *now);
        let suspects = (0..N).fold(0, |set, back| set | u8::from(may_feed(back)) << back);
        let feeds = |writer: &Node| touches.meets_writes(&reader.footprint, tag::USES & !tag::WRITE, &writer.footprint);
        let Some(back) = members(suspects).find(|&back| self.writers[back].is_some_and(feeds)) else { return 0 };
        // Older results are ready sooner, so this moves past them too.
        *now = self.ready[back];
        first_code + back as u32
    }
}

pub(super) fn insert_delays(code: &mut Code, machine: &Machine) {
    let Some(delay) = &machine.target.roles.delay else { return };
    let mut delays: Vec<Insertion> = Vec::with_capacity(code.order.len() / 4);
    let (mut vector, mut transcendental, mut scalar) = (Pipe::<4>::EMPTY, Pipe::<3>::EMPTY, Pipe::<1>::EMPTY);
    let mut now = 0;
    for run in 0..code.runs.len() {
        // The last delay has room for a second dependency, for an instruction before this position.
        let mut shareable_end = 0;
        for (position, node) in code.run(run) {
            now += 1;
            if node.unit.is_memory() | node.leaves_function() {
                // These wait for all vector results by themselves.
                (vector.marks, transcendental.marks) = Default::default();
            }
            if !node.unit.is_valu() {
                if node.unit == Unit::Salu {
                    scalar.push(node, now + SCALAR_LATENCY);
                }
                // Some of these do not count towards a skip.
                shareable_end = if node.unit == Unit::Control { 0 } else { shareable_end };
                continue;
            }
            let is_transcendental_busy = transcendental.ready[0] > now;
            let codes = [
                if is_transcendental_busy {
                    transcendental.wait(node, &code.touches, &mut now, TRANSCENDENTAL_BACK)
                } else {
                    0
                },
                vector.wait(node, &code.touches, &mut now, VECTOR_BACK),
                scalar.wait(node, &code.touches, &mut now, SCALAR_CYCLE),
            ];
            if codes != [0; 3] && node.action != Action::Verbatim {
                let (first, second) = match codes {
                    [0, 0, first] => (first, 0),
                    [0, first, second] | [first, 0, second] | [first, second, _] => (first, second),
                };
                match delays.last_mut() {
                    Some(last) if second == 0 && position < shareable_end => {
                        last.field |= (position - last.position) << SKIP_SHIFT | first << SECOND_SHIFT;
                        shareable_end = 0;
                    }
                    _ => {
                        delays.push(delay.before(position, first | second << SECOND_SHIFT));
                        shareable_end = if second == 0 { position + LONGEST_SKIP + 1 } else { 0 };
                    }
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
    code.insert(machine, &delays);
}
