; y[i] = a * x[i] + y[i], for i below n, in workgroups of 256.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @saxpy(float %a, ptr addrspace(1) noalias readonly %x, ptr addrspace(1) noalias %y, i32 %n) #0 {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %group, 256
  %i = add i32 %first, %lane
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %update, label %done

update:
  %index = zext i32 %i to i64
  %x.at = getelementptr inbounds float, ptr addrspace(1) %x, i64 %index
  %y.at = getelementptr inbounds float, ptr addrspace(1) %y, i64 %index
  %x.i = load float, ptr addrspace(1) %x.at
  %y.i = load float, ptr addrspace(1) %y.at
  %sum = call float @llvm.fma.f32(float %a, float %x.i, float %y.i)
  store float %sum, ptr addrspace(1) %y.at
  br label %done

done:
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,256" }
