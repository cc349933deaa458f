target triple = "amdgcn-amd-amdhsa"
@t = internal addrspace(3) global [20000 x i32] poison
define amdgpu_kernel void @k(i32 %i) {
  %p = getelementptr i32, ptr addrspace(3) @t, i32 %i
  store volatile i32 1, ptr addrspace(3) %p
  ret void
}
