//! The dependences between the instructions of each block, and the values that they read and write.

use std::ops::Range;

use amdgpu_isa::{Flags, Implicit, Isa, Reg, RegClass, Unit};

use super::memory::MemoryOrder;
use crate::finalize::{Condition, Exit};
use crate::liveness::{BlockLiveness, Cells, copied_pieces, graph_of, is_copy};
use crate::mir::{Block, Function, Inst, Kind, Operand};

const NONE: u32 = u32::MAX;
const SCC: Operand = Operand::Physical(Reg::sgpr(Reg::SCC, 1));
/// The bit of `llvm.amdgcn.sched.barrier` that lets all arithmetic cross.
const ARITHMETIC_CROSSES: u32 = 1;

/// Scalar and vector dwords.
pub(super) type Pressure = [i32; 2];

/// An instruction. Its lists end where those of the next one start.
#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    edges: u32,
    reads: u32,
    /// The values that it makes.
    writes: (u32, u32),
    pub successors: u32,
    pub issue: u16,
    pub latency: u16,
    /// Its result comes from memory.
    pub is_load: bool,
    /// Nothing crosses it.
    pub is_pinned: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub from: u32,
    /// The later instruction waits for a result of the earlier one.
    pub is_data: bool,
}

/// What one instruction writes to one cell, or what the cell holds when the block starts.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub graph: u8,
    pub is_live_out: bool,
    writer: u32,
    last_reader: u32,
}

pub(super) struct Region {
    pub nodes: Range<u32>,
    pub values: Range<u32>,
    pub exit_pressure: Pressure,
}

#[derive(Default)]
pub(super) struct Graph {
    /// All instructions in layout order, and one more that only ends the lists.
    pub nodes: Vec<Node>,
    pub values: Vec<Value>,
    /// For each block.
    pub regions: Vec<Region>,
    edges: Vec<Edge>,
    reads: Vec<u32>,
}

impl Graph {
    pub fn new(function: &Function, isa: &Isa) -> Graph {
        let cells = Cells::new(function);
        let liveness = BlockLiveness::new(function, &cells);
        let count = function.blocks.iter().map(|block| block.insts.len()).sum::<usize>() + 1;
        let graph = Graph {
            nodes: Vec::with_capacity(count),
            values: Vec::with_capacity(cells.count() * 5 / 4),
            regions: Vec::with_capacity(function.blocks.len()),
            edges: Vec::with_capacity(2 * count),
            reads: Vec::with_capacity(3 * count),
        };
        let states = vec![CellState { value: NONE, readers: NONE, phi: NONE, replaces: NONE }; cells.count()];
        let (physical, readers, memory, scc, needs_scc) = Default::default();
        let mut builder = Builder {
            function,
            isa,
            cells,
            liveness,
            graph,
            states,
            physical,
            readers,
            memory,
            scc,
            needs_scc,
            first: (0, 0),
            exposed: [0; 2],
        };
        function.blocks.iter().enumerate().for_each(|(index, block)| builder.add_block(index, block));
        builder.start_node();
        builder.graph
    }

    #[inline]
    pub fn edges(&self, node: u32) -> &[Edge] {
        &self.edges[self.nodes[node as usize].edges as usize..self.nodes[node as usize + 1].edges as usize]
    }

    /// Each value once.
    #[inline]
    pub fn reads(&self, node: u32) -> &[u32] {
        &self.reads[self.nodes[node as usize].reads as usize..self.nodes[node as usize + 1].reads as usize]
    }

    #[inline]
    pub fn writes(&self, node: u32) -> Range<usize> {
        let (start, end) = self.nodes[node as usize].writes;
        start as usize..end as usize
    }
}

#[derive(Clone, Copy)]
struct CellState {
    /// Stale if it is from before the block.
    value: u32,
    /// The list of what read it since it was written. Kept only where a later write has to wait for them.
    readers: u32,
    /// For the cell that predecessors write for a phi, that of the phi. For the cell of a phi, itself.
    phi: u32,
    /// The phi that gets this cell's value next time round its loop.
    replaces: u32,
}

struct PhysicalState {
    reg: Reg,
    writer: u32,
    readers: u32,
}

/// Writes that nothing reads may go in any order, between the uses of one live value and the def of the next.
#[derive(Default)]
struct SccState {
    writer: Option<u32>,
    readers: Vec<u32>,
    clobberers: Vec<u32>,
}

struct Builder<'a> {
    function: &'a Function,
    isa: &'a Isa,
    cells: Cells,
    liveness: BlockLiveness,
    graph: Graph,
    states: Vec<CellState>,
    /// The dwords that have been named since the last pinned instruction.
    physical: Vec<PhysicalState>,
    /// Links of lists: a node, and the next link.
    readers: Vec<(u32, u32)>,
    memory: MemoryOrder,
    scc: SccState,
    /// For each instruction of the block, whether SCC is live after it.
    needs_scc: Vec<bool>,
    /// The block's first node and first value.
    first: (u32, u32),
    /// The values that the block reads and does not make.
    exposed: Pressure,
}

impl Graph {
    /// Makes the last node follow another.
    #[inline]
    fn follow(&mut self, from: u32, is_data: bool) {
        let last = self.nodes.len() - 1;
        let is_repeat = self.edges.len() > self.nodes[last].edges as usize
            && self.edges.last().is_some_and(|edge| edge.from == from && edge.is_data >= is_data);
        if (from as usize) < last && !is_repeat {
            self.edges.push(Edge { from, is_data });
            self.nodes[from as usize].successors += 1;
        }
    }
}

impl Builder<'_> {
    fn start_node(&mut self) -> u32 {
        let graph = &mut self.graph;
        graph.nodes.push(Node { edges: graph.edges.len() as u32, reads: graph.reads.len() as u32, ..Node::default() });
        graph.nodes.len() as u32 - 1
    }

    /// Whether it reads SCC, and whether it writes it.
    #[inline]
    fn touches_scc(&self, inst: &Inst) -> (bool, bool) {
        match inst.kind {
            Kind::Real(opcode) => {
                let info = self.isa.info(opcode);
                (info.reads.contains(Implicit::SCC) || inst.uses().contains(&SCC), info.writes.contains(Implicit::SCC))
            }
            kind => (
                inst.uses().contains(&SCC),
                matches!(kind, Kind::Address { .. } | Kind::Assembly(_) | Kind::Call { .. }),
            ),
        }
    }

    fn add_block(&mut self, index: usize, block: &Block) {
        self.first = (self.graph.nodes.len() as u32, self.graph.values.len() as u32);
        self.exposed = [0; 2];
        self.forget_order();
        self.note_phis(block);
        let mut is_live = matches!(block.exit, Exit::Branch { condition: Condition::Scc0 | Condition::Scc1, .. });
        self.needs_scc.clear();
        for inst in block.insts.iter().rev() {
            self.needs_scc.push(is_live);
            let (reads, writes) = self.touches_scc(inst);
            is_live = reads || is_live && !writes;
        }
        // Copies for phis, arguments and results stay together, as one parallel copy.
        let mut follows_pinned = true;
        for inst in &block.insts {
            let is_movement = is_copy(inst) || inst.kind == Kind::Undef;
            let arrives = || inst.uses().iter().any(|&it| matches!(it, Operand::Physical(_)) || self.has_many_defs(it));
            follows_pinned = self.is_boundary(inst) || follows_pinned && is_movement && arrives();
            self.add_instruction(inst, follows_pinned);
        }
        let mut precedes_pinned = true;
        for (position, inst) in block.insts.iter().enumerate().rev() {
            let def = inst.defs().first().copied().filter(|_| is_copy(inst) || inst.kind == Kind::Undef);
            let leaves = precedes_pinned && def.is_some_and(|def| def.part().is_none() || self.has_many_defs(def));
            let node = &mut self.graph.nodes[self.first.0 as usize + position];
            node.is_pinned |= leaves;
            precedes_pinned = node.is_pinned;
        }

        let entry = self.liveness.entry_pressure[index];
        let mut exit_pressure = [0, 1].map(|graph| entry[graph] as i32 - self.exposed[graph]);
        for &cell in self.liveness.kept.of(index) {
            let value = &mut self.graph.values[self.states[cell as usize].value as usize];
            value.is_live_out = true;
            exit_pressure[usize::from(value.graph)] += 1;
        }
        let (nodes, values) =
            (self.first.0..self.graph.nodes.len() as u32, self.first.1..self.graph.values.len() as u32);
        self.graph.regions.push(Region { nodes, values, exit_pressure });
    }

    fn has_many_defs(&self, operand: Operand) -> bool {
        self.cells.of(operand).next().is_some_and(|cell| self.liveness.def_counts[cell] > 1)
    }

    /// A phi and its next value can be one register only if the phi is not read once that value is made.
    fn note_phis(&mut self, block: &Block) {
        if block.loop_depth == 0 {
            return;
        }
        let pieces = |inst| copied_pieces(inst).flat_map(|(to, from)| self.cells.of(to).zip(self.cells.of(from)));
        for (to, from) in block.insts.iter().take_while(|inst| is_copy(inst)).flat_map(pieces) {
            if self.liveness.def_counts[from] > 1 {
                (self.states[from].phi, self.states[to].phi) = (to as u32, to as u32);
            }
        }
        for (to, from) in block.insts.iter().rev().filter(|inst| is_copy(inst)).flat_map(pieces) {
            let state = self.states[to];
            self.states[from].replaces = if self.liveness.def_counts[to] > 1 { state.phi } else { state.replaces };
        }
    }

    fn is_boundary(&self, inst: &Inst) -> bool {
        let is_global_state = |def: &Operand| matches!(def, Operand::Physical(reg) if reg.is_scalar() && reg.index >= Reg::TTMP0 && reg.index != Reg::M0);
        inst.defs().iter().any(is_global_state)
            || match inst.kind {
                Kind::Real(opcode) => {
                    let info = self.isa.info(opcode);
                    info.writes.intersects(Implicit::EXEC | Implicit::MODE)
                        || !info.unit.is_memory()
                            && (info.flags.contains(Flags::SIDE_EFFECTS) || info.unit == Unit::Control)
                }
                Kind::Assembly(index) => {
                    let assembly = &self.function.assemblies[index as usize];
                    assembly.has_effects || !assembly.clobbers.is_empty()
                }
                Kind::ScheduleBarrier(mask) => mask & ARITHMETIC_CROSSES == 0,
                kind => matches!(kind, Kind::Call { .. } | Kind::Inputs | Kind::Results),
            }
    }

    fn forget_order(&mut self) {
        self.physical.clear();
        self.memory.clear();
        self.scc.writer = None;
        self.scc.readers.clear();
        self.scc.clobberers.clear();
    }

    fn add_instruction(&mut self, inst: &Inst, is_pinned: bool) {
        let node = self.start_node();
        let needs_scc = self.needs_scc.pop().unwrap_or(false);
        for &operand in inst.uses() {
            self.read(operand, node, is_pinned);
        }
        if is_pinned {
            self.forget_order();
        } else {
            self.order_scc(inst, node, needs_scc);
            self.order_effects(inst, node);
        }
        let first_write = self.graph.values.len() as u32;
        for &operand in inst.defs() {
            self.write(operand, node, is_pinned);
        }
        let (issue, latency, is_load) = match inst.kind {
            Kind::Real(opcode) => {
                let info = self.isa.info(opcode);
                let is_load = info.unit.is_memory() && inst.defs().iter().any(|def| def.is_register());
                // Memory is often slower than its row says, and starting early costs only registers.
                (info.issue, if is_load { info.latency + info.latency / 2 } else { info.latency }, is_load)
            }
            Kind::Copy | Kind::Concat | Kind::Undef => (0, 0, false),
            _ => (1, 1, false),
        };
        let (writes, it) = ((first_write, self.graph.values.len() as u32), &mut self.graph.nodes[node as usize]);
        *it = Node { writes, issue, latency, is_load, is_pinned, ..*it };
    }

    fn order_effects(&mut self, inst: &Inst, node: u32) {
        let graph = &mut self.graph;
        match inst.kind {
            Kind::Real(opcode) => {
                let info = self.isa.info(opcode);
                if info.unit.is_memory() {
                    let place = inst.memory.map(|id| self.function.memory[id]);
                    self.memory.add_instruction(node, info, place, &mut |from| graph.follow(from, false));
                }
                if (info.reads | info.writes).intersects(Implicit::VCC | Implicit::M0) {
                    for (flag, reg) in [(Implicit::VCC, self.isa.vcc()), (Implicit::M0, Reg::sgpr(Reg::M0, 1))] {
                        if (info.reads | info.writes).contains(flag) {
                            self.access_physical(reg, node, info.writes.contains(flag));
                        }
                    }
                }
            }
            Kind::Fence { .. }
            | Kind::Barrier
            | Kind::AsyncMark
            | Kind::WaitAsyncMark(_)
            | Kind::ScheduleBarrier(_) => {
                self.memory.add_barrier(node, &mut |from| graph.follow(from, false));
            }
            _ => {}
        }
    }

    fn order_scc(&mut self, inst: &Inst, node: u32, is_needed: bool) {
        let (reads, writes) = self.touches_scc(inst);
        let (scc, graph) = (&mut self.scc, &mut self.graph);
        if reads {
            scc.writer.into_iter().for_each(|writer| graph.follow(writer, true));
            // In a chain, so that a write has only the last to follow.
            scc.readers.drain(..).for_each(|reader| graph.follow(reader, false));
            scc.readers.push(node);
        }
        if writes {
            scc.readers.iter().for_each(|&reader| graph.follow(reader, false));
            if is_needed {
                scc.clobberers.drain(..).for_each(|clobberer| graph.follow(clobberer, false));
                scc.readers.clear();
                scc.writer = Some(node);
            } else {
                scc.clobberers.push(node);
            }
        }
    }

    fn link(&mut self, node: u32, next: u32) -> u32 {
        self.readers.push((node, next));
        self.readers.len() as u32 - 1
    }

    fn follow_readers(&mut self, mut link: u32) {
        while let Some(&(reader, next)) = self.readers.get(link as usize).filter(|it| it.0 >= self.first.0) {
            self.graph.follow(reader, false);
            link = next;
        }
    }

    fn access_physical(&mut self, whole: Reg, node: u32, writes: bool) {
        for reg in (0..whole.dwords).map(|dword| whole.part(dword, 1)) {
            let index = self.physical.iter().position(|it| it.reg == reg).unwrap_or_else(|| {
                self.physical.push(PhysicalState { reg, writer: NONE, readers: NONE });
                self.physical.len() - 1
            });
            let PhysicalState { writer, readers, .. } = self.physical[index];
            self.graph.follow(writer, !writes);
            if writes {
                self.follow_readers(readers);
                self.physical[index] = PhysicalState { reg, writer: node, readers: NONE };
            } else {
                self.physical[index].readers = self.link(node, readers);
            }
        }
    }

    #[inline]
    fn value_of(&self, cell: usize) -> Option<u32> {
        Some(self.states[cell].value).filter(|&value| value != NONE && value >= self.first.1)
    }

    #[inline]
    fn add_value(&mut self, cell: usize, class: RegClass, writer: u32) -> u32 {
        self.states[cell].value = self.graph.values.len() as u32;
        self.graph.values.push(Value { graph: graph_of(class) as u8, is_live_out: false, writer, last_reader: NONE });
        self.states[cell].value
    }

    #[inline]
    fn read(&mut self, operand: Operand, node: u32, is_pinned: bool) {
        let part = match operand {
            Operand::Virtual(part) => part,
            Operand::Physical(reg) if !is_pinned => return self.access_physical(reg, node, false),
            _ => return,
        };
        for cell in self.cells.of_part(part) {
            let defs = self.liveness.def_counts[cell];
            if defs == 0 {
                continue;
            }
            let index = self.value_of(cell).unwrap_or_else(|| {
                let class = self.function.registers[part.reg].class;
                self.exposed[graph_of(class)] += 1;
                self.add_value(cell, class, NONE)
            });
            let value = &mut self.graph.values[index as usize];
            if std::mem::replace(&mut value.last_reader, node) != node {
                let writer = value.writer;
                self.graph.reads.push(index);
                self.graph.follow(writer, true);
                if defs > 1 || self.states[cell].phi != NONE {
                    self.states[cell].readers = self.link(node, self.states[cell].readers);
                }
            }
        }
    }

    #[inline]
    fn write(&mut self, operand: Operand, node: u32, is_pinned: bool) {
        let part = match operand {
            Operand::Virtual(part) => part,
            Operand::Physical(reg) if !is_pinned => return self.access_physical(reg, node, true),
            _ => return,
        };
        for cell in self.cells.of_part(part) {
            if self.liveness.def_counts[cell] > 1 {
                if let Some(value) = self.value_of(cell) {
                    self.graph.follow(self.graph.values[value as usize].writer, false);
                }
                let readers = std::mem::replace(&mut self.states[cell].readers, NONE);
                self.follow_readers(readers);
            }
            if let Some(phi) = self.states.get(self.states[cell].replaces as usize) {
                self.follow_readers(phi.readers);
            }
            self.add_value(cell, self.function.registers[part.reg].class, node);
        }
    }
}
