; RUN: amdgpu-cc compile -mcpu=gfx1250 %s -filetype=asm -o - | filecheck %s
; On gfx1250, the VGPR that is added to a scalar base is signed, and can count in elements.

; CHECK-LABEL: signed_index:
; CHECK: global_store_b32 v0, {{v[0-9]+}}, s[{{[0-9:]+}}] scale_offset
define amdgpu_kernel void @signed_index(ptr addrspace(1) %out, i32 %first) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %index = sub i32 %first, %tid
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %index
  store i32 1, ptr addrspace(1) %at
  ret void
}

; CHECK-LABEL: unsigned_index:
; CHECK: global_store_b8 v[{{[0-9:]+}}], {{v[0-9]+}}, off
define amdgpu_kernel void @unsigned_index(ptr addrspace(1) %out, i32 %first) {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %index = sub i32 %first, %tid
  %wide = zext i32 %index to i64
  %at = getelementptr i8, ptr addrspace(1) %out, i64 %wide
  store i8 1, ptr addrspace(1) %at
  ret void
}
