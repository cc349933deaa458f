// A radix-2 FFT of 2^log2Size points in each block. `sign` is -1 forward, and 1 backward.
extern "C" __global__ void fft(const float2* in, float2* out, int log2Size, float sign) {
  extern __shared__ float2 points[];
  int size = 1 << log2Size;
  for (int i = threadIdx.x; i < size; i += blockDim.x)
    points[__brev(i) >> (32 - log2Size)] = in[blockIdx.x * size + i];
  __syncthreads();

  for (int span = 1; span < size; span *= 2) {
    for (int butterfly = threadIdx.x; butterfly < size / 2; butterfly += blockDim.x) {
      int phase = butterfly % span;
      int low = 2 * butterfly - phase;
      float sine, cosine;
      sincosf(sign * 3.14159265358979f * phase / span, &sine, &cosine);
      float2 even = points[low], odd = points[low + span];
      float2 turned = make_float2(odd.x * cosine - odd.y * sine, odd.x * sine + odd.y * cosine);
      points[low] = even + turned;
      points[low + span] = even - turned;
    }
    __syncthreads();
  }

  for (int i = threadIdx.x; i < size; i += blockDim.x)
    out[blockIdx.x * size + i] = points[i];
}
