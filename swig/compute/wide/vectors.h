// The vector of this instruction set. Arithmetic and comparisons are the compiler's own operators.
#pragma once

constexpr Index kLanes = WIDE_LANES;
typedef float Vector __attribute__((vector_size(kLanes * sizeof(float))));

#if WIDE_LANES == 16 && defined(EMULATE_AVX512)
#include "compute/wide/emulated.h"
#elif WIDE_LANES == 16
using Mask = __mmask16;
constexpr int kRegisters = 32;

HELPER Mask first_lanes(Index count) { return count >= kLanes ? 0xffff : (1u << count) - 1; }
HELPER Vector load(const float* from) { return _mm512_loadu_ps(from); }
HELPER Vector load(const float* from, Mask mask) { return _mm512_maskz_loadu_ps(mask, from); }
HELPER void store(float* to, Vector values) { _mm512_storeu_ps(to, values); }
HELPER void store(float* to, Vector values, Mask mask) { _mm512_mask_storeu_ps(to, mask, values); }
HELPER Vector splat(float value) { return _mm512_set1_ps(value); }
HELPER Vector multiply_add(Vector a, Vector b, Vector c) { return _mm512_fmadd_ps(a, b, c); }
// A NaN in `values` stays. Without the mask, GCC 12 warns about its own header.
HELPER Vector at_least(Vector floor, Vector values) { return _mm512_maskz_max_ps(0xffff, floor, values); }

// Deals the lanes of `a` and `b` out in turn: their first halves to `low`, the others to `high`.
HELPER void interleave(Vector a, Vector b, Vector& low, Vector& high) {
  const __m512i order = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  low = _mm512_permutex2var_ps(a, order, b);
  high = _mm512_permutex2var_ps(a, _mm512_add_epi32(order, _mm512_set1_epi32(8)), b);
}
#else
struct Mask {
  __m256i lanes;
  int count;
};
constexpr int kRegisters = 16;

HELPER Mask first_lanes(Index count) {
  const int lanes = static_cast<int>(std::min(count, kLanes));
  return {_mm256_cmpgt_epi32(_mm256_set1_epi32(lanes), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)), lanes};
}
HELPER Vector load(const float* from) { return _mm256_loadu_ps(from); }
HELPER Vector load(const float* from, const Mask& mask) { return _mm256_maskload_ps(from, mask.lanes); }
HELPER void store(float* to, Vector values) { _mm256_storeu_ps(to, values); }
// In pieces, since AMD's processors take dozens of cycles for a masked store.
HELPER void store(float* to, Vector values, const Mask& mask) {
  if (mask.count == kLanes) return store(to, values);
  __m128 rest = _mm256_castps256_ps128(values);
  if (mask.count & 4) {
    _mm_storeu_ps(to, rest);
    rest = _mm256_extractf128_ps(values, 1);
    to += 4;
  }
  if (mask.count & 2) {
    _mm_storeu_si64(to, _mm_castps_si128(rest));
    rest = _mm_movehl_ps(rest, rest);
    to += 2;
  }
  if (mask.count & 1) _mm_store_ss(to, rest);
}
HELPER Vector splat(float value) { return _mm256_set1_ps(value); }
HELPER Vector multiply_add(Vector a, Vector b, Vector c) { return _mm256_fmadd_ps(a, b, c); }
HELPER Vector at_least(Vector floor, Vector values) { return _mm256_max_ps(floor, values); }

HELPER void interleave(Vector a, Vector b, Vector& low, Vector& high) {
  const Vector firsts = _mm256_unpacklo_ps(a, b), seconds = _mm256_unpackhi_ps(a, b);
  low = _mm256_permute2f128_ps(firsts, seconds, 0x20);
  high = _mm256_permute2f128_ps(firsts, seconds, 0x31);
}

// Transposes the four quarters, and only then crosses between the halves of a vector, which is slow.
HELPER void transpose_square(Vector (&rows)[kLanes]) {
  Vector next[kLanes];
  UNROLLED for (int i = 0; i < kLanes; i += 4) {
    const Vector* in = rows + i;
    const Vector lows[] = {_mm256_unpacklo_ps(in[0], in[1]), _mm256_unpacklo_ps(in[2], in[3])};
    const Vector highs[] = {_mm256_unpackhi_ps(in[0], in[1]), _mm256_unpackhi_ps(in[2], in[3])};
    next[i] = _mm256_shuffle_ps(lows[0], lows[1], 0x44);
    next[i + 1] = _mm256_shuffle_ps(lows[0], lows[1], 0xee);
    next[i + 2] = _mm256_shuffle_ps(highs[0], highs[1], 0x44);
    next[i + 3] = _mm256_shuffle_ps(highs[0], highs[1], 0xee);
  }
  UNROLLED for (int i = 0; i < 4; ++i) {
    rows[i] = _mm256_permute2f128_ps(next[i], next[i + 4], 0x20);
    rows[i + 4] = _mm256_permute2f128_ps(next[i], next[i + 4], 0x31);
  }
}
#endif

#if WIDE_LANES == 16
// Interleaving the two halves of the rows, once for each bit of a lane's number, transposes them.
HELPER void transpose_square(Vector (&rows)[kLanes]) {
  UNROLLED for (Index round = 1; round < kLanes; round *= 2) {
    Vector next[kLanes];
    UNROLLED for (Index i = 0; i < kLanes / 2; ++i) {
      interleave(rows[i], rows[i + kLanes / 2], next[2 * i], next[2 * i + 1]);
    }
    UNROLLED for (Index i = 0; i < kLanes; ++i) rows[i] = next[i];
  }
}
#endif

HELPER Vector multiply_add(float a, Vector b, Vector c) { return multiply_add(splat(a), b, c); }
