#include <wavejit/wavejit.h>

#include <iostream>

namespace {

void attempt(const auto& action) {
  try {
    action();
  } catch (const wavejit::Error& error) {
    std::cout << error.what() << "\n\n";
  }
}

} // namespace

int main() {
  const wavejit::Device device = wavejit::Device::cpu();
  const auto source = wavejit::Source::text("__global__ void fill(int* x) { x[threadIdx.x] = N; }");
  attempt([&] { device.load(source); });

  const wavejit::Kernel fill = device.load(source, {.defines = {"N=7"}}).kernel("fill");
  attempt([&] { fill.launch({1, 8}, device.allocate<float>(8)); });
  attempt([&] { fill.checked().launch({1, 9}, device.allocate<int>(8)); });
}
