// Goes through a segment row by row, where the kernel goes column by column.
BLOCKED max_of_segments(ROWS, FLOATS out, INTS winners, CONST_FLOATS in, CONST_INTS starts) {
  for (Index row = first; row < last; ++row) {
    const int begin = starts[row], end = starts[row + 1];
    for (Index col = 0; col < cols; ++col) {
      out[AT] = begin < end ? in[begin * cols + col] : 0.0f;
      winners[AT] = begin < end ? begin : -1;
    }
    for (int step = begin + 1; step < end; ++step) {
#pragma omp simd
      for (Index col = 0; col < cols; ++col) {
        const float value = in[step * cols + col], largest = out[AT];
        // Masks, since a choice would become a conditional store, which is slow on some CPUs.
        const int beats = -static_cast<int>(value > largest);
        winners[AT] = (step & beats) | (winners[AT] & ~beats);
        out[AT] = float_of((bits_of(value) & beats) | (bits_of(largest) & ~beats));
      }
    }
  }
}
