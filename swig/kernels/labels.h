// Between ids, sparse rows and dense values.

MAP one_hot(CELL, FLOATS out, CONST_INTS ids) { out[AT] = ids[row] == col ? 1.0f : 0.0f; }

MAP ids_to_floats(CELL, FLOATS out, CONST_INTS ids) { out[AT] = (float)ids[AT]; }

// One cell a row; `out` starts as zeros. Repeated columns add up if they have values.
MAP spread_sparse_rows(CELL, FLOATS out, Index width, CONST_INTS starts, CONST_INTS columns,
                       CONST_FLOATS values) {
  for (int entry = starts[row]; entry < starts[row + 1]; ++entry) {
    const Index at = row * width + columns[entry];
    out[at] = values ? out[at] + values[entry] : 1.0f;
  }
}

// One cell a row: the `count` columns with the highest scores, best first; the first wins a tie.
MAP top_columns(CELL, INTS ids, FLOATS top_scores, CONST_FLOATS scores, Index width, Index count) {
  CONST_FLOATS own = scores + row * width;
  Index previous = -1;
  for (Index rank = 0; rank < count; ++rank) {
    Index best = -1;
    for (Index i = 0; i < width; ++i) {
      const bool unused = rank == 0 || own[i] < own[previous] ||
                          (own[i] == own[previous] && i > previous);
      if (unused && (best < 0 || own[i] > own[best])) best = i;
    }
    previous = best < 0 ? 0 : best;  // none is found only among NaNs
    ids[row * count + rank] = (int)previous;
    if (top_scores) top_scores[row * count + rank] = own[previous];
  }
}
