#include "core/matrix.h"

#include <numeric>
#include <utility>

#include "core/long_call.h"

namespace paddle_compat {

Matrix Matrix::dense(Storage storage, std::size_t height, std::size_t width) {
  if (storage.nbytes() != matrix_bytes(height, width)) {
    throw ValueError(
        message(storage.nbytes(), " bytes do not make a ", height, "x", width, " matrix"));
  }
  return Matrix(State{height, width, std::move(storage), std::nullopt});
}

Matrix Matrix::zeros(std::size_t height, std::size_t width, Device* device) {
  return dense(Storage::zeros(device, matrix_bytes(height, width)), height, width);
}

Device* Matrix::device() const {
  return is_sparse() ? state_->sparse->starts.device() : state_->storage.device();
}

Storage Matrix::storage(const char* operation) const {
  if (is_sparse()) {
    throw UnsupportError(message(operation, " needs a dense matrix, and this one is sparse; "
                                            "to_dense() and to_csr() give its values"));
  }
  return state_->storage;
}

RangeError Matrix::outside(std::int64_t row, std::int64_t column) const {
  return RangeError(message("row ", row, ", column ", column, " is outside a ", height(), "x",
                            width(), " matrix"));
}

std::size_t Matrix::cell(std::int64_t row, std::int64_t column) const {
  auto row_position = position_of(row, height());
  auto column_position = position_of(column, width());
  if (!row_position || !column_position) throw outside(row, column);
  return *row_position * width() + *column_position;
}

// The legacy check also let through columns past the width, which then fall in a later row.
std::size_t Matrix::legacy_cell(std::int64_t row, std::int64_t column,
                                bool passes_legacy_check) const {
  if (row < 0 || column < 0) throw outside(row, column);
  if (passes_legacy_check && !is_sparse()) {
    std::size_t flat = row * width() + column;
    if (flat < height() * width()) return flat;
  }
  return cell(row, column);
}

float Matrix::read_cell(std::size_t cell) const {
  float value = 0;
  if (!is_sparse()) {
    storage().slice(cell * kItemSize, kItemSize).read(&value);
    return value;
  }
  SparseRows row = sparse_row(cell / width(), "reading a value");
  auto column = static_cast<std::int32_t>(cell % width());
  for (std::size_t entry = 0; entry < row.entries(); ++entry) {
    if (row.columns.data<std::int32_t>()[entry] != column) continue;
    value += row.values ? row.values->data<float>()[entry] : 1;
  }
  return value;
}

void Matrix::write_cell(std::size_t cell, float value) {
  storage("writing a value").slice(cell * kItemSize, kItemSize).write(&value);
}

float Matrix::at(std::int64_t row, std::int64_t column) const {
  return read_cell(cell(row, column));
}

void Matrix::put(std::int64_t row, std::int64_t column, float value) {
  write_cell(cell(row, column), value);
}

float Matrix::get(std::int64_t row, std::int64_t column) const {
  bool passes = std::size_t(row) <= width() && std::size_t(column) <= height();
  return read_cell(legacy_cell(row, column, passes));
}

void Matrix::set(std::int64_t column, std::int64_t row, float value) {
  // Column `width` passed the legacy check too, by an off-by-one that no program can rely on.
  write_cell(legacy_cell(row, column, false), value);
}

Storage Matrix::stored_values() const {
  return is_sparse() ? entry_values(sparse_rows()) : storage().readable();
}

double Matrix::sum() const {
  Storage values = stored_values();
  const float* first = values.data<float>();
  const float* last = first + values.nbytes() / kItemSize;
  double total = 0;
  run_over_bytes(values.nbytes(), [&] { total = std::accumulate(first, last, 0.0); });
  return total;
}

}  // namespace paddle_compat
