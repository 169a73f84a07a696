// Between ids, sparse rows and dense values.
#include "team.h"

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

// Of two columns, either of which may be -1 for none, the one with the higher score.
HELPER int better_column(CONST_FLOATS scores, int first, int second) {
  if (first < 0 || second < 0) return first < 0 ? second : first;
  const bool ties_earlier = scores[second] == scores[first] && second < first;
  return scores[second] > scores[first] || ties_earlier ? second : first;
}
#define BETTER_COLUMN(first, second) better_column(own, first, second)

// For each row, the `count` columns with the highest scores, best first; the first wins a tie.
TEAM top_columns(TEAM_ROW, INTS ids, FLOATS top_scores, CONST_FLOATS scores, Index width,
                 Index count) {
  CONST_FLOATS own = scores + row * width;
  int previous = 0;
  for (Index rank = 0; rank < count; ++rank) {
    const float ceiling = own[previous];
    int best = -1;
    float top = 0.0f;
    SHARE_OUT(i, width) {
      // A NaN is picked only from the first column, however the columns are shared out.
      const bool unused = rank == 0 ? i == 0 || !isnan(own[i])
                                    : own[i] < ceiling || (own[i] == ceiling && i > previous);
      if (unused && (best < 0 || own[i] > top)) {
        best = (int)i;
        top = own[i];
      }
    }
    TEAM_REDUCE(int, best, BETTER_COLUMN);
    previous = best < 0 ? 0 : best;  // none is found only among NaNs
    if (MEMBER == 0) {
      ids[row * count + rank] = previous;
      if (top_scores) top_scores[row * count + rank] = own[previous];
    }
  }
}
