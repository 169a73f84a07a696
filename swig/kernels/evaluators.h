// The counting behind the evaluators. `weights` holds one number a row, or is null.

// Two columns: the weighted scores, and the weights.
COLUMN_SUM sum_scores_and_weights(CELL, CONST_FLOATS scores, CONST_FLOATS weights) {
  return (weights ? weights[row] : 1.0f) * (col == 0 ? scores[row] : 1.0f);
}

// How many classes come before the labelled one. A NaN beats it, and the first wins a tie.
ROW_SUM rank_of_label(CELL, CONST_FLOATS scores, CONST_INTS labels) {
  const int label = labels[row], own = (int)col;
  const float score = scores[AT], of_label = scores[row * cols + label];
  const bool behind = (score < of_label) | ((score == of_label) & (own > label)) | (own == label);
  return behind ? 0.0f : 1.0f;
}

MAP mark_at_least(CELL, FLOATS values, float least) {
  values[AT] = values[AT] >= least ? 1.0f : 0.0f;
}

ROW_SUM wrong_labels(CELL, CONST_FLOATS scores, CONST_FLOATS labels, float threshold) {
  return (scores[AT] > threshold) == (labels[AT] > threshold) ? 0.0f : 1.0f;
}

ROW_SUM share_of_wrong_labels(CELL, CONST_FLOATS scores, CONST_FLOATS labels, float threshold) {
  return (scores[AT] >= threshold) == (labels[AT] > 0.5f) ? 0.0f : 1.0f / (float)cols;
}

// Each record is a score, its weight if it is positive, and its weight if it is negative.
MAP record_scores(CELL, FLOATS records, CONST_FLOATS scores, Index stride, CONST_FLOATS labels,
                  CONST_FLOATS weights) {
  const float weight = weights ? weights[row] : 1.0f;
  const bool negative = fabsf(labels[row]) < 1.0f;
  records[3 * row] = scores[row * stride];
  records[3 * row + 1] = negative ? 0.0f : weight;
  records[3 * row + 2] = negative ? weight : 0.0f;
}

// The columns of the next two are the hits of every class, then its false alarms, then its misses.
HELPER float outcome(Index which, bool guessed, bool labelled, CONST_FLOATS weights, Index row) {
  const bool counts = guessed == (which != 2) && labelled == (which != 1);
  return counts ? (weights ? weights[row] : 1.0f) : 0.0f;
}

COLUMN_SUM count_class_outcomes(CELL, CONST_INTS guesses, CONST_INTS labels, CONST_FLOATS weights) {
  const Index classes = cols / 3, own = col % classes;
  return outcome(col / classes, guesses[row] == own, labels[row] == own, weights, row);
}

COLUMN_SUM count_label_outcomes(CELL, CONST_FLOATS scores, CONST_FLOATS labels,
                                CONST_FLOATS weights, float threshold) {
  const Index classes = cols / 3, at = row * classes + col % classes;
  return outcome(col / classes, scores[at] >= threshold, labels[at] > 0.5f, weights, row);
}

// The grid is 1 x 1. Without `keep`, the value replaces what the cell held.
MAP add_to_cell(CELL, FLOATS cells, int position, CONST_FLOATS value, int keep) {
  cells[position] = (keep ? cells[position] : 0.0f) + value[0];
}
