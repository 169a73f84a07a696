// The linear-chain CRF. A team takes a sequence, and its members share the classes.
//
// `moves` holds the start scores, the end scores and the transitions; `odds` is its exponential.
// Forward and backward messages are scaled to sum to 1 at each step, so any length works.
#include "team.h"

HELPER float inner_product(CONST_FLOATS first, CONST_FLOATS second, Index count) {
  float sum = 0.0f;
  for (Index i = 0; i < count; ++i) sum += first[i] * second[i];
  return sum;
}

TEAM crf_forward(TEAM_ROW, FLOATS cost, CONST_FLOATS scores, CONST_FLOATS moves, FLOATS emissions,
                 FLOATS alphas, CONST_FLOATS odds, CONST_INTS labels, CONST_INTS starts,
                 CONST_FLOATS weights, Index classes) {
  const Index begin = starts[row], end = starts[row + 1];
  float total = 0.0f;
  for (Index step = begin; step < end; ++step) {
    CONST_FLOATS score = scores + step * classes;
    FLOATS emission = emissions + step * classes;
    FLOATS alpha = alphas + step * classes;
    float top = -INFINITY, sum = 0.0f;
    SHARE_OUT(i, classes) top = fmaxf(top, score[i]);
    TEAM_MAX(top);
    if (step == begin) {
      SHARE_OUT(i, classes) alpha[i] = odds[i];
    } else {
      multiply_row(alpha, false, alpha - classes, odds + 2 * classes, classes, classes);
    }
    SHARE_OUT(i, classes) {
      emission[i] = expf(score[i] - top);
      alpha[i] *= emission[i];
    }
    SHARE_OUT(i, classes) sum += alpha[i];
    TEAM_SUM(sum);
    SHARE_OUT(i, classes) alpha[i] /= sum;
    if (MEMBER == 0) {
      // Each step adds its own small share, rather than two large sums that nearly cancel.
      const Index origin = step == begin ? 0 : labels[step - 1] + 2;
      total += logf(sum) - (score[labels[step]] - top + moves[origin * classes + labels[step]]);
    }
  }
  MEET;
  if (MEMBER == 0) {
    if (begin < end) {
      total += logf(inner_product(alphas + (end - 1) * classes, odds + classes, classes)) -
               moves[classes + labels[end - 1]];
    }
    cost[row] = total * (weights ? weights[row] : 1.0f);
  }
}

// Gives the slopes of the scores. For the transitions into each step, `emissions` becomes the
// factor that turns the previous alpha and the odds into their probabilities, and `arrivals` marks
// the label. All three carry the sequence's weight.
TEAM crf_backward(TEAM_ROW, FLOATS slopes, FLOATS arrivals, float coefficient, FLOATS emissions,
                  CONST_FLOATS alphas, CONST_FLOATS odds, CONST_INTS labels, CONST_INTS starts,
                  CONST_FLOATS weights, Index classes) {
  const Index begin = starts[row], end = starts[row + 1];
  const float weight = coefficient * (weights ? weights[row] : 1.0f);
  for (Index step = end - 1; step >= begin; --step) {
    CONST_FLOATS alpha = alphas + step * classes;
    FLOATS beta = slopes + step * classes;  // until it is no longer needed
    FLOATS ahead = emissions + step * classes;
    float sum = 0.0f, singles = 0.0f, pairs = 0.0f;
    if (step == end - 1) {
      SHARE_OUT(i, classes) beta[i] = odds[classes + i];
    }
    SHARE_OUT(i, classes) sum += beta[i];
    TEAM_SUM(sum);
    SHARE_OUT(i, classes) {
      beta[i] /= sum;
      ahead[i] *= beta[i];
    }
    SHARE_OUT(i, classes) singles += alpha[i] * beta[i];
    TEAM_SUM(singles);
    if (step > begin) {
      SHARE_OUT(from, classes) {
        beta[from - classes] = inner_product(odds + (from + 2) * classes, ahead, classes);
        pairs += alpha[from - classes] * beta[from - classes];
      }
    }
    TEAM_SUM(pairs);
    const float scale = weight / singles, pair_scale = step > begin ? weight / pairs : 0.0f;
    SHARE_OUT(i, classes) {
      const float labelled = i == labels[step] ? weight : 0.0f;
      ahead[i] *= pair_scale;
      arrivals[step * classes + i] = step > begin ? labelled : 0.0f;
      beta[i] = alpha[i] * beta[i] * scale - labelled;
    }
  }
}

// The class from which `best[from] + moves[from * stride]` is highest; the first wins a tie.
HELPER int best_origin(CONST_FLOATS best, CONST_FLOATS moves, Index stride, Index classes) {
  int origin = 0;
  float top = best[0] + moves[0];
  for (Index from = 1; from < classes; ++from) {
    const float total = best[from] + moves[from * stride];
    origin = total > top ? (int)from : origin;
    top = total > top ? total : top;
  }
  return origin;
}

TEAM crf_decode(TEAM_ROW, INTS path, FLOATS best, INTS origins, CONST_FLOATS scores,
                CONST_FLOATS moves, CONST_INTS starts, Index classes) {
  const Index begin = starts[row], end = starts[row + 1];
  for (Index step = begin; step < end; ++step) {
    FLOATS own = best + step * classes;
    float top = -INFINITY;
    SHARE_OUT(i, classes) {
      float arriving = moves[i];
      if (step > begin) {
        const int origin = best_origin(own - classes, moves + 2 * classes + i, classes, classes);
        origins[step * classes + i] = origin;
        arriving = own[origin - classes] + moves[(origin + 2) * classes + i];
      }
      own[i] = arriving + scores[step * classes + i];
      top = fmaxf(top, own[i]);
    }
    TEAM_MAX(top);
    // Only differences matter, and a long sequence's totals would round them away.
    SHARE_OUT(i, classes) own[i] -= top;
    MEET;
  }
  if (MEMBER == 0 && begin < end) {
    path[end - 1] = best_origin(best + (end - 1) * classes, moves + classes, 1, classes);
    for (Index step = end - 1; step > begin; --step) {
      path[step - 1] = origins[step * classes + path[step]];
    }
  }
}
