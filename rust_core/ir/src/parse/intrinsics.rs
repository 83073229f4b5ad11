//! What the name of an intrinsic means. Its type suffixes are ignored: the call's own types decide.

use super::calls::Call;
use super::cursor::Name;
use super::expansions::Expansion;
use super::metadata::Use;
use super::{Parsed, Parser};
use crate::{Access, EntityRef, Flags, IntrinsicId, IntrinsicTable, Op, OpKind, Type, Value};

#[derive(Clone, Copy)]
pub(super) enum Callee<'a> {
    Op(Op),
    Table(IntrinsicId),
    /// `amdgpu_cc.NAME`, as the printer writes an operation that LLVM lacks.
    Internal(Op),
    /// The operation, and the one that gives its second result.
    TwoResults(Op, Op),
    Reduce(Op),
    Expanded(Expansion),
    /// A hint that changes no result.
    Dropped,
    /// Unknown, in a function that may turn out to be unused, as most of a device library is.
    Undefined(Name<'a>),
}

pub(super) fn is_reserved(name: &[u8]) -> bool {
    name.starts_with(b"llvm.") || name.starts_with(b"amdgpu_cc.")
}

/// Why a function that has no definition cannot be called.
pub fn undefined_function(name: &str) -> String {
    if !is_reserved(name.as_bytes()) {
        return format!("the function '{name}' is used but not defined");
    }
    let family = name.strip_prefix("llvm.amdgcn.").and_then(|rest| rest.split('.').next());
    let why = match family {
        Some("image" | "exp" | "interp" | "ps" | "wqm" | "softwqm" | "kill" | "live" | "lds" | "cs" | "init") => {
            ": images and graphics are not supported"
        }
        Some("set" | "strict" | "wwm" | "call") => ": whole-wave and whole-quad modes are not supported",
        _ if name.contains(".tbuffer.") || name.contains(".format") => ": buffers with formats are not supported",
        _ if name.contains("barrier") => ": named barriers are not supported",
        _ if name.contains(".ds.gws.") || name.contains(".ds.ordered.") => ": the global data share is not supported",
        _ if name.starts_with("llvm.eh.") => ": exception handling is not supported",
        _ => "",
    };
    format!("unknown or unsupported intrinsic '{name}'{why}")
}

fn is_type_suffix(part: &str) -> bool {
    let rest = part.strip_prefix("bf").or_else(|| part.strip_prefix(['i', 'f', 'v', 'p', 'a']));
    rest.is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
        || matches!(part, "half" | "bfloat" | "float" | "double" | "ptr")
        || part.starts_with("sl_")
}

impl Callee<'_> {
    pub fn find(name: &[u8], table: &IntrinsicTable) -> Option<Callee<'static>> {
        let (family, mut stem) = std::str::from_utf8(name).ok()?.split_once('.')?;
        loop {
            let found = match family {
                "llvm" => Callee::named(stem, table),
                _ => Op::from_name(stem).filter(|&op| is_printed_as_call(op)).map(Callee::Internal),
            };
            if found.is_some() {
                return found;
            }
            stem = stem.rsplit_once('.').filter(|(_, suffix)| is_type_suffix(suffix))?.0;
        }
    }

    fn named(name: &str, table: &IntrinsicTable) -> Option<Callee<'static>> {
        if name.starts_with("amdgcn.") {
            return table.find(name).map(Callee::Table).or_else(|| Expansion::named(name).map(Callee::Expanded));
        }
        if let Some(op) = generic_op(name) {
            return Some(Callee::Op(op));
        }
        if let Some(op) = name.strip_prefix("vector.reduce.") {
            return reduction(op).map(Callee::Reduce);
        }
        Some(match name {
            "uadd.with.overflow" => Callee::TwoResults(Op::Add, Op::UAddOverflow),
            "sadd.with.overflow" => Callee::TwoResults(Op::Add, Op::SAddOverflow),
            "usub.with.overflow" => Callee::TwoResults(Op::Sub, Op::USubOverflow),
            "ssub.with.overflow" => Callee::TwoResults(Op::Sub, Op::SSubOverflow),
            "umul.with.overflow" => Callee::TwoResults(Op::Mul, Op::UMulOverflow),
            "smul.with.overflow" => Callee::TwoResults(Op::Mul, Op::SMulOverflow),
            "frexp" => Callee::TwoResults(Op::FrexpMantissa, Op::FrexpExponent),
            "sincos" => Callee::TwoResults(Op::Sin, Op::Cos),
            "lifetime.start"
            | "lifetime.end"
            | "invariant.start"
            | "invariant.end"
            | "sideeffect"
            | "donothing"
            | "dbg.value"
            | "dbg.declare"
            | "dbg.label"
            | "dbg.assign"
            | "dbg.addr"
            | "pseudoprobe"
            | "prefetch"
            | "fake.use"
            | "codeview.annotation"
            | "pcmarker"
            | "va_end"
            | "reloc.none"
            | "experimental.noalias.scope.decl"
            | "experimental.convergence.entry"
            | "experimental.convergence.anchor"
            | "experimental.convergence.loop" => Callee::Dropped,
            _ => return table.find(name).map(Callee::Table).or_else(|| Expansion::named(name).map(Callee::Expanded)),
        })
    }
}

/// Shifts are among them for those of legal IR, whose count is narrower than the value.
fn is_printed_as_call(op: Op) -> bool {
    op.kind() == OpKind::Internal || matches!(op, Op::Shl | Op::LShr | Op::AShr)
}

pub(super) fn generic_op(name: &str) -> Option<Op> {
    match name {
        "trunc" => Some(Op::FTrunc),
        "rint" | "nearbyint" => Some(Op::RoundEven),
        "memcpy.inline" => Some(Op::MemCopy),
        "memset.inline" => Some(Op::MemSet),
        _ => Op::from_name(name).filter(|op| op.kind() == OpKind::Generic),
    }
}

/// Whether the last argument of the call is a constant that becomes a flag.
pub(super) fn has_trailing_flag(op: Op) -> bool {
    matches!(op, Op::Abs | Op::Ctlz | Op::Cttz | Op::MemCopy | Op::MemMove | Op::MemSet)
}

fn reduction(name: &str) -> Option<Op> {
    let op = match name {
        "fmax" => Op::MaxNum,
        "fmin" => Op::MinNum,
        "fmaximum" => Op::Maximum,
        "fminimum" => Op::Minimum,
        _ => Op::from_name(name)?,
    };
    crate::verify::can_reduce(op).then_some(op)
}

impl<'a> Parser<'a> {
    pub(super) fn intrinsic_call(&mut self, callee: Callee<'a>, call: &mut Call) -> Parsed<Value> {
        match callee {
            Callee::Dropped => self.text.skip_brackets()?,
            _ => self.arguments(call, false)?,
        }
        match callee {
            Callee::Dropped => Ok(self.function.undef(call.ty)),
            Callee::Undefined(name) => {
                let callee = self.declare_by_use(name, call);
                call.args.insert(0, callee);
                Ok(self.op(Op::Call, call.ty, &call.args))
            }
            Callee::Op(op) => self.generic_call(op, call),
            Callee::Table(id) => {
                let value = self.emit(Op::Intrinsic, call.ty, &call.args, id.index() as u64, call.flags);
                call.nodes.iter().for_each(|&(index, at)| self.want_node(Use::Operand(value, index), at));
                Ok(value)
            }
            Callee::Internal(op) => {
                let imm = if op == Op::Slice { self.pop_constant(call)? } else { 0 };
                Ok(self.op_with(op, call.ty, &call.args, imm, call.flags))
            }
            Callee::Reduce(op) if call.args.len() == 1 && self.module.context.types.bits(call.ty) > 64 => {
                self.reduce_wide(op, call.args[0])
            }
            Callee::Reduce(op) => Ok(self.op_with(Op::Reduce, call.ty, &call.args, op as u64, call.flags)),
            Callee::TwoResults(first, second) => {
                let (first_type, second_type) = self.two_results(call.ty)?;
                let first = self.op_with(first, first_type, &call.args, 0, call.flags);
                let second = self.op(second, second_type, &call.args);
                Ok(self.op(Op::Build, call.ty, &[first, second]))
            }
            Callee::Expanded(expansion) => self.expand(expansion, call),
        }
    }

    pub(super) fn two_results(&self, ty: Type) -> Parsed<(Type, Type)> {
        match self.module.context.types.data(ty) {
            crate::TypeData::Struct { fields, .. } if fields.len() == 2 => Ok((fields[0], fields[1])),
            _ => Err(self.fail("this intrinsic returns a struct of two fields")),
        }
    }

    /// Takes off the last argument, which must be a constant.
    pub(super) fn pop_constant(&mut self, call: &mut Call) -> Parsed<u64> {
        let constant = call.args.pop().and_then(|last| self.function.as_constant(last));
        constant.ok_or_else(|| self.fail("the last argument of this intrinsic must be a constant"))
    }

    fn generic_call(&mut self, op: Op, call: &mut Call) -> Parsed<Value> {
        let mut imm = 0;
        if has_trailing_flag(op) {
            let is_set = self.pop_constant(call)? != 0;
            if matches!(op, Op::MemCopy | Op::MemMove | Op::MemSet) {
                let source_align_log2 = Access::aligned(call.alignment(1)).align_log2;
                imm = Access { volatile: is_set, source_align_log2, ..Access::aligned(call.alignment(0)) }.to_imm();
            } else {
                call.flags.set(Flags::EDGE_IS_POISON, is_set);
            }
        }
        Ok(self.emit(op, call.ty, &call.args, imm, call.flags))
    }
}
