// The LSTM over a grid, in which each point follows one neighbour along every axis.
//
// A row of the kernels' grid is point `first + row`, and a column is a unit. `neighbours` has the
// point before it along each axis, or -1. A point's gates are, `cols` values each: the candidate,
// the input gate, a forget gate for each axis, and the output gate. `peepholes` are in the same
// order, without the candidate.
#include "activation_math.h"

// `gates` come in as sums, and leave activated.
MAP grid_lstm_step(CELL, Index first, FLOATS out, FLOATS states, FLOATS gates,
                   CONST_FLOATS peepholes, CONST_INTS neighbours, int axes, int kind, int gate_kind,
                   int state_kind) {
  const Index point = first + row;
  FLOATS own = gates + point * (3 + axes) * cols + col;
  float entering = own[cols], state = 0.0f;
  for (int axis = 0; axis < axes; ++axis) {
    const Index neighbour = neighbours[point * axes + axis];
    const float before = neighbour < 0 ? 0.0f : states[neighbour * cols + col];
    const float sum = own[(2 + axis) * cols] + before * peepholes[(1 + axis) * cols + col];
    own[(2 + axis) * cols] = activation(gate_kind, sum);
    state += own[(2 + axis) * cols] * before;
    entering += before * peepholes[col];
  }
  own[0] = activation(kind, own[0]);
  own[cols] = activation(gate_kind, entering);
  state += own[0] * own[cols];
  const float leaving = own[(2 + axes) * cols] + state * peepholes[(1 + axes) * cols + col];
  own[(2 + axes) * cols] = activation(gate_kind, leaving);
  states[point * cols + col] = state;
  out[point * cols + col] = own[(2 + axes) * cols] * activation(state_kind, state);
}

// `followers` has the point after each along each axis, or -1. A point collects from them:
// `carried` is the slope by the sum of their neighbours' outputs, and `passed` by each neighbour's
// state. `slopes` gets the slope by each gate's sum, and `peeped` by each peephole.
MAP grid_lstm_step_backward(CELL, Index first, FLOATS slopes, FLOATS peeped, FLOATS passed,
                            CONST_FLOATS grad, CONST_FLOATS carried, CONST_FLOATS states,
                            CONST_FLOATS gates, CONST_FLOATS peepholes, CONST_INTS neighbours,
                            CONST_INTS followers, int axes, int kind, int gate_kind,
                            int state_kind) {
  const Index point = first + row, leaving = (2 + axes) * cols;
  CONST_FLOATS own = gates + point * (3 + axes) * cols + col;
  FLOATS own_slopes = slopes + point * (3 + axes) * cols + col;
  FLOATS own_peeped = peeped + point * (2 + axes) * cols + col;
  float by_out = grad[point * cols + col], by_state = 0.0f;
  for (int axis = 0; axis < axes; ++axis) {
    const Index follower = followers[point * axes + axis];
    if (follower < 0) continue;
    by_out += carried[follower * cols + col];
    by_state += passed[(follower * axes + axis) * cols + col];
  }
  const float state = states[point * cols + col], shown = activation(state_kind, state);
  own_slopes[leaving] = by_out * shown * slope(gate_kind, own[leaving]);
  own_peeped[leaving - cols] = own_slopes[leaving] * state;
  by_state += by_out * own[leaving] * slope(state_kind, shown);
  by_state += own_slopes[leaving] * peepholes[leaving - cols + col];
  own_slopes[0] = by_state * own[cols] * slope(kind, own[0]);
  own_slopes[cols] = by_state * own[0] * slope(gate_kind, own[cols]);
  own_peeped[0] = 0.0f;
  for (int axis = 0; axis < axes; ++axis) {
    const Index neighbour = neighbours[point * axes + axis], forget = (2 + axis) * cols;
    const float before = neighbour < 0 ? 0.0f : states[neighbour * cols + col];
    own_slopes[forget] = by_state * before * slope(gate_kind, own[forget]);
    own_peeped[forget - cols] = own_slopes[forget] * before;
    own_peeped[0] += own_slopes[cols] * before;
    const float by_gates =
        own_slopes[cols] * peepholes[col] + own_slopes[forget] * peepholes[forget - cols + col];
    passed[(point * axes + axis) * cols + col] = by_state * own[forget] + by_gates;
  }
}
