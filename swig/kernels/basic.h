// Copies, sums and products that many layers share.

MAP fill(CELL, FLOATS out, float value) { out[AT] = value; }

MAP scale_and_shift(CELL, FLOATS out, CONST_FLOATS in, float scale, float shift) {
  out[AT] = scale * in[AT] + shift;
}

MAP add_scaled(CELL, FLOATS out, CONST_FLOATS in, float scale) { out[AT] += scale * in[AT]; }

MAP add_product(CELL, FLOATS out, CONST_FLOATS a, CONST_FLOATS b, float scale) {
  out[AT] += scale * a[AT] * b[AT];
}

MAP add_bias(CELL, FLOATS values, CONST_FLOATS bias) { values[AT] += bias[col]; }

// The next two take `col_slice` views.
MAP copy_columns(CELL, FLOATS out, Index out_stride, CONST_FLOATS in, Index in_stride) {
  out[row * out_stride + col] = in[row * in_stride + col];
}

MAP add_columns(CELL, FLOATS out, Index out_stride, CONST_FLOATS in, Index in_stride) {
  out[row * out_stride + col] += in[row * in_stride + col];
}

MAP clip_values(CELL, FLOATS out, CONST_FLOATS in, float low, float high) {
  const float value = in[AT];
  out[AT] = value < low ? low : (value > high ? high : value);
}

COLUMN_SUM sum_columns(CELL, CONST_FLOATS values) { return values[AT]; }

COLUMN_SUM sum_column_products(CELL, CONST_FLOATS a, CONST_FLOATS b) { return a[AT] * b[AT]; }

ROW_SUM sum_rows(CELL, CONST_FLOATS values) { return values[AT]; }

ROW_SUM sum_row_products(CELL, CONST_FLOATS a, CONST_FLOATS b) { return a[AT] * b[AT]; }

ROW_MAX max_of_rows(CELL, CONST_FLOATS values) { return values[AT]; }

SEGMENT_SUM sum_segments(CELL, CONST_FLOATS values) { return values[AT]; }

// Row operations with one number a row.

MAP scale_rows(CELL, FLOATS out, CONST_FLOATS in, CONST_FLOATS scales) {
  out[AT] = in[AT] * scales[row];
}

MAP add_scaled_rows(CELL, FLOATS out, CONST_FLOATS in, CONST_FLOATS scales) {
  out[AT] += in[AT] * scales[row];
}

MAP divide_rows(CELL, FLOATS out, CONST_FLOATS in, CONST_FLOATS divisors) {
  out[AT] = in[AT] / divisors[row];
}

// Rows picked by index. A negative pick gives zeros.

MAP gather_rows(CELL, FLOATS out, CONST_FLOATS in, CONST_INTS picks) {
  const Index pick = picks[row];
  out[AT] = pick < 0 ? 0.0f : in[pick * cols + col];
}

MAP add_gathered_rows(CELL, FLOATS out, CONST_FLOATS in, CONST_INTS picks, CONST_FLOATS scales) {
  const Index pick = picks[row];
  if (pick >= 0) out[AT] += (scales ? scales[row] : 1.0f) * in[pick * cols + col];
}

// With the columns of a sparse matrix as `picks`, this is its product with `in`.
SEGMENT_SUM sum_picked_rows(CELL, CONST_FLOATS in, CONST_INTS picks, CONST_FLOATS scales) {
  return (scales ? scales[row] : 1.0f) * in[picks[row] * cols + col];
}

// Moves `batch` into the first row of `totals`, keeping in the second what that rounds away.
MAP carry_sums(CELL, FLOATS totals, FLOATS batch) {
  const float old = totals[col];
  const float added = batch[col] + totals[cols + col];
  const float sum = old + added;
  const float taken = sum - old;
  totals[col] = sum;
  totals[cols + col] = fabsf(sum) < INFINITY ? (old - (sum - taken)) + (added - taken) : 0.0f;
  batch[col] = 0.0f;
}
