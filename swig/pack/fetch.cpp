// A sample is a chain of pointers: dict, entries, list, items, numbers. Packing follows one chain
// after another and waits for memory at every link. Here all the samples take each link together,
// so that their waits overlap.
#include "pack/fetch.h"

#include <algorithm>
#include <vector>

#include "core/errors.h"
#include "core/prefetch.h"
#include "pack/containers.h"

namespace paddle_compat::pack {

namespace {

constexpr int kLevels = 2;  // samples, and their fields
constexpr std::size_t kMostParts = 16;
constexpr std::size_t kMostBytes = 1024;
constexpr std::size_t kHeadBytes = 72;  // of an array; the other objects have less
constexpr std::size_t kDictBytes = 192;

void request_content(PyObject* object) {
  if (PyDict_CheckExact(object)) {
    prefetch(reinterpret_cast<PyDictObject*>(object)->ma_keys, kDictBytes);
  } else if (PyList_CheckExact(object) || PyTuple_Check(object)) {
    std::size_t nbytes = Py_SIZE(object) * sizeof(PyObject*);
    prefetch(PySequence_Fast_ITEMS(object), std::min(nbytes, kMostBytes));
  } else if (PyArray_CheckExact(object)) {
    auto* array = reinterpret_cast<PyArrayObject*>(object);
    prefetch(PyArray_DIMS(array), 1);
    prefetch(PyArray_DATA(array), kHeadBytes);
  }
}

void add_parts(PyObject* object, std::vector<PyObject*>& parts) {
  if (PyDict_CheckExact(object)) {
    PyObject* value = nullptr;
    Py_ssize_t position = 0;
    for (std::size_t i = 0; i < kMostParts && PyDict_Next(object, &position, nullptr, &value); ++i) {
      parts.push_back(value);
    }
  } else if (PyList_CheckExact(object) || PyTuple_Check(object)) {
    PyObject** items = PySequence_Fast_ITEMS(object);
    parts.insert(parts.end(), items, items + std::min<std::size_t>(Py_SIZE(object), kMostParts));
  }
}

}  // namespace

Ref fetch(PyObject* items, PyObject* indices) {
  if (!Items::accepts(items) || !PyList_Check(indices)) throw TypeError("fetch takes two lists");
  Items source(items), places(indices);
  std::vector<PyObject*> level(places.size()), next;
  for (std::size_t i = 0; i < places.size(); ++i) {
    auto place = static_cast<std::size_t>(PyLong_AsSsize_t(places.data()[i]));
    if (place >= source.size()) throw RangeError("the list has shrunk during the pass");
    level[i] = source.data()[place];
    __builtin_prefetch(level[i]);
  }
  std::vector<Ref> samples;
  samples.reserve(level.size());
  for (PyObject* sample : level) samples.push_back(Ref::borrow(sample));
  for (int depth = 0; depth < kLevels; ++depth) {
    for (PyObject* object : level) request_content(object);
    next.clear();
    for (PyObject* object : level) add_parts(object, next);
    for (PyObject* part : next) prefetch(part, depth == 0 ? kHeadBytes : 1);
    level.swap(next);
  }
  // Only now, since making a list may run the garbage collector, and so any code.
  Ref list(PyList_New(samples.size()));
  for (std::size_t i = 0; i < samples.size(); ++i) {
    PyList_SET_ITEM(list.get(), i, samples[i].release());
  }
  return list;
}

}  // namespace paddle_compat::pack
