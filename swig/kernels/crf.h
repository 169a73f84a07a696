// The linear-chain CRF, one cell a sequence.
//
// `moves` holds the start scores, the end scores and the transitions; `odds` is its exponential.
// Forward and backward messages are scaled to sum to 1 at each step, so any length works.

HELPER float scale_to_one(FLOATS values, Index count) {
  float sum = 0.0f;
  for (Index i = 0; i < count; ++i) sum += values[i];
  for (Index i = 0; i < count; ++i) values[i] /= sum;
  return sum;
}

HELPER float inner_product(CONST_FLOATS first, CONST_FLOATS second, Index count) {
  float sum = 0.0f;
  for (Index i = 0; i < count; ++i) sum += first[i] * second[i];
  return sum;
}

MAP crf_forward(CELL, FLOATS cost, CONST_FLOATS scores, CONST_FLOATS moves, FLOATS emissions,
                FLOATS alphas, CONST_FLOATS odds, CONST_INTS labels, CONST_INTS starts,
                CONST_FLOATS weights, Index classes) {
  const Index begin = starts[row], end = starts[row + 1];
  float total = 0.0f;
  for (Index step = begin; step < end; ++step) {
    CONST_FLOATS score = scores + step * classes;
    FLOATS emission = emissions + step * classes;
    FLOATS alpha = alphas + step * classes;
    float top = score[0];
    for (Index i = 0; i < classes; ++i) top = fmaxf(top, score[i]);
    for (Index i = 0; i < classes; ++i) {
      emission[i] = expf(score[i] - top);
      alpha[i] = step == begin ? odds[i] : 0.0f;
    }
    for (Index from = 0; step > begin && from < classes; ++from) {
      const float before = alpha[from - classes];
      for (Index i = 0; i < classes; ++i) alpha[i] += before * odds[(from + 2) * classes + i];
    }
    for (Index i = 0; i < classes; ++i) alpha[i] *= emission[i];
    // Each step adds its own small share, rather than two large sums that nearly cancel.
    const Index origin = step == begin ? 0 : labels[step - 1] + 2;
    const float labelled = score[labels[step]] - top + moves[origin * classes + labels[step]];
    total += logf(scale_to_one(alpha, classes)) - labelled;
  }
  if (begin < end) {
    total += logf(inner_product(alphas + (end - 1) * classes, odds + classes, classes)) -
             moves[classes + labels[end - 1]];
  }
  cost[row] = total * (weights ? weights[row] : 1.0f);
}

// Gives the slopes of the scores. For the transitions into each step, `emissions` becomes the
// factor that turns the previous alpha and the odds into their probabilities, and `arrivals` marks
// the label. All three carry the sequence's weight.
MAP crf_backward(CELL, FLOATS slopes, FLOATS arrivals, float coefficient, FLOATS emissions,
                 CONST_FLOATS alphas, CONST_FLOATS odds, CONST_INTS labels, CONST_INTS starts,
                 CONST_FLOATS weights, Index classes) {
  const Index begin = starts[row], end = starts[row + 1];
  const float weight = coefficient * (weights ? weights[row] : 1.0f);
  for (Index step = end - 1; step >= begin; --step) {
    CONST_FLOATS alpha = alphas + step * classes;
    FLOATS beta = slopes + step * classes;  // until it is no longer needed
    FLOATS ahead = emissions + step * classes;
    if (step == end - 1) {
      for (Index i = 0; i < classes; ++i) beta[i] = odds[classes + i];
    }
    scale_to_one(beta, classes);
    for (Index i = 0; i < classes; ++i) ahead[i] *= beta[i];
    float pair_scale = 0.0f;
    if (step > begin) {
      for (Index from = 0; from < classes; ++from) {
        beta[from - classes] = inner_product(odds + (from + 2) * classes, ahead, classes);
      }
      pair_scale = weight / inner_product(alpha - classes, beta - classes, classes);
    }
    const float scale = weight / inner_product(alpha, beta, classes);
    for (Index i = 0; i < classes; ++i) {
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

MAP crf_decode(CELL, INTS path, FLOATS best, INTS origins, CONST_FLOATS scores, CONST_FLOATS moves,
               CONST_INTS starts, Index classes) {
  const Index begin = starts[row], end = starts[row + 1];
  if (begin == end) return;
  for (Index step = begin; step < end; ++step) {
    FLOATS own = best + step * classes;
    float top = -INFINITY;
    for (Index i = 0; i < classes; ++i) {
      float arriving = moves[i];
      if (step > begin) {
        const int origin = best_origin(own - classes, moves + 2 * classes + i, classes, classes);
        origins[step * classes + i] = origin;
        arriving = own[origin - classes] + moves[(origin + 2) * classes + i];
      }
      own[i] = arriving + scores[step * classes + i];
      top = fmaxf(top, own[i]);
    }
    // Only differences matter, and a long sequence's totals would round them away.
    for (Index i = 0; i < classes; ++i) own[i] -= top;
  }
  path[end - 1] = best_origin(best + (end - 1) * classes, moves + classes, 1, classes);
  for (Index step = end - 1; step > begin; --step) {
    path[step - 1] = origins[step * classes + path[step]];
  }
}
