// Reads NumPy arrays of any real dtype, stride and alignment in place.
#pragma once

#include "python/ref.h"

#include <cstddef>
#include <cstring>
#include <string>

namespace paddle_compat::pack {

struct Shape {
  static constexpr int kMaxRank = 8;

  int rank = 0;
  npy_intp extents[kMaxRank];

  std::size_t size() const;  // saturates instead of overflowing
  Shape without_first() const;
  std::string text() const;  // "3 values", "2x3 values" or "a single number"
};

// The caller keeps the array alive.
struct ArrayView {
  // Throws Misfit unless the array `is_readable`.
  explicit ArrayView(PyObject* array);
  static bool is_readable(PyObject* array);

  std::size_t length() const { return static_cast<std::size_t>(shape.extents[0]); }
  ArrayView at(std::size_t index) const;
  ArrayView column(std::size_t index) const;  // of a matrix

  void copy_to(float* target) const;  // in row-major order

  // Calls `use` with a value of the array's C type, to choose a template by.
  template <class Use>
  void with_type(Use use) const;

  const char* data;
  int type;
  Shape shape;
  npy_intp strides[Shape::kMaxRank];
};

template <class T>
T load(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

// Any byte but 0 is true to NumPy, while in C++ a bool must hold 0 or 1.
template <>
inline bool load<bool>(const char* address) {
  return *address != 0;
}

template <class Use>
void ArrayView::with_type(Use use) const {
  switch (type) {
    case NPY_FLOAT: return use(npy_float());
    case NPY_DOUBLE: return use(npy_double());
    case NPY_BOOL: return use(bool());
    case NPY_BYTE: return use(npy_byte());
    case NPY_UBYTE: return use(npy_ubyte());
    case NPY_SHORT: return use(npy_short());
    case NPY_USHORT: return use(npy_ushort());
    case NPY_INT: return use(npy_int());
    case NPY_UINT: return use(npy_uint());
    case NPY_LONG: return use(npy_long());
    case NPY_ULONG: return use(npy_ulong());
    case NPY_LONGLONG: return use(npy_longlong());
    case NPY_ULONGLONG: return use(npy_ulonglong());
  }
}

}  // namespace paddle_compat::pack
