#include "python/ref.h"

#include "python/errors.h"

#include <cstring>
#include <new>

#include "core/errors.h"

namespace paddle_compat {

namespace {

template <class Error>
bool is(const std::exception& error) {
  return dynamic_cast<const Error*>(&error) != nullptr;
}

Ref python_type(const std::exception& error) {
  if (is<RangeError>(error)) return import_from("paddle_compat.errors", "RangeError");
  if (is<UnsupportError>(error)) return import_from("paddle_compat.errors", "UnsupportError");
  if (is<ValueError>(error)) return Ref::borrow(PyExc_ValueError);
  if (is<TypeError>(error)) return Ref::borrow(PyExc_TypeError);
  if (is<KeyError>(error)) return Ref::borrow(PyExc_KeyError);
  if (is<OverflowError>(error)) return Ref::borrow(PyExc_OverflowError);
  if (is<BufferError>(error)) return Ref::borrow(PyExc_BufferError);
  if (is<MemoryError>(error) || is<std::bad_alloc>(error) || is<std::length_error>(error)) {
    return Ref::borrow(PyExc_MemoryError);
  }
  return Ref::borrow(PyExc_RuntimeError);
}

}  // namespace

void set_python_error(const std::exception& error) {
  if (is<PythonError>(error)) return;
  try {
    Ref text(PyUnicode_DecodeUTF8(error.what(), std::strlen(error.what()), "replace"));
    PyErr_SetObject(python_type(error).get(), text.get());
  } catch (const PythonError&) {
    // What went wrong while reporting is itself set as the error.
  }
}

}  // namespace paddle_compat
