//! The table by which equal leaves are one value.

use cranelift_entity::packed_option::PackedOption;

use super::Marks;
use crate::{Function, Loc, Op, Type, Value, ValueData};

const MIN_PLACES: usize = 256;

/// Open addressing. The keys are read from the values themselves.
#[derive(Clone, Default)]
pub(super) struct Leaves {
    places: Vec<PackedOption<Value>>,
    count: usize,
}

/// `size` is a power of two.
#[inline]
fn first_place(op: Op, ty: Type, imm: u64, size: usize) -> usize {
    const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
    let key = (imm ^ imm >> 32).wrapping_add((u64::from(ty.0) << 8 | op as u64).wrapping_mul(SPREAD));
    (key.wrapping_mul(SPREAD) >> (64 - size.trailing_zeros())) as usize
}

impl ValueData {
    /// An `i32`, `i64` or `float` that takes part in no identity: neither a zero, a one nor all ones.
    #[inline]
    pub(crate) fn is_ordinary_constant(&self) -> bool {
        (self.op == Op::Const) & self.marks.contains(Marks::ORDINARY)
    }
}

fn is_ordinary(ty: Type, bits: u32) -> bool {
    let is_word = (ty == Type::I32) | (ty == Type::I64) | (ty == Type::F32);
    is_word & (bits.wrapping_add(1) > 2) & (bits != (-0f32).to_bits()) & (bits != 1f32.to_bits())
}

impl Function {
    /// One that was replaced, as a parameter may be, is made anew.
    pub(super) fn leaf(&mut self, op: Op, ty: Type, imm: u64) -> Value {
        if 3 * self.leaves.count >= self.leaves.places.len() {
            self.grow_leaves((4 * self.leaves.places.len()).max(MIN_PLACES));
        }
        let size = self.leaves.places.len();
        let mut place = first_place(op, ty, imm, size);
        while let Some(value) = self.leaves.places[place].expand() {
            let data = &self[value];
            if (data.imm == imm) & (data.ty == ty) & (data.op == op) {
                return value;
            }
            place = (place + 1) & (size - 1);
        }
        let value = self.create(op, ty, &[], imm, Loc::NONE);
        self.values[value].marks.set(Marks::ORDINARY, is_ordinary(ty, imm as u32));
        (self.leaves.places[place], self.leaves.count) = (value.into(), self.leaves.count + 1);
        value
    }

    /// Growing reads the values in no order, which is slow in a large function.
    pub(super) fn reserve_leaves(&mut self, places: usize) {
        if places > self.leaves.places.len().max(2 * MIN_PLACES) {
            self.grow_leaves(places.next_power_of_two());
        }
    }

    fn grow_leaves(&mut self, size: usize) {
        let old = std::mem::replace(&mut self.leaves.places, vec![None.into(); size]);
        for value in old.into_iter().filter_map(|value| value.expand()) {
            let ValueData { op, ty, imm, .. } = self[value];
            if matches!(op, Op::Forward | Op::Erased) {
                continue;
            }
            let mut place = first_place(op, ty, imm, size);
            while self.leaves.places[place].is_some() {
                place = (place + 1) & (size - 1);
            }
            self.leaves.places[place] = value.into();
        }
    }
}
