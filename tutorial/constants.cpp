#include "embedded.h"

#include <wavejit/wavejit.h>

#include <iostream>

int main() {
  const wavejit::Device device = wavejit::Device::best();
  const wavejit::Kernel smooth = device.load(embedded("kernels/smooth.hip")).kernel("smooth");
  const auto in = device.upload(std::vector<float>{0, 0, 15, 0, 0});
  const auto out = device.allocate<float>(in.size());

  for (const int radius : {1, 2, 1}) {
    smooth.launch({1, 64}, in, out, in.size(), wavejit::constant(radius));
    std::cout << "radius " << radius << ": the peak is " << out.download()[2]
              << ", variants: " << smooth.statistics().loadedVariants << '\n';
  }

  const std::vector<float> specialized = out.download();
  smooth.generic().launch({1, 64}, in, out, in.size(), 1);
  std::cout << "generic: " << (out.download() == specialized ? "the same" : "different") << '\n';
}
