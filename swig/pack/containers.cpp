#include "pack/containers.h"

#include <algorithm>

#include "core/errors.h"
#include "pack/array_view.h"
#include "pack/misfit.h"

namespace paddle_compat::pack {

namespace {

constexpr const char* kContainer = "a list or an array";
constexpr std::size_t kItemsBetweenSignals = 4096;

bool offers_array(PyObject* object) {
  return PyObject_CheckBuffer(object) || PyObject_HasAttrString(object, "__array__") ||
         PyObject_HasAttrString(object, "__array_interface__") ||
         PyObject_HasAttrString(object, "__array_struct__");
}

Ref to_array(PyObject* object) {
  // NumPy would take `bytes` for one string.
  Ref source = PyBytes_Check(object) ? Ref(PyMemoryView_FromObject(object)) : Ref::borrow(object);
  PyObject* array = PyArray_FromAny(source.get(), nullptr, 0, 0, 0, nullptr);
  if (!array) throw Misfit::from_python_error(kContainer, object);
  return Ref(array);
}

Ref from_array(PyObject* object, bool exact) {
  if (ArrayView::of(object)) return Ref::borrow(object);
  auto* array = reinterpret_cast<PyArrayObject*>(object);
  bool is_long = PyArray_TYPE(array) == NPY_LONGDOUBLE;
  if (PyArray_ISINTEGER(array) || (PyArray_ISFLOAT(array) && !(is_long && exact))) {
    int type = is_long ? NPY_DOUBLE : PyArray_TYPE(array);
    int flags = NPY_ARRAY_FORCECAST | NPY_ARRAY_ENSUREARRAY;
    return Ref(PyArray_FromAny(object, PyArray_DescrFromType(type), 0, 0, flags, nullptr));
  }
  bool holds_objects = is_long || PyArray_ISOBJECT(array) || PyArray_TYPE(array) == NPY_VOID;
  return holds_objects && PyArray_NDIM(array) > 0 ? as_list(object) : Ref();
}

// How many items may be read: as many as the object claims, if it knows its length.
std::size_t item_limit(PyObject* object) {
  if (!PyObject_HasAttrString(object, "__len__")) return kMaxLazyItems;
  Py_ssize_t length = PyObject_Length(object);
  if (length < 0) throw Misfit::from_python_error(kContainer, object);
  // A `range` costs nothing, but the list made of it takes 40 bytes an item.
  if (static_cast<std::size_t>(length) > kMaxListedItems) {
    throw Misfit(message("at most ", kMaxListedItems, " items, or a list or an array"),
                 message(length, " items"));
  }
  return std::max<std::size_t>(length, kMaxLazyItems);
}

}  // namespace

void Items::refuse_change() const {
  throw Misfit(message("the list to keep its ", size_, " items while it is read"),
               message(Py_SIZE(sequence_), " items"));
}

bool is_mapping(PyObject* object) {
  // The flag marks dict and whatever is registered as a collections.abc.Mapping.
  return PyDict_Check(object) || PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_MAPPING);
}

Ref as_list(PyObject* object) {
  if (!Py_TYPE(object)->tp_iter && !PySequence_Check(object)) return Ref();
  std::size_t limit = item_limit(object);
  PyObject* opened = PyObject_GetIter(object);
  if (!opened) throw Misfit::from_python_error(kContainer, object);
  Ref iterator(opened);
  Ref list(PyList_New(0));
  for (std::size_t count = 1; PyObject* next = PyIter_Next(opened); ++count) {
    Ref item(next);
    if (count > limit) {
      throw Misfit(message("an iterable that ends within ", limit, " items"), object);
    }
    if (PyList_Append(list.get(), next) < 0) throw PythonError();
    if (count % kItemsBetweenSignals == 0 && PyErr_CheckSignals() < 0) throw PythonError();
  }
  if (PyErr_Occurred()) throw Misfit::from_python_error(kContainer, object);
  return list;
}

Ref as_container(PyObject* object, bool exact) {
  if (Items::accepts(object)) return Ref::borrow(object);
  if (PyArray_Check(object)) return from_array(object, exact);
  if (PyFloat_Check(object) || PyLong_Check(object) || PyUnicode_Check(object)) return Ref();
  if (PyAnySet_Check(object) || is_mapping(object)) return Ref();
  if (PyArray_IsScalar(object, Void)) return as_list(object);  // a record
  if (PyArray_IsScalar(object, Generic)) return Ref();
  if (ArrayView::of(object)) return Ref::borrow(object);
  return offers_array(object) ? from_array(to_array(object).get(), exact) : as_list(object);
}

}  // namespace paddle_compat::pack
