// Normalizes each row with one block, whose size has to be a power of two up to 1024.
__device__ float sumOverBlock(float value) {
  __shared__ float partial[1024];
  partial[threadIdx.x] = value;
  __syncthreads();
  for (int active = blockDim.x / 2; active > 0; active /= 2) {
    if (threadIdx.x < active)
      partial[threadIdx.x] += partial[threadIdx.x + active];
    __syncthreads();
  }
  float sum = partial[0];
  // The next call overwrites the array.
  __syncthreads();
  return sum;
}

extern "C" __global__ void layer_norm(const float* in, float* out, const float* gamma,
                                      const float* beta, int features, float epsilon) {
  const float* row = in + blockIdx.x * features;

  float sum = 0.0f;
  for (int i = threadIdx.x; i < features; i += blockDim.x)
    sum += row[i];
  float mean = sumOverBlock(sum) / features;

  float squares = 0.0f;
  for (int i = threadIdx.x; i < features; i += blockDim.x)
    squares += (row[i] - mean) * (row[i] - mean);
  float scale = rsqrtf(sumOverBlock(squares) / features + epsilon);

  for (int i = threadIdx.x; i < features; i += blockDim.x)
    out[blockIdx.x * features + i] = (row[i] - mean) * scale * gamma[i] + beta[i];
}
