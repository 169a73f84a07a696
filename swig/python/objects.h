// The core classes as Python objects. `objects.i` defines these, since they need SWIG's runtime.
#pragma once

#include "python/ref.h"

#include "core/arguments.h"

namespace paddle_compat {

// For T among Storage, Matrix, Vector, IVector, Array and Arguments.
template <class T>
Ref wrap(T value);

// What `object` wraps, valid for as long as the object is; null if it is not a T.
template <class T>
T* unwrap(PyObject* object);

// As `unwrap`, but throws a TypeError that calls the object `name`.
template <class T>
T& expect(PyObject* object, const char* name);

template <class T>
Ref wrap_or_none(const std::optional<T>& value) {
  return value ? wrap(*value) : Ref::borrow(Py_None);
}

// Calls a function of the private package `paddle_compat._slots`, which holds the members that
// are better written in Python.
template <class... Objects>
Ref call_python(const char* module, const char* function, Objects... objects) {
  Ref callable = import_from(message("paddle_compat._slots.", module).c_str(), function);
  return Ref(PyObject_CallFunctionObjArgs(callable.get(), objects..., nullptr));
}

}  // namespace paddle_compat
