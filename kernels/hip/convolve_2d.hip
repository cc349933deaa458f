// Filters an image with a square of weights. Pixels beyond the border repeat the nearest one.
extern "C" __global__ void convolve_2d(const float* in, float* out, const float* weights, int width,
                                       int height, int radius) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height)
    return;

  int side = 2 * radius + 1;
  float sum = 0.0f;
  for (int dy = -radius; dy <= radius; ++dy) {
    int row = min(max(y + dy, 0), height - 1);
    for (int dx = -radius; dx <= radius; ++dx) {
      int column = min(max(x + dx, 0), width - 1);
      sum += weights[(dy + radius) * side + dx + radius] * in[row * width + column];
    }
  }
  out[y * width + x] = sum;
}
