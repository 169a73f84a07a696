// Makes and fills the slot classes from Python data.
#pragma once

#include "python/ref.h"

#include "core/arguments.h"

namespace paddle_compat {

// Too little data is completed with zeros, as the last batch of a legacy reader needs.
Matrix matrix_from_list(PyObject* data, std::size_t height, std::size_t width, Device* device);
Matrix matrix_from_array(PyObject* data, bool copy, bool use_gpu);
void copy_array_to(const Matrix& matrix, PyObject* data);

// Checked only as numbers, in host memory of their own. `values` may be null or None.
SparseRows sparse_rows_from(PyObject* starts, PyObject* columns, PyObject* values);
Matrix empty_sparse_matrix(std::size_t height, std::size_t width, std::size_t entries,
                           bool has_values, bool transposed, PyObject* use_gpu);

template <class T>
BasicVector<T> vector_from_list(PyObject* data, Device* device);
template <class T>
BasicVector<T> vector_from_array(PyObject* data, bool copy, bool use_gpu);

Storage storage_of_bytes(PyObject* bytes);  // a copy, on the host
// From the arguments of `Storage(device, handle, offset, nbytes, owner, host_copy=None)`.
Storage storage_from(PyObject* args, PyObject* keywords);

// The same slots, with names and a count of real samples. Either may be None.
Arguments labelled(const Arguments& arguments, PyObject* names, PyObject* num_samples);

}  // namespace paddle_compat
