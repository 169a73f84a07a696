BLOCKED sum_nearby_products(ROWS, FLOATS out, CONST_FLOATS a, CONST_FLOATS b, int channels,
                            int before, int after, float base, float scale) {
  for (Index row = first; row < last; ++row) {
    const Index channel = row % channels;
    const Index last_row = row + std::min<Index>(after, channels - channel - 1);
    std::memset(out + row * cols, 0, cols * sizeof(float));
    for (Index i = row - std::min<Index>(before, channel); i <= last_row; ++i) {
#pragma omp simd
      for (Index col = 0; col < cols; ++col) out[AT] += a[i * cols + col] * b[i * cols + col];
    }
    for (Index col = 0; col < cols; ++col) out[AT] = base + scale * out[AT];
  }
}
