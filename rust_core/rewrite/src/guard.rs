//! The conditions of a rule. The commonest have a form that needs no walk over an expression.

use amdgpu_ir::{Context, Function, Value};
use serde::Deserialize;

use crate::expr::Query;
use crate::{Expr, Facts, NodeIndex};

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Expr")]
pub(crate) enum Guard {
    HasOneUse(NodeIndex),
    IsUniform(NodeIndex),
    Other(Expr),
}

impl From<Expr> for Guard {
    fn from(expr: Expr) -> Guard {
        match expr {
            Expr::Query(Query::HasOneUse, node) => Guard::HasOneUse(node),
            Expr::Query(Query::IsUniform, node) => Guard::IsUniform(node),
            _ => Guard::Other(expr),
        }
    }
}

impl Guard {
    pub fn is_cheap(&self) -> bool {
        !matches!(self, Guard::Other(_))
    }

    #[inline]
    pub fn holds(&self, values: &[Value], function: &Function, context: &Context, facts: &mut dyn Facts) -> bool {
        match self {
            &Guard::HasOneUse(node) => facts.has_one_use(values[usize::from(node)]),
            &Guard::IsUniform(node) => facts.is_uniform(values[usize::from(node)]),
            Guard::Other(expr) => expr.evaluate(values, function, context, facts) != 0,
        }
    }
}
