//! A hash table of instructions that compute the same thing.

use amdgpu_ir::{EntityRef, Function, Op, Value};

/// Open addressing. An entry is the hash's upper half and one more than the value's index, or zero.
pub struct ValueTable {
    entries: Vec<(u32, u32)>,
    count: usize,
}

fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn hash(function: &Function, value: Value) -> u32 {
    let data = &function[value];
    let mut hash = mix(data.imm, u64::from(data.ty.0) << 8 | data.op as u64);
    let mut args = function.args(value).map(|arg| arg.index() as u64);
    if data.op.commutes()
        && let (Some(a), Some(b)) = (args.next(), args.next())
    {
        hash = mix(hash, a.min(b) << 32 | a.max(b));
    }
    if data.op == Op::Phi {
        hash = mix(hash, function.block_of(value).map_or(0, |block| block.index() as u64));
    }
    (args.fold(hash, mix) >> 32) as u32
}

fn are_equal(function: &Function, a: Value, b: Value) -> bool {
    let (first, second) = (&function[a], &function[b]);
    let are_crossed = || {
        (function.arg(a, 0), function.arg(a, 1)) == (function.arg(b, 1), function.arg(b, 0))
            && function.args(a).skip(2).eq(function.args(b).skip(2))
    };
    (first.op, first.ty, first.imm) == (second.op, second.ty, second.imm)
        && (function.args(a).eq(function.args(b)) || first.op.commutes() && are_crossed())
}

impl ValueTable {
    pub fn with_capacity(values: usize) -> ValueTable {
        ValueTable { entries: vec![(0, 0); (2 * values).max(16).next_power_of_two()], count: 0 }
    }

    /// An equal value that `is_available`. If there is none, this one takes the place of any other.
    #[inline]
    pub fn find_or_insert(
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
