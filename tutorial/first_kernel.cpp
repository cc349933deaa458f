#include <wavejit/wavejit.h>

#include <iostream>

int main() {
  const wavejit::Device device = wavejit::Device::best();
  const wavejit::Program program = device.load(wavejit::Source::text(R"(
    template <class T>
    __global__ void scale(T* x, T factor) { x[threadIdx.x] *= factor; })"));

  const auto x = device.upload(std::vector{1.0F, 2.0F, 3.0F});
  program.kernel("scale<float>").launch({.grid = 1, .block = x.size()}, x, 2.5);

  for (const float value : x.download())
    std::cout << value << '\n';
}
