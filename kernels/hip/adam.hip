// One step of Adam, with weight decay either added to the gradient or decoupled from it (AdamW).
extern "C" __global__ void adam(float* weights, const float* gradients, float* means,
                                float* variances, int count, int step, float rate, float beta1,
                                float beta2, float epsilon, float decay, bool decoupled) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    float gradient = decoupled ? gradients[i] : gradients[i] + decay * weights[i];
    means[i] = beta1 * means[i] + (1.0f - beta1) * gradient;
    variances[i] = beta2 * variances[i] + (1.0f - beta2) * gradient * gradient;

    float mean = means[i] / (1.0f - powf(beta1, step));
    float variance = variances[i] / (1.0f - powf(beta2, step));
    float update = mean / (sqrtf(variance) + epsilon);
    if (decoupled)
      update += decay * weights[i];
    weights[i] -= rate * update;
  }
}
