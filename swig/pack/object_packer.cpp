// The slots whose fields pass through as they are, in a list.
#include "pack/slot_packer.h"

#include "pack/misfit.h"

namespace paddle_compat::pack {

namespace {

class ObjectPacker : public SlotPacker {
 public:
  using SlotPacker::SlotPacker;

  void begin() override { objects_ = Ref(PyList_New(0)); }
  Ref* objects() override { return &objects_; }

  void assemble(const PackedBlock& block, RowShape, std::vector<Slot>& slots) const override {
    slots.emplace_back().objects = python_owner(block.next_objects());
  }

  void gather(const SourceColumn& column, const Rows& rows, std::size_t& done) override {
    gather_items(column, rows, done);
  }

 private:
  void add_step(PyObject* field) override {
    if (type_.kind == SlotKind::kText && !is_text(field) && field != Py_None) {
      throw Misfit("text, as in the first sample", field);
    }
    if (PyList_Append(objects_.get(), field) < 0) throw PythonError();
  }

  void pad_steps(std::size_t count) override {
    while (count--) add_step(Py_None);
  }

  Ref objects_;
};

}  // namespace

std::unique_ptr<SlotPacker> object_packer(const SlotType& type, Rules rules, Columns& columns) {
  return std::make_unique<ObjectPacker>(type, rules, columns);
}

}  // namespace paddle_compat::pack
