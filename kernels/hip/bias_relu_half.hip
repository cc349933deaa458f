// A layer's epilogue in half precision, on pairs: out = leaky ReLU(in + bias) + residual.
// `features` has to be even.
extern "C" __global__ void bias_relu_half(const __half* in, const __half* bias,
                                          const __half* residual, __half* out, int rows,
                                          int features, float slope) {
  int pairsPerRow = features / 2;
  int pair = blockIdx.x * blockDim.x + threadIdx.x;
  if (pair >= rows * pairsPerRow)
    return;

  __half2 biased = __hadd2(reinterpret_cast<const __half2*>(in)[pair],
                           reinterpret_cast<const __half2*>(bias)[pair % pairsPerRow]);
  float2 wide = __half22float2(biased);
  __half2 activated = __floats2half2_rn(wide.x > 0.0f ? wide.x : slope * wide.x,
                                        wide.y > 0.0f ? wide.y : slope * wide.y);
  reinterpret_cast<__half2*>(out)[pair] =
      __hadd2(activated, reinterpret_cast<const __half2*>(residual)[pair]);
}
