; RUN: amdgpu-cc opt -mcpu=gfx942 --verify -passes=simplify %s | filecheck %s

@table = addrspace(4) constant [2 x i16] [i16 5, i16 6]

; The sum that stays may wrap, as the second one could.
; CHECK-LABEL: @equal_values
; CHECK: %a = add i32 %x, %y
; CHECK-NEXT: mul i32 %a, %a
define i32 @equal_values(i32 %x, i32 %y) {
  %a = add nsw i32 %x, %y
  %b = add i32 %y, %x
  %r = mul i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: @ranges
; CHECK-NEXT: b0:
; CHECK-NEXT: %id = call
; CHECK-NEXT: [[R:%.*]] = lshr i32 %id, 3
; CHECK-NEXT: ret i32 [[R]]
define i32 @ranges() "amdgpu-flat-work-group-size"="1,64" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %low = and i32 %id, 63
  %inside = icmp slt i32 %low, 64
  %row = sdiv i32 %low, 8
  %r = select i1 %inside, i32 %row, i32 -1
  ret i32 %r
}

; CHECK-LABEL: @constant_table
; CHECK: ret i16 6
define i16 @constant_table() {
  %r = load i16, ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i64 2)
  ret i16 %r
}

; CHECK-LABEL: @forwarded
; CHECK-NOT: store i32 1
; CHECK: ret i32 %x
define i32 @forwarded(ptr addrspace(1) noalias %p, ptr addrspace(1) %q, i32 %x) {
  store i32 1, ptr addrspace(1) %p
  store i32 %x, ptr addrspace(1) %p
  store i32 0, ptr addrspace(1) %q
  %r = load i32, ptr addrspace(1) %p
  ret i32 %r
}

; CHECK-LABEL: @read_through_another_pointer
; CHECK: store i32 1
define i32 @read_through_another_pointer(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  store i32 1, ptr addrspace(1) %p
  %r = load i32, ptr addrspace(1) %q
  %forwarded = load i32, ptr addrspace(1) %p
  %sum = add i32 %r, %forwarded
  store i32 %sum, ptr addrspace(1) %p
  ret i32 %r
}

; CHECK-LABEL: @overwritten_on_one_path
; CHECK: store i32 1
define void @overwritten_on_one_path(ptr addrspace(1) %p, i1 %c, i32 %x) {
  store i32 1, ptr addrspace(1) %p
  br i1 %c, label %then, label %join
then:
  %forwarded = load i32, ptr addrspace(1) %p
  %sum = add i32 %x, %forwarded
  store i32 %sum, ptr addrspace(1) %p
  br label %join
join:
  ret void
}

; CHECK-LABEL: @forwarded_in_a_sibling
; CHECK: %again = load
define i32 @forwarded_in_a_sibling(ptr addrspace(1) %p, ptr addrspace(1) %q, ptr addrspace(3) %l, i1 %c) {
  store i32 1, ptr addrspace(1) %p
  br i1 %c, label %then, label %join
then:
  store i32 0, ptr addrspace(3) %l
  %forwarded = load i32, ptr addrspace(1) %p
  store i32 %forwarded, ptr addrspace(1) %q
  br label %join
join:
  %again = load i32, ptr addrspace(1) %p
  ret i32 %again
}

; CHECK-LABEL: @written_on_one_path
; CHECK: %r = load
define i32 @written_on_one_path(ptr addrspace(1) %p, ptr addrspace(1) %q, i1 %c) {
  store i32 1, ptr addrspace(1) %p
  br i1 %c, label %then, label %join
then:
  store i32 0, ptr addrspace(1) %q
  br label %join
join:
  %r = load i32, ptr addrspace(1) %p
  ret i32 %r
}

; CHECK-LABEL: @written_by_other_lanes
; CHECK: %r = load
define i32 @written_by_other_lanes(ptr addrspace(3) noalias %p) {
  store i32 1, ptr addrspace(3) %p
  call void @llvm.amdgcn.s.barrier()
  %r = load i32, ptr addrspace(3) %p
  ret i32 %r
}

; Fewer lanes vote the second time.
; CHECK-LABEL: @votes
; CHECK: %all = call i64 @llvm.amdgcn.ballot
; CHECK: %some = call i64 @llvm.amdgcn.ballot
define i64 @votes(i1 %c, i1 %vote) {
entry:
  %all = call i64 @llvm.amdgcn.ballot.i64(i1 %vote)
  br i1 %c, label %then, label %join
then:
  %some = call i64 @llvm.amdgcn.ballot.i64(i1 %vote)
  br label %join
join:
  %r = phi i64 [ %all, %entry ], [ %some, %then ]
  ret i64 %r
}

; Adding zero turns -0 into 0, and a denormal depends on the mode.
; CHECK-LABEL: @floats
; CHECK: fadd float %x, 0.0
; CHECK: fmul float 0x36A0000000000000, 2.0
define float @floats(float %x) {
  %a = fadd float %x, 0.0
  %b = fmul float 0x36A0000000000000, 2.0
  %r = fsub float %a, %b
  ret float %r
}
