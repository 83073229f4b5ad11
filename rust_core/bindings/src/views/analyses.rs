//! The analyses behind the views: each is computed on first use, and kept for as long as edits leave it true.

use amdgpu_ir::{AddressSpace, Block, Effect, EntityRef, Known, Object, Op, Type, Uniformity, Value, ValueList};

use amdgpu_opt::Clobbers;

use super::{Outcome, Scope, refuse};

#[derive(Default)]
pub struct Analyses {
    pub is_edited: bool,
    pub uniformity: Option<Uniformity>,
    clobbers: Option<Clobbers>,
    users: Option<UserLists>,
}

/// Linked lists, which may also hold former users, and hold one twice. Links count from one.
#[derive(Default)]
struct UserLists {
    heads: Vec<u32>,
    entries: Vec<(Value, u32)>,
}

impl UserLists {
    #[inline]
    fn add(&mut self, value: Value, user: Value) {
        if self.heads.len() <= value.index() {
            self.heads.resize(2 * value.index() + 1, 0);
        }
        self.entries.push((user, self.heads[value.index()]));
        self.heads[value.index()] = self.entries.len() as u32;
    }

    fn of(&self, value: Value) -> impl Iterator<Item = Value> {
        let entry = |link: u32| link.checked_sub(1).map(|index| self.entries[index as usize]);
        std::iter::successors(self.heads.get(value.index()).and_then(|&head| entry(head)), move |it| entry(it.1))
            .map(|(user, _)| user)
    }
}

impl Analyses {
    pub fn for_copy(&self) -> Analyses {
        Analyses { is_edited: self.is_edited, ..Analyses::default() }
    }

    /// After an edit that may change what some value is.
    pub fn values_changed(&mut self) {
        (self.is_edited, self.uniformity, self.clobbers) = (true, None, None);
    }

    pub fn forget_users(&mut self) {
        self.users = None;
    }

    pub fn add_use(&mut self, value: Value, user: Value) {
        if let Some(users) = &mut self.users {
            users.add(value, user);
        }
    }
}

impl Scope<'_> {
    /// At its definition, or as an operand in a block.
    pub fn is_uniform(&mut self, value: Value, at: Option<Block>) -> bool {
        if self.function[value].op.is_constant() {
            return true;
        }
        let uniformity = self.analyses.uniformity.get_or_insert_with(|| Uniformity::of(self.function, self.context));
        let is_reached = |block| self.function.control_flow().dominators.rank(block).is_some();
        match at {
            Some(block) => is_reached(block) && uniformity.is_uniform_at(self.function, value, block),
            None => uniformity.is_uniform(value),
        }
    }

    pub fn known(&mut self, value: Value) -> Outcome<Known> {
        let (types, ty) = (&self.context.types, self.function[value].ty);
        if !(types.is_int(ty) || types.is_pointer(ty)) || types.bits(ty) > 64 {
            return refuse(format!("bits are known of integers and pointers of up to 64 bits, not {}", types.name(ty)));
        }
        Ok(self.function.with_known_bits(|function, bits| bits.of(function, self.context, value)))
    }

    /// Each once, oldest first.
    pub fn users(&mut self, value: Value) -> ValueList {
        let function = &*self.function;
        if function.use_count(value) == 0 {
            return ValueList::new();
        }
        let lists = self.analyses.users.get_or_insert_with(|| {
            let (heads, entries) =
                (vec![0; 2 * function.value_count()], Vec::with_capacity(2 * function.operand_count()));
            let mut lists = UserLists { heads, entries };
            for user in (0..function.value_count()).map(Value::new) {
                function.args(user).for_each(|arg| lists.add(arg, user));
            }
            lists
        });
        let mut users: ValueList = lists.of(value).collect();
        users.sort_unstable();
        users.dedup();
        users.retain(|&mut user| function.block_of(user).is_some() && function.args(user).any(|arg| arg == value));
        users
    }

    /// Takes a new instruction into the analyses.
    pub fn note_created(&mut self, inst: Value) {
        self.analyses.is_edited = true;
        self.function.args(inst).for_each(|arg| self.analyses.add_use(arg, inst));
        let block = self.function.block_of(inst);
        if self.analyses.uniformity.is_some() && self.function[inst].op.is_arithmetic() {
            let is_uniform = self.function.arg_list(inst).into_iter().all(|arg| self.is_uniform(arg, block));
            self.analyses.uniformity.iter_mut().for_each(|uniformity| uniformity.record(inst, is_uniform));
        } else {
            self.analyses.uniformity = None;
        }
        if self.function.has_side_effects(self.context, inst) {
            self.analyses.clobbers = None;
        }
    }

    /// Whether an instruction only reads, and reads global memory that nothing writes while the kernel runs.
    pub fn reads_unwritten_memory(&mut self, inst: Value) -> bool {
        let (function, context) = (&*self.function, &*self.context);
        let object = match Effect::of(function, context, inst) {
            Effect::Reads(location) if location.is_invariant => return true,
            Effect::Reads(location)
                if location.space != AddressSpace::FLAT && location.space.may_overlap(AddressSpace::GLOBAL) =>
            {
                if location.is_tagged {
                    Object::Unknown
                } else {
                    location.object
                }
            }
            Effect::ReadsAnything if function.args(inst).any(|arg| function[arg].ty == Type::V4I32) => Object::Unknown,
            _ => return false,
        };
        !self.analyses.clobbers.get_or_insert_with(|| Clobbers::new(function, context)).is_written(object)
    }

    pub fn dominates(&mut self, a: Value, b: Value) -> bool {
        match (self.function.block_of(a), self.function.block_of(b)) {
            (None, _) => true,
            (_, None) => false,
            (Some(first), Some(second)) if first != second => {
                self.function.control_flow().dominators.dominates(first, second)
            }
            _ => std::iter::successors(Some(a), |&inst| self.function.next(inst)).any(|inst| inst == b),
        }
    }

    /// How many bytes may be read behind a pointer wherever it is available, and its proven alignment.
    pub fn dereferenceable(&self, mut pointer: Value) -> (u64, u64) {
        const MAX_STEPS: usize = 16;
        let (function, context, mut offset) = (&*self.function, &*self.context, 0i64);
        for _ in 0..MAX_STEPS {
            let (base, distance) = function.split_constant_offset(context, pointer);
            (pointer, offset) = (base, offset.wrapping_add(distance));
            if function[base].op != Op::AddrSpaceCast {
                break;
            }
            pointer = function.arg(base, 0);
        }
        let (extent, align) = function.extent_and_alignment(context, pointer);
        let remaining = u64::try_from(offset).map_or(0, |offset| extent.saturating_sub(offset));
        (remaining, 1 << align.trailing_zeros().min(offset.trailing_zeros()))
    }
}
