//! The forward dataflow that waits and hazards share: what is in flight, and what to insert because of it.

use std::ops::Range;

use super::code::{Code, Node};

/// After this many sweeps, backward branches settle everything, which bounds the time for any graph.
const PATIENT_SWEEPS: usize = 12;

pub(super) trait Tracker {
    /// What may be in flight between two instructions.
    type State: Clone + Default;
    /// What must come before a position.
    type Need: Copy;

    /// Adds `from` to `into`, and says whether that changed it.
    fn join(&self, into: &mut Self::State, from: &Self::State) -> bool;

    /// Called before the first step in each run.
    fn begin(&mut self, _state: &Self::State) {}

    /// Moves `state` past `node`, and pushes what must come before that. With `settle`, the state that it leaves must
    /// not depend on the one that it found.
    fn step(&mut self, state: &mut Self::State, node: &Node, position: u32, settle: bool, out: &mut Vec<Self::Need>);
}

#[derive(Default)]
struct Visit<State> {
    entry: State,
    is_reached: bool,
    is_stale: bool,
    /// What the last visit found.
    found: Range<u32>,
}

/// Runs `tracker` to a fixed point. Entry states only grow, and a run's needs come from its last visit.
pub(super) fn solve<T: Tracker>(code: &Code, tracker: &mut T, entry: T::State) -> Vec<T::Need> {
    let count = code.runs.len();
    let mut visits = Vec::with_capacity(count);
    visits.push(Visit { entry, is_reached: true, is_stale: true, found: 0..0 });
    (1..count).for_each(|_| visits.push(Visit::default()));
    let (mut state, mut found) = (T::State::default(), Vec::with_capacity(32));
    for sweep in 0.. {
        let mut again = false;
        for (index, run) in code.runs.iter().enumerate() {
            let visit = &mut visits[index];
            let settles = sweep >= PATIENT_SWEEPS && run.target.is_some_and(|target| target as usize <= index);
            if !(std::mem::take(&mut visit.is_stale) || settles && sweep == PATIENT_SWEEPS && visit.is_reached) {
                continue;
            }
            state.clone_from(&visit.entry);
            visit.found.start = found.len() as u32;
            tracker.begin(&state);
            let settling = if settles { run.end - 1 } else { u32::MAX };
            for (position, node) in code.run(index) {
                tracker.step(&mut state, node, position, position == settling, &mut found);
            }
            visit.found.end = found.len() as u32;
            let next = if run.falls_through { index + 1 } else { count };
            for successor in [run.target.map_or(count, |target| target as usize), next] {
                let Some(visit) = visits.get_mut(successor) else { continue };
                let is_new = !std::mem::replace(&mut visit.is_reached, true);
                if is_new {
                    visit.entry.clone_from(&state);
                }
                let changed = is_new || tracker.join(&mut visit.entry, &state);
                visit.is_stale |= changed;
                again |= changed && successor <= index;
            }
        }
        if !again {
            if sweep == 0 {
                return found;
            }
            break;
        }
    }
    let mut latest = Vec::with_capacity(found.len());
    visits.iter().for_each(|visit| latest.extend(&found[visit.found.start as usize..visit.found.end as usize]));
    latest
}
