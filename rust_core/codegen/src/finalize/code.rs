//! One function in its final layout, which passes only add to.

use std::ops::Range;

use amdgpu_isa::{Flags, Form, Inst, Isa, Role, Unit, Words};

use super::footprint::{Footprint, tag};
use super::target::{Class, FinalizeTarget};
use super::waits::CounterSet;
use super::{Location, SymbolRef};

/// The tables of one processor.
#[derive(Clone, Copy)]
pub(super) struct Machine<'a> {
    pub isa: &'a Isa,
    pub target: &'a FinalizeTarget,
}

/// Facts that hazards depend on, and that the opcode does not settle. `targets/hazards.py` mirrors the values.
pub(super) mod traits {
    pub const DPP: u8 = 1;
    /// Its result is shifted into part of the destination.
    pub const SHIFTED_RESULT: u8 = 2;
    pub const WRITES_EXEC: u8 = 4;
    pub const REGISTER_OFFSET: u8 = 8;
    pub const SEVERAL_VGPR_SOURCES: u8 = 16;
    pub const COMBINATIONS: usize = 32;
}

/// What a node is, besides an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Plain,
    /// From inline assembly: its encoding and its neighbours are as the user wrote them.
    Verbatim,
    /// Issues together with another node, which is in no block.
    Dual(NodeId),
    /// Its block says where to.
    Branch,
    Call,
    Return,
    /// The end of this instruction is what the next `Low` and `High` are relative to.
    Anchor,
    /// The literal is half of the distance to one of `Code::references`.
    Low(u32),
    High(u32),
    AsynchronousCopy,
    /// Not an instruction: a request to the pass that inserts waits, which takes it out.
    Request(Request),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Request {
    Drain(CounterSet),
    FinishLdsCopies,
    Mark,
    WaitForMark(u32),
}

pub(super) type NodeId = u32;

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub inst: Inst,
    /// Absent if it has none, which is reported when the bytes are put together.
    pub encoding: Option<Words>,
    pub footprint: Footprint,
    pub action: Action,
    pub location: Location,
    pub flags: Flags,
    pub unit: Unit,
    pub class: u8,
    pub traits: u8,
}

impl Node {
    pub fn request(request: Request, location: Location) -> Self {
        let (inst, footprint, action) = (Inst::default(), Footprint::default(), Action::Request(request));
        let (flags, unit) = (Flags::SIDE_EFFECTS, Unit::Control);
        Self { inst, encoding: None, footprint, action, location, flags, unit, class: 0, traits: 0 }
    }

    /// Control passes to code that knows nothing of what is in flight here.
    pub fn leaves_function(&self) -> bool {
        matches!(self.action, Action::Call | Action::Return)
    }
}

impl<'a> Machine<'a> {
    fn traits(self, inst: &Inst, footprint: &Footprint) -> u8 {
        let info = self.isa.info(inst.opcode);
        let mut traits = if footprint.written & tag::EXEC != 0 { traits::WRITES_EXEC } else { 0 };
        if info.unit.is_valu() {
            let high_half = inst.mods.op_sel & 8 != 0 && !info.flags.contains(Flags::PACKED);
            let shifted = high_half || (inst.form == Form::Sdwa && inst.mods.dst_sel() != 6);
            traits |= (u8::from(inst.form.is_dpp()) * traits::DPP)
                | (u8::from(shifted) * traits::SHIFTED_RESULT)
                | (u8::from(footprint.vgpr_sources > 1) * traits::SEVERAL_VGPR_SOURCES);
        } else if info.unit == Unit::Buffer {
            let mut operands = inst.operands().iter().zip(&info.operands);
            if operands.any(|(operand, about)| about.role == Role::ScalarOffset && operand.reg().is_some()) {
                traits |= traits::REGISTER_OFFSET;
            }
        }
        traits
    }

    pub fn class(self, node: &Node) -> &'a Class {
        &self.target.classes[usize::from(node.class)]
    }
}

/// Nodes up to the next label or through the next branch.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Run {
    /// A position in `Code::order`. The run starts where the one before it ends.
    pub end: u32,
    /// The run that its last node branches to.
    pub target: Option<u32>,
    pub falls_through: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Code {
    pub nodes: Vec<Node>,
    pub order: Vec<NodeId>,
    pub runs: Vec<Run>,
    /// Symbols with their addends.
    pub references: Vec<(SymbolRef, i64)>,
    /// It has callers, whose state is unknown.
    pub is_callable: bool,
    pub has_requests: bool,
}

/// An instruction to put before the node at a position.
pub(super) type Insertion = (u32, Inst);

impl Code {
    pub fn positions(&self, run: usize) -> Range<u32> {
        run.checked_sub(1).map_or(0, |before| self.runs[before].end)..self.runs[run].end
    }

    pub fn at(&self, position: u32) -> &Node {
        &self.nodes[self.order[position as usize] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Node> {
        self.order.iter().map(|&id| &self.nodes[id as usize])
    }

    /// The node is in no run yet.
    pub fn add(
        &mut self,
        machine: Machine,
        inst: &Inst,
        encoding: Option<Words>,
        action: Action,
        location: Location,
    ) -> NodeId {
        let (info, class, id) =
            (machine.isa.info(inst.opcode), machine.target.class_index(inst.opcode), self.nodes.len());
        let (footprint, flags, unit) = (Footprint::default(), info.flags, info.unit);
        self.nodes.push(Node { inst: *inst, encoding, footprint, action, location, flags, unit, class, traits: 0 });
        let node = &mut self.nodes[id];
        node.footprint.fill(inst, info, machine.isa.mask_dwords());
        node.traits = machine.traits(inst, &node.footprint);
        id as NodeId
    }

    pub fn add_plain(&mut self, machine: Machine, inst: &Inst, location: Location) -> NodeId {
        self.add(machine, inst, machine.isa.encoding(inst), Action::Plain, location)
    }

    /// Drops the nodes that `keep` refuses.
    pub fn retain(&mut self, keep: impl Fn(u32, &Node) -> bool) {
        let (mut start, mut kept) = (0, 0);
        for run in &mut self.runs {
            for position in start..run.end {
                let id = self.order[position as usize];
                self.order[kept as usize] = id;
                kept += u32::from(keep(position, &self.nodes[id as usize]));
            }
            start = std::mem::replace(&mut run.end, kept);
        }
        self.order.truncate(kept as usize);
    }

    /// The instructions must be sorted by position.
    pub fn insert(&mut self, machine: Machine, insertions: &[Insertion]) {
        if insertions.is_empty() {
            return;
        }
        let (mut order, mut copied) = (Vec::with_capacity(self.order.len() + insertions.len()), 0);
        for (position, inst) in insertions {
            order.extend_from_slice(&self.order[copied..*position as usize]);
            order.push(self.add_plain(machine, inst, self.at(*position).location));
            copied = *position as usize;
        }
        order.extend_from_slice(&self.order[copied..]);
        let mut before = 0;
        for run in &mut self.runs {
            before += insertions[before..].iter().take_while(|(position, _)| *position < run.end).count();
            run.end += before as u32;
        }
        self.order = order;
    }

    /// For each run, whether a branch leads to it.
    pub fn branch_targets(&self) -> Vec<bool> {
        let mut is_target = vec![false; self.runs.len()];
        for target in self.runs.iter().filter_map(|run| run.target) {
            is_target[target as usize] = true;
        }
        is_target
    }
}
