; RUN: amdgpu-cc opt -mcpu=gfx942 --verify -passes=infer-address-spaces %s | filecheck %s

@tile = addrspace(3) global [64 x i32] undef

; CHECK-LABEL: @argument_in_a_loop
; CHECK: phi ptr addrspace(1)
; CHECK: store i32 0, ptr addrspace(1) %p
define amdgpu_kernel void @argument_in_a_loop(ptr %start, i1 %again) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  store i32 0, ptr %p
  %next = getelementptr i32, ptr %p, i64 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The pointer that is stored must still be flat.
; CHECK-LABEL: @stored_and_used
; CHECK: [[FLAT:%.*]] = addrspacecast ptr addrspace(3) %p to ptr
; CHECK: store ptr [[FLAT]], ptr addrspace(3) %p
define void @stored_and_used(i64 %i) {
  %flat = addrspacecast ptr addrspace(3) @tile to ptr
  %p = getelementptr i8, ptr %flat, i64 %i
  store ptr %p, ptr %p
  ret void
}

; CHECK-LABEL: @mixed
; CHECK: store i32 0, ptr %p
; CHECK: store i32 1, ptr %q
define amdgpu_kernel void @mixed(ptr %global, i1 %c) {
  %flat = addrspacecast ptr addrspace(3) @tile to ptr
  %p = select i1 %c, ptr %global, ptr %flat
  store i32 0, ptr %p
  %q = select i1 %c, ptr null, ptr %flat
  store i32 1, ptr %q
  ret void
}
