//! The payload of rules that turn IR into IR, and the walk that applies them.

use amdgpu_ir::{Builder, Context, Error, Flags, Function, Op, Result, Type, Value, ValueList};
use serde::Deserialize;
use smallvec::SmallVec;

use crate::{Expr, Facts, Match, NodeIndex, Outline, RuleSet, TypeName};

/// How often the instructions that replace one instruction may be rewritten in turn.
const MAX_REWRITES_OF_ONE: u32 = 10_000;

/// Counts the pattern's nodes first, then the steps.
type Slot = u16;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum TypeSource {
    Named(TypeName),
    Like(Slot),
    /// The result of comparing this value.
    Condition(Slot),
}

#[derive(Clone, Debug, Deserialize)]
struct Step {
    op: Op,
    #[serde(rename = "type")]
    ty: TypeSource,
    #[serde(default)]
    args: Box<[Slot]>,
    #[serde(default)]
    imm: Option<Expr>,
    #[serde(default)]
    flags: u16,
    /// A matched instruction whose flags are added.
    #[serde(default)]
    flags_of: Option<NodeIndex>,
}

/// New values, each after its operands, and the one that stands for the root.
#[derive(Clone, Debug, Deserialize)]
pub struct Replacement {
    steps: Box<[Step]>,
    /// None if the root has no result. The root itself means that it stays, whatever later rules say.
    result: Option<Slot>,
    /// The rule refuses what it matches, with this message.
    #[serde(default)]
    refusal: Option<Box<str>>,
}

impl Match<'_, Replacement> {
    /// Builds the replacement in front of the root, and puts it in the root's place.
    pub fn apply(&self, function: &mut Function, context: &mut Context, facts: &mut dyn Facts) -> Result<()> {
        let root = self.value(0);
        if let Some(message) = &self.payload.refusal {
            return Err(Error::new(function[root].loc, &**message));
        }
        let mut slots: SmallVec<[Value; 48]> = self.values[..self.node_count()].into();
        let mut builder = Builder::before(function, context, root);
        for step in &self.payload.steps {
            let value = step.build(&mut builder, &slots, facts);
            slots.push(value);
        }
        match self.payload.result {
            Some(result) => function.replace(root, slots[usize::from(result)]),
            None => function.erase(root),
        }
        Ok(())
    }
}

impl Step {
    fn build(&self, builder: &mut Builder, slots: &[Value], facts: &mut dyn Facts) -> Value {
        let at = |slot: Slot| slots[usize::from(slot)];
        let ty = match &self.ty {
            TypeSource::Named(name) => name.intern(&mut builder.context.types),
            &TypeSource::Like(slot) => builder.ty(at(slot)),
            &TypeSource::Condition(slot) => builder.context.types.shaped_like(builder.function[at(slot)].ty, Type::I1),
        };
        let imm = self.imm.as_ref().map_or(0, |imm| imm.evaluate(slots, builder.function, builder.context, facts));
        match self.op {
            Op::Undef => builder.function.undef(ty),
            Op::Const => constant(builder, ty, imm),
            op => {
                let inherited = self.flags_of.map_or(Flags::empty(), |node| builder.function[at(node.into())].flags);
                let args = match *self.args {
                    [a] => ValueList::from_buf_and_len([at(a); 4], 1),
                    [a, b] => ValueList::from_buf_and_len([at(a), at(b), at(b), at(b)], 2),
                    _ => self.args.iter().map(|&slot| at(slot)).collect(),
                };
                builder.value(op, ty, &args, imm as u64, Flags::from_bits_retain(self.flags) | inherited)
            }
        }
    }
}

/// An integer of any width, or the bits of another type of at most 64.
fn constant(builder: &mut Builder, ty: Type, value: i128) -> Value {
    let bits = builder.context.types.bits(ty);
    if bits <= 64 || value == 0 {
        return builder.int(ty, value as i64);
    }
    let words: ValueList = (0..bits.div_ceil(64))
        .map(|word| {
            let unused = (64 * (word + 1)).saturating_sub(bits);
            builder.function.constant(Type::I64, (value >> (64 * word).min(127)) as u64 & u64::MAX >> unused)
        })
        .collect();
    builder.function.constant_aggregate(&builder.context.types, ty, &words)
}

/// Applies the rules to every instruction, operands first, and to what they build. Returns whether any matched.
/// Instructions that a match leaves unused stay behind.
pub fn rewrite(
    rules: &RuleSet<Replacement>,
    function: &mut Function,
    context: &mut Context,
    facts: &mut dyn Facts,
) -> Result<bool> {
    let mut has_changed = false;
    for block in function.reverse_postorder() {
        let mut cursor = function.first(block);
        let (mut resume_at, mut rewrites) = (cursor, 0);
        while let Some(value) = cursor {
            cursor = function.next(value);
            if Some(value) == resume_at {
                (resume_at, rewrites) = (cursor, 0);
            }
            if !rules.may_match(Outline::new(&function[value], function.short_arg_data(value))) {
                continue;
            }
            let found = rules.find(function, context, value, facts);
            let Some(found) = found.filter(|found| found.payload.result != Some(0)) else { continue };
            rewrites += 1;
            if rewrites > MAX_REWRITES_OF_ONE {
                let message = format!("rules keep rewriting '{}' without end", function[value].op.name());
                return Err(Error::new(function[value].loc, message));
            }
            let previous = function.previous(value);
            found.apply(function, context, facts)?;
            cursor = previous.map_or(function.first(block), |previous| function.next(previous));
            has_changed = true;
        }
    }
    Ok(has_changed)
}
