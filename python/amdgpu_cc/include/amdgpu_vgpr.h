#ifndef AMDGPU_VGPR_H
#define AMDGPU_VGPR_H

/* Keeps a local variable of a kernel in vector registers:
 *
 *     AMDGPU_VGPR float sums[16];
 *
 * Access it in whole dwords at constant indexes, and do not let its address escape.
 * Otherwise amdgpu_cc warns and treats it as any other local. */
#define AMDGPU_VGPR __attribute__((annotate("amdgpu_vgpr")))

#endif
