// The small dense layers and projections.

// `step` is 1 for a scale for each column, and 0 for one scale for all.
MAP add_scaled_columns(CELL, FLOATS out, CONST_FLOATS in, CONST_FLOATS scales, Index step) {
  out[AT] += in[AT] * scales[col * step];
}

MAP add_transposed(CELL, FLOATS out, CONST_FLOATS in, Index in_cols) {
  out[AT] += in[col * in_cols + row];
}

MAP add_chosen_rows(CELL, FLOATS out, CONST_FLOATS in, CONST_INTS choices, int wanted) {
  out[AT] += choices[row] == wanted ? in[AT] : 0.0f;
}

MAP clip_backward(CELL, FLOATS target, CONST_FLOATS grad, CONST_FLOATS in, float low, float high) {
  target[AT] += (in[AT] >= low) & (in[AT] <= high) ? grad[AT] : 0.0f;
}

MAP add_leaky(CELL, FLOATS out, CONST_FLOATS in, CONST_FLOATS signs, CONST_FLOATS leaks,
              Index shared) {
  out[AT] += in[AT] * (signs[AT] > 0.0f ? 1.0f : leaks[col / shared]);
}

ROW_SUM sum_leaked(CELL, CONST_FLOATS grad, CONST_FLOATS in) {
  return in[AT] > 0.0f ? 0.0f : grad[AT] * in[AT];
}

MAP raise_rows(CELL, FLOATS out, CONST_FLOATS bases, CONST_FLOATS exponents) {
  out[AT] = powf(bases[AT], exponents[row]);
}

ROW_SUM sum_exponent_slopes(CELL, CONST_FLOATS grad, CONST_FLOATS out, CONST_FLOATS bases) {
  return out[AT] == 0.0f ? 0.0f : grad[AT] * out[AT] * logf(bases[AT]);
}

MAP add_base_slopes(CELL, FLOATS target, CONST_FLOATS grad, CONST_FLOATS bases,
                    CONST_FLOATS exponents) {
  target[AT] += grad[AT] * exponents[row] * powf(bases[AT], exponents[row] - 1.0f);
}

MAP take_roots(CELL, FLOATS values) { values[AT] = sqrtf(values[AT]); }

// `norm_slopes` is the slope of the norm by each value; null means 1.
MAP normalise_backward(CELL, FLOATS target, CONST_FLOATS grad, CONST_FLOATS norm_slopes,
                       CONST_FLOATS dots, CONST_FLOATS norms) {
  target[AT] += (grad[AT] - dots[row] * (norm_slopes ? norm_slopes[AT] : 1.0f)) / norms[row];
}

MAP distance_slopes(CELL, FLOATS differences, CONST_FLOATS grad, CONST_FLOATS distances) {
  differences[AT] *= distances[row] == 0.0f ? 0.0f : grad[row] / distances[row];
}

// In the next three, a sample has a matrix of `height` rows, a vector, and `height` weights, which
// are 1 if they are null. A row of the grid is a row of a matrix, or in the last one a vector.

ROW_SUM dot_with_vectors(CELL, CONST_FLOATS matrices, CONST_FLOATS vectors, Index height) {
  return matrices[AT] * vectors[row / height * cols + col];
}

MAP add_outer_products(CELL, FLOATS matrices, CONST_FLOATS weights, CONST_FLOATS vectors,
                       Index height) {
  matrices[AT] += (weights ? weights[row] : 1.0f) * vectors[row / height * cols + col];
}

MAP add_combinations(CELL, FLOATS vectors, CONST_FLOATS weights, CONST_FLOATS matrices,
                     Index height) {
  float sum = 0.0f;
  for (Index i = row * height; i < (row + 1) * height; ++i) {
    sum += (weights ? weights[i] : 1.0f) * matrices[i * cols + col];
  }
  vectors[AT] += sum;
}

// In the next two, a row of the grid is a sample, and a column is a row of its matrix.

HELPER float over_lengths(float scale, float first_square, float second_square) {
  const float lengths = sqrtf(first_square) * sqrtf(second_square);
  return lengths == 0.0f ? 0.0f : scale / lengths;
}

MAP divide_by_lengths(CELL, FLOATS dots, CONST_FLOATS row_squares, CONST_FLOATS vector_squares,
                      float scale) {
  dots[AT] *= over_lengths(scale, row_squares[AT], vector_squares[row]);
}

// The gradient of each side is `across` times the other side, plus its `along` times itself.
MAP cosine_slopes(CELL, FLOATS across, FLOATS along_rows, FLOATS along_vector, CONST_FLOATS grad,
                  CONST_FLOATS cosines, CONST_FLOATS row_squares, CONST_FLOATS vector_squares,
                  float scale) {
  const float pull = -grad[AT] * cosines[AT];
  across[AT] = grad[AT] * over_lengths(scale, row_squares[AT], vector_squares[row]);
  along_rows[AT] = pull == 0.0f ? 0.0f : pull / row_squares[AT];
  along_vector[AT] = pull == 0.0f ? 0.0f : pull / vector_squares[row];
}
