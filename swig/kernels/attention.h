// Attention scores each step of a sequence, its key, against the query of that sequence.

// In the next two, a row of the grid is a step. `owners` gives its query, and `picks` its key.
ROW_SUM dot_scores(CELL, CONST_FLOATS queries, CONST_INTS owners, CONST_FLOATS keys,
                   CONST_INTS picks) {
  return queries[owners[row] * cols + col] * keys[picks[row] * cols + col];
}

ROW_SUM additive_scores(CELL, CONST_FLOATS queries, CONST_INTS owners, CONST_FLOATS keys,
                        CONST_INTS picks, CONST_FLOATS weights) {
  return weights[col] * tanhf(queries[owners[row] * cols + col] + keys[picks[row] * cols + col]);
}

// A row of the grid is a sequence. Finding the tanh again costs less than storing it would.
// `key_grad` is added to. `weight_parts` gets each sequence's share of the weights' gradient.
MAP additive_scores_backward(CELL, FLOATS query_grad, FLOATS key_grad, FLOATS weight_parts,
                             CONST_FLOATS grad, CONST_INTS starts, CONST_FLOATS queries,
                             CONST_FLOATS keys, CONST_FLOATS weights) {
  float to_query = 0.0f, to_weight = 0.0f;
  for (Index step = starts[row]; step < starts[row + 1]; ++step) {
    const float hidden = tanhf(queries[AT] + keys[step * cols + col]);
    const float slope = grad[step] * weights[col] * (1.0f - hidden * hidden);
    key_grad[step * cols + col] += slope;
    to_query += slope;
    to_weight += grad[step] * hidden;
  }
  query_grad[AT] = to_query;
  weight_parts[AT] = to_weight;
}
