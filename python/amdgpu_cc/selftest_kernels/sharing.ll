; LDS across a barrier, a shuffle and a global atomic.
@shared = internal addrspace(3) global [256 x i32] poison

define internal i32 @work(i32 %a, i32 %b, i32 %item, ptr addrspace(1) %out) {
  %mine = getelementptr i32, ptr addrspace(3) @shared, i32 %item
  store i32 %a, ptr addrspace(3) %mine
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %other = and i32 %b, 255
  %theirs = getelementptr i32, ptr addrspace(3) @shared, i32 %other
  %value = load i32, ptr addrspace(3) %theirs
  %result = call i32 @llvm.amdgcn.ds.swizzle(i32 %value, i32 1055) ; Exchanges neighbouring lanes.
  %old = atomicrmw add ptr addrspace(1) %out, i32 %result syncscope("agent") acq_rel
  ret i32 %result
}
