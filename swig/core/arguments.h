// A batch: one slot for each input or output of a network.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/array.h"
#include "core/matrix.h"
#include "core/vector.h"

namespace paddle_compat {

struct Slot {
  std::optional<Matrix> value;
  std::optional<Matrix> grad;
  std::optional<Matrix> in;
  std::optional<IVector> ids;
  std::optional<Array> array;
  Owner objects;  // fields that pass through; only the embedding language knows what they are
  // These three always lie on the host.
  std::optional<IVector> sequence_starts;
  std::optional<IVector> sub_sequence_starts;
  std::optional<IVector> sequence_dims;
  std::size_t frame_height = 0;
  std::size_t frame_width = 0;

  std::size_t rows() const;
  std::size_t samples() const;  // sequences, if it has any; else rows
};

// One list serves all the batches of a feeder.
using SlotNames = std::shared_ptr<const std::vector<std::string>>;

// Releasing a part can run foreign code, which may use this very object. So every change is
// complete before anything is released, and no reference to a slot is kept across a release.
class Arguments {
 public:
  explicit Arguments(std::size_t slot_count = 0);
  // `num_samples` is needed only where the batch is padded.
  explicit Arguments(std::vector<Slot> slots, SlotNames names = nullptr,
                     std::optional<std::size_t> num_samples = std::nullopt);

  std::size_t size() const { return slots_.size(); }
  void resize(std::size_t slot_count);
  // Takes over all that `other` holds.
  void replace(Arguments other);

  const Slot& slot(std::int64_t index) const;
  const std::vector<Slot>& slots() const { return slots_; }

  // Whether no slot holds an Array or objects.
  bool is_legacy() const;
  // These slots, without their names.
  Arguments selected(const std::vector<std::size_t>& indices) const;

  template <class Part>
  void set(std::int64_t index, Part Slot::*member, Part part) {
    std::swap(slots_[position(index)].*member, part);
  }
  // For start positions and dimensions, which are copied to the host if they are not there.
  void set_on_host(std::int64_t index, std::optional<IVector> Slot::*member, IVector part);

  // The names of the first slots; there may be fewer names than slots.
  std::vector<std::string> names() const;
  std::size_t index_of(const std::string& name) const;

  std::size_t num_samples() const;
  std::optional<std::size_t> stated_num_samples() const { return num_samples_; }
  double sum() const;

 private:
  std::size_t position(std::int64_t index) const;

  std::vector<Slot> slots_;
  SlotNames names_;
  std::optional<std::size_t> num_samples_;
};

}  // namespace paddle_compat
