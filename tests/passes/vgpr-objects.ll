; RUN: amdgpu-cc opt -mcpu=gfx942 -passes=amdgpu-vgpr-allocate --verify %s | filecheck %s
; RUN: amdgpu-cc opt -mcpu=gfx90a -passes=amdgpu-vgpr-allocate --verify %s | filecheck %s --check-prefixes=OLDER
; RUN: amdgpu-cc opt -mcpu=gfx1201 -passes=amdgpu-vgpr-allocate,amdgpu-vgpr-frame %s | filecheck %s --check-prefixes=FRAME

; CHECK-LABEL: @in_order
; CHECK: %a = alloca [5 x i8], {{.*}}addrspace(13), !amdgpu.allocated.vgprs !{i32 0, i32 8}
; CHECK: %b = alloca [4 x i32], {{.*}}addrspace(13), !amdgpu.allocated.vgprs !{i32 8, i32 16}
; OLDER-LABEL: @in_order
; OLDER-NOT: addrspace(13)
; OLDER: ret i32
; FRAME-LABEL: @in_order
; FRAME-NOT: alloca
; FRAME-NOT: frame.store{{.*}}, i32 3)
; FRAME: frame.store{{.*}}, i32 4)
; FRAME: frame.load{{.*}}(i32 4)
define i32 @in_order(i64 %x) {
  %a = alloca [5 x i8], addrspace(13)
  %b = alloca [4 x i32], addrspace(13)
  %p = getelementptr i8, ptr addrspace(13) %b, i32 4
  store i64 %x, ptr addrspace(13) %p, align 4
  %q = getelementptr i8, ptr addrspace(13) %p, i32 4
  %v = load i32, ptr addrspace(13) %q
  ret i32 %v
}

; CHECK-LABEL: @out_of_bounds
; CHECK: alloca [2 x i32], {{.*}}addrspace(5){{$}}
define void @out_of_bounds() {
  %a = alloca [2 x i32], addrspace(13)
  %p = getelementptr i8, ptr addrspace(13) %a, i32 8
  store i32 0, ptr addrspace(13) %p
  ret void
}

; CHECK-LABEL: @derived_pointers_follow
; CHECK: [[OTHER:%.*]] = addrspacecast ptr addrspace(13) %other to ptr addrspace(5)
; CHECK: %p = select i1 %c, ptr addrspace(5) %a, ptr addrspace(5) [[OTHER]]
; CHECK: %q = phi ptr addrspace(5)
; CHECK: memset{{.*}}(ptr addrspace(5) {{.*}}%q,
define void @derived_pointers_follow(i1 %c, ptr addrspace(13) %other) {
entry:
  %a = alloca [2 x i32], addrspace(13)
  %p = select i1 %c, ptr addrspace(13) %a, ptr addrspace(13) %other
  br label %loop
loop:
  %q = phi ptr addrspace(13) [ %p, %entry ], [ %next, %loop ]
  call void @llvm.memset.p13.i32(ptr addrspace(13) %q, i8 0, i32 4, i1 false)
  %next = getelementptr i8, ptr addrspace(13) %q, i32 4
  br i1 %c, label %loop, label %done
done:
  ret void
}
