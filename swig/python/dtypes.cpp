#include "python/dtypes.h"

#include <cstring>
#include <iterator>

#include "python/parameters.h"

namespace paddle_compat {

Ref numpy_dtype(DType dtype) {
  static PyObject* known[std::size(kDTypes)] = {};
  PyObject*& descriptor = known[static_cast<int>(dtype)];
  if (descriptor) return Ref::borrow(descriptor);
  if (dtype == DType::k_bfloat16 && !PyImport_ImportModule("ml_dtypes")) {
    PyErr_SetString(PyExc_ImportError, "NumPy needs ml_dtypes for bfloat16: pip install ml_dtypes");
    throw PythonError();
  }
  PyArray_Descr* made = nullptr;
  if (!PyArray_DescrConverter(to_python(std::string(info(dtype).name)).get(), &made)) {
    throw PythonError();
  }
  return Ref::borrow(descriptor = reinterpret_cast<PyObject*>(made));
}

std::optional<DType> dtype_of(PyArrayObject* array) {
  if (!PyArray_ISNOTSWAPPED(array)) return std::nullopt;
  PyArray_Descr* type = PyArray_DESCR(array);
  if (PyArray_ISUSERDEF(array)) {
    if (std::strcmp(type->typeobj->tp_name, "ml_dtypes.bfloat16") != 0) return std::nullopt;
    return DType::k_bfloat16;
  }
  std::size_t size = PyArray_ITEMSIZE(array);
  switch (type->kind) {
    case 'f': return dtype_of(NumberKind::kFloat, size);
    case 'i': return dtype_of(NumberKind::kInt, size);
    case 'u': return dtype_of(NumberKind::kUnsigned, size);
    case 'b': return DType::k_bool;
    default: return std::nullopt;
  }
}

DType dtype_from(PyObject* name) {
  if (auto dtype = dtype_named(utf8(name))) return *dtype;
  throw ValueError(message("there is no dtype ", describe(name)));
}

Ref dtype_names() {
  Ref names(PyTuple_New(std::size(kDTypes)));
  for (const DTypeInfo& each : kDTypes) {
    PyTuple_SET_ITEM(names.get(), static_cast<int>(each.dtype),
                     to_python(std::string(each.name)).release());
  }
  return names;
}

Shape shape_from(PyObject* extents) {
  Ref items(PySequence_Tuple(extents));
  Shape shape;
  for (Py_ssize_t axis = 0; axis < PyTuple_GET_SIZE(items.get()); ++axis) {
    shape.push_back(count_from(PyTuple_GET_ITEM(items.get(), axis), "a size"));
  }
  return shape;
}

Ref tuple_of(const Shape& shape) {
  Ref tuple(PyTuple_New(shape.size()));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    PyTuple_SET_ITEM(tuple.get(), axis, to_python(shape[axis]).release());
  }
  return tuple;
}

}  // namespace paddle_compat
