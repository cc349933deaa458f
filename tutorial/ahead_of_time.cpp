#include "embedded.h"

#include <wavejit/wavejit.h>

#include <iostream>

int main() {
  const wavejit::Compilation compilation(embedded("kernels/smooth.hip"), "gfx942");
  const wavejit::CompileTask task{
      .constants = {{"radius", 2}}, .block = 64, .alignment = 16, .noAlias = true};

  const wavejit::CompiledCode code = compilation.compile(task);
  std::cout << code.kernels[0].symbol << " needs " << code.resources[0].scratchBytes
            << " bytes of scratch\n";

  compilation.fillCache(task);
}
