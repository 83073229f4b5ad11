/* OpenCL's work-item functions and barrier, for compiling with no ROCm. Included before every OpenCL source.
 * Other built-in functions come from a device library: set ROCM_PATH, or give one as another input. */
#pragma once

#define AMDGPU_CC_FUNCTION static inline __attribute__((overloadable, always_inline))
#define AMDGPU_CC_AXES(name, what, beyond)                                                              \
  AMDGPU_CC_FUNCTION size_t name(uint axis) {                                                           \
    return axis == 0 ? __builtin_amdgcn_##what##_x()                                                    \
                     : axis == 1 ? __builtin_amdgcn_##what##_y() : axis == 2 ? __builtin_amdgcn_##what##_z() : beyond; \
  }

AMDGPU_CC_AXES(get_local_id, workitem_id, 0)
AMDGPU_CC_AXES(get_group_id, workgroup_id, 0)
AMDGPU_CC_AXES(get_enqueued_local_size, workgroup_size, 1)
AMDGPU_CC_AXES(get_global_size, grid_size, 1)

/* The last workgroup along an axis may be smaller than the others. */
AMDGPU_CC_FUNCTION size_t get_local_size(uint axis) {
  size_t full = get_enqueued_local_size(axis), left = get_global_size(axis) - get_group_id(axis) * full;
  return left < full ? left : full;
}
AMDGPU_CC_FUNCTION size_t get_num_groups(uint axis) {
  return (uint)(get_global_size(axis) + get_enqueued_local_size(axis) - 1) / (uint)get_enqueued_local_size(axis);
}
/* The three offsets are the hidden arguments at bytes 40 to 63. */
AMDGPU_CC_FUNCTION size_t get_global_offset(uint axis) {
  return axis < 3 ? ((__constant ulong *)__builtin_amdgcn_implicitarg_ptr())[5 + axis] : 0;
}
AMDGPU_CC_FUNCTION size_t get_global_id(uint axis) {
  return get_group_id(axis) * get_enqueued_local_size(axis) + get_local_id(axis) + get_global_offset(axis);
}

AMDGPU_CC_FUNCTION void mem_fence(cl_mem_fence_flags flags) { __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup"); }
AMDGPU_CC_FUNCTION __attribute__((convergent)) void barrier(cl_mem_fence_flags flags) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
