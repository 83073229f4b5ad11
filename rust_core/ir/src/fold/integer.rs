//! Integer arithmetic on constants of at most 64 bits.

use crate::{Flags, IntPredicate, Op};

/// The lowest `width` bits.
#[inline]
pub fn low_mask(width: u32) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

#[inline]
pub fn sign_extend(bits: u64, width: u32) -> i64 {
    let unused = 64 - width.clamp(1, 64);
    (bits << unused) as i64 >> unused
}

pub fn compare_integers(predicate: IntPredicate, width: u32, left: u64, right: u64) -> bool {
    use IntPredicate::*;
    let order =
        if predicate.is_signed() { sign_extend(left, width).cmp(&sign_extend(right, width)) } else { left.cmp(&right) };
    match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ugt | Sgt => order.is_gt(),
        Uge | Sge => order.is_ge(),
        Ult | Slt => order.is_lt(),
        Ule | Sle => order.is_le(),
    }
}

/// An operation on operands of `width` bits. The caller cuts the result to the width of its type.
pub fn evaluate_integer(op: Op, width: u32, [a, b, c]: [u64; 3], flags: Flags) -> Option<u64> {
    use Op::*;
    let (signed_a, signed_b) = (i128::from(sign_extend(a, width)), i128::from(sign_extend(b, width)));
    let (wide_a, wide_b) = (u128::from(a), u128::from(b));
    let mask = low_mask(width);
    let saturate = |exact: i128| exact.clamp(-1 - i128::from(mask >> 1), (mask >> 1).into());
    let overflows = |exact: i128| u64::from(saturate(exact) != exact);
    let count = |bits: u64| (bits % u64::from(width)) as u32;
    Some(match op {
        Add | PtrAdd => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        UDiv => a.checked_div(b)?,
        URem => a.checked_rem(b)?,
        SDiv => signed_a.checked_div(signed_b)? as u64,
        SRem => signed_a.checked_rem(signed_b)? as u64,
        Shl => a << count(b),
        LShr => a >> count(b),
        AShr => (signed_a >> count(b)) as u64,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Trunc | ZExt | PtrToInt | IntToPtr | Freeze => a,
        SExt => signed_a as u64,
        SMin => signed_a.min(signed_b) as u64,
        SMax => signed_a.max(signed_b) as u64,
        UMin => a.min(b),
        UMax => a.max(b),
        Abs => signed_a.unsigned_abs() as u64,
        Ctlz | Cttz if a == 0 && flags.contains(Flags::EDGE_IS_POISON) => u64::MAX,
        Ctlz => (a.leading_zeros() - (64 - width)).into(),
        Cttz => a.trailing_zeros().min(width).into(),
        Ctpop => a.count_ones().into(),
        BitReverse => a.reverse_bits() >> (64 - width),
        BSwap => a.swap_bytes() >> (64 - width),
        UAddSat => a.saturating_add(b).min(mask),
        USubSat => a.saturating_sub(b),
        SAddSat => saturate(signed_a + signed_b) as u64,
        SSubSat => saturate(signed_a - signed_b) as u64,
        UShlSat => (wide_a << count(b)).min(mask.into()) as u64,
        SShlSat => saturate(signed_a << count(b)) as u64,
        FShl => ((wide_a << width | wide_b) << count(c) >> width) as u64,
        FShr => ((wide_a << width | wide_b) >> count(c)) as u64,
        UCmp => a.cmp(&b) as i64 as u64,
        SCmp => signed_a.cmp(&signed_b) as i64 as u64,
        UAddOverflow => (wide_a + wide_b > mask.into()).into(),
        USubOverflow => (a < b).into(),
        UMulOverflow => (wide_a * wide_b > mask.into()).into(),
        SAddOverflow => overflows(signed_a + signed_b),
        SSubOverflow => overflows(signed_a - signed_b),
        SMulOverflow => overflows(signed_a * signed_b),
        UMulHigh => ((wide_a * wide_b) >> width) as u64,
        SMulHigh => ((signed_a * signed_b) >> width) as u64,
        _ => return None,
    })
}
