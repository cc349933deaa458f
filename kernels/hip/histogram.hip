// Adds samples to bins of equal width that start at `lowest`, and ignores those outside them.
extern "C" __global__ void histogram(const int* samples, unsigned* bins, int count, int binCount,
                                     int lowest, int binWidth) {
  extern __shared__ unsigned blockBins[];
  for (int bin = threadIdx.x; bin < binCount; bin += blockDim.x)
    blockBins[bin] = 0;
  __syncthreads();

  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    int offset = samples[i] - lowest;
    if (offset >= 0 && offset < binCount * binWidth)
      atomicAdd(&blockBins[offset / binWidth], 1u);
  }
  __syncthreads();

  for (int bin = threadIdx.x; bin < binCount; bin += blockDim.x)
    atomicAdd(&bins[bin], blockBins[bin]);
}
