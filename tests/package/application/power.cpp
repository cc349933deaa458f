#include "power.h"

#include "applicationKernels.h"

#include <wavejit/wavejit.h>

#include <iostream>

bool printPowers(int exponent) {
  try {
    const wavejit::Device device = wavejit::Device::cpu();
    const wavejit::Program program = device.load(applicationKernels("kernels/power.hip"));
    const auto x = device.upload(std::vector{1.0F, 2.0F, 4.0F});
    program.kernel("power<float>").launch({1, x.size()}, x, wavejit::constant(exponent));
    const std::vector<float> powers = x.download();
    std::cout << powers[0] << ' ' << powers[1] << ' ' << powers[2] << '\n';
    return true;
  } catch (const wavejit::Error& error) {
    std::cout << error.what() << '\n';
    return false;
  }
}
