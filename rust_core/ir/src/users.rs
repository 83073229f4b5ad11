//! Who uses each value, as the function stood when this was computed.

use cranelift_entity::EntityRef;

use crate::{Function, Value};

pub struct Users {
    starts: Vec<u32>,
    users: Vec<Value>,
}

impl Users {
    pub fn new(function: &Function) -> Users {
        let mut starts = Vec::with_capacity(function.value_count() + 1);
        starts.resize(function.value_count(), 0);
        function.all_insts().flat_map(|user| function.args(user)).for_each(|arg| starts[arg.index()] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        starts.push(total);
        let mut users = vec![Value::new(0); total as usize];
        for user in function.blocks().rev().flat_map(|block| function.insts_reversed(block)) {
            for arg in function.args(user) {
                starts[arg.index()] -= 1;
                users[starts[arg.index()] as usize] = user;
            }
        }
        Users { starts, users }
    }

    /// An instruction occurs once for each operand that is `value`. A newer value has none.
    #[inline]
    pub fn of(&self, value: Value) -> &[Value] {
        match self.starts.get(value.index()..value.index() + 2) {
            Some(&[start, end]) => &self.users[start as usize..end as usize],
            _ => &[],
        }
    }
}

impl Function {
    /// The [`Function::use_count`] of each value, by index.
    pub fn use_counts(&self) -> Vec<u32> {
        (0..self.value_count()).map(|index| self.use_count(Value::new(index))).collect()
    }
}
