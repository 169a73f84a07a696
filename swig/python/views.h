// Storage as NumPy arrays and lists.
#pragma once

#include "python/ref.h"

#include <cstddef>
#include <type_traits>

#include "core/array.h"

namespace paddle_compat {

template <class T>
constexpr int kTypeNumber = std::is_same_v<T, float> ? NPY_FLOAT32 : NPY_INT32;

template <class T>
constexpr DType kDType = std::is_same_v<T, float> ? DType::k_float32 : DType::k_int32;

inline PyArrayObject* raw(const Ref& array) {
  return reinterpret_cast<PyArrayObject*>(array.get());
}

// A NumPy array that shares host storage and keeps it alive.
Ref numpy_view(const Array& array);
Ref numpy_copy(const Array& array);

template <class T>
Ref numpy_view(const Storage& storage, const Shape& shape) {
  return numpy_view(Array(storage, kDType<T>, shape));
}

template <class T>
Ref numpy_copy(const Storage& storage, const Shape& shape) {
  return numpy_copy(Array(storage, kDType<T>, shape));
}

Ref bytes_of(const Storage& storage);

template <class T>
Ref list_of(const Storage& storage);

}  // namespace paddle_compat
