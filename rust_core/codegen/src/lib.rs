//! From legal IR to machine code.
