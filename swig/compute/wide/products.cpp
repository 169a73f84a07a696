#include "compute/wide/products.h"

namespace {

// Does tiles of `kRows` rows by `kVectors` vectors while whole ones remain, and returns the next
// row. With `kRagged`, the last vector reaches past the last column. With `kLooksAhead`, each
// tile asks for one line of the upcoming rows, and they stop when there is none left.
template <int kRows, int kVectors, bool kRagged, bool kLooksAhead = false>
Index multiply_tiles(const Gathered& p, Index row, Index left) {
  const Mask mask = first_lanes(p.n - left - (kVectors - 1) * kLanes);
  const Index run = p.run, step = p.step, b_stride = p.b_stride, upcoming_stride = p.upcoming.stride;
  if (run <= 0) __builtin_unreachable();  // Knowing this keeps the sums in registers throughout.
  for (; row + kRows <= p.m; row += kRows) {
    const Index line = row / kRows * kLine;
    if (kLooksAhead && line >= p.upcoming.width + kLine - 1) break;
    const float* upcoming = kLooksAhead ? p.upcoming.first + line : nullptr;
    const float* a[kRows];
    Vector sums[kRows][kVectors];
    UNROLLED for (int i = 0; i < kRows; ++i) {
      a[i] = p.a + p.rows[row + i];
      UNROLLED for (int j = 0; j < kVectors; ++j) sums[i][j] = Vector{};
    }
    if (p.out_is_far) {
      UNROLLED for (int i = 0; i < kRows; ++i) {
        const float* out = p.out + left + p.out_rows[row + i];
        UNROLLED for (int j = 0; j <= kVectors * kLanes; j += kLine) __builtin_prefetch(out + j, 1);
      }
    }
    const float* b = p.b + left;
    Index r = 0;
    do {
      Index at = p.run_starts[r];
      PARTLY_UNROLLED for (Index k = 0; k < run; ++k) {
        Vector factors[kVectors];
        UNROLLED for (int j = 0; j < kVectors; ++j) {
          const bool is_part = kRagged && j == kVectors - 1;
          factors[j] = is_part ? load(b + j * kLanes, mask) : load(b + j * kLanes);
        }
        UNROLLED for (int i = 0; i < kRows; ++i) {
          const Vector value = splat(a[i][at]);
          UNROLLED for (int j = 0; j < kVectors; ++j) {
            sums[i][j] = multiply_add(value, factors[j], sums[i][j]);
          }
        }
        if (kLooksAhead) {
          prefetch(upcoming, 1);
          upcoming += upcoming_stride;
        }
        at += step;
        b += b_stride;
      }
    } while (++r < p.run_count);
    // Copies, since the compiler must assume that a vector's store may change `p`.
    float* const base = p.out + left;
    const Offsets out_rows = p.out_rows;
    const bool adds = p.adds;
    UNROLLED for (int i = 0; i < kRows; ++i) {
      float* out = base + out_rows[row + i];
      UNROLLED for (int j = 0; j < kVectors; ++j, out += kLanes) {
        if (kRagged && j == kVectors - 1) {
          store(out, adds ? sums[i][j] + load(out, mask) : sums[i][j], mask);
        } else {
          store(out, adds ? sums[i][j] + load(out) : sums[i][j]);
        }
      }
    }
  }
  return row;
}

// The tallest tile that fits the registers, and then shorter ones for the rows that are left.
template <int kVectors, bool kRagged, int kRows = 8>
void multiply_panel(const Gathered& p, Index left, Index row = 0) {
  if constexpr (kRows * kVectors <= kRegisters * 3 / 4 && (kVectors <= 4 || kRows == 1)) {
    if constexpr (kRows * kVectors == kRegisters * 3 / 4 && !kRagged) {
      if (p.upcoming.first) row = multiply_tiles<kRows, kVectors, false, true>(p, row, left);
    }
    if (row + kRows <= p.m) row = multiply_tiles<kRows, kVectors, kRagged>(p, row, left);
  }
  if constexpr (kRows > 1) {
    if (row < p.m) multiply_panel<kVectors, kRagged, (kRows > 2 ? kRows - 2 : 1)>(p, left, row);
  }
}

template <int kVectors = 8>
void multiply_columns(const Gathered& p, Index left, Index width) {
  if constexpr (kVectors > 1) {
    if (width <= (kVectors - 1) * kLanes) return multiply_columns<kVectors - 1>(p, left, width);
  }
  width % kLanes ? multiply_panel<kVectors, true>(p, left) : multiply_panel<kVectors, false>(p, left);
}

template <bool kWhole>
HELPER void transpose_block(float* out, Index out_stride, const float* in, Index in_stride,
                            Index rows, Index cols, bool adds) {
  const Mask in_mask = first_lanes(cols), out_mask = first_lanes(rows);
  Vector square[kLanes];
  UNROLLED for (Index i = 0; i < kLanes; ++i) {
    square[i] = kWhole ? load(in + i * in_stride) : i < rows ? load(in + i * in_stride, in_mask) : Vector{};
  }
  transpose_square(square);
  UNROLLED for (Index j = 0; j < kLanes; ++j) {
    if (!kWhole && j >= cols) break;
    float* to = out + j * out_stride;
    if (kWhole || rows >= kLanes) {
      store(to, adds ? square[j] + load(to) : square[j]);
    } else {
      store(to, adds ? square[j] + load(to, out_mask) : square[j], out_mask);
    }
  }
}

}  // namespace

void multiply(const Gathered& product) {
  // One or two rows need more columns at a time, so that the sums do not wait for each other.
  const Index panel = product.m == 1 ? 8 * kLanes : product.m == 2 ? 4 * kLanes : kPanel;
  for (Index left = 0, width; left < product.n; left += width) {
    width = product.n - left <= std::max(panel, kLastPanel) ? product.n - left : panel;
    multiply_columns(product, left, width);
  }
}

void transpose(float* out, Index out_stride, const float* in, Index in_stride, Index rows,
               Index cols, bool adds) {
  for (Index top = 0; top < rows; top += kLanes) {
    for (Index left = 0; left < cols; left += kLanes) {
      float* to = out + left * out_stride + top;
      const float* from = in + top * in_stride + left;
      if (top + kLanes <= rows && left + kLanes <= cols) {
        transpose_block<true>(to, out_stride, from, in_stride, kLanes, kLanes, adds);
      } else {
        transpose_block<false>(to, out_stride, from, in_stride, rows - top, cols - left, adds);
      }
    }
  }
}
