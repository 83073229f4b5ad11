; RUN: amdgpu-cc opt -mcpu=gfx942 --verify -passes=inline,dead-symbols %s | filecheck %s

; CHECK-NOT: @unused
; CHECK-NOT: @two_returns
@unused = internal addrspace(1) global i32 0

define internal i32 @two_returns(i1 %c) {
  br i1 %c, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 2
}

define internal void @scribble(ptr addrspace(5) byval(i32) %copy) {
  store i32 9, ptr addrspace(5) %copy
  ret void
}

; CHECK-LABEL: define internal void @kept_apart
define internal void @kept_apart() noinline {
  ret void
}

; CHECK-LABEL: define internal void @forever
define internal void @forever() {
  call void @forever()
  ret void
}

; CHECK-LABEL: define amdgpu_kernel void @k
; CHECK-DAG: phi i32 [ 1, {{.*}} ], [ 2, {{.*}} ]
; CHECK-DAG: call void @llvm.memcpy
; CHECK-DAG: call void @kept_apart()
; CHECK-DAG: call void @forever()
define amdgpu_kernel void @k(ptr addrspace(1) %out, i1 %c) {
  %mine = alloca i32, addrspace(5)
  %r = call i32 @two_returns(i1 %c)
  store i32 %r, ptr addrspace(1) %out
  call void @scribble(ptr addrspace(5) byval(i32) %mine)
  call void @kept_apart()
  call void @forever()
  ret void
}
