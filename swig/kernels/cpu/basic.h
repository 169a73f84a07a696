// Compilers do not lift the test of a row's pick out of the loop over its columns.

BLOCKED gather_rows(ROWS, FLOATS out, CONST_FLOATS in, CONST_INTS picks) {
  for (Index row = first; row < last; ++row) {
    if (picks[row] < 0) {
      std::memset(out + row * cols, 0, cols * sizeof(float));
    } else {
      std::memcpy(out + row * cols, in + picks[row] * cols, cols * sizeof(float));
    }
  }
}

BLOCKED add_gathered_rows(ROWS, FLOATS out, CONST_FLOATS in, CONST_INTS picks, CONST_FLOATS scales) {
  for (Index row = first; row < last; ++row) {
    if (picks[row] < 0) continue;
    const float* source = in + picks[row] * cols;
    const float scale = scales ? scales[row] : 1.0f;
#pragma omp simd
    for (Index col = 0; col < cols; ++col) out[AT] += scale * source[col];
  }
}
