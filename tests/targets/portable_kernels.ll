; Kernels for test_against_llvm.py that suit every processor. A work-item reads two dwords and writes a row of eight.
target triple = "amdgcn-amd-amdhsa"

@shared = internal addrspace(3) global [128 x i32] poison
@table = internal addrspace(4) constant [4 x i32] [i32 3, i32 500, i32 -7, i32 90000]

define internal i32 @index() alwaysinline {
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = shl i32 %group, 7
  %index = add i32 %first, %tid
  ret i32 %index
}

define internal <2 x i32> @read(ptr addrspace(1) %in) alwaysinline {
  %index = call i32 @index()
  %at = getelementptr <2 x i32>, ptr addrspace(1) %in, i32 %index
  %pair = load <2 x i32>, ptr addrspace(1) %at
  ret <2 x i32> %pair
}

define internal void @write(ptr addrspace(1) %out, i32 %column, i32 %value) alwaysinline {
  %index = call i32 @index()
  %at = getelementptr [8 x i32], ptr addrspace(1) %out, i32 %index, i32 %column
  store i32 %value, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @arithmetic(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %uniform) {
  %pair = call <2 x i32> @read(ptr addrspace(1) %in)
  %a = extractelement <2 x i32> %pair, i32 0
  %b = extractelement <2 x i32> %pair, i32 1
  %wide = bitcast <2 x i32> %pair to i64
  %odd = or i32 %b, 1
  %divisor = zext i32 %odd to i64
  %quotient = sdiv i64 %wide, %divisor
  %r0 = trunc i64 %quotient to i32
  call void @write(ptr addrspace(1) %out, i32 0, i32 %r0)

  %x = sitofp i32 %a to float
  %y = uitofp i32 %odd to float
  %ratio = fdiv float %x, %y
  %r1 = bitcast float %ratio to i32
  call void @write(ptr addrspace(1) %out, i32 1, i32 %r1)

  %big = uitofp i64 %wide to double
  %root = call double @llvm.sqrt.f64(double %big)
  %root.bits = bitcast double %root to i64
  %r2 = trunc i64 %root.bits to i32
  call void @write(ptr addrspace(1) %out, i32 2, i32 %r2)

  %shorts = bitcast i32 %a to <2 x i16>
  %small = ashr <2 x i16> %shorts, splat (i16 9)
  %halves = sitofp <2 x i16> %small to <2 x half>
  %fused = call <2 x half> @llvm.fma.v2f16(<2 x half> %halves, <2 x half> %halves, <2 x half> <half 0.5, half 3.0>)
  %r3 = bitcast <2 x half> %fused to i32
  call void @write(ptr addrspace(1) %out, i32 3, i32 %r3)

  %brain = fptrunc float %ratio to bfloat
  %half = fptrunc float %ratio to half
  %square = fmul half %half, %half
  %low = bitcast bfloat %brain to i16
  %high = bitcast half %square to i16
  %one = insertelement <2 x i16> poison, i16 %low, i32 0
  %both = insertelement <2 x i16> %one, i16 %high, i32 1
  %r4 = bitcast <2 x i16> %both to i32
  call void @write(ptr addrspace(1) %out, i32 4, i32 %r4)

  %scalar = uitofp i32 %uniform to float
  %scaled = fmul float %scalar, 0x3FB99999A0000000
  %r5 = fptoui float %scaled to i32
  call void @write(ptr addrspace(1) %out, i32 5, i32 %r5)
  ret void
}

define amdgpu_kernel void @memory(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %uniform) {
  %private = alloca [4 x i32], addrspace(5)
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %pair = call <2 x i32> @read(ptr addrspace(1) %in)
  %a = extractelement <2 x i32> %pair, i32 0
  %b = extractelement <2 x i32> %pair, i32 1
  %own = getelementptr i32, ptr addrspace(3) @shared, i32 %tid
  store i32 %a, ptr addrspace(3) %own
  call void @barrier()
  %some = and i32 %b, 127
  %other = getelementptr i32, ptr addrspace(3) @shared, i32 %some
  atomicrmw add ptr addrspace(3) %other, i32 %b syncscope("workgroup") monotonic
  call void @barrier()
  %r0 = load i32, ptr addrspace(3) %own
  call void @write(ptr addrspace(1) %out, i32 0, i32 %r0)

  %place = and i32 %a, 3
  store volatile <4 x i32> <i32 1, i32 2, i32 3, i32 4>, ptr addrspace(5) %private, align 4
  %slot = getelementptr i32, ptr addrspace(5) %private, i32 %place
  %is.odd = trunc i32 %b to i1
  %flat.slot = addrspacecast ptr addrspace(5) %slot to ptr
  %flat.own = addrspacecast ptr addrspace(3) %own to ptr
  %either = select i1 %is.odd, ptr %flat.slot, ptr %flat.own
  %r1 = load volatile i32, ptr %either
  call void @write(ptr addrspace(1) %out, i32 1, i32 %r1)

  %entry = getelementptr i32, ptr addrspace(4) @table, i32 %place
  %r2 = load i32, ptr addrspace(4) %entry
  call void @write(ptr addrspace(1) %out, i32 2, i32 %r2)

  %resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 256, i32 RESOURCE_FLAGS)
  %offset = shl i32 %some, 2
  %r3 = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %resource, i32 %offset, i32 0, i32 0)
  call void @write(ptr addrspace(1) %out, i32 3, i32 %r3)

  %greatest = getelementptr [8 x i32], ptr addrspace(1) %out, i32 %place, i32 4
  atomicrmw umax ptr addrspace(1) %greatest, i32 %b syncscope("agent") acq_rel
  %count = getelementptr [8 x i32], ptr addrspace(1) %out, i32 %place, i32 5
  atomicrmw fadd ptr addrspace(1) %count, float 1.0 syncscope("agent") monotonic
  ret void
}

define internal void @barrier() alwaysinline convergent {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

define internal i32 @divisor(i32 %a, i32 %b) noinline {
  %is.done = icmp eq i32 %b, 0
  br i1 %is.done, label %done, label %more
more:
  %rest = urem i32 %a, %b
  %inner = call i32 @divisor(i32 %b, i32 %rest)
  %marked = mul i32 %inner, %b
  ret i32 %marked
done:
  ret i32 %a
}

define amdgpu_kernel void @control(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %uniform) {
entry:
  %pair = call <2 x i32> @read(ptr addrspace(1) %in)
  %a = extractelement <2 x i32> %pair, i32 0
  %b = extractelement <2 x i32> %pair, i32 1
  %is.negative = icmp slt i32 %a, 0
  %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %is.negative)
  %count = call i64 @llvm.ctpop.i64(i64 %votes)
  %r0 = trunc i64 %count to i32
  call void @write(ptr addrspace(1) %out, i32 0, i32 %r0)
  %r1 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %b, i32 %a, i32 275, i32 15, i32 7, i1 false)
  call void @write(ptr addrspace(1) %out, i32 1, i32 %r1)
  %r2 = call i32 @llvm.amdgcn.readlane.i32(i32 %b, i32 17)
  call void @write(ptr addrspace(1) %out, i32 2, i32 %r2)
  %left = and i32 %a, 63
  %right = and i32 %b, 15
  %r3 = call i32 @divisor(i32 %left, i32 %right)
  call void @write(ptr addrspace(1) %out, i32 3, i32 %r3)
  br label %loop
loop:
  %steps = phi i32 [ 0, %entry ], [ %next.steps, %latch ]
  %value = phi i32 [ %left, %entry ], [ %next, %latch ]
  %next.steps = add i32 %steps, 1
  switch i32 %value, label %step [ i32 0, label %done  i32 1, label %done ]
step:
  %is.odd = trunc i32 %value to i1
  %halved = lshr i32 %value, 1
  br i1 %is.odd, label %triple, label %latch
triple:
  %tripled = mul i32 %value, 3
  %raised = add i32 %tripled, 1
  call void @write(ptr addrspace(1) %out, i32 4, i32 %raised)
  br label %latch
latch:
  %next = phi i32 [ %halved, %step ], [ %raised, %triple ]
  br label %loop
done:
  call void @write(ptr addrspace(1) %out, i32 5, i32 %steps)
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 VERSION}
