//! Replaces allocas that are accessed only at constant offsets by SSA values.

mod slots;
mod speculate;
mod ssa;

use std::collections::VecDeque;

use amdgpu_ir::{Access, AddressSpace, Builder, Context, Dominators, EntityRef, Function, Op, Type, Types, Value};
use slots::{Range, Slot, SlotBuilder, cut_into_slots, overlapping};
use ssa::Variables;

use crate::remove_dead_code;

/// A longer copy, fill or aggregate keeps its alloca in memory.
const MAX_ACCESS_BYTES: u64 = 1024;
/// A round frees the allocas whose addresses the last round's held.
const MAX_ROUNDS: usize = 8;

pub fn replace_allocas(function: &mut Function, context: &mut Context) {
    if function.values_with(Op::Alloca).next().is_none() {
        return;
    }
    function.remove_unreachable_blocks();
    let dominators = &function.control_flow().dominators;
    for _ in 0..MAX_ROUNDS {
        let mut round = Round::survey(function, context, dominators);
        let (has_promoted, has_escapes) = (round.split_all(), round.objects.iter().any(|object| object.escapes));
        let Round { variables, merged_loads, .. } = round;
        if has_promoted {
            variables.promote(function, dominators);
        }
        let mut has_changed = has_promoted;
        for load in merged_loads {
            has_changed |= speculate::load_through_merge(function, context, load);
        }
        if has_changed {
            remove_dead_code(function, context);
        }
        if !has_changed || !has_escapes {
            break;
        }
    }
}

/// Promotes allocas that are only loaded and stored whole, each with one type.
pub fn promote(function: &mut Function, context: &Context, allocas: &[Value]) {
    function.remove_unreachable_blocks();
    let mut variables = Variables::default();
    let mut numbers = vec![None; function.value_count()];
    for inst in function.all_insts().filter(|&inst| matches!(function[inst].op, Op::Load | Op::Store)) {
        let pointer = function.arg(inst, 0);
        if allocas.contains(&pointer) {
            let variable =
                *numbers[pointer.index()].get_or_insert_with(|| variables.add(accessed_type(function, inst)));
            variables.assign(inst, variable);
        }
    }
    let flow = function.control_flow();
    variables.promote(function, &flow.dominators);
    remove_dead_code(function, context);
}

pub(crate) fn accessed_type(function: &Function, inst: Value) -> Type {
    function[if function[inst].op == Op::Store { function.arg(inst, 1) } else { inst }].ty
}

struct Object {
    alloca: Value,
    size: u64,
    escapes: bool,
    is_done: bool,
    /// Instructions, each with the operand that points here and the offset.
    uses: Vec<(Value, usize, u64)>,
}

struct Round<'a> {
    function: &'a mut Function,
    context: &'a mut Context,
    objects: Vec<Object>,
    /// For each pointer into an object, which one and where.
    places: Vec<Option<(u32, i64)>>,
    variables: Variables,
    /// Loads through a phi or a select of pointers.
    merged_loads: Vec<Value>,
    queue: VecDeque<usize>,
}

impl<'a> Round<'a> {
    fn survey(function: &'a mut Function, context: &'a mut Context, dominators: &Dominators) -> Round<'a> {
        let mut objects = Vec::new();
        let mut places = vec![None; function.value_count()];
        let mut merged_loads = Vec::new();
        let types = &context.types;
        let insts = || dominators.order().iter().flat_map(|&block| function.insts(block));
        for inst in insts().filter(|&inst| types.is_pointer(function[inst].ty)) {
            places[inst.index()] = match function[inst].op {
                Op::Alloca if types.address_space(function[inst].ty) != Some(AddressSpace::VGPR) => {
                    function.alloca_size(types, inst).map(|size| {
                        objects.push(Object { alloca: inst, size, escapes: false, is_done: false, uses: Vec::new() });
                        (objects.len() as u32 - 1, 0)
                    })
                }
                Op::AddrSpaceCast => places[function.arg(inst, 0).index()],
                Op::PtrAdd => places[function.arg(inst, 0).index()].and_then(|(object, offset): (u32, i64)| {
                    Some((object, offset.checked_add(function.as_signed_constant(types, function.arg(inst, 1))?)?))
                }),
                _ => None,
            };
        }
        for inst in insts().filter(|inst| places[inst.index()].is_none()) {
            for (index, arg) in function.args(inst).enumerate() {
                let Some((object, offset)) = places[arg.index()] else { continue };
                let object: &mut Object = &mut objects[object as usize];
                let end = access_size(function, types, inst, index).and_then(|size| size.checked_add_signed(offset));
                match end {
                    Some(end) if offset >= 0 && end <= object.size => object.uses.push((inst, index, offset as u64)),
                    _ => object.escapes = true,
                }
            }
            if function[inst].op == Op::Load && matches!(function[function.arg(inst, 0)].op, Op::Phi | Op::Select) {
                merged_loads.push(inst);
            }
        }
        let (variables, queue) = (Variables::default(), VecDeque::new());
        Round { function, context, objects, places, variables, merged_loads, queue }
    }

    /// Objects with loads and stores go first, and hand their types on to those that they are copied to and from.
    fn split_all(&mut self) -> bool {
        let is_typed = |object: &Object| {
            object.uses.iter().any(|&(inst, ..)| matches!(self.function[inst].op, Op::Load | Op::Store))
        };
        self.queue = (0..self.objects.len()).filter(|&index| is_typed(&self.objects[index])).collect();
        let mut rest = 0..self.objects.len();
        while let Some(index) = self.queue.pop_front().or_else(|| rest.next()) {
            let object = &mut self.objects[index];
            if !object.escapes && !std::mem::replace(&mut object.is_done, true) {
                self.split(index);
            }
        }
        self.objects.iter().any(|object| object.is_done)
    }

    fn split(&mut self, index: usize) {
        let (alloca, mut uses) = (self.objects[index].alloca, std::mem::take(&mut self.objects[index].uses));
        uses.retain(|&(inst, ..)| self.function.block_of(inst).is_some());
        let mut ranges = Vec::with_capacity(uses.len());
        for &(inst, _, start) in &uses {
            match self.function[inst].op {
                Op::Load | Op::Store => {
                    push_ranges(&self.context.types, accessed_type(self.function, inst), start, &mut ranges);
                }
                _ => ranges.push(Range { start, end: start + self.length(inst), ty: None }),
            }
        }
        let slots = cut_into_slots(&mut ranges, &mut self.context.types, &mut self.variables);
        for (inst, operand, start) in uses {
            match self.function[inst].op {
                Op::Load | Op::Store => self.rewrite_access(alloca, &slots, inst, start),
                // A copy within the object is listed twice.
                Op::Erased => {}
                _ => self.rewrite_bulk(alloca, &slots, inst, operand, start),
            }
        }
    }

    fn length(&self, bulk: Value) -> u64 {
        self.function[self.function.arg(bulk, 2)].imm
    }

    fn rewrite_access(&mut self, alloca: Value, slots: &[Slot], inst: Value, start: u64) {
        let ty = accessed_type(self.function, inst);
        if let [slot] = overlapping(slots, start, start + self.context.types.store_size(ty))
            && slot.ty == ty
        {
            return self.variables.assign(inst, slot.variable);
        }
        let builder = Builder::before(self.function, self.context, inst);
        let mut parts = SlotBuilder { builder, variables: &mut self.variables, slots, alloca };
        if parts.builder.function[inst].op == Op::Load {
            let value = parts.read(start, ty);
            self.function.replace(inst, value);
        } else {
            parts.write(start, parts.builder.function.arg(inst, 1));
            self.function.erase(inst);
        }
    }

    /// Rewrites a copy or a fill slot by slot. All is read before anything is written, as `memmove` needs.
    fn rewrite_bulk(&mut self, alloca: Value, slots: &[Slot], inst: Value, operand: usize, start: u64) {
        let end = start + self.length(inst);
        let (is_fill, access) = (self.function[inst].op == Op::MemSet, self.function.access(inst));
        let other = self.function.arg(inst, 1 - operand);
        let other_access =
            Access::aligned(1 << if operand == 0 { access.source_align_log2 } else { access.align_log2 });
        let other_place = self.places.get(other.index()).copied().flatten();
        let own_start =
            other_place.filter(|place| self.objects[place.0 as usize].alloca == alloca).map(|place| place.1 as u64);
        let builder = Builder::before(self.function, self.context, inst);
        let mut parts = SlotBuilder { builder, variables: &mut self.variables, slots, alloca };
        let (mut pieces, mut other_accesses) = (Vec::new(), Vec::new());
        for slot in overlapping(slots, start, end) {
            let (first, last) = (slot.start.max(start), slot.end.min(end));
            let is_whole = (first, last) == (slot.start, slot.end);
            let ty = if is_whole { slot.ty } else { parts.builder.context.types.int(8 * (last - first) as u32) };
            let offset = first - start;
            let value = match (operand, own_start) {
                _ if is_fill => parts.filled(other, ty),
                (1, _) => parts.read(first, ty),
                (_, Some(source)) => parts.read(source + offset, ty),
                _ => {
                    let pointer = parts.builder.offset_pointer(other, offset as i64, <_>::default());
                    let load = parts.builder.load(ty, pointer, other_access.at_offset(offset));
                    other_accesses.push((load, offset));
                    load
                }
            };
            pieces.push((offset, value));
        }
        for (offset, value) in pieces {
            if operand == 0 {
                parts.write(start + offset, value);
            } else {
                let pointer = parts.builder.offset_pointer(other, offset as i64, <_>::default());
                other_accesses.push((parts.builder.store(pointer, value, other_access.at_offset(offset)), offset));
            }
        }
        self.function.erase(inst);
        if let Some((object, base)) = other_place.filter(|place| !self.objects[place.0 as usize].escapes) {
            let uses = other_accesses.into_iter().map(|(access, offset)| (access, 0, base as u64 + offset));
            self.objects[object as usize].uses.extend(uses);
            self.queue.push_back(object as usize);
        }
    }
}

/// How many bytes an instruction accesses through an operand, if that is all it does with it.
fn access_size(function: &Function, types: &Types, inst: Value, operand: usize) -> Option<u64> {
    let size = match (function[inst].op, operand) {
        (Op::Load | Op::Store, 0) => types.store_size(accessed_type(function, inst)),
        (Op::MemCopy | Op::MemMove | Op::MemSet, _) => function.as_constant(function.arg(inst, 2))?,
        _ => return None,
    };
    (size <= MAX_ACCESS_BYTES && !function.access(inst).volatile).then_some(size)
}

fn push_ranges(types: &Types, ty: Type, start: u64, ranges: &mut Vec<Range>) {
    match types.store_size(ty) {
        0 => {}
        _ if types.is_aggregate(ty) => {
            for (member, offset) in (0..types.member_count(ty)).filter_map(|index| types.member(ty, index)) {
                push_ranges(types, member, start + offset, ranges);
            }
        }
        size => ranges.push(Range { start, end: start + size, ty: Some(ty) }),
    }
}
