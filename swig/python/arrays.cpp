#include "python/arrays.h"

#include <algorithm>
#include <type_traits>

#include "core/long_call.h"
#include "python/parameters.h"

namespace paddle_compat {

namespace {

template <class T>
constexpr const char* kTypeName = std::is_same_v<T, float> ? "float32" : "int32";

Shape shape_of(const Ref& array) {
  const npy_intp* sizes = PyArray_DIMS(raw(array));
  return Shape(sizes, sizes + PyArray_NDIM(raw(array)));
}

bool holds_reals(const Ref& array) {
  return PyArray_ISNUMBER(raw(array)) && !PyArray_ISCOMPLEX(raw(array));
}

TypeError no_collection(PyObject* data, const char* name) {
  return TypeError(message(name, " must be a list or an array of numbers, got ", describe(data)));
}

void refuse_non_collection(PyObject* data, const char* name) {
  bool has_no_order = PyDict_Check(data) || PyAnySet_Check(data);
  if (data == Py_None || PyUnicode_Check(data) || PyBytes_Check(data) || has_no_order ||
      PyFloat_Check(data) || PyLong_Check(data)) {
    throw no_collection(data, name);
  }
}

// The result is nobody else's object, so its shape and type cannot change while it is read.
Ref as_array(PyObject* data, const char* name) {
  refuse_non_collection(data, name);
  Ref array(PyArray_FromAny(data, nullptr, 0, 0, 0, nullptr));
  if (!holds_reals(array) && !PyArray_Check(data)) {
    // NumPy makes text of every element if one is text, which would hide the culprit.
    array = Ref(PyArray_FromAny(data, PyArray_DescrFromType(NPY_OBJECT), 0, 0, 0, nullptr));
  }
  return Ref(PyArray_View(raw(array), nullptr, &PyArray_Type));
}

void check_dimensions(const Shape& shape, std::size_t ndim, const char* name) {
  if (shape.size() != ndim) {
    throw ValueError(message(name, " must have ", ndim, ndim == 1 ? " dimension" : " dimensions",
                             ", got shape ", shape_text(shape)));
  }
}

template <class T>
bool has_exact_type(const Ref& array) {
  return PyArray_EquivTypenums(PyArray_TYPE(raw(array)), kTypeNumber<T>) &&
         PyArray_ISNOTSWAPPED(raw(array));
}

HostValues borrowed(const Ref& array) {
  Storage storage = Storage::on_host(PyArray_DATA(raw(array)), PyArray_NBYTES(raw(array)),
                                     python_owner(array.get()));
  return {storage, shape_of(array), true};
}

template <class T>
T element_of(const Ref& array, std::size_t index, const char* name) {
  Ref flat = array.attr("flat");
  Ref element(PyObject_GetItem(flat.get(), to_python(index).get()));
  return number_from<T>(element.get(), {name, index});
}

// Each of these narrows `count` values, and tells whether all of them certainly fit. The common
// two have no branch, so that they are vectorised.
bool narrow(const double* source, float* target, std::size_t count) {
  int infinities = 0;
  for (std::size_t index = 0; index < count; ++index) {
    target[index] = static_cast<float>(source[index]);
    infinities |= std::fabs(target[index]) == HUGE_VALF;
  }
  return !infinities;
}

bool narrow(const std::int64_t* source, std::int32_t* target, std::size_t count) {
  std::uint64_t excess = 0;
  for (std::size_t index = 0; index < count; ++index) {
    target[index] = static_cast<std::int32_t>(source[index]);
    excess |= (static_cast<std::uint64_t>(source[index]) - INT32_MIN) >> 32;
  }
  return !excess;
}

bool narrow(const double* source, std::int32_t* target, std::size_t count) {
  if (!std::all_of(source, source + count, fits<std::int32_t>)) return false;
  std::copy(source, source + count, target);
  return true;
}

// Through a Wide type that holds every T exactly, and so shows what does not fit.
template <class T, class Wide>
void convert_checked(const Ref& array, const Storage& target, const char* name) {
  PyArray_Descr* type = PyArray_DescrFromType(std::is_integral_v<Wide> ? NPY_INT64 : NPY_DOUBLE);
  Ref wide(PyArray_FromArray(raw(array), type, NPY_ARRAY_CARRAY_RO | NPY_ARRAY_FORCECAST));
  const auto* source = static_cast<const Wide*>(PyArray_DATA(raw(wide)));
  std::size_t count = target.nbytes() / kItemSize;
  bool all_fit = false;
  run_over_bytes(target.nbytes(), [&] { all_fit = narrow(source, target.data<T>(), count); });
  if (all_fit) return;
  for (std::size_t index = 0; index < count; ++index) {
    bool does_fit = fits<T>(static_cast<double>(source[index]));
    target.data<T>()[index] = does_fit ? T(source[index]) : element_of<T>(array, index, name);
  }
}

template <class T>
HostValues values_of(const Ref& array, const char* name) {
  if (has_exact_type<T>(array) && PyArray_ISCARRAY_RO(raw(array))) return borrowed(array);

  std::size_t count = PyArray_SIZE(raw(array));
  HostValues values{Storage::allocate(nullptr, vector_bytes(count)), shape_of(array), false};
  int type = PyArray_TYPE(raw(array));
  bool always_fits = PyArray_CanCastSafely(type, kTypeNumber<T>) ||
                     (std::is_same_v<T, float> && PyTypeNum_ISINTEGER(type));
  if (!holds_reals(array)) {
    for (std::size_t index = 0; index < count; ++index) {
      values.storage.data<T>()[index] = element_of<T>(array, index, name);
    }
  } else if (always_fits) {
    Ref target = numpy_view<T>(values.storage, values.shape);
    if (PyArray_CopyInto(raw(target), raw(array)) < 0) throw PythonError();
  } else if (std::is_integral_v<T> && PyArray_CanCastSafely(type, NPY_INT64)) {
    convert_checked<std::int32_t, std::int64_t>(array, values.storage, name);
  } else {
    convert_checked<T, double>(array, values.storage, name);
  }
  return values;
}

template <class T>
Storage read_list(PyObject* items, const char* name) {
  std::size_t count = PySequence_Fast_GET_SIZE(items);
  Storage storage = Storage::allocate(nullptr, vector_bytes(count));
  T* values = storage.data<T>();
  for (std::size_t index = 0; index < count; ++index) {
    PyObject* element = PySequence_Fast_GET_ITEM(items, index);
    if (read_plain_number(element, values[index])) continue;

    // Its `__float__` and its finaliser may change the list.
    values[index] = number_from<T>(Ref::borrow(element).get(), {name, index});
    if (static_cast<std::size_t>(PySequence_Fast_GET_SIZE(items)) != count) {
      throw std::runtime_error(message(name, " changed size while it was read"));
    }
  }
  return storage;
}

// Room for the stated length comes first, so that one too large for memory is refused at once.
template <class T>
Storage read_iterable(PyObject* data, const char* name, std::size_t limit) {
  if (!Py_TYPE(data)->tp_iter && !PySequence_Check(data)) throw no_collection(data, name);
  Py_ssize_t expected = PyObject_LengthHint(data, 0);
  if (expected < 0) throw PythonError();
  Storage storage = Storage::allocate(nullptr, std::min(vector_bytes(expected), limit * kItemSize));

  Ref iterator(PyObject_GetIter(data));
  std::size_t count = 0;
  for (; count <= limit; ++count) {
    PyObject* next = PyIter_Next(iterator.get());
    if (!next && !PyErr_Occurred()) break;
    T value = number_from<T>(Ref(next).get(), {name, count});
    if (!expected && limit == kMaxValues && count == kMaxListedItems) {
      throw OverflowError(message(name, " has no length, so it must end within ", kMaxListedItems,
                                  " items; pass a list or an array"));
    }
    if (count * kItemSize == storage.nbytes()) {
      Storage larger = Storage::allocate(nullptr, vector_bytes(2 * count + 16));
      storage.read(larger.data<void>());
      storage = larger;
    }
    storage.data<T>()[count] = value;
    if (PyErr_CheckSignals() < 0) throw PythonError();
  }
  return storage.slice(0, count * kItemSize);
}

bool is_array_like(PyObject* data) {
  if (PyList_Check(data) || PyTuple_Check(data)) return false;
  return PyObject_CheckBuffer(data) || PyObject_HasAttrString(data, "__array__") ||
         PyObject_HasAttrString(data, "__array_interface__");
}

// `__array__` may make a new array for each call, and writes to that would be lost.
bool has_memory_of_its_own(PyObject* data, const char* name) {
  if (PyArray_Check(data)) return true;
  if (!is_array_like(data)) return false;
  Ref first = as_array(data, name);
  Ref second = as_array(data, name);
  return PyArray_DATA(raw(first)) == PyArray_DATA(raw(second)) || PyArray_SIZE(raw(first)) == 0;
}

}  // namespace

template <class T>
HostValues array_values(PyObject* data, const char* name, int ndim) {
  Ref array = as_array(data, name);
  check_dimensions(shape_of(array), ndim, name);
  return values_of<T>(array, name);
}

template <class T>
HostValues listed_values(PyObject* data, const char* name, std::size_t limit) {
  if (is_array_like(data)) return values_of<T>(as_array(data, name), name);

  refuse_non_collection(data, name);
  bool is_list = PyList_Check(data) || PyTuple_Check(data);
  Storage storage = is_list ? read_list<T>(data, name) : read_iterable<T>(data, name, limit);
  return {storage, {storage.nbytes() / kItemSize}, false};
}

template <class T>
HostValues flat_values(PyObject* data, const char* name) {
  HostValues values = listed_values<T>(data, name);
  check_dimensions(values.shape, 1, name);
  return values;
}

template <class T>
HostValues shared_values(PyObject* data, const char* name, int ndim) {
  const char* advice = "; pass copy=True to convert it";
  if (!has_memory_of_its_own(data, name)) {
    throw TypeError(message("only an array can share its memory, got ", describe(data), advice));
  }
  Ref array = as_array(data, name);
  check_dimensions(shape_of(array), ndim, name);
  if (!has_exact_type<T>(array)) {
    Ref type(PyObject_Str(array.attr("dtype").get()));
    throw TypeError(message("only ", kTypeName<T>, " arrays can share their memory, got ",
                            utf8(type.get()), advice));
  }
  if (!PyArray_ISCARRAY_RO(raw(array))) {
    throw ValueError(message("only a C-contiguous, aligned array can share its memory", advice));
  }
  if (!PyArray_ISWRITEABLE(raw(array))) {
    throw ValueError(message("a read-only array cannot share its memory", advice));
  }
  return borrowed(array);
}

std::string shape_text(const Shape& shape) {
  std::string sizes;
  for (std::size_t size : shape) sizes += message(sizes.empty() ? "" : ", ", size);
  return message("(", sizes, shape.size() == 1 ? ",)" : ")");
}

#define INSTANTIATE(T)                                                       \
  template HostValues array_values<T>(PyObject*, const char*, int);          \
  template HostValues listed_values<T>(PyObject*, const char*, std::size_t); \
  template HostValues flat_values<T>(PyObject*, const char*);                \
  template HostValues shared_values<T>(PyObject*, const char*, int);

INSTANTIATE(float)
INSTANTIATE(std::int32_t)

}  // namespace paddle_compat
