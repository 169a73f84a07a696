#include "python/views.h"

#include <algorithm>

#include "core/sizes.h"
#include "python/objects.h"
#include "python/parameters.h"

namespace paddle_compat {

namespace {

template <class T>
Ref new_array(const Shape& shape, void* data) {
  npy_intp sizes[NPY_MAXDIMS];
  std::copy(shape.begin(), shape.end(), sizes);
  return Ref(PyArray_New(&PyArray_Type, shape.size(), sizes, kTypeNumber<T>, nullptr, data, 0,
                         data ? NPY_ARRAY_CARRAY : 0, nullptr));
}

}  // namespace

template <class T>
Ref numpy_view(const Storage& storage, const Shape& shape) {
  Ref array = new_array<T>(shape, storage.data<void>());
  if (!storage.data<void>()) return array;  // empty, and NumPy has allocated for it
  if (PyArray_SetBaseObject(raw(array), wrap(storage).release()) < 0) throw PythonError();
  return array;
}

template <class T>
Ref numpy_copy(const Storage& storage, const Shape& shape) {
  Ref array = new_array<T>(shape, nullptr);
  storage.read(PyArray_DATA(raw(array)));
  return array;
}

template <class T>
Ref list_of(const Storage& storage) {
  Storage readable = storage.readable();
  const T* values = readable.data<T>();
  std::size_t count = readable.nbytes() / kItemSize;
  Ref list(PyList_New(count));
  for (std::size_t index = 0; index < count; ++index) {
    PyList_SET_ITEM(list.get(), index, to_python(values[index]).release());
  }
  return list;
}

template Ref numpy_view<float>(const Storage&, const Shape&);
template Ref numpy_view<std::int32_t>(const Storage&, const Shape&);
template Ref numpy_copy<float>(const Storage&, const Shape&);
template Ref numpy_copy<std::int32_t>(const Storage&, const Shape&);
template Ref list_of<float>(const Storage&);
template Ref list_of<std::int32_t>(const Storage&);

}  // namespace paddle_compat
