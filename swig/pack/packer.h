// Python samples in, one block of slots out. `feeding/packer.py` is its only user.
#pragma once

#include "python/ref.h"

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <vector>

#include "core/arguments.h"
#include "pack/columns.h"
#include "pack/reader_clock.h"
#include "pack/slot_packer.h"

namespace paddle_compat::pack {

// Each sample is copied before the next is asked for. One that does not fit raises
// `misfit_error(slot or None, place, problem)`. After any error, a new batch must be begun.
class Packer {
 public:
  // `types` has a (kind, depth, dim) for each slot, and `names` is a tuple or None. `allocate`
  // maps a byte count to host Storage; with None, blocks come from a pool of `spare_blocks`.
  // The first id that loose `rules` let pass adds a (sample, slot, problem) to the list `notes`.
  Packer(PyObject* types, PyObject* names, PyObject* rules, PyObject* allocate,
         std::size_t spare_blocks, PyObject* misfit_error, PyObject* notes);
  Packer(const Packer&) = delete;

  void begin(std::size_t expected_samples);
  // Begins a batch, and adds up to `limit` samples of an iterator. Returns how many.
  std::size_t fill(PyObject* iterator, std::size_t limit, std::size_t expected_samples);
  std::size_t samples() const { return samples_; }

  // A sample, checked and packed into `bytes`; and a batch of a list of those.
  Ref freeze(PyObject* sample);
  void thaw(PyObject* frozen_samples);

  // Each ends the batch, padded to at least `padded_size` samples. `seal` gives a block and its
  // layout, from which any packer of the same types can `assemble` the batch.
  Arguments take(std::size_t padded_size);
  Ref seal(std::size_t padded_size);
  Arguments assemble(PyObject* layout, const Storage& host, const Storage& device) const;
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
    std::vector<Extent> extents;
    std::vector<RowShape> shapes;
  };

  void start(std::size_t expected_samples);
  void add_fields(PyObject* sample);
  void add_listed_fields(PyObject* sample, std::size_t& slot);
  void add_named_fields(PyObject* sample, std::size_t& slot);
  void count_sample();
  void hand_over_note();
  Storage finish(std::size_t padded_size);
  Arguments build(const Layout& layout, const Storage& host, const Storage& device) const;

  Rules rules_;
  Ref keys_;
  SlotNames names_;
  Ref misfit_error_;
  Ref notes_;  // null once there is nothing more to note
  Columns columns_;
  std::vector<std::unique_ptr<SlotPacker>> slots_;
  std::size_t samples_ = 0;
  Layout layout_;
  ReaderClock clock_;
  bool in_use_ = false;
};

}  // namespace paddle_compat::pack
