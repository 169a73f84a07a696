// A float32 matrix: dense and row-major, or sparse in compressed rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "core/sizes.h"
#include "core/storage.h"

namespace paddle_compat {

// Row r holds the entries `starts[r]` to `starts[r + 1]`. A column may repeat within a row.
struct SparseRows {
  Storage starts;                 // height + 1 int32 values
  Storage columns;                // int32
  std::optional<Storage> values;  // float32; without them every entry is 1

  std::size_t entries() const { return columns.nbytes() / kItemSize; }
};

// A handle: its copies are the same matrix, so a slot sees the matrix that it was given refilled.
class Matrix {
 public:
  static Matrix dense(Storage storage, std::size_t height, std::size_t width);
  static Matrix zeros(std::size_t height, std::size_t width, Device* device);
  // Trusts the caller that the starts rise from 0 to the number of entries. Columns may lie
  // outside the width, since old programs declare loose ones; whoever indexes with them checks.
  static Matrix sparse(SparseRows rows, std::size_t height, std::size_t width);
  static Matrix sparse_zeros(std::size_t height, std::size_t width, bool has_values,
                             Device* device);

  std::size_t height() const { return state_->height; }
  std::size_t width() const { return state_->width; }
  bool is_sparse() const { return state_->sparse.has_value(); }
  Device* device() const;
  bool is_gpu() const { return device() != nullptr; }

  // Each throws UnsupportError, naming `operation`, for the other kind of matrix.
  Storage storage(const char* operation = "this operation") const;
  SparseRows sparse_rows(const char* operation = "this operation") const;

  // A negative index counts from the end.
  float at(std::int64_t row, std::int64_t column) const;
  void put(std::int64_t row, std::int64_t column, float value);
  // The legacy pair, whose arguments come in opposite orders and are checked loosely.
  float get(std::int64_t row, std::int64_t column) const;
  void set(std::int64_t column, std::int64_t row, float value);

  // Replaces the entries of a sparse matrix by checked ones, in host memory that it takes over.
  void assign_sparse(SparseRows rows);
  // The entries of one row, on the host and for reading. `starts` is left empty.
  SparseRows sparse_row(std::int64_t row, const char* operation) const;

  // `count` rows as dense values on the host: a view if the matrix is dense and there already.
  Storage host_rows(std::size_t first, std::size_t count) const;
  Matrix to_dense() const;
  // All the values of a dense matrix or the entries of a sparse one, on the host and for reading.
  Storage stored_values() const;
  double sum() const;

 private:
  struct State {
    std::size_t height;
    std::size_t width;
    Storage storage;
    std::optional<SparseRows> sparse;
  };

  explicit Matrix(State state) : state_(std::make_shared<State>(std::move(state))) {}

  RangeError outside(std::int64_t row, std::int64_t column) const;
  std::size_t cell(std::int64_t row, std::int64_t column) const;
  std::size_t legacy_cell(std::int64_t row, std::int64_t column, bool passes_legacy_check) const;
  float read_cell(std::size_t cell) const;
  void write_cell(std::size_t cell, float value);

  std::shared_ptr<State> state_;
};

// The value of each entry, on the host and for reading.
Storage entry_values(const SparseRows& rows);

// Throws ValueError unless host `rows` have the row starts and the lengths of `height` rows.
void check_sparse_layout(const SparseRows& rows, std::size_t height);

}  // namespace paddle_compat
