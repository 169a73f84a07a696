// Window by window, which saves most of the divisions that find a cell's place.

BLOCKED pool_volumes(ROWS, FLOATS out, INTS winners, CONST_FLOATS in, CONST_INTS axes,
                     CONST_FLOATS shares) {
  const Axis z = axis_of(axes), y = axis_of(axes + 6), x = axis_of(axes + 12);
  for (Index row = first; row < last; ++row) {
    CONST_FLOATS volume = in + row * z.side * y.side * x.side;
    Index col = 0;
    for (int k = 0; k < z.positions; ++k) {
      for (int j = 0; j < y.positions; ++j) {
        const Span zs = pixels_of_window(z, k), ys = pixels_of_window(y, j);
        for (int i = 0; i < x.positions; ++i, ++col) {
          pool_window(out + AT, winners + AT, volume, y.side, x.side, zs, ys,
                      pixels_of_window(x, i), shares ? shares[col] : 0.0f);
        }
      }
    }
  }
}

HELPER void add_to_window(FLOATS volume, int height, int width, Span zs, Span ys, Span xs,
                          float value) {
  for (int k = zs.first; k < zs.end; ++k) {
    for (int j = ys.first; j < ys.end; ++j) {
      for (int i = xs.first; i < xs.end; ++i) volume[(k * height + j) * width + i] += value;
    }
  }
}

BLOCKED pool_volumes_backward(ROWS, FLOATS in_grad, CONST_FLOATS grad, CONST_INTS winners,
                              CONST_INTS axes, CONST_FLOATS shares) {
  const Axis z = axis_of(axes), y = axis_of(axes + 6), x = axis_of(axes + 12);
  const Index windows = z.positions * y.positions * x.positions;
  for (Index row = first; row < last; ++row) {
    FLOATS volume = in_grad + row * cols;
    for (int window = 0; window < windows; ++window) {
      const Index at = row * windows + window;
      if (shares) {
        const int line = window / x.positions;
        add_to_window(volume, y.side, x.side, pixels_of_window(z, line / y.positions),
                      pixels_of_window(y, line % y.positions),
                      pixels_of_window(x, window % x.positions), shares[window] * grad[at]);
      } else if (winners[at] >= 0) {
        volume[winners[at]] += grad[at];
      }
    }
  }
}
