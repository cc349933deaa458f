// The k highest scores of each row, highest first; of equal scores, the earlier one wins.
constexpr int maxK = 32;

extern "C" __global__ void top_k(const float* scores, float* topScores, int* topIndices, int rows,
                                 int length, int k) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows)
    return;

  float best[maxK];
  int where[maxK];
  for (int j = 0; j < k; ++j) {
    best[j] = -3.402823466e38f;
    where[j] = -1;
  }

  for (int i = 0; i < length; ++i) {
    float score = scores[row * length + i];
    if (score <= best[k - 1])
      continue;
    best[k - 1] = score;
    where[k - 1] = i;
    for (int j = k - 1; j > 0; --j) {
      if (best[j] > best[j - 1]) {
        best[j] = best[j - 1];
        where[j] = where[j - 1];
        best[j - 1] = score;
        where[j - 1] = i;
      }
    }
  }

  for (int j = 0; j < k; ++j) {
    topScores[row * k + j] = best[j];
    topIndices[row * k + j] = where[j];
  }
}
