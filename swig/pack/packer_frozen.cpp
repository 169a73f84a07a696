// Samples that wait for their batch, packed. A frozen sample is `bytes`: its position, and its
// share of each column. The columns hold lengths, not positions, until a batch ends, so that share
// can be appended to any batch as it is. With slots of objects it is a tuple (bytes, objects...),
// and a sample that did not fit is a tuple one longer than that: its position, then its error.
#include "pack/packer.h"

#include <algorithm>

#include "core/prefetch.h"
#include "pack/bytes.h"
#include "pack/misfit.h"
#include "pack/orders.h"

namespace paddle_compat::pack {

namespace {

constexpr Py_ssize_t kBytesAhead = 1024;
constexpr Py_ssize_t kLargestRowWatched = 4096;
constexpr std::size_t kMostRowsWatched = 1024;

struct Frame {
  std::uint32_t height, width;
};

// The bytes of a frozen sample, from after its position.
BytesReader open(PyObject* frozen, std::size_t object_slots) {
  PyObject* bytes = frozen;
  if (PyTuple_Check(frozen) && PyTuple_GET_SIZE(frozen) > 1) {
    bytes = PyTuple_GET_ITEM(frozen, 0);
    if (PyBytes_Check(bytes) && PyBytes_GET_SIZE(bytes) == sizeof(std::size_t) &&
        PyTuple_GET_SIZE(frozen) == static_cast<Py_ssize_t>(object_slots) + 2) {
      PyObject* error = PyTuple_GET_ITEM(frozen, 1);
      PyErr_SetObject(PyExceptionInstance_Class(error), error);
      throw PythonError();
    }
  }
  std::size_t objects = bytes == frozen ? 0 : PyTuple_GET_SIZE(frozen) - 1;
  if (objects != object_slots) throw ValueError("this sample was packed for other types");
  BytesReader reader(bytes);
  reader.skip(sizeof(std::size_t));
  return reader;
}

}  // namespace

Ref Packer::freeze(PyObject* sample, std::size_t position) {
  Use use(*this);
  return frozen(sample, position);
}

Ref Packer::frozen(PyObject* sample, std::size_t position) {
  if (!columns_.begun()) start(1);
  columns_.clear();
  for (auto& slot : slots_) slot->begin();
  add_fields(sample);
  std::size_t nbytes = sizeof position + framed_slots_.size() * sizeof(Frame);
  for (std::size_t column : columns_.given()) {
    nbytes += sizeof(std::size_t) + columns_.content(column).nbytes();
  }
  BytesWriter writer = writer_for(nbytes);
  writer.write(&position, 1);
  for (std::size_t column : columns_.given()) {
    Extent share = columns_.content(column);
    writer.write(&share.size, 1);
    writer.write(columns_.items<char>(share), share.nbytes());
  }
  for (std::size_t slot : framed_slots_) {
    RowShape shape = slots_[slot]->row_shape();
    Frame frame{std::uint32_t(shape.frame_height), std::uint32_t(shape.frame_width)};
    writer.write(&frame, 1);
  }
  if (object_lists_.empty()) return writer.bytes();
  Ref parts(PyTuple_New(object_lists_.size() + 1));
  PyTuple_SET_ITEM(parts.get(), 0, writer.bytes().release());
  for (std::size_t i = 0; i < object_lists_.size(); ++i) {
    PyTuple_SET_ITEM(parts.get(), i + 1, Py_NewRef(PyList_GET_ITEM(object_lists_[i]->get(), 0)));
  }
  return parts;
}

// Rows that the shuffle gave out are written over once they have been thawed and dropped. That
// saves a sixth of its time, which would go to malloc and free.
BytesWriter Packer::writer_for(std::size_t nbytes) {
  if (given_out_.empty()) return BytesWriter(nbytes);
  bool is_free = Py_REFCNT(given_out_.front().get()) == 1;
  if (!is_free && given_out_.size() < kMostRowsWatched) return BytesWriter(nbytes);
  Ref oldest = std::move(given_out_.front());
  given_out_.pop_front();
  bool fits = static_cast<std::size_t>(PyBytes_GET_SIZE(oldest.get())) == nbytes;
  return is_free && fits ? BytesWriter(std::move(oldest)) : BytesWriter(nbytes);
}

// The error waits for the sample's turn, as it would if the sample had waited unpacked.
Ref Packer::frozen_or_error(PyObject* sample, std::size_t position) {
  try {
    return frozen(sample, position);
  } catch (const PythonError&) {
    if (!PyErr_ExceptionMatches(misfit_error_.get())) throw;
  }
  Ref error = take_python_error();
  BytesWriter writer(sizeof position);
  writer.write(&position, 1);
  Ref parts(PyTuple_New(object_lists_.size() + 2));
  PyTuple_SET_ITEM(parts.get(), 0, writer.bytes().release());
  for (Py_ssize_t i = 1; i < PyTuple_GET_SIZE(parts.get()); ++i) {
    PyTuple_SET_ITEM(parts.get(), i, Py_NewRef(error.get()));
  }
  return parts;
}

std::size_t Packer::shuffle(PyObject* iterator, std::size_t position, std::size_t limit,
                            PyObject* buffer, std::size_t size, PyObject* draw, PyObject* out) {
  Use use(*this);
  if (!PyList_Check(buffer)) throw TypeError("the buffer must be a list");
  for (std::size_t count = 0; count < limit; ++count) {
    Ref sample = next_sample(iterator, count);
    if (!sample) return count;
    Ref row = frozen_or_error(sample.get(), position + count);
    bool is_small = Py_SIZE(row.get()) <= kLargestRowWatched;
    bool is_full = static_cast<std::size_t>(PyList_GET_SIZE(buffer)) >= size;
    if (is_full && size) {
      auto place = static_cast<Py_ssize_t>(drawn_place(draw, size));
      PyObject* chosen = PyList_GetItem(buffer, place);
      if (!chosen) throw PythonError();
      // It has waited long enough to leave the cache, and is probably as large as the new one.
      std::size_t nbytes = sizeof(PyBytesObject) + std::min(Py_SIZE(row.get()), kBytesAhead);
      PyList_SET_ITEM(buffer, place, row.release());
      row = Ref(chosen);
      prefetch(chosen, nbytes);
    }
    if (PyList_Append(is_full ? out : buffer, row.get()) < 0) throw PythonError();
    if (is_full && is_small && PyBytes_CheckExact(row.get())) given_out_.push_back(std::move(row));
  }
  return limit;
}

void Packer::thaw(PyObject* frozen_samples) {
  Use use(*this);
  Ref samples(PySequence_Tuple(frozen_samples));
  Items items(samples.get());
  start(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    PyObject* frozen = items.data()[i];
    BytesReader reader = open(frozen, object_lists_.size());
    for (std::size_t column : columns_.given()) {
      auto size = reader.read<std::size_t>();
      reader.read(columns_.extend_bytes(column, size), size * columns_.item_size(column));
    }
    for (std::size_t slot : framed_slots_) {
      auto frame = reader.read<Frame>();
      try {
        if (frame.height) slots_[slot]->adopt_frame({0, frame.height, frame.width});
      } catch (const Misfit& misfit) {
        raise(misfit, slot);
      }
    }
    for (std::size_t k = 0; k < object_lists_.size(); ++k) {
      PyObject* object = PyTuple_GET_ITEM(frozen, k + 1);
      if (PyList_Append(object_lists_[k]->get(), object) < 0) throw PythonError();
    }
    count_sample();
  }
}

Ref Packer::lengths(PyObject* frozen_samples, std::size_t slot) {
  Use use(*this);
  Ref lengths(PySequence_List(frozen_samples));
  std::size_t wanted = slots_.at(slot)->lengths_column();
  for (samples_ = 0; samples_ < std::size_t(PyList_GET_SIZE(lengths.get())); ++samples_) {
    BytesReader reader = open(PyList_GET_ITEM(lengths.get(), samples_), object_lists_.size());
    for (std::size_t column : columns_.given()) {
      auto size = reader.read<std::size_t>();
      if (column == wanted) break;
      reader.skip(size * columns_.item_size(column));
    }
    Ref length(PyLong_FromLong(reader.read<std::int32_t>()));
    PyList_SetItem(lengths.get(), samples_, length.release());
  }
  return lengths;
}

}  // namespace paddle_compat::pack
