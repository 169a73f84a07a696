#include "core/transfer.h"

#include <utility>

namespace paddle_compat {

Matrix moved_to(const Matrix& matrix, Device* device) {
  if (matrix.device() == device) return matrix;
  if (!matrix.is_sparse()) {
    return Matrix::dense(matrix.storage().clone(device), matrix.height(), matrix.width());
  }
  SparseRows rows = matrix.sparse_rows();
  // The structure of a sparse matrix is never written in place, so both may hold these bytes.
  rows.starts = rows.starts.mirrored_on(device);
  rows.columns = rows.columns.mirrored_on(device);
  if (rows.values) rows.values = rows.values->clone(device);
  return Matrix::sparse(std::move(rows), matrix.height(), matrix.width());
}

Array moved_to(const Array& array, Device* device) {
  return Array(array.storage().to(device), array.dtype(), array.shape());
}

Arguments moved_to(const Arguments& arguments, Device* device) {
  std::vector<Slot> slots = arguments.slots();
  auto names = std::make_shared<std::vector<std::string>>(arguments.names());
  auto num_samples = arguments.stated_num_samples();
  for (Slot& slot : slots) {
    for (auto* matrix : {&slot.value, &slot.grad, &slot.in}) {
      if (*matrix) *matrix = moved_to(**matrix, device);
    }
    if (slot.ids) slot.ids = moved_to(*slot.ids, device);
    if (slot.array) slot.array = moved_to(*slot.array, device);
  }
  return Arguments(std::move(slots), std::move(names), num_samples);
}

}  // namespace paddle_compat
