// The packer's two forms as `bytes`: frozen samples and the layout of a sealed batch. Both live
// only as long as the program that made them.
#include "pack/packer.h"

#include <cstring>

#include "core/errors.h"
#include "pack/containers.h"
#include "python/objects.h"

namespace paddle_compat::pack {

namespace {

class BytesWriter {
 public:
  explicit BytesWriter(std::size_t nbytes)
      : bytes_(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(nbytes))),
        next_(PyBytes_AS_STRING(bytes_.get())) {}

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

  template <class T>
  void read(T* items, std::size_t count) {
    if (count > left_ / sizeof(T)) throw ValueError("these bytes were packed for other types");
    if (count) std::memcpy(items, next_, count * sizeof(T));
    next_ += count * sizeof(T);
    left_ -= count * sizeof(T);
  }

 private:
  char* next_ = nullptr;
  std::size_t left_;
};

}  // namespace

// The columns hold lengths, not positions, until a batch ends. So a sample's share of each can be
// appended to any other batch as it is.
Ref Packer::freeze(PyObject* sample) {
  Use use(*this);
  if (!columns_.begun()) start(1);
  columns_.clear();
  add_fields(sample);
  std::size_t nbytes = 0;
  for (std::size_t column = 0; column < columns_.count(); ++column) {
    nbytes += sizeof(std::size_t) + columns_.content(column).size * kItemSize;
  }
  BytesWriter frozen(nbytes);
  for (std::size_t column = 0; column < columns_.count(); ++column) {
    Extent share = columns_.content(column);
    frozen.write(&share.size, 1);
    frozen.write(columns_.items<std::int32_t>(share), share.size);
  }
  return frozen.bytes();
}

void Packer::thaw(PyObject* frozen_samples) {
  Use use(*this);
  Ref samples(PySequence_Tuple(frozen_samples));
  Items items(samples.get());
  start(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    BytesReader frozen(items.data()[i]);
    for (std::size_t column = 0; column < columns_.count(); ++column) {
      std::size_t size = 0;
      frozen.read(&size, 1);
      frozen.read(columns_.extend<std::int32_t>(column, size), size);
    }
    count_sample();
  }
}

Ref Packer::seal(std::size_t padded_size) {
  Use use(*this);
  Ref block = wrap(finish(padded_size));
  BytesWriter layout(sizeof(std::size_t) + columns_.count() * sizeof(Extent) +
                     slots_.size() * sizeof(RowShape));
  layout.write(&layout_.samples, 1);
  layout.write(layout_.extents.data(), columns_.count());
  layout.write(layout_.shapes.data(), slots_.size());
  return Ref(PyTuple_Pack(2, block.get(), layout.bytes().get()));
}

Arguments Packer::assemble(PyObject* bytes, const Storage& host, const Storage& device) const {
  Layout layout;
  layout.extents.resize(columns_.count());
  layout.shapes.resize(slots_.size());
  BytesReader reader(bytes);
  reader.read(&layout.samples, 1);
  reader.read(layout.extents.data(), columns_.count());
  reader.read(layout.shapes.data(), slots_.size());
  return build(layout, host, device);
}

}  // namespace paddle_compat::pack
