// Moves the values above a threshold to the front of each block's part of the output, in order.
extern "C" __global__ void compact(const int* in, int* out, int* keptCounts, int count,
                                   int threshold) {
  __shared__ int keptInWave[32];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int lane = threadIdx.x % warpSize;
  int wave = threadIdx.x / warpSize;

  bool keep = i < count && in[i] > threshold;
  unsigned long long keepers = __ballot(keep);
  if (lane == 0)
    keptInWave[wave] = __popcll(keepers);
  __syncthreads();

  int place = __popcll(keepers & ((1ull << lane) - 1));
  for (int earlier = 0; earlier < wave; ++earlier)
    place += keptInWave[earlier];
  if (keep)
    out[blockIdx.x * blockDim.x + place] = in[i];
  if (threadIdx.x == blockDim.x - 1)
    keptCounts[blockIdx.x] = place + keep;
}
