// The compiler does not lift the loads of a row's query and key out of the loop over its columns.
template <bool additive>
HELPER void score_rows(ROWS, FLOATS out, CONST_FLOATS queries, CONST_INTS owners, CONST_FLOATS keys,
                       CONST_INTS picks, CONST_FLOATS weights) {
  for (Index row = first; row < last; ++row) {
    const float* query = queries + owners[row] * cols;
    const float* key = keys + picks[row] * cols;
    float sum = 0.0f;
#pragma omp simd reduction(+ : sum)
    for (Index col = 0; col < cols; ++col) {
      sum += additive ? weights[col] * tanhf(query[col] + key[col]) : query[col] * key[col];
    }
    out[row] = sum;
  }
}

BLOCKED dot_scores(ROWS, FLOATS out, CONST_FLOATS queries, CONST_INTS owners, CONST_FLOATS keys,
                   CONST_INTS picks) {
  score_rows<false>(first, last, cols, out, queries, owners, keys, picks, nullptr);
}

BLOCKED additive_scores(ROWS, FLOATS out, CONST_FLOATS queries, CONST_INTS owners,
                        CONST_FLOATS keys, CONST_INTS picks, CONST_FLOATS weights) {
  score_rows<true>(first, last, cols, out, queries, owners, keys, picks, weights);
}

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
