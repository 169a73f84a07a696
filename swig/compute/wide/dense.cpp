// Matrix products that pack as little as they can, and softmax with each row in the cache.
#include "compute/wide/products.h"

namespace {

// A panel of `b` this deep stays in the first-level cache, and this many rows of `a` in the second.
constexpr Index kDepth = kRegisters == 32 ? 128 : 200;
// Its width. With 16 registers, tiles of 4 rows by 3 vectors need the fewest loads.
constexpr Index kWidth = kRegisters == 32 ? kPanel : 3 * kLanes;
constexpr Index kHeight = 384;
// For a few rows, or if its own rows lie close together, `b` is read where it is.
constexpr Index kRowsWorthPacking = 20, kShortRow = 2 * kPanel;
// Dot products are the faster way for this many columns or rows, if they are long enough.
constexpr Index kFewColumns = 4, kFewRows = 12, kLongDot = 4 * kLanes;

// The width of the next panel. The last gets two vectors or more, so that its sums need not wait.
HELPER Index next_width(Index rest) {
  return rest <= kWidth ? rest : rest <= kWidth + kLanes ? kWidth - kLanes : kWidth;
}

void copy_panel(float* panel, const float* b, Index b_stride, Index depth, Index width) {
  for (Index k = 0; k < depth; ++k, panel += kWidth, b += b_stride) {
    if (width == kWidth) {
      UNROLLED for (Index j = 0; j < kWidth; j += kLanes) store(panel + j, load(b + j));
    } else {
      for (Index j = 0; j < width; j += kLanes) store(panel + j, load(b + j, first_lanes(width - j)));
    }
  }
}

// e to the power of `values - largest`, with the floor of `softmax_exp` in the kernels.
HELPER Vector powers_below(Vector largest, Vector values) {
  float lanes[kLanes];
  store(lanes, at_least(splat(-64.0f), values - largest));
#pragma omp simd simdlen(kLanes)
  for (Index i = 0; i < kLanes; ++i) lanes[i] = moderate_expf(lanes[i]);
  return load(lanes);
}

// Every lane of the result is `join` of all the lanes. Give it a lambda with a capture: GCC 12 would
// convert any other to a function that lacks this instruction set.
template <class Join>
HELPER Vector across_lanes(Vector values, const Join& join) {
  UNROLLED for (Index round = 1; round < kLanes; round *= 2) {
    Vector low, high;
    interleave(values, values, low, high);
    values = join(low, high);
  }
  return values;
}

HELPER float total_of(Vector values) {
  return across_lanes(values, [=](Vector a, Vector b) { return a + b; })[0];
}

// Calls `visit(col, mask)` for each vector of a row.
template <class Visit>
HELPER void visit_row(Index cols, const Visit& visit) {
  Index col = 0;
  for (; col + kLanes <= cols; col += kLanes) visit(col);
  if (col < cols) visit(col, first_lanes(cols - col));
}

constexpr float kOnes[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};

void softmax_of_row(float* row, Index cols) {
  Vector largest = splat(-INFINITY);
  visit_row(cols, [&](Index col, auto... mask) {
    const Vector is_inside = load(kOnes, mask...);
    largest = at_least(is_inside > 0.0f ? load(row + col, mask...) : largest, largest);
  });
  largest = across_lanes(largest, [=](Vector a, Vector b) { return at_least(a, b); });
  double sum = 0.0;
  for (Index left = 0; left < cols; left += kSumPiece) {
    float* const piece = row + left;
    Vector sums{};
    visit_row(std::min(kSumPiece, cols - left), [&](Index col, auto... mask) {
      const Vector value = powers_below(largest, load(piece + col, mask...));
      store(piece + col, value, mask...);
      sums += load(kOnes, mask...) > 0.0f ? value : Vector{};
    });
    sum += total_of(sums);
  }
  const float total = static_cast<float>(sum);
  visit_row(cols, [&](Index col, auto... mask) {
    store(row + col, load(row + col, mask...) / total, mask...);
  });
}

// Rows up to this long would leave lanes idle, so each of them gets one lane instead.
constexpr Index kNarrow = 12;

void softmax_of_band(float* band, Index rows, Index cols) {
  float columns[kNarrow * kLanes] = {};
  const Index end = cols * kLanes;
  transpose(columns, kLanes, band, cols, rows, cols);
  Vector largest = splat(-INFINITY), sums{};
  for (Index at = 0; at < end; at += kLanes) largest = at_least(load(columns + at), largest);
  for (Index at = 0; at < end; at += kLanes) {
    const Vector value = powers_below(largest, load(columns + at));
    store(columns + at, value);
    sums += value;
  }
  for (Index at = 0; at < end; at += kLanes) store(columns + at, load(columns + at) / sums);
  transpose(band, cols, columns, kLanes, cols, rows);
}

// For a product in which both operands run along k. A tile has a vector of sums for each of its cells.
void multiply_by_dots(const Product& p) {
  constexpr Index kCols = 4, kRows = kLanes / kCols;
  for (Index left = 0; left < p.n; left += kCols) {
    for (Index top = 0; top < p.m; top += kRows) {
      const float *a[kRows], *b[kCols];  // Past the edge, the last row or column is repeated.
      UNROLLED for (Index i = 0; i < kRows; ++i) a[i] = p.a + std::min(top + i, p.m - 1) * p.a_stride;
      UNROLLED for (Index j = 0; j < kCols; ++j) b[j] = p.b + std::min(left + j, p.n - 1) * p.b_stride;
      Vector sums[kLanes] = {};
      visit_row(p.k, [&](Index k, auto... mask) INLINED {
        UNROLLED for (Index i = 0; i < kLanes; ++i) {
          sums[i] = multiply_add(load(a[i / kCols] + k, mask...), load(b[i % kCols] + k, mask...), sums[i]);
        }
      });
      // Like a transposition that adds as it goes, this leaves the total of `sums[i]` in lane i.
      UNROLLED for (Index half = kLanes / 2; half > 0; half /= 2) {
        UNROLLED for (Index i = 0; i < half; ++i) {
          Vector low, high;
          interleave(sums[i], sums[i + half], low, high);
          sums[i] = low + high;
        }
      }
      float totals[kLanes];
      store(totals, sums[0]);
      for (Index i = 0; i < std::min(kRows, p.m - top); ++i) {
        float* out = p.out + (top + i) * p.out_stride + left;
        for (Index j = 0; j < std::min(kCols, p.n - left); ++j) {
          out[j] = p.beta != 0.0f ? out[j] + totals[i * kCols + j] : totals[i * kCols + j];
        }
      }
    }
  }
}

// The last few columns of a product, which would leave most lanes of a panel idle.
void multiply_last_columns(const Product& p, Index count, float* buffer) {
  const Index left = p.n - count, depth = kDepth * kWidth / kFewColumns;
  for (Index k = 0; k < p.k; k += depth) {
    Product part = p;
    part.a += k;
    part.out += left;
    part.n = count;
    part.k = std::min(depth, p.k - k);
    part.beta = k > 0 ? 1.0f : p.beta;
    part.b = p.trans_b ? p.b + left * p.b_stride + k : buffer;
    part.b_stride = p.trans_b ? p.b_stride : round_up(part.k, kLanes);
    if (!p.trans_b) transpose(buffer, part.b_stride, p.b + k * p.b_stride + left, p.b_stride, part.k, count);
    multiply_by_dots(part);
  }
}

// The same where `a` is transposed. Its vectors then run down the result's columns.
void multiply_last_columns_turned(const Product& p, Index count, float* buffer) {
  const Index left = p.n - count, height = kDepth * kWidth / kFewColumns;
  for (Index top = 0; top < p.m; top += height) {
    const Index rows = std::min(height, p.m - top);
    for (Index i = 0, width; i < rows; i += width) {
      width = next_width(rows - i);
      multiply({count, width, p.b + left, {1}, p.k, p.b_stride, 1, {0}, p.a + top + i, p.a_stride, buffer + i, {height}});
    }
    transpose(p.out + top * p.out_stride + left, p.out_stride, buffer, height, count, rows, p.beta != 0.0f);
  }
}

// The panel of `b` that is copied next, when the columns before `left` are done for the rows from `k` on.
Upcoming panel_after(const Product& p, Index k, Index left, Index depth) {
  if (left == p.n) return k + depth < p.k ? panel_after(p, k + depth, 0, depth) : Upcoming{};
  return {p.b + k * p.b_stride + left, p.b_stride, next_width(p.n - left)};
}

void multiply_by_panels(const Product& p, float* panel) {
  const Index row_stride = p.trans_a ? 1 : p.a_stride, step = p.trans_a ? p.a_stride : 1;
  const Index height = round_up(piece_of(p.m, kHeight), 24), depth = piece_of(p.k, kDepth);
  // A stride that is a multiple of 32 would crowd a panel into a part of the cache.
  const bool is_compact = p.b_stride <= kShortRow || (p.b_stride < 128 && p.b_stride % 32 != 0);
  const bool packs = p.trans_b || (p.m >= kRowsWorthPacking && !is_compact);
  for (Index top = 0; top < p.m; top += height) {
    for (Index k = 0; k < p.k; k += depth) {
      Gathered part{std::min(height, p.m - top), p.n, p.a + top * row_stride + k * step,
                    {row_stride}, std::min(depth, p.k - k), step};
      part.out_rows = {p.out_stride};
      part.adds = k > 0 || p.beta != 0.0f;
      part.out_is_far = k == 0;
      for (Index left = 0; left < p.n; left += part.n) {
        part.out = p.out + top * p.out_stride + left;
        part.n = packs || part.m > 2 ? next_width(p.n - left) : p.n;
        part.b = packs ? panel : p.b + k * p.b_stride + left;
        part.b_stride = packs ? kWidth : p.b_stride;
        if (p.trans_b) {
          transpose(panel, kWidth, p.b + left * p.b_stride + k, p.b_stride, part.n, part.run);
        } else if (packs) {
          copy_panel(panel, p.b + k * p.b_stride + left, p.b_stride, part.run, part.n);
        }
        if (packs && !p.trans_b) part.upcoming = panel_after(p, k, left + part.n, depth);
        multiply(part);
      }
    }
  }
}

}  // namespace

void own_product(const Product& product) {
  alignas(64) float buffer[kDepth * kWidth];
  const bool has_long_dots = !product.trans_a && product.k >= kLongDot;
  if (has_long_dots && product.trans_b && product.m <= kFewRows) return multiply_by_dots(product);
  Product body = product;
  const Index rest = product.n % kLanes;
  const bool turns = product.trans_a && !product.trans_b;
  if ((has_long_dots || turns) && rest > 0 && rest <= kFewColumns && product.m >= kRowsWorthPacking) {
    (turns ? multiply_last_columns_turned : multiply_last_columns)(product, rest, buffer);
    body.n -= rest;
  }
  multiply_by_panels(body, buffer);
}

// `out` has `rows` rows of `cost` values.
ROUTINE transpose_matrix(WORK, float* out, const float* in) {
  constexpr Index kBand = 32;
  share_out(ceil_div(rows, kBand), rows * cost, 0, [=](Index band, float*) {
    const Index top = band * kBand;
    transpose(out + top * cost, cost, in + top, rows, cost, std::min(kBand, rows - top));
  });
}

// In these two, `cost` is the length of a row.
ROUTINE softmax_rows(WORK, float* values) {
  if (cost <= kNarrow) {
    return share_out(ceil_div(rows, kLanes), rows * cost, 0, [=](Index band, float*) {
      softmax_of_band(values + band * kLanes * cost, std::min(kLanes, rows - band * kLanes), cost);
    });
  }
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
