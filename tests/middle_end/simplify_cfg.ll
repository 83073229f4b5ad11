; RUN: amdgpu-cc opt -mcpu=gfx942 --verify -passes=simplify-cfg %s | filecheck %s

; CHECK-LABEL: @diamond
; CHECK-NOT: br
; CHECK: select i1 %c, i32 %a, i32 %b
define i32 @diamond(i1 %c, i32 %x) {
  br i1 %c, label %yes, label %no
yes:
  %a = add i32 %x, 1
  br label %join
no:
  %b = xor i32 %x, 5
  br label %join
join:
  %r = phi i32 [ %a, %yes ], [ %b, %no ]
  ret i32 %r
}

; CHECK-LABEL: @two_tests
; CHECK: [[BOTH:%.*]] = and i1 %c, %d
; CHECK-NEXT: br i1 [[BOTH]]
; CHECK-NOT: br i1
define void @two_tests(i1 %c, i32 %x, ptr addrspace(1) %p) {
  br i1 %c, label %second, label %done
second:
  %d = icmp sgt i32 %x, 3
  br i1 %d, label %body, label %done
body:
  store i32 1, ptr addrspace(1) %p
  br label %done
done:
  ret void
}

; CHECK-LABEL: @guarded_load
; CHECK: br i1 %c
define i32 @guarded_load(i1 %c, ptr addrspace(1) %p) {
entry:
  br i1 %c, label %then, label %join
then:
  %x = load i32, ptr addrspace(1) %p
  br label %join
join:
  %r = phi i32 [ %x, %then ], [ 0, %entry ]
  ret i32 %r
}

; CHECK-LABEL: @guarded_vote
; CHECK: br i1 %c
define i64 @guarded_vote(i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %x = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  br label %join
join:
  %r = phi i64 [ %x, %then ], [ 0, %entry ]
  ret i64 %r
}
