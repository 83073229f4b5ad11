//! Turns a `switch` into a binary search that ends in short chains of tests.

use amdgpu_ir::{Block, Builder, IntPredicate, Op, Position, Value, ValueList};
use rustc_hash::FxHashMap;

/// Up to this many ranges are tested one after another.
const MAX_CHAIN: usize = 4;

/// Consecutive case values with one destination.
struct Range {
    first: Value,
    /// How many more there are.
    extent: u64,
    destination: Block,
}

struct Search {
    value: Value,
    default: Block,
    /// What the phis of each destination took from the switch.
    incoming: FxHashMap<Block, ValueList>,
}

pub fn expand(b: &mut Builder, switch: Value) {
    let block = b.function.block_of(switch).expect("the switch stands in a block");
    let (args, succs) = (b.function.arg_list(switch), std::mem::take(&mut b.function[block].succs));
    let mut search = Search { value: args[0], default: succs[0], incoming: FxHashMap::default() };
    for &succ in &succs {
        search.incoming.entry(succ).or_insert_with(|| {
            let values = b.function.phis(succ).map(|phi| b.function.incoming(phi, block)).collect();
            b.function.remove_pred(succ, block);
            values
        });
    }
    let mut cases: Vec<(Value, Block)> =
        args.into_iter().zip(succs).skip(1).filter(|case| case.1 != search.default).collect();
    cases.sort_by_key(|&(case, _)| b.function.as_constant(case));
    let mut ranges: Vec<Range> = Vec::new();
    for (case, destination) in cases {
        let follows =
            |last: &Range| Some(b.function.as_constant(case)? - b.function.as_constant(last.first)? == last.extent + 1);
        match ranges.last_mut() {
            Some(last) if last.destination == destination && follows(last) == Some(true) => last.extent += 1,
            _ => ranges.push(Range { first: case, extent: 0, destination }),
        }
    }
    b.function.erase(switch);
    // Constants past 64 bits are not sorted, and come first.
    if ranges.first().is_some_and(|range| b.function.as_constant(range.first).is_none()) {
        search.chain(b, block, &ranges);
    } else {
        search.bisect(b, block, &ranges);
    }
}

impl Search {
    fn bisect(&self, b: &mut Builder, block: Block, ranges: &[Range]) {
        if ranges.len() <= MAX_CHAIN {
            return self.chain(b, block, ranges);
        }
        let (low, high) = ranges.split_at(ranges.len() / 2);
        b.position = Position::End(block);
        let is_low = b.icmp(IntPredicate::Ult, self.value, high[0].first);
        let halves = [b.function.add_block(), b.function.add_block()];
        b.function.terminate(block, Op::CondBr, &[is_low], &halves, b.loc);
        self.bisect(b, halves[0], low);
        self.bisect(b, halves[1], high);
    }

    /// One branch for each destination.
    fn chain(&self, b: &mut Builder, mut block: Block, ranges: &[Range]) {
        let mut ranges: Vec<&Range> = ranges.iter().collect();
        ranges.sort_by_key(|range| range.destination);
        let mut groups: Vec<&[&Range]> = ranges.chunk_by(|a, b| a.destination == b.destination).collect();
        let mut otherwise = self.default;
        if b.function.first(otherwise).is_some_and(|first| b.function[first].op == Op::Unreachable) {
            otherwise = groups.pop().map_or(otherwise, |last| last[0].destination);
        }
        if groups.is_empty() {
            return self.branch(b, block, Op::Br, &[], &[otherwise]);
        }
        for (index, group) in groups.iter().enumerate() {
            b.position = Position::End(block);
            let tests: ValueList = group.iter().map(|range| self.contains(b, range)).collect();
            let is_taken = tests[1..].iter().fold(tests[0], |any, &test| b.binary(Op::Or, any, test));
            let next = if index + 1 == groups.len() { otherwise } else { b.function.add_block() };
            self.branch(b, block, Op::CondBr, &[is_taken], &[group[0].destination, next]);
            block = next;
        }
    }

    fn contains(&self, b: &mut Builder, range: &Range) -> Value {
        if range.extent == 0 {
            return b.icmp(IntPredicate::Eq, self.value, range.first);
        }
        let (offset, extent) =
            (b.binary(Op::Sub, self.value, range.first), b.int(b.ty(self.value), range.extent as i64));
        b.icmp(IntPredicate::Ule, offset, extent)
    }

    fn branch(&self, b: &mut Builder, block: Block, op: Op, args: &[Value], succs: &[Block]) {
        b.function.terminate(block, op, args, succs, b.loc);
        for &succ in succs {
            let phis: ValueList = b.function.phis(succ).collect();
            for (phi, &value) in phis.into_iter().zip(self.incoming.get(&succ).into_iter().flatten()) {
                b.function.push_arg(phi, value);
            }
        }
    }
}
