// Transposes through a shared tile, so that both reads and writes are coalesced.
template <class T, int Tile>
__global__ void transpose(const T* in, T* out, int rows, int columns) {
  // The extra column avoids bank conflicts.
  __shared__ T tile[Tile][Tile + 1];

  int column = blockIdx.x * Tile + threadIdx.x;
  for (int i = threadIdx.y; i < Tile; i += blockDim.y) {
    int row = blockIdx.y * Tile + i;
    if (row < rows && column < columns)
      tile[i][threadIdx.x] = in[row * columns + column];
  }
  __syncthreads();

  int outColumn = blockIdx.y * Tile + threadIdx.x;
  for (int i = threadIdx.y; i < Tile; i += blockDim.y) {
    int outRow = blockIdx.x * Tile + i;
    if (outRow < columns && outColumn < rows)
      out[outRow * rows + outColumn] = tile[threadIdx.x][i];
  }
}
