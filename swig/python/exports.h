// Hands the values of a slot to NumPy and to DLPack consumers.
#pragma once

#include "python/views.h"

#include "core/arguments.h"

namespace paddle_compat {

// The values of a dense matrix or of a vector.
struct DenseValues {
  Storage storage;
  Shape shape;
  bool holds_integers;
};

inline DenseValues values_of(const Matrix& matrix, const char* operation) {
  return {matrix.storage(operation), {matrix.height(), matrix.width()}, false};
}

template <class T>
DenseValues values_of(const BasicVector<T>& vector, const char* /*operation*/) {
  return {vector.storage(), {vector.size()}, std::is_integral_v<T>};
}

// Throws UnsupportError for device memory.
Ref array_in_place(const DenseValues& values);
Ref array_copy(const DenseValues& values);
// `__array__`. Values on a GPU are copied only where `copy` is true.
Ref array_protocol(const DenseValues& values, PyObject* dtype, PyObject* copy);

// `__cuda_array_interface__`; throws an AttributeError unless the values are dense and on CUDA.
Ref cuda_array_interface(const Matrix& matrix);
template <class T>
Ref cuda_array_interface(const BasicVector<T>& vector);

Ref dense_rows(const Matrix& matrix, std::size_t first, std::size_t count);
Ref sparse_columns(const Matrix& matrix, std::int64_t row);
Ref sparse_pairs(const Matrix& matrix, std::int64_t row);
Ref csr_arrays(const Matrix& matrix);
// (starts: IVector, columns: IVector, values: Vector | None), sharing memory.
Ref sparse_parts(const Matrix& matrix);

Ref names_of(const Arguments& arguments);

}  // namespace paddle_compat
