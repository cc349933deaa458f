// Gravitational accelerations between all pairs of bodies, each given as x, y, z and mass.
extern "C" __global__ void n_body(const float4* bodies, float* accelerations, int count,
                                  float softening) {
  extern __shared__ float4 nearby[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 self = bodies[min(i, count - 1)];

  float3 pull = make_float3(0.0f, 0.0f, 0.0f);
  for (int start = 0; start < count; start += blockDim.x) {
    int j = start + threadIdx.x;
    nearby[threadIdx.x] = j < count ? bodies[j] : make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    __syncthreads();
    for (int n = 0; n < blockDim.x; ++n) {
      float4 other = nearby[n];
      float3 apart = make_float3(other.x - self.x, other.y - self.y, other.z - self.z);
      float inverse =
          rsqrtf(apart.x * apart.x + apart.y * apart.y + apart.z * apart.z + softening * softening);
      pull += apart * (other.w * inverse * inverse * inverse);
    }
    __syncthreads();
  }

  if (i < count) {
    accelerations[3 * i] = pull.x;
    accelerations[3 * i + 1] = pull.y;
    accelerations[3 * i + 2] = pull.z;
  }
}
