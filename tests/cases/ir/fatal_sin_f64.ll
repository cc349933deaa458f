target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %o, double %x) {
  %r = call double @llvm.sin.f64(double %x)
  store double %r, ptr addrspace(1) %o
  ret void
}
