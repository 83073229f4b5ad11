//! Waits for memory, with the largest counts that are safe on every path.
//!
//! An instruction in flight is in one or more queues, and each queue is counted by a counter. If an instruction in an
//! ordered queue is not complete, neither are the `age` that followed it there, so a count of at most `age` proves it
//! complete, whatever else shares the counter.

use amdgpu_isa::{Flags, Inst, Reg};
use serde::Deserialize;

use super::code::{Action, Code, Insertion, Machine, Node, Request};
use super::flow::{self, Tracker};
use super::footprint::{REGISTERS_END, Span, SpanSet, members, tag};
use super::target::Template;

/// Bit `i` stands for counter, or queue, `i`.
pub(super) type CounterSet = u8;
pub(super) type QueueSet = u16;

const NO_WAIT: u8 = u8::MAX;
type Counts = [u8; CounterSet::BITS as usize];
const NO_WAITS: Counts = [NO_WAIT; CounterSet::BITS as usize];

/// Stands for the part of LDS that copies from memory write.
const LDS: Span = Span::new(REGISTERS_END, 1);
/// `BATCHES + n` stands for the asynchronous copies that `n` marks have followed.
const BATCHES: u16 = LDS.end;
const OLDEST_BATCH: u16 = BATCHES + 16;

#[derive(Clone, Debug, Deserialize)]
pub(super) struct WaitModel {
    /// For each counter, the highest count that waits for anything.
    limits: Vec<u8>,
    queues: Vec<Queue>,
    /// In order of preference.
    forms: Vec<WaitForm>,
    /// What a function waits for when it is entered, and before it returns.
    at_calls: CounterSet,
}

#[derive(Clone, Copy, Debug, Deserialize)]
struct Queue {
    counter: u8,
    ordered: bool,
}

/// An instruction that waits for some counters.
#[derive(Clone, Debug, Deserialize)]
struct WaitForm {
    template: Template,
    /// The field that waits for nothing.
    idle: u32,
    /// Each counter, with the runs of (first bit, width) that hold it, low part first.
    counters: Vec<(u8, Vec<(u8, u8)>)>,
    /// It is only worth using for all of its counters at once.
    all_or_none: bool,
}

impl WaitModel {
    fn counter(&self, queue: u8) -> usize {
        self.queues[usize::from(queue)].counter.into()
    }

    fn queues_of(&self, counters: CounterSet) -> QueueSet {
        let counted = self.queues.iter().enumerate().filter(|(_, queue)| counters >> queue.counter & 1 != 0);
        counted.fold(0, |set, (index, _)| set | 1 << index)
    }

    fn encode(&self, mut counts: Counts, position: u32, out: &mut Vec<Insertion>) {
        for form in &self.forms {
            let wanted = form.counters.iter().filter(|(counter, _)| counts[usize::from(*counter)] != NO_WAIT).count();
            if wanted == 0 || (form.all_or_none && wanted < form.counters.len()) {
                continue;
            }
            let mut field = form.idle;
            for (counter, runs) in &form.counters {
                let mut count = u32::from(std::mem::replace(&mut counts[usize::from(*counter)], NO_WAIT));
                for &(first, width) in runs {
                    let mask = (1 << width) - 1;
                    field = field & !(mask << first) | (count & mask) << first;
                    count >>= width;
                }
            }
            out.push((position, form.template.with_field(field)));
        }
    }

    /// What a wait in the input waits for.
    fn decode(&self, inst: &Inst) -> Option<Counts> {
        let (form, field) = self.forms.iter().find_map(|form| Some((form, form.template.field_of(inst)?)))?;
        let mut counts = NO_WAITS;
        for (counter, runs) in &form.counters {
            let count =
                runs.iter().rev().fold(0, |high, &(first, width)| high << width | field >> first & ((1 << width) - 1));
            if count <= self.limits[usize::from(*counter)].into() {
                counts[usize::from(*counter)] = count as u8;
            }
        }
        Some(counts)
    }

    /// Waits for all that a caller may have left in flight and that a callee could be disturbed by.
    pub fn at_entry(&self) -> Vec<Insertion> {
        let (mut counts, mut waits) = (NO_WAITS, Vec::new());
        members(self.at_calls).for_each(|counter| counts[counter] = 0);
        self.encode(counts, 0, &mut waits);
        waits
    }
}

/// A place in a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Ticket {
    queue: u8,
    /// The fewest instructions that have joined the queue since.
    age: u8,
}

/// Registers that an instruction in flight has yet to write, or may read again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    span: Span,
    is_read: bool,
    ticket: Ticket,
    /// The claim also ends with this one: sources are free once the whole instruction is complete.
    completion: Ticket,
}

#[derive(Clone, Debug, Default)]
struct InFlight {
    claims: Vec<Claim>,
    /// The queues that may hold something.
    queues: QueueSet,
}

struct Waits<'a> {
    machine: Machine<'a>,
    model: &'a WaitModel,
    /// Covers the claims, so that most instructions need not look at them.
    claimed: SpanSet,
    /// What may be in flight across a call.
    survivors: QueueSet,
}

impl Waits<'_> {
    fn require(&self, counts: &mut Counts, ticket: Ticket) {
        let count = &mut counts[self.model.counter(ticket.queue)];
        *count = ticket.age.min(*count);
    }

    fn require_span(&self, state: &InFlight, counts: &mut Counts, span: Span, matters: impl Fn(&Claim) -> bool) {
        if self.claimed.meets(span) {
            for claim in state.claims.iter().filter(|claim| claim.span.overlaps(span) && matters(claim)) {
                self.require(counts, claim.ticket);
            }
        }
    }

    fn require_empty(&self, state: &InFlight, counts: &mut Counts, queues: QueueSet) {
        members(state.queues & queues).for_each(|queue| self.require(counts, Ticket { queue: queue as u8, age: 0 }));
    }

    fn needs(&self, state: &InFlight, node: &Node) -> Counts {
        let mut counts = NO_WAITS;
        let model = self.model;
        let mut drain = |counters| self.require_empty(state, &mut counts, model.queues_of(counters));
        match node.action {
            Action::Request(Request::Drain(counters)) => drain(counters),
            Action::Return => drain(model.at_calls),
            Action::Request(Request::FinishLdsCopies) => self.require_span(state, &mut counts, LDS, |_| true),
            Action::Request(Request::WaitForMark(left)) => {
                let start = (left.saturating_add(u32::from(BATCHES) + 1)).min(OLDEST_BATCH.into()) as u16;
                self.require_span(state, &mut counts, Span { start, end: OLDEST_BATCH + 1 }, |_| true);
            }
            _ => {}
        }
        let class = self.machine.class(node);
        self.require_empty(state, &mut counts, class.waits_for);
        if state.claims.is_empty() {
            return counts;
        }
        if class.touches_lds {
            self.require_span(state, &mut counts, LDS, |_| true);
        }
        for touch in node.footprint.touches() {
            self.require_span(state, &mut counts, touch.span, |claim| match touch.is(tag::WRITE) {
                true => (class.stays_behind | class.empties) >> claim.ticket.queue & 1 == 0,
                false => !claim.is_read,
            });
        }
        counts
    }

    fn retire(&mut self, state: &mut InFlight, is_done: impl Fn(Ticket) -> bool) {
        state.claims.retain(|claim| !is_done(claim.ticket) && !is_done(claim.completion));
        for queue in members(state.queues).filter(|&queue| is_done(Ticket { queue: queue as u8, age: 0 })) {
            state.queues &= !(1 << queue);
        }
        self.begin(state);
    }

    fn wait(&mut self, state: &mut InFlight, counts: Counts) {
        let model = self.model;
        self.retire(state, |ticket| counts[model.counter(ticket.queue)] <= ticket.age);
    }

    fn claim(&mut self, state: &mut InFlight, claim: Claim) {
        let is_superseded = |old: &Claim| {
            (old.span, old.ticket.queue, old.completion.queue)
                == (claim.span, claim.ticket.queue, claim.completion.queue)
        };
        if self.claimed.meets(claim.span) {
            state.claims.retain(|old| !is_superseded(old));
        }
        self.claimed.insert(claim.span);
        state.claims.push(claim);
    }

    fn issue(&mut self, state: &mut InFlight, node: &Node) {
        let (class, model) = (self.machine.class(node), self.model);
        let joined = class.queues | class.source_queue.map_or(0, |queue| 1 << queue);
        state.queues |= joined;
        for ticket in state.claims.iter_mut().flat_map(|claim| [&mut claim.ticket, &mut claim.completion]) {
            if joined >> ticket.queue & 1 != 0 && model.queues[usize::from(ticket.queue)].ordered {
                ticket.age = (ticket.age + 1).min(model.limits[model.counter(ticket.queue)]);
            }
        }
        let copied = match node.action == Action::AsynchronousCopy || class.asynchronous {
            true => Some(Span::new(BATCHES, 1)),
            false => node.flags.contains(Flags::LDS_DMA).then_some(LDS),
        };
        let fresh = |queue: usize| Ticket { queue: queue as u8, age: 0 };
        for ticket in members(class.queues).map(fresh) {
            for span in node.footprint.writes().map(|touch| touch.span).chain(copied) {
                self.claim(state, Claim { span, is_read: false, ticket, completion: ticket });
            }
        }
        if let Some(ticket) = class.source_queue.map(|queue| fresh(queue.into())) {
            let completion = members(class.queues).next().map_or(ticket, fresh);
            let exec = node.unit.is_vmem().then_some(Span::new(Reg::EXEC, 2));
            for span in node.footprint.reads().map(|touch| touch.span).chain(exec) {
                self.claim(state, Claim { span, is_read: true, ticket, completion });
            }
        }
    }
}

/// Sorts claims, and makes one of those that differ only in age.
fn normalise(claims: &mut Vec<Claim>) {
    let key = |claim: &Claim| (claim.span, claim.is_read, claim.ticket.queue, claim.completion.queue);
    claims.sort_unstable_by_key(key);
    claims.dedup_by(|later, kept| {
        let same = key(later) == key(kept);
        if same {
            kept.ticket = kept.ticket.min(later.ticket);
            kept.completion = kept.completion.min(later.completion);
        }
        same
    });
}

impl Tracker for Waits<'_> {
    type State = InFlight;

    fn join(&self, into: &mut InFlight, from: &InFlight) -> bool {
        let more_queues = from.queues & !into.queues != 0;
        into.queues |= from.queues;
        if from.claims.is_empty() || from.claims == into.claims {
            return more_queues;
        }
        normalise(&mut into.claims);
        let before = into.claims.clone();
        into.claims.extend(&from.claims);
        normalise(&mut into.claims);
        more_queues || into.claims != before
    }

    fn begin(&mut self, state: &InFlight) {
        self.claimed = SpanSet::default();
        state.claims.iter().for_each(|claim| self.claimed.insert(claim.span));
    }

    fn step(&mut self, state: &mut InFlight, node: &Node, position: u32, settle: bool, out: &mut Vec<Insertion>) {
        if state.queues != 0 {
            let mut counts = self.needs(state, node);
            if settle {
                self.require_empty(state, &mut counts, QueueSet::MAX);
            }
            if counts != NO_WAITS {
                self.wait(state, counts);
                self.model.encode(counts, position, out);
            }
        }
        let class = self.machine.class(node);
        if state.queues & class.empties != 0 {
            self.retire(state, |ticket| class.empties >> ticket.queue & 1 != 0);
        }
        match node.action {
            Action::Request(Request::Mark) => {
                for claim in state.claims.iter_mut().filter(|claim| (BATCHES..OLDEST_BATCH).contains(&claim.span.start))
                {
                    claim.span = Span::new(claim.span.start + 1, 1);
                }
                self.begin(state);
            }
            Action::Call => {
                let survivors = self.survivors;
                self.retire(state, |ticket| survivors >> ticket.queue & 1 == 0);
                state.queues = survivors;
            }
            _ if class.queues != 0 || class.source_queue.is_some() => self.issue(state, node),
            _ if node.flags.contains(Flags::HINT) && state.queues != 0 => {
                if let Some(counts) = self.model.decode(&node.inst) {
                    self.wait(state, counts);
                }
            }
            _ => {}
        }
    }
}

pub(super) fn insert_waits(code: &mut Code, machine: Machine) {
    let model = &machine.target.waits;
    let survivors = model.queues_of(!model.at_calls);
    let entry = InFlight { claims: Vec::new(), queues: if code.is_callable { survivors } else { 0 } };
    let waits = flow::solve(code, &mut Waits { machine, model, claimed: SpanSet::default(), survivors }, entry);
    if !code.has_requests {
        return code.insert(machine, &waits);
    }
    let is_request = |node: &Node| matches!(node.action, Action::Request(_));
    // Requests leave no instruction, so the waits on both sides of one become a single wait.
    let mut merged = Vec::with_capacity(waits.len());
    let mut run = 0;
    for group in waits.chunk_by(|&(first, _), &(second, _)| {
        while code.runs[run].end <= first {
            run += 1;
        }
        second < code.runs[run].end && (first..second).all(|position| is_request(code.at(position)))
    }) {
        match group {
            [wait] => merged.push(*wait),
            _ => {
                let all = group.iter().filter_map(|(_, inst)| model.decode(inst));
                let counts = all.fold(NO_WAITS, |one, other| std::array::from_fn(|index| one[index].min(other[index])));
                model.encode(counts, group[0].0, &mut merged);
            }
        }
    }
    code.insert(machine, &merged);
    code.retain(|_, node| !is_request(node));
}
