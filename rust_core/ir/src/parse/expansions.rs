//! Intrinsics that are a few ordinary operations, and get no operation of their own.

use super::calls::Call;
use super::intrinsics::generic_op;
use super::operands::Members;
use super::{Parsed, Parser};
use crate::{Access, Flags, FloatPredicate, Op, OpKind, Ordering, RmwOp, Scope, Type, Value};

#[derive(Clone, Copy)]
pub(super) enum Expansion {
    FirstArgument,
    Constant(bool),
    VariableAnnotation,
    ObjectSize,
    /// Rounds with this operation, then converts to an integer.
    RoundToInteger(Op),
    Modf,
    HalfToBits,
    HalfFromBits,
    /// `experimental.constrained.*`, in the default rounding mode.
    Constrained(Op),
    /// `amdgcn.atomic.inc` and its kin, which LLVM 17 and later write as `atomicrmw`.
    Atomic(RmwOp),
    Masked {
        op: Op,
        has_pointer_vector: bool,
    },
    Vector(Rearrangement),
}

#[derive(Clone, Copy)]
pub(super) enum Rearrangement {
    Reverse,
    Extract,
    Insert,
    Interleave,
    Deinterleave,
    Steps,
}

/// An access that is to happen only if `condition` holds.
pub(super) struct Guarded {
    access: Value,
    condition: Value,
    /// A select of the load and the value that it gives otherwise, which becomes a phi.
    merge: Option<Value>,
}

impl Expansion {
    pub fn named(name: &str) -> Option<Expansion> {
        use Expansion::*;
        if let Some(name) = name.strip_prefix("experimental.constrained.").filter(|rest| !rest.contains('.')) {
            let instruction = || Op::from_name(name).filter(|op| matches!(op.kind(), OpKind::Binary | OpKind::Cast));
            let comparison = matches!(name, "fcmp" | "fcmps").then_some(Op::FCmp);
            let rounding = || Expansion::named(name).filter(|found| matches!(found, RoundToInteger(_)));
            return generic_op(name).or_else(instruction).or(comparison).map(Constrained).or_else(rounding);
        }
        Some(match name.strip_prefix("experimental.").unwrap_or(name) {
            "expect" | "expect.with.probability" | "annotation" | "ptr.annotation" | "ssa.copy" => FirstArgument,
            "launder.invariant.group" | "strip.invariant.group" => FirstArgument,
            "is.constant" | "allow.runtime.check" | "allow.ubsan.check" => Constant(name != "is.constant"),
            "widenable.condition" => Constant(true),
            "var.annotation" => VariableAnnotation,
            "objectsize" => ObjectSize,
            "lrint" | "llrint" => RoundToInteger(Op::RoundEven),
            "lround" | "llround" => RoundToInteger(Op::Round),
            "modf" => Modf,
            "convert.to.fp16" => HalfToBits,
            "convert.from.fp16" => HalfFromBits,
            "amdgcn.atomic.inc" => Atomic(RmwOp::UIncWrap),
            "amdgcn.atomic.dec" => Atomic(RmwOp::UDecWrap),
            "amdgcn.ds.fadd" | "amdgcn.global.atomic.fadd" | "amdgcn.flat.atomic.fadd" => Atomic(RmwOp::FAdd),
            "amdgcn.ds.fmin" | "amdgcn.global.atomic.fmin" | "amdgcn.flat.atomic.fmin" => Atomic(RmwOp::FMin),
            "amdgcn.ds.fmax" | "amdgcn.global.atomic.fmax" | "amdgcn.flat.atomic.fmax" => Atomic(RmwOp::FMax),
            "masked.load" | "masked.gather" => Masked { op: Op::Load, has_pointer_vector: name == "masked.gather" },
            "masked.store" | "masked.scatter" => Masked { op: Op::Store, has_pointer_vector: name == "masked.scatter" },
            "vector.reverse" => Vector(Rearrangement::Reverse),
            "vector.extract" => Vector(Rearrangement::Extract),
            "vector.insert" => Vector(Rearrangement::Insert),
            "vector.interleave2" => Vector(Rearrangement::Interleave),
            "vector.deinterleave2" => Vector(Rearrangement::Deinterleave),
            "stepvector" => Vector(Rearrangement::Steps),
            _ => return None,
        })
    }
}

impl Parser<'_> {
    fn wrong_arguments(&self) -> Box<crate::Error> {
        self.fail("these are not the arguments and the result of this intrinsic")
    }

    pub(super) fn expand(&mut self, expansion: Expansion, call: &mut Call) -> Parsed<Value> {
        let ty = call.ty;
        let value = match (expansion, &call.args[..]) {
            (Expansion::FirstArgument, &[first, ..]) => self.same_value(first),
            (Expansion::Constant(truth), _) => self.scalar(Type::I1, truth.into()),
            (Expansion::VariableAnnotation, &[pointer, mut note, ..]) => {
                if self.function[note].op == Op::AddrSpaceCast {
                    note = self.function.arg(note, 0);
                }
                let function = self.module.functions.next_key();
                self.metadata.annotations.extend(self.function.as_global(note).map(|note| (function, pointer, note)));
                self.function.undef(Type::VOID)
            }
            (Expansion::ObjectSize, &[_, wants_least, ..]) if ty == Type::I32 || ty == Type::I64 => {
                let unknown = u64::MAX >> (64 - self.module.context.types.bits(ty));
                self.scalar(ty, if self.function.as_constant(wants_least) == Some(0) { unknown } else { 0 })
            }
            (Expansion::RoundToInteger(op), &[value, ..]) => {
                self.check_constraints(call)?;
                let rounded = self.op(op, self.type_of(value), &[value]);
                self.op(Op::FpToSI, ty, &[rounded])
            }
            (Expansion::Modf, &[value]) => self.modf(value),
            (Expansion::HalfToBits, &[value]) => {
                let half = self.op(Op::FpTrunc, Type::F16, &[value]);
                self.op(Op::Bitcast, ty, &[half])
            }
            (Expansion::HalfFromBits, &[bits]) => {
                let half = self.op(Op::Bitcast, Type::F16, &[bits]);
                self.op(Op::FpExt, ty, &[half])
            }
            (Expansion::Constrained(op), _) => self.constrained(op, call)?,
            (Expansion::Atomic(rmw), [_, _, ..]) => self.old_atomic(rmw, call),
            (Expansion::Masked { op, has_pointer_vector }, _) => self.masked(op, has_pointer_vector, call)?,
            (Expansion::Vector(how), _) => self.rearrange(how, call)?,
            _ => return Err(self.wrong_arguments()),
        };
        if self.type_of(value) == ty { Ok(value) } else { Err(self.wrong_arguments()) }
    }

    fn modf(&mut self, value: Value) -> Value {
        let ty = self.type_of(value);
        let (whole, zero) = (self.op(Op::FTrunc, ty, &[value]), self.function.constant(ty, 0));
        let difference = self.op(Op::FSub, ty, &[value, whole]);
        // An infinity has no fraction, though the difference is a NaN.
        let is_whole = self.typed_by_operands(Op::FCmp, &[value, whole], FloatPredicate::Oeq as u64, Flags::empty());
        let magnitude = self.op(Op::Select, ty, &[is_whole, zero, difference]);
        let fraction = self.op(Op::CopySign, ty, &[magnitude, value]);
        self.pair(fraction, whole)
    }

    /// Refuses a rounding mode other than the default, and gives the predicate if there is one.
    fn check_constraints(&self, call: &Call) -> Parsed<Option<FloatPredicate>> {
        let mut predicate = None;
        for &(_, at) in &call.nodes {
            let word = super::decode(self.text.moved_to(at + 1).string()?);
            predicate = predicate.or(FloatPredicate::from_name(&word));
            if word.starts_with("round.") && !matches!(&*word, "round.dynamic" | "round.tonearest") {
                return Err(self.unsupported(format!("the rounding mode '{word}'")));
            }
        }
        Ok(predicate)
    }

    fn constrained(&mut self, op: Op, call: &mut Call) -> Parsed<Value> {
        let predicate = self.check_constraints(call)?;
        if (op == Op::FCmp) != predicate.is_some() || !op.is_arithmetic() {
            return Err(self.wrong_arguments());
        }
        call.args.truncate(call.args.len() - call.nodes.len());
        Ok(self.op_with(op, call.ty, &call.args, predicate.map_or(0, |predicate| predicate as u64), call.flags))
    }

    fn old_atomic(&mut self, rmw: RmwOp, call: &Call) -> Value {
        let constant = |index: usize| call.args.get(index).and_then(|&arg| self.function.as_constant(arg));
        let ordering = match constant(2) {
            Some(2) | None => Ordering::Monotonic,
            _ => Ordering::SequentiallyConsistent,
        };
        let access = Access {
            rmw,
            ordering,
            scope: Scope::Agent,
            volatile: constant(4) == Some(1),
            no_fine_grained_memory: true,
            ignores_denormal_mode: rmw == RmwOp::FAdd,
            ..Access::aligned(self.module.context.types.store_size(call.ty).next_power_of_two())
        };
        self.op_with(Op::AtomicRmw, call.ty, &call.args[..2], access.to_imm(), Flags::empty())
    }

    fn elements(&mut self, vector: Value) -> Parsed<Members> {
        let (_, lanes) =
            self.module.context.types.as_vector(self.type_of(vector)).ok_or_else(|| self.wrong_arguments())?;
        (0..lanes).map(|lane| self.lane(vector, lane, lanes)).collect()
    }

    fn rearrange(&mut self, how: Rearrangement, call: &mut Call) -> Parsed<Value> {
        let has_index = matches!(how, Rearrangement::Extract | Rearrangement::Insert);
        let start = if has_index { self.pop_constant(call)?.min(u32::MAX.into()) as usize } else { 0 };
        let vectors = call.args.iter().map(|&vector| self.elements(vector)).collect::<Parsed<Vec<_>>>()?;
        let types = &self.module.context.types;
        let (count, element) = (types.member_count(call.ty) as usize, types.scalar(call.ty));
        let elements: Members = match (how, &vectors[..]) {
            (Rearrangement::Reverse, [all]) => all.iter().rev().copied().collect(),
            (Rearrangement::Extract, [all]) => all.iter().skip(start).take(count).copied().collect(),
            (Rearrangement::Insert, [all, part]) if start + part.len() <= all.len() => {
                [&all[..start], part, &all[start + part.len()..]].concat().into()
            }
            (Rearrangement::Interleave, [even, odd]) => even.iter().zip(odd).flat_map(|(&a, &b)| [a, b]).collect(),
            (Rearrangement::Deinterleave, [all]) => {
                let (half, _) = self.two_results(call.ty)?;
                let [even, odd] = [0, 1].map(|first| {
                    self.op(Op::Build, half, &all.iter().skip(first).step_by(2).copied().collect::<Members>())
                });
                return Ok(self.pair(even, odd));
            }
            (Rearrangement::Steps, []) if types.is_int(element) => {
                let mask = u64::MAX >> 64u32.saturating_sub(types.bits(element));
                (0..count as u64).map(|step| self.scalar(element, step & mask)).collect()
            }
            _ => return Err(self.wrong_arguments()),
        };
        Ok(self.op(Op::Build, call.ty, &elements))
    }

    /// An access for each element. Before LLVM 22, the alignment is an argument after the pointer.
    fn masked(&mut self, op: Op, has_pointer_vector: bool, call: &mut Call) -> Parsed<Value> {
        let pointer_index = usize::from(op == Op::Store);
        let mut align = call.alignment(pointer_index);
        if call.args.len() == 4 {
            align = self.function.as_constant(call.args.remove(pointer_index + 1)).unwrap_or(1).max(1);
        }
        let (pointer, mask, values) = match (op, &call.args[..]) {
            (Op::Load, &[pointer, mask, values]) | (Op::Store, &[values, pointer, mask]) => (pointer, mask, values),
            _ => return Err(self.wrong_arguments()),
        };
        let (conditions, mut values) = (self.elements(mask)?, self.elements(values)?);
        let (types, element) = (&self.module.context.types, self.type_of(values[0]));
        let (size, space) = (types.store_size(element), types.address_space(types.scalar(self.type_of(pointer))));
        let fits = conditions.len() == values.len() && types.bits(element).is_multiple_of(8);
        let space = space.filter(|_| fits && has_pointer_vector == types.is_vector(self.type_of(pointer)));
        let index_type = space.ok_or_else(|| self.wrong_arguments())?.index_type();
        let lanes = values.len() as u32;
        for (lane, (value, condition)) in (0..).zip(values.iter_mut().zip(conditions)) {
            let offset = if has_pointer_vector { 0 } else { size * u64::from(lane) };
            let (base, bytes) = (self.lane(pointer, lane, lanes)?, self.scalar(index_type, offset));
            let address = self.op(Op::PtrAdd, self.type_of(base), &[base, bytes]);
            let imm = Access::aligned(align).at_offset(offset).to_imm();
            let (access, merge) = if op == Op::Load {
                let load = self.op_with(op, element, &[address], imm, Flags::empty());
                *value = self.op(Op::Select, element, &[condition, load, *value]);
                (load, Some(*value))
            } else {
                (self.op_with(op, Type::VOID, &[address, *value], imm, Flags::empty()), None)
            };
            self.body.guarded.push(Guarded { access, condition, merge });
        }
        Ok(if op == Op::Load { self.op(Op::Build, call.ty, &values) } else { self.function.undef(Type::VOID) })
    }

    /// Puts each masked access in a block of its own. From the last, so that no instruction moves twice.
    pub(super) fn guard_accesses(&mut self) {
        let function = &mut self.function;
        for Guarded { access, condition, merge } in self.body.guarded.drain(..).rev() {
            let (Some(head), Some(next)) = (function.block_of(access), function.next(access)) else { continue };
            let (tail, taken) = (function.split_block(next), function.split_block(access));
            let loc = function[access].loc;
            function.terminate(taken, Op::Br, &[], &[tail], loc);
            function.terminate(head, Op::CondBr, &[condition], &[taken, tail], loc);
            if let Some(merge) = merge {
                function[merge].op = Op::Phi;
                function.set_args(merge, &[access, function.arg(merge, 2)]);
            }
        }
    }
}
