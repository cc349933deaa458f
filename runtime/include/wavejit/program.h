#pragma once

#include <wavejit/buffer.h>
#include <wavejit/export.h>
#include <wavejit/kernel.h>
#include <wavejit/types.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace wavejit {

class ProgramState;

/// A source that has passed the front end for one device. Its kernels keep it alive.
class WAVEJIT_API Program {
public:
  /// Finds a kernel by its name or symbol, or instantiates a template such as "blur<float, 3>".
  Kernel kernel(std::string_view name) const;
  /// The kernels that the source defines without further instantiation.
  const std::vector<Signature>& kernels() const;

  /// A `__device__` or `__constant__` variable, which all variants of all kernels share.
  template <class T>
  Buffer<T> variable(std::string_view name) const {
    return Buffer<T>(variableMemory(name));
  }
  Memory variableMemory(std::string_view name) const;

  /// The compiler's warnings.
  const std::string& log() const;
  /// The front end's work so far: the load, and templates instantiated since.
  CompileCost frontEndCost() const;

private:
  friend class Device;
  explicit Program(std::shared_ptr<ProgramState> state) : state_(std::move(state)) {}

  std::shared_ptr<ProgramState> state_;
};

} // namespace wavejit
