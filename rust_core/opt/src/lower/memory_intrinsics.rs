//! Turns `memcpy`, `memmove` and `memset` into loads and stores: in line when short, and in loops otherwise.

use amdgpu_ir::{Access, AddressSpace, Builder, Flags, IntPredicate, Op, Type, Value, ValueList};

use super::flow;

const MAX_BYTES_IN_LINE: u64 = 256;
/// What one round of a loop moves, if the length is a constant and if it is not.
const KNOWN_ROUND: u64 = 64;
const UNKNOWN_ROUND: u64 = 16;

struct Transfer {
    op: Op,
    destination: Value,
    /// For `memset`, the byte in each byte of an `i32`.
    source: Value,
    access: Access,
}

pub fn expand(b: &mut Builder, inst: Value) {
    let (op, args) = (b.function[inst].op, b.function.arg_list(inst));
    let mut transfer = Transfer { op, destination: args[0], source: args[1], access: b.function.access(inst) };
    if op == Op::MemSet {
        let byte = b.op(Op::ZExt, Type::I32, &[args[1]]);
        transfer.source = b.binary_constant(Op::Mul, byte, 0x0101_0101);
    }
    let length = args[2];
    match b.function.as_constant(length) {
        Some(bytes @ ..=MAX_BYTES_IN_LINE) => {
            let start = b.i32(0);
            transfer.in_line(b, start, 1 << 32, bytes);
        }
        _ if op == Op::MemMove && space(b, args[0]).may_overlap(space(b, args[1])) => {
            let is_forward = starts_below(b, args[0], args[1]);
            flow::if_else(b, is_forward, |b, is_forward| {
                transfer.in_loops(b, length, is_forward);
                ValueList::new()
            });
        }
        _ => transfer.in_loops(b, length, true),
    }
    b.function.erase(inst);
}

fn space(b: &Builder, pointer: Value) -> AddressSpace {
    b.context.types.address_space(b.ty(pointer)).expect("the operand is a pointer")
}

fn starts_below(b: &mut Builder, first: Value, second: Value) -> Value {
    let shared = if b.ty(first) == b.ty(second) { b.ty(first) } else { Type::FLAT_PTR };
    let [first, second] = [first, second].map(|pointer| b.cast(Op::AddrSpaceCast, pointer, shared));
    b.icmp(IntPredicate::Ult, first, second)
}

impl Transfer {
    fn in_loops(&self, b: &mut Builder, length: Value, is_forward: bool) {
        let constant = b.function.as_constant(length);
        let is_short = constant.is_some_and(|bytes| bytes < 1 << 31)
            || [self.destination, self.source]
                .iter()
                .any(|&it| b.context.types.is_pointer(b.ty(it)) && b.context.types.bits(b.ty(it)) == 32);
        let length = b.resize(Op::ZExt, length, if is_short { Type::I32 } else { Type::I64 });
        let round = if constant.is_some() { KNOWN_ROUND } else { UNKNOWN_ROUND };
        let (start, rounded) = (b.int(b.ty(length), 0), b.binary_constant(Op::And, length, -(round as i64)));
        for is_rest in [!is_forward, is_forward] {
            match constant {
                _ if !is_rest => self.one_loop(b, start, rounded, round, is_forward),
                Some(bytes) => self.in_line(b, rounded, round, bytes % round),
                None => self.one_loop(b, rounded, length, 1, is_forward),
            }
        }
    }

    fn one_loop(&self, b: &mut Builder, start: Value, end: Value, step: u64, is_forward: bool) {
        let has_work = b.icmp(IntPredicate::Ne, start, end);
        let (first, last) = if is_forward { (start, end) } else { (end, start) };
        flow::if_then(b, has_work, &[], |b| {
            flow::do_while(b, &[first], |b, variables| {
                let (op, step_value) = (if is_forward { Op::Add } else { Op::Sub }, b.int(b.ty(start), step as i64));
                let next = b.value(op, b.ty(start), &[variables[0], step_value], 0, Flags::NUW);
                self.in_line(b, if is_forward { variables[0] } else { next }, step, step);
                (ValueList::from_slice(&[next]), b.icmp(IntPredicate::Ne, next, last))
            })
        });
    }

    /// Moves `bytes` from `start` on, which is a multiple of `stride`. The two sides of a `memmove` may overlap.
    fn in_line(&self, b: &mut Builder, start: Value, stride: u64, bytes: u64) {
        let at = |b: &mut Builder, pointer: Value, align_log2: u8, offset: u64| {
            let (index, flags) =
                (b.resize(Op::ZExt, start, space(b, pointer).index_type()), Flags::IN_BOUNDS | Flags::NUW);
            let base = b.value(Op::PtrAdd, b.ty(pointer), &[pointer, index], 0, flags);
            let access = Access { volatile: self.access.volatile, ..Access::aligned(1 << align_log2) };
            (b.offset_pointer(base, offset as i64, flags), access.at_offset(stride).at_offset(offset))
        };
        let (mut pieces, mut offset) = (Vec::new(), 0);
        while offset < bytes {
            let size = match bytes - offset {
                rest @ 4.. => rest.min(KNOWN_ROUND) / 4 * 4,
                rest => rest.min(2),
            } as u32;
            let ty = if size < 4 { b.context.types.int(8 * size) } else { b.context.types.dword_tuple(size / 4) };
            let value = match self.op {
                Op::MemSet if size <= 4 => b.cast(Op::Trunc, self.source, ty),
                Op::MemSet => b.op(Op::Build, ty, &vec![self.source; size as usize / 4]),
                _ => {
                    let (pointer, access) = at(b, self.source, self.access.source_align_log2, offset);
                    b.load(ty, pointer, access)
                }
            };
            pieces.push((offset, value));
            offset += u64::from(size);
            // A copy needs fewer registers if it stores as it goes.
            if self.op != Op::MemMove || offset == bytes {
                for (offset, value) in pieces.drain(..) {
                    let (pointer, access) = at(b, self.destination, self.access.align_log2, offset);
                    b.store(pointer, value, access);
                }
            }
        }
    }
}
