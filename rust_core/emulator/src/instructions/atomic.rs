//! What an atomic leaves in memory.

use crate::arithmetic::format::{Format, sign_extend};
use crate::arithmetic::{Meaning, Mode, Type, split_types};

/// From the old value and the two data operands.
type Update = fn(u64, u64, u64, Type) -> u64;

#[derive(Clone, Copy)]
enum Rule {
    Bits(Update),
    Float(Meaning),
}

#[derive(Clone, Copy)]
pub struct Atomic {
    rule: Rule,
    ty: Type,
    /// Two 16-bit floats in a dword.
    packed: bool,
}

fn less(a: u64, b: u64, ty: Type) -> bool {
    if let Type::Signed(bits) = ty { sign_extend(a, bits.into()) < sign_extend(b, bits.into()) } else { a < b }
}

impl Atomic {
    /// `name` is like `add_u32` or `pk_add_f16`.
    pub fn named(name: &str) -> Option<Self> {
        let (name, packed) = name.strip_prefix("pk_").map_or((name, false), |rest| (rest, true));
        let (stem, types) = split_types(name);
        let ty = *types.first()?;
        let update: Update = match stem {
            "swap" | "storexchg" => |_, data, _, _| data,
            "cmpswap" | "cmpstore" => |old, data, expected, ty| {
                let as_float = |format: Format| format.decode(old) == format.decode(expected);
                if ty.format().map_or(old == expected, as_float) { data } else { old }
            },
            _ if ty.format().is_some() => return Some(Self { rule: Rule::Float(Meaning::named(name)?), ty, packed }),
            "add" => |old, data, _, _| old.wrapping_add(data),
            "sub" => |old, data, _, _| old.wrapping_sub(data),
            "rsub" => |old, data, _, _| data.wrapping_sub(old),
            "csub" | "sub_clamp" => |old, data, _, _| old.saturating_sub(data),
            "cond_sub" => |old, data, _, _| old.checked_sub(data).unwrap_or(old),
            "wrap" => |old, data, other, _| old.checked_sub(data).unwrap_or(old + other),
            "inc" => |old, data, _, _| if old >= data { 0 } else { old + 1 },
            "dec" => |old, data, _, _| if old == 0 || old > data { data } else { old - 1 },
            "min" => |old, data, _, ty| if less(data, old, ty) { data } else { old },
            "max" => |old, data, _, ty| if less(old, data, ty) { data } else { old },
            "and" => |old, data, _, _| old & data,
            "or" => |old, data, _, _| old | data,
            "xor" => |old, data, _, _| old ^ data,
            "mskor" => |old, mask, data, _| old & !mask | data,
            _ => return None,
        };
        Some(Self { rule: Rule::Bits(update), ty, packed })
    }

    pub fn bytes(&self) -> usize {
        self.ty.bits().max(32) as usize / 8
    }

    pub fn apply(&self, old: u64, data: u64, other: u64) -> u64 {
        /// To nearest, with denormals.
        const MODE: Mode = Mode(0xf0);
        let meaning = match self.rule {
            Rule::Bits(update) => return update(old, data, other, self.ty),
            Rule::Float(meaning) => meaning,
        };
        let element = |shift: u32| {
            let mut operands = [old >> shift, data >> shift, 0];
            self.ty.widen(&mut operands, false);
            meaning.apply(operands, &mut meaning.context(MODE, false)) << shift
        };
        if self.packed { element(0) | element(16) } else { element(0) }
    }
}
