//! Everything after register allocation: from a [`Program`] to a code object.

mod program;

pub use program::*;
