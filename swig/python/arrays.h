// Many Python values as host storage of float32 or int32.
#pragma once

#include "python/views.h"

#include <cstddef>
#include <string>

#include "core/sizes.h"
#include "core/storage.h"

namespace paddle_compat {

struct HostValues {
  Storage storage;
  Shape shape;
  bool is_borrowed;  // it is the caller's own array, which needed no conversion

  std::size_t size() const { return storage.nbytes() / kItemSize; }
  // The values on `device`, in memory that the caller cannot change.
  Storage copied_to(Device* device) const {
    return is_borrowed ? storage.clone(device) : storage.to(device);
  }
};

// From an array of `ndim` dimensions, or anything that NumPy makes one of.
template <class T>
HostValues array_values(PyObject* data, const char* name, int ndim);

// From any iterable of numbers, of which at most `limit` + 1 are drawn, or an array of any shape.
template <class T>
HostValues listed_values(PyObject* data, const char* name, std::size_t limit = kMaxValues);

// As `listed_values`, but an array must have one dimension.
template <class T>
HostValues flat_values(PyObject* data, const char* name);

// The very memory of an array; throws if its type or its layout rules that out.
template <class T>
HostValues shared_values(PyObject* data, const char* name, int ndim);

std::string shape_text(const Shape& shape);

}  // namespace paddle_compat
