//! What a function's attributes and layout say of its descriptor, its metadata and its registers.

use amdgpu_ir::{Attributes, Context, Function};

use crate::finalize::{Argument, FloatMode, Inputs, Kernel, KernelMetadata};
use crate::mir::Budget;

pub(super) fn float_mode(attributes: &Attributes) -> FloatMode {
    // "results,inputs", or one word for both.
    let denormals = |mode: Option<&str>| {
        let mode = mode.unwrap_or("ieee");
        let (results, inputs) = mode.split_once(',').unwrap_or((mode, mode));
        let keeps = |word: &str| u8::from(!matches!(word.trim(), "preserve-sign" | "positive-zero"));
        keeps(inputs) | keeps(results) << 1
    };
    let general = attributes.get("denormal-fp-math");
    FloatMode {
        denorm_32: denormals(attributes.get("denormal-fp-math-f32").or(general)),
        denorm_16_64: denormals(general),
        ieee: attributes.get("amdgpu-ieee") != Some("false"),
        dx10_clamp: attributes.get("amdgpu-dx10-clamp") != Some("false"),
        ..FloatMode::default()
    }
}

/// Each parameter's first dword among the preloaded ones, and its dwords.
pub(super) fn preloaded_parameters<'a>(
    function: &'a Function,
    context: &'a Context,
) -> impl Iterator<Item = (u32, u8)> + 'a {
    let places = function.params.iter().scan(0, |next, param| {
        let dwords = context.types.dwords(param.ty);
        Some((std::mem::replace(next, *next + dwords), dwords as u8))
    });
    places.take_while(|&(first, _)| first < function.layout.preloaded_dwords)
}

pub(super) fn budget(function: &Function) -> Budget {
    let attributes = &function.attributes;
    let number = |key| attributes.bounds(key).map_or(0, |(number, _)| number);
    let (min_waves, max_waves) = attributes.bounds("amdgpu-waves-per-eu").unwrap_or_default();
    Budget {
        max_workgroup_size: attributes.max_workgroup_size(),
        lds_bytes: function.layout.lds_bytes,
        min_waves,
        max_waves: max_waves.unwrap_or(0),
        sgprs: number("amdgpu-num-sgpr"),
        vgprs: number("amdgpu-num-vgpr"),
        agprs: attributes.bounds("amdgpu-agpr-alloc"),
    }
}

/// Zeros rule clusters out, and 1024 leaves their size to the launch. One workgroup on its own needs no mention.
fn fixed_cluster_size(text: &str) -> Option<[u32; 3]> {
    let sizes = text.split(',').map(|size| size.trim().parse().ok().filter(|size| (1..1024).contains(size)));
    sizes.collect::<Option<Vec<u32>>>()?.try_into().ok().filter(|&sizes| sizes != [1; 3])
}

pub(super) fn describe(function: &Function, inputs: Inputs) -> Kernel {
    let (layout, attributes) = (&function.layout, &function.attributes);
    let args = layout.arguments.iter().map(|argument| Argument {
        name: argument.name.clone(),
        address_space: argument.address_space.map(Into::into),
        actual_access: argument.actual_access.map(Into::into),
        pointee_align: argument.pointee_align,
        ..Argument::new(argument.value_kind, argument.offset, argument.size)
    });
    let metadata = KernelMetadata {
        args: args.collect(),
        kernarg_segment_size: layout.kernarg_bytes,
        kernarg_segment_align: layout.kernarg_align,
        max_flat_workgroup_size: attributes.max_workgroup_size(),
        reqd_workgroup_size: attributes.required_workgroup_size,
        uniform_work_group_size: matches!(attributes.get("uniform-work-group-size"), Some("true" | "")).then_some(1),
        cluster_dims: attributes.get("amdgpu-cluster-dims").and_then(fixed_cluster_size),
        ..KernelMetadata::default()
    };
    Kernel { inputs, lds_bytes: layout.lds_bytes, float_mode: float_mode(attributes), metadata, ..Kernel::default() }
}
