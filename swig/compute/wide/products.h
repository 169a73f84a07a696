// The one matrix product that all the routines are built on, and transposing.
#pragma once

// Columns that a product keeps in registers. Packed matrices lie in panels of this width.
constexpr Index kPanel = kRegisters == 32 ? 4 * kLanes : 2 * kLanes;
// A last panel of one vector would keep too few sums going, so it joins the one before if it fits.
constexpr Index kLastPanel = std::max(kPanel, 3 * kLanes);

// Positions in memory: from a table if there is one, or else evenly spaced.
struct Offsets {
  Index stride;
  const Index* table = nullptr;

  Index operator[](Index i) const { return table ? table[i] : i * stride; }
};

// What the caller will read after a product: `width` values in each of as many rows as that product
// is deep. The product asks for one cache line in each step, which hides the wait behind its own work.
struct Upcoming {
  const float* first = nullptr;
  Index stride = 0, width = 0;
};

// `out[out_rows[i] + j]` becomes, or with `adds` is increased by, the sum over k of
// `a[rows[i] + depth(k)] * b[k * b_stride + j]`.
//
// k goes through `run_count` runs of length `run`, and depth(k) starts at `run_starts[r]` and moves by
// `step` within run r. So a row of `a` can be the window of a convolution, read where it lies.
struct Gathered {
  Index m, n;
  const float* a;
  Offsets rows;
  Index run, step = 1, run_count = 1;
  Offsets run_starts{0};
  const float* b = nullptr;
  Index b_stride = 0;
  float* out = nullptr;
  Offsets out_rows{0};
  bool adds = false;
  bool out_is_far = false;  // from the cache, so that a tile asks for its part before it starts
  Upcoming upcoming{};
};

void multiply(const Gathered& product);

// A matrix whose panels lie one after the other, each row by row. Its width is whole vectors.
struct Panels {
  Index depth, width;

  Index size() const { return depth * width; }
  // Of the panel that holds a column.
  Index left_at(Index col) const {
    return std::min(col / kPanel, ceil_div(std::max<Index>(width - kLastPanel, 0), kPanel)) * kPanel;
  }
  Index width_at(Index col) const {
    const Index rest = width - left_at(col);
    return rest <= kLastPanel ? rest : kPanel;
  }
  Index at(Index row, Index col) const {
    return left_at(col) * (depth - 1) + row * width_at(col) + col;
  }
};

// With `b` as the columns of a packed matrix from `col` on.
HELPER void multiply_packed(Gathered product, const float* packed, Panels panels, Index col) {
  for (const Index end = col + product.n; col < end; col += product.n, product.out += product.n) {
    product.b = packed + panels.at(0, col);
    product.b_stride = panels.width_at(col);
    product.n = std::min(panels.left_at(col) + product.b_stride, end) - col;
    multiply(product);
  }
}

// `out[j * out_stride + i]` becomes, or is increased by, `in[i * in_stride + j]`.
void transpose(float* out, Index out_stride, const float* in, Index in_stride, Index rows,
               Index cols, bool adds = false);
