#include "python/factories.h"

#include <type_traits>

#include "python/arrays.h"
#include "python/devices.h"
#include "python/objects.h"
#include "python/parameters.h"

namespace paddle_compat {

namespace {

// Layers check ids on the host, so a GPU's ids keep their host copy.
template <class T>
Storage placed(const HostValues& values, Device* device) {
  if (std::is_same_v<T, float>) return values.copied_to(device);
  return values.copied_to(nullptr).mirrored_on(device);
}

template <class T>
HostValues from_array(PyObject* data, int ndim, bool copy, bool use_gpu) {
  if (!copy && use_gpu) {
    throw UnsupportError("a GPU cannot share the memory of a NumPy array; pass copy=True");
  }
  if (!copy) return shared_values<T>(data, "data", ndim);
  HostValues values = array_values<T>(data, "data", ndim);
  return {placed<T>(values, use_gpu ? default_gpu() : nullptr), values.shape, false};
}

}  // namespace

Matrix matrix_from_list(PyObject* data, std::size_t height, std::size_t width, Device* device) {
  std::size_t nbytes = matrix_bytes(height, width);
  HostValues values = listed_values<float>(data, "data", height * width);
  const Shape& shape = values.shape;
  if (shape.size() != 1 && (shape.size() != 2 || shape[1] != width)) {
    throw ValueError(message("data must be flat or have rows of ", width, " values, got shape ",
                             shape_text(shape)));
  }
  if (values.size() > height * width) {
    bool is_counted = PySequence_Check(data) && !PyRange_Check(data);
    throw ValueError(message("a ", height, "x", width, " matrix holds ", height * width,
                             " values, got ", is_counted ? message(values.size()) : "more"));
  }
  if (values.size() == height * width) {
    return Matrix::dense(values.copied_to(device), height, width);
  }
  Storage storage = Storage::zeros(device, nbytes);
  storage.slice(0, values.storage.nbytes()).copy_from(values.storage);
  return Matrix::dense(storage, height, width);
}

Matrix matrix_from_array(PyObject* data, bool copy, bool use_gpu) {
  HostValues values = from_array<float>(data, 2, copy, use_gpu);
  return Matrix::dense(values.storage, values.shape[0], values.shape[1]);
}

void copy_array_to(const Matrix& matrix, PyObject* data) {
  Storage target = matrix.storage("copyFromNumpyMat");
  HostValues values = array_values<float>(data, "data", 2);
  if (values.shape != Shape{matrix.height(), matrix.width()}) {
    throw RangeError(message("cannot copy an array of shape ", shape_text(values.shape), " to a ",
                             matrix.height(), "x", matrix.width(), " matrix"));
  }
  target.copy_from(values.storage);
}

SparseRows sparse_rows_from(PyObject* starts, PyObject* columns, PyObject* values) {
  SparseRows rows;
  rows.starts = flat_values<std::int32_t>(starts, "rows").copied_to(nullptr);
  rows.columns = flat_values<std::int32_t>(columns, "cols").copied_to(nullptr);
  if (is_given(values)) rows.values = flat_values<float>(values, "values").copied_to(nullptr);
  return rows;
}

Matrix empty_sparse_matrix(std::size_t height, std::size_t width, std::size_t entries,
                           bool has_values, bool transposed, PyObject* use_gpu) {
  if (transposed) throw UnsupportError("createSparse with trans=True is not supported");
  check_limit(entries, kMaxExtent, "sparse entries");
  return Matrix::sparse_zeros(height, width, has_values, chosen_device(use_gpu));
}

template <class T>
BasicVector<T> vector_from_list(PyObject* data, Device* device) {
  return BasicVector<T>(placed<T>(flat_values<T>(data, "data"), device));
}

template <class T>
BasicVector<T> vector_from_array(PyObject* data, bool copy, bool use_gpu) {
  return BasicVector<T>(from_array<T>(data, 1, copy, use_gpu).storage);
}

template Vector vector_from_list<float>(PyObject*, Device*);
template IVector vector_from_list<std::int32_t>(PyObject*, Device*);
template Vector vector_from_array<float>(PyObject*, bool, bool);
template IVector vector_from_array<std::int32_t>(PyObject*, bool, bool);

Storage storage_of_bytes(PyObject* bytes) {
  char* content = nullptr;
  Py_ssize_t size = 0;
  if (PyBytes_AsStringAndSize(bytes, &content, &size) < 0) throw PythonError();
  Storage storage = Storage::allocate(nullptr, size);
  storage.write(content);
  return storage;
}

Storage storage_from(PyObject* args, PyObject* keywords) {
  const char* names[] = {"device", "handle", "offset", "nbytes", "owner", "host_copy", nullptr};
  PyObject *device, *handle, *offset, *nbytes, *owner, *host_copy = nullptr;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "OOOOO|O:Storage", const_cast<char**>(names),
                                   &device, &handle, &offset, &nbytes, &owner, &host_copy)) {
    throw PythonError();
  }
  std::uintptr_t address = PyLong_AsUnsignedLongLong(Ref(PyNumber_Index(handle)).get());
  if (PyErr_Occurred()) throw PythonError();
  std::optional<Storage> mirror;
  if (is_given(host_copy)) mirror = expect<Storage>(host_copy, "host_copy");
  return Storage(device_from(device), address, count_from(offset, "offset"),
                 count_from(nbytes, "nbytes"), python_owner(owner), mirror);
}

Arguments labelled(const Arguments& arguments, PyObject* names, PyObject* num_samples) {
  auto texts = std::make_shared<std::vector<std::string>>();
  if (is_given(names)) {
    Ref items(PySequence_Tuple(names));
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(items.get()); ++index) {
      texts->push_back(utf8(PyTuple_GET_ITEM(items.get(), index)));
    }
  }
  std::optional<std::size_t> count;
  if (is_given(num_samples)) count = count_from(num_samples, "num_samples");
  if (texts->size() > arguments.size()) {
    throw ValueError(message(texts->size(), " names are too many for ", arguments.size(),
                             " slots"));
  }
  return Arguments(arguments.slots(), texts, count);
}

}  // namespace paddle_compat
