; RUN: amdgpu-cc opt -mcpu=gfx942 --verify -passes=sroa,simplify %s | filecheck %s

; CHECK-LABEL: @across_a_branch
; CHECK-NOT: alloca
; CHECK: phi i32 [ 1, {{.*}} ], [ %x, {{.*}} ]
define i32 @across_a_branch(i1 %c, i32 %x) {
  %a = alloca i32, addrspace(5)
  store i32 1, ptr addrspace(5) %a
  br i1 %c, label %then, label %join
then:
  store i32 %x, ptr addrspace(5) %a
  br label %join
join:
  %r = load i32, ptr addrspace(5) %a
  ret i32 %r
}

; A pointer stays a pointer through a chain of copies.
; CHECK-LABEL: @copied_struct
; CHECK-NEXT: b0:
; CHECK-NEXT: ret ptr addrspace(1) %p
define ptr addrspace(1) @copied_struct(ptr addrspace(1) %p) {
  %middle = alloca [16 x i8], addrspace(5)
  %first = alloca [16 x i8], addrspace(5)
  %last = alloca [16 x i8], addrspace(5)
  %in = getelementptr i8, ptr addrspace(5) %first, i32 8
  store ptr addrspace(1) %p, ptr addrspace(5) %in
  call void @llvm.memcpy.p5.p5.i32(ptr addrspace(5) %middle, ptr addrspace(5) %first, i32 16, i1 false)
  call void @llvm.memcpy.p5.p5.i32(ptr addrspace(5) %last, ptr addrspace(5) %middle, i32 16, i1 false)
  %out = getelementptr i8, ptr addrspace(5) %last, i32 8
  %r = load ptr addrspace(1), ptr addrspace(5) %out
  ret ptr addrspace(1) %r
}

; CHECK-LABEL: @byte_in_a_filled_word
; CHECK-NEXT: b0:
; CHECK-NEXT: ret i32 16910081
define i32 @byte_in_a_filled_word() {
  %a = alloca [8 x i8], addrspace(5)
  call void @llvm.memset.p5.i32(ptr addrspace(5) %a, i8 1, i32 8, i1 false)
  %middle = getelementptr i8, ptr addrspace(5) %a, i32 1
  store i16 519, ptr addrspace(5) %middle, align 1
  %r = load i32, ptr addrspace(5) %a
  ret i32 %r
}

; CHECK-LABEL: @chosen_reference
; CHECK-NOT: alloca
; CHECK: select i1 %c, i32 %x, i32 %y
define i32 @chosen_reference(i1 %c, i32 %x, i32 %y) {
  %a = alloca i32, addrspace(5)
  %b = alloca i32, addrspace(5)
  store i32 %x, ptr addrspace(5) %a
  store i32 %y, ptr addrspace(5) %b
  %p = select i1 %c, ptr addrspace(5) %a, ptr addrspace(5) %b
  %r = load i32, ptr addrspace(5) %p
  ret i32 %r
}

; CHECK-LABEL: @stays_in_memory
; CHECK: %escaped = alloca
; CHECK: %watched = alloca
; CHECK: load volatile
define i32 @stays_in_memory(ptr addrspace(1) %out) {
  %escaped = alloca i32, addrspace(5)
  %watched = alloca i32, addrspace(5)
  store ptr addrspace(5) %escaped, ptr addrspace(1) %out
  %r = load volatile i32, ptr addrspace(5) %watched
  ret i32 %r
}
