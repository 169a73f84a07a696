// Writes numbers as any dtype. One that the dtype cannot hold throws Misfit; floats may round.
#pragma once

#include "python/ref.h"

#include "core/dtype.h"
#include "pack/array_view.h"
#include "pack/containers.h"

namespace paddle_compat::pack {

void write_number(PyObject* number, DType dtype, char* target);
void write_numbers(const Items& numbers, DType dtype, char* target);
void write_array(const ArrayView& array, DType dtype, char* target);  // in row-major order

// For Python: a number as the bytes of one value. Raises ValueError if it does not fit.
Ref value_bytes(PyObject* number, PyObject* dtype);

}  // namespace paddle_compat::pack
