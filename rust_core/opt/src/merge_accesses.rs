//! Joins loads, and stores, of neighbouring bytes within a block.

use amdgpu_ir::{
    Access, AddressSpace, Block, Builder, Context, Effect, EntityRef, Function, KnownBits, Location, Op, Type,
    Uniformity, Value, ValueList,
};

use crate::sroa::accessed_type;

/// How many groups may wait for more members, and how many members one may have.
const MAX_GROUPS: usize = 16;
const MAX_MEMBERS: usize = 128;
const MAX_VECTOR_BYTES: u64 = 16;
const MAX_SCALAR_BYTES: u64 = 64;

#[derive(Clone, Copy)]
struct Member {
    inst: Value,
    position: usize,
    offset: i64,
    size: u64,
}

impl Member {
    fn end(&self) -> i64 {
        self.offset.wrapping_add(self.size as i64)
    }

    fn overlaps(&self, location: &Location) -> bool {
        self.offset < location.offset.saturating_add_unsigned(location.size) && location.offset < self.end()
    }
}

/// Loads that may all move up to the first of them, or stores that may all move down to the last.
struct Group {
    base: Value,
    /// All that the base leads to.
    object: Location,
    /// What members have in common: the access without its alignment.
    kind: u64,
    is_store: bool,
    members: Vec<Member>,
    /// Stores through the same base since the first load.
    written: Vec<Member>,
}

pub fn merge_accesses(function: &mut Function, context: &mut Context) {
    let known = function.take_known_bits();
    let mut merger = Merger { function, context, known, uniformity: None, open: Vec::new(), closed: Vec::new() };
    let mut survey = Survey::default();
    for block in (0..merger.function.block_count()).map(Block::new) {
        if let Some(first) = survey.list(merger.function, merger.context, block) {
            merger.collect(&survey.insts[first..]);
        }
    }
    let groups = std::mem::take(&mut merger.closed);
    if groups.iter().any(|group| merger.may_be_wide_and_scalar(group)) {
        merger.uniformity = Some(Uniformity::of(merger.function, merger.context));
    }
    groups.into_iter().for_each(|group| merger.merge(group));
    merger.function.keep_known_bits(merger.known);
}

/// Finds the few accesses that may have a neighbour, so that aliases are asked about only between those.
#[derive(Default)]
struct Survey {
    /// All but arithmetic, each with whether a later access of its kind in its block has the same base.
    insts: Vec<(Value, bool)>,
    /// For each base, one more than the place of the last load and of the last store.
    latest: Vec<[u32; 2]>,
}

impl Survey {
    /// Adds a block's instructions. Returns the place of the first that has a partner.
    fn list(&mut self, function: &Function, context: &Context, block: Block) -> Option<usize> {
        let (start, mut first) = (self.insts.len(), usize::MAX);
        if start == 0 {
            self.insts.reserve(function.value_count() / 2);
            self.latest = vec![[0; 2]; function.value_count()];
        }
        for inst in function.insts(block).filter(|&inst| !function[inst].op.is_arithmetic()) {
            self.insts.push((inst, false));
            if let op @ (Op::Load | Op::Store) = function[inst].op {
                let (base, _) = function.split_constant_offset(context, function.arg(inst, 0));
                let latest = &mut self.latest[base.index()][usize::from(op == Op::Store)];
                if let earlier = std::mem::replace(latest, self.insts.len() as u32) as usize
                    && earlier > start
                {
                    (self.insts[earlier - 1].1, first) = (true, first.min(earlier - 1));
                }
            }
        }
        (first != usize::MAX).then_some(first)
    }
}

struct Merger<'a> {
    function: &'a mut Function,
    context: &'a mut Context,
    known: KnownBits,
    uniformity: Option<Uniformity>,
    open: Vec<Group>,
    closed: Vec<Group>,
}

impl Merger<'_> {
    fn close_if(&mut self, mut must_close: impl FnMut(&mut Group) -> bool) {
        let mut index = 0;
        while let Some(group) = self.open.get_mut(index) {
            if !must_close(group) {
                index += 1;
            } else {
                self.close(index);
            }
        }
    }

    fn close(&mut self, index: usize) {
        let group = self.open.remove(index);
        if group.members.len() > 1 {
            self.closed.push(group);
        }
    }

    fn collect(&mut self, insts: &[(Value, bool)]) {
        for (position, &(inst, has_partner)) in insts.iter().enumerate() {
            if !has_partner && self.open.is_empty() {
                continue;
            }
            match Effect::of(self.function, self.context, inst) {
                Effect::None => {}
                // A call need not return.
                Effect::Barrier if self.function[inst].op == Op::Call => self.close_if(|_| true),
                Effect::Barrier => self.close_if(|group| !group.object.is_invariant),
                Effect::ReadsAnything => self.close_if(|group| group.is_store),
                Effect::Reads(location) => self.visit(inst, position, location, false, has_partner),
                Effect::Writes(location) => self.visit(inst, position, location, true, has_partner),
            }
        }
        self.close_if(|_| true);
    }

    fn visit(&mut self, inst: Value, position: usize, location: Location, writes: bool, has_partner: bool) {
        let member = Member { inst, position, offset: location.offset, size: location.size };
        self.close_if(|group| {
            if group.object.base != location.base || location.base.is_none() || location.size == Location::UNBOUNDED {
                return (writes || group.is_store) && group.object.may_overlap(&location);
            }
            if writes && !group.is_store {
                group.written.push(member);
                return group.written.len() > MAX_MEMBERS;
            }
            let obstacles = if group.is_store { &group.members[..] } else { &group.written[..] };
            obstacles.iter().any(|other| other.overlaps(&location)) || group.members.len() >= MAX_MEMBERS
        });
        let (function, types) = (&*self.function, &self.context.types);
        if !matches!(function[inst].op, Op::Load | Op::Store) || !function.access(inst).is_plain() {
            return;
        }
        let (ty, access) = (accessed_type(function, inst), function.access(inst));
        let has_plain_layout =
            ty == Type::I1 || !types.is_aggregate(ty) && types.bits(types.scalar(ty)).is_multiple_of(8);
        let is_small = location.size
            < if access.unclobbered || location.is_invariant { MAX_SCALAR_BYTES } else { MAX_VECTOR_BYTES };
        let is_mergeable = location.space.0 <= AddressSpace::PRIVATE.0 && location.offset.unsigned_abs() < 1 << 60;
        let (Some(base), true) =
            (location.base, has_plain_layout && is_small && is_mergeable && access.narrow_bytes == 0)
        else {
            return;
        };
        let kind = Access::edited(function[inst].imm, |access| access.align_log2 = 0);
        match self.open.iter().position(|group| (group.base, group.kind, group.is_store) == (base, kind, writes)) {
            Some(index) => {
                self.open[index].members.push(member);
                if writes {
                    self.warn_loads(index);
                }
                if !has_partner {
                    self.close_if(|group| (group.base, group.is_store) == (base, writes));
                }
            }
            None if !has_partner => {}
            None => {
                if self.open.len() >= MAX_GROUPS {
                    self.close(0);
                }
                let object = Location { size: Location::UNBOUNDED, ..location };
                let mut members = Vec::with_capacity(8);
                members.push(member);
                self.open.push(Group { base, object, kind, is_store: writes, members, written: Vec::new() });
            }
        }
    }

    /// A group's earlier stores may move down to its newest, and so past the first load of a group that began since.
    fn warn_loads(&mut self, stores: usize) {
        let Group { base, object, ref members, .. } = self.open[stores];
        let previous = members[members.len() - 2].position;
        let is_passed = |group: &Group| !group.is_store && group.members[0].position > previous;
        if !self.open.iter().any(is_passed) {
            return;
        }
        let moved = members.clone();
        self.close_if(|group| {
            if is_passed(group) && group.base == base {
                group.written.extend_from_slice(&moved);
            }
            is_passed(group) && group.base != base && group.object.may_overlap(&object)
        });
    }

    fn may_be_scalar(&self, group: &Group) -> bool {
        !group.is_store && (group.object.space.is_constant() || Access::from_imm(group.kind).unclobbered)
    }

    fn may_be_wide_and_scalar(&self, group: &Group) -> bool {
        self.may_be_scalar(group)
            && group.members.iter().map(|member| member.size).sum::<u64>() > MAX_VECTOR_BYTES
            && !self.function.is_plainly_divergent(self.context, group.base)
    }

    fn merge(&mut self, mut group: Group) {
        if !group.members.is_sorted_by_key(|member| member.offset) {
            group.members.sort_by_key(|member| member.offset);
        }
        if group.members.windows(2).all(|pair| pair[0].end() != pair[1].offset) {
            return;
        }
        let block = self.function.block_of(group.members[0].inst).expect("the access stands in a block");
        let is_uniform = self
            .uniformity
            .as_ref()
            .is_some_and(|uniformity| uniformity.is_uniform_at(self.function, group.base, block));
        let is_scalar = is_uniform && self.may_be_scalar(&group);
        // An earlier merge may have replaced the load that made the base.
        let base = self.function.resolve(group.base);
        let base_zeros = self.known.of(self.function, self.context, base).trailing_zeros().min(6);
        let mut stated = Vec::with_capacity(group.members.len() + 1);
        stated.push((0, base_zeros));
        for member in &group.members {
            stated.push((member.offset, self.function.access(member.inst).align_log2.into()));
        }
        let mut rest = &group.members[..];
        while let [first, _, ..] = rest {
            let align_log2 =
                stated.iter().map(|&(offset, zeros)| zeros.min((first.offset - offset).trailing_zeros())).max();
            let align = 1 << align_log2.unwrap_or(0);
            let count = self.run_length(rest, group.object.space, align, is_scalar);
            if count > 1 {
                self.replace_run(
                    base,
                    &rest[..count],
                    Access { align_log2: align.trailing_zeros() as u8, ..Access::from_imm(group.kind) },
                );
            }
            rest = &rest[count..];
        }
    }

    /// How many members from the first make one access. Parts of a dword join only other such parts.
    fn run_length(&self, members: &[Member], space: AddressSpace, align: u64, is_scalar: bool) -> usize {
        let first = members[0];
        let limit = match space {
            _ if is_scalar && align >= 4 && first.size >= 4 => MAX_SCALAR_BYTES,
            AddressSpace::GLOBAL | AddressSpace::CONSTANT if !is_scalar => MAX_VECTOR_BYTES,
            _ if align < 4 => align,
            AddressSpace::LOCAL => MAX_VECTOR_BYTES.min(2 * align),
            _ => MAX_VECTOR_BYTES,
        };
        let fits = |member: &Member| match first.size % 4 {
            0 => member.size.is_multiple_of(4),
            _ => member.size.max(first.size) < 3,
        };
        let (mut best, mut end) = (1, first.offset);
        for (index, member) in members.iter().enumerate().take_while(|(_, member)| fits(member)) {
            let size = (member.end() - first.offset) as u64;
            if member.offset != end || size > limit {
                break;
            }
            end = member.end();
            if size.is_power_of_two() || size == 12 && !is_scalar && (space != AddressSpace::LOCAL || align >= 16) {
                best = index + 1;
            }
        }
        best
    }

    fn replace_run(&mut self, base: Value, run: &[Member], access: Access) {
        let (first, is_store) = (run[0], self.function[run[0].inst].op == Op::Store);
        let size = (run[run.len() - 1].end() - first.offset) as u32;
        let anchor = run
            .iter()
            .max_by_key(|member| if is_store { member.position } else { !member.position })
            .expect("a run has members");
        let member_type = |member: &Member| accessed_type(self.function, member.inst);
        let is_alike = run.iter().all(|member| member_type(member) == member_type(&first));
        let types = &mut self.context.types;
        let unit = run.iter().map(|member| member.size).fold(4, u64::min) as u32;
        let element = match member_type(&first) {
            ty if unit == 2 && is_alike && !types.is_vector(ty) => ty,
            _ => types.int(8 * unit),
        };
        let ty = types.vector(element, size / unit);
        let mut builder = Builder::before(self.function, self.context, anchor.inst);
        let pointer = builder.offset_pointer(base, first.offset, <_>::default());
        if is_store {
            let mut parts = ValueList::new();
            for member in run {
                let value = builder.function.arg(member.inst, 1);
                if unit == 4 { parts.push(value) } else { push_elements(&mut builder, value, element, &mut parts) }
            }
            let value = builder.op(if unit == 4 { Op::Concat } else { Op::Build }, ty, &parts);
            builder.store(pointer, value, access);
            return run.iter().for_each(|member| self.function.erase(member.inst));
        }
        let whole = builder.load(ty, pointer, access);
        for member in run {
            let mut builder = Builder::before(self.function, self.context, member.inst);
            let (ty, index) = (builder.ty(member.inst), (member.offset - first.offset) as u32 / unit);
            let part =
                if unit == 4 { builder.slice(whole, index, ty) } else { from_elements(&mut builder, whole, index, ty) };
            self.function.replace(member.inst, part);
        }
    }
}

fn element_of(builder: &mut Builder, vector: Value, index: u32) -> Value {
    let (element, index) = (builder.context.types.scalar(builder.ty(vector)), builder.i32(index));
    builder.op(Op::ExtractElement, element, &[vector, index])
}

/// A value of one or two bytes as one or two elements.
fn push_elements(builder: &mut Builder, value: Value, element: Type, parts: &mut ValueList) {
    let types = &mut builder.context.types;
    if types.bits(builder.function[value].ty) > types.bits(element) {
        let pair = types.vector(element, 2);
        let pair = builder.cast(Op::Bitcast, value, pair);
        parts.extend([0, 1].map(|index| element_of(builder, pair, index)));
    } else {
        parts.push(builder.cast(if builder.ty(value) == Type::I1 { Op::ZExt } else { Op::Bitcast }, value, element));
    }
}

/// A value of one or two bytes from the elements that start at `index`.
fn from_elements(builder: &mut Builder, vector: Value, index: u32, ty: Type) -> Value {
    let mut value = element_of(builder, vector, index);
    if builder.context.types.bits(ty) > builder.context.types.bits(builder.ty(value)) {
        let (pair, second) = (builder.context.types.vector(Type::I8, 2), element_of(builder, vector, index + 1));
        value = builder.op(Op::Build, pair, &[value, second]);
    }
    builder.cast(if ty == Type::I1 { Op::Trunc } else { Op::Bitcast }, value, ty)
}
