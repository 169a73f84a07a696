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
