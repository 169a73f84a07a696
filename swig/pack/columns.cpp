#include "pack/columns.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/errors.h"

namespace paddle_compat::pack {

namespace {

// A declared size alone claims no more than this; only real samples do.
constexpr double kLargestGuess = 1 << 24;
constexpr double kHeadroom = 1.2;

// So many items that the next column is aligned.
std::size_t rounded(std::size_t items, const Extent& column) {
  return Columns::aligned(items * column.item_size) / column.item_size;
}

}  // namespace

std::size_t Columns::add(std::size_t items_per_sample, std::size_t item_size, unsigned flags) {
  Column column;
  column.item_size = item_size;
  column.widened = flags & kWidened;
  if (column.widened) items_per_sample *= 2;
  column.declared = items_per_sample;
  column.items_per_sample = static_cast<double>(items_per_sample);
  column.starts = flags & kStarts;
  if (!(flags & kDerived)) given_.push_back(columns_.size());
  columns_.push_back(column);
  return columns_.size() - 1;
}

void Columns::begin(std::size_t expected_samples) {
  begun_ = false;
  expected_samples_ = std::max<std::size_t>(expected_samples, 1);
  for (Column& column : columns_) {
    double guess = std::ceil(column.items_per_sample * expected_samples_);
    if (first_batch_ && guess > kLargestGuess) {
      guess = kLargestGuess;
      column.items_per_sample = guess / expected_samples_;
    }
    guess = std::min(guess, static_cast<double>(kMaxValues));
    column.capacity = rounded(static_cast<std::size_t>(guess) + column.starts, column);
    column.size = 0;
    column.overflowed = false;
  }
  first_batch_ = false;
  move_to_new_block(nullptr, 0);
  for (std::size_t number = 0; number < count(); ++number) {
    if (columns_[number].starts) *extend<std::int32_t>(number, 1) = 0;
  }
  begun_ = true;
}

void Columns::grow(Column& column, std::size_t count) {
  check_limit(count, kMaxValues, "values");
  std::size_t needed = check_limit(column.size + count, kMaxValues, "values");
  std::size_t capacity = column.capacity * 2;
  // Samples have now borne out a guess that was too large to believe at first.
  double declared = static_cast<double>(column.declared) * expected_samples_;
  if (needed <= declared) capacity = static_cast<std::size_t>(std::min(declared, capacity * 8.0));
  move_to_new_block(&column, rounded(std::max(needed, capacity), column));
  column.overflowed = true;
}

// Changes nothing if the allocation fails.
void Columns::move_to_new_block(const Column* grown, std::size_t capacity) {
  std::size_t total = 0;
  for (const Column& column : columns_) {
    total += (&column == grown ? capacity : column.capacity) * column.item_size;
  }
  Storage block = allocate_(total);
  char* base = block.data<char>();
  std::size_t offset = 0;
  for (Column& column : columns_) {
    if (column.size) std::memcpy(base + offset, base_ + column.offset, column.nbytes());
    if (&column == grown) column.capacity = capacity;
    column.offset = offset;
    offset += column.capacity * column.item_size;
  }
  base_ = base;
  std::swap(block_, block);
}

void Columns::clear() {
  for (Column& column : columns_) column.size = column.starts;
}

Storage Columns::finish(std::size_t samples, std::vector<Extent>& extents) {
  begun_ = false;
  for (std::size_t number = 0; number < count(); ++number) {
    if (columns_[number].starts) accumulate(columns_[number]);
    if (columns_[number].widened) extend_bytes(number, size(number));
  }
  extents.clear();
  std::size_t end = 0;
  for (Column& column : columns_) {
    // The short batch at the end of a pass says nothing about the next one.
    if (column.overflowed || samples >= expected_samples_) {
      learn(column, std::max(samples, expected_samples_));
    }
    extents.push_back(column.widened ? widen(column) : column);
    end = column.offset + column.nbytes();
  }
  return std::exchange(block_, Storage()).slice(0, end);
}

void Columns::accumulate(const Column& column) {
  auto* lengths = reinterpret_cast<std::int32_t*>(base_ + column.offset);
  std::size_t position = 0;
  for (std::size_t i = 0; i < column.size; ++i) {
    position += lengths[i];
    lengths[i] = static_cast<std::int32_t>(position);
  }
  check_limit(position, kMaxExtent, "steps or sparse entries in one slot");
}

// The first half of the column holds the values. The last moves first, so that none is overwritten.
Extent Columns::widen(const Column& column) {
  Extent wide{column.offset, column.size / 2, sizeof(std::int64_t)};
  for (std::size_t i = wide.size; i-- > 0;) {
    std::int32_t value;
    std::memcpy(&value, base_ + wide.offset + i * sizeof value, sizeof value);
    std::int64_t result = value;
    std::memcpy(base_ + wide.offset + i * sizeof result, &result, sizeof result);
  }
  return wide;
}

// The room follows a rise at once and a fall slowly, so it settles and the blocks can be reused.
void Columns::learn(Column& column, std::size_t samples) {
  double used = static_cast<double>(column.size - column.starts) / samples;
  if (column.overflowed) {
    // Unused room would travel to a GPU with every batch, so rows of a fixed width get none.
    double wanted = used == column.declared ? used : used * kHeadroom;
    column.items_per_sample = std::max(column.items_per_sample, wanted);
  } else if (used * 4 < column.items_per_sample) {
    column.items_per_sample *= 0.9;
  }
}

}  // namespace paddle_compat::pack
