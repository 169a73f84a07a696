// Hands the values of a slot to NumPy and to DLPack consumers.
#pragma once

#include "python/views.h"

#include "core/arguments.h"

namespace paddle_compat {

// The values of a dense matrix or of a vector, sharing their memory.
inline Array values_of(const Matrix& matrix, const char* operation) {
  return {matrix.storage(operation), DType::k_float32, {matrix.height(), matrix.width()}};
}

template <class T>
Array values_of(const BasicVector<T>& vector, const char* /*operation*/) {
  return {vector.storage(), kDType<T>, {vector.size()}};
}

inline Array values_of(const Array& array, const char* /*operation*/) { return array; }

inline DType dtype_of(const Matrix&) { return DType::k_float32; }
inline DType dtype_of(const Array& array) { return array.dtype(); }
template <class T>
DType dtype_of(const BasicVector<T>&) {
  return kDType<T>;
}

// Throws UnsupportError for device memory.
Ref array_in_place(const Array& values);
// `__array__`. Values on a GPU are copied only where `copy` is true.
Ref array_protocol(const Array& values, PyObject* dtype, PyObject* copy);

// `__cuda_array_interface__`; throws an AttributeError unless the values are dense and on CUDA.
Ref cuda_array_interface(const Matrix& matrix);
Ref cuda_array_interface(const Array& array);
template <class T>
Ref cuda_array_interface(const BasicVector<T>& vector);

Ref dense_rows(const Matrix& matrix, std::size_t first, std::size_t count);
Ref sparse_columns(const Matrix& matrix, std::int64_t row);
Ref sparse_pairs(const Matrix& matrix, std::int64_t row);
Ref csr_arrays(const Matrix& matrix);
// (starts: IVector, columns: IVector, values: Vector | None), sharing memory.
Ref sparse_parts(const Matrix& matrix);

Ref names_of(const Arguments& arguments);
// What `args[i]` gives.
Ref payload(const Slot& slot);
// A list of each slot's payload, with NumPy views in place of the arrays that NumPy can view.
Ref viewed_payloads(const Arguments& arguments);

}  // namespace paddle_compat
