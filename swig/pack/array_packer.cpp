// The slots of `array(...)` fields. Steps are packed flat, and padded only when the batch ends.
#include "pack/slot_packer.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/prefetch.h"
#include "pack/misfit.h"
#include "pack/row_copier.h"
#include "pack/values.h"
#include "python/dtypes.h"

namespace paddle_compat::pack {

namespace {

constexpr std::size_t kRowsAhead = 4;
constexpr std::size_t kBytesAhead = 1024;

class ArrayPacker : public SlotPacker {
 public:
  ArrayPacker(const SlotType& type, Rules rules, Columns& columns)
      : SlotPacker(type, rules, columns),
        dtype_(type.dtype),
        item_size_(info(dtype_).size),
        step_(type.step),
        step_size_(step_.size()),
        values_(columns.add(std::max<std::size_t>(step_size_, 1) * guessed_steps(), item_size_)) {
    if (type.has_mask) mask_ = columns.add(guessed_steps(), 1, Columns::kDerived);
    if (type.has_offsets) offsets_ = columns.add(1, index_size(), Columns::kDerived);
  }

  RowShape row_shape() const override { return {width_, 0, 0}; }

  void finish(std::size_t rows) override {
    if (type_.has_offsets) {
      rules_.narrow ? write_offsets<std::int32_t>(rows) : write_offsets<std::int64_t>(rows);
    } else if (type_.depth) {
      pad_rows(rows);
    }
  }

  void assemble(const PackedBlock& block, RowShape shape, std::vector<Slot>& slots) const override {
    paddle_compat::Shape outer{block.rows};
    if (type_.has_offsets) {
      outer[0] = shape.width;
    } else if (type_.depth) {
      outer.push_back(shape.width);
    }
    paddle_compat::Shape whole = outer;
    whole.insert(whole.end(), step_.extents, step_.extents + step_.rank);
    block.add_array(slots, values_, dtype_, whole);
    if (type_.has_mask) block.add_array(slots, mask_, DType::k_bool, outer);
    if (!type_.has_offsets) return;
    // So a network reads the slot as a sequence.
    if (!rules_.plain) slots.back().sequence_starts.emplace(block.host_part(sequence_starts_));
    block.add_indices(slots, offsets_);
  }

  void gather(const SourceColumn& column, const Rows& rows, std::size_t& done) override {
    const std::optional<ArrayView>& view = column.view;
    if (!view || column.offsets || type_.depth || view->dtype != dtype_ ||
        view->shape.without_first() != step_ || !view->has_contiguous_rows()) {
      return SlotPacker::gather(column, rows, done);
    }
    char* target = room(rows.count);
    std::size_t nbytes = step_size_ * item_size_;
    for (std::size_t i = 0; i < rows.count; ++i, target += nbytes) {
      // Shuffled rows lie anywhere, so the processor cannot guess which comes next.
      std::int64_t later_row = rows[std::min(i + kRowsAhead, rows.count - 1)];
      prefetch(view->data + later_row * view->strides[0], std::min(nbytes, kBytesAhead));
      std::memcpy(target, view->data + rows[i] * view->strides[0], nbytes);
    }
  }

 private:
  std::size_t index_size() const { return rules_.narrow ? 4 : 8; }

  char* room(std::size_t steps) {
    std::size_t count = 0;
    if (__builtin_mul_overflow(steps, step_size_, &count)) count = SIZE_MAX;
    return columns_.extend_bytes(values_, count);
  }

  void add_step(PyObject* step) override {
    if (!is_ready(step)) return write(step, step_, room(1));
    const char* source = PyArray_BYTES(reinterpret_cast<PyArrayObject*>(step));
    copier_.copy(room(1), source, step_size_ * item_size_);
  }

  // The commonest field of all: an array that needs only copying.
  bool is_ready(PyObject* step) {
    if (!PyArray_CheckExact(step)) return false;
    auto* array = reinterpret_cast<PyArrayObject*>(step);
    return PyArray_NDIM(array) == step_.rank && PyArray_IS_C_CONTIGUOUS(array) &&
           std::equal(step_.extents, step_.extents + step_.rank, PyArray_DIMS(array),
                      [](npy_intp a, npy_intp b) { return a == b; }) &&  // no call of memcmp
           (PyArray_DESCR(array) == ready_type_ || learn_type(array));
  }

  bool learn_type(PyArrayObject* array) {
    if (dtype_of(array) != dtype_) return false;
    ready_type_ = PyArray_DESCR(array);
    held_type_ = Ref::borrow(reinterpret_cast<PyObject*>(ready_type_));
    return true;
  }

  void add_steps(const Items& steps) override {
    if (step_.rank > 0) return SlotPacker::add_steps(steps);
    write_numbers(steps, dtype_, room(steps.size()));
  }

  void add_steps(const ArrayView& steps) override {
    Shape step = steps.shape.without_first();
    if (step != step_) {
      throw Misfit(message(step_.text(), type_.depth ? " a step" : ""), step.text());
    }
    write_array(steps, dtype_, room(steps.length()));
  }

  void write(PyObject* part, const Shape& shape, char* target) const {
    if (shape.rank == 0) return write_number(part, dtype_, target);
    Ref container = as_container(part, true);
    if (!container) throw Misfit(shape.text(), part);
    if (!Items::accepts(container.get())) {
      ArrayView array = ArrayView::expect(container.get());
      if (array.shape != shape) throw Misfit(shape.text(), array.shape.text());
      return write_array(array, dtype_, target);
    }
    Items items(container.get());
    if (items.size() != static_cast<std::size_t>(shape.extents[0])) {
      throw Misfit(shape.text(), message("a list of ", items.size()));
    }
    if (shape.rank == 1) return write_numbers(items, dtype_, target);
    Shape inner = shape.without_first();
    for (std::size_t i = 0; i < items.size(); ++i) {
      try {
        write(items[i].get(), inner, target + i * inner.size() * item_size_);
      } catch (Misfit& misfit) {
        misfit.locate("element", i);
        throw;
      }
    }
  }

  void pad_steps(std::size_t count) override { fill(room(count), count); }

  void fill(char* target, std::size_t steps) const {
    std::size_t count = steps * step_size_;
    if (type_.pad == 0) return static_cast<void>(std::memset(target, 0, count * item_size_));
    with_type(dtype_, [&](auto value) {
      std::memcpy(static_cast<void*>(&value), &type_.pad, sizeof value);
      std::fill_n(reinterpret_cast<decltype(value)*>(target), count, value);
    });
  }

  const std::int32_t* lengths() const {
    return columns_.items<std::int32_t>(columns_.content(sequence_starts_));
  }

  template <class Index>
  void write_offsets(std::size_t rows) {
    Index* offsets = columns_.extend<Index>(offsets_, rows + 1);
    std::size_t total = offsets[0] = 0;
    for (std::size_t row = 0; row < rows; ++row) offsets[row + 1] = total += lengths()[row];
    width_ = total;
  }

  // Spreads the rows out in place. The last moves first, so that none is overwritten.
  void pad_rows(std::size_t rows) {
    std::size_t longest = rows ? *std::max_element(lengths(), lengths() + rows) : 0;
    width_ = (longest + type_.multiple - 1) / type_.multiple * type_.multiple;
    std::size_t steps = std::accumulate(lengths(), lengths() + rows, std::size_t{0});
    room(rows * width_ - steps);
    char* mask = type_.has_mask ? columns_.extend_bytes(mask_, rows * width_) : nullptr;
    std::size_t step_bytes = step_size_ * item_size_;
    char* values = columns_.extend_bytes(values_, 0) - rows * width_ * step_bytes;
    for (std::size_t row = rows; row-- > 0;) {
      std::size_t length = lengths()[row];
      steps -= length;
      char* target = values + row * width_ * step_bytes;
      std::memmove(target, values + steps * step_bytes, length * step_bytes);
      fill(target + length * step_bytes, width_ - length);
      if (!mask) continue;
      std::memset(mask + row * width_, 1, length);
      std::memset(mask + row * width_ + length, 0, width_ - length);
    }
  }

  DType dtype_;
  std::size_t item_size_;
  Shape step_;
  std::size_t step_size_;
  PyArray_Descr* ready_type_ = nullptr;  // known to be this slot's
  Ref held_type_;
  RowCopier copier_;
  std::size_t values_;
  std::size_t mask_ = 0;
  std::size_t offsets_ = 0;
  std::size_t width_ = 0;  // the steps of a padded row; with offsets, those of the whole batch
};

}  // namespace

std::unique_ptr<SlotPacker> array_packer(const SlotType& type, Rules rules, Columns& columns) {
  return std::make_unique<ArrayPacker>(type, rules, columns);
}

}  // namespace paddle_compat::pack
