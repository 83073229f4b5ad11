//! What lowering decides about a kernel, for its descriptor and metadata.

#[derive(Clone, Debug, Default)]
pub struct KernelLayout {
    /// The hidden ones too.
    pub arguments: Vec<KernelArgument>,
    pub kernarg_bytes: u32,
    pub kernarg_align: u32,
    /// The kernel's parameters are these first dwords of its arguments, in order and with no gaps.
    pub preloaded_dwords: u32,
    /// With the padding in front of dynamic LDS.
    pub lds_bytes: u32,
}

/// The words are those of the code object's metadata.
#[derive(Clone, Debug, Default)]
pub struct KernelArgument {
    pub name: Option<String>,
    pub offset: u32,
    pub size: u32,
    pub value_kind: &'static str,
    pub address_space: Option<&'static str>,
    pub actual_access: Option<&'static str>,
    pub pointee_align: Option<u32>,
}
