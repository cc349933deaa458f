target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %o) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %r = call i32 @llvm.amdgcn.permlane64.i32(i32 %t)
  store i32 %r, ptr addrspace(1) %o
  ret void
}
