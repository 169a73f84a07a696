#include "python/exports.h"

#include "python/objects.h"
#include "python/parameters.h"

namespace paddle_compat {

Ref array_in_place(const Array& values) {
  if (Device* device = values.device()) {
    throw UnsupportError(message("NumPy cannot view memory on ", device->name(),
                                 "; copyToNumpyMat(), copyToNumpyArray() and to('cpu') copy it"));
  }
  return numpy_view(values);
}

Ref array_protocol(const Array& values, PyObject* dtype, PyObject* copy) {
  bool must_copy = is_given(copy) && flag_from(copy, "copy");
  Ref array = must_copy ? numpy_copy(values) : array_in_place(values);
  if (!is_given(dtype)) return array;

  PyArray_Descr* type = nullptr;
  if (!PyArray_DescrConverter(dtype, &type)) throw PythonError();
  PyArrayObject* source = raw(array);
  bool needs_cast = !PyArray_EquivTypes(PyArray_DESCR(source), type);
  Ref result(PyArray_FromArray(source, type, NPY_ARRAY_FORCECAST));
  if (needs_cast && is_given(copy) && !must_copy) {
    throw ValueError("another dtype needs a copy, which copy=False rules out");
  }
  return result;
}

Ref cuda_array_interface(const Matrix& matrix) {
  return call_python("exchange", "cuda_array_interface", wrap(matrix).get());
}

Ref cuda_array_interface(const Array& array) {
  return call_python("exchange", "cuda_array_interface", wrap(array).get());
}

template <class T>
Ref cuda_array_interface(const BasicVector<T>& vector) {
  Ref interface = call_python("exchange", "cuda_array_interface", wrap(vector).get());
  vector.fix_size();
  return interface;
}

template Ref cuda_array_interface(const Vector&);
template Ref cuda_array_interface(const IVector&);

Ref dense_rows(const Matrix& matrix, std::size_t first, std::size_t count) {
  if (first > matrix.height() || count > matrix.height() - first) {
    throw RangeError(message(count, " rows from row ", first, " lie outside a matrix of ",
                             matrix.height(), " rows"));
  }
  return numpy_view<float>(matrix.host_rows(first, count), {count, matrix.width()});
}

Ref sparse_columns(const Matrix& matrix, std::int64_t row) {
  return list_of<std::int32_t>(matrix.sparse_row(row, "getSparseRowCols").columns);
}

Ref sparse_pairs(const Matrix& matrix, std::int64_t row) {
  SparseRows entries = matrix.sparse_row(row, "getSparseRowColsVal");
  if (!entries.values) {
    throw UnsupportError("getSparseRowColsVal needs values, and this matrix has only columns");
  }
  Ref pairs(PyList_New(entries.entries()));
  for (std::size_t entry = 0; entry < entries.entries(); ++entry) {
    Ref pair(Py_BuildValue("if", entries.columns.data<std::int32_t>()[entry],
                           entries.values->data<float>()[entry]));
    PyList_SET_ITEM(pairs.get(), entry, pair.release());
  }
  return pairs;
}

Ref csr_arrays(const Matrix& matrix) {
  SparseRows rows = matrix.sparse_rows("to_csr");
  Ref values = numpy_copy<float>(entry_values(rows), {rows.entries()});
  Ref columns = numpy_copy<std::int32_t>(rows.columns, {rows.entries()});
  Ref starts = numpy_copy<std::int32_t>(rows.starts, {matrix.height() + 1});
  return Ref(PyTuple_Pack(3, values.get(), columns.get(), starts.get()));
}

Ref sparse_parts(const Matrix& matrix) {
  SparseRows rows = matrix.sparse_rows();
  Ref starts = wrap(IVector(rows.starts, false));
  Ref columns = wrap(IVector(rows.columns, false));
  Ref values = rows.values ? wrap(Vector(*rows.values, false)) : none();
  return Ref(PyTuple_Pack(3, starts.get(), columns.get(), values.get()));
}

Ref names_of(const Arguments& arguments) {
  std::vector<std::string> names = arguments.names();
  Ref tuple(PyTuple_New(names.size()));
  for (std::size_t index = 0; index < names.size(); ++index) {
    PyTuple_SET_ITEM(tuple.get(), index, to_python(names[index]).release());
  }
  return tuple;
}

Ref payload(const Slot& slot) {
  if (slot.value) return wrap(*slot.value);
  if (slot.ids) return wrap(*slot.ids);
  return slot.objects ? Ref::borrow(owned_object(slot.objects)) : wrap_or_none(slot.array);
}

Ref viewed_payloads(const Arguments& arguments) {
  Ref list(PyList_New(arguments.size()));
  for (Py_ssize_t index = 0; index < PyList_GET_SIZE(list.get()); ++index) {
    const Slot& slot = arguments.slot(index);
    bool viewable = slot.array && !slot.array->is_gpu() && slot.array->dtype() != DType::k_bfloat16;
    Ref item = viewable ? numpy_view(*slot.array) : payload(slot);
    PyList_SET_ITEM(list.get(), index, item.release());
  }
  return list;
}

}  // namespace paddle_compat
