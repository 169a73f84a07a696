// What follows a layer's own work: its activation and its dropout.
#include "activation_math.h"
#include "dropout_math.h"
#include "team.h"

MAP activate(CELL, FLOATS out, CONST_FLOATS in, int kind) { out[AT] = activation(kind, in[AT]); }

MAP apply_slope(CELL, FLOATS grad, CONST_FLOATS known, int kind) {
  grad[AT] *= slope(kind, known[AT]);
}

// The floor keeps a probability above 0, and so its logarithm finite.
HELPER float softmax_exp(float below_max) { return expf(below_max < -64.0f ? -64.0f : below_max); }

MAP exp_below_row_max(CELL, FLOATS values, CONST_FLOATS maxima) {
  values[AT] = softmax_exp(values[AT] - maxima[row]);
}

MAP softmax_backward(CELL, FLOATS grad, CONST_FLOATS out, CONST_FLOATS dots) {
  grad[AT] = out[AT] * (grad[AT] - dots[row]);
}

// In the next two, a row of the grid is a sequence.
TEAM sequence_softmax(TEAM_ROW, FLOATS values, CONST_INTS starts) {
  FLOATS own = values + starts[row];
  const Index length = starts[row + 1] - starts[row];
  float largest = -INFINITY, sum = 0.0f;
  SHARE_OUT(i, length) largest = fmaxf(largest, own[i]);
  TEAM_MAX(largest);
  SHARE_OUT(i, length) {
    own[i] = softmax_exp(own[i] - largest);
    sum += own[i];
  }
  TEAM_SUM(sum);
  SHARE_OUT(i, length) own[i] /= sum;
}

TEAM sequence_softmax_backward(TEAM_ROW, FLOATS grad, CONST_FLOATS out, CONST_INTS starts) {
  const Index begin = starts[row], length = starts[row + 1] - begin;
  float product = 0.0f;
  SHARE_OUT(i, length) product += grad[begin + i] * out[begin + i];
  TEAM_SUM(product);
  SHARE_OUT(i, length) grad[begin + i] = out[begin + i] * (grad[begin + i] - product);
}

MAP drop_out(CELL, FLOATS values, float rate, Bits seed, Bits step, Bits layer, Index first_row) {
  const bool kept = is_kept(rate, seed, step, layer, (Bits)(first_row + row), (Bits)col);
  values[AT] = kept ? values[AT] : 0.0f;
}

// For rows that are not in the batch's order, and so bring their own keys.
MAP drop_out_keyed(CELL, FLOATS values, float rate, Bits seed, Bits step, Bits layer,
                   CONST_INTS keys) {
  values[AT] = is_kept(rate, seed, step, layer, (Bits)keys[row], (Bits)col) ? values[AT] : 0.0f;
}
