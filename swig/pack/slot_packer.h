// Packs one field of each sample into the columns of one slot.
#pragma once

#include "python/ref.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/arguments.h"
#include "pack/array_view.h"
#include "pack/columns.h"
#include "pack/containers.h"

namespace paddle_compat::pack {

// The first four numbers are those of the legacy `DataType`.
enum class SlotKind { kDense, kSparseBinary, kSparseFloat, kIds, kArray, kObject, kText };

struct SlotType {
  SlotKind kind;
  int depth;  // 0 for a plain slot, 1 for a sequence, 2 for a sequence of sequences
  std::size_t dim;

  // The rest is for arrays, whose depth is 1 if their first axis varies.
  DType dtype = DType::k_float32;
  Shape step;
  std::uint64_t pad = 0;  // its first bytes are the value
  std::size_t multiple = 1;
  bool has_mask = false;
  bool has_offsets = false;
};

// Where the entry points differ. `Rules` in `feeding/schema.py` says what each means.
struct Rules {
  bool loose_ids = false;
  bool extra_fields = false;
  bool frames = false;
  bool free_frames = false;
  bool unique_columns = false;
  bool exact_keys = false;
  bool plain = false;
  bool narrow = false;
  bool valid = false;
  bool budgeted = false;
};

// What a slot learns from its samples. The width of an array that varies counts its steps.
struct RowShape {
  std::size_t width = 0;
  std::size_t frame_height = 0;
  std::size_t frame_width = 0;
};

// A packed batch, as its slots see it.
struct PackedBlock {
  const std::vector<Extent>& extents;
  const Storage& host;
  const Storage& device;  // the same bytes, wherever the batch is to live
  std::size_t rows;       // with the padding
  PyObject* objects;      // a tuple with the list of each slot of objects
  mutable Py_ssize_t objects_taken = 0;

  Storage part(const Storage& block, std::size_t column) const {
    return block.slice(extents[column].offset, extents[column].nbytes());
  }

  // Of a GPU's batch it is a copy, since a forked child would crash on that batch's pinned memory.
  Storage host_part(std::size_t column) const {
    return device.device() ? part(host, column).clone(nullptr) : part(host, column);
  }

  // Each adds a slot that shows a column as an Array.
  void add_array(std::vector<Slot>& slots, std::size_t column, DType dtype,
                 paddle_compat::Shape shape) const;
  void add_indices(std::vector<Slot>& slots, std::size_t column) const;

  PyObject* next_objects() const;
};

// One field of many samples. Where there is no `view`, its rows are the items of `object`.
struct SourceColumn {
  PyObject* object;
  std::optional<ArrayView> view;
  const std::int64_t* offsets;  // if not null, a row is that range of the view's first axis
};

// Numbers of rows, all of which the columns have.
struct Rows {
  const std::int64_t* numbers;
  std::size_t count;

  std::int64_t operator[](std::size_t index) const { return numbers[index]; }
};

// This class walks the sequences. A subclass packs the steps of one kind of slot.
class SlotPacker {
 public:
  static std::unique_ptr<SlotPacker> create(const SlotType& type, Rules rules, Columns& columns);
  SlotPacker(const SlotType& type, Rules rules, Columns& columns);
  virtual ~SlotPacker() = default;

  virtual void begin() {}
  // Throws Misfit, and then leaves a part of the field in the columns.
  void add(PyObject* field) {
    if (type_.depth == 0) {
      add_step(field);
    } else {
      add_sequence(field, type_.depth);
    }
  }
  // Adds a field from each of the rows. After a Misfit, `done` is the number of those that fit.
  virtual void gather(const SourceColumn& column, const Rows& rows, std::size_t& done);
  // Adds samples of padding; in a sequence slot, empty sequences.
  void pad(std::size_t samples);
  // Writes what can be known only once the batch has all its `rows`.
  virtual void finish(std::size_t /*rows*/) {}

  // What a loose slot let pass first, or an empty text. Null in a slot that reads no ids.
  virtual std::string* note() { return nullptr; }
  // The list of a slot of objects, or null.
  virtual Ref* objects() { return nullptr; }
  virtual RowShape row_shape() const { return {}; }
  // Takes on the frame of a sample that was packed apart. Throws Misfit if the batch has another.
  virtual void adopt_frame(RowShape) {}
  // The column of each sample's number of steps, in a sequence slot.
  std::size_t lengths_column() const { return sequence_starts_; }
  // Adds the slot, and after it any that it brings along.
  virtual void assemble(const PackedBlock& block, RowShape shape, std::vector<Slot>& slots) const;

 protected:
  virtual void add_step(PyObject* step) = 0;
  virtual void add_steps(const Items& steps);
  // The first axis, which is not empty, runs over the steps.
  virtual void add_steps(const ArrayView&) {}
  virtual void pad_steps(std::size_t count) = 0;
  // For the legacy kinds: the steps as a legacy slot, or under plain rules as slots of arrays.
  virtual void assemble_steps(const PackedBlock&, RowShape, Slot&) const {}
  virtual void assemble_plain(const PackedBlock&, RowShape, std::vector<Slot>&) const {}

  void gather_items(const SourceColumn& column, const Rows& rows, std::size_t& done);
  // A column of int32, which plain rules turn into int64 when the batch ends.
  std::size_t add_index_column(std::size_t items_per_sample, unsigned flags = 0);
  void add_length(std::size_t column, std::size_t length);
  void add_zeros(std::size_t column, std::size_t count);
  // Steps in a sample, for the first block, when the lengths of sequences are not yet known.
  std::size_t guessed_steps() const { return type_.depth == 0 ? 1 : 4; }

  SlotType type_;
  Rules rules_;
  Columns& columns_;
  std::size_t sequence_starts_ = 0;

 private:
  // Each returns the number of steps.
  std::size_t add_sequence(PyObject* sequence, int depth);
  std::size_t add_sequence(const ArrayView& sequence, int depth);
  template <class AddPart>
  std::size_t add_sub_sequences(std::size_t count, AddPart add_part);

  void add_view(const ArrayView& field);
  std::size_t starts_column(int depth) const;

  std::size_t sub_sequence_starts_ = 0;
};

std::unique_ptr<SlotPacker> dense_packer(const SlotType& type, Rules rules, Columns& columns);
std::unique_ptr<SlotPacker> ids_packer(const SlotType& type, Rules rules, Columns& columns);
std::unique_ptr<SlotPacker> sparse_packer(const SlotType& type, Rules rules, Columns& columns);
std::unique_ptr<SlotPacker> array_packer(const SlotType& type, Rules rules, Columns& columns);
std::unique_ptr<SlotPacker> object_packer(const SlotType& type, Rules rules, Columns& columns);

}  // namespace paddle_compat::pack
