#include "pack/slot_packer.h"

#include <algorithm>

#include "core/errors.h"
#include "pack/misfit.h"
#include "pack/numbers.h"
#include "pack/row_copier.h"

namespace paddle_compat::pack {

namespace {

constexpr int kMaxFrameRank = 3;
constexpr std::size_t kShortRow = 4096;

// A step in nested lists, read as far as its first number to find its shape. Each container on the
// way is kept, since a generator cannot be read a second time.
class NestedStep {
 public:
  explicit NestedStep(Ref container) {
    for (int level = 0; container; ++level) {
      firsts_[level] = container;
      if (!Items::accepts(container.get())) {
        ArrayView array = ArrayView::expect(container.get());
        for (int axis = 0; axis < array.shape.rank; ++axis) add_axis(array.shape.extents[axis]);
        return;
      }
      Items items(container.get());
      add_axis(items.size());
      container = items.size() ? part_container(items[0].get()) : Ref();
    }
  }

  const Shape& shape() const { return shape_; }
  void copy_to(float* target) const { copy(firsts_[0].get(), shape_, 0, target); }

 private:
  static Ref part_container(PyObject* part) { return is_text(part) ? Ref() : as_container(part); }

  void add_axis(std::size_t extent) {
    if (shape_.rank == Shape::kMaxRank) {
      throw Misfit(message("at most ", Shape::kMaxRank, " dimensions"), "more");
    }
    shape_.extents[shape_.rank++] = static_cast<npy_intp>(extent);
  }

  void copy(PyObject* container, const Shape& shape, int level, float* target) const {
    if (!Items::accepts(container)) {
      ArrayView array = ArrayView::expect(container);
      if (array.shape != shape) throw Misfit(shape.text(), array.shape.text());
      return array.copy_to(target);
    }
    Items items(container);
    if (items.size() != static_cast<std::size_t>(shape.extents[0])) {
      throw Misfit(shape.text(), message("a list of ", items.size()));
    }
    if (shape.rank == 1) return read_values(items, target);
    Shape part_shape = shape.without_first();
    for (std::size_t i = 0; i < items.size(); ++i) {
      Ref item = items[i];
      try {
        bool is_first = i == 0 && container == firsts_[level].get();
        Ref part = is_first ? firsts_[level + 1] : part_container(item.get());
        if (!part) throw Misfit(part_shape.text(), item.get());
        copy(part.get(), part_shape, level + 1, target + i * part_shape.size());
      } catch (Misfit& misfit) {
        misfit.locate("element", i);
        throw;
      }
    }
    items.check_unchanged();
  }

  Shape shape_;
  Ref firsts_[Shape::kMaxRank + 1];
};

class DensePacker : public SlotPacker {
 public:
  DensePacker(const SlotType& type, Rules rules, Columns& columns)
      : SlotPacker(type, rules, columns), values_(columns.add(type.dim)) {}

  void begin() override { row_ = {type_.dim, 0, 0}; }
  RowShape row_shape() const override { return row_; }

  void adopt_frame(RowShape frame) override {
    auto height = static_cast<npy_intp>(frame.frame_height);
    auto width = static_cast<npy_intp>(frame.frame_width);
    npy_intp channels = static_cast<npy_intp>(row_.width) / (height * width);
    take_frame(channels == 1 ? Shape{2, {height, width}} : Shape{3, {channels, height, width}});
  }

 private:
  void add_step(PyObject* step) override {
    if (is_ready_row(step)) {
      float* row = columns_.extend<float>(values_, row_.width);
      const char* source = PyArray_BYTES(reinterpret_cast<PyArrayObject*>(step));
      return copier_.copy(row, source, row_.width * sizeof(float));
    }
    add_other_step(step);
  }

  // The commonest field of all: a short, flat float32 array that needs only copying.
  bool is_ready_row(PyObject* step) const {
    if (row_.width != type_.dim || row_.width > kShortRow) return false;
    if (!PyArray_CheckExact(step)) return false;
    auto* array = reinterpret_cast<PyArrayObject*>(step);
    return PyArray_NDIM(array) == 1 && PyArray_TYPE(array) == NPY_FLOAT &&
           PyArray_ISNOTSWAPPED(array) && PyArray_IS_C_CONTIGUOUS(array) &&
           static_cast<std::size_t>(PyArray_DIM(array, 0)) == row_.width;
  }

  void add_other_step(PyObject* step) {
    Ref container = as_container(step);
    if (!container) return add_number(step);
    if (!Items::accepts(container.get())) {
      ArrayView array = ArrayView::expect(container.get());
      return array.copy_to(add_rows(1, array.shape));
    }
    NestedStep nested(container);
    nested.copy_to(add_rows(1, nested.shape()));
  }

  void add_number(PyObject* number) {
    if (type_.dim != 1) throw Misfit(expected(), number);
    float value = read_value(number);
    *add_rows(1, Shape()) = value;
  }

  using SlotPacker::add_steps;
  void add_steps(const ArrayView& steps) override {
    float* rows = nullptr;
    try {
      rows = add_rows(steps.length(), steps.shape.without_first());
    } catch (Misfit& misfit) {
      misfit.locate("step", 0);
      throw;
    }
    steps.copy_to(rows);
  }

  // Room for `count` rows, if they may have this shape.
  float* add_rows(std::size_t count, const Shape& shape) {
    if (shape.rank >= 2 && rules_.frames) {
      take_frame(shape);
    } else if (shape.size() != type_.dim || type_.dim != row_.width) {
      throw Misfit(expected(), shape.text());
    }
    if (count * row_.width > kMaxValues) {
      throw Misfit(message("at most ", kMaxValues, " values"),
                   message(count, " steps of ", shape.text()));
    }
    return columns_.extend<float>(values_, count * row_.width);
  }

  // The last two axes of an image are its frame, which all the rows of a batch share.
  void take_frame(const Shape& shape) {
    if (shape.rank > kMaxFrameRank) {
      throw Misfit(message("at most ", kMaxFrameRank, " dimensions"), shape.text());
    }
    std::size_t size = shape.size();
    if (rules_.free_frames && columns_.size(values_) == 0) {
      if (size == 0 || size > kMaxExtent) {
        throw Misfit(message("1 to ", kMaxExtent, " values"), shape.text());
      }
      row_.width = size;
    }
    auto height = static_cast<std::size_t>(shape.extents[shape.rank - 2]);
    auto width = static_cast<std::size_t>(shape.extents[shape.rank - 1]);
    bool same_frame = height == row_.frame_height && width == row_.frame_width;
    if (size != row_.width || (row_.frame_height && !same_frame)) {
      throw Misfit(expected(), shape.text());
    }
    row_.frame_height = height;
    row_.frame_width = width;
  }

  std::string expected() const {
    std::string values = message(row_.width, row_.width == 1 ? " value" : " values");
    if (!row_.frame_height) return values;
    return message(values, " in frames of ", row_.frame_height, "x", row_.frame_width,
                   " like the rest of the batch");
  }

  void pad_steps(std::size_t count) override { add_zeros(values_, count * row_.width); }

  void assemble_steps(const PackedBlock& block, RowShape shape, Slot& slot) const override {
    std::size_t height = block.extents[values_].size / shape.width;
    slot.value = Matrix::dense(block.part(block.device, values_), height, shape.width);
    slot.frame_height = shape.frame_height;
    slot.frame_width = shape.frame_width;
  }

  void assemble_plain(const PackedBlock& block, RowShape shape,
                      std::vector<Slot>& slots) const override {
    std::size_t height = block.extents[values_].size / shape.width;
    block.add_array(slots, values_, DType::k_float32, {height, shape.width});
  }

  std::size_t values_;
  RowCopier copier_;
  RowShape row_;
};

}  // namespace

std::unique_ptr<SlotPacker> dense_packer(const SlotType& type, Rules rules, Columns& columns) {
  return std::make_unique<DensePacker>(type, rules, columns);
}

}  // namespace paddle_compat::pack
