// A star-shaped finite-difference operator of any order, as in seismic imaging. The input has a
// halo of `radius` cells on each side.
extern "C" __global__ void stencil_3d(const double* in, double* out, const double* weights, int nx,
                                      int ny, int nz, int radius) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x >= nx || y >= ny || z >= nz)
    return;

  int row = nx + 2 * radius;
  int plane = row * (ny + 2 * radius);
  int at = (z + radius) * plane + (y + radius) * row + x + radius;
  double sum = 3.0 * weights[0] * in[at];
  for (int r = 1; r <= radius; ++r)
    sum += weights[r] * (in[at - r] + in[at + r] + in[at - r * row] + in[at + r * row] +
                         in[at - r * plane] + in[at + r * plane]);
  out[(z * ny + y) * nx + x] = sum;
}
