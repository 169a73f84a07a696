// The best rows of each sequence, and LambdaRank.
#include "best_first.h"

// One cell a segment: the places within it of its `count` highest scores, and then -1. With
// `names`, which has one for each score, it gives those instead. `best` gets the scores, and may be
// null.
MAP best_of_segments(CELL, INTS places, FLOATS best, int count, CONST_FLOATS scores,
                     CONST_INTS starts, CONST_INTS names, float least) {
  const int first = starts[row];
  INTS own = places + row * count;
  const int found = list_best(own, count, scores + first, 1, starts[row + 1] - first, least);
  for (int rank = 0; rank < count; ++rank) {
    if (best) best[row * count + rank] = rank < found ? scores[first + own[rank]] : 0.0f;
    if (rank >= found) own[rank] = -1;
    else if (names) own[rank] = names[first + own[rank]];
  }
}

HELPER float rank_discount(int rank) { return 1.0f / logf((float)rank + 2.0f); }

HELPER float discounted_gain(CONST_FLOATS gains, CONST_INTS order, int count) {
  float sum = 0.0f;
  for (int rank = 0; rank < count; ++rank) sum += gains[order[rank]] * rank_discount(rank);
  return sum;
}

// One cell a sequence. All its rows of `ndcg` get the NDCG of its `top` highest scores. For the
// slopes, each row also gets its gain as a share of the ideal DCG, and its discount in the ideal
// order, which is 0 past the first `sorted` places. `order` is scratch.
MAP find_ndcg(CELL, FLOATS ndcg, FLOATS gains, FLOATS discounts, INTS order, CONST_FLOATS scores,
              CONST_FLOATS grades, CONST_INTS starts, int top, int sorted) {
  const int first = starts[row], last = starts[row + 1];
  for (int i = first; i < last; ++i) {
    gains[i] = grades[i] == 0.0f ? 0.0f : powf(2.0f, grades[i]) - 1.0f;
    discounts[i] = 0.0f;
  }
  INTS own = order + first;
  const int shown = list_best(own, top, scores + first, 1, last - first, -INFINITY);
  const float reached = discounted_gain(gains + first, own, shown);
  const int ranked = list_best(own, sorted, grades + first, 1, last - first, -INFINITY);
  const float ideal = discounted_gain(gains + first, own, shown);
  for (int rank = 0; rank < ranked; ++rank) discounts[first + own[rank]] = rank_discount(rank);
  const float share = ideal <= 0.0f ? 0.0f : 1.0f / ideal;
  for (int i = first; i < last; ++i) {
    gains[i] *= share;
    ndcg[i] = reached * share;
  }
}

// One cell a row. Each pair pulls apart by as much as swapping the two would change the NDCG.
MAP add_lambdas(CELL, FLOATS grad, CONST_FLOATS scores, CONST_FLOATS gains, CONST_FLOATS discounts,
                CONST_INTS starts, CONST_INTS owners) {
  float sum = 0.0f;
  for (int other = starts[owners[row]]; other < starts[owners[row] + 1]; ++other) {
    const float lead = gains[row] - gains[other], margin = scores[row] - scores[other];
    const float change = lead * fabsf(discounts[row] - discounts[other]);
    sum -= change / (1.0f + expf(lead > 0.0f ? margin : -margin));
  }
  grad[row] += sum;
}
