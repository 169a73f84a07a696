// The vectors of AVX-512 in plain C++, to test the 16-lane routines on a processor that lacks them.
#pragma once

using Mask = Index;  // the number of lanes
constexpr int kRegisters = 32;

HELPER Mask first_lanes(Index count) { return std::min(count, kLanes); }

HELPER Vector load(const float* from, Mask mask = kLanes) {
  Vector values{};
  std::memcpy(&values, from, mask * sizeof(float));
  return values;
}

HELPER void store(float* to, Vector values, Mask mask = kLanes) {
  std::memcpy(to, &values, mask * sizeof(float));
}

HELPER Vector splat(float value) { return value - Vector{}; }
HELPER Vector multiply_add(Vector a, Vector b, Vector c) { return a * b + c; }

// Not inlined, since the compiler takes a comparison of such vectors apart lane by lane.
__attribute__((noinline)) inline Vector at_least(Vector floor, Vector values) {
  return floor > values ? floor : values;
}

HELPER void interleave(Vector a, Vector b, Vector& low, Vector& high) {
  low = __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  high = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}
