// Writes and reads the packer's forms as `bytes`. They live only as long as the program.
#pragma once

#include "python/ref.h"

#include <cstring>

#include "core/errors.h"

namespace paddle_compat::pack {

class BytesWriter {
 public:
  explicit BytesWriter(std::size_t nbytes)
      : bytes_(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(nbytes))),
        next_(PyBytes_AS_STRING(bytes_.get())) {}
  // Writes over `bytes` that nothing else refers to.
  explicit BytesWriter(Ref bytes) : bytes_(bytes), next_(PyBytes_AS_STRING(bytes_.get())) {}

  template <class T>
  void write(const T* items, std::size_t count) {
    if (count) std::memcpy(next_, items, count * sizeof(T));
    next_ += count * sizeof(T);
  }
  Ref bytes() const { return bytes_; }

 private:
  Ref bytes_;
  char* next_;
};

class BytesReader {
 public:
  explicit BytesReader(PyObject* bytes) {
    Py_ssize_t size = 0;
    if (PyBytes_AsStringAndSize(bytes, &next_, &size) < 0) throw PythonError();
    left_ = static_cast<std::size_t>(size);
  }

  // Passes over some bytes, and gives their address.
  const char* skip(std::size_t nbytes) {
    if (nbytes > left_) throw ValueError("these bytes were packed for other types");
    left_ -= nbytes;
    return std::exchange(next_, next_ + nbytes);
  }

  template <class T>
  void read(T* items, std::size_t count) {
    if (count) std::memcpy(items, skip(count * sizeof(T)), count * sizeof(T));
  }

  template <class T>
  T read() {
    T item;
    read(&item, 1);
    return item;
  }

 private:
  char* next_ = nullptr;
  std::size_t left_;
};

}  // namespace paddle_compat::pack
