//! The forward dataflow that waits and hazards share: what is in flight, and what to insert because of it.

use super::code::{Code, Insertion, Node};

/// After this many sweeps, backward branches settle everything, which bounds the time for any graph.
const PATIENT_SWEEPS: usize = 12;

pub(super) trait Tracker {
    /// What may be in flight between two instructions.
    type State: Clone;

    /// Adds `from` to `into`, and says whether that changed it.
    fn join(&self, into: &mut Self::State, from: &Self::State) -> bool;

    /// Called before the first step in each run.
    fn begin(&mut self, _state: &Self::State) {}

    /// Moves `state` past `node`, and pushes what must come before that. With `settle`, the state that it leaves must
    /// not depend on the one that it found.
    fn step(&mut self, state: &mut Self::State, node: &Node, position: u32, settle: bool, out: &mut Vec<Insertion>);
}

/// Runs `tracker` to a fixed point. Entry states only grow, and a run's insertions come from its last visit.
pub(super) fn solve<T: Tracker>(code: &Code, tracker: &mut T, entry: T::State) -> Vec<Insertion> {
    let count = code.runs.len();
    let mut entries = vec![None; count];
    let mut stale = vec![false; count];
    (entries[0], stale[0]) = (Some(entry), true);
    let mut found = Vec::new();
    let mut latest = vec![0..0; count];
    for sweep in 0.. {
        let mut again = false;
        for (index, run) in code.runs.iter().enumerate() {
            let settles = sweep >= PATIENT_SWEEPS && run.target.is_some_and(|target| target as usize <= index);
            if !(std::mem::take(&mut stale[index]) || settles && sweep == PATIENT_SWEEPS) {
                continue;
            }
            let Some(mut state) = entries[index].clone() else { continue };
            let first = found.len();
            tracker.begin(&state);
            for position in code.positions(index) {
                tracker.step(&mut state, code.at(position), position, settles && position + 1 == run.end, &mut found);
            }
            latest[index] = first..found.len();
            let next = (run.falls_through && index + 1 < count).then_some(index + 1);
            for successor in run.target.map(|target| target as usize).into_iter().chain(next) {
                let changed = match &mut entries[successor] {
                    Some(known) => tracker.join(known, &state),
                    unreached => unreached.replace(state.clone()).is_none(),
                };
                stale[successor] |= changed;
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
    latest.into_iter().flat_map(|range| &found[range]).copied().collect()
}
