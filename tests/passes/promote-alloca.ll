; RUN: amdgpu-cc opt -mcpu=gfx942 -passes=amdgpu-promote-alloca --verify %s | filecheck %s

; CHECK-LABEL: @byte_offset
; CHECK-NOT: alloca
; CHECK: [[INDEX:%.*]] = lshr i32 %i, 2
; CHECK: extractelement <8 x i32> {{.*}}, i32 [[INDEX]]
define amdgpu_kernel void @byte_offset(ptr addrspace(1) %out, i32 %x, i1 %c) {
  %a = alloca [8 x i32], addrspace(5)
  %i = and i32 %x, 28
  %p = getelementptr i8, ptr addrspace(5) %a, i32 %i
  %v = load i32, ptr addrspace(5) %p, align 1
  store i32 %v, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @whole_offset_is_formed_first
; CHECK-NOT: alloca
; CHECK: extractelement <8 x i32> {{.*}}, i32 7
; CHECK: extractelement <8 x i32> {{.*}}, i32 6
; CHECK: select i1 %c
define amdgpu_kernel void @whole_offset_is_formed_first(ptr addrspace(1) %out, i32 %x, i1 %c) {
  %a = alloca [8 x i32], addrspace(5)
  %i = select i1 %c, i32 -2, i32 -6
  %end = getelementptr i8, ptr addrspace(5) %a, i32 30
  %p = getelementptr i8, ptr addrspace(5) %end, i32 %i
  %v = load i32, ptr addrspace(5) %p, align 1
  store i32 %v, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @rows_of_three
; CHECK-NOT: alloca
; CHECK: extractelement <12 x i32> {{.*}}, i32 %
define amdgpu_kernel void @rows_of_three(ptr addrspace(1) %out, i32 %x, i1 %c) {
  %a = alloca [4 x [3 x i32]], addrspace(5)
  %p = getelementptr [3 x i32], ptr addrspace(5) %a, i32 %x
  %v = load i32, ptr addrspace(5) %p, align 1
  store i32 %v, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @rows_of_four_choose_among_rows
; CHECK-NOT: alloca
; CHECK: extractelement <3 x i32> {{.*}}, i32 %
define amdgpu_kernel void @rows_of_four_choose_among_rows(ptr addrspace(1) %out, i32 %x, i1 %c) {
  %a = alloca [3 x <4 x i32>], addrspace(5)
  %p = getelementptr <4 x i32>, ptr addrspace(5) %a, i32 %x
  %v = load i32, ptr addrspace(5) %p, align 1
  store i32 %v, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @bytes_are_packed
; CHECK-NOT: alloca
; CHECK: extractelement <4 x i32> {{.*}}, i32 %
; CHECK: trunc i32 {{.*}} to i8
define amdgpu_kernel void @bytes_are_packed(ptr addrspace(1) %out, i32 %x, i1 %c) {
  %a = alloca [16 x i8], addrspace(5)
  store i32 %x, ptr addrspace(5) %a
  %p = getelementptr i8, ptr addrspace(5) %a, i32 %x
  %v = load i8, ptr addrspace(5) %p, align 1
  store i8 %v, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @offset_of_five
; CHECK: alloca
; CHECK: load i32, ptr addrspace(5) %p
define amdgpu_kernel void @offset_of_five(ptr addrspace(1) %out, i32 %x, i1 %c) {
  %a = alloca <3 x i32>, addrspace(5)
  %i = select i1 %c, i32 4, i32 5
  %p = getelementptr i8, ptr addrspace(5) %a, i32 %i
  %v = load i32, ptr addrspace(5) %p, align 1
  store i32 %v, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @half_an_element
; CHECK: alloca
; CHECK: load i32, ptr addrspace(5) %p
define amdgpu_kernel void @half_an_element(ptr addrspace(1) %out, i32 %x, i1 %c) {
  %a = alloca [4 x i32], addrspace(5)
  %p = getelementptr i16, ptr addrspace(5) %a, i32 %x
  %v = load i32, ptr addrspace(5) %p, align 1
  store i32 %v, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @odd_constant_part
; CHECK: alloca
; CHECK: load i32, ptr addrspace(5) %p
define amdgpu_kernel void @odd_constant_part(ptr addrspace(1) %out, i32 %x, i1 %c) {
  %a = alloca [4 x i32], addrspace(5)
  %odd = getelementptr i8, ptr addrspace(5) %a, i32 2
  %p = getelementptr i32, ptr addrspace(5) %odd, i32 %x
  %v = load i32, ptr addrspace(5) %p, align 1
  store i32 %v, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @escapes
; CHECK: alloca
; CHECK: load i32, ptr addrspace(5) %p
define amdgpu_kernel void @escapes(ptr addrspace(1) %out, i32 %x, i1 %c) {
  %a = alloca [4 x i32], addrspace(5)
  %p = getelementptr i32, ptr addrspace(5) %a, i32 %x
  store ptr addrspace(5) %p, ptr addrspace(1) %out
  %v = load i32, ptr addrspace(5) %p, align 1
  store i32 %v, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @too_large
; CHECK: alloca
; CHECK: load i32, ptr addrspace(5) %p
define amdgpu_kernel void @too_large(ptr addrspace(1) %out, i32 %x, i1 %c) {
  %a = alloca [33 x i32], addrspace(5)
  %p = getelementptr i32, ptr addrspace(5) %a, i32 %x
  %v = load i32, ptr addrspace(5) %p, align 1
  store i32 %v, ptr addrspace(1) %out
  ret void
}

; 1024 work-items leave a wave 128 VGPRs, and arrays a quarter of those. The object in VGPRs is charged first.
; RUN: amdgpu-cc opt -mcpu=gfx942 -passes=amdgpu-vgpr-allocate,amdgpu-promote-alloca %s | filecheck %s --check-prefixes=SHARED
; SHARED-LABEL: @shares_the_budget
; SHARED: alloca [32 x i32]

; CHECK-LABEL: @shares_the_budget
; CHECK-NOT: alloca [32 x i32]
; CHECK: extractelement <32 x i32> {{.*}}, i32 %
define amdgpu_kernel void @shares_the_budget(ptr addrspace(1) %out, i32 %x, i1 %c) {
  %a = alloca [32 x i32], addrspace(5)
  %object = alloca i32, addrspace(13)
  store i32 0, ptr addrspace(13) %object
  %p = getelementptr i32, ptr addrspace(5) %a, i32 %x
  %v = load i32, ptr addrspace(5) %p, align 1
  store i32 %v, ptr addrspace(1) %out
  ret void
}
