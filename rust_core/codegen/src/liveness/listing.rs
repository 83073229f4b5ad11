//! A function as flat lists of cells, made in one walk. Scheduling and allocation read this and not the instructions.

use std::ops::Range;

use amdgpu_isa::{Isa, RegClass};

use super::blocks::{BlockLiveness, Crossings};
use super::dead_code::remove_dead;
use super::{Cells, OpcodeProfile, Profile, Traits};
use crate::finalize::{Condition, Exit};
use crate::mir::{Function, Inst, Kind, Operand, read_ahead};

/// An instruction.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// Where its reads start in [`Listing::mentions`]. Its writes follow them.
    first: u32,
    reads: u16,
    writes: u16,
    pub profile: Profile,
}

impl Node {
    #[inline]
    pub fn has(&self, any: Traits) -> bool {
        self.profile.traits.intersects(any)
    }

    #[inline]
    pub(super) fn read_range(&self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.reads)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CellFacts {
    /// One more than the last node that named it, or zero.
    seen: u32,
    /// The node and the block of its last def.
    pub(super) def: u32,
    pub(super) block: u32,
    /// One more than its number among [`Crossings`], or zero.
    number: u32,
    /// How often it is read. The count sticks at its highest value.
    pub(super) reads: u16,
    /// None, one, or two for any more. A def that some path misses counts as two.
    pub defs: u8,
    pub is_vector: bool,
}

#[derive(Clone, Debug)]
pub struct ListedBlock {
    pub nodes: Range<usize>,
    pub mentions: Range<usize>,
    /// Those of any of its nodes.
    pub traits: Traits,
}

#[derive(Clone, Debug)]
pub struct Listing {
    pub cells: Cells,
    /// For each cell.
    pub facts: Vec<CellFacts>,
    /// Those of a block are in the order of its instructions.
    pub nodes: Vec<Node>,
    /// The cells that nodes read and write.
    pub mentions: Vec<u32>,
    pub blocks: Vec<ListedBlock>,
    pub liveness: BlockLiveness,
}

impl Listing {
    /// Removes dead copies from the function, and with `isa` all else that is dead.
    pub fn new(function: &mut Function, profiles: &[OpcodeProfile], isa: Option<&Isa>) -> Listing {
        let cells = Cells::new(function);
        let count: usize = function.blocks.iter().map(|block| block.insts.len()).sum();
        let mut listing = Listing {
            facts: vec![CellFacts::default(); cells.count()],
            nodes: Vec::with_capacity(count),
            mentions: Vec::with_capacity(2 * count + 3 * cells.count()),
            blocks: Vec::with_capacity(function.blocks.len()),
            liveness: BlockLiveness::default(),
            cells,
        };
        let mut crossings = Crossings::for_blocks(function.blocks.len());
        for (index, block) in function.blocks.iter().enumerate() {
            read_ahead(&function.blocks, index);
            listing.add_block(&block.insts, block.exit, function, profiles, &mut crossings);
        }
        remove_dead(&mut listing, function, isa);
        listing.liveness = BlockLiveness::new(function, crossings, &mut listing.facts);
        listing
    }

    /// Each cell once. But a copy to a virtual register reads one for each that it writes, which may be
    /// [`Cells::NOTHING`] or [`Cells::OUTSIDE`].
    #[inline]
    pub fn reads(&self, node: &Node) -> &[u32] {
        &self.mentions[node.read_range()]
    }

    #[inline]
    pub fn writes(&self, node: &Node) -> &[u32] {
        let start = node.read_range().end;
        &self.mentions[start..start + usize::from(node.writes)]
    }

    /// Each cell that a copy writes, with the one that it reads for it.
    #[inline]
    pub fn copied_cells(&self, node: &Node) -> impl Iterator<Item = (usize, usize)> {
        self.writes(node).iter().zip(self.reads(node)).map(|(&to, &from)| (to as usize, from as usize))
    }

    #[inline]
    pub fn nodes_of(&self, block: usize) -> &[Node] {
        &self.nodes[self.blocks[block].nodes.clone()]
    }

    /// Whether several instructions write the cell, as they do one that stands for a phi.
    #[inline]
    pub fn has_many_defs(&self, cell: usize) -> bool {
        self.facts[cell].defs > 1
    }

    #[inline]
    pub fn is_variable(&self, operand: Operand) -> bool {
        self.cells.of(operand).next().is_some_and(|cell| self.has_many_defs(cell))
    }

    fn add_block(
        &mut self,
        insts: &[Inst],
        exit: Exit,
        function: &Function,
        profiles: &[OpcodeProfile],
        crossings: &mut Crossings,
    ) {
        let Listing { cells, facts, nodes, mentions, blocks, .. } = self;
        let (block, first_node, first_mention) = (blocks.len() as u32, nodes.len(), mentions.len());
        let (facts, mut all_traits, mut scc_writer) = (&mut facts[..], Traits::empty(), usize::MAX);
        let is_vector = |reg| function.registers[reg].class != RegClass::Sgpr;
        for inst in insts {
            let (node, first) = (nodes.len() as u32, mentions.len());
            let (defs, uses) = inst.operands.split_at(inst.def_count.into());
            let mut profile = match inst.kind {
                Kind::Real(opcode) => {
                    let OpcodeProfile { mut profile, operands } = profiles[opcode.index()];
                    if defs.len() + uses.len() > operands.into() {
                        profile.traits |= Traits::CONSTRAINED;
                    }
                    profile
                }
                Kind::Copy | Kind::Concat => Profile { traits: Traits::COPY, issue: 0, latency: 0 },
                kind => Profile::of_pseudo(kind, function),
            };
            let is_copy = profile.traits.contains(Traits::COPY);
            for &operand in uses {
                let Operand::Virtual(part) = operand else {
                    if let Operand::Physical(reg) = operand {
                        profile.traits |= Traits::of_physical(reg, false);
                    }
                    if is_copy {
                        let dwords = if inst.kind == Kind::Copy { defs[0] } else { operand }.dwords();
                        let cell = if matches!(operand, Operand::Off) { Cells::NOTHING } else { Cells::OUTSIDE };
                        (0..dwords).for_each(|_| mentions.push(cell));
                    }
                    continue;
                };
                for cell in cells.of_part(part) {
                    let it = &mut facts[cell];
                    if it.seen <= first_node as u32 {
                        it.cross(cell, is_vector(part.reg), block, false, crossings);
                    }
                    if std::mem::replace(&mut it.seen, node + 1) != node + 1 || is_copy {
                        it.reads = it.reads.saturating_add(1);
                        mentions.push(cell as u32);
                    }
                }
            }
            let reads = mentions.len() - first;
            for &operand in defs {
                match operand {
                    Operand::Virtual(part) => {
                        let is_vector = is_vector(part.reg);
                        for cell in cells.of_part(part) {
                            let it = &mut facts[cell];
                            if it.seen != 0 {
                                it.cross(cell, is_vector, block, true, crossings);
                            }
                            *it = CellFacts {
                                seen: node + 1,
                                def: node,
                                block,
                                defs: it.defs.min(1) + 1,
                                is_vector,
                                ..*it
                            };
                            mentions.push(cell as u32);
                        }
                    }
                    Operand::Physical(reg) => profile.traits |= Traits::of_physical(reg, true),
                    Operand::Off | Operand::Const(_) => profile.traits.remove(Traits::LOAD),
                }
            }
            if profile.traits.contains(Traits::READS_SCC) {
                feed_scc(nodes, scc_writer);
            }
            scc_writer = if profile.traits.contains(Traits::WRITES_SCC) { nodes.len() } else { scc_writer };
            all_traits |= profile.traits;
            let writes = (mentions.len() - first - reads) as u16;
            nodes.push(Node { first: first as u32, reads: reads as u16, writes, profile });
        }
        if let Exit::Branch { condition: Condition::Scc0 | Condition::Scc1, .. } = exit {
            feed_scc(nodes, scc_writer);
        }
        let (nodes, mentions) = (first_node..nodes.len(), first_mention..mentions.len());
        blocks.push(ListedBlock { nodes, mentions, traits: all_traits });
    }
}

fn feed_scc(nodes: &mut [Node], writer: usize) {
    if let Some(writer) = nodes.get_mut(writer) {
        writer.profile.traits |= Traits::FEEDS_SCC;
    }
}

impl CellFacts {
    /// Notes a read that no def in its block precedes, or a def that is not the cell's first mention.
    #[inline(never)]
    fn cross(&mut self, cell: usize, is_vector: bool, block: u32, is_def: bool, crossings: &mut Crossings) {
        if self.number == 0 {
            self.number = crossings.add_cell(cell as u32, is_vector) + 1;
            if self.defs > 0 {
                crossings.add_mention(self.number - 1, self.block, true);
            }
        }
        crossings.add_mention(self.number - 1, block, is_def);
    }
}
