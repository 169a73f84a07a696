// Storage of float32 or int32 as NumPy arrays and lists.
#pragma once

#include "python/ref.h"

#include <cstddef>
#include <type_traits>
#include <vector>

#include "core/storage.h"

namespace paddle_compat {

using Shape = std::vector<std::size_t>;

template <class T>
constexpr int kTypeNumber = std::is_same_v<T, float> ? NPY_FLOAT32 : NPY_INT32;

inline PyArrayObject* raw(const Ref& array) {
  return reinterpret_cast<PyArrayObject*>(array.get());
}

// A NumPy array that shares host storage and keeps it alive.
template <class T>
Ref numpy_view(const Storage& storage, const Shape& shape);

template <class T>
Ref numpy_copy(const Storage& storage, const Shape& shape);

template <class T>
Ref list_of(const Storage& storage);

}  // namespace paddle_compat
