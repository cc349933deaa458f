// The tuning files beside this hold a hash of its text, so it must never change.
#ifndef BLOCK
#define BLOCK 256
#endif

__global__ void scale(float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    x[i] *= 2;
}

template <int Items>
__global__ void scaleSome(float* x, int n) {
  for (int item = 0; item < Items; ++item)
    if (int i = (blockIdx.x * Items + item) * BLOCK + threadIdx.x; i < n)
      x[i] *= 2;
}
