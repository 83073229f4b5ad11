//! Integer expressions over a match: guards, and the constants of replacements.

use amdgpu_ir::{Context, Function, Value};
use serde::Deserialize;

use crate::{Facts, NodeIndex};

/// Arithmetic is on 128-bit signed integers, so that it agrees with Python's on anything made from 64 bits.
/// A condition is 0 or 1.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Expr {
    Int(i64),
    Unsigned(u64),
    Query(Query, NodeIndex),
    /// A fact that only one user of the matcher knows.
    Named(Box<str>, NodeIndex),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<(Expr, Expr)>),
    Choose(Box<(Expr, Expr, Expr)>),
}

/// Something about one matched value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Query {
    /// A constant's bits, or what an instruction holds beside its operands.
    Imm,
    Signed,
    Width,
    Flags,
    IsConstant,
    IsUniform,
    HasOneUse,
    KnownZeros,
    /// The greatest unsigned value that known bits allow.
    Maximum,
    SignBits,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UnaryOp {
    BitLength,
    BitCount,
    TrailingZeros,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    And,
    Or,
    Xor,
    Eq,
    Ne,
    Lt,
    Le,
    /// These two look at their second operand only if they must.
    Both,
    Either,
}

impl Expr {
    /// `values` is [`crate::Match::values`].
    #[inline]
    pub fn evaluate(&self, values: &[Value], function: &Function, context: &Context, facts: &mut dyn Facts) -> i128 {
        Scope { values, function, context, facts }.value_of(self)
    }
}

struct Scope<'a> {
    values: &'a [Value],
    function: &'a Function,
    context: &'a Context,
    facts: &'a mut dyn Facts,
}

impl Scope<'_> {
    /// Most expressions are leaves, which need no call.
    #[inline(always)]
    fn value_of(&mut self, expr: &Expr) -> i128 {
        match *expr {
            Expr::Int(value) => value.into(),
            Expr::Query(Query::Imm, node) => self.function[self.values[usize::from(node)]].imm.into(),
            _ => self.compute(expr),
        }
    }

    fn compute(&mut self, expr: &Expr) -> i128 {
        let Scope { values, function, context, .. } = *self;
        match expr {
            &Expr::Int(value) => value.into(),
            &Expr::Unsigned(value) => value.into(),
            &Expr::Query(query, node) => query.answer(values[usize::from(node)], function, context, self.facts),
            Expr::Named(name, node) => self.facts.named(function, context, name, values[usize::from(*node)]).into(),
            Expr::Unary(op, operand) => {
                let value = self.value_of(operand).unsigned_abs();
                match op {
                    UnaryOp::BitLength => 128 - value.leading_zeros(),
                    UnaryOp::BitCount => value.count_ones(),
                    UnaryOp::TrailingZeros => value.trailing_zeros(),
                }
                .into()
            }
            Expr::Binary(op, operands) => match (op, self.value_of(&operands.0)) {
                (BinaryOp::Both, 0) => 0,
                (BinaryOp::Either, left) if left != 0 => 1,
                (_, left) => op.apply(left, self.value_of(&operands.1)),
            },
            Expr::Choose(operands) => {
                let chosen = if self.value_of(&operands.0) != 0 { &operands.1 } else { &operands.2 };
                self.value_of(chosen)
            }
        }
    }
}

impl Query {
    pub(crate) fn answer(self, value: Value, function: &Function, context: &Context, facts: &mut dyn Facts) -> i128 {
        let data = &function[value];
        let width = context.types.bits(data.ty);
        match self {
            Query::Imm => data.imm.into(),
            Query::Signed => function.as_signed_constant(&context.types, value).map_or(data.imm.into(), i128::from),
            Query::Width => width.into(),
            Query::Flags => data.flags.bits().into(),
            Query::IsConstant => function.as_constant(value).is_some().into(),
            Query::IsUniform => facts.is_uniform(value).into(),
            Query::HasOneUse => facts.has_one_use(value).into(),
            Query::KnownZeros | Query::Maximum => {
                let all = u64::MAX >> (64 - width.clamp(1, 64));
                let zeros =
                    function.as_constant(value).map_or_else(|| facts.known_zeros(function, context, value), |c| !c);
                (all & if matches!(self, Query::Maximum) { !zeros } else { zeros }).into()
            }
            Query::SignBits => match function.as_signed_constant(&context.types, value) {
                Some(constant) => ((constant ^ constant >> 63).leading_zeros() + width - 64).into(),
                None => facts.sign_bits(function, context, value).into(),
            },
        }
    }
}

impl BinaryOp {
    /// Total: division by zero gives zero, and shift counts are clamped.
    fn apply(self, left: i128, right: i128) -> i128 {
        let count = right.clamp(0, 127) as u32;
        match self {
            BinaryOp::Add => left.wrapping_add(right),
            BinaryOp::Sub => left.wrapping_sub(right),
            BinaryOp::Mul => left.wrapping_mul(right),
            BinaryOp::Div => left.checked_div_euclid(right).unwrap_or(0),
            BinaryOp::Rem => left.checked_rem_euclid(right).unwrap_or(0),
            BinaryOp::Shl => left << count,
            BinaryOp::Shr => left >> count,
            BinaryOp::And => left & right,
            BinaryOp::Or => left | right,
            BinaryOp::Xor => left ^ right,
            BinaryOp::Eq => (left == right).into(),
            BinaryOp::Ne => (left != right).into(),
            BinaryOp::Lt => (left < right).into(),
            BinaryOp::Le => (left <= right).into(),
            BinaryOp::Both | BinaryOp::Either => (right != 0).into(),
        }
    }
}
