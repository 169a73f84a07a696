// out = in * divisor ^ -power, where divisor = 1 + scale * (the squares of nearby channels).
// A row of the grid is one channel of one image.

// `out` = `base` + `scale` * (the sum of a * b, from `before` channels back to `after` ahead).
MAP sum_nearby_products(CELL, FLOATS out, CONST_FLOATS a, CONST_FLOATS b, int channels, int before,
                        int after, float base, float scale) {
  const Index channel = row % channels;
  const Index first_row = row - (before < channel ? before : channel);
  const Index last_row = row + (after < channels - channel ? after : channels - channel - 1);
  float sum = 0.0f;
  for (Index i = first_row; i <= last_row; ++i) sum += a[i * cols + col] * b[i * cols + col];
  out[AT] = base + scale * sum;
}

MAP divide_by_power(CELL, FLOATS out, CONST_FLOATS in, CONST_FLOATS divisors, float power) {
  out[AT] = in[AT] * expf(-power * logf(divisors[AT]));
}

// `grad` has been divided by divisor ^ (power + 1).
MAP cross_map_norm_backward(CELL, FLOATS in_grad, CONST_FLOATS grad, CONST_FLOATS in,
                            CONST_FLOATS divisors, CONST_FLOATS nearby) {
  in_grad[AT] += grad[AT] * divisors[AT] + in[AT] * nearby[AT];
}
