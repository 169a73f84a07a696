// The members of Matrix that know the compressed rows.
#include <algorithm>
#include <utility>

#include "core/matrix.h"

namespace paddle_compat {

namespace {

void check_column(std::int32_t column, std::size_t entry, std::size_t width) {
  if (column < 0 || static_cast<std::size_t>(column) >= width) {
    throw RangeError(
        message("entry ", entry, " has column ", column, ", outside a matrix of width ", width));
  }
}

void check_lengths(const SparseRows& rows, std::size_t height) {
  if (rows.starts.nbytes() != (height + 1) * kItemSize) {
    throw ValueError(message("a sparse matrix of ", height, " rows needs ", height + 1,
                             " row starts, got ", rows.starts.nbytes() / kItemSize));
  }
  if (rows.values && rows.values->nbytes() != rows.columns.nbytes()) {
    throw ValueError(message(rows.entries(), " columns need as many values, got ",
                             rows.values->nbytes() / kItemSize));
  }
}

// The entries from `first` up to `last`, on the host.
SparseRows entries_between(const SparseRows& rows, std::size_t first, std::size_t last) {
  auto part = [&](const Storage& all) {
    return all.slice(first * kItemSize, (last - first) * kItemSize).readable();
  };
  SparseRows entries{Storage(), part(rows.columns), std::nullopt};
  if (rows.values) entries.values = part(*rows.values);
  return entries;
}

}  // namespace

Storage entry_values(const SparseRows& rows) {
  if (rows.values) return rows.values->readable();
  Storage ones = Storage::allocate(nullptr, rows.columns.nbytes());
  std::fill_n(ones.data<float>(), rows.entries(), 1.0f);
  return ones;
}

void check_sparse_layout(const SparseRows& rows, std::size_t height) {
  check_lengths(rows, height);
  const std::int32_t* starts = rows.starts.data<std::int32_t>();
  if (starts[0] != 0) throw ValueError(message("the first row must start at 0, got ", starts[0]));
  for (std::size_t row = 0; row < height; ++row) {
    if (starts[row + 1] < starts[row]) {
      throw ValueError(message("row starts must not fall, but row ", row, " runs from ",
                               starts[row], " to ", starts[row + 1]));
    }
  }
  if (static_cast<std::size_t>(starts[height]) != rows.entries()) {
    throw ValueError(message("the last row must end at the number of columns given, ",
                             rows.entries(), ", got ", starts[height]));
  }
}

Matrix Matrix::sparse(SparseRows rows, std::size_t height, std::size_t width) {
  check_limit(height, kMaxExtent, "rows");
  check_limit(width, kMaxExtent, "columns");
  check_lengths(rows, height);
  return Matrix(State{height, width, Storage(), std::move(rows)});
}

Matrix Matrix::sparse_zeros(std::size_t height, std::size_t width, bool has_values,
                            Device* device) {
  check_limit(height, kMaxExtent, "rows");
  Storage nothing = Storage::allocate(device, 0);
  SparseRows rows{Storage::zeros(device, (height + 1) * kItemSize), nothing, std::nullopt};
  if (has_values) rows.values = nothing;
  return sparse(std::move(rows), height, width);
}

SparseRows Matrix::sparse_rows(const char* operation) const {
  if (!is_sparse()) {
    throw UnsupportError(message(operation, " needs a sparse matrix, and this one is dense"));
  }
  return *state_->sparse;
}

void Matrix::assign_sparse(SparseRows rows) {
  bool has_values = sparse_rows("sparseCopyFrom").values.has_value();
  if (has_values && !rows.values) rows.values = Storage();
  if (!has_values && rows.values) {
    if (rows.values->nbytes()) {
      throw ValueError("this sparse matrix holds no values; create it with isNonVal=False");
    }
    rows.values.reset();
  }
  check_sparse_layout(rows, height());
  for (std::size_t entry = 0; entry < rows.entries(); ++entry) {
    check_column(rows.columns.data<std::int32_t>()[entry], entry, width());
  }

  rows.starts = rows.starts.mirrored_on(device());
  rows.columns = rows.columns.mirrored_on(device());
  if (rows.values) rows.values = rows.values->to(device());
  std::swap(*state_->sparse, rows);
}

SparseRows Matrix::sparse_row(std::int64_t row, const char* operation) const {
  SparseRows rows = sparse_rows(operation);
  if (row < 0 || static_cast<std::size_t>(row) >= height()) {
    throw RangeError(message("row ", row, " is outside a matrix of ", height(), " rows"));
  }
  std::int32_t bounds[2];
  rows.starts.slice(row * kItemSize, sizeof bounds).read(bounds);
  return entries_between(rows, bounds[0], bounds[1]);
}

Matrix Matrix::to_dense() const {
  if (!is_sparse()) return *this;
  return dense(host_rows(0, height()).to(device()), height(), width());
}

Storage Matrix::host_rows(std::size_t first, std::size_t count) const {
  std::size_t nbytes = matrix_bytes(count, width());
  if (!is_sparse()) return storage().slice(first * width() * kItemSize, nbytes).to(nullptr);

  SparseRows rows = sparse_rows();
  Storage host_starts = rows.starts.slice(first * kItemSize, (count + 1) * kItemSize).readable();
  const std::int32_t* starts = host_starts.data<std::int32_t>();
  SparseRows entries = entries_between(rows, starts[0], starts[count]);
  Storage result = Storage::zeros(nullptr, nbytes);
  for (std::size_t row = 0; row < count; ++row) {
    float* cells = result.data<float>() + row * width();
    for (std::int32_t entry = starts[row]; entry < starts[row + 1]; ++entry) {
      std::int32_t column = entries.columns.data<std::int32_t>()[entry - starts[0]];
      check_column(column, entry, width());
      cells[column] += entries.values ? entries.values->data<float>()[entry - starts[0]] : 1;
    }
  }
  return result;
}

}  // namespace paddle_compat
