//! The dependences between the instructions of a block.

use amdgpu_isa::{Implicit, Isa, Reg};

use super::memory::MemoryOrder;
use crate::liveness::{Listing, NONE, Node, Traits};
use crate::mir::{Function, Inst, Kind, Operand};

/// What the graph adds to a node.
#[derive(Clone, Copy, Default)]
pub(super) struct Vertex {
    /// Its part of [`Graph::edges`], which lead to it.
    pub edges: (u32, u32),
    pub successors: u32,
    /// While a block is scheduled: the successors that are not placed yet, the clock from which it can be placed
    /// without making one of them stall, and its position in the order that is being improved.
    pub waiting: u32,
    pub due: u32,
    pub position: u32,
    /// Nothing crosses it.
    pub is_pinned: bool,
}

/// Twice the earlier node, and one more if the later waits for its result.
#[derive(Clone, Copy)]
pub(super) struct Edge(u32);

impl Edge {
    #[inline]
    pub fn earlier(self) -> u32 {
        self.0 / 2
    }

    #[inline]
    pub fn is_data(self) -> bool {
        self.0 % 2 == 1
    }
}

#[derive(Default)]
pub(super) struct Graph {
    /// For each node of the blocks that have been added.
    pub vertices: Vec<Vertex>,
    pub edges: Vec<Edge>,
    /// While a block is added: its first node, the current one, and the last whose result that waits for.
    first: u32,
    node: u32,
    last_followed: u32,
}

impl Graph {
    #[inline]
    fn precedes(&self, node: u32) -> bool {
        node.wrapping_sub(self.first) < self.node - self.first
    }

    /// Makes the current node wait for the result of another, if that is an earlier one of its block.
    #[inline]
    fn await_result(&mut self, from: u32) {
        if self.precedes(from) & (from != self.last_followed) {
            self.last_followed = from;
            self.edges.push(Edge(2 * from + 1));
            self.vertices[from as usize].successors += 1;
        }
    }

    #[inline(never)]
    fn follow(&mut self, from: u32) {
        if self.precedes(from) {
            self.edges.push(Edge(2 * from));
            self.vertices[from as usize].successors += 1;
        }
    }
}

/// Nodes in it are stale if they are from another block.
#[derive(Clone, Copy)]
struct CellState {
    writer: u32,
    /// An index into `tracked`, if a write may have to wait for its readers, or its write for those of a phi.
    tracked: u32,
}

#[derive(Clone, Copy)]
struct Tracked {
    /// The list of what read the cell since it was written.
    readers: u32,
    /// For the cell that predecessors write for a phi, where the phi is in `tracked`. For a cell that a phi gets next
    /// time round its loop, the same of that phi.
    phi: u32,
}

struct PhysicalState {
    reg: Reg,
    writer: u32,
    readers: u32,
}

/// Writes that nothing reads may go in any order, between the uses of one live value and the def of the next.
struct SccState {
    writer: u32,
    /// Readers are in a chain, so that a write has only the last to follow.
    reader: u32,
    clobberers: u32,
}

const NO_SCC: SccState = SccState { writer: NONE, reader: NONE, clobberers: NONE };

pub(super) struct GraphBuilder<'a> {
    function: &'a Function,
    listing: &'a Listing,
    isa: &'a Isa,
    pub graph: Graph,
    states: Vec<CellState>,
    tracked: Vec<Tracked>,
    /// The dwords that have been named since the last pinned instruction.
    physical: Vec<PhysicalState>,
    /// Links of lists: a node, and the next link.
    links: Vec<(u32, u32)>,
    memory: MemoryOrder<'a>,
    scc: SccState,
}

impl<'a> GraphBuilder<'a> {
    pub fn new(function: &'a Function, listing: &'a Listing, isa: &'a Isa) -> Self {
        let count = listing.nodes.len();
        let graph = Graph {
            vertices: vec![Vertex::default(); count],
            edges: Vec::with_capacity(3 * count),
            ..Graph::default()
        };
        let mut count = 0;
        let state = |defs: u8| {
            count += u32::from(defs > 1);
            CellState { writer: NONE, tracked: if defs > 1 { count - 1 } else { NONE } }
        };
        let states = listing.facts.iter().map(|it| it.defs).map(state).collect();
        let mut tracked = Vec::with_capacity(3 * count as usize);
        tracked.resize(count as usize, Tracked { readers: NONE, phi: NONE });
        let (physical, links, memory) = (Vec::new(), Vec::with_capacity(64), MemoryOrder::default());
        let mut builder =
            GraphBuilder { function, listing, isa, graph, states, tracked, physical, links, memory, scc: NO_SCC };
        for (index, _) in function.blocks.iter().enumerate().filter(|(_, block)| block.loop_depth > 0) {
            for node in listing.nodes_of(index).iter().take_while(|node| node.has(Traits::COPY)) {
                for (to, from) in listing.copied_cells(node).filter(|&(_, from)| listing.has_many_defs(from)) {
                    builder.track(to);
                    builder.track(from).phi = builder.states[to].tracked;
                }
            }
        }
        builder
    }

    #[inline(never)]
    fn track(&mut self, cell: usize) -> &mut Tracked {
        let index = &mut self.states[cell].tracked;
        if *index == NONE {
            *index = self.tracked.len() as u32;
            self.tracked.push(Tracked { readers: NONE, phi: NONE });
        }
        &mut self.tracked[*index as usize]
    }

    pub fn add_block(&mut self, index: usize) {
        let (listing, block) = (self.listing, &self.function.blocks[index]);
        let (nodes, range) = (listing.nodes_of(index), listing.blocks[index].nodes.clone());
        let is_shared = |cells: &[u32]| cells.iter().any(|&cell| listing.has_many_defs(cell as usize));
        self.graph.first = range.start as u32;
        self.forget_order();
        if block.loop_depth > 0 {
            self.note_next_values(nodes);
        }
        // Copies for phis, arguments and results stay together, as one parallel copy.
        let mut is_pinned = true;
        for ((id, node), inst) in (range.start as u32..).zip(nodes).zip(&block.insts) {
            let arrives =
                || node.has(Traits::COPY) && (node.has(Traits::READS_PHYSICAL) || is_shared(listing.reads(node)));
            is_pinned = node.has(Traits::BOUNDARY) || is_pinned && arrives();
            self.add_node(id, node, inst, is_pinned);
        }
        let mut precedes_pinned = true;
        for (node, vertex) in nodes.iter().zip(&mut self.graph.vertices[range]).rev() {
            if precedes_pinned && node.has(Traits::COPY | Traits::UNDEF) {
                vertex.is_pinned |= node.has(Traits::WRITES_PHYSICAL) || is_shared(listing.writes(node));
            }
            precedes_pinned = vertex.is_pinned;
        }
    }

    /// A phi and its next value can be one register only if the phi is not read once that value is made.
    fn note_next_values(&mut self, nodes: &[Node]) {
        for node in nodes.iter().rev().filter(|node| node.has(Traits::COPY)) {
            for (to, from) in self.listing.copied_cells(node) {
                let phi = self.tracked.get(self.states[to].tracked as usize).map_or(NONE, |to| to.phi);
                if phi != NONE && self.listing.facts[from].defs == 1 {
                    self.track(from).phi = phi;
                }
            }
        }
    }

    fn forget_order(&mut self) {
        self.physical.clear();
        self.memory.clear();
        self.scc = NO_SCC;
    }

    #[inline]
    fn add_node(&mut self, id: u32, node: &Node, inst: &Inst, is_pinned: bool) {
        let first_edge = self.graph.edges.len() as u32;
        (self.graph.node, self.graph.last_followed) = (id, NONE);
        for &cell in self.listing.reads(node) {
            let state = self.states[cell as usize];
            self.graph.await_result(state.writer);
            if state.tracked != NONE {
                self.tracked[state.tracked as usize].readers = self.link(self.tracked[state.tracked as usize].readers);
            }
        }
        if is_pinned {
            self.forget_order();
        } else if node.has(Traits::READS_SCC | Traits::WRITES_SCC | Traits::MEMORY | Traits::FIXED) {
            self.order_effects(node, inst);
        }
        for &cell in self.listing.writes(node) {
            if self.states[cell as usize].tracked != NONE {
                self.order_write(cell as usize);
            }
            self.states[cell as usize].writer = id;
        }
        let edges = (first_edge, self.graph.edges.len() as u32);
        let vertex = &mut self.graph.vertices[id as usize];
        (vertex.edges, vertex.is_pinned) = (edges, is_pinned);
    }

    #[inline(never)]
    fn order_write(&mut self, cell: usize) {
        let CellState { writer, tracked } = self.states[cell];
        let Tracked { readers, phi } = self.tracked[tracked as usize];
        if self.listing.has_many_defs(cell) {
            self.graph.follow(writer);
            self.follow_all(readers);
            self.tracked[tracked as usize].readers = NONE;
        } else if let Some(phi) = self.tracked.get(phi as usize) {
            self.follow_all(phi.readers);
        }
    }

    #[inline(never)]
    fn order_effects(&mut self, node: &Node, inst: &Inst) {
        let id = self.graph.node;
        if node.has(Traits::READS_SCC) {
            self.graph.await_result(self.scc.writer);
            self.graph.follow(std::mem::replace(&mut self.scc.reader, id));
        }
        if node.has(Traits::WRITES_SCC) {
            self.graph.follow(self.scc.reader);
            if node.has(Traits::FEEDS_SCC) {
                self.graph.follow(self.scc.writer);
                self.follow_all(self.scc.clobberers);
                self.scc = SccState { writer: id, ..NO_SCC };
            } else {
                self.scc.clobberers = self.link(self.scc.clobberers);
            }
        }
        if node.has(Traits::MEMORY) {
            let follow = &mut |from| self.graph.follow(from);
            match inst.kind {
                Kind::Real(opcode) => {
                    let place = inst.memory.expand().map(|id| &self.function.memory[id]);
                    self.memory.add_instruction(id, self.isa.info(opcode), place, follow);
                }
                _ => self.memory.add_barrier(id, follow),
            }
        }
        if node.has(Traits::FIXED) {
            self.order_physical(inst);
        }
    }

    #[inline(never)]
    fn order_physical(&mut self, inst: &Inst) {
        let info = inst.opcode().map(|opcode| self.isa.info(opcode));
        let implicit = info.map_or([Implicit::empty(); 2], |info| [info.reads, info.writes]);
        for (writes, operands, implicit) in [(false, inst.uses(), implicit[0]), (true, inst.defs(), implicit[1])] {
            for &operand in operands {
                if let Operand::Physical(reg) = operand {
                    self.access_physical(reg, writes);
                }
            }
            for (flag, reg) in [(Implicit::VCC, self.isa.vcc()), (Implicit::M0, Reg::sgpr(Reg::M0, 1))] {
                if implicit.contains(flag) {
                    self.access_physical(reg, writes);
                }
            }
        }
    }

    /// Puts the current node in front of a list.
    fn link(&mut self, next: u32) -> u32 {
        self.links.push((self.graph.node, next));
        self.links.len() as u32 - 1
    }

    fn follow_all(&mut self, mut link: u32) {
        let block = self.graph.first..=self.graph.node;
        while let Some(&(node, next)) = self.links.get(link as usize).filter(|it| block.contains(&it.0)) {
            self.graph.follow(node);
            link = next;
        }
    }

    #[inline(never)]
    fn access_physical(&mut self, whole: Reg, writes: bool) {
        for reg in (0..whole.dwords).map(|dword| whole.part(dword, 1)) {
            let index = self.physical.iter().position(|it| it.reg == reg).unwrap_or_else(|| {
                self.physical.push(PhysicalState { reg, writer: NONE, readers: NONE });
                self.physical.len() - 1
            });
            let PhysicalState { writer, readers, .. } = self.physical[index];
            if writes {
                self.graph.follow(writer);
                self.follow_all(readers);
                self.physical[index] = PhysicalState { reg, writer: self.graph.node, readers: NONE };
            } else {
                self.graph.await_result(writer);
                self.physical[index].readers = self.link(readers);
            }
        }
    }
}
