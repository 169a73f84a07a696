#include "pack/snapshot.h"

#include "pack/containers.h"

namespace paddle_compat::pack {

namespace {

// No sample nests deeper. What does may contain itself, which `copy_other` can handle.
constexpr int kMaxDepth = 32;

bool is_immutable(PyObject* item) {
  if (PyFloat_CheckExact(item) || PyLong_CheckExact(item) || is_text(item)) return true;
  if (item == Py_None || PyBool_Check(item)) return true;
  return PyArray_IsScalar(item, Number) || PyArray_IsScalar(item, Bool);
}

struct TooDeep {};

Ref copy(PyObject* item, PyObject* copy_other, int depth);

// `list` is a shallow copy that nothing else refers to.
void copy_items(PyObject* list, PyObject* copy_other, int depth) {
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list); ++i) {
    PyObject* item = PyList_GET_ITEM(list, i);
    if (is_immutable(item)) continue;
    Ref part = copy(item, copy_other, depth + 1);
    if (PyList_SetItem(list, i, part.release()) < 0) throw PythonError();
  }
}

Ref copy_tuple(PyObject* tuple, PyObject* copy_other, int depth) {
  Py_ssize_t size = PyTuple_GET_SIZE(tuple);
  Py_ssize_t shared = 0;
  while (shared < size && is_immutable(PyTuple_GET_ITEM(tuple, shared))) ++shared;
  if (shared == size) return Ref::borrow(tuple);
  Ref result(PyTuple_New(size));
  for (Py_ssize_t i = 0; i < size; ++i) {
    Ref part = copy(PyTuple_GET_ITEM(tuple, i), copy_other, depth + 1);
    PyTuple_SET_ITEM(result.get(), i, part.release());
  }
  return result;
}

Ref copy_dict(PyObject* dict, PyObject* copy_other, int depth) {
  Ref result(PyDict_Copy(dict));
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t position = 0; PyDict_Next(result.get(), &position, &key, &value);) {
    if (is_immutable(value)) continue;
    Ref part = copy(value, copy_other, depth + 1);
    if (PyDict_SetItem(result.get(), key, part.get()) < 0) throw PythonError();
  }
  return result;
}

Ref copy(PyObject* item, PyObject* copy_other, int depth) {
  if (depth > kMaxDepth) throw TooDeep();
  if (PyTuple_CheckExact(item)) return copy_tuple(item, copy_other, depth);
  if (PyDict_CheckExact(item)) return copy_dict(item, copy_other, depth);
  if (PyList_CheckExact(item)) {
    Ref list(PySequence_List(item));
    copy_items(list.get(), copy_other, depth);
    return list;
  }
  if (PyArray_CheckExact(item)) {
    auto* array = reinterpret_cast<PyArrayObject*>(item);
    if (PyArray_ISNUMBER(array)) return Ref(PyArray_NewCopy(array, NPY_KEEPORDER));
  }
  if (is_immutable(item)) return Ref::borrow(item);
  return Ref(PyObject_CallOneArg(copy_other, item));
}

}  // namespace

Ref snapshot(PyObject* item, PyObject* copy_other) {
  try {
    return copy(item, copy_other, 0);
  } catch (const TooDeep&) {
    return Ref(PyObject_CallOneArg(copy_other, item));
  }
}

}  // namespace paddle_compat::pack
