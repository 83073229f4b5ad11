//! The pattern matcher that all rule sets share.
//!
//! Python writes rules (`amdgpu_cc.rules`) and freezes them into plain data, which deserialises as a [`RuleSet`].
//! A rule's payload says what to do with a match: a [`Replacement`] for IR, machine instructions for selection,
//! or only a number for a trigger.

mod expr;
mod filter;
mod guard;
mod matcher;
mod pattern;
mod replacement;
mod search;
mod type_set;

pub use expr::Expr;
pub use matcher::{Facts, Match, NoFacts, Outline, RuleSet};
pub use pattern::{MAX_NODES, NodeIndex};
pub use replacement::{Replacement, rewrite};
pub use type_set::{TypeName, TypeSet};
