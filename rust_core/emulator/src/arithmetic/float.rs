//! Float operations, on values widened to `f64`.
//!
//! A result for a narrower format is exact or rounded to odd, so that its one final rounding is right in every mode.

use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float as _, FloatConvert, Status};

use super::format::{Format, QUIET_BIT, Round, low_bits, power_of_two};
use super::{Context, FloatFunction};

/// The bits of 2/π after the binary point.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b0000,
];
/// What an invalid operation gives.
const INVALID: f64 = f64::from_bits(0xfff8 << 48);

/// The function of a mnemonic's stem, such as `add` in `v_add_f32`.
pub fn function(stem: &str) -> Option<FloatFunction> {
    Some(match stem {
        "add" => |a, b, _, context| fma(a, 1.0, b, context),
        "sub" => |a, b, _, context| fma(b, -1.0, a, context),
        "subrev" => |a, b, _, context| fma(a, -1.0, b, context),
        "mul" => |a, b, _, context| multiply(a, b, context),
        "fma" | "fmac" | "fmaak" | "fmamk" | "fma_legacy" => |a, b, c, context| fma(a, b, c, context),
        "mad" | "mac" | "madak" | "madmk" | "mad_legacy" => |a, b, c, context| unfused(a, b, c, context),
        "mul_dx9_zero" | "mul_legacy" => |a, b, _, _| if a == 0.0 || b == 0.0 { 0.0 } else { a * b },
        "fma_dx9_zero" | "fmac_dx9_zero" => {
            |a, b, c, context| if a == 0.0 || b == 0.0 { c } else { fma(a, b, c, context) }
        }
        "mad_dx9_zero" | "mac_dx9_zero" => {
            |a, b, c, context| if a == 0.0 || b == 0.0 { c } else { unfused(a, b, c, context) }
        }
        "mullit" => |a, b, c, _| if b > f32::MIN.into() && c > 0.0 { a * b } else { f32::MIN.into() },
        "min" => |a, b, _, context| min(a, b, context),
        "max" => |a, b, _, context| max(a, b, context),
        "min3" => |a, b, c, context| min(min(a, b, context), c, context),
        "max3" => |a, b, c, context| max(max(a, b, context), c, context),
        "minmax" => |a, b, c, context| max(min(a, b, context), c, context),
        "maxmin" => |a, b, c, context| min(max(a, b, context), c, context),
        "med3" => |a, b, c, context| median(a, b, c, context),
        "minimum" => |a, b, _, _| minimum(a, b),
        "maximum" => |a, b, _, _| maximum(a, b),
        "minimum3" => |a, b, c, _| minimum(minimum(a, b), c),
        "maximum3" => |a, b, c, _| maximum(maximum(a, b), c),
        "minimummaximum" => |a, b, c, _| maximum(minimum(a, b), c),
        "maximumminimum" => |a, b, c, _| minimum(maximum(a, b), c),
        "trunc" => |a, _, _, _| a.trunc(),
        "ceil" => |a, _, _, _| a.ceil(),
        "floor" => |a, _, _, _| a.floor(),
        "rndne" => |a, _, _, _| a.round_ties_even(),
        "fract" => |a, _, _, context| {
            let below_one = 1.0 - power_of_two(-1 - i32::from(context.format.mantissa_bits));
            minimum(a - a.floor(), below_one)
        },
        "frexp_mant" => |a, _, _, _| frexp(a).0,
        "rcp" | "rcp_iflag" => |a, _, _, context| approximate(1.0 / a, context),
        "rsq" => |a, _, _, context| approximate(1.0 / a.sqrt(), context),
        "sqrt" => |a, _, _, context| approximate(a.sqrt(), context),
        "exp" | "exp_legacy" => |a, _, _, _| a.exp2(),
        "log" | "log_legacy" => |a, _, _, _| a.log2(),
        "tanh" => |a, _, _, _| a.tanh(),
        "sin" => |a, _, _, _| sine_of_turns(a),
        "cos" => |a, _, _, _| sine_of_turns(0.25 - (a % 1.0).abs()),
        "div_scale" => division_scale,
        "div_fmas" => |a, b, c, context| division_fma(a, b, c, context),
        "div_fixup" | "div_fixup_legacy" => |a, b, c, context| division_fixup(a, b, c, context.format),
        "cubeid" => |x, y, z, _| cube(x, y, z)[0],
        "cubesc" => |x, y, z, _| cube(x, y, z)[1],
        "cubetc" => |x, y, z, _| cube(x, y, z)[2],
        "cubema" => |x, y, z, _| cube(x, y, z)[3],
        _ => return None,
    })
}

fn multiply(a: f64, b: f64, context: &Context) -> f64 {
    if context.format != Format::F64 || context.round == Round::NearestEven {
        return a * b;
    }
    fma(a, b, if context.round == Round::Down { 0.0 } else { -0.0 }, context)
}

pub fn fma(a: f64, b: f64, c: f64, context: &Context) -> f64 {
    if context.format == Format::F64 {
        let nearest = a.mul_add(b, c);
        let settled = context.round == Round::NearestEven || nearest.is_nan();
        return if settled { nearest } else { scaled_fma([a, b, c], 0, context.round) };
    }
    let product = a * b;
    let sum = product + c;
    if sum == 0.0 && context.round == Round::Down {
        return -(-product - c);
    }
    let part = sum - product;
    let error = (product - (sum - part)) + (c - part);
    if error == 0.0 || !sum.is_finite() {
        return sum;
    }
    let truncated = sum.to_bits() - u64::from((error < 0.0) != (sum < 0.0));
    f64::from_bits(truncated | 1)
}

/// `(a * b + c) * 2^scale` with one rounding to `f64`.
fn scaled_fma(operands: [f64; 3], scale: i32, round: Round) -> f64 {
    use rustc_apfloat::Round as Mode;
    let mode = [Mode::NearestTiesToEven, Mode::TowardPositive, Mode::TowardNegative, Mode::TowardZero][round as usize];
    let [a, b, c]: [Quad; 3] = operands.map(|x| Double::from_bits(x.to_bits().into()).convert(&mut false).value);
    let truncated = a.mul_add_r(b, c, Mode::TowardZero);
    let odd = match truncated.status.contains(Status::INEXACT) {
        true => Quad::from_bits(truncated.value.to_bits() | 1),
        false => a.mul_add_r(b, c, mode).value,
    };
    let result: Double = odd.scalbn(scale).convert_r(mode, &mut false).value;
    f64::from_bits(result.to_bits() as u64)
}

/// The product is rounded and flushed before the addition.
fn unfused(a: f64, b: f64, c: f64, context: &Context) -> f64 {
    let format = context.format;
    fma(format.decode(format.flush(format.encode(a * b, context.round, false))), 1.0, c, context)
}

pub fn ldexp(value: f64, exponent: i32, context: &Context) -> f64 {
    if context.format != Format::F64 {
        return value * power_of_two(exponent.clamp(-400, 400));
    }
    if value == 0.0 || !value.is_finite() {
        return value;
    }
    scaled_fma([value, 1.0, 0.0], exponent.clamp(-4000, 4000), context.round)
}

/// A mantissa in [0.5, 1) and its exponent.
pub fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let (normal, shift) = if value.is_normal() { (value, 0) } else { (value * power_of_two(64), 64) };
    let mantissa = f64::from_bits(normal.to_bits() & !(0x7ff << 52) | 1022 << 52);
    (mantissa, Format::F64.exponent_field(normal) - 1022 - shift)
}

/// The 64-bit reciprocal and roots are good to 2^29 ulp only, so code has to refine them.
fn approximate(value: f64, context: &Context) -> f64 {
    if context.format == Format::F64 { f64::from_bits(value.to_bits() & !low_bits(26)) } else { value }
}

fn sine_of_turns(turns: f64) -> f64 {
    let turns = turns % 1.0;
    if turns != 0.0 && turns % 0.5 == 0.0 { 0.0 } else { (turns * std::f64::consts::TAU).sin() }
}

fn is_signalling(value: f64) -> bool {
    value.is_nan() && value.to_bits() & QUIET_BIT == 0
}

fn quiet(value: f64) -> f64 {
    f64::from_bits(value.to_bits() | QUIET_BIT)
}

fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || (!b.is_nan() && a.total_cmp(&b).is_le()) { a } else { b }
}

fn maximum(a: f64, b: f64) -> f64 {
    -minimum(-a, -b)
}

/// A NaN loses to a number, unless it signals in IEEE mode.
pub fn min(a: f64, b: f64, context: &Context) -> f64 {
    match (a.is_nan(), b.is_nan()) {
        (false, false) => minimum(a, b),
        _ if context.ieee && is_signalling(a) => quiet(a),
        _ if context.ieee && is_signalling(b) => quiet(b),
        (true, false) => b,
        _ => a,
    }
}

pub fn max(a: f64, b: f64, context: &Context) -> f64 {
    -min(-a, -b, context)
}

fn median(a: f64, b: f64, c: f64, context: &Context) -> f64 {
    if a.is_nan() || b.is_nan() || c.is_nan() {
        return min(min(a, b, context), c, context);
    }
    maximum(minimum(a, b), minimum(maximum(a, b), c))
}

/// The bit of `v_cmp_class`'s mask that stands for `value`.
pub fn class(value: f64, format: Format) -> u32 {
    if value.is_nan() {
        return u32::from(!is_signalling(value));
    }
    let size = value.abs();
    let rank = u32::from(size > 0.0) + u32::from(size >= format.smallest_normal()) + u32::from(size.is_infinite());
    if value.is_sign_negative() { 5 - rank } else { 6 + rank }
}

/// How far `v_div_scale` moves an operand, and the difference of exponents that makes it move only the denominator.
fn division_steps(format: Format) -> (i32, i32) {
    if format == Format::F64 { (128, 768) } else { (64, 96) }
}

/// Moves an operand of a division so that no step of the iteration meets a denormal. The flag says that the quotient
/// has moved too. The manuals scale a huge denominator up when the quotient is tiny; only down gives the quotient.
fn division_scale(value: f64, denominator: f64, numerator: f64, context: &mut Context) -> f64 {
    let format = context.format;
    let (step, far_apart) = division_steps(format);
    let tiny = |x: f64| x.abs() < format.smallest_normal();
    context.flag = false;
    if numerator == 0.0 || denominator == 0.0 {
        return INVALID;
    }
    let numerator_exponent = format.exponent_field(numerator);
    let (numerator_step, denominator_step) = if numerator_exponent - format.exponent_field(denominator) >= far_apart {
        (0, step)
    } else if tiny(denominator) {
        (step, step)
    } else {
        match (tiny(1.0 / denominator), tiny(numerator / denominator)) {
            (true, true) => (0, -step),
            (true, false) => (-step, -step),
            (false, true) => (step, 0),
            _ if numerator_exponent <= i32::from(format.mantissa_bits) + 1 => (step, step),
            _ => (0, 0),
        }
    };
    context.flag = numerator_step != denominator_step;
    value * power_of_two(if value == denominator { denominator_step } else { numerator_step })
}

/// The last step of a division. The flag undoes `v_div_scale`'s move, whose direction the quotient `c` shows.
fn division_fma(a: f64, b: f64, c: f64, context: &Context) -> f64 {
    let result = fma(a, b, c, context);
    if !context.flag || !result.is_finite() {
        return result;
    }
    let step = division_steps(context.format).0 * if c.abs() >= 2.0 { 1 } else { -1 };
    if context.format == Format::F64 { scaled_fma([a, b, c], step, context.round) } else { result * power_of_two(step) }
}

fn division_fixup(quotient: f64, denominator: f64, numerator: f64, format: Format) -> f64 {
    if numerator.is_nan() || denominator.is_nan() {
        return if numerator.is_nan() { numerator } else { denominator };
    }
    if (numerator == 0.0 && denominator == 0.0) || (numerator.is_infinite() && denominator.is_infinite()) {
        return INVALID;
    }
    let underflow = -i32::from(format.bias) - i32::from(format.mantissa_bits);
    let vanishes = format.exponent_field(numerator) - format.exponent_field(denominator) < underflow;
    let magnitude = if denominator == 0.0 || numerator.is_infinite() {
        f64::INFINITY
    } else if denominator.is_infinite() || numerator == 0.0 || vanishes {
        0.0
    } else if quotient.is_finite() {
        quotient.abs()
    } else {
        f64::INFINITY
    };
    if numerator.is_sign_negative() == denominator.is_sign_negative() { magnitude } else { -magnitude }
}

/// One 53-bit segment of 2/π, for reducing the argument `value`.
pub fn trig_preop(value: f64, segment: u32, context: &Context) -> f64 {
    let exponent = Format::F64.exponent_field(value);
    let shift = (segment & 31) as i32 * 53 + (exponent - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let bits = (word(shift / 64) << 64 | word(shift / 64 + 1)) << (shift % 64) >> (128 - 53);
    ldexp(bits as f64, -53 - shift + if exponent >= 1968 { 128 } else { 0 }, context)
}

/// A direction's cube face, its two coordinates there, and twice its major axis.
fn cube(x: f64, y: f64, z: f64) -> [f64; 4] {
    let (face, major, s, t) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (4.0, z, if z < 0.0 { -x } else { x }, -y)
    } else if y.abs() >= x.abs() {
        (2.0, y, x, if y < 0.0 { -z } else { z })
    } else {
        (0.0, x, if x < 0.0 { z } else { -z }, -y)
    };
    [face + f64::from(major < 0.0), s, t, major * 2.0]
}
