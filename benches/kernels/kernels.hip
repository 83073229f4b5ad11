// The sources of the IR files here. `make` in this folder writes them again.

#define KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, 256))) void
#define SHARED __attribute__((shared))
#define LANE __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()

__attribute__((device, always_inline)) static void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#ifdef BUILD_sparse
KERNEL sparse(const int *rows, const int *columns, const float *values, const float *x, float *__restrict y, int n) {
  int row = GROUP * 256 + LANE;
  if (row >= n) return;
  float sum = 0;
  for (int i = rows[row]; i < rows[row + 1]; i++) sum += values[i] * x[columns[i]];
  y[row] = sum;
}
#endif

#ifdef BUILD_softmax
KERNEL softmax(const float *__restrict in, float *__restrict out, int width) {
  SHARED float partial[256];
  auto reduce = [&](float value, auto combine) {
    partial[LANE] = value;
    for (unsigned step = 128; step > 0; step /= 2) {
      barrier();
      if (LANE < step) partial[LANE] = combine(partial[LANE], partial[LANE + step]);
    }
    barrier();
    value = partial[0];
    barrier();
    return value;
  };
  in += GROUP * width, out += GROUP * width;
  float top = -__builtin_inff(), sum = 0;
  for (int i = LANE; i < width; i += 256) top = __builtin_fmaxf(top, in[i]);
  top = reduce(top, [](float a, float b) { return __builtin_fmaxf(a, b); });
  for (int i = LANE; i < width; i += 256) sum += __builtin_expf(in[i] - top);
  sum = reduce(sum, [](float a, float b) { return a + b; });
  for (int i = LANE; i < width; i += 256) out[i] = __builtin_expf(in[i] - top) / sum;
}
#endif

#ifdef BUILD_matmul
KERNEL matmul(const float *__restrict a, const float *__restrict b, float *__restrict c, int n) {
  SHARED float left[8][64], right[8][64];
  int x = LANE % 16 * 4, y = LANE / 16 * 4, top = __builtin_amdgcn_workgroup_id_y() * 64, side = GROUP * 64;
  float sums[4][4] = {};
  for (int start = 0; start < n; start += 8) {
    for (int half = 0; half < 2; half++) {
      int i = LANE + half * 256;
      left[i % 8][i / 8] = a[(top + i / 8) * n + start + i % 8];
      right[i / 64][i % 64] = b[(start + i / 64) * n + side + i % 64];
    }
    barrier();
#pragma unroll
    for (int k = 0; k < 8; k++)
      for (int i = 0; i < 16; i++) sums[i / 4][i % 4] += left[k][y + i / 4] * right[k][x + i % 4];
    barrier();
  }
  for (int i = 0; i < 16; i++) c[(top + y + i / 4) * n + side + x + i % 4] = sums[i / 4][i % 4];
}
#endif

#ifdef BUILD_mix
KERNEL mix(unsigned *__restrict states) {
  unsigned *state = states + (GROUP * 256 + LANE) * 16, word[16];
  for (int i = 0; i < 16; i++) word[i] = state[i];
#pragma unroll
  for (int step = 0; step < 192; step++) {
    unsigned &a = word[step % 16], &b = word[(step * 5 + 3) % 16], &c = word[(step * 7 + 9) % 16];
    a += b;
    c = __builtin_rotateleft32(c ^ a, 5 + step % 23);
  }
  for (int i = 0; i < 16; i++) state[i] += word[i];
}
#endif
