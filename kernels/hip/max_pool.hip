// Max pooling over square planes, with one thread for each output.
extern "C" __global__ void max_pool(const float* in, float* out, int planes, int inSide,
                                    int outSide, int window, int stride, int padding) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= planes * outSide * outSide)
    return;

  int left = index % outSide * stride - padding;
  int top = index / outSide % outSide * stride - padding;
  const float* plane = in + index / (outSide * outSide) * inSide * inSide;
  float best = -3.402823466e38f;
  for (int dy = 0; dy < window; ++dy) {
    for (int dx = 0; dx < window; ++dx) {
      int x = left + dx, y = top + dy;
      if (x >= 0 && x < inSide && y >= 0 && y < inSide)
        best = fmaxf(best, plane[y * inSide + x]);
    }
  }
  out[index] = best;
}
