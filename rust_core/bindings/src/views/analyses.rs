//! The analyses behind the views: each is computed on first use, and kept for as long as edits leave it true.

use amdgpu_ir::{
    AddressSpace, Block, Dominators, Effect, EntityRef, Known, KnownBits, Loops, Object, Op, Type, Uniformity, Value,
};

use amdgpu_opt::Clobbers;

use super::{Outcome, Scope, refuse};

#[derive(Default)]
pub struct Analyses {
    pub is_edited: bool,
    control_flow: Option<(Dominators, Loops)>,
    uniformity: Option<Uniformity>,
    known_bits: Option<KnownBits>,
    clobbers: Option<Clobbers>,
    /// May also hold former users, and hold one twice. Reading a list cleans it.
    users: Option<Vec<Vec<Value>>>,
}

impl Analyses {
    pub fn for_copy(&self) -> Analyses {
        Analyses { is_edited: self.is_edited, ..Analyses::default() }
    }

    /// After an edit that may change what some value is.
    pub fn values_changed(&mut self) {
        (self.is_edited, self.uniformity, self.known_bits, self.clobbers) = (true, None, None, None);
    }

    pub fn control_flow_changed(&mut self) {
        self.values_changed();
        self.control_flow = None;
    }

    pub fn forget_users(&mut self) {
        self.users = None;
    }

    pub fn add_use(&mut self, value: Value, user: Value) {
        if let Some(users) = &mut self.users {
            users.resize_with(users.len().max(value.index() + 1), Vec::new);
            users[value.index()].push(user);
        }
    }
}

impl Scope<'_> {
    pub fn control_flow(&mut self) -> &(Dominators, Loops) {
        self.analyses.control_flow.get_or_insert_with(|| {
            let dominators = Dominators::new(self.function);
            let loops = Loops::new(self.function, &dominators);
            (dominators, loops)
        })
    }

    /// At its definition, or as an operand in a block.
    pub fn is_uniform(&mut self, value: Value, at: Option<Block>) -> bool {
        if self.function[value].op.is_constant() {
            return true;
        }
        self.control_flow();
        let Analyses { control_flow: Some((dominators, loops)), uniformity, .. } = self.analyses else { return false };
        let uniformity =
            uniformity.get_or_insert_with(|| Uniformity::new(self.function, self.context, dominators, loops));
        match at {
            Some(block) => dominators.rank(block).is_some() && uniformity.is_uniform_at(self.function, value, block),
            None => uniformity.is_uniform(value),
        }
    }

    pub fn known(&mut self, value: Value) -> Outcome<Known> {
        let (types, ty) = (&self.context.types, self.function[value].ty);
        if !(types.is_int(ty) || types.is_pointer(ty)) || types.bits(ty) > 64 {
            return refuse(format!("bits are known of integers and pointers of up to 64 bits, not {}", types.name(ty)));
        }
        Ok(self.analyses.known_bits.get_or_insert_default().of(self.function, self.context, value))
    }

    /// Each once, oldest first.
    pub fn users(&mut self, value: Value) -> &[Value] {
        let function = &*self.function;
        let users = self.analyses.users.get_or_insert_with(|| {
            let mut users = vec![Vec::new(); function.value_count()];
            for user in function.all_insts() {
                function.args(user).for_each(|arg| users[arg.index()].push(user));
            }
            users
        });
        let Some(users) = users.get_mut(value.index()) else { return &[] };
        users.sort_unstable();
        users.dedup();
        users.retain(|&user| function.block_of(user).is_some() && function.args(user).any(|arg| arg == value));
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
                location.object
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
            (Some(first), Some(second)) if first != second => self.control_flow().0.dominates(first, second),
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
