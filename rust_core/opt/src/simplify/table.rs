//! Finds instructions that compute the same thing.
//!
//! An instruction is filed under its newest operand. That place is mostly free, and near the last one that was used,
//! so the hash table takes only those that find it taken.

use amdgpu_ir::{EntityRef, Function, Op, Value, ValueData};

/// Both tables hold one more than a value's index, or zero.
pub struct ValueTable {
    by_operand: Vec<u32>,
    /// Open addressing, with the upper half of each hash.
    entries: Vec<(u32, u32)>,
    count: usize,
}

fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn hash(function: &Function, value: Value) -> u32 {
    let data = &function[value];
    let home = if data.op == Op::Phi { function.block_of(value).map_or(0, |block| block.index()) } else { 0 };
    let hash = mix(data.imm ^ (home as u64) << 32, u64::from(data.ty.0) << 8 | data.op as u64);
    let hash = match key(data) {
        Some([a, b, c]) => mix(mix(hash, u64::from(a) << 32 | u64::from(b)), c.into()),
        None => function.args(value).map(|arg| arg.index() as u64).fold(hash, mix),
    };
    (hash >> 32) as u32
}

/// At most three operands, with those whose order is free sorted.
#[inline]
fn key(data: &ValueData) -> Option<[u32; 3]> {
    let [a, b, c] = data.refreshed_args()?;
    let [a, b, c] = [a.as_u32(), b.as_u32(), if data.arg_count() == 3 { c.as_u32() } else { u32::MAX }];
    Some(if data.op.commutes() & (a > b) { [b, a, c] } else { [a, b, c] })
}

#[inline]
fn are_equal(function: &Function, a: Value, b: Value) -> bool {
    let (first, second) = (&function[a], &function[b]);
    (first.op == second.op) & (first.ty == second.ty) & (first.imm == second.imm)
        && key(first) == key(second)
        && first.arg_count() == second.arg_count()
        && (first.op != Op::Phi || function.block_of(a) == function.block_of(b))
        && (first.refreshed_args().is_some() || function.args(a).eq(function.args(b)))
}

impl ValueTable {
    pub fn with_capacity(values: usize) -> ValueTable {
        ValueTable {
            by_operand: vec![0; values + values / 4],
            entries: vec![(0, 0); (values / 4).clamp(16, 1024).next_power_of_two()],
            count: 0,
        }
    }

    /// Succeeds if nothing is filed under the operand yet.
    #[inline]
    pub fn insert_if_alone(&mut self, value: Value, newest_operand: Value) -> bool {
        let free = self.by_operand.get_mut(newest_operand.index()).filter(|entry| **entry == 0);
        free.map(|entry| *entry = value.index() as u32 + 1).is_some()
    }

    /// An equal value that `is_available`. If there is none, this one takes the place of any other.
    #[inline]
    pub fn find_or_insert(
        &mut self,
        function: &Function,
        value: Value,
        newest_operand: Value,
        is_available: impl Fn(Value) -> bool,
    ) -> Option<Value> {
        if newest_operand.index() >= self.by_operand.len() {
            self.by_operand.resize(2 * function.value_count(), 0);
        }
        let entry = &mut self.by_operand[newest_operand.index()];
        if let Some(other) = entry.checked_sub(1).map(|index| Value::new(index as usize)) {
            if !are_equal(function, value, other) {
                return self.find_by_hash(function, value, is_available);
            } else if other != value && is_available(other) {
                return Some(other);
            }
        }
        *entry = value.index() as u32 + 1;
        None
    }

    fn find_by_hash(
        &mut self,
        function: &Function,
        value: Value,
        is_available: impl Fn(Value) -> bool,
    ) -> Option<Value> {
        if 2 * self.count >= self.entries.len() {
            self.grow();
        }
        let (hash, mask) = (hash(function, value), self.entries.len() - 1);
        let mut place = hash as usize & mask;
        while let (other_hash, number @ 1..) = self.entries[place] {
            let other = Value::new(number as usize - 1);
            if other_hash == hash && are_equal(function, value, other) {
                if other != value && is_available(other) {
                    return Some(other);
                }
                self.count -= 1;
                break;
            }
            place = (place + 1) & mask;
        }
        self.entries[place] = (hash, value.index() as u32 + 1);
        self.count += 1;
        None
    }

    fn grow(&mut self) {
        let size = 2 * self.entries.len();
        for entry in std::mem::replace(&mut self.entries, vec![(0, 0); size]).into_iter().filter(|entry| entry.1 != 0) {
            let mut place = entry.0 as usize & (size - 1);
            while self.entries[place].1 != 0 {
                place = (place + 1) & (size - 1);
            }
            self.entries[place] = entry;
        }
    }
}
