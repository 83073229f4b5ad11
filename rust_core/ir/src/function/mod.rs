//! A function's values and blocks.

mod blocks;
mod effects;
mod knowledge;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
pub use knowledge::ControlFlow;
use knowledge::Knowledge;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Attributes, Flags, FunctionFlags, Loc, Op, Parameter, SymbolId, Type, TypeData, Types};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "%v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

pub type ValueList = SmallVec<[Value; 4]>;

#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    /// Values are listed by it, so it may be changed in place only to a phi or a terminator.
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    /// Its meaning depends on the [`Op`].
    pub imm: u64,
    pub loc: Loc,
    block: PackedOption<Block>,
    previous: PackedOption<Value>,
    next: PackedOption<Value>,
    first_arg: u32,
    arg_count: u32,
    use_count: u32,
    /// The value made before this one with the same operation.
    previous_alike: PackedOption<Value>,
    marks: Marks,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug)]
    struct Marks: u8 {
        /// Changed, moved or replaced since it was last settled.
        const EDITED = 1;
        /// The pool has room for the operands to grow to the next power of two.
        const HAS_ROOM = 2;
    }
}

/// Phis come first and a terminator last.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Each predecessor once, in the order of the phis' operands.
    pub preds: SmallVec<[Block; 4]>,
    /// In the terminator's order. A block may occur twice.
    pub succs: SmallVec<[Block; 4]>,
    /// What `!llvm.loop` on the terminator asks for: 1 forbids unrolling, and `u32::MAX` asks for all of it.
    pub unroll_count: Option<u32>,
    pub(crate) is_removed: bool,
    first: PackedOption<Value>,
    last: PackedOption<Value>,
}

#[derive(Clone)]
pub struct Function {
    pub symbol: SymbolId,
    pub params: Vec<Parameter>,
    pub result: Type,
    pub attributes: Attributes,
    /// Of a kernel, once it is lowered.
    pub layout: crate::KernelLayout,
    pub loc: Loc,
    values: PrimaryMap<Value, ValueData>,
    blocks: PrimaryMap<Block, BlockData>,
    arg_pool: Vec<Value>,
    leaves: FxHashMap<(Op, Type, u64), Value>,
    /// By operation.
    newest: [PackedOption<Value>; Op::COUNT],
    knowledge: Knowledge,
}

impl std::ops::Index<Value> for Function {
    type Output = ValueData;

    #[inline]
    fn index(&self, value: Value) -> &ValueData {
        &self.values[value]
    }
}

impl std::ops::IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut ValueData {
        self.knowledge.values_changed();
        let data = &mut self.values[value];
        data.marks |= Marks::EDITED;
        data
    }
}

impl std::ops::Index<Block> for Function {
    type Output = BlockData;

    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl std::ops::IndexMut<Block> for Function {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        self.knowledge.edges_changed();
        &mut self.blocks[block]
    }
}

/// Values and their operands.
impl Function {
    pub fn new(symbol: SymbolId, params: Vec<Parameter>, result: Type) -> Function {
        Function {
            symbol,
            params,
            result,
            attributes: Attributes::default(),
            layout: Default::default(),
            loc: Loc::NONE,
            values: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            arg_pool: Vec::new(),
            leaves: FxHashMap::default(),
            newest: [None.into(); Op::COUNT],
            knowledge: Knowledge::default(),
        }
    }

    pub fn reserve(&mut self, values: usize) {
        self.values.reserve(values);
        self.arg_pool.reserve(2 * values);
        self.leaves.reserve((values / 4).min(100));
        self.blocks.reserve(values / 32);
    }

    /// Drops the blocks and values, which leaves a declaration.
    pub fn clear_body(&mut self) {
        self.values.clear();
        self.blocks.clear();
        self.arg_pool.clear();
        self.leaves.clear();
        (self.newest, self.knowledge) = ([None.into(); Op::COUNT], Knowledge::default());
    }

    pub fn is_kernel(&self) -> bool {
        self.attributes.flags.contains(FunctionFlags::KERNEL)
    }

    pub fn is_declaration(&self) -> bool {
        self.blocks.is_empty()
    }

    /// The size of a table indexed by value.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// The operands of all values together, erased ones too.
    pub fn operand_count(&self) -> usize {
        self.arg_pool.len()
    }

    /// A new value that stands in no block yet.
    #[inline]
    pub fn create(&mut self, op: Op, ty: Type, args: &[Value], imm: u64, loc: Loc) -> Value {
        self.create_with(op, ty, args, imm, Flags::empty(), loc)
    }

    #[inline]
    pub fn create_with(&mut self, op: Op, ty: Type, args: &[Value], imm: u64, flags: Flags, loc: Loc) -> Value {
        let (first_arg, arg_count) = (self.arg_pool.len() as u32, args.len() as u32);
        for &arg in args {
            let arg = self.add_use(arg);
            self.arg_pool.push(arg);
        }
        let previous_alike = std::mem::replace(&mut self.newest[op as usize], self.values.next_key().into());
        self.values.push(ValueData {
            op,
            flags,
            ty,
            imm,
            loc,
            block: None.into(),
            previous: None.into(),
            next: None.into(),
            first_arg,
            arg_count,
            use_count: 0,
            previous_alike,
            marks: Marks::empty(),
        })
    }

    #[inline]
    fn add_use(&mut self, value: Value) -> Value {
        let value = self.resolve(value);
        self.values[value].use_count += 1;
        value
    }

    /// Ends the use that an entry of the pool stands for.
    #[inline]
    fn release(&mut self, place: usize) {
        let value = self.resolve(self.arg_pool[place]);
        self.values[value].use_count -= 1;
    }

    /// How many operands a value is: of instructions, in a block or not, and of aggregate constants.
    #[inline]
    pub fn use_count(&self, value: Value) -> u32 {
        self[value].use_count
    }

    /// The newest instruction among the first `count` values that has no use.
    #[inline]
    pub fn last_unused(&self, count: usize) -> Option<Value> {
        let values = &self.values.as_values_slice()[..count];
        values.iter().rposition(|data| (data.use_count == 0) & data.block.is_some()).map(Value::new)
    }

    /// The values that were made with this operation and still have it, newest first.
    #[inline]
    pub fn values_with(&self, op: Op) -> impl Iterator<Item = Value> + '_ {
        let made = std::iter::successors(self.newest[op as usize].expand(), |&it| self[it].previous_alike.expand());
        made.filter(move |&value| self[value].op == op)
    }

    /// Whether any value, erased or not, was made with this operation.
    #[inline]
    pub fn has_made(&self, op: Op) -> bool {
        self.newest[op as usize].is_some()
    }

    /// Equal leaves are one value. One that was replaced, as a parameter may be, is made anew.
    fn leaf(&mut self, op: Op, ty: Type, imm: u64) -> Value {
        if let Some(&value) = self.leaves.get(&(op, ty, imm))
            && self[value].op == op
        {
            return value;
        }
        let value = self.create(op, ty, &[], imm, Loc::NONE);
        self.leaves.insert((op, ty, imm), value);
        value
    }

    /// `bits` must have no bit set above the type's width.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.leaf(Op::Const, ty, bits)
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.leaf(Op::Undef, ty, 0)
    }

    pub fn global(&mut self, ty: Type, symbol: SymbolId) -> Value {
        self.leaf(Op::Global, ty, symbol.index() as u64)
    }

    pub fn param(&mut self, index: usize) -> Value {
        self.leaf(Op::Param, self.params[index].ty, index as u64)
    }

    /// The constant with these members, or a wide integer with these `i64` words, in its one canonical form.
    pub fn constant_aggregate(&mut self, types: &Types, ty: Type, members: &[Value]) -> Value {
        if members.iter().all(|&member| self[member].op == Op::Undef) {
            return self.undef(ty);
        }
        let is_zero = |member: &Value| self.as_constant(*member) == Some(0);
        match (types.data(ty), self.as_constant(members[0])) {
            (_, Some(0)) if members.iter().all(is_zero) => self.constant(ty, 0),
            (TypeData::Int(_), Some(low)) if members[1..].iter().all(is_zero) => self.constant(ty, low),
            (&TypeData::Vector(element, _), _)
                if types.bits(ty) <= 64 && members.iter().all(|&member| self[member].op == Op::Const) =>
            {
                let width = types.bits(element) as usize;
                let bits =
                    members.iter().enumerate().fold(0, |bits, (i, &member)| bits | self[member].imm << (i * width));
                self.constant(ty, bits)
            }
            _ => self.create(Op::ConstAggregate, ty, members, 0, Loc::NONE),
        }
    }

    /// An element or field of a constant vector, array or struct.
    pub fn constant_member(&mut self, types: &Types, value: Value, index: u64) -> Option<Value> {
        let ValueData { op, ty, imm, .. } = self[value];
        let (member, _) = types.member(ty, index)?;
        match op {
            Op::Undef => Some(self.undef(member)),
            Op::ConstAggregate => Some(self.arg(value, index as usize)),
            Op::Const if imm == 0 => Some(self.constant(member, 0)),
            Op::Const => {
                let width = u64::from(types.bits(member));
                Some(self.constant(member, imm >> (index * width) & u64::MAX >> (64 - width)))
            }
            _ => None,
        }
    }

    /// The bits of an [`Op::Const`].
    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        let data = &self[value];
        (data.op == Op::Const).then_some(data.imm)
    }

    /// An integer constant of at most 64 bits, with its sign extended.
    #[inline]
    pub fn as_signed_constant(&self, types: &Types, value: Value) -> Option<i64> {
        let bits = self.as_constant(value)?;
        let unused = 64u32.checked_sub(types.bits(self[value].ty).max(1))?;
        Some((bits << unused) as i64 >> unused)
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
    fn arg_range(&self, value: Value) -> std::ops::Range<usize> {
        let data = &self[value];
        data.first_arg as usize..(data.first_arg + data.arg_count) as usize
    }

    #[inline]
    pub fn arg_count(&self, value: Value) -> usize {
        self[value].arg_count as usize
    }

    #[inline]
    pub fn arg(&self, value: Value, index: usize) -> Value {
        debug_assert!(index < self.arg_count(value));
        self.resolve(self.arg_pool[self[value].first_arg as usize + index])
    }

    #[inline]
    pub fn args(&self, value: Value) -> impl ExactSizeIterator<Item = Value> + DoubleEndedIterator + Clone + '_ {
        self.arg_pool[self.arg_range(value)].iter().map(|&arg| self.resolve(arg))
    }

    /// The operands, free of the borrow.
    #[inline]
    pub fn arg_list(&self, value: Value) -> ValueList {
        let raw = &self.arg_pool[self.arg_range(value)];
        match raw.len().checked_sub(1) {
            // Repeating the last operand spares a branch on their number.
            Some(last @ ..3) => {
                let (a, b, c) = (self.resolve(raw[0]), self.resolve(raw[last.min(1)]), self.resolve(raw[last]));
                ValueList::from_buf_and_len([a, b, c, c], raw.len())
            }
            _ => self.args(value).collect(),
        }
    }

    #[inline]
    pub fn set_arg(&mut self, value: Value, index: usize, arg: Value) {
        let place = self.arg_range(value).nth(index).expect("the operand exists");
        self.release(place);
        self.arg_pool[place] = self.add_use(arg);
        self.note_edit(value);
    }

    fn note_edit(&mut self, value: Value) {
        self.knowledge.values_changed();
        self.values[value].marks |= Marks::EDITED;
    }

    pub fn set_args(&mut self, value: Value, args: &[Value]) {
        self.arg_range(value).for_each(|place| self.release(place));
        if args.len() > self.arg_count(value) {
            self.move_args(value, args.len());
        }
        self[value].arg_count = args.len() as u32;
        for (place, &arg) in self.arg_range(value).zip(args) {
            self.arg_pool[place] = self.add_use(arg);
        }
    }

    /// Moves the operands to the end of the pool, into a space for `room` of them.
    fn move_args(&mut self, value: Value, room: usize) {
        let start = self.arg_pool.len();
        self.arg_pool.extend_from_within(self.arg_range(value));
        self.arg_pool.resize(start + room, value);
        self.values[value].first_arg = start as u32;
        self.values[value].marks.set(Marks::HAS_ROOM, room.is_power_of_two());
    }

    pub fn push_arg(&mut self, value: Value, arg: Value) {
        let count = self.arg_count(value);
        if count.is_power_of_two() || !self[value].marks.contains(Marks::HAS_ROOM) {
            self.move_args(value, (count + 1).next_power_of_two());
        }
        let place = self.arg_range(value).end;
        self.arg_pool[place] = self.add_use(arg);
        self[value].arg_count += 1;
    }

    /// Removes an operand and puts the last one in its place.
    pub(crate) fn swap_remove_arg(&mut self, value: Value, index: usize) {
        let range = self.arg_range(value);
        self.release(range.start + index);
        self.arg_pool[range.start + index] = self.arg_pool[range.end - 1];
        self[value].arg_count -= 1;
    }

    /// Makes every use of `old`, those in `new`'s operands too, a use of `new`, and erases `old`.
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if new != old {
            self.erase(old);
            let data = &mut self[old];
            (data.op, data.imm) = (Op::Forward, new.0.into());
            self.values[new].use_count += std::mem::take(&mut data.use_count);
        }
    }

    /// Erases a value that nothing uses, or will once the caller is done.
    pub fn erase(&mut self, value: Value) {
        self.unlink(value);
        self.arg_range(value).for_each(|place| self.release(place));
        let data = &mut self.values[value];
        (data.op, data.arg_count) = (Op::Erased, 0);
    }
}
