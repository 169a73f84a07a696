// Floats of 16 bits: float16 has 5 bits of exponent, and bfloat16 has 8.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace paddle_compat {

template <int kExponentBits>
class ShortFloat {
 public:
  ShortFloat() = default;

  // Rounds once, to the nearest and to even; what is too large becomes infinite.
  explicit ShortFloat(double value) {
    std::uint64_t wide;
    std::memcpy(&wide, &value, sizeof wide);
    int exponent = static_cast<int>(wide >> 52 & 0x7ff) - 1023 + kBias;
    std::uint64_t digits = (wide & ((kOne << 52) - 1)) | kOne << 52;
    // A subnormal result keeps fewer digits.
    int dropped = std::min(52 - kFractionBits + std::max(1 - exponent, 0), 63);
    digits = (digits + (kOne << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
    // The leading digit adds one to the exponent, and so does a carry from rounding.
    digits += static_cast<std::uint64_t>(std::max(exponent - 1, 0)) << kFractionBits;
    std::uint64_t size = std::isnan(value) ? kNan : std::min(digits, kInfinity);
    bits_ = static_cast<std::uint16_t>((wide >> 48 & 0x8000) | size);
  }

  explicit operator float() const {
    std::uint32_t size = bits_ & 0x7fff;
    std::uint32_t wide = size << (23 - kFractionBits);
    if (size >= kInfinity) wide |= 0x7f800000;
    float value;
    std::memcpy(&value, &wide, sizeof value);
    if (kExponentBits == 5) value *= 0x1p112f;  // the difference of the biases
    return bits_ & 0x8000 ? -value : value;
  }

 private:
  static constexpr int kFractionBits = 15 - kExponentBits;
  static constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
  static constexpr std::uint64_t kOne = 1;
  static constexpr std::uint64_t kInfinity = ((kOne << kExponentBits) - 1) << kFractionBits;
  static constexpr std::uint64_t kNan = kInfinity | kOne << (kFractionBits - 1);

  std::uint16_t bits_ = 0;
};

}  // namespace paddle_compat
