target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %o, i32 %n) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %c = icmp ult i32 %t, %n
  %r = call i32 @llvm.amdgcn.ballot.i32(i1 %c)
  store i32 %r, ptr addrspace(1) %o
  ret void
}
