//! Finds the rule for an instruction, and emits its recipe.

use amdgpu_ir::{AddressSpace, Op, Result, Type, Value};
use amdgpu_isa::{Field, Flags, Form, Modifiers, OpInfo, Opcode, Reg, RegClass, Role, Unit, ValueType};
use amdgpu_rewrite::Expr;

use super::draft::Draft;
use super::operands::{Made, OperandList};
use super::selector::Selector;
use super::target::{Action, Recipe, Source, Step};
use crate::finalize::Access;
use crate::mir::{Kind, Memory, Operand};

/// What a recipe's sources refer to.
struct Bindings<'b> {
    matched: &'b [Value],
    arguments: &'b [Operand],
    defs: OperandList,
}

impl<'b> Bindings<'b> {
    fn new(matched: &'b [Value], arguments: &'b [Operand]) -> Bindings<'b> {
        Bindings { matched, arguments, defs: OperandList::new() }
    }
}

impl Selector<'_> {
    /// Whether the scalar unit has an instruction's operands at hand, or gains by fetching them.
    fn suits_scalar_unit(&self, value: Value) -> bool {
        let function = self.function;
        // What follows a conversion is mostly the rest of a division, and then addresses and loop bounds.
        let is_converted = |arg: Value| {
            function[arg].ty == Type::I32
                && matches!(function[arg].op, Op::FpToUI | Op::FpToSI | Op::Intrinsic)
                && function.args(arg).any(|source| function[source].ty == Type::F32)
        };
        self.shape.uniformity.is_uniform(value)
            && function.args(value).all(|arg| !self.knowledge.is_in_vgprs(arg) || is_converted(arg))
    }

    pub fn by_rule(&mut self, value: Value) -> Result<Operand> {
        let (function, context, rules) = (self.function, self.context, &self.target.rules);
        let is_scalar = self.suits_scalar_unit(value);
        if is_scalar && function[value].ty == Type::I1 && self.test_by_rule(value) {
            let mask = self.new_mask();
            self.push(Kind::Real(self.target.roles.select_mask), &[mask], &[self.all_lanes(), Operand::Const(0)]);
            return Ok(mask);
        }
        let mut found = rules.find_among(function, context, value, &mut self.knowledge, is_scalar);
        // Some instructions exist only on the scalar unit; lowering has made their operands uniform.
        if found.is_none() && function[value].op == Op::Intrinsic {
            found = rules.find(function, context, value, &mut self.knowledge);
        }
        let Some(found) = &found else { return self.error(self.why_unselectable(value)) };
        let (recipe, mut bindings) = (found.payload, Bindings::new(&found.values, &[]));
        self.cook(recipe, &mut bindings);
        if !context.types.is_aggregate(function[value].ty) {
            return Ok(match recipe.results.first() {
                Some(&Source::Def(index)) => bindings.defs[usize::from(index)],
                result => result.map_or(Operand::Off, |result| self.source(result, &bindings)),
            });
        }
        let members: OperandList = recipe.results.iter().map(|source| self.source(source, &bindings)).collect();
        Ok(self.structure(&members))
    }

    pub fn structure(&mut self, members: &[Operand]) -> Operand {
        self.members.extend_from_slice(members);
        Operand::Const((self.members.len() - members.len()) as u64)
    }

    #[cold]
    fn why_unselectable(&self, value: Value) -> String {
        let (function, types) = (self.function, &self.context.types);
        let name = match function.intrinsic(value) {
            Some(id) => format!("llvm.{}", self.context.intrinsics[id].name),
            None => function[value].op.name().into(),
        };
        let operands: Vec<String> = function.args(value).map(|arg| types.name(function[arg].ty)).collect();
        let (processor, result) = (&self.isa.processor, types.name(function[value].ty));
        format!("{processor} has no instruction for '{name}' of type {result} ({})", operands.join(", "))
    }

    fn test_by_rule(&mut self, condition: Value) -> bool {
        // A comparison is repeated where it is needed, whatever block it stands in.
        let block = self.knowledge.block;
        self.knowledge.block = self.function.block_of(condition).unwrap_or(block);
        let found = self.target.tests.find(self.function, self.context, condition, &mut self.knowledge);
        self.knowledge.block = block;
        found.map(|found| self.cook(found.payload, &mut Bindings::new(&found.values, &[]))).is_some()
    }

    /// Leaves a uniform condition in SCC.
    pub fn set_scc(&mut self, condition: Value) {
        if !(self.suits_scalar_unit(condition) && self.test_by_rule(condition)) {
            let (mask, unused) = (self.operand(condition), self.new_mask());
            let mut test = Draft::new(self.target.masks.and, Form::Full);
            test.add_def(unused);
            [mask, self.exec()].into_iter().for_each(|operand| test.add_use(operand));
            self.emit(&mut test);
        }
    }

    pub fn role(&mut self, recipe: &Recipe, arguments: &[Operand]) -> Operand {
        let mut bindings = Bindings::new(&[], arguments);
        self.cook(recipe, &mut bindings);
        self.source(&recipe.results[0], &bindings)
    }

    /// A sum of one or two dwords, on the unit that the operands are on.
    pub fn add(&mut self, left: Operand, right: Operand, dwords: u8) -> Operand {
        let is_vector = self.is_vector(left) || self.is_vector(right);
        self.role(&self.target.roles.add[usize::from(is_vector)][usize::from(dwords - 1)], &[left, right])
    }

    pub fn add_constant(&mut self, base: Operand, addend: i64, dwords: u8) -> Operand {
        let cut = |bits: u64| Operand::Const(bits).slice(0, dwords);
        match base {
            Operand::Const(bits) => cut(bits.wrapping_add(addend as u64)),
            _ if addend == 0 || base == Operand::Off => base,
            _ => self.reused(Made::Sum(base, addend), |this| this.add(base, cut(addend as u64), dwords)),
        }
    }

    fn cook(&mut self, recipe: &Recipe, bindings: &mut Bindings) {
        for step in &recipe.steps {
            match step.action {
                Action::Inst(opcode) => self.instruction(step, opcode, bindings),
                _ => self.action(step, bindings),
            }
        }
    }

    fn evaluate(&mut self, expr: &Expr, bindings: &Bindings) -> i128 {
        expr.evaluate(bindings.matched, self.function, self.context, &mut self.knowledge)
    }

    #[inline]
    fn source(&mut self, source: &Source, bindings: &Bindings) -> Operand {
        match *source {
            Source::Leaf(node) => self.operand(bindings.matched[usize::from(node)]),
            Source::Argument(index) => bindings.arguments[usize::from(index)],
            Source::Def(index) => bindings.defs[usize::from(index)],
            Source::Const(ref expr) => Operand::Const(self.evaluate(expr, bindings) as u64),
            Source::Off => Operand::Off,
            Source::Register(index, dwords) => Operand::Physical(Reg::sgpr(index, dwords)),
            Source::Slice(ref whole, first, dwords) => {
                let whole = self.source(whole, bindings);
                self.slice(whole, first, dwords)
            }
        }
    }

    /// How wide a source is, even if it turns out to be a constant.
    fn source_dwords(&self, source: &Source, bindings: &Bindings) -> u8 {
        match *source {
            Source::Leaf(node) => self.dwords(bindings.matched[usize::from(node)]),
            Source::Slice(_, _, dwords) | Source::Register(_, dwords) => dwords,
            Source::Def(index) => bindings.defs[usize::from(index)].dwords(),
            Source::Argument(_) | Source::Const(_) | Source::Off => 1,
        }
    }

    fn action(&mut self, step: &Step, bindings: &mut Bindings) {
        let mut uses = OperandList::new();
        for source in &step.uses {
            Self::add_piece(&mut uses, self.source(source, bindings), self.source_dwords(source, bindings));
        }
        let number = if let Some(&Operand::Const(number)) = uses.first() { number as u32 } else { 0 };
        match (step.action, step.defs.first()) {
            (Action::Move, Some(&Some((class, _)))) => {
                let (whole, dwords) = (self.concat(&uses), self.source_dwords(&step.uses[0], bindings));
                let stays = !whole.is_register() && class == RegClass::Sgpr;
                bindings.defs.push(if stays { whole } else { self.in_class(whole, class, dwords) });
            }
            (Action::Barrier, _) => self.push(Kind::Barrier, &[], &[]),
            (Action::AsyncMark, _) => self.push(Kind::AsyncMark, &[], &[]),
            (Action::WaitAsyncMark, _) => self.push(Kind::WaitAsyncMark(number), &[], &[]),
            (Action::ScheduleBarrier, _) => self.push(Kind::ScheduleBarrier(number), &[], &[]),
            (Action::Concat | Action::Move | Action::Inst(_), _) => bindings.defs.push(self.concat(&uses)),
        }
    }

    fn instruction(&mut self, step: &Step, opcode: Opcode, bindings: &mut Bindings) {
        let info = self.isa.info(opcode);
        let mut draft = Draft::new(opcode, step.form);
        for def in &step.defs {
            let def = def.map_or(Operand::Off, |(class, dwords)| {
                self.machine.add_register(class, if dwords == 0 { self.dwords(bindings.matched[0]) } else { dwords })
            });
            draft.add_def(def);
            bindings.defs.push(def);
        }
        for (field, expr) in &step.mods {
            draft.mods.set(*field, self.evaluate(expr, bindings) as i32);
        }
        for (index, (source, row)) in step.uses.iter().zip(info.use_operands()).enumerate() {
            let mut operand = match *source {
                Source::Leaf(node) => {
                    let mut value = bindings.matched[usize::from(node)];
                    let may_be_modifier = matches!(self.function[value].op, Op::FNeg | Op::FAbs | Op::Reinterpret);
                    if may_be_modifier && info.unit.is_valu() {
                        value = self.absorb_modifiers(value, info, index, (&mut draft.mods, step.form));
                    }
                    self.operand(value)
                }
                _ => self.source(source, bindings),
            };
            if !operand.is_register() && (operand == Operand::Off || row.variable) && !matches!(source, Source::Off) {
                if operand == Operand::Off && row.tied.is_none() && row.dwords <= 2 {
                    operand = Operand::Const(0);
                }
                if row.variable {
                    operand = self.in_class(operand, RegClass::Vgpr, self.source_dwords(source, bindings));
                }
            }
            draft.add_use(operand);
        }
        self.fit(&mut draft);
        if let Some(old) = step.uses.get(info.use_operands().len()) {
            let old = self.source(old, bindings);
            draft.add_use(self.copied(old, RegClass::Vgpr, draft.operands()[0].dwords()));
        }
        if info.flags.intersects(Flags::LOADS | Flags::STORES) {
            let volatile = step.volatile.as_ref().is_some_and(|expr| self.evaluate(expr, bindings) != 0);
            let access = Access { volatile, asynchronous: step.asynchronous, ..Access::default() };
            draft.memory = self.machine.memory.push(unknown_memory(info, access)).into();
        }
        for (index, dwords, source) in &step.fixed {
            let operand = self.source(source, bindings);
            self.copy(Operand::Physical(Reg::sgpr(*index, *dwords)), operand);
        }
        if let Some(node) = step.test {
            self.set_scc(bindings.matched[usize::from(node)]);
        }
        self.insts.push(draft.finish(self.loc));
    }

    /// Moves negation, absolute value and the choice of a high half into an operand's modifiers.
    fn absorb_modifiers(
        &self,
        mut value: Value,
        info: &OpInfo,
        index: usize,
        (mods, form): (&mut Modifiers, Form),
    ) -> Value {
        let (function, row, bit) = (self.function, &info.use_operands()[index], 1 << index);
        if row.role != Role::Data || row.tied.is_some() || info.unit == Unit::Matrix || info.flags.contains(Flags::DOT)
        {
            return value;
        }
        // A modifier would also apply to the zero that stands for an absent lane.
        if form.is_dpp() && index == 0 {
            return value;
        }
        let is_packed = matches!(row.ty, ValueType::PkF16 | ValueType::PkF32) || function[value].ty == Type::V2F64;
        let has_sign = match function[value].ty {
            Type::F32 => true,
            Type::F16 | Type::F64 => row.ty.is_float() && !is_packed,
            Type::V2F16 | Type::V2F32 | Type::V2F64 => is_packed && info.accepts(Field::NegHi),
            _ => false,
        };
        while has_sign && matches!(function[value].op, Op::FNeg | Op::FAbs) {
            match function[value].op {
                Op::FNeg if mods.abs & bit != 0 => {}
                Op::FNeg if info.neg_mask & bit != 0 => {
                    mods.neg ^= bit;
                    mods.neg_hi ^= if is_packed { bit } else { 0 };
                }
                Op::FAbs if info.abs_mask & bit != 0 && !is_packed => mods.abs |= bit,
                _ => break,
            }
            value = function.arg(value, 0);
        }
        let reads_half = function[value].ty == Type::F16 && row.ty.is_float() && !is_packed;
        let can_choose = form == Form::Full && info.accepts(Field::OpSel) && mods.op_sel & bit == 0;
        match self.high_half(value).filter(|_| reads_half && can_choose) {
            Some(dword) => {
                mods.op_sel |= bit;
                dword
            }
            None => value,
        }
    }

    /// The dword whose upper half is the lower half of `value`.
    pub fn high_half(&self, mut value: Value) -> Option<Value> {
        let function = self.function;
        if function[value].op == Op::Reinterpret {
            value = function.arg(value, 0);
        }
        let is_shift = matches!(function[value].op, Op::LShr | Op::AShr) && function[value].ty == Type::I32;
        (is_shift && function.as_constant(function.arg(value, 1)) == Some(16)).then(|| function.arg(value, 0))
    }
}

fn unknown_memory(info: &OpInfo, access: Access) -> Memory {
    let space = match info.unit {
        _ if info.flags.contains(Flags::LDS_DMA) => AddressSpace::FLAT,
        Unit::Lds => AddressSpace::LOCAL,
        Unit::Buffer | Unit::Global | Unit::Smem => AddressSpace::GLOBAL,
        _ => AddressSpace::FLAT,
    };
    let is_invariant = info.unit == Unit::Smem && !info.flags.intersects(Flags::STORES | Flags::SIDE_EFFECTS);
    Memory {
        space,
        access,
        is_unclobbered: is_invariant,
        is_invariant,
        object: 0,
        base: 0,
        offset: 0,
        bytes: 0,
        align: 1,
    }
}
