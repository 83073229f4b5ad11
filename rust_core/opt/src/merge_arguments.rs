//! Reads a kernel's arguments with few, wide loads. It works on legal IR, where each argument has a load of its own.

use amdgpu_ir::{Access, Builder, Context, Flags, Function, Op, Value};

use crate::lower::LoweringTarget;

/// A load's first dword among the arguments, and its end.
type Span = (u32, u32, Value);

pub fn merge_argument_loads(function: &mut Function, context: &mut Context, target: &LoweringTarget) {
    let is_segment = |&inst: &Value| function.intrinsic(inst) == Some(target.intrinsics.kernarg_pointer);
    let Some(base) = function.insts(function.entry()).find(is_segment) else { return };
    let as_span = |load: Value| {
        let (start, offset) = function.split_constant_offset(context, function.arg(load, 0));
        let (access, bits) = (function.access(load), context.types.bits(function[load].ty));
        let first = u32::try_from(offset).ok().filter(|offset| offset.is_multiple_of(4))? / 4;
        (start == base && access.is_plain() && access.narrow_bytes == 0 && bits.is_multiple_of(32)).then_some((
            first,
            first + bits / 32,
            load,
        ))
    };
    let loads = function.values_with(Op::Load).filter(|&load| function.block_of(load) == Some(function.entry()));
    let mut spans: Vec<Span> = Vec::with_capacity(16);
    loads.filter_map(as_span).for_each(|span| spans.push(span));
    spans.reverse();
    if !spans.is_sorted() {
        spans.sort_unstable();
    }
    let anchor = function.next(base).expect("a block ends in a terminator");
    // The anchor itself may be a load, so nothing is replaced until all is built.
    let mut replacements = Vec::with_capacity(spans.len());
    let segment_dwords = function.layout.kernarg_bytes / 4;
    let mut rest = &spans[..];
    while !rest.is_empty() {
        let Some((first, size, count)) = widest_window(rest, segment_dwords) else {
            rest = &rest[1..];
            continue;
        };
        let ty = context.types.dword_tuple(size);
        let access = Access { align_log2: 2, ..function.access(rest[0].2) };
        let mut builder = Builder::before(function, context, anchor);
        let pointer = builder.offset_pointer(base, (4 * first).into(), Flags::empty());
        let whole = builder.load(ty, pointer, access);
        for &(start, _, load) in &rest[..count] {
            replacements.push((load, builder.slice(whole, start - first, builder.ty(load))));
        }
        rest = &rest[count..];
    }
    function
        .with_known_bits(|function, _| replacements.into_iter().for_each(|(load, part)| function.replace(load, part)));
}

/// A load that serves two or more of the first spans and is at least half used: its start, size and number of spans.
fn widest_window(spans: &[Span], segment_dwords: u32) -> Option<(u32, u32, usize)> {
    [16, 8, 4, 2].into_iter().find_map(|size| {
        // Pairs of dwords must land in aligned pairs of registers.
        let first = if size > 2 { spans[0].0 & !1 } else { spans[0].0 };
        let first = first.min(segment_dwords.checked_sub(size)? & !u32::from(size > 2));
        let count = spans.iter().take_while(|span| span.1 <= first + size).count();
        let used: u32 = spans[..count].iter().map(|span| span.1 - span.0).sum();
        (count > 1 && 2 * used > size).then_some((first, size, count))
    })
}
