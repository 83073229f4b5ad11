//! Which values are the same in all the active lanes of a wave.
//!
//! One sweep over the blocks in [`CompactOrder`], which goes round a loop again while that teaches it something. A
//! divergent branch opens a region, which lasts until no edge from inside it reaches further. Lanes may come to a block
//! from different sides if a region that opened at or after its dominator is still open. A loop is divergent if a
//! region that opened in it outlasts it: then its values differ between lanes once they have left.

use std::ops::Range;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::{
    AddressSpace, AsmId, Block, CompactOrder, Context, Divergence, Dominators, Function, Loop, Loops, Op,
    ParameterFlags, Type, Value, tabulated,
};

pub struct Uniformity {
    is_divergent: Vec<bool>,
    has_divergent_branch: Vec<bool>,
    is_divergent_loop: Vec<bool>,
    /// For each block, the positions of the innermost divergent loop around it. Empty if no loop is divergent.
    scopes: Vec<Range<u32>>,
    order: CompactOrder,
}

/// Positions, with room between blocks for the ends of the loops that close there, inner ones first.
type Point = u64;

fn start_of(position: u32) -> Point {
    Point::from(position) << 32
}

struct Region {
    opened_at: u32,
    reach: Point,
}

struct Sweep<'a> {
    function: &'a Function,
    context: &'a Context,
    dominators: &'a Dominators,
    loops: &'a Loops,
    result: Uniformity,
    regions: Vec<Region>,
    /// For each loop, the furthest that an edge from inside it reaches.
    reaches: Vec<Point>,
}

impl Uniformity {
    pub fn of(function: &Function, context: &Context) -> Uniformity {
        let flow = function.control_flow();
        Uniformity::new(function, context, &flow.dominators, &flow.loops)
    }

    pub fn new(function: &Function, context: &Context, dominators: &Dominators, loops: &Loops) -> Uniformity {
        let result = Uniformity {
            is_divergent: vec![false; function.value_count()],
            has_divergent_branch: vec![false; function.block_count()],
            is_divergent_loop: vec![false; loops.len()],
            scopes: Vec::new(),
            order: CompactOrder::new(function, dominators, loops),
        };
        let mut sweep =
            Sweep { function, context, dominators, loops, result, regions: Vec::new(), reaches: vec![0; loops.len()] };
        if !function.is_kernel() {
            for value in function.values_with(Op::Param) {
                let flags = function.params[function[value].imm as usize].flags;
                sweep.result.is_divergent[value.index()] = !flags.contains(ParameterFlags::IN_REGISTER);
            }
        }
        if loops.is_reducible {
            sweep.run()
        } else {
            sweep.assume_the_worst()
        }
        sweep.result
    }

    /// Where it is defined. A value newer than the analysis counts as divergent.
    #[inline]
    pub fn is_uniform(&self, value: Value) -> bool {
        self.is_divergent.get(value.index()) == Some(&false)
    }

    /// As an operand in `block`, which may lie outside a loop that lanes left at different times.
    #[inline]
    pub fn is_uniform_at(&self, function: &Function, value: Value, block: Block) -> bool {
        function[value].op.is_constant()
            || self.is_uniform(value) && !self.leaves_divergent_loop(function, value, block)
    }

    #[inline]
    pub fn leaves_divergent_loop(&self, function: &Function, value: Value, user: Block) -> bool {
        let scope = || self.scopes.get(function.block_of(value)?.index());
        !self.scopes.is_empty() && scope().is_some_and(|scope| !scope.contains(&self.order.position(user)))
    }

    #[inline]
    pub fn has_divergent_branch(&self, block: Block) -> bool {
        self.has_divergent_branch[block.index()]
    }

    /// Whether lanes may leave it at different times.
    pub fn is_divergent_loop(&self, id: Loop) -> bool {
        self.is_divergent_loop[id.index()]
    }

    pub fn has_divergent_loops(&self) -> bool {
        !self.scopes.is_empty()
    }

    pub fn order(&self) -> &CompactOrder {
        &self.order
    }

    /// Takes note of a value made after the analysis.
    pub fn record(&mut self, value: Value, is_uniform: bool) {
        if self.is_divergent.len() <= value.index() {
            self.is_divergent.resize(value.index() + 1, true);
        }
        self.is_divergent[value.index()] = !is_uniform;
    }
}

/// How many values are looked at for an answer that spares the analysis.
const MAX_GLANCES: usize = 48;

/// Quick answers from a value's operands alone. Where they are false, only [`Uniformity`] can tell.
impl Function {
    fn divergence(&self, context: &Context, value: Value) -> Option<Divergence> {
        match self.intrinsic(value) {
            Some(id) => Some(context.intrinsics[id].divergence),
            None => self[value].op.is_arithmetic().then_some(Divergence::Operands),
        }
    }

    pub fn is_plainly_divergent(&self, context: &Context, value: Value) -> bool {
        let mut work = SmallVec::<[Value; 16]>::from_elem(value, 1);
        for _ in 0..MAX_GLANCES {
            let Some(value) = work.pop() else { break };
            match self.divergence(context, value) {
                Some(Divergence::Divergent) => return true,
                Some(Divergence::Operands) => work.extend(self.args(value).filter(|&arg| self.block_of(arg).is_some())),
                _ => {}
            }
        }
        false
    }

    /// Wherever it is used.
    pub fn is_plainly_uniform(&self, context: &Context, loops: &Loops, value: Value) -> bool {
        let mut work = SmallVec::<[Value; 16]>::from_elem(value, 1);
        for _ in 0..MAX_GLANCES {
            let Some(value) = work.pop() else { return loops.is_reducible };
            let is_in_loop = self.block_of(value).is_some_and(|block| loops.innermost(block).is_some());
            match (self[value].op, self.divergence(context, value)) {
                _ if is_in_loop => break,
                (Op::Param, _) if self.is_kernel() => {}
                (Op::Const | Op::Undef, _) | (_, Some(Divergence::Uniform)) => {}
                (Op::Load, _) if self[self.arg(value, 0)].ty == Type::CONSTANT_PTR => work.push(self.arg(value, 0)),
                (_, Some(Divergence::Operands)) => {
                    work.extend(self.args(value).filter(|&arg| self[arg].op != Op::Const))
                }
                _ => break,
            }
        }
        false
    }
}

impl Sweep<'_> {
    fn run(&mut self) {
        let mut position = 0;
        while let Some(&block) = self.result.order.blocks.get(position as usize) {
            self.visit(block, position);
            position += 1;
            for id in self.loops.enclosing(block) {
                let span = self.result.order.span(self.loops, id);
                if span.end != position {
                    break;
                }
                if self.close_loop(id, &span) {
                    self.regions.truncate(self.regions.partition_point(|region| region.opened_at < span.start));
                    position = span.start;
                    break;
                }
            }
        }
    }

    /// With a cycle that has several entries, only the entry block is analysed.
    fn assume_the_worst(&mut self) {
        self.result.scopes = vec![0..0; self.function.block_count()];
        self.result.scopes[0] = 0..u32::MAX;
        self.result.is_divergent_loop.fill(true);
        for &block in self.dominators.order() {
            let position = self.result.order.position(block);
            if position != 0 {
                self.result.scopes[block.index()] = position..position + 1;
            }
            self.mark_values(block, true);
        }
    }

    fn end_of(&self, id: Loop) -> Point {
        start_of(self.result.order.span(self.loops, id).end) - Point::from(self.loops[id].depth)
    }

    /// Where the lanes that take an edge next meet others.
    fn reach_of(&self, from: u32, to: Block) -> Point {
        let position = self.result.order.position(to);
        self.loops.headed_by(to).filter(|_| position <= from).map_or(start_of(position), |id| self.end_of(id))
    }

    fn is_open_since(&self, position: u32) -> bool {
        self.regions.last().is_some_and(|region| region.opened_at >= position)
    }

    fn close_regions(&mut self, point: Point) {
        while self.regions.pop_if(|region| region.reach <= point).is_some() {}
    }

    fn visit(&mut self, block: Block, position: u32) {
        let entries =
            self.function[block].preds.len() - self.loops.headed_by(block).map_or(0, |id| self.loops[id].latches.len());
        let dominator = self.dominators.parent(block).map_or(0, |parent| self.result.order.position(parent));
        self.mark_values(block, entries > 1 && self.is_open_since(dominator));
        self.close_regions(start_of(position));
        let reach = self.function[block].succs.iter().map(|&succ| self.reach_of(position, succ)).max().unwrap_or(0);
        self.extend_reach(self.loops.innermost(block), reach);
        if self.result.has_divergent_branch(block) {
            self.regions.push(Region { opened_at: position, reach });
        } else if let Some(region) = self.regions.last_mut() {
            region.reach = region.reach.max(reach);
        }
    }

    fn extend_reach(&mut self, id: Option<Loop>, reach: Point) {
        if let Some(id) = id {
            self.reaches[id.index()] = self.reaches[id.index()].max(reach);
        }
    }

    /// Gives its span to the blocks of a divergent loop, but for those of divergent loops inside it.
    fn set_scope(&mut self, span: &Range<u32>) {
        self.result.scopes.resize(self.function.block_count(), 0..u32::MAX);
        let mut position = span.start;
        while position < span.end {
            let scope = &mut self.result.scopes[self.result.order.blocks[position as usize].index()];
            if scope.start > span.start {
                position = scope.end;
            } else {
                (*scope, position) = (span.clone(), position + 1);
            }
        }
    }

    fn mark_values(&mut self, block: Block, is_divergent_join: bool) {
        let (function, mut cursor) = (self.function, self.function.first(block));
        while let Some(value) = cursor {
            let (op, is_divergent) = (function[value].op, &self.result.is_divergent[..]);
            cursor = function.next(value);
            if is_divergent[value.index()] {
                continue;
            }
            let mut diverges = function.any_arg(value, |arg| is_divergent[arg.index()]);
            if self.result.has_divergent_loops() && !diverges {
                diverges = self.has_temporal_operand(value, block);
            }
            let is_special = tabulated!(op, |op| {
                matches!(op, Op::Phi | Op::Load | Op::Intrinsic | Op::InlineAsm)
                    || matches!(op, Op::AtomicRmw | Op::CmpXchg | Op::Call | Op::LaneCopy)
            });
            if is_special {
                diverges = self.own_divergence(value, is_divergent_join).unwrap_or(diverges);
            }
            self.result.is_divergent[value.index()] = diverges;
        }
        let terminator = self.function.terminator(block);
        self.result.has_divergent_branch[block.index()] =
            self.function[block].succs.len() > 1 && self.result.is_divergent[terminator.index()];
    }

    /// Returns whether the loop must be swept again.
    fn close_loop(&mut self, id: Loop, span: &Range<u32>) -> bool {
        let (function, data) = (self.function, &self.loops[id]);
        let latches_join = data.latches.len() > 1 && self.is_open_since(span.start);
        self.close_regions(self.end_of(id));
        self.extend_reach(data.parent, self.reaches[id.index()]);
        if self.is_open_since(span.start) {
            self.regions.push(Region { opened_at: span.end - 1, reach: self.reaches[id.index()] });
            if !std::mem::replace(&mut self.result.is_divergent_loop[id.index()], true) {
                self.set_scope(span);
            }
        }
        let mut changed = false;
        for phi in function.phis(data.header) {
            let has_divergent_operand = || {
                function.any_arg(phi, |arg| !self.result.is_uniform(arg)) || self.has_temporal_operand(phi, data.header)
            };
            if self.result.is_uniform(phi) && (latches_join || has_divergent_operand()) {
                self.result.is_divergent[phi.index()] = true;
                changed = true;
            }
        }
        changed
    }

    /// Whether a value diverges, if that does not depend on its operands.
    fn own_divergence(&self, value: Value, is_divergent_join: bool) -> Option<bool> {
        let (function, context) = (self.function, self.context);
        match function[value].op {
            Op::Phi => is_divergent_join.then_some(true),
            Op::Load => {
                let space = context.types.address_space(function[function.arg(value, 0)].ty);
                matches!(space, Some(AddressSpace::FLAT | AddressSpace::PRIVATE | AddressSpace::VGPR)).then_some(true)
            }
            Op::Intrinsic => match context.intrinsics[function.intrinsic(value)?].divergence {
                Divergence::Uniform => Some(false),
                Divergence::Divergent => Some(true),
                Divergence::Operands => None,
            },
            Op::InlineAsm => Some(self.has_vector_output(value)),
            _ => Some(true),
        }
    }

    fn has_vector_output(&self, asm: Value) -> bool {
        // A boolean is a lane mask, whichever register it is in.
        let (ty, types) = (self.function[asm].ty, &self.context.types);
        let mut members = (0..).map_while(|index| types.member(ty, index));
        let has_mask = ty == Type::I1 || types.is_aggregate(ty) && members.any(|(ty, _)| ty == Type::I1);
        let constraints = self.context.asms[AsmId::new(self.function[asm].imm as usize)].constraints.split(',');
        let mut outputs = constraints.filter_map(|constraint| constraint.strip_prefix('='));
        has_mask || outputs.any(|output| output.contains(['v', 'a', 'V', 'A']))
    }

    /// Whether an operand comes out of a loop that lanes leave at different times.
    fn has_temporal_operand(&self, value: Value, block: Block) -> bool {
        self.function.args(value).any(|arg| self.result.leaves_divergent_loop(self.function, arg, block))
    }
}
