#include "python/parameters.h"

#include <numpy/arrayscalars.h>

#include <cfloat>

#include "core/errors.h"

namespace paddle_compat {

namespace {

// NumPy gives `__float__` to its text, complex and time scalars and to one-element arrays too.
bool is_real(PyObject* object) {
  if (PyFloat_Check(object) || PyLong_Check(object)) return true;
  if (PyArray_Check(object)) {
    auto* array = reinterpret_cast<PyArrayObject*>(object);
    return PyArray_NDIM(array) == 0 && PyArray_ISNUMBER(array) && !PyArray_ISCOMPLEX(array);
  }
  if (PyArray_IsScalar(object, Generic)) {
    return PyArray_IsScalar(object, Floating) || PyArray_IsScalar(object, Bool) ||
           (PyArray_IsScalar(object, Integer) && !PyArray_IsScalar(object, Timedelta));
  }
  PyNumberMethods* methods = Py_TYPE(object)->tp_as_number;
  return methods && (methods->nb_float || methods->nb_index);
}

std::string complaint(const Place& place, const char* expected, PyObject* object) {
  return message(place.text(), " must ", expected, ", got ", describe(object));
}

// An integer too large for a double becomes the largest double of its sign.
double real_from(PyObject* object, const Place& place, const char* expected) {
  if (!is_real(object)) throw TypeError(complaint(place, expected, object));
  double value = PyFloat_AsDouble(object);
  if (value == -1 && PyErr_Occurred()) {
    if (!PyLong_Check(object) || !PyErr_ExceptionMatches(PyExc_OverflowError)) throw PythonError();
    PyErr_Clear();
    int sign = 0;
    PyLong_AsLongAndOverflow(object, &sign);
    return sign * DBL_MAX;
  }
  return value;
}

double whole_from(PyObject* object, const Place& place) {
  double value = real_from(object, place, "be an integer");
  if (!std::isfinite(value) || value != std::floor(value)) {
    throw ValueError(complaint(place, "be an integer", object));
  }
  return value;
}

// Nothing where the integer does not fit 64 bits.
std::optional<std::int64_t> integer_from(PyObject* object, const Place& place) {
  if (PyLong_Check(object)) {
    int overflow = 0;
    std::int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow ? std::nullopt : std::optional(value);
  }
  double value = whole_from(object, place);
  if (std::fabs(value) >= 0x1p63) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

}  // namespace

std::string Place::text() const {
  return element ? message("element ", *element, " of ", name) : name;
}

std::size_t count_from(PyObject* object, const char* name) {
  auto count = integer_from(object, {name});
  if (!count) throw OverflowError(complaint({name}, "fit 64 bits", object));
  if (*count < 0) throw ValueError(complaint({name}, "not be negative", object));
  return *count;
}

std::int64_t index_from(PyObject* object, const char* name) {
  if (!PyIndex_Check(object)) throw TypeError(complaint({name}, "be an integer", object));
  auto index = integer_from(Ref(PyNumber_Index(object)).get(), {name});
  if (!index) throw RangeError(message(name, " ", describe(object), " is out of range"));
  return *index;
}

bool flag_from(PyObject* object, const char* name) {
  if (!PyLong_Check(object) && !PyArray_IsScalar(object, Bool) &&
      !PyArray_IsScalar(object, Integer)) {
    throw TypeError(complaint({name}, "be True or False", object));
  }
  int truth = PyObject_IsTrue(object);
  if (truth < 0) throw PythonError();
  return truth;
}

template <>
float number_from<float>(PyObject* object, const Place& place) {
  double value = real_from(object, place, "be a number");
  if (!fits<float>(value)) throw OverflowError(complaint(place, "fit float32", object));
  return static_cast<float>(value);
}

template <>
std::int32_t number_from<std::int32_t>(PyObject* object, const Place& place) {
  auto value = integer_from(object, place);
  if (!value || *value < INT32_MIN || *value > INT32_MAX) {
    throw OverflowError(complaint(place, "fit int32", object));
  }
  return static_cast<std::int32_t>(*value);
}

}  // namespace paddle_compat
