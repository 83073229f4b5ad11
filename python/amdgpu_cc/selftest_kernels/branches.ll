; A loop that lanes leave at different times.
define internal i32 @work(i32 %a, i32 %b, i32 %item, ptr addrspace(1) %out) {
entry:
  %start = and i32 %a, 1023
  br label %loop
loop:
  %n = phi i32 [ %start, %entry ], [ %half, %even ], [ %grown, %odd ]
  %steps = phi i32 [ 0, %entry ], [ %more, %even ], [ %more, %odd ]
  %more = add i32 %steps, 1
  %done = icmp ule i32 %n, 1
  br i1 %done, label %exit, label %choose
choose:
  %is_odd = trunc i32 %n to i1
  br i1 %is_odd, label %odd, label %even
even:
  %half = lshr i32 %n, 1
  br label %loop
odd:
  %triple = mul i32 %n, 3
  %grown = add i32 %triple, 1
  br label %loop
exit:
  ret i32 %steps
}
