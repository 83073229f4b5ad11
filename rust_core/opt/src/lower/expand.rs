//! Runs the rule sets that expand operations which the processor lacks.

use amdgpu_ir::{Context, EntityRef, Function, KnownBits, Result, Value};
use amdgpu_rewrite::{Facts, rewrite};

use super::LoweringTarget;

struct ExpansionFacts {
    known: KnownBits,
    /// As they were at the start, counted when first asked for.
    use_counts: Vec<u32>,
    flushes_denormals: bool,
}

/// Whether a function's attributes let `float` denormals become zero.
pub(super) fn flushes_denormals(function: &Function) -> bool {
    let mode = function.attributes.get("denormal-fp-math-f32").or_else(|| function.attributes.get("denormal-fp-math"));
    mode.is_some_and(|mode| mode.contains("preserve-sign") || mode.contains("positive-zero"))
}

impl ExpansionFacts {
    fn new(function: &Function) -> ExpansionFacts {
        ExpansionFacts {
            known: KnownBits::new(),
            use_counts: Vec::new(),
            flushes_denormals: flushes_denormals(function),
        }
    }
}

impl Facts for ExpansionFacts {
    fn known_zeros(&mut self, function: &Function, context: &Context, value: Value) -> u64 {
        !self.known.of(function, context, value).possible()
    }

    fn sign_bits(&mut self, function: &Function, context: &Context, value: Value) -> u32 {
        self.known.of(function, context, value).sign_bits()
    }

    fn named(&mut self, function: &Function, context: &Context, name: &str, value: Value) -> i64 {
        match name {
            "flushes_denormals" => self.flushes_denormals.into(),
            "element_bits" => context.types.bits(context.types.scalar(function[value].ty)).into(),
            "uses" => {
                if self.use_counts.is_empty() {
                    self.use_counts = function.use_counts();
                }
                self.use_counts.get(value.index()).copied().unwrap_or(0).into()
            }
            // `names:TEXT` asks whether a metadata operand is that string.
            _ => name
                .strip_prefix("names:")
                .is_some_and(|wanted| {
                    let text = function.as_constant(value).and_then(|index| context.strings.get(index as usize));
                    text.is_some_and(|text| text == wanted)
                })
                .into(),
        }
    }
}

pub fn expand_before_types(function: &mut Function, context: &mut Context, target: &LoweringTarget) -> Result<()> {
    rewrite(&target.early_rules, function, context, &mut ExpansionFacts::new(function)).map(drop)
}

pub fn expand_operations(function: &mut Function, context: &mut Context, target: &LoweringTarget) -> Result<()> {
    rewrite(&target.rules, function, context, &mut ExpansionFacts::new(function)).map(drop)
}
