#include "clamp.h"

__global__ void smooth(const float* in, float* out, int count, int radius) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count)
    return;
  float sum = 0;
  for (int step = -radius; step <= radius; ++step)
    sum += in[clampIndex(i + step, count)];
  out[i] = sum / (2 * radius + 1);
}
