//! Folds of the operations that only rename registers: `bitcast`, `reinterpret`, `slice` and `concat`.

use super::low_mask;
use crate::{Builder, Flags, Op, Type, Value, ValueList};

impl Builder<'_> {
    /// A value of the same size under another type, if one cast makes it.
    fn retype(&mut self, value: Value, ty: Type) -> Option<Value> {
        let (types, source) = (&self.context.types, self.ty(value));
        let op = match (types.is_pointer(types.scalar(source)), types.is_pointer(types.scalar(ty))) {
            _ if source == ty => return Some(value),
            _ if types.is_aggregate(source) || types.is_aggregate(ty) => return None,
            (false, false) => Op::Bitcast,
            (true, false) if types.is_pointer(source) && types.is_int(ty) && types.bits(ty) <= 64 => Op::PtrToInt,
            (false, true) if types.is_int(source) && types.is_pointer(ty) && types.bits(ty) <= 64 => Op::IntToPtr,
            _ => return None,
        };
        Some(self.op(op, ty, &[value]))
    }

    /// What a value is a cast of, if the cast keeps every bit.
    fn behind_casts(&self, mut value: Value) -> Value {
        let types = &self.context.types;
        for _ in 0..4 {
            if !matches!(self.function[value].op, Op::Bitcast | Op::PtrToInt | Op::IntToPtr) {
                break;
            }
            let source = self.function.arg(value, 0);
            let (from, to) = (self.ty(source), self.ty(value));
            if types.bits(from) != types.bits(to) || types.scalar(from) == Type::I1 {
                break;
            }
            value = source;
        }
        value
    }

    pub(super) fn fold_bitcast(&mut self, ty: Type, operand: Value) -> Option<Value> {
        let data = self.function[operand];
        match data.op {
            _ if data.ty == ty => Some(operand),
            Op::Undef => Some(self.function.undef(ty)),
            Op::Const if data.imm == 0 || self.context.types.bits(ty) <= 64 => {
                Some(self.function.constant(ty, data.imm))
            }
            Op::Bitcast => {
                let source = self.function.arg(operand, 0);
                Some(if self.ty(source) == ty { source } else { self.inst(Op::Bitcast, ty, &[source], 0, data.flags) })
            }
            _ => None,
        }
    }

    pub(super) fn fold_reinterpret(&mut self, ty: Type, operand: Value) -> Option<Value> {
        let (data, width) = (self.function[operand], self.context.types.bits(ty));
        match data.op {
            _ if data.ty == ty => Some(operand),
            Op::Undef => Some(self.function.undef(ty)),
            Op::Const if width <= 64 => Some(self.function.constant(ty, data.imm & low_mask(width))),
            Op::Reinterpret => Some(self.function.arg(operand, 0)).filter(|&source| self.ty(source) == ty),
            _ => None,
        }
    }

    pub(super) fn fold_slice(&mut self, ty: Type, tuple: Value, first: u32) -> Option<Value> {
        let count = self.context.types.dwords(ty);
        let (mut whole, mut start) = (tuple, first);
        for _ in 0..8 {
            whole = self.behind_casts(whole);
            let narrower = match self.function[whole].op {
                Op::Slice => Some((self.function.arg(whole, 0), start + self.function[whole].imm as u32)),
                Op::Concat => self.part_holding(whole, start, count),
                Op::ZExt | Op::SExt if self.ty(whole) == Type::I64 && count == 1 => {
                    let source = self.function.arg(whole, 0);
                    if start == 1 && self.function[whole].op == Op::ZExt && self.ty(source) == Type::I32 {
                        return Some(self.function.constant(ty, 0));
                    }
                    (start == 0 && self.ty(source) == Type::I32).then_some((source, 0))
                }
                _ => None,
            };
            let Some(narrower) = narrower else { break };
            (whole, start) = narrower;
        }
        let data = self.function[whole];
        let folded = match data.op {
            Op::Undef => Some(self.function.undef(ty)),
            Op::Const if data.imm == 0 || count <= 2 => {
                Some(self.function.constant(ty, data.imm.checked_shr(32 * start).unwrap_or(0) & low_mask(32 * count)))
            }
            _ if self.context.types.bits(data.ty) == self.context.types.bits(ty) => self.retype(whole, ty),
            Op::Concat => self.parts_between(whole, start, count).map(|parts| self.op(Op::Concat, ty, &parts)),
            _ => None,
        };
        folded.or_else(|| (whole != tuple).then(|| self.inst(Op::Slice, ty, &[whole], start.into(), Flags::empty())))
    }

    /// The operands of a `concat`, each with its first dword and its end.
    fn parts(&self, concat: Value) -> impl Iterator<Item = (Value, u32, u32)> {
        self.function.args(concat).scan(0, |end, part| {
            let start = std::mem::replace(end, *end + self.context.types.dwords(self.ty(part)));
            Some((part, start, *end))
        })
    }

    fn part_holding(&self, concat: Value, first: u32, count: u32) -> Option<(Value, u32)> {
        let (part, start, end) = self.parts(concat).find(|&(_, _, end)| end > first)?;
        (first + count <= end).then_some((part, first - start))
    }

    /// Two or more operands that fill a range exactly.
    fn parts_between(&self, concat: Value, first: u32, count: u32) -> Option<ValueList> {
        let inside = self.parts(concat).filter(|&(_, start, end)| start >= first && end <= first + count);
        let parts: ValueList = inside.map(|(part, ..)| part).collect();
        let dwords: u32 = parts.iter().map(|&part| self.context.types.dwords(self.ty(part))).sum();
        (dwords == count && parts.len() > 1).then_some(parts)
    }

    pub(super) fn fold_concat(&mut self, ty: Type, parts: &[Value]) -> Option<Value> {
        let function = &*self.function;
        if parts.iter().all(|&part| function[part].op == Op::Undef) {
            return Some(self.function.undef(ty));
        }
        if parts.iter().all(|&part| function.as_constant(part) == Some(0)) {
            return Some(self.function.constant(ty, 0));
        }
        match *parts {
            [only] => return self.retype(only, ty),
            [low, high] if self.context.types.bits(ty) == 64 => {
                if let (Some(low), Some(high)) = (function.as_constant(low), function.as_constant(high)) {
                    return Some(self.function.constant(ty, low | high << 32));
                }
            }
            _ => {}
        }
        // Neighbouring slices of one value join up again.
        let (whole, first) = self.as_slice(parts[0])?;
        let mut end = first;
        for &part in parts {
            if self.as_slice(part) != Some((whole, end)) {
                return None;
            }
            end += self.context.types.dwords(self.ty(part));
        }
        Some(self.slice(whole, first, ty))
    }

    fn as_slice(&self, value: Value) -> Option<(Value, u32)> {
        let value = self.behind_casts(value);
        let data = &self.function[value];
        let is_low_half = || data.ty == Type::I32 && self.ty(self.function.arg(value, 0)) == Type::I64;
        (data.op == Op::Slice || data.op == Op::Trunc && is_low_half())
            .then(|| (self.behind_casts(self.function.arg(value, 0)), data.imm as u32))
    }
}
