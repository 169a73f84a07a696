#include "pack/numbers.h"

#include <numpy/arrayscalars.h>

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "core/errors.h"
#include "pack/misfit.h"

namespace paddle_compat::pack {

bool is_real(PyObject* object) {
  if (is_text(object) || !PyNumber_Check(object) || PyComplex_Check(object)) return false;
  if (!PyArray_IsScalar(object, Generic)) return true;
  if (PyArray_IsScalar(object, Timedelta)) return false;
  return PyArray_IsScalar(object, Integer) || PyArray_IsScalar(object, Floating) ||
         PyArray_IsScalar(object, Bool);
}

Ref without_array(PyObject* object) {
  if (!PyArray_Check(object)) return Ref::borrow(object);
  auto* array = reinterpret_cast<PyArrayObject*>(object);
  refuse_masked(object);
  if (PyArray_SIZE(array) != 1) return Ref::borrow(object);
  return Ref(PyArray_ToScalar(PyArray_DATA(array), array));
}

namespace {

template <class Expected>
double read_real(PyObject* number, Expected expected) {
  if (PyArray_Check(number) || !is_real(number)) throw Misfit(expected(), number);
  double value = PyFloat_AsDouble(number);
  if (value == -1.0 && PyErr_Occurred()) throw Misfit::from_python_error(expected(), number);
  return value;
}

}  // namespace

float read_other_value(PyObject* object) {
  if (Py_IS_TYPE(object, &PyFloatArrType_Type)) return PyArrayScalar_VAL(object, Float);
  Ref number = without_array(object);
  return static_cast<float>(read_real(number.get(), [] { return "a number"; }));
}

void read_values(const Items& items, float* target) {
  PyObject* const* objects = items.data();
  std::size_t size = items.size();
  for (std::size_t i = 0; i < size; ++i) {
    if (PyFloat_CheckExact(objects[i])) {
      target[i] = static_cast<float>(PyFloat_AS_DOUBLE(objects[i]));
      continue;
    }
    try {
      target[i] = read_value(objects[i]);
    } catch (Misfit& misfit) {
      misfit.locate("element", i);
      throw;
    }
    objects = items.data();
  }
}

IdReader::IdReader(std::size_t range, Use use, bool loose)
    : range_(std::min<std::uint64_t>(range, std::uint64_t{1} << 31)), use_(use), loose_(loose) {}

std::string IdReader::expected() const {
  auto last = static_cast<std::int64_t>(range_) - 1;
  return message("an integer ", use_ == kIds ? "id" : "column", " in the range 0 to ", last,
                 " (size ", range_, ")");
}

void IdReader::refuse_mask() const {
  if (use_ != kColumns) return;
  throw Misfit("the numbers of columns", "a bool; np.flatnonzero(mask) gives a mask's columns");
}

template <class T>
std::int32_t IdReader::checked(T id) {
  // A double holds every int32 exactly, and rounds no larger integer into their range.
  auto value = static_cast<double>(id);
  bool whole = !std::is_floating_point_v<T> || value == std::trunc(value);
  if (whole && value >= 0 && value < range_) return static_cast<std::int32_t>(id);
  // Old programs mark a rare word so. An embedding gives it a row of zeros.
  if (loose_ && use_ == kIds && (value == -1 || value == UINT32_MAX)) return -1;
  if (whole && value > INT32_MAX && range_ > INT32_MAX) {
    throw Misfit(expected(), message(number_text(id), "; larger ids need array((), \"int64\")"));
  }
  bool fits = whole && value >= INT32_MIN && value <= INT32_MAX;
  if (!fits || !loose_) throw Misfit(expected(), number_text(id));
  if (note.empty()) note = Misfit(expected(), number_text(id)).problem;
  return static_cast<std::int32_t>(id);
}

std::int32_t IdReader::read_other(PyObject* object) {
  if (Py_IS_TYPE(object, &PyLongArrType_Type)) return checked(PyArrayScalar_VAL(object, Long));
  Ref number = without_array(object);
  if (PyBool_Check(number.get()) || PyArray_IsScalar(number.get(), Bool)) refuse_mask();
  if (PyArray_Check(number.get()) || !is_real(number.get()) || !PyIndex_Check(number.get()) ||
      PyArray_IsScalar(number.get(), Bool)) {
    return checked(read_real(number.get(), [this] { return expected(); }));
  }
  int overflow = 0;
  long long id = PyLong_AsLongLongAndOverflow(number.get(), &overflow);
  if (overflow) throw Misfit(expected(), number.get());
  if (id == -1 && PyErr_Occurred()) throw Misfit::from_python_error(expected(), number.get());
  return checked(id);
}

void IdReader::read(const Items& items, std::int32_t* target, const char* level) {
  PyObject* const* objects = items.data();
  std::size_t size = items.size();
  std::uint64_t range = range_;
  for (std::size_t i = 0; i < size; ++i) {
    std::int64_t id;
    if (read_small_int(objects[i], id) && static_cast<std::uint64_t>(id) < range) {
      target[i] = static_cast<std::int32_t>(id);
      continue;
    }
    try {
      target[i] = read_other(objects[i]);
    } catch (Misfit& misfit) {
      misfit.locate(level, i);
      throw;
    }
    objects = items.data();
  }
}

void IdReader::read(const ArrayView& vector, std::int32_t* target, const char* level) {
  if (vector.dtype == DType::k_bool) refuse_mask();
  with_type(vector.dtype, [&](auto value) {
    using T = Loaded<decltype(value)>;
    for (npy_intp i = 0; i < vector.shape.extents[0]; ++i) {
      T id = load<decltype(value)>(vector.data + i * vector.strides[0]);
      if constexpr (std::is_integral_v<T>) {
        if (static_cast<std::uint64_t>(id) < range_) {
          target[i] = static_cast<std::int32_t>(id);
          continue;
        }
      }
      try {
        target[i] = checked(id);
      } catch (Misfit& misfit) {
        misfit.locate(level, i);
        throw;
      }
    }
  });
}

}  // namespace paddle_compat::pack
