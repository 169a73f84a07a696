// Values of any dtype and shape, in C order. Layers work on Matrix, which is always float32.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "core/dtype.h"
#include "core/errors.h"
#include "core/storage.h"

namespace paddle_compat {

using Shape = std::vector<std::size_t>;

// A handle: its copies share the values.
class Array {
 public:
  static constexpr std::size_t kMaxRank = 8;

  Array(Storage storage, DType dtype, Shape shape)
      : storage_(std::move(storage)), dtype_(dtype), shape_(std::move(shape)) {
    std::size_t nbytes = info(dtype).size;
    bool overflows = false;
    for (std::size_t extent : shape_) overflows |= __builtin_mul_overflow(nbytes, extent, &nbytes);
    if (shape_.size() > kMaxRank || overflows || nbytes != storage_.nbytes()) {
      throw ValueError(message(storage_.nbytes(), " bytes are no array of that shape and dtype"));
    }
  }

  const Storage& storage() const { return storage_; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  std::size_t rows() const { return shape_.empty() ? 1 : shape_[0]; }
  Device* device() const { return storage_.device(); }
  bool is_gpu() const { return device() != nullptr; }

 private:
  Storage storage_;
  DType dtype_;
  Shape shape_;
};

}  // namespace paddle_compat
