// Sizes and indices, and the limits on what a slot can hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/errors.h"

namespace paddle_compat {

constexpr std::size_t kItemSize = 4;  // float32 and int32 alike
// Of rows, columns and sparse entries, since start positions and columns are int32.
constexpr std::size_t kMaxExtent = INT32_MAX;
constexpr std::size_t kMaxValues = std::size_t{1} << 40;
constexpr std::size_t kMaxSlots = 65536;
// An iterable without a length may be endless, so it is given up at this many items.
constexpr std::size_t kMaxLazyItems = std::size_t{1} << 22;
// The same, for numbers that are read one by one, and for an iterable that claims a length.
constexpr std::size_t kMaxListedItems = std::size_t{1} << 25;

inline std::size_t check_limit(std::size_t count, std::size_t limit, const char* what) {
  if (count > limit) {
    throw OverflowError(message(count, " ", what, " are too many: the limit is ", limit));
  }
  return count;
}

inline std::size_t vector_bytes(std::size_t size) {
  return check_limit(size, kMaxValues, "values") * kItemSize;
}

inline std::size_t matrix_bytes(std::size_t height, std::size_t width) {
  if (height > kMaxExtent || width > kMaxExtent || height * width > kMaxValues) {
    throw OverflowError(message("a ", height, "x", width, " matrix is too large: the limits are ",
                                kMaxExtent, " rows or columns and ", kMaxValues, " values"));
  }
  return height * width * kItemSize;
}

// Where `index` lies among `size` items, if it does. A negative one counts from the end.
inline std::optional<std::size_t> position_of(std::int64_t index, std::size_t size) {
  auto count = static_cast<std::int64_t>(size);
  if (index < -count || index >= count) return std::nullopt;
  return index < 0 ? index + count : index;
}

}  // namespace paddle_compat
