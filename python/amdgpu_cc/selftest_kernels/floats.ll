; Correctly rounded division and square root, whose expansions are full of hazards.
define internal i32 @work(i32 %a, i32 %b, i32 %item, ptr addrspace(1) %out) {
  %x = uitofp i32 %a to float
  %odd = or i32 %b, 1
  %y = uitofp i32 %odd to float
  %ratio = fdiv float %x, %y
  %root = call float @llvm.sqrt.f32(float %ratio)
  %wide = fpext float %root to double
  %third = fdiv double %wide, 3.0
  %narrow = fptrunc double %third to float
  %result = bitcast float %narrow to i32
  ret i32 %result
}
