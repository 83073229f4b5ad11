//! Rebuilds addresses in the shape that memory instructions take.
//!
//! Accesses whose addresses differ by a constant share a base. Where ranges allow it, a global address becomes
//! `ptradd(ptradd(uniform base, zext i32), constant)`. What a loop does not change is added up in front of it, and a
//! multiple of its counter becomes a pointer that steps.

mod emit;
mod linear;

use amdgpu_ir::{
    AddressSpace, Block, Context, ControlFlow, EntityRef, Flags, Function, KnownBits, Loop, Loops, Op, Type,
    Uniformity, Value,
};
use emit::Emitter;
use linear::{Classes, Decomposer, Extension, Factor, Linear, Term, Terms, proven_flags, root_of, sort_terms};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Deserialize;

use crate::loops::with_preheaders;
use crate::mark_memory::ACCESSES;

/// The most pointers that are made to step through one loop.
const MAX_STEPPING_POINTERS: u32 = 16;

/// The least and the greatest constant that an instruction adds to its address.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct OffsetLimits {
    pub flat: (i64, i64),
    pub global: (i64, i64),
    pub local: (i64, i64),
    /// The greatest offset that a lane can add to a uniform base.
    pub lane: u32,
    /// How many scalar instructions a 32-bit lane offset is worth outside a loop.
    pub scalar_budget: u64,
}

/// Accesses whose addresses have the same root and terms.
struct Group {
    least: i64,
    greatest: i64,
    count: u64,
    /// The nearest block that dominates them all.
    home: Block,
    base: Option<Base>,
    /// The window that was used last, with its constant.
    window: Option<(i64, Window)>,
}

/// An address that instructions add their offsets to, and the block from which on it may be used.
type Window = (Block, Value);

/// `pointer + zext(lane_offset)` is the group's root and terms, plus `constant`.
#[derive(Clone, Copy)]
struct Base {
    block: Block,
    pointer: Value,
    /// With its greatest value.
    lane_offset: Option<(Value, i64)>,
    constant: i64,
    is_uniform: bool,
}

/// Where an access stands.
#[derive(Clone, Copy)]
struct Site<'a> {
    loops: &'a Loops,
    uniformity: &'a Uniformity,
    block: Block,
    is_in_loop: bool,
    is_wide: bool,
    keeps_sums: bool,
}

impl Site<'_> {
    /// How many of the loops around the access a value changes in.
    fn level(&self, function: &Function, value: Value) -> u32 {
        let Some(home) = function.block_of(value).filter(|_| self.is_in_loop) else { return 0 };
        let shared = self.loops.enclosing(self.block).take(4).find(|&id| self.loops.contains(id, home));
        shared.map_or(0, |id| self.loops[id].depth)
    }

    /// Only a 64-bit address gains from keeping its uniform part apart.
    fn is_divergent(&self, function: &Function, value: Value) -> bool {
        self.is_wide && !self.uniformity.is_uniform_at(function, value, self.block)
    }

    /// Out of line, as it has many callers that each run a few times.
    #[inline(never)]
    fn class(&self, function: &Function, term: &Term) -> (bool, u32) {
        let is_divergent = |factor: Factor| self.is_divergent(function, factor.value);
        (is_divergent(term.index) || term.stride.is_some_and(is_divergent), self.level(function, term.index.value))
    }

    /// The start, the next value and the step of a counter of the innermost loop.
    fn counter(&self, function: &Function, phi: Value) -> Option<(Value, Value, Value)> {
        let id = self.loops.innermost(self.block).filter(|_| function[phi].op == Op::Phi)?;
        let [latch] = self.loops[id].latches[..] else { return None };
        let index = function
            .pred_index(self.loops[id].header, latch)
            .filter(|_| function.block_of(phi) == Some(self.loops[id].header))?;
        let next = Some(function.arg(phi, index)).filter(|&next| function[next].op == Op::Add)?;
        let step = function.arg(next, 1 - function.args(next).position(|arg| arg == phi)?);
        self.is_invariant(function, id, step).then(|| (function.arg(phi, 1 - index), next, step))
    }

    fn is_invariant(&self, function: &Function, id: Loop, value: Value) -> bool {
        function.block_of(value).is_none_or(|home| !self.loops.contains(id, home))
    }
}

impl Classes for Site<'_> {
    fn keeps_whole(&self, function: &Function, sum: Value, terms: &[Term], has_constant: bool) -> bool {
        let class = (self.is_divergent(function, sum), self.level(function, sum));
        let is_alike =
            |term: &Term| self.class(function, term) == class && self.counter(function, term.index.value).is_none();
        self.keeps_sums && (self.is_wide || !has_constant) && terms.iter().all(is_alike)
    }

    fn is_strided(&self, function: &Function, counter: Value, stride: Value) -> bool {
        self.counter(function, counter).is_some()
            && self.loops.innermost(self.block).is_some_and(|id| self.is_invariant(function, id, stride))
    }
}

pub fn split_addresses(function: &mut Function, context: &mut Context, limits: &OffsetLimits) {
    let is_access = |function: &Function, inst: Value| {
        ACCESSES.contains(&function[inst].op)
            && function[function.arg(inst, 0)].op == Op::PtrAdd
            && matches!(
                function[function.arg(inst, 0)].ty,
                Type::FLAT_PTR | Type::GLOBAL_PTR | Type::CONSTANT_PTR | Type::LOCAL_PTR | Type::PRIVATE_PTR
            )
    };
    if !function.insts_among(&ACCESSES).any(|inst| is_access(function, inst)) {
        return;
    }
    let flow = with_preheaders(function);
    let (known, was_numbered) = (function.take_known_bits(), function.is_numbered());
    let uniformity = Uniformity::new(function, context, &flow.dominators, &flow.loops);
    let mut accesses = Vec::with_capacity(32);
    for &block in flow.dominators.preorder() {
        for inst in function.insts(block) {
            if is_access(function, inst) {
                accesses.push(inst);
            }
        }
    }
    let mut splitter = Splitter {
        function,
        context,
        limits,
        flow: &flow,
        uniformity: &uniformity,
        known,
        groups: Vec::with_capacity(accesses.len().min(16)),
        stepping_pointers: vec![0; flow.loops.len()],
        windows: FxHashMap::default(),
    };
    let (places, joins_bases) = splitter.group(&accesses);
    for (&access, &(group, constant)) in accesses.iter().zip(&places) {
        splitter.rewrite(access, group, constant);
    }
    splitter.function.keep_known_bits(splitter.known);
    function.set_numbered(was_numbered && !(joins_bases && may_repeat(&places)));
}

/// False only if no two accesses have the same group and constant.
fn may_repeat(places: &[(usize, i64)]) -> bool {
    let mut seen = [0u64; 64];
    places.iter().any(|&(group, constant)| {
        let hash = (constant as u64).wrapping_add((group as u64) << 24).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52;
        let (word, bit) = (&mut seen[hash as usize / 64], 1 << (hash % 64));
        std::mem::replace(word, *word | bit) & bit != 0
    })
}

struct Splitter<'a> {
    function: &'a mut Function,
    context: &'a mut Context,
    limits: &'a OffsetLimits,
    flow: &'a ControlFlow,
    uniformity: &'a Uniformity,
    known: KnownBits,
    groups: Vec<Group>,
    stepping_pointers: Vec<u32>,
    /// The other windows, by group and constant.
    windows: FxHashMap<(usize, i64), Window>,
}

impl<'a> Splitter<'a> {
    fn space(&self, access: Value) -> AddressSpace {
        self.context.types.address_space(self.function[self.function.arg(access, 0)].ty).expect("it is a pointer")
    }

    fn site(&self, access: Value, keeps_sums: bool) -> Site<'a> {
        let block = self.function.block_of(access).expect("the access stands in a block");
        let is_wide = self.space(access).pointer_bits() == 64;
        let is_in_loop = self.flow.loops.innermost(block).is_some();
        Site { loops: &self.flow.loops, uniformity: self.uniformity, block, is_in_loop, is_wide, keeps_sums }
    }

    fn decompose(&mut self, site: Site, pointer: Value) -> Linear {
        Decomposer { function: self.function, context: self.context, known: &mut self.known, classes: &site }
            .decompose(pointer)
    }

    fn emitter(&mut self, anchor: Value) -> Emitter<'_> {
        Emitter { function: self.function, context: self.context, known: &mut self.known, flow: self.flow, anchor }
    }

    /// Each access's group and constant, and whether any group has accesses from different pointers.
    fn group(&mut self, accesses: &[Value]) -> (Vec<(usize, i64)>, bool) {
        // For each pointer, one more than its place among them. For each root, how many pointers it has.
        let mut seen = vec![(0u32, 0u32); self.function.value_count()];
        let (mut pointers, mut places) = (Vec::with_capacity(accesses.len()), Vec::with_capacity(accesses.len()));
        for &access in accesses {
            let (pointer, offset) = self.function.split_constant_offset(self.context, self.function.arg(access, 0));
            if seen[pointer.index()].0 == 0 {
                let root = root_of(self.function, pointer);
                root.into_iter().for_each(|root| seen[root.index()].1 += 1);
                pointers.push((pointer, root, None));
                seen[pointer.index()].0 = pointers.len() as u32;
            }
            places.push((seen[pointer.index()].0 as usize - 1, offset));
        }
        let mut numbers = FxHashMap::default();
        for (&access, place) in accesses.iter().zip(&mut places) {
            let ((pointer, root, found), offset) = (&mut pointers[place.0], place.1);
            let (number, constant): (usize, i64) = *found.get_or_insert_with(|| {
                if root.is_some_and(|root| seen[root.index()].1 == 1) {
                    return (self.groups.len(), 0);
                }
                if numbers.capacity() == 0 {
                    numbers = FxHashMap::with_capacity_and_hasher(accesses.len().min(14), FxBuildHasher);
                }
                let Linear { root, terms, constant } = self.decompose(self.site(access, false), *pointer);
                (*numbers.entry((root, terms)).or_insert(self.groups.len()), constant)
            });
            let (constant, dominators) = (constant.wrapping_add(offset), &self.flow.dominators);
            let block = self.function.block_of(access).expect("the access stands in a block");
            if number == self.groups.len() {
                let (least, greatest) = (constant, constant);
                self.groups.push(Group { least, greatest, count: 0, home: block, base: None, window: None });
            }
            let group = &mut self.groups[number];
            while !dominators.dominates(group.home, block) {
                group.home = dominators.parent(group.home).expect("the entry dominates every block");
            }
            group.count += 1;
            (group.least, group.greatest) = (group.least.min(constant), group.greatest.max(constant));
            *place = (number, constant);
        }
        (places, pointers.len() > self.groups.len())
    }

    fn rewrite(&mut self, access: Value, number: usize, constant: i64) {
        let (site, dominators) = (self.site(access, true), &self.flow.dominators);
        let base = match self.groups[number].base.filter(|base| dominators.dominates(base.block, site.block)) {
            Some(base) => base,
            None => self.make_base(site, access, number, constant),
        };
        self.groups[number].base = Some(base);
        let distance = constant.wrapping_sub(base.constant);
        let far = self.far_part(access, &self.groups[number], &base, distance);
        let key = far.wrapping_add(base.constant);
        let known = match self.groups[number].window {
            None => None,
            Some((last, window)) if last == key => Some(window),
            Some((last, window)) => {
                self.windows.insert((number, last), window);
                self.windows.get(&(number, key)).copied()
            }
        };
        let (home, window) = (known.filter(|window| dominators.dominates(window.0, site.block)))
            .unwrap_or_else(|| (site.block, self.make_window(access, &base, far)));
        self.groups[number].window = Some((key, (home, window)));
        let (pointer, near) = (self.function.arg(access, 0), distance.wrapping_sub(far));
        let is_same = pointer == window && near == 0
            || self.function.arg(pointer, 0) == window
                && self.function.as_signed_constant(&self.context.types, self.function.arg(pointer, 1)) == Some(near);
        if !is_same {
            let pointer = amdgpu_ir::Builder::before(self.function, self.context, access).offset_pointer(
                window,
                near,
                Flags::empty(),
            );
            self.function.set_arg(access, 0, pointer);
        }
    }

    /// The part of a distance from the base that the instruction cannot add.
    fn far_part(&self, access: Value, group: &Group, base: &Base, distance: i64) -> i64 {
        let (low, high) = match self.space(access) {
            AddressSpace::FLAT => self.limits.flat,
            AddressSpace::LOCAL => self.limits.local,
            AddressSpace::PRIVATE => return 0,
            _ if base.is_uniform => return 0,
            _ => self.limits.global,
        };
        let [least, greatest] = [group.least, group.greatest].map(|constant| constant.wrapping_sub(base.constant));
        if [least, greatest, distance].iter().any(|offset| offset.unsigned_abs() >= 1 << 40) {
            return 0;
        }
        if least >= low && greatest <= high {
            return 0;
        }
        // Windows are laid from the base itself if that takes no more of them than starting at the least constant.
        let size = high - low + 1;
        let count_from = |start: i64| (greatest - start).div_euclid(size) - (least - start).div_euclid(size);
        let start = if least >= low && least <= high && count_from(low) <= count_from(least) + 1 { low } else { least };
        start - low + (distance - start).div_euclid(size) * size
    }

    fn make_window(&mut self, access: Value, base: &Base, far: i64) -> Value {
        let mut emitter = self.emitter(access);
        let Some((lane_offset, greatest)) = base.lane_offset else {
            return emitter.offset_by_constant(base.pointer, far);
        };
        let fits = far >= 0 && greatest + far <= u32::MAX.into();
        let pointer = emitter.offset_by_constant(base.pointer, if fits { 0 } else { far });
        let lane_offset = emitter.plus_constant(lane_offset, if fits { far } else { 0 }, Flags::NUW);
        let lane_offset = emitter.op(Op::ZExt, Type::I64, &[lane_offset], Flags::empty());
        emitter.offset(pointer, lane_offset)
    }

    /// The parts of an address, and the instruction in front of which they are added up: the access, or the end of a
    /// block above that serves the whole group.
    fn parts(&mut self, site: Site<'a>, access: Value, pointer: Value, home: Block) -> (Linear, Value) {
        if home != site.block && self.flow.loops.innermost(home) == self.flow.loops.innermost(site.block) {
            // A sum that was kept whole might wrap where this access is not reached and another is.
            let linear = self.decompose(Site { keeps_sums: false, ..site }, pointer);
            let factors = linear.terms.iter().flat_map(|term| std::iter::once(term.index).chain(term.stride));
            let mut homes = factors
                .map(|factor| factor.value)
                .chain([linear.root])
                .filter_map(|value| self.function.block_of(value));
            if homes.all(|block| self.flow.dominators.dominates(block, home)) {
                drop(homes);
                return (linear, self.function.terminator(home));
            }
        }
        (self.decompose(site, pointer), access)
    }

    /// Whether the scalar unit should add up these terms. Outside a loop, each that is 64 bits wide costs more there.
    fn pays_to_split(&mut self, site: Site, access: Value, uniform: &[Term], group: usize) -> bool {
        let Group { least, greatest, count, .. } = self.groups[group];
        let windows = (greatest.abs_diff(least) / self.limits.global.1.abs_diff(self.limits.global.0)).min(count - 1);
        let (low, high) = self.emitter(access).range(uniform);
        let is_narrow = low >= i32::MIN.into() && high <= u32::MAX.into();
        let cost = if is_narrow { uniform.len().min(1) } else { 3 * uniform.len() } as u64;
        self.flow.loops.depth(site.block) > 0 || cost <= windows + self.limits.scalar_budget
    }

    /// `constant` is that of the access in its group.
    fn make_base(&mut self, site: Site<'a>, access: Value, group: usize, constant: i64) -> Base {
        let (pointer, offset) = self.function.split_constant_offset(self.context, self.function.arg(access, 0));
        let is_uniform = site.is_wide && !site.is_divergent(self.function, pointer);
        let original =
            Base { block: site.block, pointer, lane_offset: None, constant: constant.wrapping_sub(offset), is_uniform };
        let (Linear { root, mut terms, constant: inner }, anchor) =
            self.parts(site, access, pointer, self.groups[group].home);
        sort_terms(&mut terms, &|a, b| site.class(self.function, a) < site.class(self.function, b));
        let uniform_count = terms.iter().take_while(|term| !site.class(self.function, term).0).count();
        let space = self.space(access);
        let (least, greatest) = self.emitter(access).range(&terms[if site.is_wide { uniform_count } else { 0 }..]);
        let has_lane_offset = site.is_wide
            && space != AddressSpace::FLAT
            && uniform_count < terms.len()
            && !site.is_divergent(self.function, root)
            && least >= i32::MIN.into()
            && greatest.saturating_sub(least.min(0)) <= self.limits.lane.into()
            && self.pays_to_split(site, access, &terms[..uniform_count], group);
        let (terms, lane_terms) = terms.split_at(if has_lane_offset { uniform_count } else { terms.len() });
        let level = |term: &Term| site.level(self.function, term.index.value);
        let depth = self.flow.loops.depth(site.block);
        let has_invariant_part = site.is_in_loop
            && terms.iter().any(|term| level(term) < depth)
            && terms.iter().any(|term| level(term) == depth);
        let steps = self.stepping_term(site, root, terms);
        let is_worthwhile = match space {
            // Some processors add an offset only to a scratch address that is not negative.
            AddressSpace::PRIVATE => inner != 0 && least >= 0,
            AddressSpace::LOCAL => inner != 0 || has_invariant_part || steps.is_some(),
            _ => has_lane_offset || has_invariant_part || steps.is_some() || terms.len() == 1,
        };
        if !is_worthwhile {
            return original;
        }
        let block = self.function.block_of(anchor).expect("the anchor stands in a block");
        let mut base = Base { block, constant: original.constant.wrapping_sub(inner), ..original };
        base.pointer = self.add_terms(
            site,
            anchor,
            root,
            Terms::from_slice(terms),
            steps.filter(|_| space != AddressSpace::PRIVATE),
        );
        if has_lane_offset {
            let (mut emitter, lift) = (self.emitter(anchor), -least.min(0) as i64);
            let sum = emitter.sum(lane_terms, Type::I32);
            base.lane_offset = Some((emitter.plus_constant(sum, lift, Flags::empty()), greatest as i64 + lift));
            base.constant = base.constant.wrapping_add(lift);
        }
        base
    }

    /// The place of the term that a stepping pointer can stand for, and its value at the start and its step.
    fn stepping_term(&mut self, site: Site, root: Value, terms: &[Term]) -> Option<(usize, Term, Term)> {
        let id = self.flow.loops.innermost(site.block)?;
        if self.stepping_pointers[id.index()] >= MAX_STEPPING_POINTERS || !site.is_invariant(self.function, id, root) {
            return None;
        }
        let mut variant =
            terms.iter().enumerate().filter(|(_, term)| !site.is_invariant(self.function, id, term.index.value));
        let (place, term) = variant.next().filter(|_| variant.next().is_none())?;
        let (start, next, step) = site.counter(self.function, term.index.value)?;
        let flags = self.function[next].flags | proven_flags(self.function, self.context, &mut self.known, next);
        let extension = match term.index.extension {
            Extension::Unsigned if !flags.contains(Flags::NUW) => self
                .known
                .of(self.function, self.context, term.index.value)
                .is_non_negative()
                .then_some(Extension::Signed)?,
            extension => extension,
        };
        let is_cheap = !site.is_wide && term.stride.is_none() && term.scale.count_ones() == 1;
        let with = |value| Term { index: Factor { value, extension }, ..*term };
        (!is_cheap && (extension != Extension::Signed || flags.contains(Flags::NSW)))
            .then(|| (place, with(start), with(step)))
    }

    fn add_terms(
        &mut self,
        site: Site,
        access: Value,
        root: Value,
        mut terms: Terms,
        steps: Option<(usize, Term, Term)>,
    ) -> Value {
        if let Some((place, start, _)) = steps {
            terms[place] = start;
            terms.retain(|term| self.function.as_constant(term.index.value) != Some(0));
        }
        let class = |function: &Function, term: &Term| {
            let (is_divergent, level) = site.class(function, term);
            (level, is_divergent)
        };
        sort_terms(&mut terms, &|a, b| class(self.function, a) < class(self.function, b));
        let (mut emitter, mut pointer, mut rest) = (self.emitter(access), root, &terms[..]);
        while let [first, others @ ..] = rest {
            let is_alike = |term: &&Term| class(emitter.function, term) == class(emitter.function, first);
            let (run, after) = rest.split_at(1 + others.iter().take_while(is_alike).count());
            (pointer, rest) = (emitter.offset_by_terms(pointer, run), after);
        }
        let Some((_, _, step)) = steps else { return pointer };
        let step = emitter.sum(&[step], emitter.index_type(pointer));
        let id = self.flow.loops.innermost(site.block).expect("a counter has a loop");
        self.stepping_pointers[id.index()] += 1;
        let (function, data) = (&mut *self.function, &self.flow.loops[id]);
        let (ty, loc) = (function[pointer].ty, function[access].loc);
        let phi = function.create(Op::Phi, ty, &[pointer, pointer], 0, loc);
        let next = function.create(Op::PtrAdd, ty, &[phi, step], 0, loc);
        function.prepend(data.header, phi);
        // In front of the loop's test, which may then stand next to its branch.
        let branch = function.terminator(data.latches[0]);
        let test = function.previous(branch).filter(|&test| function[test].op == Op::ICmp);
        function.insert_before(test.unwrap_or(branch), next);
        function.set_arg(
            phi,
            function.pred_index(data.header, data.latches[0]).expect("the latch leads to the header"),
            next,
        );
        phi
    }
}
