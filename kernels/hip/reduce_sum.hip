// Adds an array to *total. The block size has to be a multiple of the wave size.
__device__ float sumOverWave(float value) {
  for (int offset = warpSize / 2; offset > 0; offset /= 2)
    value += __shfl_down(value, offset);
  return value;
}

extern "C" __global__ void reduce_sum(const float* in, float* total, int count,
                                      int itemsPerThread) {
  __shared__ float waveSums[32];
  int first = blockIdx.x * blockDim.x * itemsPerThread + threadIdx.x;
  float sum = 0.0f;
  for (int item = 0; item < itemsPerThread; ++item) {
    int i = first + item * blockDim.x;
    if (i < count)
      sum += in[i];
  }

  sum = sumOverWave(sum);
  if (threadIdx.x % warpSize == 0)
    waveSums[threadIdx.x / warpSize] = sum;
  __syncthreads();

  if (threadIdx.x < warpSize) {
    sum = sumOverWave(threadIdx.x < blockDim.x / warpSize ? waveSums[threadIdx.x] : 0.0f);
    if (threadIdx.x == 0)
      atomicAdd(total, sum);
  }
}
