#include "python/views.h"

#include <algorithm>

#include "core/sizes.h"
#include "python/dtypes.h"
#include "python/objects.h"
#include "python/parameters.h"

namespace paddle_compat {

namespace {

Ref new_array(const Array& like, void* data) {
  npy_intp sizes[Array::kMaxRank];
  std::copy(like.shape().begin(), like.shape().end(), sizes);
  auto* type = reinterpret_cast<PyArray_Descr*>(numpy_dtype(like.dtype()).release());
  return Ref(PyArray_NewFromDescr(&PyArray_Type, type, like.shape().size(), sizes, nullptr, data,
                                  data ? NPY_ARRAY_CARRAY : 0, nullptr));
}

}  // namespace

Ref numpy_view(const Array& array) {
  const Storage& storage = array.storage();
  Ref view = new_array(array, storage.data<void>());
  if (!storage.data<void>()) return view;  // empty, and NumPy has allocated for it
  if (PyArray_SetBaseObject(raw(view), wrap(storage).release()) < 0) throw PythonError();
  return view;
}

Ref numpy_copy(const Array& array) {
  Ref copy = new_array(array, nullptr);
  array.storage().read(PyArray_DATA(raw(copy)));
  return copy;
}

Ref bytes_of(const Storage& storage) {
  Ref bytes(PyBytes_FromStringAndSize(nullptr, storage.nbytes()));
  storage.read(PyBytes_AS_STRING(bytes.get()));
  return bytes;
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

template Ref list_of<float>(const Storage&);
template Ref list_of<std::int32_t>(const Storage&);

}  // namespace paddle_compat
