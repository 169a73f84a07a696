// The vector of this instruction set. Arithmetic and comparisons are the compiler's own operators.
#pragma once

constexpr Index kLanes = WIDE_LANES;
typedef float Vector __attribute__((vector_size(kLanes * sizeof(float))));

#if WIDE_LANES == 16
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
using Mask = __m256i;
constexpr int kRegisters = 16;

HELPER Mask first_lanes(Index count) {
  const int lanes = static_cast<int>(std::min(count, kLanes));
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(lanes), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
HELPER Vector load(const float* from) { return _mm256_loadu_ps(from); }
HELPER Vector load(const float* from, Mask mask) { return _mm256_maskload_ps(from, mask); }
HELPER void store(float* to, Vector values) { _mm256_storeu_ps(to, values); }
HELPER void store(float* to, Vector values, Mask mask) { _mm256_maskstore_ps(to, mask, values); }
HELPER Vector splat(float value) { return _mm256_set1_ps(value); }
HELPER Vector multiply_add(Vector a, Vector b, Vector c) { return _mm256_fmadd_ps(a, b, c); }
HELPER Vector at_least(Vector floor, Vector values) { return _mm256_max_ps(floor, values); }

HELPER void interleave(Vector a, Vector b, Vector& low, Vector& high) {
  const Vector firsts = _mm256_unpacklo_ps(a, b), seconds = _mm256_unpackhi_ps(a, b);
  low = _mm256_permute2f128_ps(firsts, seconds, 0x20);
  high = _mm256_permute2f128_ps(firsts, seconds, 0x31);
}
#endif

HELPER Vector multiply_add(float a, Vector b, Vector c) { return multiply_add(splat(a), b, c); }
