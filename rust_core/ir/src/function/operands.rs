//! Where operands are kept, and the counts of their uses.
//!
//! Up to three lie in the value itself, with the last one repeated, so that they can be read without a branch on their
//! number. More lie in a pool, and then the value holds the first two and their place there.

use cranelift_entity::EntityRef;

use super::{Marks, Value, ValueData, ValueList};
use crate::{Function, Op};

const SHORT: usize = 3;

impl ValueData {
    #[inline]
    fn is_long(&self) -> bool {
        self.arg_count as usize > SHORT
    }

    #[inline]
    fn is_short(&self) -> bool {
        (1..=SHORT as u32).contains(&self.arg_count)
    }

    #[inline]
    fn pool_range(&self) -> std::ops::Range<usize> {
        let start = self.args[SHORT - 1].index();
        start..start + self.arg_count as usize
    }

    #[inline]
    pub fn arg_count(&self) -> usize {
        self.arg_count as usize
    }

    /// At most three operands, the last one repeated, as [`Function::refresh`] left them: one may have been replaced
    /// since. Without operands they mean nothing.
    #[inline]
    pub fn refreshed_args(&self) -> Option<[Value; SHORT]> {
        (!self.is_long()).then_some(self.args)
    }
}

impl Function {
    #[inline]
    fn stored_args(&self, value: Value) -> &[Value] {
        let data = &self[value];
        if data.is_long() { &self.arg_pool[data.pool_range()] } else { &data.args[..data.arg_count()] }
    }

    /// Counts a use of each operand, and gives what their value holds of them.
    #[inline]
    pub(super) fn store_args(&mut self, args: &[Value]) -> [Value; SHORT] {
        match *args {
            [] => [Value(0); SHORT],
            [only] => [self.add_use(only); SHORT],
            [first, second] => {
                let (first, second) = (self.add_use(first), self.add_use(second));
                [first, second, second]
            }
            [first, second, third] => [self.add_use(first), self.add_use(second), self.add_use(third)],
            _ => self.store_in_pool(args),
        }
    }

    fn store_in_pool(&mut self, args: &[Value]) -> [Value; SHORT] {
        let start = self.arg_pool.len();
        for &arg in args {
            let arg = self.add_use(arg);
            self.arg_pool.push(arg);
        }
        [self.arg_pool[start], self.arg_pool[start + 1], Value::new(start)]
    }

    /// Leaves the counts of uses alone.
    fn overwrite_arg(&mut self, value: Value, index: usize, arg: Value) {
        let data = &mut self.values[value];
        if data.is_long() {
            self.arg_pool[data.pool_range()][index] = arg;
            data.args[..SHORT - 1].get_mut(index).into_iter().for_each(|held| *held = arg);
        } else {
            data.args[index] = arg;
            data.args[1] = data.args[1.min(data.arg_count() - 1)];
            data.args[2] = data.args[data.arg_count() - 1];
        }
    }

    #[inline]
    fn add_use(&mut self, value: Value) -> Value {
        let value = self.resolve(value);
        self.values[value].use_count += 1;
        value
    }

    #[inline]
    fn end_use(&mut self, value: Value) {
        let value = self.resolve(value);
        self.values[value].use_count -= 1;
    }

    /// Leaves the value without operands.
    #[inline]
    pub(super) fn release_args(&mut self, value: Value) {
        let data = &mut self.values[value];
        let (count, args) = (std::mem::take(&mut data.arg_count) as usize, data.args);
        for index in 0..count {
            self.end_use(if count > SHORT { self.arg_pool[args[SHORT - 1].index() + index] } else { args[index] });
        }
    }

    /// The operands that all values were made with, erased ones too.
    pub fn operand_count(&self) -> usize {
        self.operand_count
    }

    /// How many operands a value is: of instructions, in a block or not, and of aggregate constants.
    #[inline]
    pub fn use_count(&self, value: Value) -> u32 {
        self[value].use_count
    }

    /// What stands for `value` after all replacements.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while self[value].op == Op::Forward {
            value = Value(self[value].imm as u32);
        }
        value
    }

    #[inline]
    pub fn arg_count(&self, value: Value) -> usize {
        self[value].arg_count()
    }

    #[inline]
    pub fn arg(&self, value: Value, index: usize) -> Value {
        debug_assert!(index < self.arg_count(value));
        self.resolve(if index < SHORT - 1 { self[value].args[index] } else { self.stored_args(value)[index] })
    }

    #[inline]
    pub fn args(&self, value: Value) -> impl ExactSizeIterator<Item = Value> + DoubleEndedIterator + Clone + '_ {
        self.stored_args(value).iter().map(|&arg| self.resolve(arg))
    }

    /// One to three operands, the last one repeated.
    #[inline(always)]
    pub fn short_args(&self, value: Value) -> Option<[Value; SHORT]> {
        let data = &self[value];
        let args = data.is_short().then_some(data.args)?;
        Some(if self.any_is_replaced(args) { self.resolve_each(args) } else { args })
    }

    /// What [`Self::short_args`] are.
    #[inline(always)]
    pub fn short_arg_data(&self, value: Value) -> Option<[&ValueData; SHORT]> {
        let data = &self[value];
        let look_up = |[a, b, c]: [Value; SHORT]| [&self[a], &self[b], &self[c]];
        let args = data.is_short().then_some(data.args)?;
        Some(if self.any_is_replaced(args) { look_up(self.resolve_each(args)) } else { look_up(args) })
    }

    #[inline(always)]
    fn any_is_replaced(&self, [a, b, c]: [Value; SHORT]) -> bool {
        self[a].op == Op::Forward || self[b].op == Op::Forward || self[c].op == Op::Forward
    }

    #[cold]
    fn resolve_each(&self, [a, b, c]: [Value; SHORT]) -> [Value; SHORT] {
        [self.resolve(a), self.resolve(b), self.resolve(c)]
    }

    /// Visits each operand at least once. That is quicker than [`Self::args`], whose number is hard to predict.
    #[inline(always)]
    pub fn visit_args(&self, value: Value, mut visit: impl FnMut(Value)) {
        match self.short_args(value) {
            Some([a, b, c]) => {
                visit(a);
                visit(b);
                visit(c);
            }
            None => self.args(value).for_each(visit),
        }
    }

    /// Like [`Self::visit_args`].
    #[inline(always)]
    pub fn visit_arg_data(&self, value: Value, mut visit: impl FnMut(&ValueData)) {
        match self.short_arg_data(value) {
            Some([a, b, c]) => {
                visit(a);
                visit(b);
                visit(c);
            }
            None => self.args(value).for_each(|arg| visit(&self[arg])),
        }
    }

    /// Whether an operand passes a test that is cheap enough to make of all.
    #[inline(always)]
    pub fn any_arg(&self, value: Value, test: impl Fn(Value) -> bool) -> bool {
        let mut any = false;
        self.visit_args(value, |arg| any |= test(arg));
        any
    }

    /// The operands, free of the borrow.
    #[inline]
    pub fn arg_list(&self, value: Value) -> ValueList {
        match self.short_args(value) {
            Some([a, b, c]) => ValueList::from_buf_and_len([a, b, c, c], self.arg_count(value)),
            None => self.args(value).collect(),
        }
    }

    pub fn set_arg(&mut self, value: Value, index: usize, arg: Value) {
        self.end_use(self.stored_args(value)[index]);
        let arg = self.add_use(arg);
        self.overwrite_arg(value, index, arg);
        self.note_edit(value);
    }

    pub fn set_args(&mut self, value: Value, args: &[Value]) {
        if args.len() > SHORT && args.len() <= self.arg_count(value) {
            (args.len()..self.arg_count(value)).for_each(|index| self.end_use(self.stored_args(value)[index]));
            self.values[value].arg_count = args.len() as u32;
            return args.iter().enumerate().for_each(|(index, &arg)| self.set_arg(value, index, arg));
        }
        self.release_args(value);
        let held = self.store_args(args);
        let data = &mut self[value];
        (data.args, data.arg_count) = (held, args.len() as u32);
        data.marks.remove(Marks::HAS_ROOM);
    }

    pub fn push_arg(&mut self, value: Value, arg: Value) {
        let count = self.arg_count(value);
        if count >= SHORT && (count.is_power_of_two() || !self[value].marks.contains(Marks::HAS_ROOM)) {
            let (start, data) = (self.arg_pool.len(), &mut self.values[value]);
            match data.is_long() {
                true => self.arg_pool.extend_from_within(data.pool_range()),
                false => self.arg_pool.extend_from_slice(&data.args),
            }
            self.arg_pool.resize(start + (count + 1).next_power_of_two(), value);
            data.args[SHORT - 1] = Value::new(start);
            data.marks |= Marks::HAS_ROOM;
        }
        self[value].arg_count += 1;
        let arg = self.add_use(arg);
        self.overwrite_arg(value, count, arg);
    }

    /// Removes an operand and puts the last one in its place.
    pub(crate) fn swap_remove_arg(&mut self, value: Value, index: usize) {
        let count = self.arg_count(value) - 1;
        if count <= SHORT {
            let mut args = self.arg_list(value);
            args.swap_remove(index);
            return self.set_args(value, &args);
        }
        self.end_use(self.stored_args(value)[index]);
        self.overwrite_arg(value, index, self.stored_args(value)[count]);
        self[value].arg_count -= 1;
    }

    /// Points an instruction's operands past replaced values, which counts as an edit. Returns the newest of them, or
    /// any value if there is none.
    #[inline]
    pub(super) fn straighten_args(&mut self, inst: Value) -> Value {
        let data = &self[inst];
        if data.is_long() {
            return self.straighten_pooled_args(inst);
        }
        let mut args = data.args;
        if self.any_is_replaced(args) && data.arg_count != 0 {
            args = self.resolve_each(args);
            let data = &mut self.values[inst];
            (data.args, data.marks) = (args, data.marks | Marks::EDITED);
        }
        Value(args[0].0.max(args[1].0).max(args[2].0))
    }

    fn straighten_pooled_args(&mut self, inst: Value) -> Value {
        let mut newest = Value(0);
        for (index, place) in self[inst].pool_range().enumerate() {
            let arg = self.resolve(self.arg_pool[place]);
            if arg != self.arg_pool[place] {
                self.overwrite_arg(inst, index, arg);
                self.values[inst].marks |= Marks::EDITED;
            }
            newest = newest.max(arg);
        }
        newest
    }
}
