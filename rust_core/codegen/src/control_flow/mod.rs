//! Control flow under exec masks, by partial linearisation (Moll and Hack).
//!
//! Blocks keep one order. Uniform branches stay branches. The targets of a divergent branch are *deferred*: the wave
//! visits each in turn, through a guard that sets EXEC to the lanes that wait there. No block is duplicated or moved.

mod assemble;
mod irreducible;
mod plan;
mod prepare;

pub(crate) use assemble::{Body, MaskOpcodes, Test, assemble};
pub(crate) use plan::Plan;
pub(crate) use prepare::{Shape, prepare};
