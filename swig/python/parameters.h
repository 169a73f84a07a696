// Single Python values as C++ ones. `name` is what an error calls the value.
#pragma once

#include "python/ref.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace paddle_compat {

// An integer that is not negative. A whole float counts, as `/` gives one in Python 3.
std::size_t count_from(PyObject* object, const char* name);
// Any integer; one that is too large for any index throws RangeError.
std::int64_t index_from(PyObject* object, const char* name);
bool flag_from(PyObject* object, const char* name);

// Where in an argument a value came from.
struct Place {
  const char* name;
  std::optional<std::size_t> element = std::nullopt;

  std::string text() const;
};

// A real number as a float32, or a whole one as an int32.
template <class T>
T number_from(PyObject* object, const Place& place);
template <>
float number_from<float>(PyObject* object, const Place& place);
template <>
std::int32_t number_from<std::int32_t>(PyObject* object, const Place& place);

// Whether `value` becomes a T with no more than rounding.
template <class T>
bool fits(double value);

template <>
inline bool fits<float>(double value) {
  return !std::isinf(static_cast<float>(value)) || std::isinf(value);
}

template <>
inline bool fits<std::int32_t>(double value) {
  return value >= INT32_MIN && value <= INT32_MAX && static_cast<std::int32_t>(value) == value;
}

// The quick way for a float or an int that fits. It runs no Python code, and sets no error.
template <class T>
bool read_plain_number(PyObject* object, T& number) {
  double value = 0;
  if (PyFloat_CheckExact(object) || Py_IS_TYPE(object, &PyDoubleArrType_Type)) {
    value = PyFloat_AS_DOUBLE(object);
  } else if (PyLong_CheckExact(object)) {
    int overflow = 0;
    value = static_cast<double>(PyLong_AsLongAndOverflow(object, &overflow));
    if (overflow) return false;
  } else {
    return false;
  }
  if (!fits<T>(value)) return false;
  number = static_cast<T>(value);
  return true;
}

inline Ref to_python(float value) { return Ref(PyFloat_FromDouble(value)); }
inline Ref to_python(std::int32_t value) { return Ref(PyLong_FromLong(value)); }
inline Ref to_python(std::size_t value) { return Ref(PyLong_FromSize_t(value)); }
inline Ref to_python(const std::string& text) {
  return Ref(PyUnicode_FromStringAndSize(text.data(), text.size()));
}
inline Ref none() { return Ref::borrow(Py_None); }
inline bool is_given(PyObject* object) { return object && object != Py_None; }

}  // namespace paddle_compat
