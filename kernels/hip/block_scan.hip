// Inclusive prefix sums of each row. A block walks its row in chunks, and carries the total along.
extern "C" __global__ void block_scan(const int* in, int* out, int length) {
  extern __shared__ int chunk[];
  int thread = threadIdx.x;
  int row = blockIdx.x * length;

  int carry = 0;
  for (int start = 0; start < length; start += blockDim.x) {
    int i = start + thread;
    chunk[thread] = i < length ? in[row + i] : 0;
    __syncthreads();
    for (int distance = 1; distance < blockDim.x; distance *= 2) {
      int earlier = thread >= distance ? chunk[thread - distance] : 0;
      __syncthreads();
      chunk[thread] += earlier;
      __syncthreads();
    }
    if (i < length)
      out[row + i] = carry + chunk[thread];
    carry += chunk[blockDim.x - 1];
    __syncthreads();
  }
}
