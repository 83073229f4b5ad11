/* The core of HIP's device side, for compiling with no ROCm: indexes, barriers, fences, shuffles, atomics, plain
 * vectors and basic maths. For the rest, set ROCM_PATH. */
#pragma once

#include "keywords.h"
#include "maths.h"

#define AMDGPU_CC_VECTORS(name, T)                                                                \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                              \
  struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };                                        \
  __host__ __device__ inline name##2 make_##name##2(T x, T y) { return {x, y}; }                  \
  __host__ __device__ inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
AMDGPU_CC_VECTORS(float, float)
AMDGPU_CC_VECTORS(double, double)
AMDGPU_CC_VECTORS(int, int)
AMDGPU_CC_VECTORS(uint, unsigned)

#define AMDGPU_CC_AXES(name, X, Y, Z)                  \
  struct name##_axes {                                 \
    __declspec(property(get = along_x)) unsigned x;    \
    __declspec(property(get = along_y)) unsigned y;    \
    __declspec(property(get = along_z)) unsigned z;    \
    __device__ static unsigned along_x() { return X; } \
    __device__ static unsigned along_y() { return Y; } \
    __device__ static unsigned along_z() { return Z; } \
  };                                                   \
  static constexpr name##_axes name {}
#define AMDGPU_CC_BUILTIN_AXES(name, what) \
  AMDGPU_CC_AXES(name, __builtin_amdgcn_##what##_x(), __builtin_amdgcn_##what##_y(), __builtin_amdgcn_##what##_z())
#define AMDGPU_CC_GROUPS(axis) ((__builtin_amdgcn_grid_size_##axis() + blockDim.axis - 1) / blockDim.axis)

AMDGPU_CC_BUILTIN_AXES(threadIdx, workitem_id);
AMDGPU_CC_BUILTIN_AXES(blockIdx, workgroup_id);
AMDGPU_CC_BUILTIN_AXES(blockDim, workgroup_size);
AMDGPU_CC_AXES(gridDim, AMDGPU_CC_GROUPS(x), AMDGPU_CC_GROUPS(y), AMDGPU_CC_GROUPS(z));

#define warpSize ((int)__builtin_amdgcn_wavefrontsize())

__device__ inline void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
__device__ inline void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__device__ inline void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__device__ inline void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

__device__ inline int __lane_id() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }

/* Shuffles take 32-bit values, across the whole wave. */
template <class T> __device__ T __shfl(T value, int lane) {
  return __builtin_bit_cast(T, __builtin_amdgcn_ds_bpermute(4 * (lane & (warpSize - 1)), __builtin_bit_cast(int, value)));
}
template <class T> __device__ T __shfl_xor(T value, int mask) { return __shfl(value, __lane_id() ^ mask); }
template <class T> __device__ T __shfl_down(T value, int by) {
  return __shfl(value, __lane_id() + by < warpSize ? __lane_id() + by : __lane_id());
}
template <class T> __device__ T __shfl_up(T value, int by) {
  return __shfl(value, __lane_id() >= by ? __lane_id() - by : __lane_id());
}

#define AMDGPU_CC_ATOMIC(name, operation)                                                    \
  template <class T, class V> __device__ T name(T *address, V value) {                       \
    return __hip_atomic_##operation(address, T(value), __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); \
  }
AMDGPU_CC_ATOMIC(atomicAdd, fetch_add)
AMDGPU_CC_ATOMIC(atomicSub, fetch_sub)
AMDGPU_CC_ATOMIC(atomicAnd, fetch_and)
AMDGPU_CC_ATOMIC(atomicOr, fetch_or)
AMDGPU_CC_ATOMIC(atomicXor, fetch_xor)
AMDGPU_CC_ATOMIC(atomicMin, fetch_min)
AMDGPU_CC_ATOMIC(atomicMax, fetch_max)
AMDGPU_CC_ATOMIC(atomicExch, exchange)

template <class T, class U, class V> __device__ T atomicCAS(T *address, U expected, V value) {
  T seen = expected;
  __hip_atomic_compare_exchange_strong(address, &seen, T(value), __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                       __HIP_MEMORY_SCOPE_AGENT);
  return seen;
}
