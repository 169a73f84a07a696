// Costs and their slopes. `weights` holds one number a row, or is null.
#include "activation_math.h"

HELPER float weight_of(CONST_FLOATS weights, Index index) {
  return weights ? weights[index] : 1.0f;
}

// In the next two, a column of the grid is a sample.
MAP cross_entropy(CELL, FLOATS cost, CONST_FLOATS out, Index classes, CONST_INTS labels) {
  cost[col] = -logf(out[col * classes + labels[col]]);
}

MAP cross_entropy_slope(CELL, FLOATS grad, CONST_FLOATS out, Index classes, CONST_INTS labels,
                        CONST_FLOATS weights) {
  const Index at = col * classes + labels[col];
  grad[at] -= weight_of(weights, col) / out[at];
}

MAP add_self_norm(CELL, FLOATS cost, CONST_FLOATS sums, float alpha) {
  const float log_sum = logf(sums[row]);
  cost[row] += log_sum + alpha * log_sum * log_sum;
}

MAP self_norm_slope(CELL, FLOATS grad, CONST_FLOATS sums, CONST_FLOATS weights, float alpha) {
  grad[AT] += weight_of(weights, row) * (1.0f + 2.0f * alpha * logf(sums[row])) / sums[row];
}

// The `loss` of each `ElementwiseCost` in `nn/layers/costs.py`.
enum Loss { SQUARE_ERROR, HUBER, SOFT_CROSS_ENTROPY, BINARY_CROSS_ENTROPY, HUBER_TWO_CLASSES };

ROW_SUM sum_losses(CELL, CONST_FLOATS out, CONST_FLOATS labels, int loss, float delta) {
  const float x = out[AT], label = labels[AT];
  const float distance = fabsf(x - label), margin = x * (2.0f * label - 1.0f);
  switch (loss) {
    case SQUARE_ERROR:
      return distance * distance;
    case HUBER:
      return distance <= delta ? 0.5f * distance * distance : delta * (distance - 0.5f * delta);
    case SOFT_CROSS_ENTROPY:
      return -label * logf(x) - (1.0f - label) * logf(1.0f - x);
    case BINARY_CROSS_ENTROPY:
      return -logf(label > 0.5f ? x : 1.0f - x);
    default:
      if (margin < -1.0f) return -4.0f * margin;
      return margin >= 1.0f ? 0.0f : (1.0f - margin) * (1.0f - margin);
  }
}

HELPER float loss_slope(int loss, float x, float label, float delta) {
  const float side = 2.0f * label - 1.0f;
  switch (loss) {
    case SQUARE_ERROR: return 2.0f * (x - label);
    case HUBER: return bounded(x - label, -delta, delta);
    case SOFT_CROSS_ENTROPY: return (x - label) / (x * (1.0f - x));
    case BINARY_CROSS_ENTROPY: return label > 0.5f ? -1.0f / x : 1.0f / (1.0f - x);
    default: return -2.0f * side * bounded(1.0f - x * side, 0.0f, 2.0f);
  }
}

MAP add_loss_slopes(CELL, FLOATS grad, CONST_FLOATS out, CONST_FLOATS labels, CONST_FLOATS weights,
                    int loss, float delta) {
  grad[AT] += weight_of(weights, row) * loss_slope(loss, out[AT], labels[AT], delta);
}

MAP rank_cost(CELL, FLOATS cost, FLOATS slopes, CONST_FLOATS left, CONST_FLOATS right,
              CONST_FLOATS labels, CONST_FLOATS weights) {
  const float margin = bounded(left[AT] - right[AT], -40.0f, 40.0f);
  const float odds = expf(margin), weight = weight_of(weights, AT);
  cost[AT] = weight * (log1pf(odds) - labels[AT] * margin);
  slopes[AT] = weight * (odds / (1.0f + odds) - labels[AT]);
}
