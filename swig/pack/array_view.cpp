#include "pack/array_view.h"

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "core/errors.h"
#include "core/long_call.h"
#include "pack/misfit.h"

namespace paddle_compat::pack {

namespace {

// Merges the axes that continue one another in memory, so that the inner loop runs long.
ArrayView coalesced(ArrayView view) {
  npy_intp* extents = view.shape.extents;
  int rank = 0;
  for (int axis = 0; axis < view.shape.rank; ++axis) {
    if (extents[axis] == 1) continue;
    if (rank > 0 && view.strides[rank - 1] == view.strides[axis] * extents[axis]) {
      extents[rank - 1] *= extents[axis];
    } else {
      extents[rank++] = extents[axis];
    }
    view.strides[rank - 1] = view.strides[axis];
  }
  view.shape.rank = std::max(rank, 1);
  if (rank == 0) {
    extents[0] = 1;
    view.strides[0] = 0;
  }
  return view;
}

template <class T>
void convert_run(const char* source, npy_intp stride, npy_intp count, float* __restrict target) {
  if (stride != sizeof(T)) {
    for (npy_intp i = 0; i < count; ++i) target[i] = load<T>(source + i * stride);
  } else if constexpr (std::is_same_v<T, float>) {
    std::memcpy(target, source, count * sizeof(float));
  } else {
    for (npy_intp i = 0; i < count; ++i) target[i] = load<T>(source + i * sizeof(T));
  }
}

template <class T>
float* convert(const ArrayView& view, int axis, const char* source, float* target) {
  npy_intp count = view.shape.extents[axis];
  if (axis == view.shape.rank - 1) {
    convert_run<T>(source, view.strides[axis], count, target);
    return target + count;
  }
  for (npy_intp i = 0; i < count; ++i) {
    target = convert<T>(view, axis + 1, source + i * view.strides[axis], target);
  }
  return target;
}

}  // namespace

std::size_t Shape::size() const {
  std::size_t size = 1;
  for (int axis = 0; axis < rank; ++axis) {
    if (__builtin_mul_overflow(size, static_cast<std::size_t>(extents[axis]), &size)) {
      size = SIZE_MAX;
    }
  }
  return size;
}

Shape Shape::without_first() const {
  Shape rest;
  rest.rank = rank - 1;
  std::copy(extents + 1, extents + rank, rest.extents);
  return rest;
}

std::string Shape::text() const {
  if (rank == 0) return "a single number";
  std::string text = std::to_string(extents[0]);
  for (int axis = 1; axis < rank; ++axis) text += message("x", extents[axis]);
  return text + (text == "1" ? " value" : " values");
}

bool ArrayView::is_readable(PyObject* object) {
  auto* array = reinterpret_cast<PyArrayObject*>(object);
  return PyArray_TYPE(array) <= NPY_DOUBLE && PyArray_TYPE(array) >= NPY_BOOL &&
         PyArray_ISNOTSWAPPED(array);
}

ArrayView::ArrayView(PyObject* object) {
  auto* array = reinterpret_cast<PyArrayObject*>(object);
  if (!is_readable(object)) throw Misfit("an array of numbers", object);
  shape.rank = PyArray_NDIM(array);
  if (shape.rank > Shape::kMaxRank) {
    throw Misfit(message("at most ", Shape::kMaxRank, " dimensions"), message(shape.rank));
  }
  data = PyArray_BYTES(array);
  type = PyArray_TYPE(array);
  for (int axis = 0; axis < shape.rank; ++axis) {
    shape.extents[axis] = PyArray_DIM(array, axis);
    strides[axis] = PyArray_STRIDE(array, axis);
  }
}

ArrayView ArrayView::at(std::size_t index) const {
  ArrayView part = *this;
  part.data += static_cast<npy_intp>(index) * strides[0];
  part.shape = shape.without_first();
  std::copy(strides + 1, strides + shape.rank, part.strides);
  return part;
}

ArrayView ArrayView::column(std::size_t index) const {
  ArrayView part = *this;
  part.data += static_cast<npy_intp>(index) * strides[1];
  part.shape.rank = 1;
  return part;
}

void ArrayView::copy_to(float* target) const {
  std::size_t size = shape.size();
  if (size == 0) return;
  run_over_bytes(size * sizeof(float), [&] {
    with_type([&](auto value) {
      using T = decltype(value);
      if (shape.rank == 1) {
        convert_run<T>(data, strides[0], shape.extents[0], target);
      } else {
        convert<T>(coalesced(*this), 0, data, target);
      }
    });
  });
}

}  // namespace paddle_compat::pack
