//! Code objects: ELF, kernel descriptors and metadata.
//!
//! [`CodeObject`] is the loader's view of anyone's linked code object. [`Image`] holds sections, symbols and
//! relocations, and writes them either linked or relocatable.

mod descriptor;
mod image;
mod link;
mod metadata;
mod note;
mod read;
mod relocatable;
mod writer;

pub use descriptor::{FloatMode, KernelDescriptor, UserSgprs};
pub use image::{Binding, Image, Relocation, Section, SectionKind, Symbol, Visibility};
pub use metadata::{Argument, KernelMetadata, Metadata};
pub use read::{CodeObject, DynamicRelocation, LoadedKernel, LoadedSymbol, Segment};

/// Why a code object could not be read or written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ObjectError(pub String);

pub const R_AMDGPU_ABS64: u32 = 3;
pub const R_AMDGPU_REL64: u32 = 5;
pub const R_AMDGPU_ABS32: u32 = 6;
pub const R_AMDGPU_REL32_LO: u32 = 10;
pub const R_AMDGPU_REL32_HI: u32 = 11;
pub const R_AMDGPU_RELATIVE64: u32 = 13;

const ELFOSABI_AMDGPU_HSA: u8 = 64;
const NT_AMDGPU_METADATA: u32 = 32;
const NOTE_OWNER: &[u8] = b"AMDGPU";
/// The ABI version in the ELF header counts from code object version 2.
const FIRST_CODE_OBJECT_VERSION: u8 = 2;
