// Reads NumPy arrays and tensors of any real dtype, stride and alignment in place.
#pragma once

#include "python/ref.h"

#include <cstddef>
#include <cstring>
#include <optional>
#include <string>
#include <type_traits>

#include "core/dtype.h"

namespace paddle_compat::pack {

struct Shape {
  static constexpr int kMaxRank = 8;

  int rank = 0;
  npy_intp extents[kMaxRank];

  bool operator==(const Shape& other) const;
  bool operator!=(const Shape& other) const { return !(*this == other); }
  std::size_t size() const;  // saturates instead of overflowing
  Shape without_first() const;
  std::string text() const;  // "3 values", "2x3 values" or "a single number"
};

// The caller keeps the array alive.
struct ArrayView {
  // Values that lie a fixed number of bytes apart.
  struct Run {
    const char* data;
    npy_intp stride;
    std::size_t count;
  };

  // None unless `object` is an array or a host tensor that can be read as it is. One that hides
  // a value behind a mask throws Misfit.
  static std::optional<ArrayView> of(PyObject* object);
  // Throws Misfit where `of` gives none.
  static ArrayView expect(PyObject* object);

  std::size_t length() const { return static_cast<std::size_t>(shape.extents[0]); }
  bool has_contiguous_rows() const;
  ArrayView at(std::size_t index) const;
  ArrayView rows(std::size_t first, std::size_t count) const;
  ArrayView as_one_row() const;
  ArrayView column(std::size_t index) const;  // of a matrix

  // Both go in row-major order.
  void copy_to(float* target) const;
  template <class Use>
  void for_each_run(Use use) const;

  const char* data;
  DType dtype;
  Shape shape;
  npy_intp strides[Shape::kMaxRank];

 private:
  ArrayView coalesced() const;
};

void refuse_masked(PyObject* array);

// What a value is read as: C++ cannot compute with the short floats.
template <class T>
using Loaded = std::conditional_t<std::is_arithmetic_v<T>, T, float>;

template <class T>
Loaded<T> load(const char* address) {
  T value;
  std::memcpy(static_cast<void*>(&value), address, sizeof value);
  return static_cast<Loaded<T>>(value);
}

// Any byte but 0 is true to NumPy, while in C++ a bool must hold 0 or 1.
template <>
inline bool load<bool>(const char* address) {
  return *address != 0;
}

template <class Use>
void ArrayView::for_each_run(Use use) const {
  if (shape.size() == 0) return;
  if (shape.rank == 1) return use(Run{data, strides[0], length()});
  ArrayView view = coalesced();
  int last = view.shape.rank - 1;
  Run run{view.data, view.strides[last], static_cast<std::size_t>(view.shape.extents[last])};
  npy_intp index[Shape::kMaxRank] = {};
  for (int axis = 0; axis >= 0;) {
    use(run);
    for (axis = last - 1; axis >= 0 && ++index[axis] == view.shape.extents[axis]; --axis) {
      run.data -= (index[axis] - 1) * view.strides[axis];
      index[axis] = 0;
    }
    if (axis >= 0) run.data += view.strides[axis];
  }
}

}  // namespace paddle_compat::pack
