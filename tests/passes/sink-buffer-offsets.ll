; RUN: amdgpu-cc opt -mcpu=gfx942 -passes=amdgpu-sink-buffer-offsets %s | filecheck %s --check-prefixes=CHECK,CDNA,STRICT
; RUN: amdgpu-cc opt -mcpu=gfx1100 -passes=amdgpu-sink-buffer-offsets %s | filecheck %s --check-prefixes=CHECK,RDNA,STRICT
; RUN: amdgpu-cc opt -mcpu=gfx1100 -passes=amdgpu-sink-buffer-offsets -amdgpu-assume-buffer-offsets-no-wrap %s | filecheck %s --check-prefixes=CHECK,VOUCHED

; CHECK-LABEL: @no_unsigned_wrap
; CHECK: buffer.load{{.*}}, i32 %lane, i32 %u, i32
define amdgpu_kernel void @no_unsigned_wrap(ptr addrspace(1) %memory, <4 x i32> %words, i32 %u) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %memory, i16 0, i64 4096, i32 822243328)
  %offset = add nuw i32 %lane, %u
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  store i32 %v, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: @no_signed_wrap
; STRICT: buffer.load{{.*}}, i32 %offset, i32 0, i32
; VOUCHED: buffer.load{{.*}}, i32 %lane, i32 %u, i32
define amdgpu_kernel void @no_signed_wrap(ptr addrspace(1) %memory, <4 x i32> %words, i32 %u) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %memory, i16 0, i64 4096, i32 822243328)
  %offset = add nsw i32 %u, %lane
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  store i32 %v, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: @opaque_descriptor
; CDNA: buffer.load{{.*}}, i32 %lane, i32 %u, i32
; RDNA: buffer.load{{.*}}, i32 %offset, i32 0, i32
; VOUCHED: buffer.load{{.*}}, i32 %lane, i32 %u, i32
define amdgpu_kernel void @opaque_descriptor(ptr addrspace(1) %memory, <4 x i32> %words, i32 %u) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %offset = add nuw i32 %lane, %u
  %v = call i32 @llvm.amdgcn.raw.buffer.load.i32(<4 x i32> %words, i32 %offset, i32 0, i32 0)
  store i32 %v, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: @known_last_word
; CHECK: buffer.load{{.*}}, i32 %lane, i32 %u, i32
define amdgpu_kernel void @known_last_word(ptr addrspace(1) %memory, <4 x i32> %words, i32 %u) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %offset = add nuw i32 %lane, %u
  %known = insertelement <4 x i32> %words, i32 822243328, i32 3
  %v = call i32 @llvm.amdgcn.raw.buffer.load.i32(<4 x i32> %known, i32 %offset, i32 0, i32 0)
  store i32 %v, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: @oob_select_0
; CDNA: buffer.load{{.*}}, i32 %lane, i32 %u, i32
; RDNA: buffer.load{{.*}}, i32 %offset, i32 0, i32
define amdgpu_kernel void @oob_select_0(ptr addrspace(1) %memory, <4 x i32> %words, i32 %u) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %memory, i16 0, i64 4096, i32 159744)
  %offset = add nuw i32 %lane, %u
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  store i32 %v, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: @swizzled_descriptor
; CHECK: buffer.load{{.*}}, i32 %offset, i32 0, i32
define amdgpu_kernel void @swizzled_descriptor(ptr addrspace(1) %memory, <4 x i32> %words, i32 %u) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %memory, i16 -32768, i64 4096, i32 822243328)
  %offset = add nuw i32 %lane, %u
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  store i32 %v, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: @swizzled_access
; CHECK: buffer.load{{.*}}, i32 %offset, i32 0, i32
define amdgpu_kernel void @swizzled_access(ptr addrspace(1) %memory, <4 x i32> %words, i32 %u) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %memory, i16 0, i64 4096, i32 822243328)
  %offset = add nuw i32 %lane, %u
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 8)
  store i32 %v, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: @structured
; CHECK: buffer.load{{.*}}, i32 %offset, i32 0, i32
define amdgpu_kernel void @structured(ptr addrspace(1) %memory, <4 x i32> %words, i32 %u) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %memory, i16 0, i64 4096, i32 822243328)
  %offset = add nuw i32 %lane, %u
  %v = call i32 @llvm.amdgcn.struct.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %lane, i32 %offset, i32 0, i32 0)
  store i32 %v, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: @atomic
; CHECK: atomic.add{{.*}}, i32 %lane, i32 %u, i32 0)
define amdgpu_kernel void @atomic(ptr addrspace(1) %memory, <4 x i32> %words, i32 %u) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %memory, i16 0, i64 4096, i32 822243328)
  %offset = add nuw i32 %lane, %u
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.add.i32(i32 1, ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  store i32 %v, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: @constant
; CHECK: [[SUM:%t.*]] = add nuw i32 %lane, 12
; CHECK: buffer.load{{.*}}, i32 [[SUM]], i32 %u, i32 0)
define amdgpu_kernel void @constant(ptr addrspace(1) %memory, <4 x i32> %words, i32 %u) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %memory, i16 0, i64 4096, i32 822243328)
  %sum = add nuw i32 %lane, %u
  %offset = add nuw i32 %sum, 12
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  store i32 %v, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: @constant_may_wrap
; STRICT: buffer.load{{.*}}, i32 %offset, i32 0, i32
define amdgpu_kernel void @constant_may_wrap(ptr addrspace(1) %memory, <4 x i32> %words, i32 %u) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %memory, i16 0, i64 4096, i32 822243328)
  %sum = add nuw i32 %lane, %u
  %offset = add i32 %sum, 12
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  store i32 %v, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: @masked
; CHECK: [[MASKED:%t.*]] = select i1 %c, i32 %lane, i32 4096
; CHECK: buffer.load{{.*}}, i32 [[MASKED]], i32 %u, i32 0)
define amdgpu_kernel void @masked(ptr addrspace(1) %memory, <4 x i32> %words, i32 %u) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %memory, i16 0, i64 4096, i32 822243328)
  %c = trunc i32 %lane to i1
  %sum = add nuw i32 %lane, %u
  %offset = select i1 %c, i32 %sum, i32 4096
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  store i32 %v, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: @mask_is_in_range
; CHECK: buffer.load{{.*}}, i32 %offset, i32 0, i32
define amdgpu_kernel void @mask_is_in_range(ptr addrspace(1) %memory, <4 x i32> %words, i32 %u) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %memory, i16 0, i64 4096, i32 822243328)
  %c = trunc i32 %lane to i1
  %sum = add nuw i32 %lane, %u
  %offset = select i1 %c, i32 %sum, i32 4092
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  store i32 %v, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: @written_memory_is_no_scalar_load
; CHECK: raw.ptr.buffer.load{{.*}}, i32 0, i32 %offset, i32 0)
define amdgpu_kernel void @written_memory_is_no_scalar_load(ptr addrspace(1) %memory, <4 x i32> %words, i32 %u) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %memory, i16 0, i64 4096, i32 822243328)
  %offset = and i32 %u, 1020
  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  store i32 %v, ptr addrspace(1) %memory
  ret void
}
