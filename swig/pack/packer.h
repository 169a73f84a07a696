// Python samples in, one block of slots out. `feeding/packer.py` is its only user.
#pragma once

#include "python/ref.h"

#include <cstddef>
#include <deque>
#include <memory>
#include <stdexcept>
#include <vector>

#include "core/arguments.h"
#include "pack/bytes.h"
#include "pack/columns.h"
#include "pack/misfit.h"
#include "pack/reader_clock.h"
#include "pack/slot_packer.h"

namespace paddle_compat::pack {

// Each sample is copied before the next is asked for. One that does not fit raises
// `misfit_error(slot or None, place, problem)`. After any error, a new batch must be begun.
class Packer {
 public:
  // `description` has the attributes of `_Description` in `feeding/packer.py`. `allocate` maps a
  // byte count to host Storage; with None, blocks come from a pool of `spare_blocks`.
  Packer(PyObject* description, PyObject* allocate, std::size_t spare_blocks);
  Packer(const Packer&) = delete;

  void begin(std::size_t expected_samples);
  // Begins a batch, and adds up to `limit` samples of an iterator. Returns how many.
  std::size_t fill(PyObject* iterator, std::size_t limit, std::size_t expected_samples);
  std::size_t samples() const { return samples_; }

  // Adds the `rows`, an int64 vector, of one column for each slot to the batch that was begun.
  void gather(PyObject* columns, PyObject* rows);

  // A sample, checked and packed apart; and a batch of a list of those.
  Ref freeze(PyObject* sample, std::size_t position);
  void thaw(PyObject* frozen_samples);
  // The number of steps that each has in a sequence slot.
  Ref lengths(PyObject* frozen_samples, std::size_t slot);
  // Freezes up to `limit` samples of an iterator, numbered from `position`, and returns how many.
  // They fill the list `buffer` up to `size`. From then on each takes the place of a random one,
  // which goes to the list `out`.
  std::size_t shuffle(PyObject* iterator, std::size_t position, std::size_t limit,
                      PyObject* buffer, std::size_t size, PyObject* draw, PyObject* out);

  // Each ends the batch, padded to at least `padded_size` samples. `seal` gives a block and its
  // layout, from which any packer of the same types can `assemble` the batch.
  Arguments take(std::size_t padded_size);
  Ref seal(std::size_t padded_size);
  Arguments assemble(PyObject* layout, const Storage& host, const Storage& device) const;
  // See `pack/bundle.h`. In a misfit, the slot is the number of the part.
  Ref bundle(PyObject* parts, bool narrow, bool may_share);
  // A block from where this packer gets its own, to copy a sealed batch to.
  Storage acquire(std::size_t nbytes) { return columns_.allocate(nbytes); }

  double reader_seconds() const { return clock_.reader_seconds; }
  double packing_seconds() const { return clock_.packing_seconds; }

 private:
  // Packing runs the user's code, during which this or another thread could call the packer again.
  class Use {
   public:
    explicit Use(Packer& packer) : in_use_(packer.in_use_) {
      if (in_use_) throw std::runtime_error("the packer is in the middle of another batch");
      in_use_ = true;
    }
    ~Use() { in_use_ = false; }

   private:
    bool& in_use_;
  };

  struct Layout {
    std::size_t samples = 0;
    std::size_t rows = 0;  // with the padding
    std::vector<Extent> extents;
    std::vector<RowShape> shapes;
  };

  static constexpr std::size_t kNoSlot = SIZE_MAX;

  // The columns learn their room for each unit. Under a budget that is a whole batch, or the room
  // of a few long samples would be given to each of many short ones.
  std::size_t in_units(std::size_t samples) const { return rules_.budgeted ? 1 : samples; }

  void start(std::size_t expected_samples);
  // Null at the end. `count` is how many came before, in this call.
  static Ref next_sample(PyObject* iterator, std::size_t count);
  void add_fields(PyObject* sample);
  void add_listed_fields(PyObject* sample, std::size_t& slot);
  bool add_fields_by_attribute(PyObject* sample, std::size_t& slot);
  bool is_read_by_key(PyObject* sample) const;
  void add_named_fields(PyObject* sample, std::size_t& slot);
  [[noreturn]] void raise(const Misfit& misfit, std::size_t slot);
  void count_sample();
  void hand_over_note();
  Ref frozen(PyObject* sample, std::size_t position);
  BytesWriter writer_for(std::size_t nbytes);
  Ref frozen_or_error(PyObject* sample, std::size_t position);
  Storage finish(std::size_t padded_size);
  Ref take_objects();
  Arguments build(const Layout& layout, PyObject* objects, const Storage& host,
                  const Storage& device) const;

  Rules rules_;
  Ref keys_;
  SlotNames names_;
  Ref misfit_error_;
  Ref notes_;  // null once there is nothing more to note
  Ref flatten_;  // null where a sample's fields are the slots'
  Ref has_keys_;  // null where only a mapping is read by key
  Ref places_in_;
  Ref tuple_class_;  // the last one that `places_in_` was asked about, and its answer
  Ref tuple_places_;
  Columns columns_;
  std::vector<std::unique_ptr<SlotPacker>> slots_;
  std::vector<Ref*> object_lists_;
  std::vector<std::size_t> framed_slots_;
  std::size_t valid_ = 0;  // the column that tells real rows from padding
  std::size_t samples_ = 0;
  std::deque<Ref> given_out_;
  Layout layout_;
  ReaderClock clock_;
  bool in_use_ = false;
};

}  // namespace paddle_compat::pack
