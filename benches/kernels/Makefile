all: matmul.ll mix.ll softmax.ll sparse.ll

# The processor is taken out, so that each file compiles for any.
%.ll: kernels.hip
	clang-22 -x hip --offload-device-only --offload-arch=gfx942 -nogpulib -nogpuinc -fuse-cuid=none -fno-ident \
	  -O3 -DBUILD_$* -S -emit-llvm $< -o - | sed -E 's/ "target-(cpu|features)"="[^"]*"//g' > $@
