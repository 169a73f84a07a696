#include "pack/array_view.h"

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "core/errors.h"
#include "core/long_call.h"
#include "pack/misfit.h"
#include "python/dlpack_abi.h"
#include "python/dtypes.h"

namespace paddle_compat::pack {

namespace {

void check_rank(int rank) {
  if (rank > Shape::kMaxRank) {
    throw Misfit(message("at most ", Shape::kMaxRank, " dimensions"), message(rank));
  }
}

std::optional<ArrayView> view_of_array(PyArrayObject* array) {
  std::optional<DType> dtype = dtype_of(array);
  if (!dtype) return std::nullopt;
  ArrayView view;
  check_rank(view.shape.rank = PyArray_NDIM(array));
  view.data = PyArray_BYTES(array);
  view.dtype = *dtype;
  for (int axis = 0; axis < view.shape.rank; ++axis) {
    view.shape.extents[axis] = PyArray_DIM(array, axis);
    view.strides[axis] = PyArray_STRIDE(array, axis);
  }
  return view;
}

const dlpack::Exchange* exchange_of(PyTypeObject* type) {
  static PyObject* const name = PyUnicode_InternFromString(dlpack::Exchange::kAttribute);
  PyObject* capsule = _PyType_Lookup(type, name);  // unlike getattr, it is quick to find nothing
  if (!capsule || !PyCapsule_IsValid(capsule, dlpack::Exchange::kName)) return nullptr;
  void* address = PyCapsule_GetPointer(capsule, dlpack::Exchange::kName);
  auto* exchange = static_cast<const dlpack::Exchange*>(address);
  return exchange->major == 1 && exchange->describe ? exchange : nullptr;
}

// PyTorch may leave a negation for later, which DLPack does not show.
bool is_negated(PyObject* tensor) {
  static PyObject* const name = PyUnicode_InternFromString("is_neg");
  if (!_PyType_Lookup(Py_TYPE(tensor), name)) return false;
  return Ref(PyObject_CallMethodNoArgs(tensor, name)).get() == Py_True;
}

// Twenty times as fast as asking the tensor for a NumPy array.
std::optional<ArrayView> view_of_tensor(PyObject* object) {
  const dlpack::Exchange* exchange = exchange_of(Py_TYPE(object));
  if (!exchange || is_negated(object)) return std::nullopt;
  dlpack::Tensor tensor;
  if (exchange->describe(object, &tensor) != 0) {
    PyErr_Clear();  // a sparse one, say; NumPy's way gives the better message
    return std::nullopt;
  }
  auto dtype = dtype_of(static_cast<NumberKind>(tensor.type_code), tensor.type_bits / 8);
  bool on_host = tensor.device_type == dlpack::kCpu && tensor.data;
  if (!dtype || tensor.type_lanes != 1 || !on_host || (tensor.ndim && !tensor.strides)) {
    return std::nullopt;
  }
  ArrayView view;
  check_rank(view.shape.rank = tensor.ndim);
  view.data = static_cast<const char*>(tensor.data) + tensor.byte_offset;
  view.dtype = *dtype;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    view.shape.extents[axis] = tensor.shape[axis];
    view.strides[axis] = tensor.strides[axis] * (tensor.type_bits / 8);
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

}  // namespace

bool Shape::operator==(const Shape& other) const {
  return std::equal(extents, extents + rank, other.extents, other.extents + other.rank);
}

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

void refuse_masked(PyObject* array) {
  static PyObject* const name = PyUnicode_InternFromString("recordmask");
  if (PyArray_CheckExact(array) || !_PyType_Lookup(Py_TYPE(array), name)) return;
  Ref is_masked(PyObject_CallOneArg(import_from("numpy.ma", "is_masked").get(), array));
  if (is_masked.get() == Py_True) {
    throw Misfit("values without a mask", "a masked value; call filled() on the array");
  }
}

std::optional<ArrayView> ArrayView::of(PyObject* object) {
  if (!PyArray_Check(object)) return view_of_tensor(object);
  refuse_masked(object);
  return view_of_array(reinterpret_cast<PyArrayObject*>(object));
}

ArrayView ArrayView::expect(PyObject* object) {
  if (auto view = of(object)) return *view;
  throw Misfit("an array of numbers", object);
}

// Merges the axes that continue one another in memory, so that the inner loop runs long.
ArrayView ArrayView::coalesced() const {
  ArrayView view = *this;
  npy_intp* extents = view.shape.extents;
  int rank = 0;
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (extents[axis] == 1) continue;
    if (rank > 0 && view.strides[rank - 1] == strides[axis] * extents[axis]) {
      extents[rank - 1] *= extents[axis];
    } else {
      extents[rank++] = extents[axis];
    }
    view.strides[rank - 1] = strides[axis];
  }
  view.shape.rank = std::max(rank, 1);
  if (rank == 0) {
    extents[0] = 1;
    view.strides[0] = info(dtype).size;
  }
  return view;
}

bool ArrayView::has_contiguous_rows() const {
  ArrayView row = at(0).coalesced();
  return row.shape.rank == 1 && row.strides[0] == static_cast<npy_intp>(info(dtype).size);
}

ArrayView ArrayView::rows(std::size_t first, std::size_t count) const {
  ArrayView part = *this;
  part.data += static_cast<npy_intp>(first) * strides[0];
  part.shape.extents[0] = count;
  return part;
}

ArrayView ArrayView::as_one_row() const {
  ArrayView whole = *this;
  check_rank(++whole.shape.rank);
  std::copy_n(shape.extents, shape.rank, whole.shape.extents + 1);
  std::copy_n(strides, shape.rank, whole.strides + 1);
  whole.shape.extents[0] = 1;
  whole.strides[0] = 0;
  return whole;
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
    with_type(dtype, [&](auto value) {
      for_each_run([&](const Run& run) {
        convert_run<decltype(value)>(run.data, run.stride, run.count, target);
        target += run.count;
      });
    });
  });
}

}  // namespace paddle_compat::pack
