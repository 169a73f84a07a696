// Packs one field of each sample into the columns of one slot.
#pragma once

#include "python/ref.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/arguments.h"
#include "pack/array_view.h"
#include "pack/columns.h"
#include "pack/containers.h"

namespace paddle_compat::pack {

// The numbers are those of the legacy `DataType`.
enum class SlotKind { kDense = 0, kSparseBinary = 1, kSparseFloat = 2, kIds = 3 };

struct SlotType {
  SlotKind kind;
  int depth;  // 0 for a plain slot, 1 for a sequence, 2 for a sequence of sequences
  std::size_t dim;
};

// Where the entry points differ. `Rules` in `feeding/schema.py` says what each means.
struct Rules {
  bool loose_ids = false;
  bool extra_fields = false;
  bool frames = false;
  bool free_frames = false;
  bool unique_columns = false;
};

// What a dense slot learns from its samples.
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

  Storage part(const Storage& block, std::size_t column) const {
    return block.slice(extents[column].offset * kItemSize, extents[column].size * kItemSize);
  }

  // Of a GPU's batch it is a copy, since a forked child would crash on that batch's pinned memory.
  Storage host_part(std::size_t column) const {
    return device.device() ? part(host, column).clone(nullptr) : part(host, column);
  }
};

// This class walks the sequences. A subclass packs the steps: dense rows, ids or sparse rows.
class SlotPacker {
 public:
  static std::unique_ptr<SlotPacker> create(SlotType type, Rules rules, Columns& columns);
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
  // Adds samples of zeros; in a sequence slot, empty sequences.
  void pad(std::size_t samples);

  // What a loose slot let pass first, or an empty text. Null in a slot that reads no ids.
  virtual std::string* note() { return nullptr; }
  virtual RowShape row_shape() const { return {}; }
  Slot assemble(const PackedBlock& block, RowShape shape) const;

 protected:
  SlotPacker(SlotType type, Rules rules, Columns& columns);

  virtual void add_step(PyObject* step) = 0;
  virtual void add_steps(const Items& steps);
  // The first axis, which is not empty, runs over the steps.
  virtual void add_steps(const ArrayView& steps) = 0;
  virtual void pad_steps(std::size_t count) = 0;
  virtual void assemble_steps(const PackedBlock& block, RowShape shape, Slot& slot) const = 0;

  void add_length(std::size_t column, std::size_t length);
  void add_zeros(std::size_t column, std::size_t count);
  // Steps in a sample, for the first block, when the lengths of sequences are not yet known.
  std::size_t guessed_steps() const { return type_.depth == 0 ? 1 : 4; }

  SlotType type_;
  Rules rules_;
  Columns& columns_;

 private:
  // Each returns the number of steps.
  std::size_t add_sequence(PyObject* sequence, int depth);
  std::size_t add_sequence(const ArrayView& sequence, int depth);
  template <class AddPart>
  std::size_t add_sub_sequences(std::size_t count, AddPart add_part);

  std::size_t starts_column(int depth) const;

  std::size_t sequence_starts_ = 0;
  std::size_t sub_sequence_starts_ = 0;
};

std::unique_ptr<SlotPacker> dense_packer(SlotType type, Rules rules, Columns& columns);
std::unique_ptr<SlotPacker> ids_packer(SlotType type, Rules rules, Columns& columns);
std::unique_ptr<SlotPacker> sparse_packer(SlotType type, Rules rules, Columns& columns);

}  // namespace paddle_compat::pack
