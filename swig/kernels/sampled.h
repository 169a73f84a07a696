// Layers that score only a few classes for each sample. An entry is one class of one sample.
#include "activation_math.h"

// A row of the grid is an entry.
ROW_SUM dot_picked_rows(CELL, CONST_FLOATS a, CONST_INTS a_picks, CONST_FLOATS b,
                        CONST_INTS b_picks) {
  return a[a_picks[row] * cols + col] * b[b_picks[row] * cols + col];
}

// The logistic loss at a node of a tree, where the path turns to side 0 or 1.
MAP branch_costs(CELL, FLOATS costs, FLOATS slopes, CONST_FLOATS scores, CONST_FLOATS sides) {
  const float score = bounded(scores[AT], -40.0f, 40.0f), odds = expf(score);
  costs[AT] = log1pf(odds) - sides[AT] * score;
  slopes[AT] = odds / (1.0f + odds) - sides[AT];
}

// The loss of telling labels from noise. `noise` is how often each entry's class is expected there.
MAP contrast_costs(CELL, FLOATS costs, FLOATS slopes, CONST_FLOATS outs, CONST_FLOATS noise,
                   CONST_INTS is_label, CONST_FLOATS weights, CONST_INTS owners) {
  const float out = outs[AT], total = out + noise[AT];
  const float weight = weights ? weights[owners[AT]] : 1.0f;
  costs[AT] = -weight * logf((is_label[AT] ? out : noise[AT]) / total);
  slopes[AT] = weight * (is_label[AT] ? -noise[AT] / out : 1.0f) / total;
}

// One cell a row: the column in which its running sum passes `uniform`, or else the last.
MAP draw_columns(CELL, INTS ids, CONST_FLOATS chances, int width, CONST_FLOATS uniform) {
  float rest = uniform[row];
  int id = 0;
  for (; id < width - 1; ++id) {
    rest -= chances[row * width + id];
    if (rest < 0.0f) break;
  }
  ids[row] = id;
}
