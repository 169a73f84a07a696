#include "pack/snapshot.h"

#include <map>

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

// A few lists that each hold the next many times would take for ever to copy as a tree. So once an
// item has proved large, what it holds twice is copied once.
constexpr std::size_t kPartsBeforeMemo = 4096;

struct Copying {
  PyObject* copy_other;
  std::size_t parts = 0;
  std::map<PyObject*, std::pair<Ref, Ref>> memo;  // the original, kept alive, and its copy
};

Ref copy(PyObject* item, Copying& copying, int depth);

// `list` is a shallow copy that nothing else refers to.
void copy_items(PyObject* list, Copying& copying, int depth) {
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list); ++i) {
    PyObject* item = PyList_GET_ITEM(list, i);
    if (is_immutable(item)) continue;
    Ref part = copy(item, copying, depth + 1);
    if (PyList_SetItem(list, i, part.release()) < 0) throw PythonError();
  }
}

Ref copy_tuple(PyObject* tuple, Copying& copying, int depth) {
  Py_ssize_t size = PyTuple_GET_SIZE(tuple);
  Py_ssize_t shared = 0;
  while (shared < size && is_immutable(PyTuple_GET_ITEM(tuple, shared))) ++shared;
  if (shared == size) return Ref::borrow(tuple);
  Ref result(PyTuple_New(size));
  for (Py_ssize_t i = 0; i < size; ++i) {
    Ref part = copy(PyTuple_GET_ITEM(tuple, i), copying, depth + 1);
    PyTuple_SET_ITEM(result.get(), i, part.release());
  }
  return result;
}

Ref copy_dict(PyObject* dict, Copying& copying, int depth) {
  Ref result(PyDict_Copy(dict));
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t position = 0; PyDict_Next(result.get(), &position, &key, &value);) {
    if (is_immutable(value)) continue;
    Ref part = copy(value, copying, depth + 1);
    if (PyDict_SetItem(result.get(), key, part.get()) < 0) throw PythonError();
  }
  return result;
}

Ref copy_anew(PyObject* item, Copying& copying, int depth) {
  if (PyTuple_CheckExact(item)) return copy_tuple(item, copying, depth);
  if (PyDict_CheckExact(item)) return copy_dict(item, copying, depth);
  if (PyList_CheckExact(item)) {
    Ref list(PySequence_List(item));
    copy_items(list.get(), copying, depth);
    return list;
  }
  if (PyArray_CheckExact(item)) {
    auto* array = reinterpret_cast<PyArrayObject*>(item);
    if (PyArray_ISNUMBER(array)) return Ref(PyArray_NewCopy(array, NPY_KEEPORDER));
  }
  if (is_immutable(item)) return Ref::borrow(item);
  return Ref(PyObject_CallOneArg(copying.copy_other, item));
}

Ref copy(PyObject* item, Copying& copying, int depth) {
  if (depth > kMaxDepth) throw TooDeep();
  bool is_container = Items::accepts(item) || PyDict_Check(item);
  if (!is_container || ++copying.parts < kPartsBeforeMemo) return copy_anew(item, copying, depth);
  auto known = copying.memo.find(item);
  if (known != copying.memo.end()) return known->second.second;
  Ref original = Ref::borrow(item);
  Ref result = copy_anew(item, copying, depth);
  copying.memo.emplace(item, std::pair(original, result));
  return result;
}

}  // namespace

Ref snapshot(PyObject* item, PyObject* copy_other) {
  try {
    Copying copying{copy_other, 0, {}};
    return copy(item, copying, 0);
  } catch (const TooDeep&) {
    return Ref(PyObject_CallOneArg(copy_other, item));
  }
}

}  // namespace paddle_compat::pack
