//! Intrinsics that are a few ordinary operations, and get no operation of their own.

mod accesses;
mod floats;
mod integers;
mod variadics;
mod vectors;

pub(super) use accesses::Guarded;
pub(super) use variadics::VARIABLE_ARGUMENTS;

use self::accesses::Addressing;
use self::vectors::OnVectors;
use super::calls::Call;
use super::intrinsics::generic_op;
use super::operands::Members;
use super::{Parsed, Parser};
use crate::{Flags, IntPredicate, Op, OpKind, RmwOp, Type, Value};

const MAX_STEPS: usize = 256;

#[derive(Clone, Copy)]
pub(super) enum Expansion {
    FirstArgument,
    Constant(bool),
    Poison,
    VariableAnnotation,
    ObjectSize,
    /// Rounds with this operation, then converts to an integer.
    RoundToInteger(Op),
    Modf,
    DirectedTruncation,
    /// `experimental.constrained.*`.
    Constrained(Op),
    FixedPoint {
        divides: bool,
        is_signed: bool,
        saturates: bool,
    },
    CarrylessProduct,
    /// `pext`, or else `pdep`.
    PackBits(bool),
    /// `amdgcn.atomic.inc` and its kin, which later versions of LLVM write as `atomicrmw`.
    Atomic(RmwOp),
    Masked(Op, Addressing),
    /// `memcpy.element.unordered.atomic` and its kin.
    ByElement(Op),
    MatrixAccess(Op),
    Vector(OnVectors),
    StartArguments,
    CopyArguments,
}

fn constrained(name: &str) -> Option<Expansion> {
    let instruction = || Op::from_name(name).filter(|op| matches!(op.kind(), OpKind::Binary | OpKind::Cast));
    let comparison = matches!(name, "fcmp" | "fcmps").then_some(Op::FCmp);
    let rounding = || Expansion::named(name).filter(|found| matches!(found, Expansion::RoundToInteger(_)));
    generic_op(name).or_else(instruction).or(comparison).map(Expansion::Constrained).or_else(rounding)
}

fn old_atomic(name: &str) -> Option<RmwOp> {
    let operation = ["atomic.", "ds.", "global.atomic.", "flat.atomic."].iter().find_map(|it| name.strip_prefix(it))?;
    Some(match operation {
        "inc" => RmwOp::UIncWrap,
        "dec" => RmwOp::UDecWrap,
        "csub" => RmwOp::USubSat,
        "cond.sub.u32" => RmwOp::USubCond,
        "fadd" => RmwOp::FAdd,
        "fmin" | "fmin.num" => RmwOp::FMin,
        "fmax" | "fmax.num" => RmwOp::FMax,
        _ => return None,
    })
}

impl Expansion {
    pub fn named(name: &str) -> Option<Expansion> {
        use Expansion::*;
        let name = name.strip_prefix("experimental.").unwrap_or(name);
        if let Some(name) = name.strip_prefix("constrained.").filter(|rest| !rest.contains('.')) {
            return constrained(name);
        }
        if let Some(rmw) = name.strip_prefix("amdgcn.").and_then(old_atomic) {
            return Some(Atomic(rmw));
        }
        if let Some(stem @ ("smul" | "umul" | "sdiv" | "udiv")) = name.trim_end_matches(".sat").strip_suffix(".fix") {
            let (divides, is_signed) = (stem.ends_with("div"), stem.starts_with('s'));
            return Some(FixedPoint { divides, is_signed, saturates: name.ends_with(".sat") });
        }
        Some(match name {
            "expect" | "expect.with.probability" | "annotation" | "ptr.annotation" | "ssa.copy" => FirstArgument,
            "launder.invariant.group" | "strip.invariant.group" => FirstArgument,
            "allow.runtime.check" | "allow.ubsan.check" | "widenable.condition" => Constant(true),
            "is.constant" | "allow.sanitize.address" | "allow.sanitize.hwaddress" => Constant(false),
            "allow.sanitize.memory" | "allow.sanitize.thread" => Constant(false),
            "amdgcn.dead" => Poison,
            "var.annotation" => VariableAnnotation,
            "objectsize" => ObjectSize,
            "lrint" | "llrint" => RoundToInteger(Op::RoundEven),
            "lround" | "llround" => RoundToInteger(Op::Round),
            "modf" => Modf,
            "fptrunc.round" => DirectedTruncation,
            "clmul" => CarrylessProduct,
            "pext" | "pdep" => PackBits(name == "pext"),
            "masked.load" => Masked(Op::Load, Addressing::InPlace),
            "masked.store" => Masked(Op::Store, Addressing::InPlace),
            "masked.gather" => Masked(Op::Load, Addressing::Scattered),
            "masked.scatter" => Masked(Op::Store, Addressing::Scattered),
            "masked.expandload" => Masked(Op::Load, Addressing::Packed),
            "masked.compressstore" => Masked(Op::Store, Addressing::Packed),
            "memcpy.element.unordered.atomic" => ByElement(Op::MemCopy),
            "memmove.element.unordered.atomic" => ByElement(Op::MemMove),
            "memset.element.unordered.atomic" => ByElement(Op::MemSet),
            "matrix.column.major.load" => MatrixAccess(Op::Load),
            "matrix.column.major.store" => MatrixAccess(Op::Store),
            "va_start" => StartArguments,
            "va_copy" => CopyArguments,
            _ => Vector(OnVectors::named(name)?),
        })
    }
}

impl Parser<'_> {
    fn wrong_arguments(&self) -> Box<crate::Error> {
        self.fail("these are not the arguments and the result of this intrinsic")
    }

    #[cold]
    pub(super) fn expand(&mut self, expansion: Expansion, call: &mut Call) -> Parsed<Value> {
        let ty = call.ty;
        let value = match (expansion, &call.args[..]) {
            (Expansion::FirstArgument, &[first, ..]) => self.same_value(first),
            (Expansion::Constant(truth), _) => self.scalar(Type::I1, truth.into()),
            (Expansion::Poison, []) => self.function.undef(ty),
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
                let rounded = self.constrained(op, self.type_of(value), call)?;
                self.op(Op::FpToSI, ty, &[rounded])
            }
            (Expansion::Modf, &[value]) => self.modf(value),
            (Expansion::DirectedTruncation, &[value, _]) => self.directed_truncation(value, call)?,
            (Expansion::Constrained(op), [_, ..]) => self.constrained(op, ty, call)?,
            (Expansion::FixedPoint { divides, is_signed, saturates }, [_, _, _]) => {
                self.fixed_point(divides, is_signed, saturates, call)?
            }
            (Expansion::CarrylessProduct, &[left, right]) => self.carryless_product(left, right)?,
            (Expansion::PackBits(extracts), &[value, mask]) => self.pack_bits(extracts, value, mask)?,
            (Expansion::Atomic(rmw), [_, _, ..]) => self.old_atomic(rmw, call),
            (Expansion::Masked(op, addressing), _) => self.masked(op, addressing, call)?,
            (Expansion::ByElement(op), [_, _, _, _]) => self.transfer_by_element(op, call)?,
            (Expansion::MatrixAccess(op), _) => self.matrix_access(op, call)?,
            (Expansion::Vector(how), _) => self.on_vectors(how, call)?,
            (Expansion::StartArguments, &[list]) => self.start_arguments(list)?,
            (Expansion::CopyArguments, &[to, from]) => self.copy_arguments(to, from),
            _ => return Err(self.wrong_arguments()),
        };
        if self.type_of(value) == ty { Ok(value) } else { Err(self.wrong_arguments()) }
    }

    fn elements(&mut self, vector: Value) -> Parsed<Members> {
        let (_, lanes) =
            self.module.context.types.as_vector(self.type_of(vector)).ok_or_else(|| self.wrong_arguments())?;
        (0..lanes).map(|lane| self.lane(vector, lane, lanes)).collect()
    }

    /// The bits of an integer type, or of the elements of a vector of integers.
    fn integer_bits(&self, ty: Type) -> Parsed<u32> {
        let types = &self.module.context.types;
        if types.is_int(types.scalar(ty)) { Ok(types.bits(types.scalar(ty))) } else { Err(self.wrong_arguments()) }
    }

    /// For expansions whose size grows with the square of a count of bits or elements.
    fn few(&self, count: usize) -> Parsed<u64> {
        if count > MAX_STEPS {
            return Err(self.unsupported(format!("this intrinsic on more than {MAX_STEPS} bits or elements")));
        }
        Ok(count as u64)
    }

    /// Integers of this many bits, in the shape of a type.
    fn integers_like(&mut self, shape: Type, bits: u32) -> Type {
        let element = self.module.context.types.int(bits);
        self.module.context.types.shaped_like(shape, element)
    }

    /// In each element, for a vector.
    fn number(&mut self, ty: Type, number: u64) -> Parsed<Value> {
        self.check_value_count()?;
        let bits = self.integer_bits(ty)?;
        let (element, count) = self.module.context.types.as_vector(ty).unwrap_or((ty, 0));
        let scalar = self.function.constant(element, number & crate::low_mask(bits));
        Ok(if count == 0 { scalar } else { self.aggregate(ty, &Members::from_elem(scalar, count as usize)) })
    }

    fn combine(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.op(op, self.type_of(left), &[left, right])
    }

    fn with_number(&mut self, op: Op, left: Value, right: u64) -> Parsed<Value> {
        let right = self.number(self.type_of(left), right)?;
        Ok(self.combine(op, left, right))
    }

    fn compare_with(&mut self, predicate: IntPredicate, left: Value, right: u64) -> Parsed<Value> {
        let right = self.number(self.type_of(left), right)?;
        Ok(self.typed_by_operands(Op::ICmp, &[left, right], predicate as u64, Flags::empty()))
    }

    fn choose(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.op(Op::Select, self.type_of(if_true), &[condition, if_true, if_false])
    }

    /// Truncates an integer, or widens it with zeros.
    fn resized(&mut self, value: Value, ty: Type) -> Parsed<Value> {
        Ok(match self.integer_bits(self.type_of(value))?.cmp(&self.integer_bits(ty)?) {
            std::cmp::Ordering::Less => self.op(Op::ZExt, ty, &[value]),
            std::cmp::Ordering::Greater => self.op(Op::Trunc, ty, &[value]),
            std::cmp::Ordering::Equal => value,
        })
    }

    /// `count`, and one more if the condition holds.
    fn counted(&mut self, count: Value, condition: Value) -> Parsed<Value> {
        let step = self.resized(condition, self.type_of(count))?;
        Ok(self.combine(Op::Add, count, step))
    }
}
