//! Frozen instruction tables: encode, decode, print and parse one instruction.
//!
//! An [`Isa`] describes one processor at one wave size. It is made from what
//! `amdgpu_cc.targets.instructions.describe` returns, and knows no processor by name.

mod codec;
mod constant;
mod inst;
mod modifiers;
mod table;

pub use codec::*;
pub use constant::is_inline_constant;
pub use inst::*;
pub use modifiers::*;
pub use table::*;
