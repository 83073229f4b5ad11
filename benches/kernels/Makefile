all: matmul.ll mix.ll softmax.ll sparse.ll

# The processor and the unit's ID are taken out, so that the files compile for any processor and link together.
%.ll: kernels.hip
	clang-22 -x hip --offload-device-only --offload-arch=gfx942 -nogpulib -nogpuinc -fuse-cuid=none -fno-ident \
	  -O3 -DBUILD_$* -S -emit-llvm $< -o - | sed -E 's/ "target-(cpu|features)"="[^"]*"//g; /__hip_cuid/d' > $@
