// Vector (float32) and IVector (int32).
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/sizes.h"
#include "core/storage.h"

namespace paddle_compat {

// A handle: its copies are the same vector, so a slot sees the vector that it was given resized.
template <class T>
class BasicVector {
 public:
  using Value = T;

  // A vector that stands for someone else's buffer, such as a parameter's, is not `resizable`.
  explicit BasicVector(Storage storage, bool resizable = true);
  static BasicVector zeros(std::size_t size, Device* device);

  // By value, so that the bytes outlive a resize by another thread.
  Storage storage() const { return state_->storage; }
  std::size_t size() const { return state_->storage.nbytes() / kItemSize; }
  Device* device() const { return state_->storage.device(); }
  bool is_gpu() const { return device() != nullptr; }

  // A negative index counts from the end.
  T get(std::int64_t index) const;
  void set(std::int64_t index, T value);

  // In place, from a vector of the same size.
  void copy_from(const BasicVector& source);
  // In place at the same size; otherwise into new memory, and old views keep the old values.
  void assign(const Storage& values);
  // For a consumer that keeps the vector alive, and not its memory.
  void fix_size() const { state_->resizable = false; }

 private:
  struct State {
    Storage storage;
    bool resizable;
  };

  Storage element(std::int64_t index) const;

  std::shared_ptr<State> state_;
};

using Vector = BasicVector<float>;
using IVector = BasicVector<std::int32_t>;

extern template class BasicVector<float>;
extern template class BasicVector<std::int32_t>;

}  // namespace paddle_compat
