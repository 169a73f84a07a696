// Compilers leave the search for a row's channel inside the loop over its columns, which then does
// not vectorise. So each row is run as a grid of its own, with one channel.

// Calls `visit(start, col, channel, channels)`; `start` is where the row lies.
template <class Visit>
HELPER void visit_channels(ROWS, int channels, const Visit& visit) {
  for (Index row = first; row < last; ++row) {
    if (channels) {
      const Index channel = row % channels;
#pragma omp simd
      for (Index col = 0; col < cols; ++col) visit(row * cols, col, channel, 1);
    } else {
#pragma omp simd
      for (Index col = 0; col < cols; ++col) visit(row * cols, col, 0, 0);
    }
  }
}

#define ROW_CELL (Index start, Index col, Index c, int count) __attribute__((always_inline))

BLOCKED add_channel_bias(ROWS, FLOATS values, CONST_FLOATS bias, int channels) {
  visit_channels(first, last, cols, channels, [=] ROW_CELL {
    compute::add_channel_bias(0, col, cols, values + start, bias + c, count);
  });
}

BLOCKED normalise_channels(ROWS, FLOATS out, CONST_FLOATS in, CONST_FLOATS means,
                           CONST_FLOATS inverse_deviations, CONST_FLOATS scales,
                           CONST_FLOATS shifts, int channels) {
  visit_channels(first, last, cols, channels, [=] ROW_CELL {
    compute::normalise_channels(0, col, cols, out + start, in + start, means + c,
                                inverse_deviations + c, scales + c, shifts + c, count);
  });
}

BLOCKED normalise_channels_backward(ROWS, FLOATS out, CONST_FLOATS grad, CONST_FLOATS in,
                                    CONST_FLOATS means, CONST_FLOATS inverse_deviations,
                                    CONST_FLOATS scales, CONST_FLOATS grad_sums,
                                    CONST_FLOATS covariances, float share, int channels,
                                    float keep) {
  const auto visit_rows = [=](float known_keep) __attribute__((always_inline)) {
    visit_channels(first, last, cols, channels, [=] ROW_CELL {
      compute::normalise_channels_backward(0, col, cols, out + start, grad + start, in + start,
                                           means + c, inverse_deviations + c, scales + c,
                                           grad_sums + c, covariances + c, share, count, known_keep);
    });
  };
  keep != 0.0f ? visit_rows(1.0f) : visit_rows(0.0f);
}
