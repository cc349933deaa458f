// Sorts each row in place, in shared memory. `padded` is a power of two, at least `length`.
extern "C" __global__ void bitonic_sort(unsigned* keys, int length, int padded) {
  extern __shared__ unsigned sorted[];
  unsigned* row = keys + blockIdx.x * length;
  for (int i = threadIdx.x; i < padded; i += blockDim.x)
    sorted[i] = i < length ? row[i] : 0xffffffffu;
  __syncthreads();

  for (int size = 2; size <= padded; size *= 2) {
    for (int stride = size / 2; stride > 0; stride /= 2) {
      for (int pair = threadIdx.x; pair < padded / 2; pair += blockDim.x) {
        int low = 2 * pair - pair % stride;
        unsigned first = sorted[low], second = sorted[low + stride];
        bool ascending = (low & size) == 0;
        if ((first > second) == ascending) {
          sorted[low] = second;
          sorted[low + stride] = first;
        }
      }
      __syncthreads();
    }
  }

  for (int i = threadIdx.x; i < length; i += blockDim.x)
    row[i] = sorted[i];
}
