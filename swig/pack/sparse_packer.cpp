#include "pack/slot_packer.h"

#include <algorithm>

#include "core/errors.h"
#include "pack/misfit.h"
#include "pack/numbers.h"

namespace paddle_compat::pack {

namespace {

constexpr const char* kPair = "a (column, value) pair";
constexpr std::size_t kGuessedEntries = 8;

class SparsePacker : public SlotPacker {
 public:
  SparsePacker(const SlotType& type, Rules rules, Columns& columns)
      : SlotPacker(type, rules, columns),
        reader_(type.dim, IdReader::kColumns, rules.loose_ids),
        has_values_(type.kind == SlotKind::kSparseFloat),
        row_starts_(add_index_column(guessed_steps(), Columns::kStarts)),
        indices_(add_index_column(guessed_steps() * kGuessedEntries)),
        values_(has_values_ || rules.plain
                    ? columns.add(guessed_steps() * kGuessedEntries, kItemSize,
                                  has_values_ ? 0u : Columns::kDerived)
                    : 0) {}

  // As plain arrays, a binary slot has values like any other: ones.
  void finish(std::size_t) override {
    if (has_values_ || !rules_.plain) return;
    std::size_t count = columns_.size(indices_);
    std::fill_n(columns_.extend<float>(values_, count), count, 1.0f);
  }

  std::string* note() override { return &reader_.note; }

 private:
  struct Entries {
    std::int32_t* indices;
    float* values;
  };

  const char* expected() const {
    return has_values_ ? "a list of (column, value) pairs" : "a list of columns";
  }

  // The order of a row's entries does not matter, so a set or a dict will do as well.
  Ref row_container(PyObject* row) const {
    if (is_text(row)) return Ref();
    if (PyAnySet_Check(row)) return as_list(row);
    if (has_values_ && PyDict_Check(row)) return Ref(PyDict_Items(row));
    return as_container(row);
  }

  void add_step(PyObject* row) override {
    Ref container = row_container(row);
    if (!container) throw Misfit(expected(), row);
    if (!Items::accepts(container.get())) return add_row(ArrayView::expect(container.get()));
    Items items(container.get());
    Entries entries = add_entries(items.size());
    if (has_values_) {
      read_pairs(items, entries);
    } else {
      reader_.read(items, entries.indices, "entry");
    }
    check_unique(entries, items.size());
  }

  using SlotPacker::add_steps;
  void add_steps(const ArrayView& steps) override {
    for (std::size_t i = 0; i < steps.length(); ++i) {
      try {
        add_row(steps.at(i));
      } catch (Misfit& misfit) {
        misfit.locate("step", i);
        throw;
      }
    }
  }

  void add_row(const ArrayView& row) {
    const Shape& shape = row.shape;
    if (shape.rank > 0 && row.length() == 0) return add_length(row_starts_, 0);
    bool fits = has_values_ ? shape.rank == 2 && shape.extents[1] == 2 : shape.rank == 1;
    if (!fits) throw Misfit(expected(), shape.text());
    Entries entries = add_entries(row.length());
    reader_.read(row, entries.indices, "entry");
    if (has_values_) row.column(1).copy_to(entries.values);
    check_unique(entries, row.length());
  }

  Entries add_entries(std::size_t count) {
    add_length(row_starts_, count);
    columns_.extend<std::int32_t>(indices_, count);
    float* values = has_values_ ? columns_.extend<float>(values_, count) : nullptr;
    // Making room for the values may have moved the indices.
    return {columns_.extend<std::int32_t>(indices_, 0) - count, values};
  }

  void read_pairs(const Items& pairs, Entries entries) {
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      Ref pair = pairs[i];
      try {
        if (!Items::accepts(pair.get())) pair = pair_as_list(pair.get());
        Items parts(pair.get());
        if (parts.size() != 2) throw Misfit(kPair, pair.get());
        entries.indices[i] = reader_.read(parts.data()[0]);
        entries.values[i] = read_value(parts.data()[1]);
      } catch (Misfit& misfit) {
        misfit.locate("entry", i);
        throw;
      }
    }
    pairs.check_unchanged();
  }

  static Ref pair_as_list(PyObject* pair) {
    Ref container = is_text(pair) ? Ref() : as_container(pair);
    if (!container) throw Misfit(kPair, pair);
    return as_list(container.get());
  }

  void check_unique(Entries entries, std::size_t count) const {
    if (!rules_.unique_columns) return;
    std::vector<std::int32_t> sorted(entries.indices, entries.indices + count);
    std::sort(sorted.begin(), sorted.end());
    auto repeated = std::adjacent_find(sorted.begin(), sorted.end());
    if (repeated != sorted.end()) {
      throw Misfit("each column once", message("column ", *repeated, " twice"));
    }
  }

  void pad_steps(std::size_t count) override { add_zeros(row_starts_, count); }

  void assemble_steps(const PackedBlock& block, RowShape, Slot& slot) const override {
    SparseRows rows{block.part(block.device, row_starts_), block.part(block.device, indices_), {}};
    if (has_values_) rows.values = block.part(block.device, values_);
    slot.value = Matrix::sparse(std::move(rows), block.extents[row_starts_].size - 1, type_.dim);
  }

  void assemble_plain(const PackedBlock& block, RowShape, std::vector<Slot>& slots) const override {
    block.add_indices(slots, row_starts_);
    block.add_indices(slots, indices_);
    block.add_array(slots, values_, DType::k_float32, {block.extents[values_].size});
  }

  IdReader reader_;
  bool has_values_;
  std::size_t row_starts_;
  std::size_t indices_;
  std::size_t values_;
};

}  // namespace

std::unique_ptr<SlotPacker> sparse_packer(const SlotType& type, Rules rules, Columns& columns) {
  return std::make_unique<SparsePacker>(type, rules, columns);
}

}  // namespace paddle_compat::pack
