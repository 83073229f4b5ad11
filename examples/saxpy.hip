// y[i] = a * x[i] + y[i], for i below n.
#include <hip/hip_runtime.h>

extern "C" __global__ void __launch_bounds__(BLOCK) saxpy(float a, const float *x, float *y, unsigned n) {
  unsigned i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
