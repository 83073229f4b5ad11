//! The walk over one function, and its phis and branches.

use amdgpu_ir::{
    Block, Context, EntityRef, Error, Function, KnownBits, Loc, Op, Result, SecondaryMap, SymbolId, Type, Uniformity,
    Value,
};
use amdgpu_isa::{Isa, RegClass};
use amdgpu_rewrite::Facts;
use cranelift_entity::packed_option::PackedOption;

use super::Symbols;
use super::frame::Frame;
use super::operands::{Pieces, Reuse};
use super::target::SelectionTarget;
use super::uses::Uses;
use crate::control_flow::{Body, Plan, Shape, Test};
use crate::finalize::InputRegisters;
use crate::mir::{self, Condition, Inst, Kind, Operand, Part, VReg};

/// How far behind a loop's back edge we look to guess whether a value will be scalar.
const LOOKAHEAD: u32 = 4;
const SHORT_BLOCK: usize = 16;

/// What selection has found of a value.
#[derive(Clone, Copy, Default)]
struct Note {
    /// It is a lane mask with no bit set for a lane that was not active where it was made.
    is_exact: bool,
    is_in_vgprs: bool,
}

/// What patterns may ask.
pub(super) struct Knowledge<'a> {
    pub function: &'a Function,
    pub uniformity: &'a Uniformity,
    pub known_bits: KnownBits,
    pub uses: Uses,
    /// The block being selected.
    pub block: Block,
    notes: Vec<Note>,
    pub keeps_denormals: [bool; 2],
}

impl Knowledge<'_> {
    pub fn is_exact(&self, mask: Value) -> bool {
        self.notes[mask.index()].is_exact && self.function.block_of(mask) == Some(self.block)
    }

    pub fn is_in_vgprs(&self, value: Value) -> bool {
        self.notes[value.index()].is_in_vgprs
    }
}

impl Facts for Knowledge<'_> {
    /// Taking apart an instruction of another block keeps its operands alive, which pays only if it has just one.
    fn may_look_into(&mut self, inner: Value) -> bool {
        self.function.block_of(inner) == Some(self.block)
            || matches!(self.function[inner].op, Op::ZExt | Op::SExt | Op::Trunc | Op::Bitcast | Op::Reinterpret)
            || matches!(self.function[inner].op, Op::FNeg | Op::FAbs | Op::Concat)
            || self.function[inner].op == Op::Xor && self.function[inner].ty == Type::I1
    }

    fn has_one_use(&mut self, value: Value) -> bool {
        self.uses.count(value) == 1
    }

    fn is_uniform(&mut self, value: Value) -> bool {
        self.uniformity.is_uniform(value)
    }

    fn known_zeros(&mut self, function: &Function, context: &Context, value: Value) -> u64 {
        !self.known_bits.of(function, context, value).possible()
    }

    fn sign_bits(&mut self, function: &Function, context: &Context, value: Value) -> u32 {
        self.known_bits.of(function, context, value).sign_bits()
    }

    fn named(&mut self, function: &Function, _: &Context, name: &str, value: Value) -> i64 {
        i64::from(match name {
            "canonical" => matches!(function[value].op, Op::FAdd | Op::FSub | Op::FMul | Op::Fma | Op::FpTrunc),
            "unused" => self.uses.count(value) == 0,
            "in_vgprs" => self.is_in_vgprs(value),
            "exact_mask" => self.is_exact(value),
            "denormals_32" => self.keeps_denormals[0],
            "denormals_16_64" => self.keeps_denormals[1],
            _ => false,
        })
    }
}

pub(super) struct Selector<'a> {
    pub function: &'a Function,
    pub context: &'a Context,
    pub isa: &'a Isa,
    pub target: &'a SelectionTarget,
    pub symbols: &'a Symbols,
    pub shape: &'a Shape,
    pub plan: &'a Plan,
    pub knowledge: Knowledge<'a>,
    pub machine: &'a mut mir::Function,
    /// Where each value is. For a struct, a constant index into `members`.
    pub operands: Vec<Operand>,
    pub members: Vec<Operand>,
    /// What each phi's predecessors write.
    incoming: SecondaryMap<Value, PackedOption<VReg>>,
    pub pieces: Pieces,
    pub reuse: Reuse,
    pub frame: Frame,
    pub inputs: InputRegisters,
    /// The virtual register that holds each physical input.
    pub arrivals: Vec<(amdgpu_isa::Reg, Operand)>,
    /// Registers with several defs.
    pub variables: Vec<Operand>,
    /// Symbols that were used but cannot be reached.
    pub unresolved: Option<(SymbolId, Loc)>,
    pub bodies: Vec<Body>,
    pub insts: Vec<Inst>,
    /// In this block.
    pub lds_accesses: u32,
    pub loc: Loc,
}

impl<'a> Selector<'a> {
    pub fn new(
        (function, context): (&'a Function, &'a Context),
        target: &'a crate::Target,
        symbols: &'a Symbols,
        (shape, plan): (&'a Shape, &'a Plan),
        known_bits: KnownBits,
        machine: &'a mut mir::Function,
    ) -> Selector<'a> {
        let count = function.value_count();
        let mode = super::kernel::float_mode(&function.attributes);
        machine.registers.reserve(count);
        machine.memory.reserve(32);
        Selector {
            knowledge: Knowledge {
                function,
                uniformity: &shape.uniformity,
                known_bits,
                uses: Uses::new(function, context, plan),
                block: function.entry(),
                notes: vec![Note::default(); count],
                keeps_denormals: [mode.denorm_32 != 0, mode.denorm_16_64 != 0],
            },
            isa: &target.isa,
            target: &target.selection,
            operands: vec![Operand::Off; count],
            members: Vec::new(),
            incoming: SecondaryMap::with_capacity(if function.has_made(Op::Phi) { count } else { 0 }),
            pieces: Pieces::new(count),
            reuse: Reuse::default(),
            frame: Frame::default(),
            inputs: InputRegisters::default(),
            arrivals: Vec::with_capacity(8),
            variables: Vec::new(),
            unresolved: None,
            bodies: Vec::with_capacity(plan.steps.len()),
            insts: Vec::new(),
            lds_accesses: 0,
            loc: function.loc,
            function,
            context,
            symbols,
            shape,
            plan,
            machine,
        }
    }

    /// Selects forward, so that each instruction knows where its operands are. What a later pattern took in is then
    /// left dead.
    pub fn select_blocks(&mut self) -> Result<()> {
        let function = self.function;
        for (position, step) in (0..).zip(&self.plan.steps) {
            self.knowledge.block = step.block;
            self.reuse.enter_block(position, step.loop_depth);
            self.insts.reserve(self.knowledge.uses.block_sizes[position as usize] as usize * 5 / 4 + 4);
            for value in function.insts(step.block) {
                if function[value].loc != Loc::NONE {
                    self.loc = function[value].loc;
                }
                if function[value].op.is_terminator() {
                    self.end_block(position, value)?;
                } else if self.knowledge.uses.is_only_an_offset(function, value) {
                    self.knowledge.notes[value.index()].is_in_vgprs =
                        self.knowledge.is_in_vgprs(function.arg(value, 0));
                } else if self.knowledge.uses.count(value) > 0 || function.has_side_effects(self.context, value) {
                    let operand = self.select(value, position)?;
                    self.define(value, operand);
                }
            }
        }
        Ok(())
    }

    pub fn define(&mut self, value: Value, operand: Operand) {
        self.operands[value.index()] = operand;
        self.knowledge.notes[value.index()].is_in_vgprs = self.is_vector(operand);
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error::new(self.loc, message))
    }

    pub fn push(&mut self, kind: Kind, defs: &[Operand], uses: &[Operand]) {
        self.insts.push(Inst::new(kind, defs, uses, self.loc));
    }

    pub fn exec(&self) -> Operand {
        Operand::Physical(self.isa.exec())
    }

    pub fn new_mask(&mut self) -> Operand {
        self.machine.add_register(RegClass::Sgpr, self.isa.mask_dwords())
    }

    fn select(&mut self, value: Value, position: u32) -> Result<Operand> {
        let (function, data) = (self.function, self.function[value]);
        let source = || function.arg(value, 0);
        match data.op {
            Op::Phi => return Ok(self.phi(value, position)),
            Op::Bitcast | Op::Reinterpret | Op::PtrToInt | Op::IntToPtr | Op::Freeze
                if self.dwords(value) == self.dwords(source())
                    && (data.ty == Type::I1) == (function[source()].ty == Type::I1) =>
            {
                return Ok(self.operand(source()));
            }
            Op::Slice => {
                let whole = self.operand(source());
                return Ok(self.slice(whole, data.imm as u8, self.dwords(value)));
            }
            Op::Concat => return self.concat_values(value),
            Op::ExtractValue => {
                let first = self.operands[source().index()];
                return Ok(if let Operand::Const(first) = first {
                    self.members[(first + data.imm) as usize]
                } else {
                    first
                });
            }
            Op::LaneCopy => {
                let (from, to) =
                    (self.operand(source()), self.machine.add_register(RegClass::Vgpr, self.dwords(value)));
                self.copy(to, from);
                return Ok(to);
            }
            Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg => return self.access(value),
            Op::Fence => return Ok(self.fence(value)),
            Op::Alloca => return self.alloca(value),
            Op::Call => return self.call(value),
            Op::InlineAsm => return self.assembly(value),
            Op::Intrinsic => {
                if let Some(&input) = self.target.inputs.get(&(data.imm as u32)) {
                    return self.input(value, input);
                }
            }
            _ => {}
        }
        let result = self.by_rule(value)?;
        if data.ty == Type::I1 {
            let is_exact = |index| self.knowledge.is_exact(function.arg(value, index));
            self.knowledge.notes[value.index()].is_exact = match data.op {
                Op::And => is_exact(0) || is_exact(1),
                Op::Or | Op::Xor => is_exact(0) && is_exact(1),
                Op::ICmp | Op::FCmp | Op::IsFpClass => self.insts.last().is_some_and(|last| {
                    last.defs() == [result] && last.opcode().is_some_and(|it| self.isa.info(it).unit.is_valu())
                }),
                _ => false,
            };
        }
        Ok(result)
    }

    fn phi(&mut self, phi: Value, position: u32) -> Operand {
        let temporary = self.phi_temporary(phi, position);
        let class = self.machine.class_of(temporary).expect("it is a register");
        let result = self.machine.add_register(class, temporary.dwords());
        self.copy(result, temporary);
        result
    }

    /// The first predecessor to be selected decides where a phi is. A wrong guess costs a move.
    fn phi_temporary(&mut self, phi: Value, position: u32) -> Operand {
        if let Some(reg) = self.incoming[phi].expand() {
            return Operand::Virtual(Part { reg, first: 0, dwords: self.machine.registers[reg].dwords });
        }
        let (is_guarded, is_mask) = (self.plan.is_guarded(position), self.function[phi].ty == Type::I1);
        let is_scalar = is_mask
            || !is_guarded
                && self.shape.uniformity.is_uniform(phi)
                && self.function.args(phi).all(|arg| self.will_be_scalar(arg, LOOKAHEAD));
        let temporary =
            self.machine.add_register(if is_scalar { RegClass::Sgpr } else { RegClass::Vgpr }, self.dwords(phi));
        self.incoming[phi] = temporary.part().map(|part| part.reg).into();
        self.variables.push(temporary);
        if is_mask && is_guarded {
            // The wave may skip every predecessor, and merges read the old value.
            let undefine = Inst::new(Kind::Undef, &[temporary], &[], self.loc);
            match self.bodies.get_mut(self.plan.steps[position as usize].anchor as usize) {
                Some(anchor) => anchor.insts.push(undefine),
                None => self.insts.push(undefine),
            }
        }
        temporary
    }

    fn will_be_scalar(&self, value: Value, depth: u32) -> bool {
        let (data, types) = (&self.function[value], &self.context.types);
        match data.op {
            _ if self.operands[value.index()] != Operand::Off => !self.knowledge.is_in_vgprs(value),
            op if op.is_constant() || data.ty == Type::I1 => true,
            Op::Phi => {
                self.incoming[value].expand().is_none_or(|reg| self.machine.registers[reg].class == RegClass::Sgpr)
            }
            Op::Load => self.is_scalar_load(value),
            Op::Select | Op::Bitcast => {
                depth == 0 || self.function.args(value).all(|arg| self.will_be_scalar(arg, depth - 1))
            }
            _ if types.is_float(types.scalar(data.ty)) && !(self.target.has_scalar_float && data.ty == Type::F32) => {
                false
            }
            _ => depth == 0 || self.function.args(value).all(|arg| self.will_be_scalar(arg, depth - 1)),
        }
    }

    /// Each lane takes the value of the last predecessor that it ran, so the copies need no block of their own.
    fn feed_phis(&mut self, position: u32, succ: u32, edge: usize) {
        let (function, steps) = (self.function, &self.plan.steps);
        let target = steps[succ as usize].block;
        for phi in function.phis(target) {
            if self.knowledge.uses.count(phi) == 0 {
                continue;
            }
            // No lane can have come earlier, unless by a loop around this block.
            let anchor = &steps[steps[succ as usize].anchor as usize];
            let is_first = self.incoming[phi].is_none() && anchor.loop_depth == steps[position as usize].loop_depth;
            let temporary = self.phi_temporary(phi, succ);
            let value = function.arg(phi, edge);
            if function[phi].ty == Type::I1 && self.plan.is_guarded(succ) && !is_first {
                self.merge_mask(temporary, value);
            } else {
                let source = self.operand(value);
                self.copy(temporary, source);
            }
        }
    }

    fn merge_mask(&mut self, merged: Operand, value: Value) {
        let (masks, exec) = (&self.target.masks, self.exec());
        match self.operand(value) {
            Operand::Off => {}
            Operand::Const(bits) => {
                self.push(Kind::Real(if bits == 0 { masks.and_not } else { masks.or }), &[merged], &[merged, exec])
            }
            mut mask => {
                if !self.knowledge.is_exact(value) {
                    let active = self.new_mask();
                    self.push(Kind::Real(masks.and), &[active], &[mask, exec]);
                    mask = active;
                }
                self.push(Kind::Real(masks.and_not), &[merged], &[merged, exec]);
                self.push(Kind::Real(masks.or), &[merged], &[merged, mask]);
            }
        }
    }

    fn end_block(&mut self, position: u32, terminator: Value) -> Result<()> {
        if std::mem::take(&mut self.lds_accesses) > 1 {
            self.pair_lds_accesses();
        }
        let step = &self.plan.steps[position as usize];
        step.succs.iter().zip(step.edges).for_each(|(&succ, edge)| self.feed_phis(position, succ, edge as usize));
        let test = match self.function[terminator].op {
            Op::Br | Op::Unreachable => Test::Always,
            Op::CondBr => self.branch_test(self.function.arg(terminator, 0), step.is_divergent),
            Op::Ret => self.results(terminator).map(|()| Test::Always)?,
            op => return self.error(format!("'{}' is not legal IR", op.name())),
        };
        // Room to spare in thousands of short blocks would push them out of the cache.
        let mut insts = Vec::new();
        if self.insts.len() < SHORT_BLOCK {
            insts.reserve_exact(self.insts.len());
            insts.append(&mut self.insts);
        } else {
            std::mem::swap(&mut insts, &mut self.insts);
        }
        self.bodies.push(Body { insts, test, loc: self.loc });
        Ok(())
    }

    fn branch_test(&mut self, mut condition: Value, is_divergent: bool) -> Test {
        let function = self.function;
        let inverted = function[condition].op == Op::Xor && function.as_constant(function.arg(condition, 1)) == Some(1);
        if inverted {
            condition = function.arg(condition, 0);
        }
        let is_exact = self.knowledge.is_exact(condition);
        if is_divergent {
            let mask = self.operand(condition);
            let mask = self.in_class(mask, RegClass::Sgpr, self.isa.mask_dwords());
            return Test::Lanes { mask, inverted, is_exact };
        }
        let taken = if is_exact {
            let mask = self.operand(condition);
            self.copy(Operand::Physical(self.isa.vcc()), mask);
            Condition::Vccnz
        } else {
            self.set_scc(condition);
            Condition::Scc1
        };
        Test::Wave(if inverted { taken.inverse() } else { taken })
    }
}
