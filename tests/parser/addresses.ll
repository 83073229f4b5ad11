; RUN: amdgpu-cc opt -mcpu=gfx942 -passes= --verify %s | filecheck %s

%outer = type { i8, [4 x %inner], %outer* }
%inner = type { i16, double }

@tile = external addrspace(3) global [0 x i8], align 16

; Offsets are added in their order, and neighbouring constants together.
; CHECK-LABEL: @fields(
; CHECK: [[ROW:%t[0-9]+]] = getelementptr inbounds i8, ptr addrspace(1) %p, i64 88
; CHECK-NEXT: [[WIDE:%t[0-9]+]] = sext i32 %i to i64
; CHECK-NEXT: [[BYTES:%t[0-9]+]] = shl nsw i64 [[WIDE]], 4
; CHECK-NEXT: [[ITEM:%t[0-9]+]] = getelementptr inbounds i8, ptr addrspace(1) [[ROW]], i64 [[BYTES]]
; CHECK-NEXT: %q = getelementptr inbounds i8, ptr addrspace(1) [[ITEM]], i64 8
define ptr addrspace(1) @fields(ptr addrspace(1) %p, i32 %i) {
  %q = getelementptr inbounds %outer, ptr addrspace(1) %p, i64 1, i32 1, i32 %i, i32 1
  ret ptr addrspace(1) %q
}

; CHECK-LABEL: @narrow_index(
; CHECK: trunc i64 %i to i32
; CHECK-NEXT: mul i32 {{.*}}, 12
; CHECK: %r = getelementptr i8, ptr addrspace(3) %q, i32 -4
define ptr addrspace(3) @narrow_index(ptr addrspace(3) %p, i64 %i) {
  %q = getelementptr [3 x float], ptr addrspace(3) %p, i64 %i
  %r = getelementptr float, ptr addrspace(3) %q, i64 -1
  ret ptr addrspace(3) %r
}

; CHECK-LABEL: @typed_pointers(ptr noalias align 32 %p)
; CHECK: [[SLOT:%t[0-9]+]] = alloca [2 x i1], align 1, addrspace(5)
; CHECK-NEXT: %slot = addrspacecast ptr addrspace(5) [[SLOT]] to ptr
; CHECK-NEXT: %v = load <4 x float>, ptr %p, align 16
define <4 x float> @typed_pointers(float* noalias align 32 %p) {
  %slot = alloca [2 x i1]
  %wide = bitcast float* %p to <4 x float>*
  %v = load <4 x float>, <4 x float>* %wide
  ret <4 x float> %v
}

; A phi's constant expression is computed where it reaches every edge.
; CHECK-LABEL: @expression_in_phi(
; CHECK-NEXT: b0:
; CHECK-NEXT: [[AT:%t[0-9]+]] = getelementptr inbounds nuw i8, ptr addrspace(3) @tile, i32 64
; CHECK: %p = phi ptr addrspace(3) [ [[AT]], %b0 ], [ null, %b1 ]
define ptr addrspace(3) @expression_in_phi(i1 %c) {
  br i1 %c, label %1, label %2
  br label %2
  %p = phi ptr addrspace(3) [ null, %1 ], [ getelementptr inbounds nuw (i8, ptr addrspace(3) @tile, i32 64), %0 ]
  ret ptr addrspace(3) %p
}
