//! The conditions of a rule. The commonest have a form that needs no walk over an expression.

use amdgpu_ir::{Context, Function, Value};
use serde::Deserialize;

use crate::expr::{BinaryOp, Query};
use crate::{Expr, Facts, NodeIndex};

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Expr")]
pub(crate) enum Guard {
    HasOneUse(NodeIndex),
    IsUniform(NodeIndex),
    Same(NodeIndex, NodeIndex),
    /// What a query gives is in this range.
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
        (BinaryOp::Lt, &(Expr::Query(query, node), Expr::Int(end))) => (query, node, i64::MIN, end.checked_sub(1)?),
        _ => return None,
    };
    Some(Guard::Within(query, node, least, most))
}

impl Guard {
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
            &Guard::Within(query, node, least, most) => (least.into()..=most.into()).contains(&query.answer(
                values[usize::from(node)],
                function,
                context,
                facts,
            )),
            Guard::Other(expr) => expr.evaluate(values, function, context, facts) != 0,
        }
    }
}
