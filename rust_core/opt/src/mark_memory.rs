//! Writes what is known of each memory access into it, before lowering hides where pointers come from.

use amdgpu_ir::{
    Access, AddressSpace, Context, EntityRef, Function, Location, Object, Op, Ordering, ParameterFlags, Scope, Type,
    Value,
};
use smallvec::SmallVec;

pub(crate) const ACCESSES: [Op; 4] = [Op::Load, Op::Store, Op::AtomicRmw, Op::CmpXchg];

/// Sets of writers are bit masks: these two, then one bit for each object that is written.
const ANY_WRITE: u64 = 1;
/// After an acquire or a barrier, what other lanes wrote anywhere in the kernel may be seen.
const SYNCHRONIZATION: u64 = 2;
const FIRST_OBJECT: usize = 2;

/// Which writes to global memory may come before each instruction of a kernel.
pub struct Clobbers {
    objects: Vec<Object>,
    anywhere: u64,
    /// The instructions that write anything.
    writers: Vec<(Value, u64)>,
    /// By instruction. It is found only if an object that is read is written too.
    before: Vec<u64>,
}

impl Clobbers {
    pub fn new(function: &Function, context: &Context) -> Clobbers {
        use Op::*;
        // Anything may have happened before a call.
        let anywhere = if function.is_kernel() { 0 } else { ANY_WRITE };
        let mut clobbers =
            Clobbers { objects: Vec::new(), anywhere, writers: Vec::with_capacity(16), before: Vec::new() };
        let ops = [Load, Store, AtomicRmw, CmpXchg, Fence, MemCopy, MemMove, MemSet, Call, InlineAsm, Intrinsic];
        for inst in function.insts_among(&ops) {
            if let writes @ 1.. = clobbers.writes_of(function, context, inst) {
                clobbers.anywhere |= writes;
                clobbers.writers.push((inst, writes));
            }
        }
        clobbers
    }

    fn find_writes_before(&self, function: &Function) -> Vec<u64> {
        let mut before = vec![0; function.value_count()];
        let (mut at_start, mut own) = (vec![0; function.block_count()], vec![0; function.block_count()]);
        at_start[0] = if function.is_kernel() { 0 } else { ANY_WRITE };
        for &(inst, writes) in &self.writers {
            before[inst.index()] = writes;
            own[function.block_of(inst).expect("it stands in a block").index()] |= writes;
        }
        let mut work: Vec<_> = function.blocks().rev().collect();
        while let Some(block) = work.pop() {
            let at_end = at_start[block.index()] | own[block.index()];
            for &succ in &function[block].succs {
                if at_end & !at_start[succ.index()] != 0 {
                    at_start[succ.index()] |= at_end;
                    work.push(succ);
                }
            }
        }
        for block in function.blocks().filter(|block| at_start[block.index()] | own[block.index()] != 0) {
            let mut so_far = at_start[block.index()];
            function.insts(block).for_each(|inst| so_far |= std::mem::replace(&mut before[inst.index()], so_far));
        }
        before
    }

    fn writes_of(&mut self, function: &Function, context: &Context, inst: Value) -> u64 {
        let acquired = || match function.access(inst) {
            access
                if !matches!(
                    access.ordering,
                    Ordering::Acquire | Ordering::AcquireRelease | Ordering::SequentiallyConsistent
                ) =>
            {
                0
            }
            // The writer may be the host or another kernel.
            access if access.scope >= Scope::Agent => ANY_WRITE,
            _ => SYNCHRONIZATION,
        };
        match function[inst].op {
            Op::Load | Op::Fence => acquired(),
            Op::Store | Op::AtomicRmw | Op::CmpXchg | Op::MemCopy | Op::MemMove | Op::MemSet => {
                acquired() | self.write_through(function, context, function.arg(inst, 0))
            }
            Op::Call | Op::InlineAsm if function.has_side_effects(context, inst) => ANY_WRITE,
            Op::Intrinsic => {
                let info = &context.intrinsics[function.intrinsic(inst).expect("it is an intrinsic")];
                let mut writes = if info.side_effects && info.convergent { SYNCHRONIZATION } else { 0 };
                for arg in function.args(inst).filter(|_| info.writes_memory) {
                    writes |= match function[arg].ty {
                        ty if context.types.is_pointer(ty) => self.write_through(function, context, arg),
                        // A descriptor of a buffer or a tensor.
                        Type::V4I32 if !function.args(inst).any(|arg| context.types.is_pointer(function[arg].ty)) => {
                            ANY_WRITE
                        }
                        _ => 0,
                    };
                }
                writes
            }
            _ => 0,
        }
    }

    fn write_through(&mut self, function: &Function, context: &Context, pointer: Value) -> u64 {
        let location = Location::behind(function, context, pointer, Location::UNBOUNDED);
        if !location.space.may_overlap(AddressSpace::GLOBAL) {
            return 0;
        }
        let index = self.objects.iter().position(|&object| object == location.object).unwrap_or(self.objects.len());
        if FIRST_OBJECT + index >= 64 {
            return ANY_WRITE;
        }
        if index == self.objects.len() {
            self.objects.push(location.object);
        }
        1 << (FIRST_OBJECT + index)
    }

    fn any_touches(&self, writers: u64, object: Object) -> bool {
        let mut written =
            self.objects.iter().enumerate().filter(|(index, _)| writers >> (FIRST_OBJECT + index) & 1 != 0);
        writers & ANY_WRITE != 0 || written.any(|(_, written)| written.may_overlap(object))
    }

    /// Whether an object in global memory may have been written between the kernel's start and an instruction.
    fn reaches(&mut self, function: &Function, object: Object, inst: Value) -> bool {
        if self.before.is_empty() {
            self.before = self.find_writes_before(function);
        }
        let before = self.before[inst.index()];
        self.any_touches(if before & SYNCHRONIZATION != 0 { self.anywhere } else { before }, object)
    }

    /// Whether an object in global memory may be written at all while the kernel runs.
    pub fn is_written(&self, object: Object) -> bool {
        self.any_touches(self.anywhere, object)
    }
}

/// Tags each access with its object, and marks the loads that nothing can have written before.
pub fn mark_memory(function: &mut Function, context: &Context) {
    let known = function.take_known_bits();
    let mut accesses = Vec::with_capacity(64);
    function.insts_among(&ACCESSES).for_each(|access| accesses.push(access));
    let mut clobbers = None;
    let mut tagged: SmallVec<[Object; 16]> = SmallVec::new();
    let (mut last_base, mut object, mut is_read_only) = (None, Object::Unknown, false);
    for &inst in accesses.iter().rev() {
        let (base, _) = function.split_constant_offset(context, function.arg(inst, 0));
        if last_base.replace(base) != Some(base) {
            let origin = function.underlying_pointer(context, base);
            object = origin.map_or(Object::Unknown, |origin| function.object_at(context, origin));
            is_read_only = origin.is_some_and(|origin| is_read_only_object(function, context, origin));
        }
        function[inst].imm = Access::edited(function[inst].imm, |access| {
            (access.is_marked, access.object) = (true, tag(object, &mut tagged));
            if function[inst].op == Op::Load && access.is_plain() && function[base].ty == Type::GLOBAL_PTR {
                access.invariant |= is_read_only;
                access.unclobbered |= access.invariant;
                if !access.invariant {
                    let clobbers = clobbers.get_or_insert_with(|| Clobbers::new(function, context));
                    access.invariant = !clobbers.is_written(object);
                    access.is_found_invariant = access.invariant;
                    access.unclobbered =
                        access.unclobbered || access.invariant || !clobbers.reaches(function, object, inst);
                }
            }
        });
    }
    function.keep_known_bits(known);
}

/// For a function that may have gained writes. If it had marks, it gets new ones.
pub fn renew_marks(function: &mut Function, context: &Context) {
    let mut was_marked = false;
    for inst in function.insts_among(&ACCESSES).collect::<Vec<_>>() {
        was_marked |= function.access(inst).is_marked;
        function[inst].imm = function.access(inst).unmarked().to_imm();
    }
    if was_marked {
        mark_memory(function, context);
    }
}

fn tag(object: Object, tagged: &mut SmallVec<[Object; 16]>) -> u8 {
    match object {
        Object::Passed | Object::Variable(_) => 1,
        Object::Distinct { .. } => {
            let index = tagged.iter().position(|&other| other == object).unwrap_or(tagged.len());
            let tag = u8::try_from(index + 2).unwrap_or(0);
            if index == tagged.len() && tag != 0 {
                tagged.push(object);
            }
            tag
        }
        Object::Unknown => 0,
    }
}

/// Whether a pointer leads into a constant variable, or a kernel's `noalias readonly` argument.
pub fn is_never_written(function: &Function, context: &Context, pointer: Value) -> bool {
    function.underlying_pointer(context, pointer).is_some_and(|origin| is_read_only_object(function, context, origin))
}

fn is_read_only_object(function: &Function, context: &Context, origin: Value) -> bool {
    match function.as_global(origin).map(|symbol| &context.symbols[symbol].kind) {
        Some(amdgpu_ir::SymbolKind::Variable(variable)) => variable.is_constant,
        _ => {
            let flags = || function.params[function[origin].imm as usize].flags;
            function[origin].op == Op::Param
                && function.is_kernel()
                && flags().contains(ParameterFlags::NO_ALIAS | ParameterFlags::READ_ONLY)
        }
    }
}
