#include "embedded.h"

#include <wavejit/wavejit.h>

#include <iostream>
#include <numeric>

int main() {
  const wavejit::Device device = wavejit::Device::best();
  const wavejit::Kernel smooth = device.load(embedded("kernels/smooth.hip")).kernel("smooth");
  std::vector<float> ramp(100'000);
  std::iota(ramp.begin(), ramp.end(), 0.0F);
  const auto in = device.upload(ramp);
  const auto out = device.allocate<float>(ramp.size());

  const auto config = wavejit::LaunchConfig::covering(ramp.size());
  const std::array<wavejit::Argument, 4> arguments{in, out, ramp.size(), wavejit::constant(2)};
  const wavejit::TuneResult result = wavejit::tune(smooth, config, arguments, {.seconds = 1});
  std::clog << result.speedup() << " times as fast as the defaults\n";

  smooth.launchWith(config, arguments);
  std::cout << "element 500 is " << out.download()[500] << '\n';
}
