define i32 @f(i32 %x) {
  %y = mul i32 %x, 7, !sandboxaux !0
  ret i32 %y
}
!0 = !{i32 0}
