// C = alpha A B + beta C for row-major matrices, where A is m by k and B is k by n.
constexpr int tile = 16;

extern "C" __global__ void gemm(const float* a, const float* b, float* c, int m, int n, int k,
                                float alpha, float beta) {
  __shared__ float tileA[tile][tile];
  __shared__ float tileB[tile][tile];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * tile + ty;
  int column = blockIdx.x * tile + tx;

  float sum = 0.0f;
  for (int start = 0; start < k; start += tile) {
    tileA[ty][tx] = row < m && start + tx < k ? a[row * k + start + tx] : 0.0f;
    tileB[ty][tx] = start + ty < k && column < n ? b[(start + ty) * n + column] : 0.0f;
    __syncthreads();
    for (int i = 0; i < tile; ++i)
      sum += tileA[ty][i] * tileB[i][tx];
    __syncthreads();
  }
  if (row < m && column < n)
    c[row * n + column] = alpha * sum + beta * c[row * n + column];
}
