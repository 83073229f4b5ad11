//! Folds of vectors, arrays and structs.

use crate::{Builder, Op, Type, Value, ValueList};

/// How many inserts and shuffles a read of one member looks through.
const MAX_STEPS: usize = 128;

impl Builder<'_> {
    pub(super) fn fold_aggregate(&mut self, op: Op, ty: Type, args: &[Value], imm: u64) -> Option<Value> {
        match op {
            Op::ExtractValue => self.find_member(ty, args[0], imm),
            Op::ExtractElement => self.find_member(ty, args[0], self.function.as_constant(args[1])?),
            Op::InsertValue | Op::InsertElement if self.function[args[1]].op == Op::Undef => Some(args[0]),
            Op::InsertValue | Op::InsertElement => {
                let index = if op == Op::InsertValue { imm } else { self.function.as_constant(args[2])? };
                (self.as_extract(args[1]) == Some((args[0], index))).then_some(args[0])
            }
            Op::Shuffle => self.fold_shuffle(ty, args),
            _ => self.fold_build(ty, args),
        }
    }

    fn as_extract(&self, value: Value) -> Option<(Value, u64)> {
        let index = match self.function[value].op {
            Op::ExtractValue => self.function[value].imm,
            Op::ExtractElement => self.function.as_constant(self.function.arg(value, 1))?,
            _ => return None,
        };
        Some((self.function.arg(value, 0), index))
    }

    /// The element of two vectors end to end that a shuffle's mask picks, unless that is undefined.
    pub fn mask_element(&self, mask: Value, index: u64) -> Option<u64> {
        match self.function[mask].op {
            Op::Const => Some(if index < 2 { self.function[mask].imm >> (32 * index) & 0xffff_ffff } else { 0 }),
            Op::ConstAggregate => self.function.as_constant(self.function.arg(mask, index as usize)),
            _ => None,
        }
    }

    fn find_member(&mut self, ty: Type, mut whole: Value, mut index: u64) -> Option<Value> {
        if index >= self.context.types.member_count(self.ty(whole)) {
            return Some(self.function.undef(ty));
        }
        for _ in 0..MAX_STEPS {
            let data = self.function[whole];
            let inserted_at = match data.op {
                Op::Build => return Some(self.function.arg(whole, index as usize)),
                Op::InsertValue => data.imm,
                Op::InsertElement => self.function.as_constant(self.function.arg(whole, 2))?,
                Op::Shuffle => {
                    let Some(picked) = self.mask_element(self.function.arg(whole, 2), index) else {
                        return Some(self.function.undef(ty));
                    };
                    let count = self.context.types.member_count(self.ty(self.function.arg(whole, 0)));
                    (whole, index) = (self.function.arg(whole, usize::from(picked >= count)), picked % count);
                    continue;
                }
                _ => return self.function.constant_member(&self.context.types, whole, index),
            };
            if inserted_at == index {
                return Some(self.function.arg(whole, 1));
            }
            whole = self.function.arg(whole, 0);
        }
        None
    }

    fn fold_shuffle(&mut self, ty: Type, args: &[Value]) -> Option<Value> {
        let count = self.context.types.member_count(ty);
        let is_identity = ty == self.ty(args[0])
            && (0..count).all(|index| self.mask_element(args[2], index).is_none_or(|picked| picked == index));
        is_identity.then_some(args[0])
    }

    fn fold_build(&mut self, ty: Type, members: &[Value]) -> Option<Value> {
        if members.iter().all(|&member| matches!(self.function[member].op, Op::Const | Op::ConstAggregate | Op::Undef))
        {
            // A short vector is one plain constant only if all of it is defined.
            let is_short = self.context.types.is_vector(ty) && self.context.types.bits(ty) <= 64;
            let defined = members.iter().copied().find(|&member| self.function[member].op != Op::Undef);
            let filler = defined.filter(|_| is_short);
            let members: ValueList = (members.iter())
                .map(|&member| filler.filter(|_| self.function[member].op == Op::Undef).unwrap_or(member))
                .collect();
            return Some(self.function.constant_aggregate(&self.context.types, ty, &members));
        }
        let (whole, _) = self.as_extract(members[0])?;
        let is_rebuilt = (0..).zip(members).all(|(index, &member)| self.as_extract(member) == Some((whole, index)));
        (is_rebuilt && self.ty(whole) == ty).then_some(whole)
    }
}
