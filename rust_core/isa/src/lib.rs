//! Frozen instruction tables: encode, decode, print and parse one instruction.
