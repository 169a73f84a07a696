// With the loop over a sequence's steps outside, the one over its columns vectorises.

BLOCKED additive_scores_backward(ROWS, FLOATS query_grad, FLOATS key_grad, FLOATS weight_parts,
                                 CONST_FLOATS grad, CONST_INTS starts, CONST_FLOATS queries,
                                 CONST_FLOATS keys, CONST_FLOATS weights) {
  for (Index row = first; row < last; ++row) {
    std::memset(query_grad + row * cols, 0, cols * sizeof(float));
    std::memset(weight_parts + row * cols, 0, cols * sizeof(float));
    for (Index step = starts[row]; step < starts[row + 1]; ++step) {
      const float score_grad = grad[step];
#pragma omp simd
      for (Index col = 0; col < cols; ++col) {
        const float hidden = tanhf(queries[AT] + keys[step * cols + col]);
        const float slope = score_grad * weights[col] * (1.0f - hidden * hidden);
        key_grad[step * cols + col] += slope;
        query_grad[AT] += slope;
        weight_parts[AT] += score_grad * hidden;
      }
    }
  }
}
