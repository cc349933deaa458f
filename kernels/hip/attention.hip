// softmax(scale Q K') V in one pass over the keys, with a thread for each query and a row of
// blocks for each head.
constexpr int maxHeadSize = 64;

extern "C" __global__ void attention(const float* queries, const float* keys, const float* values,
                                     float* out, int tokens, int headSize, float scale,
                                     bool causal) {
  int token = blockIdx.x * blockDim.x + threadIdx.x;
  if (token >= tokens)
    return;
  int head = blockIdx.y * tokens * headSize;
  int own = head + token * headSize;

  float weighted[maxHeadSize];
  for (int d = 0; d < headSize; ++d)
    weighted[d] = 0.0f;

  float highest = -3.402823466e38f, total = 0.0f;
  int visible = causal ? token + 1 : tokens;
  for (int key = 0; key < visible; ++key) {
    int other = head + key * headSize;
    float score = 0.0f;
    for (int d = 0; d < headSize; ++d)
      score += queries[own + d] * keys[other + d];
    score *= scale;

    float newHighest = fmaxf(highest, score);
    float rescale = expf(highest - newHighest);
    float weight = expf(score - newHighest);
    highest = newHighest;
    total = total * rescale + weight;
    for (int d = 0; d < headSize; ++d)
      weighted[d] = weighted[d] * rescale + weight * values[other + d];
  }

  for (int d = 0; d < headSize; ++d)
    out[own + d] = weighted[d] / total;
}
