define i32 @f(i32 %x) {
  %y = mul i32 %x, 7, !sandboxvec !1, !sandboxaux !0
  ret i32 %y
}
!0 = !{i32 3}
!1 = distinct !{!"sandboxregion"}
