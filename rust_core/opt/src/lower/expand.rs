//! Runs the rule sets that expand operations which the processor lacks.

use amdgpu_ir::{Context, Function, KnownBits, Op, Result, Value};
use amdgpu_rewrite::{Facts, Replacement, RuleSet, rewrite};

use super::LoweringTarget;

struct ExpansionFacts<'a> {
    known: &'a mut KnownBits,
    /// Found when first asked for.
    flushes_denormals: Option<bool>,
}

/// What a function's attributes say of `float` denormals in results, and in operands if that differs.
fn denormal_modes(function: &Function) -> impl Iterator<Item = &str> {
    let modes = function.attributes.get("denormal-fp-math-f32").or_else(|| function.attributes.get("denormal-fp-math"));
    modes.unwrap_or("ieee").split(',').map(str::trim)
}

/// Whether they may become zero in both.
pub(super) fn flushes_denormals(function: &Function) -> bool {
    denormal_modes(function).all(|mode| matches!(mode, "preserve-sign" | "positive-zero"))
}

/// Whether the hardware is sure to keep both. A kernel sets the mode, and other functions take their caller's.
fn keeps_denormals(function: &Function) -> bool {
    denormal_modes(function).all(|mode| mode == "ieee" || mode == "dynamic" && function.is_kernel())
}

impl Facts for ExpansionFacts<'_> {
    fn known_zeros(&mut self, function: &Function, context: &Context, value: Value) -> u64 {
        !self.known.of(function, context, value).possible()
    }

    fn sign_bits(&mut self, function: &Function, context: &Context, value: Value) -> u32 {
        self.known.of(function, context, value).sign_bits()
    }

    fn named(&mut self, function: &Function, context: &Context, name: &str, value: Value) -> i64 {
        match name {
            "flushes_denormals" => (*self.flushes_denormals.get_or_insert_with(|| flushes_denormals(function))).into(),
            "keeps_denormals" => keeps_denormals(function).into(),
            "element_bits" => context.types.bits(context.types.scalar(function[value].ty)).into(),
            "uses" => function.use_count(value).into(),
            // Unless the attribute rules clusters out, the launch decides.
            "in_clusters" => {
                (!matches!(function.attributes.get("amdgpu-cluster-dims"), Some("0,0,0" | "1,1,1"))).into()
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

fn expand(rules: &RuleSet<Replacement>, function: &mut Function, context: &mut Context) -> Result<()> {
    function.with_known_bits(|function, known| {
        rewrite(rules, function, context, &mut ExpansionFacts { known, flushes_denormals: None }).map(drop)
    })
}

pub fn expand_before_types(function: &mut Function, context: &mut Context, target: &LoweringTarget) -> Result<()> {
    let rules = &target.early_rules;
    [rules, &target.rules].into_iter().for_each(|rules| rules.prefetch_index(function));
    // Few functions have anything that these rules take, and they are spared the walk.
    let mut facts = ExpansionFacts { known: &mut KnownBits::new(), flushes_denormals: None };
    let mut is_taken = |inst: Value| rules.find(function, context, inst, &mut facts).is_some();
    let may_be_taken = |&op: &Op| op == Op::Intrinsic || rules.has_rules_for(op, 0);
    let mut ops = function.made_ops().into_iter().filter(may_be_taken);
    if ops.any(|op| function.values_with(op).any(&mut is_taken)) { expand(rules, function, context) } else { Ok(()) }
}

pub fn expand_operations(function: &mut Function, context: &mut Context, target: &LoweringTarget) -> Result<()> {
    expand(&target.rules, function, context)
}
