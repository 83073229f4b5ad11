; Each of the other files defines @work, which gives one work-item's result from its two inputs.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @test(ptr addrspace(1) inreg %out, ptr addrspace(1) inreg %in) #0 {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = mul i32 %group, 256
  %index = add i32 %first, %item
  %from = getelementptr <2 x i32>, ptr addrspace(1) %in, i32 %index
  %pair = load <2 x i32>, ptr addrspace(1) %from
  %a = extractelement <2 x i32> %pair, i32 0
  %b = extractelement <2 x i32> %pair, i32 1
  %result = call i32 @work(i32 %a, i32 %b, i32 %item, ptr addrspace(1) %out)
  %slot = add i32 %index, 1
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %slot
  store i32 %result, ptr addrspace(1) %to
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,256" }
