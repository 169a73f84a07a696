// DLPack, in both directions.
#pragma once

#include "python/exports.h"

namespace paddle_compat {

inline Array exportable(const Matrix& matrix) {
  if (matrix.is_sparse()) {
    throw BufferError("DLPack cannot describe a sparse matrix; to_dense() and to_csr() can");
  }
  return values_of(matrix, "DLPack");
}

template <class Dense>
Array exportable(const Dense& dense) {
  return values_of(dense, "DLPack");
}

// `__dlpack__`. Each argument may be null or None.
Ref export_dlpack(Array values, PyObject* stream, PyObject* max_version, PyObject* dl_device,
                  PyObject* copy);
// `__dlpack_device__`
Ref dlpack_device(Device* device);

// Consumes a capsule. The dict describes its tensor, whose memory lives as long as "owner" does.
Ref take_dlpack(PyObject* capsule);

}  // namespace paddle_compat
