; A call, scratch memory behind a flat pointer, and a table of constants.
@primes = internal addrspace(4) constant [4 x i32] [i32 2, i32 3, i32 5, i32 7]

define internal void @scale(ptr %place, i32 %choice) noinline {
  %entry = getelementptr i32, ptr addrspace(4) @primes, i32 %choice
  %factor = load i32, ptr addrspace(4) %entry
  %old = load i32, ptr %place
  %new = mul i32 %old, %factor
  store i32 %new, ptr %place
  ret void
}

define internal i32 @work(i32 %a, i32 %b, i32 %item, ptr addrspace(1) %out) {
  %array = alloca [64 x i32], addrspace(5)
  %index = and i32 %b, 63
  %place = getelementptr i32, ptr addrspace(5) %array, i32 %index
  store i32 %a, ptr addrspace(5) %place
  %flat = addrspacecast ptr addrspace(5) %place to ptr
  %choice = lshr i32 %b, 30
  call void @scale(ptr %flat, i32 %choice)
  %result = load i32, ptr addrspace(5) %place
  ret i32 %result
}
