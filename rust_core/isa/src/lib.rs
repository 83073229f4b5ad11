//! Frozen instruction tables: encode, decode, print and parse one instruction.
//!
//! An [`Isa`] describes one processor at one wave size. It is made from what
//! `amdgpu_cc.targets.instructions.describe` returns, and knows no processor by name.

mod constant;
mod decode;
mod description;
mod dual;
mod encode;
mod inst;
mod layout;
mod modifiers;
mod parse;
mod plan;
mod print;
mod shorten;
mod table;

pub use constant::is_inline_constant;
pub use encode::Words;
pub use inst::*;
pub use modifiers::*;
pub use table::*;

/// Says what is wrong, and with which instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct IsaError(pub String);
