// One explicit step of the heat equation on a pitched plate, whose edges keep their temperature.
extern "C" __global__ void heat_2d(const float* in, float* out, int width, int height, int pitch,
                                   float diffusivity, float dt, float dx, float dy) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height)
    return;

  int at = y * pitch + x;
  float centre = in[at];
  if (x == 0 || y == 0 || x == width - 1 || y == height - 1) {
    out[at] = centre;
    return;
  }
  float alongX = (in[at - 1] - 2.0f * centre + in[at + 1]) / (dx * dx);
  float alongY = (in[at - pitch] - 2.0f * centre + in[at + pitch]) / (dy * dy);
  out[at] = centre + diffusivity * dt * (alongX + alongY);
}
