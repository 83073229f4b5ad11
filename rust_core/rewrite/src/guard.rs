//! The conditions of a rule. The commonest have a form that needs no walk over an expression.

use amdgpu_ir::{Context, Function, Value};
use smallvec::SmallVec;

use crate::expr::{BinaryOp, Query};
use crate::{Expr, Facts, NodeIndex};

pub(crate) type Guards = SmallVec<[Guard; 1]>;

#[derive(Clone, Debug)]
pub(crate) enum Guard {
    HasOneUse(NodeIndex),
    IsUniform(NodeIndex),
    Same(NodeIndex, NodeIndex),
    /// What a query gives is in this range, which has no end if that is `i64::MAX`.
    Within(Query, NodeIndex, i64, i64),
    Other(Expr),
}

impl From<Expr> for Guard {
    fn from(expr: Expr) -> Guard {
        match expr {
            Expr::Query(Query::HasOneUse, node) => Guard::HasOneUse(node),
            Expr::Query(Query::IsUniform, node) => Guard::IsUniform(node),
            Expr::Binary(op, ref operands) => comparison(op, operands).unwrap_or(Guard::Other(expr)),
            _ => Guard::Other(expr),
        }
    }
}

fn comparison(op: BinaryOp, operands: &(Expr, Expr)) -> Option<Guard> {
    let (query, node, least, most) = match (op, operands) {
        (BinaryOp::Eq, &(Expr::Query(query, node), Expr::Int(only))) => (query, node, only, only),
        (BinaryOp::Le, &(Expr::Query(query, node), Expr::Int(most))) => (query, node, i64::MIN, most),
        (BinaryOp::Le, &(Expr::Int(least), Expr::Query(query, node))) => (query, node, least, i64::MAX),
        (BinaryOp::Lt, &(Expr::Query(query, node), Expr::Int(end))) => (query, node, i64::MIN, end.checked_sub(1)?),
        _ => return None,
    };
    let is_unbounded = matches!(operands.0, Expr::Int(_));
    (is_unbounded || most < i64::MAX).then_some(Guard::Within(query, node, least, most))
}

impl Guard {
    /// Adds each of the conditions that `expr` joins.
    pub fn add(expr: Expr, guards: &mut Guards) {
        match (expr, guards.last_mut()) {
            (Expr::Binary(BinaryOp::Both, both), _) => {
                [both.0, both.1].into_iter().for_each(|it| Guard::add(it, guards))
            }
            (expr, last) => match (Guard::from(expr), last) {
                (Guard::Within(query, node, least, most), Some(Guard::Within(asked, of, low, high)))
                    if (query, node) == (*asked, *of) =>
                {
                    (*low, *high) = (least.max(*low), most.min(*high));
                }
                (guard, _) => guards.push(guard),
            },
        }
    }

    /// Cheaper ones are tested first.
    pub fn cost(&self) -> u8 {
        match self {
            Guard::Same(..) => 0,
            Guard::HasOneUse(_) | Guard::IsUniform(_) => 1,
            Guard::Within(Query::KnownZeros | Query::Maximum | Query::SignBits, ..) => 3,
            Guard::Within(..) | Guard::Other(Expr::Named(..)) => 2,
            Guard::Other(_) => 3,
        }
    }

    #[inline]
    pub fn holds(&self, values: &[Value], function: &Function, context: &Context, facts: &mut dyn Facts) -> bool {
        match self {
            &Guard::HasOneUse(node) => facts.has_one_use(values[usize::from(node)]),
            &Guard::IsUniform(node) => facts.is_uniform(values[usize::from(node)]),
            &Guard::Same(a, b) => values[usize::from(a)] == values[usize::from(b)],
            &Guard::Within(query, node, least, most) => {
                let value = values[usize::from(node)];
                let answer = match query {
                    Query::Imm => function[value].imm.into(),
                    _ => query.answer(value, function, context, facts),
                };
                (i128::from(least) <= answer) & ((answer <= most.into()) | (most == i64::MAX))
            }
            Guard::Other(expr) => expr.evaluate(values, function, context, facts) != 0,
        }
    }
}
