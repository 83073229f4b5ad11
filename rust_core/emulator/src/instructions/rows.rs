//! The commonest vector instructions again, over whole registers, in loops that the host runs as SIMD.
//!
//! They give what [`Lanewise`] gives, some ten times sooner.

use super::operand::{Place, Source, Value};
use super::vector::Lanewise;
use crate::wave::{MAX_LANES, Row, Wave};

const MAX_INPUTS: usize = 5;
const ZEROS: Row = [0; MAX_LANES];

/// Unsafe only in needing the features that [`host_has_simd`] looks for.
type Kernel = unsafe fn(&[&Row; MAX_INPUTS], &mut Row);

fn host_has_simd() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

/// A kernel for each dword of the result, then one for the lane's flag. The names stand for the sources' dwords.
macro_rules! kernels {
    ($names:tt => $($body:expr),+) => { &[$(kernels!(@one $names $body)),+] as &[Kernel] };
    (@one [$($name:ident),+] $body:expr) => {{
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
        #[allow(unused_variables)]
        fn kernel([$($name,)+ ..]: &[&Row; MAX_INPUTS], out: &mut Row) {
            for lane in 0..MAX_LANES {
                $(let $name = $name[lane];)+
                out[lane] = $body;
            }
        }
        kernel as Kernel
    }};
}

#[inline(always)]
fn float(bits: u32) -> f32 {
    f32::from_bits(bits)
}

#[inline(always)]
fn wide(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

#[inline(always)]
fn high(value: u64) -> u32 {
    (value >> 32) as u32
}

#[inline(always)]
fn product24(a: u32, b: u32) -> u32 {
    (a & 0xff_ffff).wrapping_mul(b & 0xff_ffff)
}

fn kernels_of(name: &str) -> Option<&'static [Kernel]> {
    Some(match name {
        "mov_b32" | "accvgpr_read_b32" | "accvgpr_write_b32" | "accvgpr_mov_b32" => kernels!([a] => a),
        "mov_b64" => kernels!([a, b] => a, b),
        "cndmask_b32" => kernels!([a, b, flag] => if flag != 0 { b } else { a }),
        "add_nc_u32" => kernels!([a, b] => a.wrapping_add(b)),
        "sub_nc_u32" => kernels!([a, b] => a.wrapping_sub(b)),
        "subrev_nc_u32" => kernels!([a, b] => b.wrapping_sub(a)),
        "add_co_u32" => kernels!([a, b] => a.wrapping_add(b), (a > !b).into()),
        "add_co_ci_u32" => {
            kernels!([a, b, flag] => a.wrapping_add(b).wrapping_add(flag), ((a > !b) | (a == !b) & (flag != 0)).into())
        }
        "add3_u32" => kernels!([a, b, c] => a.wrapping_add(b).wrapping_add(c)),
        "and_b32" => kernels!([a, b] => a & b),
        "or_b32" => kernels!([a, b] => a | b),
        "xor_b32" => kernels!([a, b] => a ^ b),
        "or3_b32" => kernels!([a, b, c] => a | b | c),
        "xor3_b32" => kernels!([a, b, c] => a ^ b ^ c),
        "and_or_b32" => kernels!([a, b, c] => a & b | c),
        "xad_u32" => kernels!([a, b, c] => (a ^ b).wrapping_add(c)),
        "lshlrev_b32" => kernels!([a, b] => b << (a & 31)),
        "lshrrev_b32" => kernels!([a, b] => b >> (a & 31)),
        "ashrrev_i32" => kernels!([a, b] => (b as i32 >> (a & 31)) as u32),
        "lshl_or_b32" => kernels!([a, b, c] => a << (b & 31) | c),
        "lshl_add_u32" => kernels!([a, b, c] => (a << (b & 31)).wrapping_add(c)),
        "add_lshl_u32" => kernels!([a, b, c] => a.wrapping_add(b) << (c & 31)),
        "alignbit_b32" => kernels!([a, b, c] => (wide(b, a) >> (c & 31)) as u32),
        "bfe_u32" => kernels!([a, b, c] => a >> (b & 31) & !(u32::MAX << (c & 31))),
        "mul_lo_u32" => kernels!([a, b] => a.wrapping_mul(b)),
        "mul_hi_u32" => kernels!([a, b] => high(u64::from(a).wrapping_mul(b.into()))),
        "mul_u32_u24" => kernels!([a, b] => product24(a, b)),
        "mad_u32_u24" => kernels!([a, b, c] => product24(a, b).wrapping_add(c)),
        "mad_u64_u32" => kernels!([a, b, c, d] =>
            a.wrapping_mul(b).wrapping_add(c),
            high(u64::from(a).wrapping_mul(b.into()).wrapping_add(wide(c, d))),
            (u64::from(a).wrapping_mul(b.into()) > !wide(c, d)).into()),
        "lshlrev_b64" => kernels!([a, b, c] => (wide(b, c) << (a & 63)) as u32, high(wide(b, c) << (a & 63))),
        "lshl_add_u64" => kernels!([a, b, c, d, e] =>
            (a << (c & 7)).wrapping_add(d),
            high((wide(a, b) << (c & 7)).wrapping_add(wide(d, e)))),
        "cmp_eq_u32" | "cmpx_eq_u32" => kernels!([a, b] => (a == b).into()),
        "cmp_ne_u32" | "cmpx_ne_u32" => kernels!([a, b] => (a != b).into()),
        "cmp_lt_u32" | "cmpx_lt_u32" => kernels!([a, b] => (a < b).into()),
        "cmp_gt_u32" | "cmpx_gt_u32" => kernels!([a, b] => (a > b).into()),
        "cmp_lt_i32" | "cmpx_lt_i32" => kernels!([a, b] => ((a as i32) < b as i32).into()),
        "cmp_gt_i32" | "cmpx_gt_i32" => kernels!([a, b] => (a as i32 > b as i32).into()),
        "cmp_lt_f32" => kernels!([a, b] => (float(a) < float(b)).into()),
        "cmp_gt_f32" => kernels!([a, b] => (float(a) > float(b)).into()),
        "add_f32" => kernels!([a, b] => (float(a) + float(b)).to_bits()),
        "sub_f32" => kernels!([a, b] => (float(a) - float(b)).to_bits()),
        "mul_f32" => kernels!([a, b] => (float(a) * float(b)).to_bits()),
        "fma_f32" | "fmac_f32" | "fmaak_f32" | "fmamk_f32" => {
            kernels!([a, b, c] => float(a).mul_add(float(b), float(c)).to_bits())
        }
        _ => return None,
    })
}

enum Input {
    Register(u16),
    Constant(Box<Row>),
    /// The first dword of a value, with bits cleared and then flipped.
    Built(Value, u32, u32),
    /// A lane mask, as zeros and ones.
    Flags(Value),
}

struct Step {
    inputs: Vec<Input>,
    /// Each with its register; the flags have none.
    outputs: Vec<(Kernel, Option<u16>)>,
}

pub struct Rows {
    steps: Vec<Step>,
    flags_out: Vec<u16>,
    /// Right only in the default float mode.
    pub is_float: bool,
}

fn inputs_of(source: &Source) -> impl Iterator<Item = Input> {
    (0..source.bits.div_ceil(32)).map(move |dword| {
        let value = source.value.skip(dword as u8);
        let [clear, flip] = [source.clear, source.flip].map(|bits| (bits >> (32 * dword)) as u32);
        match value.place {
            Place::Vector(register) if clear | flip == 0 && value.dwords != 0 => Input::Register(register),
            Place::Constant(bits) => Input::Constant(Box::new([bits as u32 & !clear ^ flip; MAX_LANES])),
            _ => Input::Built(value, clear, flip),
        }
    })
}

impl Rows {
    pub fn new(name: &str, lanewise: &Lanewise) -> Option<Self> {
        let kernels = kernels_of(name).filter(|_| host_has_simd())?;
        let meaning = &lanewise.meaning;
        if lanewise.dpp.is_some() || meaning.clamp || meaning.omod != 0 {
            return None;
        }
        let mut steps = Vec::new();
        for part in &lanewise.parts {
            if part.inputs.iter().any(|input| input.source.bits < 24)
                || part.result.is_some_and(|result| result.bits < 32)
            {
                return None;
            }
            let mut inputs: Vec<_> = part.inputs.iter().flat_map(|input| inputs_of(&input.source)).collect();
            inputs.extend((!lanewise.flags_in.is_off()).then_some(Input::Flags(lanewise.flags_in)));
            let registers =
                part.result.iter().flat_map(|result| result.register..result.register + result.bits as u16 / 32);
            let places = registers.map(Some).chain((!lanewise.flags_out.is_empty()).then_some(None));
            steps.push(Step { inputs, outputs: kernels.iter().copied().zip(places).collect() });
        }
        Some(Self { steps, flags_out: lanewise.flags_out.clone(), is_float: meaning.sources[0].format().is_some() })
    }

    pub fn run(&self, wave: &mut Wave) {
        // SAFETY: `new` has seen that the host has the features. Without them, `fma` alone takes 200 ns a wave.
        #[allow(unused_unsafe)]
        unsafe {
            self.run_as_simd(wave)
        }
    }

    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
    fn run_as_simd(&self, wave: &mut Wave) {
        let mut spare = std::mem::take(&mut wave.spare_rows);
        let (built, results) = spare.split_at_mut(MAX_INPUTS);
        let mut next_result = results.iter_mut();
        for step in &self.steps {
            let mut rows = [&ZEROS; MAX_INPUTS];
            for ((input, row), built) in step.inputs.iter().zip(&mut rows).zip(built.iter_mut()) {
                *row = match input {
                    Input::Register(register) => wave.row(*register),
                    Input::Constant(row) => row,
                    Input::Built(value, clear, flip) => {
                        *built = value.row(wave, 0);
                        built.iter_mut().for_each(|bits| *bits = *bits & !clear ^ flip);
                        built
                    }
                    Input::Flags(value) => {
                        for (half, lanes) in built.as_chunks_mut::<32>().0.iter_mut().enumerate() {
                            let mask = value.dword(wave, half, 0);
                            (0..32).for_each(|lane| lanes[lane] = mask >> lane & 1);
                        }
                        built
                    }
                };
            }
            for (&(kernel, _), result) in step.outputs.iter().zip(&mut next_result) {
                // SAFETY: the kernel needs the features that this function has.
                unsafe { kernel(&rows, result) };
            }
        }
        let exec = wave.exec();
        for (&(_, register), result) in self.steps.iter().flat_map(|step| &step.outputs).zip(results.iter()) {
            let halves = result.as_chunks::<32>().0;
            match register {
                Some(register) if exec == wave.all_lanes() => *wave.row_mut(register) = *result,
                Some(register) => {
                    for (half, (old, new)) in
                        wave.row_mut(register).as_chunks_mut::<32>().0.iter_mut().zip(halves).enumerate()
                    {
                        let mask = (exec >> (32 * half)) as u32;
                        (0..32)
                            .for_each(|lane| old[lane] ^= (old[lane] ^ new[lane]) & (mask >> lane & 1).wrapping_neg());
                    }
                }
                None => {
                    let gather = |half: usize| (0..32).fold(0, |mask, lane| mask | halves[half][lane] << lane);
                    self.flags_out
                        .iter()
                        .for_each(|&register| wave.set_mask(register, wide(gather(0), gather(1)) & exec));
                }
            }
        }
        wave.spare_rows = spare;
    }
}
