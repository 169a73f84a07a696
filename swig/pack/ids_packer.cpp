#include "pack/slot_packer.h"

#include "pack/misfit.h"
#include "pack/numbers.h"

namespace paddle_compat::pack {

namespace {

class IdsPacker : public SlotPacker {
 public:
  IdsPacker(const SlotType& type, Rules rules, Columns& columns)
      : SlotPacker(type, rules, columns),
        reader_(type.dim, IdReader::kIds, rules.loose_ids),
        ids_(add_index_column(guessed_steps())) {}

  std::string* note() override { return &reader_.note; }

 private:
  void add_step(PyObject* step) override {
    std::int32_t id = reader_.read(step);
    *columns_.extend<std::int32_t>(ids_, 1) = id;
  }

  void add_steps(const Items& steps) override {
    reader_.read(steps, columns_.extend<std::int32_t>(ids_, steps.size()), "step");
  }

  void add_steps(const ArrayView& steps) override {
    if (steps.shape.size() != steps.length()) throw Misfit("one id a step", steps.shape.text());
    reader_.read(steps, columns_.extend<std::int32_t>(ids_, steps.length()), "step");
  }

  void pad_steps(std::size_t count) override { add_zeros(ids_, count); }

  void assemble_steps(const PackedBlock& block, RowShape, Slot& slot) const override {
    slot.ids.emplace(block.part(block.device, ids_));
  }

  void assemble_plain(const PackedBlock& block, RowShape, std::vector<Slot>& slots) const override {
    block.add_indices(slots, ids_);
  }

  IdReader reader_;
  std::size_t ids_;
};

}  // namespace

std::unique_ptr<SlotPacker> ids_packer(const SlotType& type, Rules rules, Columns& columns) {
  return std::make_unique<IdsPacker>(type, rules, columns);
}

}  // namespace paddle_compat::pack
