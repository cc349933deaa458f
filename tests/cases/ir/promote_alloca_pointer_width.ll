target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, <2 x ptr> %pair, i32 %i) {
  %slots = alloca [4 x ptr addrspace(3)], align 16, addrspace(5)
  store <2 x ptr> %pair, ptr addrspace(5) %slots
  %at = getelementptr ptr addrspace(3), ptr addrspace(5) %slots, i32 %i
  %one = load ptr addrspace(3), ptr addrspace(5) %at
  store ptr addrspace(3) %one, ptr addrspace(1) %out
  ret void
}
