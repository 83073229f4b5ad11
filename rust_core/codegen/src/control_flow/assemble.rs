//! Puts the selected blocks in order, with the guards and the mask arithmetic between them.

use amdgpu_ir::Loc;
use amdgpu_isa::{Flags, Isa, Opcode, RegClass, Unit};
use serde::Deserialize;
use smallvec::SmallVec;

use super::plan::{Lanes, Plan, Step};
use crate::liveness::Lists;
use crate::mir::{Block, BlockIndex, Condition, Exit, Function, Inst, Kind, Operand, abi, read_ahead};

/// A block with no more real instructions than this runs with no lanes, which is quicker than testing for that.
const SHORT_BLOCK: usize = 8;

/// Scalar instructions as wide as a lane mask.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct MaskOpcodes {
    pub and: Opcode,
    /// Inverts its second source.
    pub and_not: Opcode,
    pub or: Opcode,
    /// Give the old EXEC, and keep in EXEC the lanes that the source has, or lacks.
    pub save_and: Opcode,
    pub save_and_not: Opcode,
}

/// What sends lanes to a block's first successor.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Test {
    #[default]
    Always,
    /// The block's last instruction has set what this reads.
    Wave(Condition),
    /// `is_exact` if the mask has no bit set for a lane that is not active.
    Lanes { mask: Operand, inverted: bool, is_exact: bool },
}

#[derive(Default)]
pub(crate) struct Body {
    pub insts: Vec<Inst>,
    pub test: Test,
    pub loc: Loc,
}

impl AsRef<[Inst]> for Body {
    fn as_ref(&self) -> &[Inst] {
        &self.insts
    }
}

/// Marks an exit's target as a position in the plan, until the blocks have their indexes.
const POSITION: BlockIndex = 1 << 31;

struct Assembler<'a> {
    function: &'a mut Function,
    isa: &'a Isa,
    opcodes: &'a MaskOpcodes,
    steps: &'a [Step],
    tests: Vec<Test>,
    /// For each position: EXEC as it was there, and the lanes gathered for it, where a guard needs them.
    saved: Vec<Operand>,
    gathered: Vec<Operand>,
    exec: Operand,
    loc: Loc,
}

pub(crate) fn assemble(function: &mut Function, isa: &Isa, opcodes: &MaskOpcodes, plan: &Plan, mut bodies: Vec<Body>) {
    let steps = &plan.steps[..];
    let mut assembler = Assembler {
        tests: bodies.iter().map(|body| body.test).collect(),
        saved: vec![Operand::Off; steps.len()],
        gathered: vec![Operand::Off; steps.len()],
        exec: Operand::Physical(isa.exec()),
        loc: Loc::NONE,
        function,
        isa,
        opcodes,
        steps,
    };
    let has_guard: Vec<bool> = (0..steps.len()).map(|at| assembler.needs_guard(at, &bodies[at])).collect();
    let mut cleared = Vec::new();
    for (at, step) in steps.iter().enumerate().filter(|&(at, _)| has_guard[at]) {
        let anchor = step.anchor as usize;
        if step.lanes == Lanes::Gathered {
            assembler.gathered[at] = assembler.new_mask();
            if !(steps[anchor].is_divergent && steps[anchor].succs.contains(&(at as u32))) {
                cleared.push((anchor, assembler.gathered[at]));
            }
        } else if !assembler.narrows_exec(at) && assembler.saved[anchor] == Operand::Off {
            assembler.saved[anchor] = assembler.new_mask();
        }
    }
    let cleared = if cleared.is_empty() { Lists::default() } else { Lists::new(steps.len(), &cleared, |it| it.0) };
    let (mut entries, mut lane_blocks) = (Vec::with_capacity(steps.len()), Vec::with_capacity(steps.len()));
    let extra_blocks = |(step, &has_guard): (&Step, &bool)| usize::from(has_guard) + usize::from(step.is_divergent);
    assembler.function.blocks.reserve(steps.len() + steps.iter().zip(&has_guard).map(extra_blocks).sum::<usize>());
    for at in 0..bodies.len() {
        read_ahead(&bodies, at);
        let mut body = std::mem::take(&mut bodies[at]);
        assembler.loc = body.loc;
        entries.push(assembler.next_index());
        let may_be_empty = has_guard[at] && assembler.runs_without_lanes(at, &body);
        if has_guard[at] {
            assembler.guard(at, may_be_empty);
        }
        for &(_, mask) in cleared.of(at) {
            body.insts.push(Inst::copy(mask, Operand::Const(0), body.loc));
        }
        let next_guard_saves = has_guard.get(at + 1) == Some(&true) && assembler.narrows_exec(at + 1);
        if assembler.saved[at] != Operand::Off && !next_guard_saves {
            body.insts.push(Inst::copy(assembler.saved[at], assembler.exec, body.loc));
        }
        lane_blocks.push(assembler.next_index());
        assembler.body(at, body.insts, may_be_empty);
    }
    let place = |target: &mut BlockIndex| {
        if *target & POSITION != 0 {
            *target = entries[(*target - POSITION) as usize];
        }
    };
    for block in &mut function.blocks {
        block.lane_succs.iter_mut().for_each(|succ| *succ = lane_blocks[*succ as usize]);
        match &mut block.exit {
            Exit::Jump(target) => place(target),
            Exit::Branch { taken, otherwise, .. } => [taken, otherwise].into_iter().for_each(place),
            Exit::Return(_) | Exit::EndProgram | Exit::Unreachable => {}
        }
    }
}

impl Assembler<'_> {
    fn new_mask(&mut self) -> Operand {
        self.function.add_register(RegClass::Sgpr, self.isa.mask_dwords())
    }

    fn next_index(&self) -> BlockIndex {
        self.function.blocks.len() as BlockIndex
    }

    fn inst(&self, opcode: Opcode, def: Operand, uses: &[Operand]) -> Inst {
        Inst::new(Kind::Real(opcode), &[def], uses, self.loc)
    }

    fn push_wave_block(&mut self, at: usize, inst: Option<Inst>, exit: Exit) {
        let (loop_depth, insts) = (self.steps[at].loop_depth, inst.map_or(Vec::new(), |inst| vec![inst]));
        self.function.blocks.push(Block { insts, exit, loop_depth, loc: self.loc, ..Block::default() });
    }

    /// An empty block needs no lanes if it ends the program, or if the next guard does not ask it for them.
    fn needs_guard(&self, at: usize, body: &Body) -> bool {
        let step = &self.steps[at];
        let is_idle = match step.succs[..] {
            [] => self.function.kernel.is_some(),
            [succ] => step.skip == Some(step.routes[0]) && self.steps[succ as usize].lanes == Lanes::OfAnchor,
            _ => false,
        };
        step.lanes != Lanes::Active && !(is_idle && body.insts.is_empty())
    }

    /// Whether a block's guard comes straight from the branch that sends lanes to it.
    fn narrows_exec(&self, at: usize) -> bool {
        self.steps[at].lanes == Lanes::OfEdge && self.steps[at].anchor as usize + 1 == at
    }

    fn runs_without_lanes(&self, at: usize, body: &Body) -> bool {
        let step = &self.steps[at];
        let is_latch = step.succs.iter().any(|&succ| succ as usize <= at);
        let leads_to_guard = match step.routes[..] {
            [route] => is_latch || step.skip == Some(route),
            _ => is_latch && step.is_divergent,
        };
        let is_harmless = |inst: &Inst| match inst.kind {
            Kind::Copy | Kind::Concat | Kind::Undef => true,
            Kind::Real(opcode) => {
                let info = self.isa.info(opcode);
                matches!(info.unit, Unit::Salu | Unit::Valu | Unit::Trans)
                    && !info.flags.intersects(Flags::SIDE_EFFECTS | Flags::CROSS_LANE)
            }
            _ => false,
        };
        let is_short = || body.insts.iter().filter(|inst| inst.opcode().is_some()).count() <= SHORT_BLOCK;
        step.lanes != Lanes::OfAnchor && leads_to_guard && body.insts.iter().all(is_harmless) && is_short()
    }

    /// The mask of a divergent branch, and whether the lanes that go to `target` are those that it lacks.
    fn edge_mask(&self, from: usize, target: usize) -> (Operand, bool) {
        let Test::Lanes { mask, inverted, .. } = self.tests[from] else { unreachable!("the branch is divergent") };
        (mask, inverted == (self.steps[from].succs[0] as usize == target))
    }

    /// Sets `result` to those of `active` that go from one block to another.
    fn filter(&self, result: Operand, active: Operand, from: usize, target: usize) -> Inst {
        match (self.edge_mask(from, target), self.tests[from]) {
            ((mask, true), _) => self.inst(self.opcodes.and_not, result, &[active, mask]),
            ((mask, false), Test::Lanes { is_exact: true, .. }) => Inst::copy(result, mask, self.loc),
            ((mask, false), _) => self.inst(self.opcodes.and, result, &[active, mask]),
        }
    }

    fn guard(&mut self, at: usize, may_be_empty: bool) {
        let step = &self.steps[at];
        let anchor = step.anchor as usize;
        let saved = self.saved[anchor];
        let inst = match step.lanes {
            Lanes::Active | Lanes::OfAnchor => Inst::copy(self.exec, saved, self.loc),
            Lanes::Gathered => Inst::copy(self.exec, self.gathered[at], self.loc),
            Lanes::OfEdge if !self.narrows_exec(at) => self.filter(self.exec, saved, anchor, at),
            Lanes::OfEdge if saved == Operand::Off => self.filter(self.exec, self.exec, anchor, at),
            Lanes::OfEdge => {
                let (mask, lacks) = self.edge_mask(anchor, at);
                self.inst(if lacks { self.opcodes.save_and_not } else { self.opcodes.save_and }, saved, &[mask])
            }
        };
        // With no lanes waiting further on, they are all here.
        let exit = match step.skip.filter(|_| step.lanes != Lanes::OfAnchor && !may_be_empty) {
            Some(skip) => {
                Exit::Branch { condition: Condition::Execz, taken: skip | POSITION, otherwise: self.next_index() + 1 }
            }
            None => Exit::Jump(self.next_index() + 1),
        };
        self.push_wave_block(at, Some(inst), exit);
    }

    /// Adds all the active lanes to those gathered for `target`.
    fn gather_all(&self, target: u32) -> Option<Inst> {
        let gathered = self.gathered[target as usize];
        (gathered != Operand::Off).then(|| self.inst(self.opcodes.or, gathered, &[gathered, self.exec]))
    }

    fn gather_divergent(&mut self, at: usize, insts: &mut Vec<Inst>) {
        for &succ in &self.steps[at].succs {
            let (succ, gathered) = (succ as usize, self.gathered[succ as usize]);
            if gathered != Operand::Off && self.steps[succ].anchor as usize == at {
                insts.push(self.filter(gathered, self.exec, at, succ));
            } else if gathered != Operand::Off {
                let leaving = self.new_mask();
                insts.push(self.filter(leaving, self.exec, at, succ));
                insts.push(self.inst(self.opcodes.or, gathered, &[gathered, leaving]));
            }
        }
    }

    fn body(&mut self, at: usize, mut insts: Vec<Inst>, may_be_empty: bool) {
        let step = &self.steps[at];
        let mut tails: Vec<(Option<Inst>, Exit)> = Vec::new();
        let first_tail = self.next_index() + 1;
        let repeat = |header: u32, onward: u32| Exit::Branch {
            condition: Condition::Execnz,
            taken: header | POSITION,
            otherwise: onward | POSITION,
        };
        let exit = match (&step.routes[..], self.tests[at]) {
            ([], _) if self.function.kernel.is_some() => Exit::EndProgram,
            ([], _) => Exit::Return(abi::RETURN_ADDRESS),
            (&[route], _) => {
                insts.extend(self.gather_all(step.succs[0]));
                match step.skip.filter(|_| may_be_empty && route as usize <= at) {
                    Some(skip) => repeat(route, skip),
                    None => Exit::Jump(route | POSITION),
                }
            }
            (routes, Test::Wave(condition)) => {
                let [taken, otherwise] = [0, 1].map(|edge| match self.gather_all(step.succs[edge]) {
                    None => routes[edge] | POSITION,
                    gather => {
                        tails.push((gather, Exit::Jump(routes[edge] | POSITION)));
                        first_tail + tails.len() as BlockIndex - 1
                    }
                });
                Exit::Branch { condition, taken, otherwise }
            }
            (routes, _) => {
                self.gather_divergent(at, &mut insts);
                let (near, far) = (routes[0].min(routes[1]), routes[0].max(routes[1]));
                if near as usize <= at {
                    tails.push((Some(self.filter(self.exec, self.exec, at, near as usize)), repeat(near, far)));
                    Exit::Jump(first_tail)
                } else {
                    Exit::Jump(near | POSITION)
                }
            }
        };
        let (lane_succs, loop_depth) = (SmallVec::from_slice(&step.succs), step.loop_depth);
        self.function.blocks.push(Block { insts, exit, has_lanes: true, lane_succs, loop_depth, loc: self.loc });
        for (inst, exit) in tails {
            self.push_wave_block(at, inst, exit);
        }
    }
}
