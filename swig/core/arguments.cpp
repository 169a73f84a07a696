#include "core/arguments.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace paddle_compat {

std::size_t Slot::rows() const {
  if (value) return value->height();
  if (ids) return ids->size();
  if (array) return array->rows();
  if (grad) return grad->height();
  return in ? in->height() : 0;
}

std::size_t Slot::samples() const {
  if (!sequence_starts) return rows();
  return std::max<std::size_t>(sequence_starts->size(), 1) - 1;
}

Arguments::Arguments(std::size_t slot_count)
    : slots_(check_limit(slot_count, kMaxSlots, "slots")) {}

Arguments::Arguments(std::vector<Slot> slots, SlotNames names,
                     std::optional<std::size_t> num_samples)
    : slots_(std::move(slots)), names_(std::move(names)), num_samples_(num_samples) {
  check_limit(slots_.size(), kMaxSlots, "slots");
}

void Arguments::resize(std::size_t slot_count) {
  check_limit(slot_count, kMaxSlots, "slots");
  auto first_dropped = slots_.begin() + std::min(slot_count, size());
  std::vector<Slot> dropped(std::make_move_iterator(first_dropped),
                            std::make_move_iterator(slots_.end()));
  slots_.resize(slot_count);
  if (names_ && names_->size() > slot_count) {
    names_ = std::make_shared<std::vector<std::string>>(names_->begin(),
                                                        names_->begin() + slot_count);
  }
  if (!slot_count) num_samples_.reset();
}

void Arguments::replace(Arguments other) { std::swap(*this, other); }

std::size_t Arguments::position(std::int64_t index) const {
  if (index < 0 || static_cast<std::size_t>(index) >= size()) {
    throw RangeError(message("there is no slot ", index, " among ", size(), " slots"));
  }
  return index;
}

const Slot& Arguments::slot(std::int64_t index) const { return slots_[position(index)]; }

bool Arguments::is_legacy() const {
  return std::none_of(slots_.begin(), slots_.end(),
                      [](const Slot& slot) { return slot.array || slot.objects; });
}

Arguments Arguments::selected(const std::vector<std::size_t>& indices) const {
  std::vector<Slot> slots;
  for (std::size_t index : indices) slots.push_back(slot(index));
  return Arguments(std::move(slots), nullptr, num_samples_);
}

void Arguments::set_on_host(std::int64_t index, std::optional<IVector> Slot::*member,
                            IVector part) {
  if (part.is_gpu()) part = IVector(part.storage().to(nullptr));
  set(index, member, std::optional(std::move(part)));
}

std::vector<std::string> Arguments::names() const {
  return names_ ? *names_ : std::vector<std::string>();
}

std::size_t Arguments::index_of(const std::string& name) const {
  if (!names_ || names_->empty()) {
    throw KeyError(message("no slot is named '", name,
                           "': slots have names only if their input types came as a dict"));
  }
  auto found = std::find(names_->begin(), names_->end(), name);
  if (found != names_->end()) return found - names_->begin();

  std::string known;
  for (const std::string& other : *names_) known += message(known.empty() ? "" : ", ", other);
  throw KeyError(message("no slot is named '", name, "'; the slots are ", known));
}

std::size_t Arguments::num_samples() const {
  if (num_samples_) return *num_samples_;
  return slots_.empty() ? 0 : slots_.front().samples();
}

double Arguments::sum() const {
  double total = 0;
  // Over a copy, since another thread may run while a matrix is summed.
  for (const Slot& slot : std::vector<Slot>(slots_)) {
    if (slot.value) total += slot.value->sum();
  }
  return total;
}

}  // namespace paddle_compat
