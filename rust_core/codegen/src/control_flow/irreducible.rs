//! Gives each cycle with several entries one header, which dispatches to them.

use amdgpu_ir::{Block, Builder, Context, EntityRef, Function, IntPredicate, Op, Type, Value, ValueList};

pub(super) fn make_reducible(function: &mut Function, context: &mut Context) {
    let mut search = Search::default();
    let mut regions = vec![function.reverse_postorder()];
    while let Some(region) = regions.pop() {
        for mut cycle in search.cycles(function, &region) {
            cycle.sort_unstable();
            let is_inside = |block: Block| cycle.binary_search(&block).is_ok();
            let is_entry = |block: &Block| !function[*block].preds.iter().all(|&pred| is_inside(pred));
            let entries: Vec<Block> = cycle.iter().copied().filter(is_entry).collect();
            if entries.len() > 1 {
                add_dispatcher(function, context, &entries, is_inside);
            }
            // No edge inside leads to an entry any more without passing the header.
            cycle.retain(|block| !entries.contains(block));
            regions.push(cycle);
        }
    }
}

fn add_dispatcher(
    function: &mut Function,
    context: &mut Context,
    entries: &[Block],
    is_inside: impl Fn(Block) -> bool,
) {
    let loc = function[function.terminator(entries[0])].loc;
    let header = function.add_block();
    let mut choices = ValueList::new();
    let mut moved: Vec<(Value, usize, ValueList)> = Vec::new();
    for (index, &entry) in entries.iter().enumerate() {
        let inner = function.gather_preds(entry, &is_inside);
        let outer = function.gather_preds(entry, |pred| pred != inner);
        for phi in function.phis(entry) {
            moved.push((phi, index, [inner, outer].map(|pred| function.incoming(phi, pred)).into_iter().collect()));
        }
        for pred in [inner, outer] {
            function.redirect_edge(pred, entry, header);
            choices.push(function.constant(Type::I32, index as u64));
        }
    }
    for (phi, index, operands) in moved {
        let mut args = vec![function.undef(function[phi].ty); choices.len()];
        args[2 * index..][..2].copy_from_slice(&operands);
        function.set_args(phi, &args);
        function.unlink(phi);
        function.append(header, phi);
    }
    let choice = function.create(Op::Phi, Type::I32, &choices, 0, loc);
    function.append(header, choice);
    let mut block = header;
    for (index, pair) in entries.windows(2).enumerate() {
        let mut builder = Builder::at_end(function, context, block, loc);
        let number = builder.i32(index as u32);
        let is_chosen = builder.icmp(IntPredicate::Eq, choice, number);
        let next = if index + 2 == entries.len() { pair[1] } else { function.add_block() };
        function.terminate(block, Op::CondBr, &[is_chosen], &[pair[0], next], loc);
        block = next;
    }
}

/// Tarjan's strongly connected components, with tables that are kept between searches.
#[derive(Default)]
struct Search {
    /// `OUTSIDE` for a block that is not in the region, or whose component is finished.
    number: Vec<u32>,
    lowest: Vec<u32>,
}

const OUTSIDE: u32 = u32::MAX;
const UNSEEN: u32 = 0;

impl Search {
    /// The components of `region` that have more than one block.
    fn cycles(&mut self, function: &Function, region: &[Block]) -> Vec<Vec<Block>> {
        self.number.resize(function.block_count(), OUTSIDE);
        self.lowest.resize(function.block_count(), OUTSIDE);
        region.iter().for_each(|block| self.number[block.index()] = UNSEEN);
        let (mut cycles, mut open, mut path, mut count) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for &root in region {
            if self.number[root.index()] == UNSEEN {
                path.push((root, 0, open.len()));
            }
            while let Some(&mut (block, ref mut edge, base)) = path.last_mut() {
                if self.number[block.index()] == UNSEEN {
                    count += 1;
                    (self.number[block.index()], self.lowest[block.index()]) = (count, count);
                    open.push(block);
                }
                match function[block].succs.get(*edge) {
                    Some(&succ) if self.number[succ.index()] == UNSEEN => path.push((succ, 0, open.len())),
                    Some(&succ) => {
                        *edge += 1;
                        if self.number[succ.index()] != OUTSIDE {
                            self.lowest[block.index()] = self.lowest[block.index()].min(self.lowest[succ.index()]);
                        }
                    }
                    None => {
                        path.pop();
                        if self.lowest[block.index()] == self.number[block.index()] {
                            let component = open.split_off(base);
                            component.iter().for_each(|member| self.number[member.index()] = OUTSIDE);
                            cycles.extend((component.len() > 1).then_some(component));
                        }
                    }
                }
            }
        }
        cycles
    }
}
