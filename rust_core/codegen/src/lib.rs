//! From legal IR to machine code.

pub mod finalize;
pub mod mir;
