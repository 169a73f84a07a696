// Branch-free forms of the maths that kernels call, so that the compiler can vectorise their loops.
// They hide the C library's functions inside this namespace, and are good to a few last places.
#pragma once

#include <cmath>

#include "kernels/prelude.h"

namespace paddle_compat::compute {

HELPER Bits bits_of(float x) { return __builtin_bit_cast(Bits, x); }
HELPER float float_of(Bits bits) { return __builtin_bit_cast(float, bits); }

// `condition ? a : b`. Several of those in a row, GCC would join into branches that it cannot vectorise.
HELPER float choose(bool condition, float a, float b) {
  const Bits mask = -static_cast<Bits>(condition);
  return float_of((bits_of(a) & mask) | (bits_of(b) & ~mask));
}

HELPER bool isnan(float x) { return x != x; }
HELPER float fmaxf(float a, float b) { return (a > b) | isnan(b) ? a : b; }
HELPER float fminf(float a, float b) { return (a < b) | isnan(b) ? a : b; }

// ln 2 in two parts; the first has so few bits that its product with an exponent is exact.
constexpr float kLn2High = 0.693359375f;
constexpr float kLn2Low = -2.12194440e-4f;

// Splits x into n ln 2 + r. Returns e^r - 1, and sets `exponent` to n.
HELPER float reduced_expm1(float x, int& exponent) {
  constexpr float kRounder = 12582912.0f;  // 1.5 * 2^23: adding it rounds to a whole number
  const float shifted = x * 1.44269504f + kRounder;
  exponent = static_cast<int>(bits_of(shifted) - bits_of(kRounder));
  const float n = shifted - kRounder;
  const float r = (x - n * kLn2High) - n * kLn2Low;
  // The terms go in pairs that need not wait for each other, since waiting is most of the time.
  const float square = r * r;
  const float low = r * (1.0f / 6) + 0.5f, middle = r * (1.0f / 120) + 1.0f / 24;
  const float high = r * (1.0f / 5040) + 1.0f / 720;
  return ((high * square + middle) * square + low) * square + r;
}

HELPER float power_of_two(int exponent) {
  return float_of((static_cast<Bits>(exponent) + 127u) << 23);
}

HELPER float moderate_expf(float x) {
  int exponent;
  const float mantissa = 1.0f + reduced_expm1(x, exponent);
  return mantissa * power_of_two(exponent);
}

HELPER float expf(float x) {
  x = x > 89.0f ? 89.0f : x;
  x = x < -104.0f ? -104.0f : x;
  int exponent;
  const float mantissa = 1.0f + reduced_expm1(x, exponent);
  // Two factors, so that the ends of the range overflow and underflow by themselves.
  const int half = exponent >> 1;
  return mantissa * power_of_two(half) * power_of_two(exponent - half);
}

HELPER float tanhf(float x) {
  float doubled = 2.0f * __builtin_fabsf(x);
  doubled = doubled > 20.0f ? 20.0f : doubled;
  int exponent;
  const float fraction = reduced_expm1(doubled, exponent);
  const float scale = power_of_two(exponent);
  const float expm1 = fraction * scale + (scale - 1.0f);
  return __builtin_copysignf(expm1 / (expm1 + 2.0f), x);
}

HELPER float logf(float x) {
  // x = m * 2^n with m in [sqrt(1/2), sqrt(2)), and ln m = 2 atanh((m - 1) / (m + 1)).
  constexpr Bits kSqrtHalf = 0x3f3504f3u;
  const Bits shifted = bits_of(x) - kSqrtHalf;
  const float n = static_cast<float>(static_cast<int>(shifted) >> 23);
  const float m = float_of((shifted & 0x007fffffu) + kSqrtHalf);
  const float s = (m - 1.0f) / (m + 1.0f);
  const float square = s * s;
  float series = 2.0f / 9;
  series = series * square + 2.0f / 7;
  series = series * square + 2.0f / 5;
  series = series * square + 2.0f / 3;
  const float result = n * kLn2High + (2.0f * s + (series * square * s + n * kLn2Low));
  const float outside = choose(x == 0.0f, -INFINITY, choose(x > 0.0f, INFINITY, NAN));
  return choose((x > 0.0f) & (x < INFINITY), result, outside);
}

HELPER float log1pf(float x) {
  const float sum = 1.0f + x;
  // The second term gives back what the addition rounded away.
  return logf(sum) + choose((sum > 0.0f) & (sum < INFINITY), (x - (sum - 1.0f)) / sum, 0.0f);
}

HELPER float powf(float base, float exponent) {
  const float size = expf(exponent * logf(__builtin_fabsf(base)));
  const bool whole = __builtin_floorf(exponent) == exponent;
  const bool odd = __builtin_floorf(0.5f * exponent) != 0.5f * exponent;
  const float of_negative = whole ? (odd ? -size : size) : NAN;
  return exponent == 0.0f ? 1.0f : (base < 0.0f ? of_negative : size);
}

}  // namespace paddle_compat::compute
