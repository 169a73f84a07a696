// Connectionist temporal classification, in logarithms.
//
// A sequence's states are its labels with blanks around each. The table `states` has a row for each
// sequence, with the class of each state and -1 elsewhere. It has MARGIN unused columns on both
// sides, so that a state's neighbours can be read without a check. A lattice has the same columns,
// and a row for each step.
#include "team.h"
#include "windows.h"

#define MARGIN 2
// Finite, so that the difference of two is no NaN.
#define IMPOSSIBLE (-1e30f)
#define SMALLEST_CHANCE 1.17549435e-38f

// `log_sums` turns each row of scores into log probabilities. If it is null, they are
// probabilities.
MAP ctc_emissions(CELL, FLOATS emissions, CONST_FLOATS scores, Index classes, CONST_FLOATS log_sums,
                  CONST_INTS states, CONST_INTS owners) {
  const int id = states[owners[row] * cols + col];
  const float score = scores[row * classes + (id < 0 ? 0 : id)];
  const float chance = score < SMALLEST_CHANCE ? SMALLEST_CHANCE : score;
  emissions[AT] = id < 0 ? IMPOSSIBLE : (log_sums ? score - log_sums[row] : logf(chance));
}

HELPER float log_of_sum(float a, float b, float c) {
  const float larger = a > b ? a : b, top = larger > c ? larger : c;  // fmaxf would not vectorise
  return top + logf(expf(a - top) + expf(b - top) + expf(c - top));
}

// A team takes a sequence, from its start (`direction` 1) or its end (-1). `ends` is the column of
// its last state, or -1 if it has no alignment. `origins` stands in for the step before the first.
// `skips` is 0 for a state that may follow the one two before it, and IMPOSSIBLE otherwise.
TEAM ctc_walk(TEAM_ROW, FLOATS lattice, CONST_FLOATS emissions, Index width, CONST_FLOATS origins,
              CONST_FLOATS skips, CONST_INTS starts, CONST_INTS ends, int direction) {
  const int first = starts[row], steps = starts[row + 1] - first, states = ends[row] + 1 - MARGIN;
  CONST_FLOATS skip = skips + row * width + MARGIN + 1 - direction;
  CONST_FLOATS before = origins + row * width + MARGIN;
  for (int taken = 0; taken < steps; ++taken) {
    const Index now = (first + (direction > 0 ? taken : steps - 1 - taken)) * width + MARGIN;
#if MEMBERS == 1
#pragma omp simd
#endif
    SHARE_OUT(i, states) {
      const float skipping = before[i - 2 * direction] + skip[i];
      const float arriving = log_of_sum(before[i], before[i - direction], skipping);
      lattice[now + i] = emissions[now + i] + arriving;
    }
    before = lattice + now;
    MEET;
  }
}

// One cell a sequence.
MAP ctc_costs(CELL, FLOATS costs, CONST_FLOATS lattice, Index width, CONST_INTS starts,
              CONST_INTS ends) {
  costs[row] = 0.0f;
  if (ends[row] < 0) return;
  CONST_FLOATS end = lattice + (starts[row + 1] - 1) * width + ends[row];
  costs[row] = -log_of_sum(end[0], end[-1], IMPOSSIBLE);
}

// One cell a step. `shares` is how likely the step is to be in each state. The slope is by the
// `probabilities`, or by their logarithms if those are null.
MAP add_ctc_slopes(CELL, FLOATS grad, CONST_FLOATS probabilities, Index classes,
                   CONST_FLOATS shares, Index width, CONST_INTS states, CONST_INTS owners,
                   CONST_FLOATS scales) {
  if (scales[row] == 0.0f) return;
  CONST_INTS ids = states + owners[row] * width;
  for (Index state = MARGIN; ids[state] >= 0; ++state) {
    const Index at = row * classes + ids[state];
    const float chance = probabilities ? fmaxf(probabilities[at], SMALLEST_CHANCE) : 1.0f;
    grad[at] -= scales[row] * shares[row * width + state] / chance;
  }
}

// One cell a sequence. Its `path` loses repeats and blanks, and is compared with its labels. The
// six results are the edit distance, the deletions, insertions and substitutions, each as a share
// of the longer of the two; whether there was any edit; and 1. As in the legacy, only a difference
// in length counts as deletions or insertions. `scratch` has one number for each label and each
// sequence.
MAP count_edits(CELL, FLOATS results, INTS scratch, CONST_INTS path, CONST_INTS starts, int blank,
                CONST_INTS labels, CONST_INTS label_starts) {
  const int first = label_starts[row], count = label_starts[row + 1] - first;
  INTS distances = scratch + first + row;  // from the guesses so far to the first `i` labels
  for (int i = 0; i <= count; ++i) distances[i] = i;
  int guesses = 0;
  for (int at = starts[row]; at < starts[row + 1]; ++at) {
    if (path[at] == blank || (at > starts[row] && path[at] == path[at - 1])) continue;
    int diagonal = guesses;
    distances[0] = ++guesses;
    for (int i = 1; i <= count; ++i) {
      const int replaced = diagonal + (labels[first + i - 1] != path[at]);
      diagonal = distances[i];
      distances[i] = lesser(replaced, lesser(diagonal, distances[i - 1]) + 1);
    }
  }
  const int deletions = greater(count - guesses, 0), insertions = greater(guesses - count, 0);
  const float longer = (float)greater(greater(count, guesses), 1);
  FLOATS own = results + 6 * row;
  own[0] = (float)distances[count] / longer;
  own[1] = (float)deletions / longer;
  own[2] = (float)insertions / longer;
  own[3] = (float)(distances[count] - deletions - insertions) / longer;
  own[4] = distances[count] ? 1.0f : 0.0f;
  own[5] = 1.0f;
}
