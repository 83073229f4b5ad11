//! Tries one pattern on one value.

use amdgpu_ir::{Context, FloatPredicate, Function, IntPredicate, Op, Value};

use crate::guard::Guard;
use crate::pattern::{Branch, MAX_NODES, Surface};
use crate::{Facts, TypeSet};

pub(crate) struct Search<'a> {
    pub function: &'a Function,
    pub context: &'a Context,
    pub facts: &'a mut dyn Facts,
    /// For each node.
    pub types: &'a [TypeSet],
    pub guards: &'a [Guard],
    pub values: &'a mut [Value; MAX_NODES],
}

impl Search<'_> {
    /// It calls itself only where both orders of a node's operands are possible.
    pub fn visit(&mut self, mut branches: &[Branch]) -> bool {
        while let [branch, rest @ ..] = branches {
            let value = self.values[usize::from(branch.node)];
            let (straight, crossed) = self.orders(branch, value);
            let mut order = usize::from(!straight);
            while !((straight | crossed) && self.bind(branch, value, order)) {
                if !crossed || order == 1 {
                    return false;
                }
                order = 1;
            }
            if crossed && order == 0 {
                if self.visit(rest) {
                    return true;
                }
                if !self.bind(branch, value, 1) {
                    return false;
                }
            }
            branches = rest;
        }
        let Search { values, function, context, facts, .. } = self;
        self.guards.iter().all(|guard| guard.holds(&values[..], function, context, *facts))
    }

    /// Whether a value suits a node with its operands as they are, and with the first two exchanged.
    #[inline]
    fn orders(&mut self, branch: &Branch, value: Value) -> (bool, bool) {
        let data = &self.function[value];
        if (branch.flags & !data.flags.bits() != 0)
            | branch.arity.is_some_and(|arity| usize::from(arity) != self.function.arg_count(value))
            || branch.is_inner && !self.facts.may_look_into(value)
        {
            return (false, false);
        }
        let Some(imm) = branch.imm else { return (true, branch.commutes) };
        let (straight, crossed) = match data.op {
            Op::Const => match self.context.types.bits(data.ty) {
                bits @ 1..=64 => (imm << (64 - bits) == data.imm << (64 - bits), false),
                _ => (imm == data.imm && imm as i64 >= 0, false),
            },
            Op::ICmp => (imm == data.imm, imm == IntPredicate::from_imm(data.imm).swapped() as u64),
            Op::FCmp => (imm == data.imm, imm == FloatPredicate::from_imm(data.imm).swapped() as u64),
            _ => (imm == data.imm, imm == data.imm),
        };
        (straight, crossed & branch.commutes)
    }

    /// Gives the operands to their nodes, and says whether their surfaces match. `order` is 1 to exchange two.
    fn bind(&mut self, branch: &Branch, value: Value, order: usize) -> bool {
        let mut fits = true;
        for (index, &Surface { doubted_types, op, node }) in branch.operands[..branch.count.into()].iter().enumerate() {
            let arg = self.function.arg(value, usize::from(branch.first) + (index ^ order & usize::from(index < 2)));
            let data = &self.function[arg];
            self.values[usize::from(node)] = arg;
            fits &= op.is_none() | (op == Some(data.op));
            if doubted_types >> data.ty.0.min(31) & 1 != 0 {
                fits &= !data.ty.is_common() && self.types[usize::from(node)].contains(&self.context.types, data.ty);
            }
        }
        fits
    }
}
