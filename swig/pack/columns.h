// The one block of a batch, divided into arrays that grow while samples are added.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "core/sizes.h"
#include "core/storage.h"

namespace paddle_compat::pack {

// Where a column lies in its block.
struct Extent {
  std::size_t offset = 0;  // in bytes
  std::size_t size = 0;    // in items
  std::size_t item_size = kItemSize;

  std::size_t nbytes() const { return size * item_size; }
};

// Each column gets the room that earlier batches needed, so a steady loop writes every value once,
// straight to where it stays. A column that runs out of room moves the batch to a larger block.
class Columns {
 public:
  using Allocate = std::function<Storage(std::size_t nbytes)>;

  explicit Columns(Allocate allocate) : allocate_(std::move(allocate)) {}

  enum Flags : unsigned {
    kStarts = 1,   // it is given int32 lengths, and `finish` turns them into start positions
    kWidened = 2,  // it is given int32, and `finish` turns that into int64
    kDerived = 4,  // samples give it nothing; it is written when the batch ends
  };

  static std::size_t aligned(std::size_t nbytes) { return (nbytes + 63) / 64 * 64; }

  // `items_per_sample` is a first guess. Returns the column's number.
  std::size_t add(std::size_t items_per_sample, std::size_t item_size = kItemSize,
                  unsigned flags = 0);
  std::size_t count() const { return columns_.size(); }
  // The numbers of those that are not derived.
  const std::vector<std::size_t>& given() const { return given_; }

  // Starts a batch in a new block. `expected_samples` is only a hint.
  void begin(std::size_t expected_samples);
  bool begun() const { return begun_; }
  Storage allocate(std::size_t nbytes) const { return allocate_(nbytes); }

  // Room for `count` more items, valid until the next call.
  char* extend_bytes(std::size_t number, std::size_t count) {
    Column& column = columns_[number];
    if (count > column.capacity - column.size) grow(column, count);
    char* room = base_ + column.offset + column.nbytes();
    column.size += count;
    return room;
  }
  template <class T>
  T* extend(std::size_t number, std::size_t count) {
    return reinterpret_cast<T*>(extend_bytes(number, count));
  }

  std::size_t size(std::size_t number) const { return columns_[number].size; }
  std::size_t item_size(std::size_t number) const { return columns_[number].item_size; }

  // Forgets the samples, and keeps the block.
  void clear();
  // What samples have added to a column.
  Extent content(std::size_t number) const {
    const Column& column = columns_[number];
    std::size_t skipped = column.starts;
    return {column.offset + skipped * kItemSize, column.size - skipped, column.item_size};
  }
  template <class T>
  const T* items(Extent extent) const {
    return reinterpret_cast<const T*>(base_ + extent.offset);
  }

  // Ends the batch, and gives the used part of its block.
  Storage finish(std::size_t samples, std::vector<Extent>& extents);

 private:
  struct Column : Extent {
    std::size_t capacity = 0;
    std::size_t declared = 0;  // items a sample, as first guessed
    double items_per_sample = 0;
    bool starts = false;
    bool widened = false;
    bool overflowed = false;
  };

  void grow(Column& column, std::size_t count);
  void move_to_new_block(const Column* grown, std::size_t capacity);
  void accumulate(const Column& column);
  Extent widen(const Column& column);
  static void learn(Column& column, std::size_t samples);

  Allocate allocate_;
  std::vector<Column> columns_;
  std::vector<std::size_t> given_;
  Storage block_;
  char* base_ = nullptr;
  std::size_t expected_samples_ = 0;
  bool begun_ = false;
  bool first_batch_ = true;
};

}  // namespace paddle_compat::pack
