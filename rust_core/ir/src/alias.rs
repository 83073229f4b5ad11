//! Which memory an instruction touches, and whether two may touch the same.
//!
//! Every query takes a bounded number of steps and keeps no state. Lowering hides where pointers come from, so
//! `mark-memory` first writes each access's [`Object`] into its [`crate::Access`], where later queries find it.

use cranelift_entity::EntityRef;

use crate::{AddressSpace, Context, Function, Op, Ordering, ParameterFlags, SymbolKind, Value, ValueList};

/// How many pointers are visited in search of an object.
const MAX_STEPS: usize = 24;

/// The allocation that a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    Unknown,
    /// Behind a parameter without `noalias`, or a pointer from constant memory.
    Passed,
    /// A variable of the module, which a parameter may point to as well.
    Variable(u32),
    /// An alloca, an LDS variable of a kernel or what a `noalias` parameter points to: only pointers made from its
    /// address reach it.
    Distinct {
        id: u32,
    },
}

impl Object {
    pub fn may_overlap(self, other: Object) -> bool {
        use Object::*;
        match (self, other) {
            (Unknown, _) | (_, Unknown) => true,
            (Distinct { id }, Distinct { id: other }) | (Variable(id), Variable(other)) => id == other,
            (Distinct { .. }, _) | (_, Distinct { .. }) => false,
            _ => true,
        }
    }

    /// The tag for [`crate::Access::object`]. Zero is unknown, and 1 is any object that is not distinct.
    fn from_tag(tag: u8) -> Object {
        match tag {
            0 => Object::Unknown,
            1 => Object::Passed,
            _ => Object::Distinct { id: tag.into() },
        }
    }
}

/// A range of bytes: `size` of them from `base + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// Absent for a constant address.
    pub base: Option<Value>,
    pub offset: i64,
    /// [`Location::UNBOUNDED`] if the access may reach anywhere in the object.
    pub size: u64,
    pub space: AddressSpace,
    pub object: Object,
    /// The object comes from a tag. It cannot be compared with one found from a pointer, which lowering may have replaced.
    pub is_tagged: bool,
    /// Nothing writes it while the kernel runs.
    pub is_invariant: bool,
}

impl AddressSpace {
    pub fn may_overlap(self, other: AddressSpace) -> bool {
        let is_apart = |space| matches!(space, Self::LOCAL | Self::PRIVATE | Self::REGION | Self::VGPR);
        self == other || self == Self::FLAT || other == Self::FLAT || !(is_apart(self) || is_apart(other))
    }

    pub fn is_constant(self) -> bool {
        matches!(self, Self::CONSTANT | Self::CONSTANT_32BIT)
    }
}

impl Location {
    pub const UNBOUNDED: u64 = u64::MAX;

    /// `size` bytes behind a pointer.
    pub fn behind(function: &Function, context: &Context, pointer: Value, size: u64) -> Location {
        let (base, offset) = function.split_constant_offset(context, pointer);
        Location::new(function, context, (base, offset), size, function.object_of(context, base))
    }

    fn new(function: &Function, context: &Context, address: (Value, i64), size: u64, object: Object) -> Location {
        let (base, offset) = address;
        let space = context.types.address_space(function[base].ty).unwrap_or(AddressSpace::FLAT);
        let absolute = function.as_constant(base);
        Location {
            base: absolute.is_none().then_some(base),
            offset: offset.wrapping_add(absolute.unwrap_or(0) as i64),
            size,
            space,
            object,
            is_tagged: false,
            is_invariant: space.is_constant(),
        }
    }

    /// What a load, a store or an atomic touches.
    pub fn of(function: &Function, context: &Context, inst: Value) -> Option<Location> {
        let ty = match function[inst].op {
            Op::Load | Op::AtomicRmw | Op::CmpXchg => function[inst].ty,
            Op::Store => function[function.arg(inst, 1)].ty,
            _ => return None,
        };
        let access = function.access(inst);
        let size = if access.narrow_bytes == 0 { context.types.store_size(ty) } else { access.narrow_bytes.into() };
        let address = function.split_constant_offset(context, function.arg(inst, 0));
        let object =
            if access.is_marked { Object::from_tag(access.object) } else { function.object_of(context, address.0) };
        let mut location = Location::new(function, context, address, size, object);
        location.is_tagged = access.is_marked;
        location.is_invariant = function[inst].op == Op::Load && (location.is_invariant || access.invariant);
        Some(location)
    }

    /// Whether a write to one may change what is read from, or left in, the other. Equal bases count as equal
    /// addresses, so this compares accesses of one lane in one pass through a loop.
    pub fn may_overlap(&self, other: &Location) -> bool {
        if self.is_invariant || other.is_invariant || !self.space.may_overlap(other.space) {
            return false;
        }
        if self.base == other.base && self.space == other.space && self.size.max(other.size) != Self::UNBOUNDED {
            let distance = crate::sign_extend(other.offset.wrapping_sub(self.offset) as u64, self.index_bits());
            return distance.unsigned_abs() < if distance >= 0 { self.size } else { other.size };
        }
        self.is_tagged != other.is_tagged || self.object.may_overlap(other.object)
    }

    fn index_bits(&self) -> u32 {
        if self.space.index_type() == crate::Type::I64 { 64 } else { 32 }
    }
}

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    Reads(Location),
    /// It may read the location too.
    Writes(Location),
    ReadsAnything,
    /// It may touch any memory, or it orders accesses: a call, a fence, a barrier, a volatile access, an acquire.
    Barrier,
}

impl Effect {
    pub fn of(function: &Function, context: &Context, inst: Value) -> Effect {
        match function[inst].op {
            op @ (Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg) => {
                let access = function.access(inst);
                match Location::of(function, context, inst) {
                    Some(location) if op == Op::Load && access.is_plain() => Effect::Reads(location),
                    Some(location) if !access.volatile && access.ordering <= Ordering::Monotonic => {
                        Effect::Writes(Location { is_invariant: false, ..location })
                    }
                    _ => Effect::Barrier,
                }
            }
            Op::Fence | Op::Call | Op::MemCopy | Op::MemMove | Op::MemSet => Effect::Barrier,
            Op::InlineAsm if function.has_side_effects(context, inst) => Effect::Barrier,
            Op::InlineAsm => Effect::ReadsAnything,
            Op::Intrinsic => {
                let info = &context.intrinsics[function.intrinsic(inst).expect("it is an intrinsic")];
                if info.side_effects || function.is_volatile_intrinsic(info, inst) {
                    return Effect::Barrier;
                }
                if !info.reads_memory && !info.writes_memory {
                    return Effect::None;
                }
                // With one pointer or buffer resource among its operands, it stays inside that object.
                let mut pointers = function.args(inst).filter(|&arg| context.types.is_pointer(function[arg].ty));
                let location = (pointers.next().filter(|_| pointers.next().is_none()))
                    .map(|pointer| Location::behind(function, context, pointer, Location::UNBOUNDED));
                match (location, info.writes_memory) {
                    (Some(location), true) if !info.reads_memory => Effect::Writes(location),
                    (_, true) => Effect::Barrier,
                    (Some(location), false) => Effect::Reads(location),
                    (None, false) => Effect::ReadsAnything,
                }
            }
            _ => Effect::None,
        }
    }

    pub fn may_write(&self, location: &Location) -> bool {
        match self {
            Effect::Writes(written) => written.may_overlap(location),
            Effect::Barrier => !location.is_invariant,
            _ => false,
        }
    }

    /// Whether two instructions must keep their order.
    pub fn conflicts_with(&self, other: &Effect) -> bool {
        use Effect::*;
        match (self, other) {
            (None, _) | (_, None) | (ReadsAnything, ReadsAnything) => false,
            (Reads(read), other) | (other, Reads(read)) => other.may_write(read),
            (Writes(first), Writes(second)) => first.may_overlap(second),
            _ => true,
        }
    }
}

impl Function {
    /// A pointer as another one and a constant number of bytes.
    #[inline]
    pub fn split_constant_offset(&self, context: &Context, mut pointer: Value) -> (Value, i64) {
        let mut offset = 0i64;
        for _ in 0..MAX_STEPS {
            if self[pointer].op != Op::PtrAdd {
                break;
            }
            let step = &self[self.arg(pointer, 1)];
            if step.op != Op::Const || !context.types.is_pointer(self[pointer].ty) {
                break;
            }
            let step = match step.ty {
                crate::Type::I64 => step.imm as i64,
                crate::Type::I32 => (step.imm as i32).into(),
                _ => break,
            };
            (pointer, offset) = (self.arg(pointer, 0), offset.wrapping_add(step));
        }
        (pointer, offset)
    }

    /// What a pointer is made from by offsets and casts, and by phis and selects that all lead to the same.
    pub fn underlying_pointer(&self, context: &Context, mut pointer: Value) -> Option<Value> {
        for _ in 0..MAX_STEPS {
            match self[pointer].op {
                Op::PtrAdd | Op::AddrSpaceCast => pointer = self.arg(pointer, 0),
                Op::Param | Op::Global | Op::Alloca => return Some(pointer),
                _ => break,
            }
        }
        let (mut work, mut merges, mut found) = (ValueList::from_slice(&[pointer]), ValueList::new(), None);
        for _ in 0..MAX_STEPS {
            let Some(value) = work.pop() else { return found };
            match self[value].op {
                Op::PtrAdd | Op::AddrSpaceCast | Op::PtrMask | Op::LaneCopy | Op::Freeze => {
                    work.push(self.arg(value, 0))
                }
                Op::Intrinsic
                    if self
                        .intrinsic(value)
                        .is_some_and(|id| context.intrinsics[id].name == "amdgcn.make.buffer.rsrc") =>
                {
                    work.push(self.arg(value, 0));
                }
                Op::Phi | Op::Select if merges.contains(&value) => {}
                op @ (Op::Phi | Op::Select) if self.arg_count(value) <= MAX_STEPS => {
                    merges.push(value);
                    work.extend(self.args(value).skip(usize::from(op == Op::Select)));
                }
                Op::Undef => {}
                _ if found.is_none_or(|other| other == value) => found = Some(value),
                _ => return None,
            }
        }
        None
    }

    pub fn object_of(&self, context: &Context, pointer: Value) -> Object {
        self.underlying_pointer(context, pointer).map_or(Object::Unknown, |origin| self.object_at(context, origin))
    }

    /// The object of what [`Self::underlying_pointer`] gives.
    pub fn object_at(&self, context: &Context, origin: Value) -> Object {
        let distinct = Object::Distinct { id: origin.index() as u32 };
        match self[origin].op {
            Op::Alloca => distinct,
            // Other memory may hold a copy of any address: `nocapture` forbids only those that outlive the call.
            Op::Load if self[self.arg(origin, 0)].ty == crate::Type::CONSTANT_PTR => Object::Passed,
            Op::Param if self.params[self[origin].imm as usize].flags.contains(ParameterFlags::NO_ALIAS) => distinct,
            Op::Param => Object::Passed,
            Op::Global => {
                let id = self.as_global(origin).expect("it is a global");
                let symbol = &context.symbols[id];
                match &symbol.kind {
                    // All dynamic LDS variables share an address.
                    SymbolKind::Variable(variable) if variable.initializer.is_none() => Object::Passed,
                    SymbolKind::Variable(_) if symbol.address_space == AddressSpace::LOCAL && self.is_kernel() => {
                        Object::Distinct { id: 1 << 31 | id.index() as u32 }
                    }
                    _ => Object::Variable(id.index() as u32),
                }
            }
            _ => Object::Unknown,
        }
    }

    /// Whether `size` bytes behind a pointer may be read even where the program would not read them.
    pub fn is_dereferenceable(&self, context: &Context, pointer: Value, size: u64) -> bool {
        let (mut base, offset) = self.split_constant_offset(context, pointer);
        if self[base].op == Op::AddrSpaceCast {
            base = self.arg(base, 0);
        }
        let (extent, _) = self.extent_and_alignment(context, base);
        u64::try_from(offset).is_ok_and(|offset| offset.saturating_add(size) <= extent)
    }

    /// The bytes that may be read at the start of an object, and its alignment. Any other pointer has 0 and 1.
    pub fn extent_and_alignment(&self, context: &Context, base: Value) -> (u64, u64) {
        match self[base].op {
            Op::Alloca => (self.alloca_size(&context.types, base).unwrap_or(0), self.alloca_layout(base).1),
            Op::Param => {
                let param = &self.params[self[base].imm as usize];
                (param.pointee.map_or(0, |ty| context.types.alloc_size(ty)).max(param.dereferenceable), param.align)
            }
            _ => match self.as_global(base).map(|symbol| &context.symbols[symbol].kind) {
                Some(SymbolKind::Variable(variable)) if variable.initializer.is_some() => {
                    (context.types.alloc_size(variable.ty), variable.align)
                }
                _ => (0, 1),
            },
        }
    }
}
