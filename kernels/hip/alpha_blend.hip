// Draws an overlay, whose last channel is its alpha, onto an 8-bit image with interleaved channels.
extern "C" __global__ void alpha_blend(const unsigned char* overlay, unsigned char* image,
                                       int width, int height, int channels, int opacity) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height)
    return;

  const unsigned char* from = overlay + (y * width + x) * (channels + 1);
  unsigned char* to = image + (y * width + x) * channels;
  int alpha = (from[channels] * opacity + 127) / 255;
  for (int c = 0; c < channels; ++c)
    to[c] = (from[c] * alpha + to[c] * (255 - alpha) + 127) / 255;
}
