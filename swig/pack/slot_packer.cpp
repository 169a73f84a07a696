#include "pack/slot_packer.h"

#include <algorithm>

#include "core/errors.h"
#include "pack/misfit.h"

namespace paddle_compat::pack {

namespace {

const char* expected_sequence(int depth) {
  return depth == 2 ? "a sequence of sub-sequences" : "a sequence of steps";
}

void check_length(std::size_t length) {
  if (length > kMaxExtent) throw Misfit(message("at most ", kMaxExtent, " items"), message(length));
}

}  // namespace

std::unique_ptr<SlotPacker> SlotPacker::create(const SlotType& type, Rules rules,
                                               Columns& columns) {
  switch (type.kind) {
    case SlotKind::kDense: return dense_packer(type, rules, columns);
    case SlotKind::kIds: return ids_packer(type, rules, columns);
    case SlotKind::kArray: return array_packer(type, rules, columns);
    case SlotKind::kObject:
    case SlotKind::kText: return object_packer(type, rules, columns);
    default: return sparse_packer(type, rules, columns);
  }
}

SlotPacker::SlotPacker(const SlotType& type, Rules rules, Columns& columns)
    : type_(type), rules_(rules), columns_(columns) {
  if (type.depth >= 1) sequence_starts_ = add_index_column(1, Columns::kStarts);
  if (type.depth == 2) sub_sequence_starts_ = add_index_column(2, Columns::kStarts);
}

std::size_t SlotPacker::add_index_column(std::size_t items_per_sample, unsigned flags) {
  bool is_shown = rules_.plain && type_.kind != SlotKind::kArray;
  if (is_shown && !rules_.narrow) flags |= Columns::kWidened;
  return columns_.add(items_per_sample, kItemSize, flags);
}

std::size_t SlotPacker::starts_column(int depth) const {
  return depth == type_.depth ? sequence_starts_ : sub_sequence_starts_;
}

void SlotPacker::add_length(std::size_t column, std::size_t length) {
  check_length(length);
  *columns_.extend<std::int32_t>(column, 1) = static_cast<std::int32_t>(length);
}

void SlotPacker::add_zeros(std::size_t column, std::size_t count) {
  std::fill_n(columns_.extend<std::int32_t>(column, count), count, 0);
}

template <class AddPart>
std::size_t SlotPacker::add_sub_sequences(std::size_t count, AddPart add_part) {
  std::size_t steps = 0;
  for (std::size_t i = 0; i < count; ++i) {
    try {
      steps += add_part(i);
    } catch (Misfit& misfit) {
      misfit.locate("sub-sequence", i);
      throw;
    }
  }
  return steps;
}

std::size_t SlotPacker::add_sequence(PyObject* sequence, int depth) {
  bool is_array = type_.kind == SlotKind::kArray;
  Ref container = is_text(sequence) && !is_array ? Ref() : as_container(sequence, is_array);
  if (!container) throw Misfit(expected_sequence(depth), sequence);
  if (!Items::accepts(container.get())) {
    return add_sequence(ArrayView::expect(container.get()), depth);
  }
  Items items(container.get());
  std::size_t steps = items.size();
  if (depth == 1) {
    add_steps(items);
  } else {
    steps = add_sub_sequences(steps, [&](auto i) { return add_sequence(items[i].get(), 1); });
  }
  items.check_unchanged();
  add_length(starts_column(depth), steps);
  return steps;
}

std::size_t SlotPacker::add_sequence(const ArrayView& sequence, int depth) {
  if (sequence.shape.rank == 0) throw Misfit(expected_sequence(depth), sequence.shape.text());
  std::size_t steps = sequence.length();
  check_length(steps);
  if (depth == 2) {
    if (sequence.shape.rank > 1) {
      check_length(sequence.shape.extents[1]);
      check_length(steps * sequence.shape.extents[1]);
    }
    steps = add_sub_sequences(steps, [&](auto i) { return add_sequence(sequence.at(i), 1); });
  } else if (steps > 0) {
    add_steps(sequence);
  }
  add_length(starts_column(depth), steps);
  return steps;
}

void SlotPacker::add_steps(const Items& steps) {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    Ref step = steps[i];
    try {
      add_step(step.get());
    } catch (Misfit& misfit) {
      misfit.locate("step", i);
      throw;
    }
  }
}

void SlotPacker::pad(std::size_t samples) {
  if (type_.depth == 0) {
    pad_steps(samples);
  } else {
    add_zeros(sequence_starts_, samples);
  }
}

void SlotPacker::gather(const SourceColumn& column, const Rows& rows, std::size_t& done) {
  if (!column.view) return gather_items(column, rows, done);
  for (; done < rows.count; ++done) {
    std::int64_t row = rows[done];
    const std::int64_t* starts = column.offsets;
    add_view(starts ? column.view->rows(starts[row], starts[row + 1] - starts[row])
                    : column.view->at(row));
  }
}

void SlotPacker::gather_items(const SourceColumn& column, const Rows& rows, std::size_t& done) {
  for (; done < rows.count; ++done) add(Ref(PySequence_GetItem(column.object, rows[done])).get());
}

void SlotPacker::add_view(const ArrayView& field) {
  if (type_.depth) return static_cast<void>(add_sequence(field, type_.depth));
  try {
    add_steps(field.as_one_row());
  } catch (Misfit& misfit) {
    const std::string only_step = ", step 0";
    if (misfit.place.rfind(only_step, 0) == 0) misfit.place.erase(0, only_step.size());
    throw;
  }
}

void SlotPacker::assemble(const PackedBlock& block, RowShape shape,
                          std::vector<Slot>& slots) const {
  if (rules_.plain) {
    if (type_.depth >= 1) block.add_indices(slots, sequence_starts_);
    if (type_.depth == 2) block.add_indices(slots, sub_sequence_starts_);
    return assemble_plain(block, shape, slots);
  }
  Slot& slot = slots.emplace_back();
  assemble_steps(block, shape, slot);
  if (type_.depth >= 1) slot.sequence_starts.emplace(block.host_part(sequence_starts_));
  if (type_.depth == 2) slot.sub_sequence_starts.emplace(block.host_part(sub_sequence_starts_));
}

void PackedBlock::add_array(std::vector<Slot>& slots, std::size_t column, DType dtype,
                            paddle_compat::Shape shape) const {
  slots.emplace_back().array.emplace(part(device, column), dtype, std::move(shape));
}

void PackedBlock::add_indices(std::vector<Slot>& slots, std::size_t column) const {
  const Extent& extent = extents[column];
  add_array(slots, column, *dtype_of(NumberKind::kInt, extent.item_size), {extent.size});
}

PyObject* PackedBlock::next_objects() const {
  PyObject* list = PyTuple_GetItem(objects, objects_taken++);
  if (!list) throw PythonError();
  return list;
}

}  // namespace paddle_compat::pack
