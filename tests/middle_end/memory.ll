; RUN: amdgpu-cc opt -mcpu=gfx942 --verify -passes=simplify,split-addresses,number-values,mark-memory,merge-accesses %s | filecheck %s

; CHECK-LABEL: @neighbours
; CHECK: [[LANE:%.*]] = zext i32 {{.*}} to i64
; CHECK: [[AT:%.*]] = getelementptr i8, ptr addrspace(1) {{.*}}, i64 [[LANE]]
; CHECK: load <2 x i32>, ptr addrspace(1) [[AT]], {{.*}}!amdgpu.noclobber
; CHECK-NOT: load
; CHECK: store <2 x i32>
; CHECK-NOT: store
define amdgpu_kernel void @neighbours(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %i = mul nsw i32 %id, 6
  %j = add nsw i32 %i, 1
  %p = getelementptr float, ptr addrspace(1) %in, i32 %i
  %q = getelementptr float, ptr addrspace(1) %in, i32 %j
  %s = getelementptr float, ptr addrspace(1) %out, i32 %i
  %t = getelementptr float, ptr addrspace(1) %out, i32 %j
  %a = load float, ptr addrspace(1) %p
  store float %a, ptr addrspace(1) %t
  %b = load float, ptr addrspace(1) %q
  store float %b, ptr addrspace(1) %s
  ret void
}

; The second index may wrap, so the two need not be neighbours.
; CHECK-LABEL: @may_wrap
; CHECK-COUNT-2: store float
define amdgpu_kernel void @may_wrap(ptr addrspace(1) %out, i32 %i) {
  %j = add i32 %i, 1
  %s = getelementptr float, ptr addrspace(1) %out, i32 %i
  %t = getelementptr float, ptr addrspace(1) %out, i32 %j
  store float 1.0, ptr addrspace(1) %s
  store float 2.0, ptr addrspace(1) %t
  ret void
}

; CHECK-LABEL: @may_alias
; CHECK: %a = load i32, ptr addrspace(1) %in, align 4, !amdgpu.noclobber
; CHECK: %b = load i32, ptr addrspace(1) {{%[a-z0-9]+}}, align 4{{$}}
define amdgpu_kernel void @may_alias(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %q = getelementptr i32, ptr addrspace(1) %in, i64 1
  %a = load i32, ptr addrspace(1) %in
  store i32 %a, ptr addrspace(1) %out
  %b = load i32, ptr addrspace(1) %q
  store volatile i32 %b, ptr addrspace(1) %out
  ret void
}

; The store is on another path, but another wave takes that path before the barrier.
; CHECK-LABEL: @written_by_another_wave
; CHECK: %x = load i32, ptr addrspace(1) %p, align 4{{$}}
define amdgpu_kernel void @written_by_another_wave(ptr addrspace(1) noalias %p, ptr addrspace(1) noalias %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %first = icmp ult i32 %id, 64
  br i1 %first, label %write, label %read
write:
  store i32 1, ptr addrspace(1) %p
  call void @llvm.amdgcn.s.barrier()
  ret void
read:
  call void @llvm.amdgcn.s.barrier()
  %x = load i32, ptr addrspace(1) %p
  store i32 %x, ptr addrspace(1) %out
  ret void
}

; The first store moves down to the second, so the last load must not move up to the first.
; CHECK-LABEL: @crossing
; CHECK-NOT: load <2 x i32>
; CHECK: ret void
define amdgpu_kernel void @crossing(ptr addrspace(1) %p, ptr addrspace(3) %out, float %x) {
  %q = getelementptr i32, ptr addrspace(1) %p, i32 1
  store float %x, ptr addrspace(1) %p
  %a = load i32, ptr addrspace(1) %q
  store i32 0, ptr addrspace(1) %q
  %b = load i32, ptr addrspace(1) %p
  %sum = add i32 %a, %b
  store i32 %sum, ptr addrspace(3) %out
  ret void
}
