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
            if !(straight | crossed) {
                return false;
            }
            if branch.count > 0 {
                let [a, b, c] = self.operands(branch, value);
                let exchanged = [b, a, if branch.count == 2 { a } else { c }];
                if !(straight && self.bind(branch, [a, b, c])) {
                    if !(crossed && self.bind(branch, exchanged)) {
                        return false;
                    }
                } else if crossed {
                    if self.visit(rest) {
                        return true;
                    }
                    if !self.bind(branch, exchanged) {
                        return false;
                    }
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

    /// Those that a branch takes, the last one repeated.
    #[inline]
    fn operands(&self, branch: &Branch, value: Value) -> [Value; 3] {
        let arg = |index: usize| usize::from(branch.first) + index.min(usize::from(branch.count) - 1);
        self.function.short_args(value).unwrap_or_else(|| std::array::from_fn(|it| self.function.arg(value, arg(it))))
    }

    /// Gives the operands to their nodes, and says whether their surfaces match.
    #[inline(never)]
    fn bind(&mut self, branch: &Branch, args: [Value; 3]) -> bool {
        let (mut fits, mut doubts) = (true, 0);
        for (&Surface { doubted_types, op, node }, arg) in branch.operands.iter().zip(args) {
            let data = &self.function[arg];
            self.values[usize::from(node)] = arg;
            fits &= op.is_none() | (op == Some(data.op));
            doubts |= doubted_types >> data.ty.0.min(31);
        }
        fits && (doubts & 1 == 0 || self.has_right_types(branch))
    }

    #[inline(never)]
    fn has_right_types(&self, branch: &Branch) -> bool {
        let mut nodes = branch.operands[..branch.count.into()].iter().map(|surface| usize::from(surface.node));
        nodes.all(|node| self.types[node].contains(&self.context.types, self.function[self.values[node]].ty))
    }
}
