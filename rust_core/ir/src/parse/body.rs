//! A function's body: its blocks, and the names of its values. Edges and phis are joined up at its end.

use std::ops::Range;

use smallvec::SmallVec;

use super::cursor::Name;
use super::names::Names;
use super::{Parsed, Parser};
use crate::{Block, EntityRef, Error, Flags, Loc, Op, Type, Value, limits, verify_instruction};

#[derive(Default)]
pub(super) struct Body<'a> {
    /// Absent outside a function.
    pub block: Option<Block>,
    /// While set, instructions go to the top of the entry block, as those for a phi's constants must.
    pub is_hoisting: bool,
    last_hoisted: Option<Value>,
    pub values: Names<'a>,
    labels: Names<'a>,
    next_number: u32,
    /// Values that were used before their definition. Each stands in no block, and is replaced at that.
    placeholders: Vec<(Value, Name<'a>)>,
    /// The labels that terminators and phis name, and which of them belong to each.
    pub label_uses: Vec<(Name<'a>, Loc)>,
    label_users: Vec<(Value, Range<usize>)>,
    /// Values that are used in a block that they have yet to be shown to dominate.
    far_uses: Vec<(Value, Block)>,
    /// Masked accesses, which need branches.
    pub guarded: Vec<super::expansions::Guarded>,
    /// In the functions before this one.
    earlier_values: usize,
}

impl<'a> Parser<'a> {
    #[inline(always)]
    pub(super) fn emit(&mut self, op: Op, ty: Type, args: &[Value], imm: u64, flags: Flags) -> Value {
        let value = self.function.create_with(op, ty, args, imm, flags, self.loc);
        match self.body.block {
            Some(block) if !self.body.is_hoisting => self.function.append(block, value),
            Some(_) => self.hoist(value),
            None => {}
        }
        value
    }

    fn hoist(&mut self, value: Value) {
        match self.body.last_hoisted.replace(value) {
            Some(previous) => self.function.insert_after(previous, value),
            None => self.function.prepend(self.function.entry(), value),
        }
    }

    pub(super) fn op(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.op_with(op, ty, args, 0, Flags::empty())
    }

    /// [`Self::emit`], for where speed matters less than the size of the code.
    #[inline(never)]
    pub(super) fn op_with(&mut self, op: Op, ty: Type, args: &[Value], imm: u64, flags: Flags) -> Value {
        self.emit(op, ty, args, imm, flags)
    }

    /// Guards the places where a few bytes of text make many values or operands.
    pub(super) fn check_value_count(&self) -> Parsed<()> {
        if self.body.earlier_values + self.function.value_count() + self.function.operand_count() / 4 > limits::VALUES {
            return Err(self.fail(format!("the module is over the limit of {} values", limits::VALUES)));
        }
        Ok(())
    }

    pub(super) fn local(&mut self, ty: Type) -> Parsed<Value> {
        let loc = self.text.loc();
        let name = self.text.name()?;
        self.local_named(name, ty, loc)
    }

    pub(super) fn local_named(&mut self, name: Name<'a>, ty: Type, loc: Loc) -> Parsed<Value> {
        match self.body.values.get(name).map(Value::new) {
            Some(value) if self.type_of(value) == ty => Ok(value),
            found => self.unseen_local(name, found, ty, loc),
        }
    }

    fn unseen_local(&mut self, name: Name<'a>, found: Option<Value>, ty: Type, loc: Loc) -> Parsed<Value> {
        if let Some(value) = found {
            return Err(self.mistyped(name, self.type_of(value), ty, loc));
        }
        if self.body.block.is_none() {
            return Err(Error::new(loc, format!("'%{name}' is not a constant")).into());
        }
        let placeholder = self.function.create(Op::Erased, ty, &[], 0, loc);
        self.body.values.insert(name, placeholder.index());
        self.body.placeholders.push((placeholder, name));
        Ok(placeholder)
    }

    #[cold]
    fn mistyped(&self, name: Name, has: Type, used_as: Type, loc: Loc) -> Box<Error> {
        let (has, used_as) = (self.type_name(has), self.type_name(used_as));
        Error::new(loc, format!("'%{name}' has type '{has}', but is used as '{used_as}'")).into()
    }

    /// The name of something that the text names, or else the next number.
    #[inline(always)]
    fn name_or_number(&mut self, name: Option<Name<'a>>) -> Name<'a> {
        let name = name.unwrap_or(Name::Number(self.body.next_number));
        if let Name::Number(number) = name {
            self.body.next_number = number + 1;
        }
        name
    }

    #[inline]
    pub(super) fn define(&mut self, name: Option<Name<'a>>, value: Value) -> Parsed<()> {
        let name = self.name_or_number(name);
        match self.body.values.insert(name, value.index()) {
            Some(earlier) => self.fill_placeholder(name, Value::new(earlier), value),
            None => Ok(()),
        }
    }

    /// [`Self::define`] for a numbered name. It does nothing, and says so, if there is more to do than to note it.
    #[inline(always)]
    pub(super) fn define_slot(&mut self, slot: usize, value: Value) -> bool {
        self.body.next_number = if slot.is_multiple_of(2) { slot as u32 / 2 + 1 } else { self.body.next_number };
        self.body.values.fill_slot(slot, value.index())
    }

    pub(super) fn note_far_use(&mut self, value: Value) {
        self.body.far_uses.extend(self.body.block.map(|block| (value, block)));
    }

    /// Checks what the general parser has made of a statement, as the short cut does. Phis wait for the body's end.
    pub(super) fn check_statement(&mut self, first_new: usize) {
        for value in (first_new..self.function.value_count()).map(Value::new) {
            let Some(block) = self.function.block_of(value).filter(|_| self.function[value].op != Op::Phi) else {
                continue;
            };
            let mut is_in_order = self.body.block == Some(block);
            for operand in self.function.args(value) {
                is_in_order &= self.function[operand].op != Op::Erased && operand < value;
                if self.function.block_of(operand).is_some_and(|home| home != block) {
                    self.body.far_uses.push((operand, block));
                }
            }
            self.is_in_doubt |=
                !is_in_order || verify_instruction(&self.module.context, &self.function, value).is_err();
        }
    }

    fn fill_placeholder(&mut self, name: Name, placeholder: Value, value: Value) -> Parsed<()> {
        let earlier = self.function[placeholder];
        if earlier.op != Op::Erased {
            return Err(self.fail(format!("'%{name}' is defined twice")));
        }
        if earlier.ty != self.type_of(value) {
            return Err(self.mistyped(name, self.type_of(value), earlier.ty, earlier.loc));
        }
        self.function.replace(placeholder, value);
        Ok(())
    }

    /// Reads `%label` for the terminator or phi that [`Self::claim_labels`] is given next.
    pub(super) fn label_use(&mut self) -> Parsed<()> {
        let loc = self.text.loc();
        self.body.label_uses.push((self.text.name_after(b'%')?, loc));
        Ok(())
    }

    pub(super) fn claim_labels(&mut self, user: Value) {
        let start = self.body.label_users.last().map_or(0, |(_, uses)| uses.end);
        self.body.label_users.push((user, start..self.body.label_uses.len()));
    }

    /// Forgets the last function's names.
    pub(super) fn reset_body(&mut self) {
        let body = &mut self.body;
        body.earlier_values += self.function.value_count();
        (body.block, body.last_hoisted, body.next_number) = (None, None, 0);
        body.values.clear();
        body.labels.clear();
        body.placeholders.clear();
        body.label_uses.clear();
        body.label_users.clear();
        body.far_uses.clear();
    }

    /// Leaves room for what lowering adds too. A struct's brace makes the guess low, which only costs a move.
    pub(super) fn reserve_body(&mut self) {
        let length = memchr::memchr(b'}', &self.text.text[self.text.at..]).unwrap_or(0);
        self.function.reserve((length / 14 + 64).min(1 << 18));
        self.body.values.expected = (length / 48).min(1 << 17);
        self.body.labels.expected = (length / 256).min(1 << 15);
        self.body.label_uses.reserve((length / 128).min(1 << 15));
        self.body.far_uses.reserve((length / 64).min(1 << 16));
        self.body.label_users.reserve((length / 256).min(1 << 14));
    }

    pub(super) fn function_body(&mut self) -> Parsed<()> {
        self.text.expect(b'{')?;
        loop {
            self.block()?;
            while self.text.peek() == b'u' && self.text.eat_word("uselistorder") {
                self.text = self.text.moved_to(self.text.line_end());
            }
            if self.text.eat(b'}') {
                return self.finish_body();
            }
        }
    }

    fn block(&mut self) -> Parsed<()> {
        self.loc = self.text.loc();
        let (block, label) = (self.function.add_block(), self.block_label());
        let name = self.name_or_number(label);
        if self.body.labels.insert(name, block.index()).is_some() {
            return Err(self.fail(format!("the label '{name}' is defined twice")));
        }
        self.body.block = Some(block);
        while !self.usual_statement()? {}
        self.check_value_count()
    }

    fn finish_body(&mut self) -> Parsed<()> {
        let is_unfilled = |&&(value, _): &&(Value, Name)| self.function[self.function.resolve(value)].op == Op::Erased;
        if let Some(&(value, name)) = self.body.placeholders.iter().find(is_unfilled) {
            return Err(Error::new(self.function[value].loc, format!("'%{name}' is not defined")).into());
        }
        if self.function.block_count() == 1 && self.body.label_users.is_empty() && self.body.guarded.is_empty() {
            return Ok(());
        }
        let find = |&(name, loc): &(Name<'a>, Loc)| {
            let block = self.body.labels.get(name).map(Block::new);
            block.ok_or_else(|| Error::new(loc, format!("the label '%{name}' is not defined")))
        };
        let targets: Vec<Block> = self.body.label_uses.iter().map(find).collect::<Result<_, _>>()?;
        self.add_edges(&targets)?;
        self.order_phi_operands(&targets)?;
        if !self.body.guarded.is_empty() {
            self.is_in_doubt = true;
            self.guard_accesses();
        }
        // Code that cannot run may use a value in its own definition, which no pass expects.
        self.function.remove_unreachable_blocks();
        self.is_in_doubt |= !self.are_uses_dominated();
        Ok(())
    }

    /// Checks what could not be known of an instruction when it was read.
    fn are_uses_dominated(&self) -> bool {
        let (flow, function) = (self.function.control_flow(), &self.function);
        let reaches = |value: Value, block: Block| {
            function.block_of(value).is_none_or(|home| home == block || flow.dominators.dominates(home, block))
        };
        let is_phi = |value: Value| function[value].op == Op::Phi;
        let is_good_phi = |phi: Value| {
            function.block_of(phi).is_some_and(|block| {
                block != function.entry()
                    && function.previous(phi).is_none_or(is_phi)
                    && function.args(phi).zip(&function[block].preds).all(|(value, &pred)| reaches(value, pred))
            })
        };
        self.body.far_uses.iter().all(|&(value, block)| reaches(value, block))
            && self.body.label_users.iter().all(|&(user, _)| !is_phi(user) || is_good_phi(user))
    }

    fn add_edges(&mut self, targets: &[Block]) -> Parsed<()> {
        let function = &mut self.function;
        for (user, uses) in &self.body.label_users {
            let Some(block) = function.block_of(*user).filter(|_| function[*user].op != Op::Phi) else { continue };
            function[block].succs = targets[uses.clone()].into();
            for &succ in &targets[uses.clone()] {
                if succ == function.entry() {
                    return Err(Error::new(function[*user].loc, "nothing may branch to the entry block").into());
                }
                if function[succ].preds.last() != Some(&block) {
                    function[succ].preds.push(block);
                }
            }
        }
        Ok(())
    }

    /// Gives each phi one operand for each predecessor, in the block's order.
    fn order_phi_operands(&mut self, targets: &[Block]) -> Parsed<()> {
        let function = &mut self.function;
        let mut slots = Vec::new();
        for (phi, uses) in &self.body.label_users {
            let Some(block) = function.block_of(*phi).filter(|_| function[*phi].op == Op::Phi) else { continue };
            let preds = &function[block].preds;
            if preds[..] == targets[uses.clone()] {
                continue;
            }
            slots.resize(function.block_count(), 0);
            preds.iter().enumerate().for_each(|(slot, pred)| slots[pred.index()] = slot);
            let mut ordered = SmallVec::<[Option<Value>; 4]>::from_elem(None, preds.len());
            for (index, operand) in uses.clone().zip(function.args(*phi)) {
                let (slot, (name, loc)) = (slots[targets[index].index()], self.body.label_uses[index]);
                if preds.get(slot) != Some(&targets[index]) {
                    return Err(Error::new(loc, format!("'%{name}' does not branch to this block")).into());
                }
                // Equal aggregates and constant expressions are separate values.
                let is_named =
                    |value: Value| function[value].op == Op::Const || function[value].loc != function[*phi].loc;
                if ordered[slot].replace(operand).is_some_and(|other| {
                    other != operand && is_named(other) && function[other].op != Op::ConstAggregate
                }) {
                    return Err(Error::new(loc, format!("the phi has two values for '%{name}'")).into());
                }
            }
            let operands: Option<SmallVec<[Value; 4]>> = ordered.into_iter().collect();
            let missing =
                || Error::new(function[*phi].loc, "the phi lacks a value for one of the block's predecessors");
            let operands = operands.ok_or_else(missing)?;
            function.set_args(*phi, &operands);
        }
        Ok(())
    }
}
