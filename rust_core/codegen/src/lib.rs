//! From legal IR to machine code.

pub mod finalize;
pub mod mir;
pub mod private_objects;
