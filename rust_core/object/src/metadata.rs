//! The note that tells the runtime about each kernel and its arguments.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// One of the words that the ABI defines, such as `global_buffer`.
type Keyword = Cow<'static, str>;

/// The whole note.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<KernelMetadata>,
    #[serde(rename = "amdhsa.printf", skip_serializing_if = "Vec::is_empty")]
    pub printf: Vec<String>,
    /// Such as `amdgcn-amd-amdhsa--gfx90a:xnack+`.
    #[serde(rename = "amdhsa.target")]
    pub target: String,
    #[serde(rename = "amdhsa.version")]
    pub version: [u32; 2],
}

/// What the runtime needs to launch one kernel.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelMetadata {
    #[serde(rename = ".agpr_count", skip_serializing_if = "Option::is_none")]
    pub agpr_count: Option<u32>,
    #[serde(rename = ".args", skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<Argument>,
    #[serde(rename = ".cluster_dims", skip_serializing_if = "Option::is_none")]
    pub cluster_dims: Option<[u32; 3]>,
    #[serde(rename = ".group_segment_fixed_size")]
    pub group_segment_fixed_size: u32,
    #[serde(rename = ".kernarg_segment_align")]
    pub kernarg_segment_align: u32,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_segment_size: u32,
    /// `init` or `fini` for constructors and destructors.
    #[serde(rename = ".kind", skip_serializing_if = "Option::is_none")]
    pub kind: Option<Keyword>,
    #[serde(rename = ".language", skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    #[serde(rename = ".language_version", skip_serializing_if = "Option::is_none")]
    pub language_version: Option<[u32; 2]>,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_flat_workgroup_size: u32,
    #[serde(rename = ".name")]
    pub name: String,
    #[serde(rename = ".private_segment_fixed_size")]
    pub private_segment_fixed_size: u32,
    #[serde(rename = ".reqd_workgroup_size", skip_serializing_if = "Option::is_none")]
    pub reqd_workgroup_size: Option<[u32; 3]>,
    #[serde(rename = ".sgpr_count")]
    pub sgpr_count: u32,
    #[serde(rename = ".sgpr_spill_count")]
    pub sgpr_spill_count: u32,
    /// The descriptor's symbol.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".uniform_work_group_size", skip_serializing_if = "Option::is_none")]
    pub uniform_work_group_size: Option<u32>,
    #[serde(rename = ".uses_dynamic_stack")]
    pub uses_dynamic_stack: bool,
    #[serde(rename = ".vgpr_count")]
    pub vgpr_count: u32,
    #[serde(rename = ".vgpr_spill_count")]
    pub vgpr_spill_count: u32,
    #[serde(rename = ".wavefront_size")]
    pub wavefront_size: u32,
    #[serde(rename = ".workgroup_processor_mode", skip_serializing_if = "Option::is_none")]
    pub workgroup_processor_mode: Option<u32>,
}

/// An explicit or hidden argument.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Argument {
    #[serde(rename = ".access", skip_serializing_if = "Option::is_none")]
    pub access: Option<Keyword>,
    /// `read_only` or `write_only`.
    #[serde(rename = ".actual_access", skip_serializing_if = "Option::is_none")]
    pub actual_access: Option<Keyword>,
    /// `global`, `constant`, `local`, `private` or `generic`, for a pointer.
    #[serde(rename = ".address_space", skip_serializing_if = "Option::is_none")]
    pub address_space: Option<Keyword>,
    #[serde(rename = ".is_const", skip_serializing_if = "Option::is_none")]
    pub is_const: Option<bool>,
    #[serde(rename = ".is_restrict", skip_serializing_if = "Option::is_none")]
    pub is_restrict: Option<bool>,
    #[serde(rename = ".is_volatile", skip_serializing_if = "Option::is_none")]
    pub is_volatile: Option<bool>,
    #[serde(rename = ".name", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".pointee_align", skip_serializing_if = "Option::is_none")]
    pub pointee_align: Option<u32>,
    #[serde(rename = ".size")]
    pub size: u32,
    #[serde(rename = ".type_name", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    /// `by_value`, `global_buffer`, `dynamic_shared_pointer`, `hidden_block_count_x` and so on.
    #[serde(rename = ".value_kind")]
    pub value_kind: Keyword,
}

impl Argument {
    pub fn new(value_kind: &'static str, offset: u32, size: u32) -> Self {
        Self { value_kind: value_kind.into(), offset, size, ..Self::default() }
    }

    pub fn is_hidden(&self) -> bool {
        self.value_kind.starts_with("hidden_")
    }
}
