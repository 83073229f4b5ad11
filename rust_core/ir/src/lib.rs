//! LLVM IR: storage, parser, printer, verifier and analyses.
//!
//! Every constant, parameter and instruction of a function is a [`Value`] in one arena. There are no use lists:
//! [`Function::replace`] leaves a forwarding entry that reads of operands follow, each value has a count of
//! its uses, and passes that need users compute [`Users`] once.

mod alias;
mod attributes;
mod builder;
mod cfg;
mod diagnostics;
mod dominators;
mod fold;
mod function;
mod intrinsics;
mod kernel;
mod known_bits;
pub mod limits;
mod link;
mod loops;
mod memory;
mod module;
mod ops;
mod options;
mod order;
mod parse;
mod prefetch;
mod print;
mod sources;
mod types;
mod uniformity;
mod users;
mod verify;

pub use alias::{Effect, Location, Object};
pub use attributes::{Attributes, StringAttributes};
pub use builder::{Builder, Position};
pub use cranelift_entity::packed_option::PackedOption;
pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
pub use diagnostics::{Diagnostic, Error, Loc, Result, Severity};
pub use dominators::Dominators;
pub use fold::{compare_integers, evaluate_integer, low_mask, sign_extend, swap_constant_to_right};
pub use function::{Block, BlockData, ControlFlow, Function, Value, ValueData, ValueList};
pub use intrinsics::{Divergence, IntrinsicId, IntrinsicInfo, IntrinsicTable};
pub use kernel::{KernelArgument, KernelLayout};
pub use known_bits::{Induction, Known, KnownBits, LoopTest};
pub use loops::{Loop, LoopData, Loops};
pub use memory::{Access, AddressSpace, Ordering, RmwOp, Scope};
pub use module::*;
pub use ops::{Flags, FloatPredicate, IntPredicate, Op, OpKind};
pub use options::{OptionValue, Options};
pub use order::CompactOrder;
pub use parse::{DebugLines, SourceLine, check_triple, parse, undefined_function};
pub use prefetch::prefetch;
pub use print::{print_function, print_instruction, print_module};
pub use sources::{Place, Source, Sources};
pub use types::{Type, TypeData, Types};
pub use uniformity::Uniformity;
pub use users::Users;
pub use verify::{verify_function, verify_instruction, verify_module};
