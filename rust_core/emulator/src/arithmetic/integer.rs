//! Integer and bit operations, for every width at once.

use super::format::{low_bits, sign_extend};
use super::{Context, FlagRule, Function, IntegerFunction, Meaning, Type, U32};

pub fn meaning(stem: &str, result: Type, source: Type) -> Option<Meaning> {
    let (function, flag) = match (carrying(stem), logical(stem)) {
        (Some(function), _) => (function, FlagRule::Overflow),
        (_, Some(function)) => (function, FlagRule::NonZero),
        _ => (other(stem)?, FlagRule::Function),
    };
    let count = Type::Unsigned(source.bits().min(32) as u8);
    let sources = match stem {
        "lshlrev" | "lshrrev" | "ashrrev" => [count, source, source],
        "lshl" | "lshr" | "ashr" | "lshl_add" | "bitcmp0" | "bitcmp1" => [source, count, source],
        "bfm" | "bitset0" | "bitset1" => [U32, if stem == "bfm" { U32 } else { result }, U32],
        "mad" | "mad_co" | "mad_nc" => [source, source, result],
        _ => [source; 3],
    };
    let mut meaning = Meaning { flag, ..Meaning::new(result, sources, Function::Integer(function)) };
    meaning.immediate = result.bits() as u8;
    Some(meaning)
}

/// Those whose flag says that the result did not fit.
fn carrying(stem: &str) -> Option<IntegerFunction> {
    Some(match stem {
        "add" | "addk" | "add_nc" | "add_co" => |a, b, _, _| a + b,
        "sub" | "sub_nc" | "sub_co" => |a, b, _, _| a - b,
        "subrev" | "subrev_nc" | "subrev_co" => |a, b, _, _| b - a,
        "addc" | "add_co_ci" => |a, b, _, context| a + b + i128::from(context.flag),
        "subb" | "sub_co_ci" => |a, b, _, context| a - b - i128::from(context.flag),
        "subrev_co_ci" => |a, b, _, context| b - a - i128::from(context.flag),
        "mad" | "mad_co" | "mad_nc" | "mad_legacy" => |a, b, c, _| a * b + c,
        "lshl1_add" => |a, b, _, _| (a << 1) + b,
        "lshl2_add" => |a, b, _, _| (a << 2) + b,
        "lshl3_add" => |a, b, _, _| (a << 3) + b,
        "lshl4_add" => |a, b, _, _| (a << 4) + b,
        _ => return None,
    })
}

fn shift(count: i128, bits: u32) -> u32 {
    count as u32 & (bits - 1)
}

/// Those whose flag says that the result is not zero. `immediate` is the width of the result.
fn logical(stem: &str) -> Option<IntegerFunction> {
    Some(match stem {
        "not" => |a, _, _, _| !a,
        "and" => |a, b, _, _| a & b,
        "or" => |a, b, _, _| a | b,
        "xor" => |a, b, _, _| a ^ b,
        "nand" => |a, b, _, _| !(a & b),
        "nor" => |a, b, _, _| !(a | b),
        "xnor" => |a, b, _, _| !(a ^ b),
        "and_not0" => |a, b, _, _| !a & b,
        "and_not1" => |a, b, _, _| a & !b,
        "or_not0" => |a, b, _, _| !a | b,
        "or_not1" => |a, b, _, _| a | !b,
        "lshl" => |a, b, _, context| a << shift(b, context.bits),
        "lshr" | "ashr" => |a, b, _, context| a >> shift(b, context.bits),
        "lshlrev" => |a, b, _, context| b << shift(a, context.immediate.into()),
        "lshrrev" | "ashrrev" => |a, b, _, context| b >> shift(a, context.immediate.into()),
        "abs" => |a, _, _, _| a.abs(),
        "absdiff" => |a, b, _, _| i128::from((a - b) as i32).abs(),
        "bcnt0" => |a, _, _, context| (context.bits - a.count_ones()).into(),
        "bcnt1" => |a, _, _, _| a.count_ones().into(),
        "bitcmp0" => |a, b, _, context| !a >> shift(b, context.bits) & 1,
        "bitcmp1" => |a, b, _, context| a >> shift(b, context.bits) & 1,
        "wqm" => |a, _, _, _| (0..16).map(|quad| 15 << (4 * quad)).filter(|quad| a & quad != 0).sum(),
        "quadmask" => |a, _, _, _| (0..16).map(|quad| i128::from(a >> (4 * quad) & 15 != 0) << quad).sum(),
        _ => return None,
    })
}

/// The first operand if `first`, which the flag records.
fn choose(first: bool, a: i128, b: i128, context: &mut Context) -> i128 {
    context.flag = first;
    if first { a } else { b }
}

/// A bit field, sign-extended if `signed`. Bits past the top repeat the sign of `value`.
pub fn bit_field(value: i128, first: u32, width: u32, signed: bool) -> i128 {
    let field = (value >> first) as u64 & low_bits(width);
    if signed && width != 0 { sign_extend(field, width.min(64)).into() } else { field.into() }
}

/// Counts from the top, or gives -1 for zero.
fn leading_zeros(value: i128, bits: u32) -> i128 {
    if value == 0 { -1 } else { (value.leading_zeros() + bits - 128).into() }
}

fn halves(low: i128, high: i128) -> i128 {
    low & 0xffff | high << 16
}

fn permute_bytes(high: i128, low: i128, selectors: i128) -> i128 {
    let bytes = high << 32 | low;
    let byte = |selector: i128| match selector {
        0..8 => bytes >> (8 * selector) & 0xff,
        8..12 => (bytes >> (16 * (selector - 8) + 15) & 1) * 0xff,
        12 => 0,
        _ => 0xff,
    };
    (0..32).step_by(8).map(|at| byte(selectors >> at & 0xff) << at).sum()
}

fn other(stem: &str) -> Option<IntegerFunction> {
    Some(match stem {
        "mov" | "movk" | "sext" | "cvt" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" => |a, _, _, _| a,
        "cselect" | "cmov" | "cmovk" => |a, b, _, context| if context.flag { a } else { b },
        "cndmask" => |a, b, _, context| if context.flag { b } else { a },
        "mul" | "mulk" | "mul_lo" => |a, b, _, _| a.wrapping_mul(b),
        "mul_hi" => |a, b, _, _| (a * b) >> 32,
        "min" => |a, b, _, context| choose(a < b, a, b, context),
        "max" => |a, b, _, context| choose(a >= b, a, b, context),
        "min3" => |a, b, c, _| a.min(b).min(c),
        "max3" => |a, b, c, _| a.max(b).max(c),
        "minmax" => |a, b, c, _| a.min(b).max(c),
        "maxmin" => |a, b, c, _| a.max(b).min(c),
        "med3" => |a, b, c, _| c.clamp(a.min(b), a.max(b)),
        "add3" => |a, b, c, _| a + b + c,
        "or3" => |a, b, c, _| a | b | c,
        "xor3" => |a, b, c, _| a ^ b ^ c,
        "xad" => |a, b, c, _| (a ^ b) + c,
        "and_or" => |a, b, c, _| a & b | c,
        "lshl_or" => |a, b, c, _| a << (b & 31) | c,
        "lshl_add" => |a, b, c, context| (a << (b & if context.bits == 64 { 7 } else { 31 })) + c,
        "add_lshl" => |a, b, c, _| (a + b) << (c & 31),
        "bitop3" => |a, b, c, context| {
            let term = |value: i128, set: u8| if set != 0 { value } else { !value };
            let rows = (0..8).filter(|row| context.immediate >> row & 1 != 0);
            rows.fold(0, |result, row| result | term(a, row & 4) & term(b, row & 2) & term(c, row & 1))
        },
        "bfi" => |a, b, c, _| a & b | !a & c,
        "bfm" => {
            |a, b, _, context| ((1 << shift(a, context.immediate.into())) - 1) << shift(b, context.immediate.into())
        }
        "bitset0" => |a, b, _, context| b & !(1 << shift(a, context.immediate.into())),
        "bitset1" => |a, b, _, context| b | 1 << shift(a, context.immediate.into()),
        "alignbit" => |a, b, c, _| (a << 32 | b) >> (c & 31),
        "alignbyte" => |a, b, c, _| (a << 32 | b) >> (8 * (c & 3)),
        "perm" => |a, b, c, _| permute_bytes(a, b, c),
        "brev" | "bfrev" => |a, _, _, context| ((a as u64).reverse_bits() >> (64 - context.bits)).into(),
        "bitreplicate" => |a, _, _, _| (0..32).map(|bit| ((a >> bit & 1) * 3) << (2 * bit)).sum(),
        "bcnt" => |a, b, _, _| i128::from(a.count_ones()) + b,
        "clz" => |a, _, _, context| leading_zeros(a, context.bits),
        "cls" => |a, _, _, context| leading_zeros(if a < 0 { !a } else { a }, context.bits),
        "ctz" => |a, _, _, _| if a == 0 { -1 } else { a.trailing_zeros().into() },
        "ff0" => |a, _, _, context| if a.trailing_ones() == context.bits { -1 } else { a.trailing_ones().into() },
        "prng" => |a, _, _, _| (a << 1) ^ ((a >> 31) * 197),
        _ => return None,
    })
}

/// The halves of `s_pack_*`.
pub fn pack(stem: &str) -> Option<IntegerFunction> {
    Some(match stem {
        "pack_ll" => |a, b, _, _| halves(a, b),
        "pack_lh" => |a, b, _, _| halves(a, b >> 16),
        "pack_hl" => |a, b, _, _| halves(a >> 16, b),
        "pack_hh" => |a, b, _, _| halves(a >> 16, b >> 16),
        _ => return None,
    })
}
