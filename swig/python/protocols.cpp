#include "python/protocols.h"

#include "core/long_call.h"
#include "python/errors.h"
#include "python/exports.h"
#include "python/factories.h"
#include "python/objects.h"
#include "python/parameters.h"
#include "python/views.h"

namespace paddle_compat {

namespace {

template <class Call>
PyObject* guarded(Call call) {
  try {
    return call().release();
  } catch (const std::exception& error) {
    set_python_error(error);
    return nullptr;
  }
}

bool is_integer(PyObject* key) {
  return !PyArray_Check(key) && PyIndex_Check(key);  // every array has `__index__`
}

bool is_cell(PyObject* key) {
  return PyTuple_Check(key) && PyTuple_GET_SIZE(key) == 2 && is_integer(PyTuple_GET_ITEM(key, 0)) &&
         is_integer(PyTuple_GET_ITEM(key, 1));
}

std::int64_t row_of(PyObject* cell) { return index_from(PyTuple_GET_ITEM(cell, 0), "row"); }
std::int64_t column_of(PyObject* cell) { return index_from(PyTuple_GET_ITEM(cell, 1), "column"); }

std::size_t length_of(const Matrix& matrix) { return matrix.height(); }
std::size_t length_of(const Array& array) { return array.rows(); }

template <class Sized>
std::size_t length_of(const Sized& sized) {
  return sized.size();
}

Ref get(PyObject* self, const Matrix& matrix, PyObject* key) {
  if (!is_cell(key)) return call_python("indexing", "get", self, key);
  std::int64_t row = row_of(key);
  return to_python(matrix.at(row, column_of(key)));
}

template <class T>
Ref get(PyObject* self, const BasicVector<T>& vector, PyObject* key) {
  if (!is_integer(key)) return call_python("indexing", "get", self, key);
  return to_python(vector.get(index_from(key, "index")));
}

Ref get(PyObject* self, const Array&, PyObject* key) {
  return call_python("indexing", "get_of_array", self, key);
}

Ref get(PyObject* self, const Arguments& arguments, PyObject* key) {
  if (PyUnicode_Check(key)) return payload(arguments.slot(arguments.index_of(utf8(key))));
  if (PySlice_Check(key)) return Ref(PyObject_GetItem(Ref(PySequence_List(self)).get(), key));
  if (!is_integer(key)) {
    throw TypeError(message("a slot is chosen by its number or its name, got ", describe(key)));
  }
  std::int64_t index = index_from(key, "slot");
  return payload(arguments.slot(position_of(index, arguments.size()).value_or(index)));
}

void put(PyObject* self, Matrix& matrix, PyObject* key, PyObject* value) {
  if (!is_cell(key)) {
    call_python("indexing", "put", self, key, value);
    return;
  }
  std::int64_t row = row_of(key);
  std::int64_t column = column_of(key);
  matrix.put(row, column, number_from<float>(value, {"the value"}));
}

template <class T>
void put(PyObject* self, BasicVector<T>& vector, PyObject* key, PyObject* value) {
  if (!is_integer(key)) {
    call_python("indexing", "put", self, key, value);
    return;
  }
  std::int64_t index = index_from(key, "index");
  vector.set(index, number_from<T>(value, {"the value"}));
}

void put(PyObject*, Array&, PyObject*, PyObject*) {
  throw TypeError("an Array is written through a view of it, such as np.asarray(array)");
}

void put(PyObject*, Arguments&, PyObject*, PyObject*) {
  throw TypeError("a slot is set with setSlotValue or setSlotIds");
}

Ref iterator(PyObject* self, const Matrix&) { return call_python("indexing", "rows", self); }

template <class T>
Ref iterator(PyObject* self, const BasicVector<T>& vector) {
  // One transfer for all the values of a GPU.
  if (vector.is_gpu()) return Ref(PyObject_GetIter(list_of<T>(vector.storage()).get()));
  return Ref(PySeqIter_New(self));
}

Ref iterator(PyObject* self, const Array& array) {
  return Ref(PyObject_GetIter(get(self, array, Py_Ellipsis).get()));
}

Ref iterator(PyObject*, const Arguments& arguments) {
  Ref payloads(PyList_New(0));
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (PyList_Append(payloads.get(), payload(arguments.slot(index)).get()) < 0) {
      throw PythonError();
    }
  }
  return Ref(PyObject_GetIter(payloads.get()));
}

}  // namespace

template <class T>
Py_ssize_t Protocols<T>::length(PyObject* self) {
  return length_of(*unwrap<T>(self));
}

template <class T>
PyObject* Protocols<T>::subscript(PyObject* self, PyObject* key) {
  return guarded([=] { return get(self, *unwrap<T>(self), key); });
}

template <class T>
PyObject* Protocols<T>::item(PyObject* self, Py_ssize_t index) {
  return guarded([=] {
    // Python has added the length to a negative index already.
    if (index < 0) throw RangeError("index out of range");
    return get(self, *unwrap<T>(self), Ref(PyLong_FromSsize_t(index)).get());
  });
}

template <class T>
int Protocols<T>::assign(PyObject* self, PyObject* key, PyObject* value) {
  try {
    if (!value) throw TypeError("items cannot be deleted");
    put(self, *unwrap<T>(self), key, value);
    return 0;
  } catch (const std::exception& error) {
    set_python_error(error);
    return -1;
  }
}

template <class T>
PyObject* Protocols<T>::iterate(PyObject* self) {
  return guarded([=] { return iterator(self, *unwrap<T>(self)); });
}

template struct Protocols<Matrix>;
template struct Protocols<Vector>;
template struct Protocols<IVector>;
template struct Protocols<Array>;
template struct Protocols<Arguments>;

int has_slot_named(PyObject* self, PyObject* name) {
  PyObject* names = guarded([=] { return names_of(*unwrap<Arguments>(self)); });
  if (!names) return -1;
  Ref held(names);
  return PyUnicode_Check(name) ? PySequence_Contains(names, name) : 0;
}

std::int64_t slot_from(const Arguments& arguments, PyObject* key) {
  if (!key) return 0;
  return PyUnicode_Check(key) ? arguments.index_of(utf8(key)) : index_from(key, "idx");
}

PyObject* slot_repr(PyObject* self) {
  return guarded([=] { return call_python("text", "describe", self); });
}

PyObject* refuse_new(PyTypeObject* type, PyObject*, PyObject*) {
  return PyErr_Format(PyExc_TypeError, "%s has no constructor; call one of its create methods",
                      type->tp_name);
}

PyObject* new_storage(PyTypeObject*, PyObject* args, PyObject* keywords) {
  return guarded([=] { return wrap(storage_from(args, keywords)); });
}

void hide_pointer_members(PyTypeObject* base) {
  for (const char* name : {"acquire", "append", "disown", "next", "own", "__int__"}) {
    if (PyDict_DelItemString(base->tp_dict, name) < 0) PyErr_Clear();
  }
  if (base->tp_as_number) base->tp_as_number->nb_int = nullptr;
  PyType_Modified(base);
}

void reveal_signatures(PyObject* module) {
  PyObject* member = nullptr;
  Py_ssize_t position = 0;
  while (PyDict_Next(PyModule_GetDict(module), &position, nullptr, &member)) {
    if (!PyType_Check(member)) continue;
    PyMethodDef* method = reinterpret_cast<PyTypeObject*>(member)->tp_methods;
    for (; method && method->ml_name; ++method) {
      if (method->ml_doc && method->ml_doc[0] == '\n') ++method->ml_doc;
    }
  }
}

void install_interpreter_lock() {
  interpreter_lock.release = []() -> void* { return PyEval_SaveThread(); };
  interpreter_lock.acquire = [](void* token) {
    PyEval_RestoreThread(static_cast<PyThreadState*>(token));
  };
}

}  // namespace paddle_compat
