//! The largest input that is read. Anything past one of these is refused with a message that names it.

/// Of all the texts of a module together.
pub const INPUT_BYTES: usize = 64 << 20;
/// Of types in types, and of constants in constants.
pub const NESTING: u32 = 64;
pub const INTEGER_BITS: u64 = 8192;
pub const VECTOR_ELEMENTS: u64 = 16384;
/// The parts of a type, with each named struct written out. An array's element counts once.
pub const TYPE_PARTS: u32 = 1 << 16;
/// The scalars in one value: a struct or an array that is loaded, stored or passed whole.
pub const VALUE_SCALARS: u64 = 1 << 16;
/// Of any type, and so of a variable or an `alloca`.
pub const TYPE_BYTES: u64 = 1 << 40;
/// The bytes of all initialisers, each up to its last that is not zero.
pub const INITIALIZER_BYTES: u64 = 128 << 20;
/// The values of a module once its constants, addresses and intrinsics are expanded.
pub const VALUES: usize = 4 << 20;
