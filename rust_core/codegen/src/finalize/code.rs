//! One function in its final layout, which passes only add to.

use std::ops::Range;

use amdgpu_isa::{Flags, Form, Inst, Isa, Opcode, Operand, Role, Unit, Words};

use super::footprint::{Footprint, Touch, Touches, members, reads, tag};
use super::opcodes::{Concerns, FactTables, OpcodeFacts};
use super::target::{Class, FinalizeTarget, Template};
use super::waits::CounterSet;
use super::{Location, SymbolRef};
use crate::mir::Block;

/// The tables of one processor.
#[derive(Clone, Copy)]
pub(super) struct Machine<'a> {
    pub isa: &'a Isa,
    pub target: &'a FinalizeTarget,
    pub facts: &'a FactTables,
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

/// Where the instruction of a node is. Passes seldom ask, so most nodes have no copy of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// It is at this index in [`Code::insts`].
    Kept,
    /// It is the shortest form of the instruction that has this many before it in [`Code::blocks`].
    Selected,
    /// It has nothing but this constant, as waits, hints and branches do.
    Field,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    /// Absent if it has none, which is reported when the bytes are put together.
    pub encoding: Option<Words>,
    pub footprint: Footprint,
    pub action: Action,
    pub location: Location,
    pub source: Source,
    /// The number that `source` speaks of.
    pub number: u32,
    pub opcode: Opcode,
    pub unit: Unit,
    pub class: u8,
    pub traits: u8,
    pub concerns: Concerns,
}

const _: () = assert!(size_of::<Node>() == 64);

impl Node {
    pub fn request(request: Request, location: Location) -> Self {
        Self {
            encoding: None,
            footprint: Footprint::default(),
            action: Action::Request(request),
            location,
            source: Source::Kept,
            number: u32::MAX,
            opcode: Opcode::default(),
            unit: Unit::Control,
            class: 0,
            traits: 0,
            concerns: Concerns::WAITS,
        }
    }

    #[inline]
    pub fn has(&self, any: Concerns) -> bool {
        self.concerns.intersects(any)
    }

    /// Control passes to code that knows nothing of what is in flight here.
    #[inline]
    pub fn leaves_function(&self) -> bool {
        self.has(Concerns::LEAVES)
    }
}

impl<'a> Machine<'a> {
    /// The traits that few instructions have, or few processors ask for.
    #[inline(never)]
    fn rare_traits(&self, inst: &Inst, touches: &[Touch]) -> u8 {
        let info = self.isa.info(inst.opcode);
        if info.unit.is_valu() {
            let high_half = inst.mods.op_sel & 8 != 0 && !info.flags.contains(Flags::PACKED);
            let shifted = high_half || (inst.form == Form::Sdwa && inst.mods.dst_sel() != 6);
            let vgpr_sources = reads(touches).filter(|touch| touch.is(tag::VGPR)).count();
            return (u8::from(inst.form.is_dpp()) * traits::DPP)
                | (u8::from(shifted) * traits::SHIFTED_RESULT)
                | (u8::from(vgpr_sources > 1) * traits::SEVERAL_VGPR_SOURCES);
        }
        let mut operands = inst.operands().iter().zip(&info.operands);
        let has_offset = operands.any(|(operand, about)| about.role == Role::ScalarOffset && operand.reg().is_some());
        u8::from(has_offset && info.unit == Unit::Buffer) * traits::REGISTER_OFFSET
    }

    #[inline]
    pub fn is_escorted(&self, opcode: Opcode) -> bool {
        self.facts.opcodes[opcode.index()].concerns.contains(Concerns::ESCORTED)
    }

    pub fn flags(&self, node: &Node) -> Flags {
        self.isa.info(node.opcode).flags
    }

    #[inline]
    pub fn class(&self, node: &Node) -> &'a Class {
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

/// What some node has, or had.
#[derive(Clone, Debug, Default)]
pub(super) struct Census {
    classes: [u64; 4],
    /// A bit for each combination.
    pub traits: u32,
    pub concerns: Concerns,
}

impl Census {
    pub fn classes(&self) -> impl Iterator<Item = usize> {
        self.classes.iter().enumerate().flat_map(|(word, &bits)| members(bits).map(move |bit| 64 * word + bit))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Code {
    pub nodes: Vec<Node>,
    pub order: Vec<NodeId>,
    pub runs: Vec<Run>,
    pub touches: Touches,
    pub insts: Vec<Inst>,
    /// What it was made from.
    pub blocks: Vec<Block>,
    pub references: Vec<SymbolRef>,
    pub census: Census,
    /// It has callers, whose state is unknown.
    pub is_callable: bool,
    pub has_requests: bool,
}

/// A template with its field, to put before the node at a position.
#[derive(Clone, Copy)]
pub(super) struct Insertion<'a> {
    pub position: u32,
    pub template: &'a Template,
    pub field: u32,
}

impl Template {
    #[inline]
    pub fn before(&self, position: u32, field: u32) -> Insertion<'_> {
        Insertion { position, template: self, field }
    }
}

impl Code {
    #[inline]
    pub fn positions(&self, run: usize) -> Range<u32> {
        run.checked_sub(1).map_or(0, |before| self.runs[before].end)..self.runs[run].end
    }

    /// The nodes of a run, with their positions.
    #[inline]
    pub fn run(&self, run: usize) -> impl Iterator<Item = (u32, &Node)> {
        let (positions, nodes) = (self.positions(run), &self.nodes[..]);
        let ids = &self.order[positions.start as usize..positions.end as usize];
        positions.zip(ids).map(move |(position, &id)| (position, &nodes[id as usize]))
    }

    #[inline]
    pub fn at(&self, position: u32) -> &Node {
        &self.nodes[self.order[position as usize] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Node> {
        self.order.iter().map(|&id| &self.nodes[id as usize])
    }

    #[inline]
    pub fn touches(&self, node: &Node) -> &[Touch] {
        self.touches.of(&node.footprint)
    }

    /// The instruction of what can be paired.
    #[inline]
    pub fn kept(&self, node: &Node) -> &Inst {
        assert_eq!(node.source, Source::Kept);
        &self.insts[node.number as usize]
    }

    /// The instruction of a hint, or of what was not selected.
    pub fn unselected(&self, node: &Node) -> Inst {
        match node.source {
            Source::Field => Inst::new(node.opcode, &[Operand::Const(node.number.into())]),
            _ => *self.kept(node),
        }
    }

    fn keep(&mut self, inst: &Inst) -> (Source, u32) {
        if let [Operand::Const(field)] = *inst.operands()
            && let Ok(field) = field.try_into()
            && (inst.form == Form::Full && inst.mods.is_only_offset() && inst.mods.offset == 0)
        {
            return (Source::Field, field);
        }
        self.insts.push(*inst);
        (Source::Kept, self.insts.len() as u32 - 1)
    }

    pub fn kept_mut(&mut self, id: NodeId) -> &mut Inst {
        let node = &self.nodes[id as usize];
        assert_eq!(node.source, Source::Kept);
        &mut self.insts[node.number as usize]
    }

    /// Adds a node that is in no run yet. `selected` is for [`Source::Selected`].
    pub fn add(
        &mut self,
        machine: &Machine,
        inst: &Inst,
        encoding: &Option<Words>,
        action: Action,
        location: Location,
        selected: Option<u32>,
    ) -> NodeId {
        let facts = &machine.facts.opcodes[inst.opcode.index()];
        let OpcodeFacts { unit, class, mut concerns, .. } = *facts;
        let footprint = self.touches.add(inst, facts, machine.facts);
        let mut traits = u8::from(footprint.writes_any(tag::EXEC)) * traits::WRITES_EXEC;
        let is_rare_unit = machine.facts.units_with_rare_traits >> unit as u8 & 1 != 0;
        if (inst.mods.op_sel & 8 != 0) | !matches!(inst.form, Form::Full | Form::Short) | is_rare_unit {
            traits |= machine.rare_traits(inst, self.touches.of(&footprint));
        }
        if !matches!(action, Action::Plain) {
            concerns.remove(Concerns::PAIRS);
            if matches!(action, Action::Call | Action::Return) {
                concerns |= Concerns::WAITS | Concerns::LEAVES;
            }
        }
        let selected = selected.filter(|_| !concerns.intersects(Concerns::PAIRS | Concerns::HINT));
        let (source, number) = selected.map_or_else(|| self.keep(inst), |number| (Source::Selected, number));
        self.census.classes[usize::from(class / 64)] |= 1 << (class % 64);
        self.census.traits |= 1 << traits;
        self.census.concerns |= concerns;
        let (opcode, encoding) = (inst.opcode, *encoding);
        let node =
            Node { encoding, footprint, action, location, source, number, opcode, unit, class, traits, concerns };
        self.nodes.push(node);
        self.nodes.len() as NodeId - 1
    }

    pub fn add_template(&mut self, machine: &Machine, template: &Template, field: u32, location: Location) -> NodeId {
        let mut inst = template.with_field(field);
        let encoding = machine.isa.shorten(&mut inst);
        self.add(machine, &inst, &encoding, Action::Plain, location, None)
    }

    /// Drops the nodes that `keep` refuses.
    pub fn retain(&mut self, keep: impl Fn(&Node) -> bool) {
        let (mut start, mut kept) = (0, 0);
        for run in &mut self.runs {
            for position in start..run.end {
                let id = self.order[position as usize];
                self.order[kept as usize] = id;
                kept += u32::from(keep(&self.nodes[id as usize]));
            }
            start = std::mem::replace(&mut run.end, kept);
        }
        self.order.truncate(kept as usize);
    }

    /// They must be sorted by position.
    pub fn insert(&mut self, machine: &Machine, insertions: &[Insertion]) {
        if insertions.is_empty() {
            return;
        }
        // From the end, so that each part of the order moves once, to where it stays.
        let mut unmoved = self.order.len();
        self.order.resize(unmoved + insertions.len(), 0);
        for (before, &Insertion { position, template, field }) in insertions.iter().enumerate().rev() {
            let id = self.add_template(machine, template, field, self.at(position).location);
            let position = position as usize;
            self.order.copy_within(position..unmoved, position + before + 1);
            self.order[position + before] = id;
            unmoved = position;
        }
        let mut before = 0;
        for run in &mut self.runs {
            before += insertions[before..].iter().take_while(|insertion| insertion.position < run.end).count();
            run.end += before as u32;
        }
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
