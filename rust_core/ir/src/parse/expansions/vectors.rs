//! Intrinsics that move and combine the elements of vectors. A matrix is a vector, column after column.

use crate::parse::calls::Call;
use crate::parse::operands::Members;
use crate::parse::{Parsed, Parser};
use crate::{Flags, IntPredicate, Op, Type, Value};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::parse) enum OnVectors {
    Reverse,
    Extract,
    Insert,
    Interleave,
    Deinterleave,
    /// A negative offset counts from the end of the first vector.
    Splice,
    SpliceRight,
    Compress,
    Steps,
    ActiveLanes,
    TrailingZeros,
    LastActive,
    PartialSum,
    Transpose,
    MatrixProduct,
}

impl OnVectors {
    pub(super) fn named(name: &str) -> Option<OnVectors> {
        use OnVectors::*;
        Some(match name.strip_suffix(|factor| ('2'..='8').contains(&factor)) {
            Some("vector.interleave") => Interleave,
            Some("vector.deinterleave") => Deinterleave,
            _ => match name {
                "vector.reverse" => Reverse,
                "vector.extract" => Extract,
                "vector.insert" => Insert,
                "vector.splice" | "vector.splice.left" => Splice,
                "vector.splice.right" => SpliceRight,
                "vector.compress" => Compress,
                "stepvector" => Steps,
                "get.active.lane.mask" => ActiveLanes,
                "cttz.elts" => TrailingZeros,
                "vector.extract.last.active" => LastActive,
                "vector.partial.reduce.add" | "vector.partial.reduce.fadd" => PartialSum,
                "matrix.transpose" => Transpose,
                "matrix.multiply" => MatrixProduct,
                _ => return None,
            },
        })
    }
}

impl Parser<'_> {
    pub(super) fn on_vectors(&mut self, how: OnVectors, call: &mut Call) -> Parsed<Value> {
        use OnVectors::*;
        let (mut vectors, mut scalars) = (Vec::new(), Vec::new());
        for &arg in &call.args {
            if self.module.context.types.is_vector(self.type_of(arg)) {
                vectors.push(self.elements(arg)?);
            } else {
                scalars.push(arg);
            }
        }
        let (ty, types) = (call.ty, &self.module.context.types);
        let (count, element) = (types.member_count(ty) as usize, types.scalar(ty));
        let numbers: Vec<isize> = (scalars.iter())
            .map_while(|&scalar| Some(i32::try_from(self.function.as_signed_constant(types, scalar)?).ok()? as isize))
            .collect();
        let (add, multiply) = if types.is_float(element) { (Op::FAdd, Op::FMul) } else { (Op::Add, Op::Mul) };
        let has_length = |all: &Members, rows: isize, columns: isize| rows > 0 && all.len() as isize == rows * columns;
        let elements: Members = match (how, &vectors[..], &numbers[..]) {
            (Reverse, [all], []) => all.iter().rev().copied().collect(),
            (Extract, [all], &[start]) if start >= 0 => all.iter().skip(start as usize).take(count).copied().collect(),
            (Insert, [all, part], &[start]) if start >= 0 && start as usize + part.len() <= all.len() => {
                [&all[..start as usize], part, &all[start as usize + part.len()..]].concat().into()
            }
            (Interleave, [first, ..], []) if vectors.iter().all(|other| other.len() == first.len()) => {
                (0..first.len()).flat_map(|place| vectors.iter().map(move |each| each[place])).collect()
            }
            (Deinterleave, [all], []) if types.is_aggregate(ty) && count <= 8 => (0..count)
                .map(|first| {
                    let (part, _) = self.module.context.types.member(ty, first as u64).unwrap_or((ty, 0));
                    self.op(Op::Build, part, &all.iter().skip(first).step_by(count).copied().collect::<Members>())
                })
                .collect(),
            (Splice | SpliceRight, [first, second], &[offset]) if offset.unsigned_abs() <= count => {
                let start = offset.unsigned_abs();
                let start = if how == SpliceRight || offset < 0 { count - start } else { start };
                first.iter().chain(second).skip(start).take(count).copied().collect()
            }
            (Compress, [values, mask, _], []) => return self.compress(values, mask, call.args[2]),
            (Steps, [], []) if types.is_vector(ty) => {
                (0..count as u64).map(|step| self.number(element, step)).collect::<Parsed<_>>()?
            }
            (ActiveLanes, [], _) if scalars.len() == 2 && types.is_vector(ty) => {
                let (room, most) = (self.combine(Op::USubSat, scalars[1], scalars[0]), self.type_of(scalars[0]));
                let most = crate::low_mask(self.integer_bits(most)?);
                let each = (0..count as u64).map(|lane| self.compare_with(IntPredicate::Ugt, room, lane.min(most)));
                each.collect::<Parsed<_>>()?
            }
            (TrailingZeros, [all], [_]) => return self.trailing_zero_elements(all, ty),
            (LastActive, [values, mask], _) if scalars.len() == 1 => {
                let pairs = values.iter().zip(mask);
                return Ok(pairs.fold(scalars[0], |earlier, (&value, &is_on)| self.choose(is_on, value, earlier)));
            }
            (PartialSum, [totals, terms], []) => (0..totals.len())
                .map(|place| {
                    let own = terms.iter().skip(place).step_by(totals.len());
                    own.fold(totals[place], |total, &term| self.combine(add, total, term))
                })
                .collect(),
            (Transpose, [all], &[rows, columns]) if has_length(all, rows, columns) => {
                (0..rows as usize).flat_map(|row| all.iter().skip(row).step_by(rows as usize)).copied().collect()
            }
            (MatrixProduct, [left, right], &[rows, inner, columns])
                if has_length(left, rows, inner) && has_length(right, inner, columns) =>
            {
                let mut products = Members::new();
                for column in right.chunks(inner as usize) {
                    for row in 0..rows as usize {
                        let pairs = left.iter().skip(row).step_by(rows as usize).zip(column);
                        products.push(self.dot_product(pairs, [multiply, add], call.flags)?);
                    }
                }
                products
            }
            _ => return Err(self.wrong_arguments()),
        };
        Ok(self.op(Op::Build, ty, &elements))
    }

    fn dot_product<'v>(
        &mut self,
        pairs: impl Iterator<Item = (&'v Value, &'v Value)>,
        [multiply, add]: [Op; 2],
        flags: Flags,
    ) -> Parsed<Value> {
        self.check_value_count()?;
        let products: Members = pairs.map(|(&a, &b)| self.typed_by_operands(multiply, &[a, b], 0, flags)).collect();
        let total = products.into_iter().reduce(|total, term| self.typed_by_operands(add, &[total, term], 0, flags));
        total.ok_or_else(|| self.wrong_arguments())
    }

    fn compress(&mut self, values: &[Value], mask: &[Value], mut whole: Value) -> Parsed<Value> {
        self.few(values.len())?;
        let mut place = self.scalar(Type::I32, 0);
        for (&value, &is_on) in values.iter().zip(mask) {
            let with_value = self.op(Op::InsertElement, self.type_of(whole), &[whole, value, place]);
            (whole, place) = (self.choose(is_on, with_value, whole), self.counted(place, is_on)?);
        }
        Ok(whole)
    }

    fn trailing_zero_elements(&mut self, elements: &[Value], ty: Type) -> Parsed<Value> {
        let mut count = self.number(ty, elements.len() as u64)?;
        for (place, &element) in elements.iter().enumerate().rev() {
            let (is_set, place) = (self.compare_with(IntPredicate::Ne, element, 0)?, self.number(ty, place as u64)?);
            count = self.choose(is_set, place, count);
        }
        Ok(count)
    }

    /// Lowering takes only reductions whose elements have at most 64 bits.
    #[cold]
    pub(in crate::parse) fn reduce_wide(&mut self, op: Op, vector: Value) -> Parsed<Value> {
        let total = self.elements(vector)?.into_iter().reduce(|total, element| self.combine(op, total, element));
        total.ok_or_else(|| self.wrong_arguments())
    }
}
