; RUN: amdgpu-cc opt -mcpu=gfx942 -passes= --verify %s | filecheck %s

source_filename = "language.c"
target triple = "amdgpu9.42-amd-amdhsa"

$shared = comdat any

; CHECK: @"a name \C3\A9" = internal addrspace(4) constant
@"a name \C3\A9" = private unnamed_addr addrspace(4) constant [3 x i8] c"ab\00", section ".rodata", align 1
@shared = linkonce_odr hidden addrspace(1) global ptr @callee, comdat, !dbg !8
@other_name = internal alias i32 (i32), ptr @callee
; CHECK: @llvm.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @shared to ptr)]
@llvm.compiler.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @shared to ptr)], section "llvm.metadata"

; CHECK-LABEL: define internal i32 @callee(i32 signext %0) noinline "denormal-fp-math"="ieee,ieee" "denormal-fp-math-f32"="preserve-sign,preserve-sign"
define internal fastcc noundef range(i32 0, 9) i32 @callee(i32 noundef signext) unnamed_addr #1 !dbg !8 {
    #dbg_value(i32 %0, !8, !DIExpression(DW_OP_constu, 1), !8)
  ret i32 %0, !dbg !8 /* a comment */
}

; CHECK-LABEL: @atomics(
; CHECK: load atomic volatile i32, ptr %p syncscope("agent-one-as") acquire, align 4
; CHECK: atomicrmw fadd ptr %p, float 1.000000e+00 syncscope("workgroup") monotonic, align 4, !noalias.addrspace !{i32 5, i32 6}, !amdgpu.no.fine.grained.memory
; CHECK: cmpxchg ptr %p, i64 0, i64 1 acq_rel acquire, align 8, !amdgpu.no.remote.memory
; CHECK: icmp eq i64
; CHECK: fence syncscope("workgroup") release, !mmra !{!"amdgpu-synchronize-as", !"local"}
; CHECK: store i32 %a, ptr %p, align 4, !nontemporal
define i1 @atomics(ptr %p) {
  %a = load atomic volatile i32, ptr %p syncscope("agent-one-as") acquire, align 4
  %b = atomicrmw fadd ptr %p, float 1.0 syncscope("workgroup") monotonic, !noalias.addrspace !3, !amdgpu.no.fine.grained.memory !{}
  %c = cmpxchg weak ptr %p, i64 0, i64 1 release acquire, !amdgpu.no.remote.memory !{}
  %ok = extractvalue { i64, i1 } %c, 1
  fence syncscope("workgroup") release, !mmra !4
  store i32 %a, ptr %p, !nontemporal !{i32 1}
  ret i1 %ok
}

; CHECK-LABEL: @calls(
; CHECK-NEXT: b0:
; CHECK-NEXT: %a = call afn float @llvm.exp2.f32(float %x)
; CHECK-NEXT: %b = call float @llvm.roundeven.f32(float %a)
; CHECK-NEXT: %c = call i32 @llvm.ctlz.i32(i32 %n, i1 true)
; CHECK-NEXT: call void @llvm.memcpy.p0.p0.i64(ptr align 8 %p, ptr align 2 %p, i64 4, i1 false)
; CHECK-NEXT: %d = call i64 @llvm.read_register(metadata !{!"exec"})
; CHECK-NEXT: %e = call i32 asm sideeffect "v_mov_b32 $0, $1\0A", "=v,v"(i32 %c)
; CHECK-NEXT: %f = call i32 @callee(i32 %e)
; CHECK-NEXT: %g = fdiv float %a, %b, !fpmath
; CHECK-NEXT: %h = fdiv float %a, %b{{$}}
; CHECK-NEXT: asm sideeffect "", "=v,0"(float %g)
; CHECK-NEXT: fadd float
; CHECK-NEXT: %i = call float asm sideeffect "", "=v,0"
; CHECK-NEXT: ret i32 %f
define i32 @calls(float %x, i32 %n, ptr %p) {
  %a = tail call afn float @llvm.exp2.float(float noundef %x) #1
  %b = call float @llvm.rint(float %a) nounwind readnone
  call void @llvm.lifetime.start.p0(i64 4, ptr nonnull %p)
  %c = call i32 @llvm.ctlz.i32(i32 %n, i1 true)
  call void @llvm.dbg.value(metadata i32 %c, metadata !8, metadata !DIExpression())
  call void @llvm.memcpy.inline.p0.p0.i64(ptr align 8 dereferenceable(4) %p, ptr align 2 %p, i64 4, i1 false)
  %d = call i64 @llvm.read_register.i64(metadata !5)
  %e = call i32 asm sideeffect "v_mov_b32 $0, $1\0A", "=v,v"(i32 %c) #1, !srcloc !3
  %expected = call i32 @llvm.expect.i32(i32 %e, i32 0)
  %f = call fastcc i32 @other_name(i32 %expected) [ "bundle"(i32 0) ]
  %g = fdiv float %a, %b, !fpmath !{float 2.5}
  %h = fdiv float %a, %b, !fpmath !{float 1.0}
  %i = call float @llvm.experimental.constrained.fadd.f32(float %g, float %h, metadata !"round.tonearest", metadata !"fpexcept.ignore")
  ret i32 %f
}

; CHECK-LABEL: define amdgpu_kernel void @control(i32 inreg %n, ptr addrspace(4) byref({ i32, i64 }) align 8 %s)
; CHECK-SAME: !reqd_work_group_size !{i32 64, i32 2, i32 1}
; CHECK: %i = phi i32 [ 0, %b0 ], [ 0, %b0 ], [ %next, %b1 ]
; CHECK: br i1 %more, label %b1, label %b3, !llvm.loop !{!{}, !{!"llvm.loop.unroll.count", i32 4}}
; CHECK-NOT: mul
define amdgpu_kernel void @control(i32 inreg %n, ptr addrspace(4) byref({ i32, i64 }) %s) !reqd_work_group_size !1 {
"the entry":
  switch i32 %n, label %done [
    i32 1, label %loop
    i32 2, label %loop
  ]
loop:
  %i = phi i32 [ %next, %loop ], [ %self, %dead ], [ 0, %"the entry" ], [ 0, %"the entry" ]
  %next = add nuw nsw i32 %i, 1
  %more = icmp samesign ult i32 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !6
dead:
  %self = mul i32 %self, 2
  br label %loop
done:
  ret void
}

; CHECK-LABEL: @members(
; CHECK: [[INNER:%t[0-9]+]] = extractvalue { i8, [2 x i32] } %s, 1
; CHECK-NEXT: [[NEW:%t[0-9]+]] = insertvalue [2 x i32] [[INNER]], i32 7, 1
; CHECK-NEXT: %r = insertvalue { i8, [2 x i32] } %s, [2 x i32] [[NEW]], 1
define { i8, [2 x i32] } @members({ i8, [2 x i32] } %s) {
  %r = insertvalue { i8, [2 x i32] } %s, i32 7, 1, 1
  ret { i8, [2 x i32] } %r
}

declare i32 @llvm.ctlz.i32(i32, i1 immarg) #1
declare i32 @printf(ptr, ...)

attributes #1 = { noinline nounwind memory(argmem: read) alignstack=4
                  denormal_fpenv(ieee, float: preservesign) }

; CHECK: !"amdhsa_code_object_version", i32 500
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!1 = !{i32 64, i32 2, i32 1}
!3 = !{i32 5, i32 6}
!4 = !{!"amdgpu-synchronize-as", !"local"}
!5 = !{!"exec"}
!6 = distinct !{!6, !8, !7}
!7 = !{!"llvm.loop.unroll.count", i32 4}
!8 = !DILocation(line: 3, column: 1,
                 scope: !DIFile(filename: "a)b", directory: ""))
