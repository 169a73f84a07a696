// The members of Matrix for compressed rows.

namespace paddle_compat {

%extend Matrix {
  %feature("docstring") createSparse
      "createSparse(height, width, nnz, isNonVal=True, trans=False, useGpu=None)\n--\n\n"
      "An empty sparse matrix, for `sparseCopyFrom` to fill with any number of entries.\n\n"
      "With `isNonVal` it stores only columns, and every entry is 1.";
  static Matrix createSparse(std::size_t height, std::size_t width, std::size_t nnz,
                             bool isNonVal = true, bool trans = false, PyObject* useGpu = nullptr) {
    return empty_sparse_matrix(height, width, nnz, !isNonVal, trans, useGpu);
  }

  %feature("docstring") sparseCopyFrom "sparseCopyFrom($self, rows, cols, values=())\n--\n\n"
      "Replace the entries. Row r holds `cols[rows[r]:rows[r + 1]]`, and the same of `values`.";
  void sparseCopyFrom(PyObject* rows, PyObject* cols, PyObject* values = nullptr) {
    $self->assign_sparse(sparse_rows_from(rows, cols, values));
  }

  %feature("docstring") getSparseValueType "getSparseValueType($self)\n--\n\n"
      "SPARSE_VALUE or SPARSE_NON_VALUE.";
  int getSparseValueType() { return $self->sparse_rows("getSparseValueType").values ? 1 : 0; }

  %feature("docstring") getSparseFormat "getSparseFormat($self)\n--\n\nSPARSE_CSR.";
  int getSparseFormat() {
    $self->sparse_rows("getSparseFormat");
    return 0;
  }

  %feature("docstring") getSparseRowCols "getSparseRowCols($self, i)\n--\n\n"
      "The columns of the entries in row `i`.";
  Ref getSparseRowCols(std::int64_t i) { return sparse_columns(*$self, i); }

  %feature("docstring") getSparseRowColsVal "getSparseRowColsVal($self, i)\n--\n\n"
      "The entries in row `i` as (column, value) pairs.";
  Ref getSparseRowColsVal(std::int64_t i) { return sparse_pairs(*$self, i); }

  %feature("docstring") to_dense "to_dense($self)\n--\n\n"
      "A dense matrix with these values, on the same device. Entries in one cell add up.";
  Matrix to_dense() { return $self->to_dense(); }

  %feature("docstring") to_csr "to_csr($self)\n--\n\n"
      "Copies of (values, columns, row starts) as arrays, as SciPy's `csr_array` takes them.";
  Ref to_csr() { return csr_arrays(*$self); }

  Ref _sparse_parts() { return sparse_parts(*$self); }

  // On the host. Columns may lie outside the width, as they may in a converted batch.
  static Matrix _from_sparse(PyObject* rows, PyObject* cols, PyObject* values, std::size_t height,
                             std::size_t width) {
    SparseRows entries = sparse_rows_from(rows, cols, values);
    check_sparse_layout(entries, check_limit(height, kMaxExtent, "rows"));
    return Matrix::sparse(entries, height, width);
  }
}

}  // namespace paddle_compat
