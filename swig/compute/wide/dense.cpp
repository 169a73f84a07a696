// Matrix products without BLAS, which packs both operands in every call, and softmax in one pass.
#include "compute/wide/products.h"

namespace {

// A panel of `b` this deep stays in the first-level cache, and this many rows of `a` in the second.
constexpr Index kDepth = kRegisters == 32 ? 128 : 256;
constexpr Index kHeight = 384;
// With fewer rows, reading `b` where it lies costs less than copying it.
constexpr Index kRowsWorthPacking = 20;

void copy_panel(float* panel, const float* b, Index b_stride, Index depth, Index width) {
  for (Index k = 0; k < depth; ++k) {
    for (Index j = 0; j < width; j += kLanes) {
      store(panel + k * kPanel + j, load(b + k * b_stride + j, first_lanes(width - j)));
    }
  }
}

HELPER Vector exponentials(Vector values) {
  float lanes[kLanes];
  store(lanes, values);
#pragma omp simd simdlen(kLanes)
  for (Index i = 0; i < kLanes; ++i) lanes[i] = expf(lanes[i]);
  return load(lanes);
}

HELPER float total_of(Vector values) {
  float total = 0.0f;
  UNROLLED for (Index i = 0; i < kLanes; ++i) total += values[i];
  return total;
}

// Calls `visit(col, mask)` for each vector of a row.
template <class Visit>
HELPER void visit_row(Index cols, const Visit& visit) {
  Index col = 0;
  for (; col + kLanes <= cols; col += kLanes) visit(col);
  if (col < cols) visit(col, first_lanes(cols - col));
}

void softmax_of_row(float* row, Index cols) {
  float largest = -INFINITY;
#pragma omp simd reduction(max : largest)
  for (Index col = 0; col < cols; ++col) largest = row[col] > largest ? row[col] : largest;
  double sum = 0.0;
  for (Index left = 0; left < cols; left += kSumPiece) {
    float* const piece = row + left;
    Vector sums{};
    visit_row(std::min(kSumPiece, cols - left), [&](Index col, auto... mask) {
      // The floor is that of `softmax_exp` in the kernels.
      const Vector value = exponentials(at_least(splat(-64.0f), load(piece + col, mask...) - largest));
      store(piece + col, value, mask...);
      sums += load(piece + col, mask...);
    });
    sum += total_of(sums);
  }
  const float total = static_cast<float>(sum);
  visit_row(cols, [&](Index col, auto... mask) {
    store(row + col, load(row + col, mask...) / total, mask...);
  });
}

}  // namespace

void own_product(const Product& p) {
  alignas(64) float panel[kDepth * kPanel];
  const Index row_stride = p.trans_a ? 1 : p.a_stride, step = p.trans_a ? p.a_stride : 1;
  const Index height = round_up(piece_of(p.m, kHeight), 24), depth = piece_of(p.k, kDepth);
  const bool packs = p.trans_b || p.m >= kRowsWorthPacking;
  for (Index top = 0; top < p.m; top += height) {
    for (Index k = 0; k < p.k; k += depth) {
      Gathered part{std::min(height, p.m - top), p.n, p.a + top * row_stride + k * step,
                    {row_stride}, std::min(depth, p.k - k), step};
      part.out_rows = {p.out_stride};
      part.adds = k > 0 || p.beta != 0.0f;
      for (Index left = 0; left < p.n; left += part.n) {
        part.out = p.out + top * p.out_stride + left;
        part.n = packs ? std::min(kPanel, p.n - left) : p.n;
        part.b = packs ? panel : p.b + k * p.b_stride;
        part.b_stride = packs ? kPanel : p.b_stride;
        if (p.trans_b) {
          transpose(panel, kPanel, p.b + left * p.b_stride + k, p.b_stride, part.n, part.run);
        } else if (packs) {
          copy_panel(panel, p.b + k * p.b_stride + left, p.b_stride, part.run, part.n);
        }
        multiply(part);
      }
    }
  }
}

// In these two, `cost` is the length of a row.
ROUTINE softmax_rows(WORK, float* values) {
  share_out(rows, rows * cost, 0, [=](Index row, float*) { softmax_of_row(values + row * cost, cost); });
}

ROUTINE softmax_rows_backward(WORK, float* grad, const float* out) {
  share_out(rows, rows * cost, 0, [=](Index row, float*) {
    float* const slopes = grad + row * cost;
    const float* const values = out + row * cost;
    Vector sums{};
    visit_row(cost, [&](Index col, auto... mask) {
      sums += load(slopes + col, mask...) * load(values + col, mask...);
    });
    const float dot = total_of(sums);
    visit_row(cost, [&](Index col, auto... mask) {
      store(slopes + col, load(values + col, mask...) * (load(slopes + col, mask...) - dot), mask...);
    });
  });
}
