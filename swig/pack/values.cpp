#include "pack/values.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "core/long_call.h"
#include "pack/misfit.h"
#include "pack/numbers.h"
#include "python/dtypes.h"

namespace paddle_compat::pack {

namespace {

constexpr std::size_t kChunk = 256;
constexpr std::size_t kObjectsAhead = 16;

std::string expected(DType dtype) {
  return message("a number that ", info(dtype).name, " can hold");
}

// `Wide` is int64, uint64 or double, one of which holds a value of any dtype exactly.
template <class T, class Wide>
bool narrow(Wide value, T& result) {
  if constexpr (!std::is_integral_v<T>) {
    result = static_cast<T>(value);
    return !std::isinf(static_cast<Loaded<T>>(result)) || std::isinf(static_cast<double>(value));
  } else if constexpr (std::is_floating_point_v<Wide>) {
    using Limits = std::numeric_limits<T>;
    constexpr double kBeyond = 2.0 * (Limits::max() / 2 + 1);
    bool in_range = value >= Limits::min() && value < kBeyond;
    result = static_cast<T>(in_range ? value : 0);
    return result == value;
  } else {
    result = static_cast<T>(value);
    auto back = static_cast<Wide>(result);
    return back == value && (std::is_signed_v<T> == std::is_signed_v<Wide> ||
                             (result > 0) == (value > 0));
  }
}

template <class Wide>
void write_wide(const Wide* values, std::size_t count, DType dtype, char* bytes) {
  with_type(dtype, [&](auto type) {
    auto* target = reinterpret_cast<decltype(type)*>(bytes);
    int misfits = 0;  // without a branch, the loop is vectorised
    for (std::size_t i = 0; i < count; ++i) misfits |= !narrow(values[i], target[i]);
    if (!misfits) return;
    while (narrow(*values, type)) ++values;
    throw Misfit(expected(dtype), number_text(*values));
  });
}

template <class Wide>
void convert_run(const ArrayView::Run& run, DType from, DType to, char* target) {
  Wide wide[kChunk];
  for (std::size_t done = 0; done < run.count; done += kChunk) {
    std::size_t count = std::min(kChunk, run.count - done);
    const char* source = run.data + static_cast<npy_intp>(done) * run.stride;
    with_type(from, [&](auto type) {
      for (std::size_t i = 0; i < count; ++i) {
        wide[i] = load<decltype(type)>(source + static_cast<npy_intp>(i) * run.stride);
      }
    });
    write_wide(wide, count, to, target + done * info(to).size);
  }
}

void copy_run(const ArrayView::Run& run, DType dtype, char* target) {
  with_type(dtype, [&](auto type) {
    constexpr npy_intp kSize = sizeof type;
    auto count = static_cast<npy_intp>(run.count);
    if (run.stride == kSize) {
      run_over_bytes(count * kSize, [&] { std::memcpy(target, run.data, count * kSize); });
    } else {
      for (npy_intp i = 0; i < count; ++i) {
        std::memcpy(target + i * kSize, run.data + i * run.stride, kSize);
      }
    }
  });
}

bool is_integer(DType dtype) {
  return info(dtype).kind != NumberKind::kFloat && info(dtype).kind != NumberKind::kBrain;
}

// A Decimal or a long double may be a whole number that a double would round.
void write_integer(PyObject* number, DType dtype, char* target) {
  PyObject* converted = PyNumber_Long(number);
  if (!converted) throw Misfit::from_python_error(expected(dtype), number);
  Ref whole(converted);
  if (!PyIndex_Check(number) && PyObject_RichCompareBool(whole.get(), number, Py_EQ) != 1) {
    PyErr_Clear();
    throw Misfit(expected(dtype), number);
  }
  int overflow = 0;
  std::int64_t value = PyLong_AsLongLongAndOverflow(whole.get(), &overflow);
  if (!overflow) return write_wide(&value, 1, dtype, target);
  std::uint64_t large = PyLong_AsUnsignedLongLong(whole.get());
  if (PyErr_Occurred()) {
    PyErr_Clear();
    throw Misfit(expected(dtype), number);
  }
  write_wide(&large, 1, dtype, target);
}

void write_other_number(PyObject* object, DType dtype, char* target) {
  if (!PyLong_Check(object) && !PyFloat_Check(object)) {
    Ref array = PyArray_IsScalar(object, Generic) ? Ref(PyArray_FromScalar(object, nullptr))
                                                  : Ref::borrow(object);
    if (auto view = ArrayView::of(array.get())) {
      if (view->shape.rank > 0) throw Misfit("a single number", view->shape.text());
      return write_array(*view, dtype, target);
    }
  }
  Ref number = without_array(object);
  if (PyArray_Check(number.get()) || !is_real(number.get())) throw Misfit(expected(dtype), object);
  if (is_integer(dtype)) return write_integer(number.get(), dtype, target);
  double value = PyFloat_AsDouble(number.get());
  if (value == -1.0 && PyErr_Occurred()) throw Misfit::from_python_error(expected(dtype), object);
  if (std::isinf(value)) {  // float() makes that of a Decimal or a long double that is too large
    Ref infinity(PyFloat_FromDouble(value));
    int is_same = PyObject_RichCompareBool(number.get(), infinity.get(), Py_EQ);
    if (is_same < 0) throw Misfit::from_python_error(expected(dtype), object);
    if (!is_same) throw Misfit(expected(dtype), object);
  }
  write_wide(&value, 1, dtype, target);
}

// The quick way, for a float or an int that fits. It runs no Python code.
template <class T>
[[gnu::always_inline]] inline bool write_plain(PyObject* object, T& target) {
  std::int64_t whole;
  if (read_small_int(object, whole)) return narrow(whole, target);
  if (PyFloat_CheckExact(object)) return narrow(PyFloat_AS_DOUBLE(object), target);
  if (!PyLong_CheckExact(object)) return false;
  int overflow = 0;
  whole = PyLong_AsLongLongAndOverflow(object, &overflow);
  return !overflow && narrow(whole, target);
}

}  // namespace

void write_number(PyObject* number, DType dtype, char* target) {
  bool is_written = false;
  with_type(dtype, [&](auto type) {
    is_written = write_plain(number, *reinterpret_cast<decltype(type)*>(target));
  });
  if (!is_written) write_other_number(number, dtype, target);
}

void write_numbers(const Items& numbers, DType dtype, char* bytes) {
  with_type(dtype, [&](auto type) {
    auto* target = reinterpret_cast<decltype(type)*>(bytes);
    PyObject* const* objects = numbers.data();
    std::size_t size = numbers.size();
    for (std::size_t i = 0; i < size; ++i) {
      if (i + kObjectsAhead < size) __builtin_prefetch(objects[i + kObjectsAhead]);
      if (write_plain(objects[i], target[i])) continue;
      try {
        write_other_number(numbers[i].get(), dtype, bytes + i * sizeof type);
      } catch (Misfit& misfit) {
        misfit.locate("element", i);
        throw;
      }
      objects = numbers.data();
    }
  });
}

void write_array(const ArrayView& array, DType dtype, char* target) {
  if (dtype == DType::k_float32 && array.dtype != DType::k_float64) {
    return array.copy_to(reinterpret_cast<float*>(target));  // everything fits
  }
  array.for_each_run([&](const ArrayView::Run& run) {
    if (array.dtype == dtype) {
      copy_run(run, dtype, target);
    } else if (array.dtype == DType::k_uint64) {
      convert_run<std::uint64_t>(run, array.dtype, dtype, target);
    } else if (is_integer(array.dtype)) {
      convert_run<std::int64_t>(run, array.dtype, dtype, target);
    } else {
      convert_run<double>(run, array.dtype, dtype, target);
    }
    target += run.count * info(dtype).size;
  });
}

Ref value_bytes(PyObject* number, PyObject* name) {
  DType dtype = dtype_from(name);
  alignas(8) char value[8];
  try {
    write_number(number, dtype, value);
  } catch (const Misfit& misfit) {
    throw ValueError(misfit.problem);
  }
  return Ref(PyBytes_FromStringAndSize(value, info(dtype).size));
}

}  // namespace paddle_compat::pack
