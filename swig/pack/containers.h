// Brings every kind of Python container into one of two forms that are quick to read.
#pragma once

#include "python/ref.h"

#include <cstddef>

#include "core/sizes.h"

namespace paddle_compat::pack {

// The items of a list or a tuple. Reading one can run Python code that changes the list, so each
// access checks the length again.
class Items {
 public:
  explicit Items(PyObject* sequence) : sequence_(sequence), size_(Py_SIZE(sequence)) {}
  static bool accepts(PyObject* object) { return PyList_Check(object) || PyTuple_Check(object); }

  std::size_t size() const { return size_; }
  // Borrowed, and valid until Python code runs.
  PyObject* const* data() const {
    check_unchanged();
    return PySequence_Fast_ITEMS(sequence_);
  }
  Ref operator[](std::size_t index) const { return Ref::borrow(data()[index]); }
  void check_unchanged() const {
    if (static_cast<std::size_t>(Py_SIZE(sequence_)) != size_) refuse_change();
  }

 private:
  [[noreturn]] void refuse_change() const;

  PyObject* sequence_;
  std::size_t size_;
};

inline bool is_text(PyObject* object) { return PyUnicode_Check(object) || PyBytes_Check(object); }
bool is_mapping(PyObject* object);

// A list, a tuple, or an array that ArrayView reads. Null for what has no ordered items: a number,
// a string, a mapping, a set. Any iterable is read, and `bytes` count as an array of uint8.
// Long doubles are rounded to an array of doubles, or if `exact` listed as they are.
Ref as_container(PyObject* object, bool exact = false);

// The items of any iterable as a list; null if `object` is not iterable.
Ref as_list(PyObject* object);

}  // namespace paddle_compat::pack
