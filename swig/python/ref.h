// References to Python objects that survive exceptions and the end of the interpreter.
#pragma once

#include "python/numpy_api.h"

#include <exception>
#include <string>
#include <utility>

#include "core/storage.h"

namespace paddle_compat {

// Thrown when a Python exception is already set.
struct PythonError : std::exception {};

inline bool python_is_finalizing() {
#if PY_VERSION_HEX >= 0x030D0000
  return Py_IsFinalizing();
#else
  return _Py_IsFinalizing();
#endif
}

// Drops the last reference to an object, whose finaliser may then run. Needs the GIL.
void release_last(PyObject* object) noexcept;

// An owned reference, for use under the GIL.
class Ref {
 public:
  Ref() = default;
  // Takes over a new reference as the C interface returns it: null throws PythonError.
  explicit Ref(PyObject* object) : object_(object) {
    if (!object) throw PythonError();
  }
  static Ref borrow(PyObject* object) { return Ref(Py_XNewRef(object)); }

  Ref(const Ref& other) : object_(Py_XNewRef(other.object_)) {}
  Ref(Ref&& other) noexcept : object_(other.release()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    // Python ends a daemon thread by unwinding its stack without the GIL.
    if (!object_ || python_is_finalizing()) return;
    if (Py_REFCNT(object_) > 1) {
      Py_DECREF(object_);
    } else {
      release_last(object_);
    }
  }

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }
  explicit operator bool() const { return object_ != nullptr; }

  Ref attr(const char* name) const { return Ref(PyObject_GetAttrString(object_, name)); }

 private:
  PyObject* object_ = nullptr;
};

// Keeps `object` alive. It may be released on any thread, and leaks once Python is finalising.
Owner python_owner(PyObject* object);
// The object that `python_owner` was given, borrowed; null for any other owner.
PyObject* owned_object(const Owner& owner);

Ref import_from(const char* module, const char* name);
std::string utf8(PyObject* text);
// For messages: a shortened repr and the type, as in `'x' (str)`.
std::string describe(PyObject* object);

}  // namespace paddle_compat
