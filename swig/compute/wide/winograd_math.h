// Winograd's algorithm along one line of six pixels: four outputs of a 3-tap filter, or two of a
// 5-tap filter, from six products. It treats filters as polynomials, and multiplies their values at
// the points 0, +-a, +-b and infinity.
#pragma once

constexpr int kPoints = 6;
// The textbook's 1 and 2 give several times the rounding error of these.
constexpr float kA = 0.625f, kB = 1.5f;
constexpr float kA2 = kA * kA, kB2 = kB * kB;

constexpr float power(float base, int exponent) {
  return exponent ? base * power(base, exponent - 1) : 1.0f;
}

// Each of these takes `kIn` vectors to `kOut`.

// Pixels to the factors that the filter's values are multiplied by.
struct FromPixels {
  static constexpr int kIn = kPoints, kOut = kPoints;

  HELPER void apply(Vector* out, const Vector* in) {
    const Vector even_a = multiply_add(-kB2, in[2], in[4]), odd_a = multiply_add(-kB2, in[1], in[3]);
    const Vector even_b = multiply_add(-kA2, in[2], in[4]), odd_b = multiply_add(-kA2, in[1], in[3]);
    out[0] = multiply_add(kA2 * kB2, in[0], multiply_add(-kA2 - kB2, in[2], in[4]));
    out[1] = multiply_add(kA, odd_a, even_a);
    out[2] = multiply_add(-kA, odd_a, even_a);
    out[3] = multiply_add(kB, odd_b, even_b);
    out[4] = multiply_add(-kB, odd_b, even_b);
    out[5] = multiply_add(kA2 * kB2, in[1], multiply_add(-kA2 - kB2, in[3], in[5]));
  }
};

// Its transpose: a polynomial's values at the points, scaled by `weight_of`, to its coefficients.
struct Interpolate {
  static constexpr int kIn = kPoints, kOut = kPoints;

  HELPER void apply(Vector* out, const Vector* in) {
    const Vector even_a = in[1] + in[2], odd_a = kA * (in[1] - in[2]);
    const Vector even_b = in[3] + in[4], odd_b = kB * (in[3] - in[4]);
    out[0] = kA2 * kB2 * in[0];
    out[1] = multiply_add(kA2 * kB2, in[5], multiply_add(-kA2, odd_b, -kB2 * odd_a));
    out[2] = multiply_add(-kA2 - kB2, in[0], multiply_add(-kA2, even_b, -kB2 * even_a));
    out[3] = multiply_add(-kA2 - kB2, in[5], odd_a + odd_b);
    out[4] = in[0] + even_a + even_b;
    out[5] = in[5];
  }
};

// The coefficients of a polynomial to its values at the points.
template <int kCount>
struct Evaluate {
  static constexpr int kIn = kCount, kOut = kPoints;

  HELPER void at_pair(Vector* out, const Vector* in, float point) {
    Vector even = in[0], odd = in[1];
    UNROLLED for (int i = 2; i < kCount; ++i) {
      Vector& sum = i % 2 ? odd : even;
      sum = multiply_add(i < 4 ? point * point : point * point * point * point, in[i], sum);
    }
    out[0] = multiply_add(point, odd, even);
    out[1] = multiply_add(-point, odd, even);
  }

  HELPER void apply(Vector* out, const Vector* in) {
    out[0] = in[0];
    at_pair(out + 1, in, kA);
    at_pair(out + 3, in, kB);
    out[5] = in[kCount - 1];
  }
};

// The transpose of `Evaluate`: products to outputs.
template <int kCount>
struct Combine {
  static constexpr int kIn = kPoints, kOut = kCount;

  HELPER void apply(Vector* out, const Vector* in) {
    constexpr float kOfA[] = {1.0f, kA, power(kA, 2), power(kA, 3), power(kA, 4)};
    constexpr float kOfB[] = {1.0f, kB, power(kB, 2), power(kB, 3), power(kB, 4)};
    const Vector of_a[] = {in[1] + in[2], in[1] - in[2]}, of_b[] = {in[3] + in[4], in[3] - in[4]};
    out[0] = in[0] + of_a[0] + of_b[0];
    UNROLLED for (int i = 1; i < kCount; ++i) {
      const Vector part = i == kCount - 1 ? multiply_add(kOfA[i], of_a[i % 2], in[5]) : kOfA[i] * of_a[i % 2];
      out[i] = multiply_add(kOfB[i], of_b[i % 2], part);
    }
  }
};

// A transform of the same vectors in reverse order.
template <class Transform>
struct Reversed {
  static constexpr int kIn = Transform::kIn, kOut = Transform::kOut;

  HELPER void apply(Vector* out, const Vector* in) {
    Vector reversed[kIn];
    UNROLLED for (int i = 0; i < kIn; ++i) reversed[i] = in[kIn - 1 - i];
    Transform::apply(out, reversed);
  }
};

// What a product at a pair of points must be scaled by. It is applied to the filters.
HELPER float weight_of(int y, int x) {
  constexpr double kOfA = 1 / (2.0 * kA2 * (kA2 - kB2)), kOfB = 1 / (2.0 * kB2 * (kB2 - kA2));
  constexpr double kWeights[] = {1 / (1.0 * kA2 * kB2), kOfA, kOfA, kOfB, kOfB, 1};
  return static_cast<float>(kWeights[y] * kWeights[x]);
}

// Applies a transform down the columns of a square and then along its lines. `read(y, x)` gives the
// input, and `write(y, x, values)` takes the result.
template <class Transform, class Read, class Write>
HELPER void transform_square(const Read& read, const Write& write) {
  constexpr int kIn = Transform::kIn, kOut = Transform::kOut;
  Vector halfway[kOut][kIn], in[kIn], out[kOut];
  UNROLLED for (int x = 0; x < kIn; ++x) {
    UNROLLED for (int y = 0; y < kIn; ++y) in[y] = read(y, x);
    Transform::apply(out, in);
    UNROLLED for (int y = 0; y < kOut; ++y) halfway[y][x] = out[y];
  }
  UNROLLED for (int y = 0; y < kOut; ++y) {
    Transform::apply(out, halfway[y]);
    UNROLLED for (int x = 0; x < kOut; ++x) write(y, x, out[x]);
  }
}
