; RUN: amdgpu-cc opt -mcpu=gfx942 -passes=amdgpu-vector-idiom --verify %s | filecheck %s

; CHECK-LABEL: @safe_arms
; CHECK: [[X:%.*]] = load <2 x i64>, ptr addrspace(5) %a, align 16
; CHECK: [[Y:%.*]] = load <2 x i64>, ptr addrspace(5) %b, align 16
; CHECK: [[V:%.*]] = select i1 %c, <2 x i64> [[X]], <2 x i64> [[Y]]
; CHECK: store <2 x i64> [[V]], ptr addrspace(1) %out, align 16
; CHECK-NEXT: ret void
define void @safe_arms(ptr addrspace(1) %out, i1 %c) {
  %a = alloca [4 x float], align 16, addrspace(5)
  %b = alloca [4 x float], align 16, addrspace(5)
  %p = select i1 %c, ptr addrspace(5) %a, ptr addrspace(5) %b
  call void @llvm.memcpy.p1.p5.i64(ptr addrspace(1) align 16 %out, ptr addrspace(5) align 16 %p, i64 16, i1 false)
  ret void
}

; The call's alignment describes only the arm that is picked.
; CHECK-LABEL: @one_arm_is_less_aligned
; CHECK: load <8 x i16>, ptr %a, align 2
; CHECK: load <8 x i16>, ptr %b, align 2
define void @one_arm_is_less_aligned(ptr %out, ptr align 16 dereferenceable(16) %a, ptr align 2 dereferenceable(16) %b, i1 %c) {
  %p = select i1 %c, ptr %a, ptr %b
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %out, ptr align 16 %p, i64 16, i1 false)
  ret void
}

; So does its size.
; CHECK-LABEL: @one_arm_is_short
; CHECK-NOT: load
; CHECK: [[FROZEN:%.*]] = freeze i1 %c
; CHECK-NEXT: br i1 [[FROZEN]]
; CHECK-DAG: memcpy{{.*}} %out, {{.*}} %a,
; CHECK-DAG: memcpy{{.*}} %out, {{.*}} %b,
define void @one_arm_is_short(ptr %out, ptr dereferenceable(16) %a, ptr dereferenceable(15) %b, i1 %c) {
  %p = select i1 %c, ptr %a, ptr %b
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr dereferenceable(16) %p, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @destination
; CHECK-NOT: store
; CHECK: [[FROZEN:%.*]] = freeze i1 %c
; CHECK-NEXT: br i1 [[FROZEN]]
; CHECK-DAG: memcpy{{.*}} %a, {{.*}} %in,
; CHECK-DAG: memcpy{{.*}} %b, {{.*}} %in,
define void @destination(ptr %in, ptr dereferenceable(16) %a, ptr dereferenceable(16) %b, i1 %c) {
  %p = select i1 %c, ptr %a, ptr %b
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %in, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @nested
; CHECK-COUNT-2: select i1 {{%[cd]}}, i32
; CHECK-NOT: memcpy
; CHECK: ret void
define void @nested(ptr %out, ptr align 4 dereferenceable(4) %a, ptr align 4 dereferenceable(4) %b, i1 %c, i1 %d) {
  %p = select i1 %c, ptr %a, ptr %b
  %q = select i1 %d, ptr %p, ptr %a
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %out, ptr %q, i64 4, i1 false)
  ret void
}

; CHECK-LABEL: @left_alone
; CHECK-NEXT: {{:$}}
; CHECK-NEXT: %p = select
; CHECK-NEXT: memcpy{{.*}} %p, i64 16, i1 true)
; CHECK-NEXT: memcpy{{.*}} %p, i64 33,
; CHECK-NEXT: memcpy{{.*}} %p, i64 %n,
; CHECK-NEXT: memmove{{.*}} %p, i64 16,
define void @left_alone(ptr %out, ptr dereferenceable(64) %a, ptr dereferenceable(64) %b, i1 %c, i64 %n) {
  %p = select i1 %c, ptr %a, ptr %b
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %p, i64 16, i1 true)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %p, i64 33, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %p, i64 %n, i1 false)
  call void @llvm.memmove.p0.p0.i64(ptr %out, ptr %p, i64 16, i1 false)
  ret void
}
