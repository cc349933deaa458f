#include <wavejit/wavejit.h>

#include <iostream>

int main() {
  const wavejit::Device device = wavejit::Device::best();
  const wavejit::Program program = device.load(wavejit::Source::text(R"(
    __device__ int total;
    __global__ void add(int amount) { atomicAdd(&total, amount); })"));
  const wavejit::Kernel add = program.kernel("add");

  const wavejit::Stream stream = device.createStream();
  const wavejit::LaunchConfig config{.grid = 4, .block = 256, .stream = stream};
  add.launch(config, 1);
  const wavejit::Event start = device.record(stream);
  add.launch(config, 2);
  std::clog << device.record(stream).millisecondsSince(start) << " ms\n";

  std::cout << program.variable<int>("total").download(stream)[0] << '\n';
}
