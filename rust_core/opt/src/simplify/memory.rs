//! Forwards stored and loaded values to later loads, and finds stores that are overwritten unread.

use amdgpu_ir::{Block, Context, Dominators, Effect, Function, Location, Op, SymbolKind, Type, Value, low_mask};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::sroa::accessed_type;

/// How many writes, and how many instructions on the paths into joins, one load looks past.
const MAX_WRITES: usize = 64;
const MAX_JOIN_INSTRUCTIONS: usize = 256;

#[derive(Clone, Copy)]
enum Event {
    Write(Value),
    /// Whatever lies between this block and its dominator.
    Join,
}

#[derive(Clone, Copy)]
struct Available {
    access: Value,
    events: u32,
    reads: u32,
}

/// What has happened on the path through the dominator tree to the current instruction. Aliases are only asked about
/// when an address comes up again.
pub struct Memory {
    events: Vec<(Block, Event)>,
    available: FxHashMap<(Value, i64, Type), Available>,
    reads: u32,
}

impl Memory {
    pub fn with_capacity(accesses: usize) -> Memory {
        let available = FxHashMap::with_capacity_and_hasher(accesses, <_>::default());
        Memory { events: Vec::with_capacity(accesses), available, reads: 0 }
    }

    pub fn enter(&mut self, function: &Function, dominators: &Dominators, block: Block) {
        while self.events.pop_if(|event| !dominators.dominates(event.0, block)).is_some() {}
        if function[block].preds.len() > 1 {
            self.events.push((block, Event::Join));
        }
        self.reads += 1;
    }

    /// Takes note of an instruction that is not a plain load or store.
    pub fn pass(&mut self, function: &Function, context: &Context, block: Block, inst: Value) {
        self.reads += 1;
        if function.has_side_effects(context, inst) && function[inst].op != Op::Assume {
            self.events.push((block, Event::Write(inst)));
        }
    }

    fn record(&mut self, function: &Function, context: &Context, access: Value) -> Option<Available> {
        let entry = Available { access, events: self.events.len() as u32, reads: self.reads };
        self.available.insert(address_of(function, context, access), entry)
    }

    /// The value that a plain load is known to read.
    pub fn load(
        &mut self,
        function: &Function,
        context: &Context,
        dominators: &Dominators,
        load: Value,
    ) -> Option<Value> {
        self.reads += 1;
        let earlier = self.record(function, context, load)?;
        let (source, block) = (function.resolve(earlier.access), function.block_of(load)?);
        let is_store = function[earlier.access].op == Op::Store;
        let source_block = function.block_of(earlier.access)?;
        if !dominators.dominates(source_block, block) {
            return None;
        }
        let location = Location::of(function, context, load)?;
        if !location.is_invariant && self.may_be_written(function, context, dominators, earlier.events, &location) {
            return None;
        }
        // The load goes, so it reads nothing. A count of events holds only in the blocks that its own block dominates.
        self.reads -= 1;
        let events = if source_block == block { self.events.len() as u32 } else { earlier.events };
        self.available.insert(address_of(function, context, load), Available { events, ..earlier });
        Some(if is_store { function.arg(source, 1) } else { source })
    }

    /// An earlier store that a plain store makes pointless.
    pub fn store(&mut self, function: &Function, context: &Context, block: Block, store: Value) -> Option<Value> {
        self.events.push((block, Event::Write(store)));
        let earlier = self.record(function, context, store)?;
        (function[earlier.access].op == Op::Store && earlier.reads == self.reads).then_some(earlier.access)
    }

    fn may_be_written(
        &self,
        function: &Function,
        context: &Context,
        dominators: &Dominators,
        since: u32,
        location: &Location,
    ) -> bool {
        let writes = |inst: Value| Effect::of(function, context, inst).may_write(location);
        let mut budget = MAX_JOIN_INSTRUCTIONS;
        let events = &self.events[since as usize..];
        events.len() > MAX_WRITES
            || events.iter().any(|&(block, event)| match event {
                Event::Write(inst) => writes(inst),
                Event::Join => any_before_join(function, dominators, block, &mut budget, writes),
            })
    }
}

fn address_of(function: &Function, context: &Context, access: Value) -> (Value, i64, Type) {
    let (base, offset) = function.split_constant_offset(context, function.arg(access, 0));
    (base, offset, accessed_type(function, access))
}

/// Whether an instruction on a path from a join's dominator to the join passes a test. True if there are too many.
fn any_before_join(
    function: &Function,
    dominators: &Dominators,
    join: Block,
    budget: &mut usize,
    test: impl Fn(Value) -> bool,
) -> bool {
    let mut seen: SmallVec<[Block; 16]> = dominators.parent(join).into_iter().collect();
    let mut work: SmallVec<[Block; 16]> = function[join].preds.iter().copied().take(*budget + 1).collect();
    while let Some(block) = work.pop() {
        if seen.contains(&block) {
            continue;
        }
        seen.push(block);
        for inst in function.insts(block) {
            if *budget < function[block].preds.len() + 1 || test(inst) {
                return true;
            }
            *budget -= 1;
        }
        work.extend_from_slice(&function[block].preds);
    }
    false
}

/// What a load of at most 64 bits reads from a constant variable.
pub fn read_constant(function: &mut Function, context: &Context, load: Value) -> Option<Value> {
    function.has_made(Op::Global).then_some(())?;
    let (base, offset) = function.split_constant_offset(context, function.arg(load, 0));
    let SymbolKind::Variable(variable) = &context.symbols[function.as_global(base)?].kind else { return None };
    let (types, ty) = (&context.types, function[load].ty);
    let data = variable.initializer.as_ref().filter(|_| variable.is_constant)?;
    let start = u64::try_from(offset).ok()?;
    let end = start + types.store_size(ty);
    let holds_address = data.addresses.iter().any(|address| address.offset < end && start < address.offset + 8);
    if types.bits(ty) > 64 || types.is_aggregate(ty) || end > types.alloc_size(variable.ty) || holds_address {
        return None;
    }
    let bytes = (start..end).rev().map(|index| data.bytes.get(index as usize).copied().unwrap_or(0));
    let bits = bytes.fold(0, |bits, byte| bits << 8 | u64::from(byte));
    Some(function.constant(ty, bits & low_mask(types.bits(ty))))
}
