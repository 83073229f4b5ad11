//! Known bits and ranges of integers and pointers, computed on demand and cached.
//!
//! The facts hold in legal IR too, where shift counts wrap and `ctlz` of zero may be -1. They trust the flags `nsw`,
//! `nuw` and `nneg`, so they say nothing about a value that is poison.

mod induction;
mod known;

use cranelift_entity::EntityRef;
pub use induction::{Induction, LoopTest};
pub use known::Known;

use crate::{
    Context, Flags, Function, IntPredicate, Op, ParameterFlags, SymbolKind, Type, TypeData, Value, ValueData, low_mask,
    tabulated,
};

/// A phi with more operands is not worth a look at each.
const MAX_PHI_OPERANDS: usize = 8;
/// How far one question leads through operands that nothing has asked about yet.
const MAX_DEPTH: u32 = 64;
/// More than any processor gives a lane.
const MAX_SCRATCH_BYTES: u64 = 1 << 24;

/// The cache for one function. It stays right while values keep their meaning, and takes in new values.
#[derive(Clone, Default)]
pub struct KnownBits {
    /// For each value, one more than its place in `facts`, or zero.
    places: Vec<u32>,
    facts: Vec<Known>,
    depth: u32,
}

/// The width of a scalar integer or pointer that is tracked.
#[inline]
fn tracked_width(context: &Context, ty: Type) -> Option<u32> {
    match *context.types.data(ty) {
        TypeData::Int(width) => Some(width),
        TypeData::Pointer(space) => Some(space.pointer_bits()),
        _ => None,
    }
    .filter(|&width| width <= 64)
}

impl KnownBits {
    pub fn new() -> KnownBits {
        KnownBits::default()
    }

    /// Nothing is known of a vector, a float or an integer of over 64 bits.
    #[inline]
    pub fn of(&mut self, function: &Function, context: &Context, value: Value) -> Known {
        self.find(function, context, value).unwrap_or(Known::unknown(64))
    }

    #[inline]
    fn find(&mut self, function: &Function, context: &Context, value: Value) -> Option<Known> {
        let place = self.places.get(value.index()).copied().filter(|&place| place != 0);
        let place = place.unwrap_or_else(|| self.compute(function, context, value));
        self.fact(place)
    }

    pub fn clear(&mut self) {
        self.places.clear();
        self.facts.clear();
    }

    /// Whether anything in the cache may have been derived from this value.
    #[inline]
    pub fn has_seen(&self, value: Value) -> bool {
        self.cached(value).is_some()
    }

    /// Call this after taking flags off an instruction: what followed from them is forgotten.
    pub fn flags_dropped(&mut self, function: &Function, context: &Context, value: Value) {
        if let Some(known) = self.cached(value)
            && self.transfer(function, context, value, known.width).unwrap_or(Known::unknown(known.width)) != known
        {
            self.clear();
        }
    }

    #[inline]
    fn cached(&self, value: Value) -> Option<Known> {
        self.fact(*self.places.get(value.index())?)
    }

    #[inline]
    fn fact(&self, place: u32) -> Option<Known> {
        self.facts.get((place as usize).wrapping_sub(1)).copied()
    }

    /// Gives what `places` holds. A value counts as unknown while its operands are visited, which ends cycles.
    fn compute(&mut self, function: &Function, context: &Context, value: Value) -> u32 {
        let data = &function[value];
        let Some(width) = tracked_width(context, data.ty) else { return 0 };
        if value.index() >= self.places.len() {
            self.make_room(function.value_count());
        }
        let is_constant = data.op == Op::Const;
        self.facts.push(if is_constant { Known::constant(width, data.imm) } else { Known::unknown(width) });
        let place = self.facts.len();
        if self.depth < MAX_DEPTH {
            self.places[value.index()] = place as u32;
            self.depth += 1;
            if !is_constant && let Some(known) = self.transfer(function, context, value, width) {
                self.facts[place - 1] = known;
            }
            self.depth -= 1;
        }
        place as u32
    }

    fn make_room(&mut self, values: usize) {
        if self.places.capacity() == 0 {
            self.places.reserve(4 * values);
            self.facts.reserve(values);
        }
        self.places.resize(values + 16, 0);
    }

    fn transfer(&mut self, function: &Function, context: &Context, value: Value, width: u32) -> Option<Known> {
        use Op::*;
        let ValueData { op, flags, imm, ty, .. } = function[value];
        let is_binary = tabulated!(op, |op| {
            matches!(op, Add | Sub | Mul | Shl | LShr | AShr | And | Or | Xor | UDiv | URem | SDiv | SRem | PtrAdd)
                || matches!(op, UMin | UMax | SMin | SMax | UMulHigh | USubSat)
        });
        if is_binary {
            let left = self.find(function, context, function.arg(value, 0))?;
            return binary(op, flags, left, self.find(function, context, function.arg(value, 1))?);
        }
        let mut arg = |index: usize| self.find(function, context, function.arg(value, index));
        let aligned = |align: u64| Known::from_bits(width, low_mask(align.max(1).trailing_zeros()), 0);
        Some(match op {
            Param => {
                let param = function.params.get(imm as usize)?;
                let is_copied = param.flags.intersects(ParameterFlags::BY_VALUE | ParameterFlags::BY_REFERENCE);
                aligned(if context.types.is_pointer(ty) && !is_copied { param.align } else { 1 })
            }
            Global => match &context.symbols[function.as_global(value)?].kind {
                SymbolKind::Variable(variable) => aligned(variable.align),
                _ => return None,
            },
            Phi => match Induction::of(function, &context.types, value) {
                Some(induction) => self.induction(function, context, induction)?,
                None if function.arg_count(value) > MAX_PHI_OPERANDS => return None,
                None => (0..function.arg_count(value)).filter_map(arg).reduce(Known::either)?,
            },
            Alloca if ty == Type::PRIVATE_PTR => Known::at_most(width, MAX_SCRATCH_BYTES),
            Select => arg(1)?.either(arg(2)?),
            LaneCopy => arg(0)?,
            Load => {
                let access = function.access(value);
                let loaded = Known::unknown(8 * u32::from(Some(access.narrow_bytes).filter(|&bytes| bytes != 0)?));
                if access.sign_extends { loaded.sign_extended(width) } else { loaded.zero_extended(width) }
            }
            ZExt if flags.contains(Flags::NON_NEGATIVE) => arg(0)?.with_range(0, i128::MAX).zero_extended(width),
            SExt => arg(0)?.sign_extended(width),
            ZExt | Trunc | PtrToInt | IntToPtr => match arg(0)? {
                source if source.width < width => source.zero_extended(width),
                source => source.truncated(width),
            },
            Slice if imm == 0 => arg(0)?.truncated(width),
            Slice => arg(0)?.shift_right_signed(Known::constant(32, 32)).truncated(width),
            Concat if function.arg_count(value) == 2 => {
                let (low, high) = (arg(0)?, arg(1)?);
                let upper = high.sign_extended(64).shift_left(Known::constant(32, 32), Flags::empty());
                upper.sum(low.zero_extended(64), Flags::empty())
            }
            Abs => {
                let source = arg(0)?;
                Known::at_most(width, source.min.unsigned_abs().max(source.max.unsigned_abs()))
            }
            Ctpop => Known::at_most(width, arg(0)?.possible().count_ones().into()),
            Ctlz | Cttz if arg(0)?.is_non_zero() => Known::at_most(width, (width - 1).into()),
            Ctlz | Cttz if flags.contains(Flags::EDGE_IS_POISON) => Known::unknown(width).with_range(-1, width.into()),
            Ctlz | Cttz => Known::at_most(width, width.into()),
            Intrinsic => intrinsic(function, &context.intrinsics[function.intrinsic(value)?].name, width, arg)?,
            _ => return None,
        })
    }

    fn induction(&mut self, function: &Function, context: &Context, induction: Induction) -> Option<Known> {
        use IntPredicate::*;
        let start = self.find(function, context, induction.start)?;
        let (step, rises) = (i128::from(induction.step), induction.step > 0);
        let (first, last) = (i128::from(start.min), i128::from(start.max));
        let steady = low_mask(induction.step.trailing_zeros());
        let mut known = Known::from_bits(start.width, start.zeros & steady, start.ones & steady);
        let never_wraps = function[induction.next].flags.contains(Flags::NSW);
        if never_wraps {
            known = if rises { known.with_range(first, i128::MAX) } else { known.with_range(i128::MIN, last) };
        }
        let Some(test) = induction.test(function) else { return Some(known) };
        let bound = self.find(function, context, test.bound)?;
        // How far a value that goes round again lies past the one that was tested.
        let ahead = if test.tested == induction.phi { step } else { 0 };
        let is_unsigned_safe = bound.is_non_negative() && start.is_non_negative();
        let furthest = match (test.predicate, rises) {
            (Slt, true) => i128::from(bound.max) - 1 + ahead,
            (Sle, true) => i128::from(bound.max) + ahead,
            (Ult, true) if is_unsigned_safe => i128::from(bound.max) - 1 + ahead,
            (Ule, true) if is_unsigned_safe => i128::from(bound.max) + ahead,
            (Sgt, false) => i128::from(bound.min) + 1 + ahead,
            (Sge, false) => i128::from(bound.min) + ahead,
            (Ne, _) if first == last && bound.min == bound.max => {
                let end = i128::from(bound.min) - step + ahead;
                if (end - first) % step != 0 || (end - first) / step < 0 {
                    return Some(known);
                }
                end
            }
            _ => return Some(known),
        };
        let (min, max) =
            (first.min(if rises { first } else { furthest }), last.max(if rises { furthest } else { last }));
        let all = Known::unknown(start.width);
        let stays_in_range = min + step >= all.min.into() && max + step <= all.max.into();
        Some(if never_wraps || stays_in_range { known.with_range(min, max) } else { known })
    }
}

fn binary(op: Op, flags: Flags, a: Known, b: Known) -> Option<Known> {
    use Op::*;
    let width = a.width;
    let greatest = a.unsigned_max();
    Some(match op {
        // `nusw` promises something else than `nsw`.
        Add | PtrAdd => a.sum(b, if op == Add { flags } else { Flags::empty() }),
        Sub => a.difference(b, flags),
        Mul => a.product(b, flags),
        Shl => a.shift_left(b, flags),
        LShr => a.shift_right(b),
        AShr => a.shift_right_signed(b),
        And | Or | Xor => {
            let (bits, most) = match op {
                And => ((a.zeros | b.zeros, a.ones & b.ones), greatest.min(b.unsigned_max())),
                Or => ((a.zeros & b.zeros, a.ones | b.ones), greatest.saturating_add(b.unsigned_max())),
                _ => ((a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros), u64::MAX),
            };
            let (min, max) = Known::range_up_to(width, most);
            let least = -1 << (a.signed_bits().max(b.signed_bits()) - 1);
            Known::new(width, bits, (min.max(least), max.min(!least)))
        }
        UDiv => Known::at_most(width, greatest / b.unsigned_min().max(1)),
        URem => Known::at_most(width, greatest.min(b.unsigned_max().wrapping_sub(1))),
        SDiv if b.min > 0 => {
            Known::unknown(width).with_range((a.min / b.min).min(0).into(), (a.max / b.min).max(0).into())
        }
        SRem => {
            let limit = i128::from(b.min.unsigned_abs().max(b.max.unsigned_abs())) - 1;
            Known::unknown(width).with_range((-limit).max(a.min.min(0).into()), limit.min(a.max.max(0).into()))
        }
        UMin => a.either(b).with_unsigned_max(greatest.min(b.unsigned_max())),
        UMax => a.either(b),
        SMin => a.either(b).with_range(i128::MIN, a.max.min(b.max).into()),
        SMax => a.either(b).with_range(a.min.max(b.min).into(), i128::MAX),
        UMulHigh => Known::at_most(width, ((u128::from(greatest) * u128::from(b.unsigned_max())) >> width) as u64),
        USubSat => Known::at_most(width, greatest),
        _ => return None,
    })
}

fn intrinsic(
    function: &Function,
    name: &str,
    width: u32,
    mut arg: impl FnMut(usize) -> Option<Known>,
) -> Option<Known> {
    let name = name.strip_prefix("amdgcn.")?;
    let dimension = |axis: &str| ["x", "y", "z"].iter().position(|&other| other == axis);
    if let Some(axis) = name.strip_prefix("workitem.id.") {
        let attributes = &function.attributes;
        let size = attributes.required_workgroup_size.zip(dimension(axis)).map(|(sizes, index)| sizes[index]);
        let size = size.unwrap_or_else(|| attributes.max_workgroup_size());
        return Some(Known::at_most(width, size.clamp(1, 1024) as u64 - 1));
    }
    if let Some(axis) = name.strip_prefix("workgroup.id.") {
        let count = function.attributes.get("amdgpu-max-num-workgroups")?.split(',').nth(dimension(axis)?)?;
        return Some(Known::at_most(width, count.trim().parse::<u64>().ok()?.checked_sub(1)?));
    }
    Some(match name {
        "mbcnt.lo" => arg(1)?.sum(Known::at_most(width, 32), Flags::empty()),
        "mbcnt.hi" => arg(1)?.sum(Known::at_most(width, 31), Flags::empty()),
        "readfirstlane" => arg(0)?,
        "ubfe" => Known::at_most(width, low_mask(arg(2)?.as_constant().filter(|&bits| bits < 32)? as u32)),
        "wavefrontsize" => Known::constant(width, 32).either(Known::constant(width, 64)),
        "kernarg.segment.ptr" => Known::from_bits(width, 15, 0),
        _ => return None,
    })
}
