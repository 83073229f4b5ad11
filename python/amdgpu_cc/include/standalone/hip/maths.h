/* HIP's scalar maths that needs no device library. */
#pragma once

#define AMDGPU_CC_FUNCTION __device__ inline

/* `suffix` picks the built-in function, and `tail` ends the name that the program calls. */
#define AMDGPU_CC_UNARY(T, name, suffix, tail) AMDGPU_CC_FUNCTION T name##tail(T x) { return __builtin_##name##suffix(x); }
#define AMDGPU_CC_BINARY(T, name, suffix, tail) \
  AMDGPU_CC_FUNCTION T name##tail(T x, T y) { return __builtin_##name##suffix(x, y); }

#define AMDGPU_CC_EXACT(T, suffix, tail)                                                    \
  AMDGPU_CC_UNARY(T, fabs, suffix, tail)                                                    \
  AMDGPU_CC_UNARY(T, floor, suffix, tail)                                                   \
  AMDGPU_CC_UNARY(T, ceil, suffix, tail)                                                    \
  AMDGPU_CC_UNARY(T, trunc, suffix, tail)                                                   \
  AMDGPU_CC_UNARY(T, rint, suffix, tail)                                                    \
  AMDGPU_CC_UNARY(T, round, suffix, tail)                                                   \
  AMDGPU_CC_UNARY(T, sqrt, suffix, tail)                                                    \
  AMDGPU_CC_BINARY(T, fmin, suffix, tail)                                                   \
  AMDGPU_CC_BINARY(T, fmax, suffix, tail)                                                   \
  AMDGPU_CC_BINARY(T, copysign, suffix, tail)                                               \
  AMDGPU_CC_FUNCTION T rsqrt##tail(T x) { return 1 / __builtin_sqrt##suffix(x); }           \
  AMDGPU_CC_FUNCTION T fma##tail(T x, T y, T z) { return __builtin_fma##suffix(x, y, z); }

#define AMDGPU_CC_FLOAT(tail)            \
  AMDGPU_CC_EXACT(float, f, tail)        \
  AMDGPU_CC_UNARY(float, exp, f, tail)   \
  AMDGPU_CC_UNARY(float, exp2, f, tail)  \
  AMDGPU_CC_UNARY(float, log, f, tail)   \
  AMDGPU_CC_UNARY(float, log2, f, tail)

#define AMDGPU_CC_ORDER(T)                                     \
  AMDGPU_CC_FUNCTION T min(T x, T y) { return y < x ? y : x; } \
  AMDGPU_CC_FUNCTION T max(T x, T y) { return x < y ? y : x; }

AMDGPU_CC_FLOAT()
AMDGPU_CC_FLOAT(f)
AMDGPU_CC_EXACT(double, , )
AMDGPU_CC_ORDER(int)
AMDGPU_CC_ORDER(unsigned)
AMDGPU_CC_ORDER(long)
AMDGPU_CC_ORDER(unsigned long)
AMDGPU_CC_FUNCTION float min(float x, float y) { return fmin(x, y); }
AMDGPU_CC_FUNCTION float max(float x, float y) { return fmax(x, y); }
AMDGPU_CC_FUNCTION double min(double x, double y) { return fmin(x, y); }
AMDGPU_CC_FUNCTION double max(double x, double y) { return fmax(x, y); }
