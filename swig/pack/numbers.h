// Reads values and ids from Python numbers, lists and arrays.
#pragma once

#include "python/ref.h"

#include <cstddef>
#include <cstdint>
#include <string>

#include "pack/array_view.h"
#include "pack/containers.h"

namespace paddle_compat::pack {

// Reads an exact int of one digit (30 bits) without a call.
inline bool read_small_int(PyObject* object, std::int64_t& value) {
  if (!PyLong_CheckExact(object)) return false;
  auto* number = reinterpret_cast<PyLongObject*>(object);
#if PY_VERSION_HEX >= 0x030C0000
  if (!PyUnstable_Long_IsCompact(number)) return false;
  value = PyUnstable_Long_CompactValue(number);
#else
  Py_ssize_t sign = Py_SIZE(object);
  if (sign < -1 || sign > 1) return false;
  value = sign == 0 ? 0 : sign * static_cast<std::int64_t>(number->ob_digit[0]);
#endif
  return true;
}

// float() would also take text, and NumPy's complex numbers with only a warning.
bool is_real(PyObject* object);
// An array of one item stands for that item, as it did in the NumPy of old programs.
Ref without_array(PyObject* object);

template <class T>
std::string number_text(T number) {
  if constexpr (std::is_floating_point_v<T>) {
    return utf8(Ref(PyObject_Repr(Ref(PyFloat_FromDouble(number)).get())).get());
  } else {
    return std::to_string(number);
  }
}

float read_other_value(PyObject* object);

inline float read_value(PyObject* object) {
  if (PyFloat_CheckExact(object)) return static_cast<float>(PyFloat_AS_DOUBLE(object));
  std::int64_t whole;
  if (read_small_int(object, whole)) return static_cast<float>(whole);
  return read_other_value(object);
}

void read_values(const Items& items, float* target);

// Reads the ids or the sparse columns of one slot, and checks their range.
class IdReader {
 public:
  enum Use { kIds, kColumns };

  // A `loose` reader lets an id outside the range pass if it fits int32, and notes the first.
  IdReader(std::size_t range, Use use, bool loose);

  std::int32_t read(PyObject* object) {
    std::int64_t id;
    if (read_small_int(object, id) && static_cast<std::uint64_t>(id) < range_) {
      return static_cast<std::int32_t>(id);
    }
    return read_other(object);
  }
  // `level` is what a message calls one of the items.
  void read(const Items& items, std::int32_t* target, const char* level);
  void read(const ArrayView& vector, std::int32_t* target, const char* level);

  std::string note;

 private:
  std::int32_t read_other(PyObject* object);
  template <class T>
  std::int32_t checked(T id);
  std::string expected() const;
  void refuse_mask() const;

  std::uint64_t range_;
  Use use_;
  bool loose_;
};

}  // namespace paddle_compat::pack
