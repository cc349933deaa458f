; A constant that arrives through a call ends as an inline operand if it has that form, else as a
; literal. With the size kind the loop stays a loop.
; RUN: %opt-gfx942 -passes=wavejit-pipeline %s | %generate -processor=gfx942 -verify-machineinstrs \
; RUN:   | FileCheck %s -check-prefixes=CHECK,FAST
; RUN: %opt-gfx1100 -passes='wavejit-pipeline<size>' %s \
; RUN:   | %generate -processor=gfx1100 -verify-machineinstrs | FileCheck %s -check-prefixes=CHECK,SMALL

; CHECK: v_mul_f32_e32 v{{[0-9]+}}, 4.0, v
; CHECK: v_add_f32_e32 v{{[0-9]+}}, 0x40400000, v
; FAST-NOT: s_cbranch
; SMALL: s_cbranch
define amdgpu_kernel void @variant(ptr addrspace(1) %p) {
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr float, ptr addrspace(1) %p, i32 %thread
  call void @generic(ptr addrspace(1) %own, float 4.0, float 3.0, i32 48)
  ret void
}

define internal void @generic(ptr addrspace(1) %p, float %scale, float %shift, i32 %count) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = load volatile float, ptr addrspace(1) %p
  %scaled = fmul float %x, %scale
  %shifted = fadd float %scaled, %shift
  store volatile float %shifted, ptr addrspace(1) %p
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %count
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
