// y = A x for a matrix in CSR form. A power-of-two group of lanes shares each row.
extern "C" __global__ void spmv(const int* rowStarts, const int* columns, const double* values,
                                const double* x, double* y, int rows, int lanesPerRow) {
  int thread = blockIdx.x * blockDim.x + threadIdx.x;
  int row = thread / lanesPerRow;
  int lane = thread % lanesPerRow;

  double sum = 0.0;
  if (row < rows)
    for (int i = rowStarts[row] + lane; i < rowStarts[row + 1]; i += lanesPerRow)
      sum += values[i] * x[columns[i]];
  for (int offset = lanesPerRow / 2; offset > 0; offset /= 2)
    sum += __shfl_down(sum, offset, lanesPerRow);
  if (row < rows && lane == 0)
    y[row] = sum;
}
