//! A function's values and blocks.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{
    Access, AsmId, Attributes, Context, Flags, FunctionFlags, IntrinsicId, Loc, Op, Parameter, SymbolId, Type,
    TypeData, Types,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "%v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

pub type ValueList = SmallVec<[Value; 4]>;

#[derive(Clone, Copy, Debug)]
pub struct ValueData {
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
    pub(crate) blocks: PrimaryMap<Block, BlockData>,
    arg_pool: Vec<Value>,
    leaves: FxHashMap<(Op, Type, u64), Value>,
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
        &mut self.values[value]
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
        }
    }

    pub fn reserve(&mut self, values: usize) {
        self.values.reserve(values);
        self.arg_pool.reserve(2 * values);
        self.leaves.reserve(values.min(100));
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
        let (first_arg, arg_count) = (self.arg_pool.len() as u32, args.len() as u32);
        self.arg_pool.extend_from_slice(args);
        let (block, previous, next) = (None.into(), None.into(), None.into());
        self.values.push(ValueData {
            op,
            flags: Flags::empty(),
            ty,
            imm,
            loc,
            block,
            previous,
            next,
            first_arg,
            arg_count,
        })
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
        self.args(value).collect()
    }

    #[inline]
    pub fn set_arg(&mut self, value: Value, index: usize, arg: Value) {
        let range = self.arg_range(value);
        self.arg_pool[range][index] = arg;
    }

    pub fn set_args(&mut self, value: Value, args: &[Value]) {
        let range = self.arg_range(value);
        if args.len() <= range.len() {
            self.arg_pool[range][..args.len()].copy_from_slice(args);
        } else {
            self[value].first_arg = self.arg_pool.len() as u32;
            self.arg_pool.extend_from_slice(args);
        }
        self[value].arg_count = args.len() as u32;
    }

    pub fn push_arg(&mut self, value: Value, arg: Value) {
        let range = self.arg_range(value);
        if range.end != self.arg_pool.len() {
            self[value].first_arg = self.arg_pool.len() as u32;
            self.arg_pool.extend_from_within(range);
        }
        self.arg_pool.push(arg);
        self[value].arg_count += 1;
    }

    /// Removes an operand and puts the last one in its place.
    pub(crate) fn swap_remove_arg(&mut self, value: Value, index: usize) {
        let range = self.arg_range(value);
        self.arg_pool[range.start + index] = self.arg_pool[range.end - 1];
        self[value].arg_count -= 1;
    }

    /// Makes every use of `old`, those in `new`'s operands too, a use of `new`, and erases `old`.
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if new != old {
            self.erase(old);
            (self[old].op, self[old].imm) = (Op::Forward, new.0.into());
        }
    }

    /// Erases a value that nothing uses, or will once the caller is done.
    pub fn erase(&mut self, value: Value) {
        self.unlink(value);
        (self[value].op, self[value].arg_count) = (Op::Erased, 0);
    }

    /// Points all operands past replaced values. It changes no meaning, and only speeds up later reads.
    pub fn shorten_forwarding(&mut self) {
        for index in 0..self.arg_pool.len() {
            let mut value = self.arg_pool[index];
            let target = self.resolve(value);
            self.arg_pool[index] = target;
            while value != target {
                value = Value(std::mem::replace(&mut self[value].imm, target.0.into()) as u32);
            }
        }
    }
}

/// What `imm` holds, and what an instruction may do.
impl Function {
    #[inline]
    pub fn access(&self, value: Value) -> Access {
        Access::from_imm(self[value].imm)
    }

    #[inline]
    pub fn intrinsic(&self, value: Value) -> Option<IntrinsicId> {
        (self[value].op == Op::Intrinsic).then(|| IntrinsicId::new(self[value].imm as usize))
    }

    #[inline]
    pub fn as_global(&self, value: Value) -> Option<SymbolId> {
        (self[value].op == Op::Global).then(|| SymbolId::new(self[value].imm as usize))
    }

    pub fn alloca_imm(element: Type, align: u64) -> u64 {
        u64::from(element.0) << 8 | u64::from(align.trailing_zeros())
    }

    /// An alloca's element type and alignment.
    pub fn alloca_layout(&self, alloca: Value) -> (Type, u64) {
        let imm = self[alloca].imm;
        (Type((imm >> 8) as u32), 1 << (imm & 63))
    }

    /// An alloca's bytes, if its count is a constant.
    pub fn alloca_size(&self, types: &Types, alloca: Value) -> Option<u64> {
        Some(types.alloc_size(self.alloca_layout(alloca).0).saturating_mul(self.as_constant(self.arg(alloca, 0))?))
    }

    /// Whether an instruction must stay even if nothing uses its result.
    #[inline]
    pub fn has_side_effects(&self, context: &Context, value: Value) -> bool {
        let imm = self[value].imm as usize;
        match self[value].op {
            Op::Store | Op::AtomicRmw | Op::CmpXchg | Op::Fence | Op::Call => true,
            Op::MemCopy | Op::MemMove | Op::MemSet | Op::Assume => true,
            Op::Load => !self.access(value).is_plain(),
            Op::Intrinsic => {
                let info = &context.intrinsics[IntrinsicId::new(imm)];
                info.writes_memory || info.side_effects || self.is_volatile_intrinsic(info, value)
            }
            Op::InlineAsm => {
                let asm = &context.asms[AsmId::new(imm)];
                asm.side_effects || self[value].ty == Type::VOID || asm.constraints.contains("~{memory}")
            }
            op => op.is_terminator(),
        }
    }

    pub fn is_volatile_intrinsic(&self, info: &crate::IntrinsicInfo, value: Value) -> bool {
        let cache_bits = self.args(value).next_back().filter(|_| info.has_cache_operand);
        cache_bits.and_then(|bits| self.as_constant(bits)).is_some_and(|bits| bits >> 31 != 0)
    }

    /// Whether an instruction depends on which lanes are active.
    #[inline]
    pub fn is_convergent(&self, context: &Context, value: Value) -> bool {
        match self[value].op {
            Op::Call | Op::InlineAsm => true,
            _ => self.intrinsic(value).is_some_and(|id| context.intrinsics[id].convergent),
        }
    }

    /// Whether the result depends on the operands alone, so that it may be merged, moved or dropped.
    #[inline]
    pub fn is_pure(&self, context: &Context, value: Value) -> bool {
        self[value].op.is_arithmetic()
            || self.intrinsic(value).is_some_and(|id| {
                let info = &context.intrinsics[id];
                !(info.convergent || info.reads_memory || info.writes_memory || info.side_effects)
            })
    }
}

/// The order of instructions in blocks.
impl Function {
    /// The first block. It has no predecessors.
    #[inline]
    pub fn entry(&self) -> Block {
        Block(0)
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// The size of a table indexed by block.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The blocks that have not been removed, in the order of their creation.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self.blocks.iter().filter(|(_, data)| !data.is_removed).map(|(block, _)| block)
    }

    /// The block that an instruction stands in. A leaf has none.
    #[inline]
    pub fn block_of(&self, value: Value) -> Option<Block> {
        self[value].block.expand()
    }

    #[inline]
    pub fn first(&self, block: Block) -> Option<Value> {
        self[block].first.expand()
    }

    #[inline]
    pub fn last(&self, block: Block) -> Option<Value> {
        self[block].last.expand()
    }

    #[inline]
    pub fn next(&self, value: Value) -> Option<Value> {
        self[value].next.expand()
    }

    #[inline]
    pub fn previous(&self, value: Value) -> Option<Value> {
        self[value].previous.expand()
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        self.last(block).expect("a block ends in a terminator")
    }

    pub fn first_after_phis(&self, block: Block) -> Value {
        self.insts(block).find(|&value| self[value].op != Op::Phi).expect("a block ends in a terminator")
    }

    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        std::iter::successors(self.first(block), |&value| self.next(value))
    }

    #[inline]
    pub fn insts_reversed(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        std::iter::successors(self.last(block), |&value| self.previous(value))
    }

    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        self.insts(block).take_while(|&value| self[value].op == Op::Phi)
    }

    pub fn all_insts(&self) -> impl Iterator<Item = Value> + '_ {
        self.blocks().flat_map(|block| self.insts(block))
    }

    /// Every instruction with this operation, in the order of their creation. Quicker than a walk of the blocks.
    pub fn insts_with(&self, op: Op) -> impl Iterator<Item = Value> + '_ {
        self.values.iter().filter(move |(_, data)| data.op == op && data.block.is_some()).map(|(value, _)| value)
    }

    #[inline]
    fn link(&mut self, value: Value, block: Block, previous: Option<Value>, next: Option<Value>) {
        debug_assert!(self[value].block.is_none());
        let data = &mut self[value];
        (data.block, data.previous, data.next) = (block.into(), previous.into(), next.into());
        self.join(block, previous, Some(value));
        self.join(block, Some(value), next);
    }

    #[inline]
    fn join(&mut self, block: Block, previous: Option<Value>, next: Option<Value>) {
        match previous {
            Some(previous) => self[previous].next = next.into(),
            None => self[block].first = next.into(),
        }
        match next {
            Some(next) => self[next].previous = previous.into(),
            None => self[block].last = previous.into(),
        }
    }

    #[inline]
    pub fn append(&mut self, block: Block, value: Value) {
        self.link(value, block, self.last(block), None);
    }

    pub fn prepend(&mut self, block: Block, value: Value) {
        self.link(value, block, None, self.first(block));
    }

    #[inline]
    pub fn insert_before(&mut self, anchor: Value, value: Value) {
        let block = self.block_of(anchor).expect("the anchor stands in a block");
        self.link(value, block, self.previous(anchor), Some(anchor));
    }

    pub fn insert_after(&mut self, anchor: Value, value: Value) {
        let block = self.block_of(anchor).expect("the anchor stands in a block");
        self.link(value, block, Some(anchor), self.next(anchor));
    }

    /// Takes an instruction out of its block, to be inserted elsewhere. Read its `next` before, not after.
    #[inline]
    pub fn unlink(&mut self, value: Value) {
        if let Some(block) = self[value].block.take() {
            self.join(block, self.previous(value), self.next(value));
        }
    }

    /// Drops the blocks and values, which leaves a declaration.
    pub fn clear_body(&mut self) {
        self.values.clear();
        self.blocks.clear();
        self.arg_pool.clear();
        self.leaves.clear();
    }
}
