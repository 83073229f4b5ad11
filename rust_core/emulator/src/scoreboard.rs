//! When each register is ready. It gives the cycle estimate, and catches a load that was not waited for.

use std::collections::VecDeque;
use std::ops::Range;

use crate::wave::{Outcome, SCALAR_FILE, fault};

/// Registers by their place on the board: scalar ones, then vector ones.
pub type Span = Range<u16>;

/// A register's entry counts its loads in flight above the cycle at which it is ready.
const IN_FLIGHT: u64 = 1 << 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Counter {
    Load,
    Store,
    Lds,
    Scalar,
    Async,
    Tensor,
}

const COUNTERS: usize = 6;

/// An operation that a counter counts.
#[derive(Debug, Clone, Default)]
pub struct Event {
    pub result: Span,
    /// Whether it loads the high half of its register, if only one.
    pub half: Option<bool>,
    /// It finishes after the earlier ordered events of its counter. Others are certain only at a count of zero.
    pub ordered: bool,
    pub latency: u16,
    /// Bytes on their way to LDS, by address.
    pub to_lds: Vec<(u32, u8)>,
}

/// The loads in flight whose registers an instruction may touch.
pub struct Allowance {
    /// A load may overwrite what an earlier one on this counter will write.
    pub behind: Option<Counter>,
    /// Registers that it touches only the low or the high half of.
    pub halves: Vec<(u16, bool)>,
}

#[derive(Default)]
pub struct Scoreboard {
    pub clock: u64,
    ready: Vec<u64>,
    /// Oldest first, each with the cycle at which it finishes.
    queues: [VecDeque<(u64, Event)>; COUNTERS],
}

impl Scoreboard {
    pub fn reset(&mut self, vector_registers: usize) {
        self.clock = 0;
        self.ready.clear();
        self.ready.resize(SCALAR_FILE + vector_registers, 0);
        self.queues.iter_mut().for_each(VecDeque::clear);
    }

    /// Stalls until `reads` are ready.
    #[inline]
    pub fn issue(&mut self, reads: &[u16], writes: &[u16], allowance: &Allowance) -> Outcome {
        let latest =
            |places: &[u16]| places.iter().fold(0, |latest, &place| self.ready[usize::from(place)].max(latest));
        let start = latest(reads);
        if start.max(latest(writes)) >= IN_FLIGHT {
            self.check_in_flight(reads, writes, allowance)?;
        }
        self.clock = self.clock.max(start % IN_FLIGHT);
        Ok(())
    }

    #[cold]
    fn check_in_flight(&self, reads: &[u16], writes: &[u16], allowance: &Allowance) -> Outcome {
        let names = ["vector memory", "vector memory", "LDS", "scalar memory", "asynchronous", "tensor"];
        for (index, queue) in self.queues.iter().enumerate() {
            for (_, event) in queue {
                let apart = |place| event.half.is_some_and(|high| allowance.halves.contains(&(place, !high)));
                let touches =
                    |places: &[u16]| places.iter().any(|place| event.result.contains(place) && !apart(*place));
                let in_order = event.ordered && allowance.behind.is_some_and(|counter| counter as usize == index);
                let verb = match (touches(reads), touches(writes) && !in_order) {
                    (true, _) => "reads",
                    (_, true) => "overwrites",
                    _ => continue,
                };
                return Err(fault(
                    None,
                    format!("missing wait: it {verb} the result of an unfinished {} load", names[index]),
                ));
            }
        }
        Ok(())
    }

    #[inline]
    pub fn define(&mut self, writes: &[u16], latency: u16) {
        for &place in writes {
            let ready = &mut self.ready[usize::from(place)];
            *ready = *ready / IN_FLIGHT * IN_FLIGHT + self.clock + u64::from(latency);
        }
    }

    /// Hardware stalls rather than let a counter pass `capacity`.
    pub fn start(&mut self, counter: Counter, event: Event, capacity: usize, lds: &mut [u8]) {
        if self.queues[counter as usize].len() >= capacity {
            self.wait(counter, capacity - 1, lds);
        }
        event.result.clone().for_each(|place| self.ready[usize::from(place)] += IN_FLIGHT);
        let finish = self.clock + u64::from(event.latency);
        let queue = &mut self.queues[counter as usize];
        // Unordered events with no result say nothing that the latest of them does not.
        match queue.back_mut() {
            Some((time, last))
                if !last.ordered && !event.ordered && event.result.is_empty() && event.to_lds.is_empty() =>
            {
                *time = finish.max(*time);
            }
            _ => queue.push_back((finish, event)),
        }
    }

    /// Finishes what is certain to have finished once the counter is down to `count`.
    pub fn wait(&mut self, counter: Counter, count: usize, lds: &mut [u8]) {
        let Self { clock, ready, queues } = self;
        let queue = &mut queues[counter as usize];
        if queue.len() <= count {
            return;
        }
        let mut excess = queue.iter().filter(|(_, event)| event.ordered).count().saturating_sub(count);
        let mut index = 0;
        while index < queue.len() && (count == 0 || excess != 0) {
            if count != 0 && !queue[index].1.ordered {
                index += 1;
                continue;
            }
            let Some((finish, event)) = queue.remove(index) else { break };
            excess = excess.saturating_sub(1);
            *clock = finish.max(*clock);
            event.result.for_each(|place| ready[usize::from(place)] -= IN_FLIGHT);
            event.to_lds.into_iter().for_each(|(address, byte)| lds[address as usize] = byte);
        }
    }

    pub fn wait_for_all(&mut self, lds: &mut [u8]) {
        use Counter::*;
        [Load, Store, Lds, Scalar, Async, Tensor].into_iter().for_each(|counter| self.wait(counter, 0, lds));
    }
}
