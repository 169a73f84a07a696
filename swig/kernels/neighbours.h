// Small convolutions: over the steps of a sequence, and round the values of a row.

// `room` is how many steps a row's sequence has beyond it, in the `direction`, 1 or -1.
MAP add_shifted_steps(CELL, FLOATS out, CONST_FLOATS in, CONST_FLOATS scales, CONST_INTS room,
                      int shift, Index direction) {
  if (room[row] >= shift) out[AT] += in[AT + direction * shift * cols] * scales[col];
}

COLUMN_SUM sum_shifted_products(CELL, CONST_FLOATS grad, CONST_FLOATS in, CONST_INTS room,
                                int shift) {
  return grad[AT] * (room[row] >= shift ? in[AT + shift * cols] : 0.0f);
}

HELPER Index wrapped(Index place, Index width) { return (place % width + width) % width; }

// Each row has its own `count` taps, centred on the value. `direction` -1 gives the transpose.
MAP add_circular(CELL, FLOATS out, CONST_FLOATS in, CONST_FLOATS taps, int count, int direction) {
  float sum = 0.0f;
  for (int tap = 0; tap < count; ++tap) {
    const Index from = wrapped(col + direction * (tap - count / 2), cols);
    sum += in[row * cols + from] * taps[row * count + tap];
  }
  out[AT] += sum;
}

// A column of the grid is a tap.
MAP add_circular_tap_slopes(CELL, FLOATS tap_grad, CONST_FLOATS grad, CONST_FLOATS in,
                            Index width) {
  float sum = 0.0f;
  Index from = wrapped(col - cols / 2, width);
  for (Index i = 0; i < width; ++i) {
    sum += grad[row * width + i] * in[row * width + from];
    from = from + 1 < width ? from + 1 : 0;
  }
  tap_grad[AT] += sum;
}
