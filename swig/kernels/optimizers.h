// Optimizer steps. Each `*_step` clips, decays, steps and clears the gradient in one sweep.
//
// `touched` lists the rows that the grid stands for; a dense parameter is the one long row 0.
// `limit` is the clipping threshold, infinite for none.

// Comparisons, not fmin and fmax, so that a NaN stays a NaN and is noticed.
HELPER float take_gradient(FLOATS grad, Index at, float limit, int clear) {
  float g = grad[at];
  grad[at] = clear ? 0.0f : g;
  g = g > limit ? limit : g;
  return g < -limit ? -limit : g;
}

HELPER void descend(FLOATS value, FLOATS velocity, Index at, float g, float rate, float momentum,
                    float decay) {
  float change = momentum * velocity[at] - rate * (g + decay * value[at]);
  velocity[at] = change;
  value[at] += change;
}

MAP momentum_step(CELL, CONST_INTS touched, FLOATS value, FLOATS grad, FLOATS velocity,
                  float limit, int clear, float rate, float momentum, float decay) {
  Index at = touched[row] * cols + col;
  descend(value, velocity, at, take_gradient(grad, at, limit, clear), rate, momentum, decay);
}

// Momentum that lets a row skip batches. `drift` is its velocity, scaled so that it need not fade;
// `coasts[row]` of it is how far the row has moved since its last step.
MAP sparse_momentum_step(CELL, CONST_INTS touched, FLOATS value, FLOATS grad, FLOATS drift,
                         CONST_FLOATS keeps, CONST_FLOATS coasts, float limit, int clear,
                         float rate, float scale) {
  Index at = touched[row] * cols + col;
  float change = rate * take_gradient(grad, at, limit, clear);
  value[at] = keeps[row] * value[at] + coasts[row] * drift[at] - change;
  drift[at] -= scale * change;
}

MAP adagrad_step(CELL, CONST_INTS touched, FLOATS value, FLOATS grad, FLOATS velocity,
                 CONST_FLOATS old_squares, FLOATS squares, FLOATS cell_rates, float limit,
                 int clear, float rate, float momentum, float decay, float epsilon) {
  Index at = touched[row] * cols + col;
  float g = take_gradient(grad, at, limit, clear);
  float total = squares[at] + g * g;
  float cell_rate = 1.0f / sqrtf(old_squares[at] + total + epsilon);
  squares[at] = total;
  cell_rates[at] = cell_rate;
  descend(value, velocity, at, g, rate * cell_rate, momentum, decay);
}

// `fading` has two numbers a row: what it keeps of its means, and the weight of the new square.
MAP decayed_adagrad_step(CELL, CONST_INTS touched, FLOATS value, FLOATS grad, FLOATS velocity,
                         FLOATS squares, FLOATS cell_rates, float limit, int clear, float rate,
                         float momentum, float decay, float epsilon, CONST_FLOATS fading) {
  Index at = touched[row] * cols + col;
  float g = take_gradient(grad, at, limit, clear);
  float square = fading[2 * row] * squares[at] + fading[2 * row + 1] * g * g;
  float cell_rate = 1.0f / sqrtf(square + epsilon);
  squares[at] = square;
  cell_rates[at] = cell_rate;
  descend(value, velocity, at, g, rate * cell_rate, momentum, decay);
}

MAP rmsprop_step(CELL, CONST_INTS touched, FLOATS value, FLOATS grad, FLOATS velocity,
                 FLOATS means, FLOATS squares, FLOATS cell_rates, float limit, int clear,
                 float rate, float momentum, float decay, float epsilon, CONST_FLOATS fading,
                 float rho) {
  Index at = touched[row] * cols + col;
  float g = take_gradient(grad, at, limit, clear);
  float keep = fading[2 * row];
  float square = keep * squares[at] + fading[2 * row + 1] * g * g;
  float mean = keep * means[at] + (1.0f - rho) * g;
  // Rounding can take the variance of a steady gradient below zero.
  float cell_rate = 1.0f / sqrtf(fabsf(square - mean * mean) + epsilon);
  squares[at] = square;
  means[at] = mean;
  cell_rates[at] = cell_rate;
  descend(value, velocity, at, g, rate * cell_rate, momentum, decay);
}

MAP adadelta_step(CELL, FLOATS value, FLOATS grad, FLOATS velocity, FLOATS squares,
                  FLOATS step_squares, FLOATS cell_rates, float limit, int clear, float rate,
                  float momentum, float decay, float epsilon, float rho) {
  float g = take_gradient(grad, AT, limit, clear);
  float square = rho * squares[AT] + (1.0f - rho) * g * g;
  float cell_rate = sqrtf((step_squares[AT] + epsilon) / (square + epsilon));
  float move = g * cell_rate;
  squares[AT] = square;
  step_squares[AT] = rho * step_squares[AT] + (1.0f - rho) * move * move;
  cell_rates[AT] = cell_rate;
  descend(value, velocity, AT, g, rate * cell_rate, momentum, decay);
}

// For Adam and Adamax, `rate` includes the bias correction.
MAP adam_step(CELL, FLOATS value, FLOATS grad, FLOATS means, FLOATS squares, float limit,
              int clear, float rate, float beta1, float beta2, float epsilon) {
  float g = take_gradient(grad, AT, limit, clear);
  float mean = beta1 * means[AT] + (1.0f - beta1) * g;
  float square = beta2 * squares[AT] + (1.0f - beta2) * g * g;
  means[AT] = mean;
  squares[AT] = square;
  value[AT] -= rate * mean / (sqrtf(square) + epsilon);
}

MAP adamax_step(CELL, FLOATS value, FLOATS grad, FLOATS means, FLOATS peaks, float limit,
                int clear, float rate, float beta1, float beta2) {
  float g = take_gradient(grad, AT, limit, clear);
  float mean = beta1 * means[AT] + (1.0f - beta1) * g;
  float faded = beta2 * peaks[AT];
  float peak = faded > fabsf(g) ? faded : fabsf(g);
  means[AT] = mean;
  peaks[AT] = peak;
  // A cell that has had no gradient stays where it is, where 0 / 0 would spoil it.
  value[AT] -= rate * mean / (peak == 0.0f ? 1.0f : peak);
}

// L1 and then L2, for `batches[row]` batches at once.
MAP regularize_values(CELL, CONST_INTS touched, FLOATS value, CONST_FLOATS cell_rates, float l1,
                      float l2, CONST_FLOATS batches) {
  Index at = touched[row] * cols + col;
  float strength = batches[row] * (cell_rates ? cell_rates[at] : 1.0f);
  float pull = l1 * strength;
  float x = value[at];
  float magnitude = fabsf(x) - pull;
  magnitude = magnitude < 0.0f ? 0.0f : magnitude;
  value[at] = (x > 0.0f ? magnitude : -magnitude) / (1.0f + l2 * strength);
}

MAP add_to_average(CELL, CONST_INTS touched, FLOATS sum, CONST_FLOATS value, CONST_FLOATS batches) {
  Index at = touched[row] * cols + col;
  sum[at] += batches[row] * value[at];
}

MAP average_values(CELL, FLOATS value, CONST_FLOATS a, CONST_FLOATS b, CONST_FLOATS c,
                   float scale) {
  value[AT] = scale * a[AT] + scale * b[AT] + scale * c[AT];
}

// Moves a running sum into a second one, before it grows too large to take small terms.
MAP move_sum(CELL, FLOATS total, FLOATS recent) {
  total[AT] += recent[AT];
  recent[AT] = 0.0f;
}

MAP prune_cells(CELL, CONST_INTS touched, FLOATS values, CONST_FLOATS mask) {
  Index at = touched[row] * cols + col;
  values[at] *= mask[at];
}

MAP pack_touched_rows(CELL, CONST_INTS touched, FLOATS packed, CONST_FLOATS grad) {
  packed[AT] = grad[touched[row] * cols + col];
}

MAP unpack_touched_rows(CELL, CONST_INTS touched, CONST_FLOATS packed, FLOATS grad) {
  grad[touched[row] * cols + col] = packed[AT];
}
