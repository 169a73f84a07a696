// Dtypes and shapes, to and from Python and NumPy.
#pragma once

#include "python/ref.h"

#include <optional>

#include "core/array.h"

namespace paddle_compat {

// NumPy has bfloat16 only from `ml_dtypes`, which this imports.
Ref numpy_dtype(DType dtype);
// None for an array of another type, or in the other byte order.
std::optional<DType> dtype_of(PyArrayObject* array);
DType dtype_from(PyObject* name);
Ref dtype_names();

Shape shape_from(PyObject* extents);
Ref tuple_of(const Shape& shape);

}  // namespace paddle_compat
