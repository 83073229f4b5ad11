//! A function's values and blocks.

mod blocks;
mod effects;
mod knowledge;
mod leaves;
mod operands;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
pub use knowledge::ControlFlow;
use knowledge::Knowledge;
use leaves::Leaves;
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
    /// See [`operands`].
    args: [Value; 3],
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
        /// See [`ValueData::is_ordinary_constant`].
        const ORDINARY = 4;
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
    operand_count: usize,
    leaves: Leaves,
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

/// Values.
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
            operand_count: 0,
            leaves: Leaves::default(),
            newest: [None.into(); Op::COUNT],
            knowledge: Knowledge::default(),
        }
    }

    pub fn reserve(&mut self, values: usize) {
        self.values.reserve(values);
        self.blocks.reserve(values / 32);
        self.reserve_leaves(values / 4);
    }

    pub fn reserve_values(&mut self, more: usize) {
        self.values.reserve(more);
    }

    /// For a walk that comes to a short function after many others.
    pub fn prefetch(&self) {
        crate::prefetch(&self.values.as_values_slice()[..self.values.len().min(256)]);
    }

    /// Drops the blocks and values, which leaves a declaration.
    pub fn clear_body(&mut self) {
        self.values.clear();
        self.blocks.clear();
        self.arg_pool.clear();
        (self.operand_count, self.leaves) = (0, Leaves::default());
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

    /// A new value that stands in no block yet.
    #[inline]
    pub fn create(&mut self, op: Op, ty: Type, args: &[Value], imm: u64, loc: Loc) -> Value {
        self.create_with(op, ty, args, imm, Flags::empty(), loc)
    }

    #[inline]
    pub fn create_with(&mut self, op: Op, ty: Type, args: &[Value], imm: u64, flags: Flags, loc: Loc) -> Value {
        let (arg_count, args) = (args.len() as u32, self.store_args(args));
        self.operand_count += arg_count as usize;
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
            args,
            arg_count,
            use_count: 0,
            previous_alike,
            marks: Marks::empty(),
        })
    }

    /// The newest instruction among the first `count` values that has no use, but for stores and terminators.
    #[inline]
    pub fn last_unused(&self, count: usize) -> Option<Value> {
        // As one number, so that it takes one branch.
        let ties =
            |data: &ValueData| data.use_count | u32::from(!data.op.needs_a_use()) | u32::from(data.block.is_none());
        self.values.as_values_slice()[..count].iter().rposition(|data| ties(data) == 0).map(Value::new)
    }

    /// The values that were made with this operation and still have it, newest first.
    #[inline]
    pub fn values_with(&self, op: Op) -> impl Iterator<Item = Value> + '_ {
        let made = std::iter::successors(self.newest[op as usize].expand(), |&it| self[it].previous_alike.expand());
        made.filter(move |&value| self[value].op == op)
    }

    /// The last value that was made with this operation, though it may have been erased or replaced since.
    #[inline]
    pub fn newest_with(&self, op: Op) -> Option<Value> {
        self.newest[op as usize].expand()
    }

    /// Whether any value, erased or not, was made with this operation.
    #[inline]
    pub fn has_made(&self, op: Op) -> bool {
        self.newest[op as usize].is_some()
    }

    /// The operations of which [`Self::has_made`] holds.
    pub fn made_ops(&self) -> SmallVec<[Op; 256]> {
        let (mut ops, mut count) = ([Op::Erased; 256], 0u8);
        for (&op, newest) in Op::ALL.iter().zip(&self.newest) {
            ops[usize::from(count)] = op;
            count += u8::from(newest.is_some());
        }
        SmallVec::from_buf_and_len(ops, count.into())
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

    fn note_edit(&mut self, value: Value) {
        self.knowledge.values_changed();
        self.values[value].marks |= Marks::EDITED;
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
        self.release_args(value);
        self.values[value].op = Op::Erased;
    }
}
