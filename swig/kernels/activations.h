// What follows a layer's own work: its activation and its dropout.
#include "activation_math.h"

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
MAP sequence_softmax(CELL, FLOATS values, CONST_INTS starts) {
  const int begin = starts[row], end = starts[row + 1];
  float largest = -INFINITY, sum = 0.0f;
  for (int i = begin; i < end; ++i) largest = fmaxf(largest, values[i]);
  for (int i = begin; i < end; ++i) {
    values[i] = softmax_exp(values[i] - largest);
    sum += values[i];
  }
  for (int i = begin; i < end; ++i) values[i] /= sum;
}

MAP sequence_softmax_backward(CELL, FLOATS grad, CONST_FLOATS out, CONST_INTS starts) {
  const int begin = starts[row], end = starts[row + 1];
  float product = 0.0f;
  for (int i = begin; i < end; ++i) product += grad[i] * out[i];
  for (int i = begin; i < end; ++i) grad[i] = out[i] * (grad[i] - product);
}

// An invertible mix in which each input bit flips about half of the output bits.
HELPER Bits scramble(Bits x) {
  x = (x ^ (x >> 16)) * 0x85ebca6bu;
  x = (x ^ (x >> 13)) * 0xc2b2ae35u;
  return x ^ (x >> 16);
}

// The mask is a function of its keys, so the backward pass draws it again instead of storing it.
MAP drop_out(CELL, FLOATS values, float rate, Bits seed, Bits step, Bits layer, Index first_row) {
  const Bits of_layer = scramble(scramble(scramble(seed) + step) + layer);
  const Bits of_row = scramble(of_layer + (Bits)(first_row + row));
  const Bits random = scramble(of_row ^ scramble((Bits)col + of_layer));
  const float uniform = (float)(int)(random >> 8) * (1.0f / 16777216.0f);
  values[AT] = uniform >= rate ? values[AT] : 0.0f;
}
