target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k() {
  call void asm sideeffect "v_no_such_op v0", ""()
  ret void
}
