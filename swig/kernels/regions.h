// Operations on parts of an image, and across the channels of a pixel.

// A row of the grid is a matrix of `in`, with `height` rows. Its transpose is added to `out`.
MAP add_each_transposed(CELL, FLOATS out, Index out_stride, CONST_FLOATS in, Index in_stride,
                        int height) {
  const int width = (int)cols / height;
  const int from = (int)col % height * width + (int)col / height;
  out[row * out_stride + col] += in[row * in_stride + from];
}

HELPER bool is_within(CONST_FLOATS bounds, int place) {
  return ((float)(place + 1) >= bounds[0]) & ((float)(place + 1) <= bounds[1]);
}

// A row of the grid is a line of pixels. Each image has six `bounds`, which count from 1.
MAP add_with_scaled_region(CELL, FLOATS out, CONST_FLOATS in, CONST_FLOATS bounds, int channels,
                           int height, float scale) {
  CONST_FLOATS own = bounds + row / height / channels * 6;
  const bool inside = is_within(own, (int)(row / height % channels)) &
                      is_within(own + 2, (int)(row % height)) & is_within(own + 4, (int)col);
  out[AT] += inside ? scale * in[AT] : in[AT];
}

// A row of the grid is one channel of one region, and a column is one of its bins. `bins` has the
// top, bottom, left and right edge of each. `winners` gets the pixel of each maximum, or -1.
MAP pool_regions(CELL, FLOATS out, INTS winners, CONST_FLOATS in, CONST_INTS images,
                 CONST_INTS bins, int channels, int height, int width) {
  CONST_INTS edges = bins + (row / channels * cols + col) * 4;
  CONST_FLOATS plane =
      in + ((Index)images[row / channels] * channels + row % channels) * height * width;
  int winner = -1;
  for (int y = edges[0]; y < edges[1]; ++y) {
    for (int x = edges[2]; x < edges[3]; ++x) {
      if (winner < 0 || plane[y * width + x] > plane[winner]) winner = y * width + x;
    }
  }
  out[AT] = winner < 0 ? 0.0f : plane[winner];
  winners[AT] = winner;
}

// The grid is images x channels. Regions may overlap, so one cell adds all of an image's in turn.
// As in the legacy, the top left pixel of an image gets no gradient.
MAP pool_regions_backward(CELL, FLOATS in_grad, Index pixels, CONST_FLOATS grad, CONST_INTS winners,
                          Index bins, CONST_INTS regions, CONST_INTS starts) {
  for (int i = starts[row]; i < starts[row + 1]; ++i) {
    const Index first = (regions[i] * cols + col) * bins;
    for (Index bin = first; bin < first + bins; ++bin) {
      if (winners[bin] > 0) in_grad[AT * pixels + winners[bin]] += grad[bin];
    }
  }
}

// The grid is images x pixels.
MAP dot_over_channels(CELL, FLOATS dots, CONST_FLOATS a, CONST_FLOATS b, Index channels) {
  float sum = 0.0f;
  for (Index plane = row * channels; plane < (row + 1) * channels; ++plane) {
    sum += a[plane * cols + col] * b[plane * cols + col];
  }
  dots[AT] = sum;
}

HELPER float pixel_length(float square) { return sqrtf(square + 1e-6f); }

// In the next two, a row of the grid is one channel of one image.
MAP scale_unit_pixels(CELL, FLOATS out, FLOATS units, CONST_FLOATS in, CONST_FLOATS squares,
                      CONST_FLOATS scales, Index channels) {
  units[AT] = in[AT] / pixel_length(squares[row / channels * cols + col]);
  out[AT] = units[AT] * scales[row % channels];
}

MAP scale_unit_pixels_backward(CELL, FLOATS in_grad, CONST_FLOATS grad, CONST_FLOATS units,
                               CONST_FLOATS dots, CONST_FLOATS squares, CONST_FLOATS scales,
                               Index channels) {
  const Index pixel = row / channels * cols + col;
  const float across = grad[AT] - units[AT] * dots[pixel];
  in_grad[AT] += scales[row % channels] * across / pixel_length(squares[pixel]);
}
