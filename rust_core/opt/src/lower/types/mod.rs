//! Type legalisation, in one walk.
//!
//! A value whose type is not legal becomes a list of [`Lane`]s, one for each scalar in it, and a lane only says where
//! its bits are. So inserts, extracts, shuffles and most bitcasts move lanes and build nothing. Bits are put together
//! where an instruction needs them in one register.

mod bits;
mod floats;
mod integers;
mod layout;
mod memory;
mod poison;
mod registers;
mod vectors;
mod wide;

use std::ops::Range;
use std::rc::Rc;

use amdgpu_ir::{
    Builder, Context, EntityRef, Error, Flags, Function, Op, PackedOption, Position, Result, SecondaryMap, Type, Types,
    Value, ValueList, tabulated,
};
use smallvec::{SmallVec, smallvec};

use self::bits::Lane;
use self::layout::{Leaf, WHOLE_TYPES, type_bit};
use super::LoweringTarget;

/// In values.
const LARGE_FUNCTION: usize = 1 << 11;
const MAX_RESERVED_VALUES: usize = 1 << 21;

type Lanes = SmallVec<[Lane; 16]>;

/// What an instruction does, apart from its operands and type.
#[derive(Clone, Copy)]
struct Operation {
    op: Op,
    imm: u64,
    flags: Flags,
}

impl Operation {
    fn plain(op: Op) -> Operation {
        Operation { op, imm: 0, flags: Flags::empty() }
    }

    /// For operands with undefined upper bits, of which the flags promise nothing.
    fn without_integer_flags(self) -> Operation {
        Operation { flags: self.flags & (Flags::FAST | Flags::RELAXED_ACCURACY | Flags::EDGE_IS_POISON), ..self }
    }
}

/// A scalar of any type in legal registers: one carrier, or the `i64` words of a wide integer.
/// The bits above its width are undefined.
#[derive(Clone)]
struct Scalar {
    ty: Type,
    words: SmallVec<[Value; 2]>,
}

impl Scalar {
    fn new(ty: Type, carrier: Value) -> Scalar {
        Scalar { ty, words: smallvec![carrier] }
    }
}

/// What stands for a value of the input.
#[derive(Clone, Copy, Default)]
struct Dissolved {
    /// Where its lanes start and end in the pool. The end is zero until they are known.
    lanes: (u32, u32),
    /// All its bits in one legal value, once something has needed that.
    register: PackedOption<Value>,
}

struct Legalizer<'a> {
    b: Builder<'a>,
    target: &'a LoweringTarget,
    layouts: Vec<Option<Rc<[Leaf]>>>,
    pool: Vec<Lane>,
    dissolved: SecondaryMap<Value, Dissolved>,
    /// Dissolved instructions stay until the end, to mark where their bits may be put together.
    obsolete: Vec<Value>,
    /// Each dissolved phi, and the phis of its parts.
    phis: Vec<(Value, ValueList)>,
    /// The loads of the input whose only use is a `sext`, in order.
    extended_loads: Vec<Value>,
    /// Those whose size is known to be within the limit.
    checked_types: u64,
    undefined: Lane,
}

pub fn legalize_types(function: &mut Function, context: &mut Context, target: &LoweringTarget) -> Result<()> {
    function.remove_unreachable_blocks();
    poison::forget_promises(function, &context.types);
    let (flow, mut known) = (function.control_flow(), function.take_known_bits());
    let mut extended_loads = Vec::new();
    for load in function.values_with(Op::SExt).map(|extension| function.arg(extension, 0)) {
        if function[load].op == Op::Load && function.use_count(load) == 1 && function[load].ty != Type::I32 {
            extended_loads.push(load);
        }
    }
    extended_loads.sort_unstable();
    make_room_for_elements(function, &context.types);
    let undefined = Lane::of(function.undef(Type::I32));
    let first = function.first_after_phis(function.entry());
    let mut legalizer = Legalizer {
        b: Builder::before(function, context, first),
        target,
        layouts: Vec::new(),
        pool: Vec::new(),
        dissolved: SecondaryMap::new(),
        obsolete: Vec::new(),
        phis: Vec::new(),
        extended_loads,
        checked_types: WHOLE_TYPES,
        undefined,
    };
    legalizer.legalize_signature()?;
    for &block in flow.dominators.order() {
        // What takes the parameters apart is legal already.
        let is_entry = block == legalizer.b.function.entry();
        let mut cursor = if is_entry { Some(first) } else { legalizer.b.function.first(block) };
        while let Some(inst) = cursor {
            cursor = legalizer.b.function.next(inst);
            if is_wide_shift(legalizer.b.function, inst) {
                narrow_constant_count(legalizer.b.function, inst);
            } else if !legalizer.is_legal(inst) {
                // An element of a vector, of which nothing was known, may now turn out to be a known scalar.
                let op = legalizer.b.function[inst].op;
                if matches!(op, Op::ExtractElement | Op::ExtractValue | Op::Bitcast | Op::Freeze)
                    && known.has_seen(inst)
                {
                    known.clear();
                }
                legalizer.b.position = Position::Before(inst);
                legalizer.b.loc = legalizer.b.function[inst].loc;
                legalizer.legalize(inst)?;
            }
        }
    }
    if !legalizer.phis.is_empty() {
        legalizer.complete_phis();
    }
    legalizer.obsolete.iter().for_each(|&inst| legalizer.b.function.erase(inst));
    function.keep_known_bits(known);
    Ok(())
}

/// In a large function, growing the values step by step would touch twice the memory.
fn make_room_for_elements(function: &mut Function, types: &Types) {
    if function.value_count() >= LARGE_FUNCTION {
        let elements = |index| types.as_vector(function[Value::new(index)].ty).map_or(0, |(_, count)| count as usize);
        let count = (0..function.value_count()).map(elements).fold(0, usize::saturating_add);
        function.reserve_values(count.min(MAX_RESERVED_VALUES));
    }
}

#[inline]
fn is_wide_shift(function: &Function, inst: Value) -> bool {
    matches!(function[inst].op, Op::Shl | Op::LShr | Op::AShr) & (function[inst].ty == Type::I64)
}

/// Nearly every address has such a shift, and a rule would build it anew.
fn narrow_constant_count(function: &mut Function, shift: Value) {
    if let Some(count) = function.as_constant(function.arg(shift, 1)) {
        let count = function.constant(Type::I32, count & 0xffff_ffff);
        function.set_arg(shift, 1, count);
        function[shift].flags = Flags::empty();
    }
}

impl Legalizer<'_> {
    #[inline]
    fn is_legal(&self, inst: Value) -> bool {
        use Op::*;
        let function = &*self.b.function;
        let data = &function[inst];
        let mut types = type_bit(data.ty);
        function.visit_arg_data(inst, |arg| types |= type_bit(arg.ty));
        let is_simple = tabulated!(data.op, |op| {
            matches!(op, And | Or | Xor | Select | Phi | Br | CondBr | ZExt | SExt | Trunc | InlineAsm)
        });
        let is_special = tabulated!(data.op, |op| matches!(op, Freeze | ExtractValue | PtrToInt | IntToPtr | Ldexp));
        let is_plain = (types & type_bit(Type::I1) == 0) & data.op.is_arithmetic() & !is_special;
        if (types & !WHOLE_TYPES == 0) & (is_simple | is_plain) {
            return true;
        }
        if types & !WHOLE_TYPES != 0
            && !(self.is_whole(data.ty) && function.args(inst).all(|arg| self.is_whole(function[arg].ty)))
        {
            return false;
        }
        let operand = |index| function[function.arg(inst, index)].ty;
        match data.op {
            _ if is_simple | is_plain => true,
            Load | Store => self.is_one_access(inst),
            Freeze | Assume | ExtractValue => false,
            PtrToInt | IntToPtr => self.bits(data.ty) == self.bits(operand(0)),
            Intrinsic => self.target.lane_operands(data.imm) == 0 || self.bits(data.ty) == 32,
            Ldexp => operand(1) == Type::I32,
            Call | Ret => data.ty != Type::I1 && function.args(inst).all(|arg| function[arg].ty != Type::I1),
            FpToUI | FpToSI | FpToUISat | FpToSISat | FrexpExponent => data.ty != Type::I1,
            _ => function.arg_count(inst) == 0 || operand(0) != Type::I1,
        }
    }

    fn legalize(&mut self, inst: Value) -> Result<()> {
        use Op::*;
        let data = self.b.function[inst];
        let args = self.b.function.arg_list(inst);
        if self.pool.capacity() == 0 {
            self.pool.reserve(256);
            self.obsolete.reserve(64);
            self.dissolved.resize(self.b.function.value_count());
        }
        self.check_size(data.ty)?;
        for &arg in args.iter().filter(|_| data.op != Phi) {
            self.check_size(self.b.ty(arg))?;
        }
        let operation = Operation { op: data.op, imm: data.imm, flags: data.flags };
        let lanes = match data.op {
            Assume => {
                self.b.function.erase(inst);
                return Ok(());
            }
            Store => return self.store(inst, args[0], args[1]),
            Load => self.load(inst, args[0])?,
            Phi => self.phi(inst),
            Freeze => self.freeze(args[0]),
            Bitcast => self.regroup(args[0], data.ty),
            Build => args.iter().flat_map(|&member| self.lanes(member)).collect(),
            ExtractValue => self.extract(args[0], data.imm),
            InsertValue => {
                self.insert(inst, args[0], args[1], data.imm);
                return Ok(());
            }
            ExtractElement | InsertElement => match self.b.function.as_constant(args[args.len() - 1]) {
                Some(index) if data.op == ExtractElement => self.extract(args[0], index),
                Some(index) => {
                    self.insert(inst, args[0], args[1], index);
                    return Ok(());
                }
                None if data.op == ExtractElement => self.extract_dynamic(args[0], args[1]),
                None => self.insert_dynamic(args[0], args[1], args[2]),
            },
            Shuffle => self.shuffle(data.ty, args[0], args[1], args[2]),
            Reduce => self.reduce(operation, data.ty, &args)?,
            Select if self.b.ty(args[0]) == Type::I1 => self.by_parts(operation, data.ty, &args[..1], &args[1..]),
            LaneCopy => self.by_parts(operation, data.ty, &[], &args),
            And | Or | Xor if self.is_packed(data.ty) => self.by_parts(operation, data.ty, &[], &args),
            Alloca => {
                let count = self.index(args[0]);
                self.b.function.set_arg(inst, 0, count);
                return Ok(());
            }
            SExt if self.extend_in_load(inst, args[0]) => return Ok(()),
            Intrinsic if self.target.lane_operands(data.imm) != 0 => self.move_lanes(operation, data.ty, &args),
            Concat | Slice | Reinterpret => {
                self.on_registers(inst, &args);
                return Ok(());
            }
            op if op.is_arithmetic() => self.elementwise(operation, data.ty, &args)?,
            Switch | MemCopy | MemMove | MemSet => {
                return Err(self.error(format!("'{}' must be lowered before types are", data.op.name())));
            }
            _ => {
                self.on_registers(inst, &args);
                return Ok(());
            }
        };
        self.define(inst, &lanes);
        Ok(())
    }

    #[cold]
    fn error(&self, message: String) -> Error {
        Error::new(self.b.loc, message)
    }

    #[cold]
    fn unsupported(&self, op: Op, ty: Type) -> Error {
        self.error(format!("'{}' is not supported for {}", op.name(), self.b.context.types.name(ty)))
    }

    /// Makes these lanes stand for an instruction of the input.
    fn define(&mut self, inst: Value, lanes: &[Lane]) {
        let ty = self.b.ty(inst);
        if self.is_whole(ty) {
            let value = self.element(lanes[0], self.whole_leaf(ty));
            self.b.function.replace(inst, value);
        } else {
            self.record(inst, lanes);
            self.obsolete.push(inst);
        }
    }

    fn record(&mut self, value: Value, lanes: &[Lane]) -> Range<usize> {
        let start = self.pool.len();
        self.pool.extend_from_slice(lanes);
        self.dissolved[value].lanes = (start as u32, self.pool.len() as u32);
        start..self.pool.len()
    }

    /// Where a value's lanes are in the pool.
    fn span(&mut self, value: Value) -> Range<usize> {
        if self.is_whole(self.b.ty(value)) {
            self.pool.push(Lane::of(value));
            return self.pool.len() - 1..self.pool.len();
        }
        if let (start, end @ 1..) = self.dissolved[value].lanes {
            return start as usize..end as usize;
        }
        let lanes = self.constant_lanes(value);
        self.record(value, &lanes)
    }

    fn lanes(&mut self, value: Value) -> Lanes {
        if self.is_whole(self.b.ty(value)) {
            return smallvec![Lane::of(value)];
        }
        let span = self.span(value);
        Lanes::from_slice(&self.pool[span])
    }

    /// The parser limits how deeply constants nest.
    fn constant_lanes(&mut self, constant: Value) -> Lanes {
        let data = self.b.function[constant];
        if data.op == Op::ConstAggregate {
            return self.b.function.arg_list(constant).into_iter().flat_map(|member| self.lanes(member)).collect();
        }
        let layout = self.layout(data.ty);
        if data.op != Op::Const {
            return smallvec![self.undefined; layout.len()];
        }
        let lane = |leaf: &Leaf| {
            let bits = data.imm.checked_shr(leaf.start).unwrap_or(0) & amdgpu_ir::low_mask(leaf.bits);
            Lane::of(self.b.function.constant(leaf.carrier, bits))
        };
        layout.iter().map(lane).collect()
    }

    /// Builds where `value` is defined, so that the result serves all its uses and stays out of their loops.
    fn at_definition<T>(&mut self, value: Value, build: impl FnOnce(&mut Self) -> T) -> T {
        let function = &*self.b.function;
        let anchor = match (function[value].op, function.block_of(value)) {
            (Op::Phi, Some(block)) => Some(function.first_after_phis(block)),
            (_, Some(_)) => function.next(value),
            _ => None,
        };
        let saved = self.b.position;
        self.b.position = anchor.map_or(saved, Position::Before);
        let result = build(self);
        self.b.position = saved;
        result
    }

    fn phi(&mut self, inst: Value) -> Lanes {
        let ty = self.b.ty(inst);
        let leaves = self.part_layout(ty);
        let parts: ValueList =
            leaves.iter().map(|leaf| self.b.inst(Op::Phi, leaf.carrier, &[], 0, Flags::empty())).collect();
        let lanes = self.lanes_of_parts(ty, &parts);
        self.phis.push((inst, parts));
        lanes
    }

    fn complete_phis(&mut self) {
        for (phi, parts) in std::mem::take(&mut self.phis) {
            let block = self.b.function.block_of(phi).expect("the phi stands in a block");
            let count = self.b.function.arg_count(phi);
            let mut incoming = Vec::with_capacity(count);
            for index in 0..count {
                let pred = self.b.function[block].preds[index];
                self.b.position = Position::Before(self.b.function.terminator(pred));
                self.b.loc = self.b.function[phi].loc;
                incoming.push(self.parts(self.b.function.arg(phi, index)));
            }
            for (index, &part) in parts.iter().enumerate() {
                let args: ValueList = incoming.iter().map(|parts| parts[index]).collect();
                self.b.function.set_args(part, &args);
            }
        }
    }

    fn freeze(&mut self, value: Value) -> Lanes {
        let (mut lanes, layout) = (self.lanes(value), self.layout(self.b.ty(value)));
        for (lane, leaf) in lanes.iter_mut().zip(layout.iter()) {
            if self.is_undefined(*lane) {
                *lane = Lane::of(self.b.function.constant(leaf.carrier, 0));
            }
        }
        lanes
    }

    /// One operation on scalars of any types.
    fn operate(&mut self, operation: Operation, ty: Type, operands: &[Scalar]) -> Result<Scalar> {
        use Op::*;
        let (first, op) = (&operands[0], operation.op);
        Ok(match op {
            Select => {
                let pairs = operands[1].words.iter().zip(&operands[2].words);
                Scalar { ty, words: pairs.map(|(&yes, &no)| self.b.select(first.words[0], yes, no)).collect() }
            }
            Trunc | ZExt | SExt | PtrToInt | IntToPtr => self.convert_integer(op, first, ty),
            _ if self.bits(ty) > 64 || self.bits(first.ty) > 64 => self.operate_wide(operation, ty, operands)?,
            _ if self.b.context.types.is_float(ty) || self.b.context.types.is_float(first.ty) => {
                Scalar::new(ty, self.operate_on_floats(operation, ty, operands))
            }
            _ => Scalar::new(ty, self.operate_on_integers(operation, ty, operands)?),
        })
    }

    /// The operation as it is, on legal operands.
    fn emit(&mut self, operation: Operation, ty: Type, args: &[Value]) -> Value {
        self.b.value(operation.op, ty, args, operation.imm, operation.flags)
    }
}
