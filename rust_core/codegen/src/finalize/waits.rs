//! Waits for memory, with the largest counts that are safe on every path.
//!
//! An instruction in flight is in one or more queues, and each queue is counted by a counter. If an instruction in an
//! ordered queue is not complete, neither are the `age` that followed it there, so a count of at most `age` proves it
//! complete, whatever else shares the counter.

use amdgpu_isa::{Flags, Inst, Reg};
use serde::Deserialize;

use super::code::{Action, Code, Insertion, Machine, Node, Request};
use super::flow::{self, Tracker};
use super::footprint::{Marks, REGISTERS_END, Span, SpanSet, members, reads, tag, writes};
use super::opcodes::Concerns;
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

const QUEUES: usize = QueueSet::BITS as usize;

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Description")]
pub(super) struct WaitModel {
    /// For each queue: its counter, and the highest age that says anything, which is zero if it is not ordered.
    counters: [u8; QUEUES],
    oldest: [u8; QUEUES],
    queue_count: u8,
    /// For each counter: the queues that it counts, and the highest count that waits for anything.
    queues: [QueueSet; CounterSet::BITS as usize],
    limits: Vec<u8>,
    forms: Vec<WaitForm>,
    at_calls: CounterSet,
}

impl From<Description> for WaitModel {
    fn from(Description { limits, queues, forms, at_calls }: Description) -> Self {
        let (none, queue_count) = ([0; QUEUES], queues.len() as u8);
        let mut model =
            Self { counters: none, oldest: none, queue_count, queues: Default::default(), limits, forms, at_calls };
        for (index, queue) in queues.into_iter().enumerate() {
            model.counters[index] = queue.counter;
            model.oldest[index] = if queue.ordered { model.limits[usize::from(queue.counter)] } else { 0 };
            model.queues[usize::from(queue.counter)] |= 1 << index;
        }
        model
    }
}

#[derive(Deserialize)]
struct Description {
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
    #[inline]
    fn counter(&self, queue: u8) -> usize {
        usize::from(self.counters[usize::from(queue) % QUEUES]) % NO_WAITS.len()
    }

    #[inline(never)]
    fn queues_of(&self, counters: CounterSet) -> QueueSet {
        members(counters).fold(0, |set, counter| set | self.queues[counter])
    }

    fn encode<'a>(&'a self, mut counts: Counts, position: u32, out: &mut Vec<Insertion<'a>>) {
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
            out.push(form.template.before(position, field));
            if counts == NO_WAITS {
                break;
            }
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
    pub fn at_entry(&self) -> Vec<Insertion<'_>> {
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

#[derive(Debug, Default)]
struct InFlight {
    claims: Vec<Claim>,
    /// The queues that may hold something.
    queues: QueueSet,
}

impl Clone for InFlight {
    fn clone(&self) -> Self {
        Self { claims: self.claims.clone(), queues: self.queues }
    }

    fn clone_from(&mut self, source: &Self) {
        self.claims.clone_from(&source.claims);
        self.queues = source.queues;
    }
}

struct Waits<'a> {
    machine: &'a Machine<'a>,
    model: &'a WaitModel,
    code: &'a Code,
    /// These cover the claims, so that most instructions need not look at them: those that any touch of a register
    /// must wait for, those that only a write must, and both more exactly.
    unwritten: Marks,
    unread: Marks,
    claimed: SpanSet,
    /// What may be in flight across a call.
    survivors: QueueSet,
}

impl Waits<'_> {
    fn require(&self, counts: &mut Counts, ticket: Ticket) {
        let count = &mut counts[self.model.counter(ticket.queue)];
        *count = ticket.age.min(*count);
    }

    /// Requires the claims on a span, but for those of the queues that are `spared`, and perhaps those of readers.
    #[inline(never)]
    fn require_span(&self, state: &InFlight, counts: &mut Counts, span: Span, spared: QueueSet, readers_too: bool) {
        for claim in &state.claims {
            let matters = (spared >> claim.ticket.queue & 1 == 0) & (readers_too | !claim.is_read);
            let age = if claim.span.overlaps(span) & matters { claim.ticket.age } else { NO_WAIT };
            self.require(counts, Ticket { age, ..claim.ticket });
        }
    }

    #[inline]
    fn may_meet_claims(&self, node: &Node) -> bool {
        node.footprint.marks() & self.unwritten | node.footprint.written_marks & self.unread != 0
    }

    #[inline]
    fn cover(&mut self, claim: &Claim) {
        *(if claim.is_read { &mut self.unread } else { &mut self.unwritten }) |= claim.span.marks();
        self.claimed.insert(claim.span);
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
            Action::Request(Request::FinishLdsCopies) => self.require_span(state, &mut counts, LDS, 0, true),
            Action::Request(Request::WaitForMark(left)) => {
                let start = (left.saturating_add(u32::from(BATCHES) + 1)).min(OLDEST_BATCH.into()) as u16;
                self.require_span(state, &mut counts, Span { start, end: OLDEST_BATCH + 1 }, 0, true);
            }
            _ => {}
        }
        let class = self.machine.class(node);
        self.require_empty(state, &mut counts, class.waits_for);
        if class.touches_lds && self.claimed.meets(LDS) {
            self.require_span(state, &mut counts, LDS, 0, true);
        }
        if self.may_meet_claims(node) {
            for touch in self.code.touches(node).iter().filter(|touch| self.claimed.meets(touch.span)) {
                let is_write = touch.is(tag::WRITE);
                let spared = if is_write { class.stays_behind | class.empties } else { 0 };
                self.require_span(state, &mut counts, touch.span, spared, is_write);
            }
        }
        counts
    }

    /// Forgets the tickets that have at least the age that `done` gives for their queue.
    #[inline(never)]
    fn retire(&mut self, state: &mut InFlight, done: &[u8; QUEUES]) {
        let is_pending = |ticket: Ticket| ticket.age < done[usize::from(ticket.queue) % QUEUES];
        let mut kept = 0;
        for index in 0..state.claims.len() {
            let claim = state.claims[index];
            state.claims[kept] = claim;
            kept += usize::from(is_pending(claim.ticket) & is_pending(claim.completion));
        }
        state.claims.truncate(kept);
        state.queues &= !members(state.queues).fold(0, |set, queue| set | QueueSet::from(done[queue] == 0) << queue);
        self.begin(state);
    }

    fn empty(&mut self, state: &mut InFlight, queues: QueueSet) {
        let mut done = [NO_WAIT; QUEUES];
        members(queues).for_each(|queue| done[queue] = 0);
        self.retire(state, &done);
    }

    fn wait(&mut self, state: &mut InFlight, counts: Counts) {
        let mut done = [NO_WAIT; QUEUES];
        for (done, queue) in done.iter_mut().zip(0..self.model.queue_count) {
            *done = counts[self.model.counter(queue)];
        }
        self.retire(state, &done);
    }

    #[inline(never)]
    fn claim(&mut self, state: &mut InFlight, claim: Claim) {
        let is_superseded = |old: &Claim| {
            (old.span, old.ticket.queue, old.completion.queue)
                == (claim.span, claim.ticket.queue, claim.completion.queue)
        };
        if self.claimed.meets(claim.span) {
            state.claims.retain(|old| !is_superseded(old));
        }
        self.cover(&claim);
        state.claims.push(claim);
    }

    fn issue(&mut self, state: &mut InFlight, node: &Node) {
        let (class, model) = (self.machine.class(node), self.model);
        let joined = class.queues | class.source_queue.map_or(0, |queue| 1 << queue);
        state.queues |= joined;
        let age = |ticket: &mut Ticket| {
            let has_grown = (joined >> ticket.queue & 1) as u8;
            ticket.age = (ticket.age + has_grown).min(model.oldest[usize::from(ticket.queue) % QUEUES]);
        };
        for claim in &mut state.claims {
            age(&mut claim.ticket);
            age(&mut claim.completion);
        }
        let touches = self.code.touches(node);
        let copied = match node.action == Action::AsynchronousCopy || class.asynchronous {
            true => Some(Span::new(BATCHES, 1)),
            false => self.machine.flags(node).contains(Flags::LDS_DMA).then_some(LDS),
        };
        let fresh = |queue: usize| Ticket { queue: queue as u8, age: 0 };
        for ticket in members(class.queues).map(fresh) {
            let mut claim = |span| self.claim(state, Claim { span, is_read: false, ticket, completion: ticket });
            writes(touches).for_each(|touch| claim(touch.span));
            copied.into_iter().for_each(claim);
        }
        if let Some(ticket) = class.source_queue.map(|queue| fresh(queue.into())) {
            let completion = members(class.queues).next().map_or(ticket, fresh);
            let exec = node.unit.is_vmem().then_some(Span::new(Reg::EXEC, 2));
            for span in reads(touches).map(|touch| touch.span).chain(exec) {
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
    type Need = (u32, Counts);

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

    #[inline(never)]
    fn begin(&mut self, state: &InFlight) {
        (self.unwritten, self.unread, self.claimed) = Default::default();
        state.claims.iter().for_each(|claim| self.cover(claim));
    }

    #[inline]
    fn step(&mut self, state: &mut InFlight, node: &Node, position: u32, settle: bool, out: &mut Vec<Self::Need>) {
        if settle | node.has(Concerns::WAITS) | self.may_meet_claims(node) {
            self.examine(state, node, position, settle, out);
        }
    }
}

impl Waits<'_> {
    #[inline(never)]
    fn examine(
        &mut self,
        state: &mut InFlight,
        node: &Node,
        position: u32,
        settle: bool,
        out: &mut Vec<(u32, Counts)>,
    ) {
        if state.queues != 0 {
            let mut counts = self.needs(state, node);
            if settle {
                self.require_empty(state, &mut counts, QueueSet::MAX);
            }
            if counts != NO_WAITS {
                self.wait(state, counts);
                out.push((position, counts));
            }
        }
        let class = self.machine.class(node);
        if state.queues & class.empties != 0 {
            self.empty(state, class.empties);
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
                self.empty(state, !self.survivors);
                state.queues = self.survivors;
            }
            _ if class.queues != 0 || class.source_queue.is_some() => self.issue(state, node),
            _ if node.has(Concerns::HINT) && state.queues != 0 => {
                if let Some(counts) = self.model.decode(&self.code.unselected(node)) {
                    self.wait(state, counts);
                }
            }
            _ => {}
        }
    }
}

pub(super) fn insert_waits(code: &mut Code, machine: &Machine) {
    let model = &machine.target.waits;
    let survivors = model.queues_of(!model.at_calls);
    let entry = InFlight { claims: Vec::new(), queues: if code.is_callable { survivors } else { 0 } };
    let mut tracker = Waits { machine, model, code, unwritten: 0, unread: 0, claimed: SpanSet::default(), survivors };
    let needs = flow::solve(code, &mut tracker, entry);
    let is_request = |node: &Node| matches!(node.action, Action::Request(_));
    let (mut waits, mut run) = (Vec::with_capacity(needs.len() + 4), 0);
    // Requests leave no instruction, so the waits on both sides of one become a single wait.
    for group in needs.chunk_by(|&(first, _), &(second, _)| {
        (first..second).all(|position| is_request(code.at(position))) && {
            run += code.runs[run..].iter().take_while(|run| run.end <= first).count();
            second < code.runs[run].end
        }
    }) {
        let (position, mut counts) = group[0];
        for (_, more) in &group[1..] {
            counts = std::array::from_fn(|counter| counts[counter].min(more[counter]));
        }
        model.encode(counts, position, &mut waits);
    }
    code.insert(machine, &waits);
    if code.has_requests {
        code.retain(|node| !is_request(node));
    }
}
