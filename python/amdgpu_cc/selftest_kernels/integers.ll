; Multiplication, shifts and division in 64 bits.
define internal i32 @work(i32 %a, i32 %b, i32 %item, ptr addrspace(1) %out) {
  %x = zext i32 %a to i64
  %y = zext i32 %b to i64
  %product = mul i64 %x, %y
  %count = and i64 %y, 31
  %shifted = lshr i64 %x, %count
  %divisor = or i64 %shifted, 1
  %quotient = udiv i64 %product, %divisor
  %result = trunc i64 %quotient to i32
  ret i32 %result
}
