// One time step of a recurrent layer, for all running sequences; `nn/schedule.py` has the layout.
//
// A row of the grid is a sequence, and a column is a unit. The step's packed rows begin at `start`,
// and the states before it at row `before` of their table. `places` gives a packed row's place in
// the batch, by which the layer's input and output, and their gradients, are ordered. `carried` is
// the gradient that the next step passed back. With `keep`, the input's gradient is added to.
#include "activation_math.h"

#define PACKED ((start + row) * cols + col)
#define PREVIOUS ((before + row) * cols + col)
#define PLACED (places[start + row] * cols + col)
// The same, for the first of `count` blocks of columns.
#define PACKED_OF(count) ((start + row) * count * cols + col)
#define PLACED_OF(count) (places[start + row] * cols * count + col)

HELPER void put_grad(FLOATS grad, int keep, float value) {
  const float old = *grad;
  *grad = (keep ? old : 0.0f) + value;
}

// `hidden` holds the product of the previous state with the weights.
MAP recurrent_step(CELL, Index start, FLOATS hidden, FLOATS out, CONST_FLOATS in, CONST_FLOATS bias,
                   CONST_INTS places, int kind) {
  const float state = activation(kind, hidden[PACKED] + in[PLACED] + bias[col]);
  hidden[PACKED] = state;
  out[PLACED] = state;
}

MAP recurrent_step_backward(CELL, Index start, FLOATS slopes, FLOATS in_grad, int keep,
                            CONST_FLOATS carried, CONST_FLOATS out_grad, CONST_FLOATS hidden,
                            CONST_INTS places, int kind) {
  const float grad = (out_grad[PLACED] + carried[AT]) * slope(kind, hidden[PACKED]);
  slopes[PACKED] = grad;
  put_grad(in_grad + PLACED, keep, grad);
}

// The two halves of `lstm_step`: up to the new cell, and from there to the output.
HELPER void lstm_cell(CELL, Index start, Index before, FLOATS gates, FLOATS cells, CONST_FLOATS in,
                      CONST_FLOATS cell_table, CONST_FLOATS bias, CONST_INTS places, int kind,
                      int gate_kind) {
  FLOATS gate = gates + PACKED_OF(4);
  CONST_FLOATS x = in + PLACED_OF(4);
  CONST_FLOATS b = bias + col;
  const float old_cell = cell_table[PREVIOUS];
  const float candidate = activation(kind, gate[0] + x[0] + b[0]);
  const float input =
      activation(gate_kind, gate[cols] + x[cols] + b[cols] + old_cell * b[4 * cols]);
  const float forget =
      activation(gate_kind, gate[2 * cols] + x[2 * cols] + b[2 * cols] + old_cell * b[5 * cols]);
  gate[0] = candidate;
  gate[cols] = input;
  gate[2 * cols] = forget;
  cells[PACKED] = candidate * input + old_cell * forget;
}

HELPER void lstm_output(CELL, Index start, FLOATS gates, FLOATS hidden, FLOATS out,
                        CONST_FLOATS cells, CONST_FLOATS in, CONST_FLOATS bias, CONST_INTS places,
                        int gate_kind, int state_kind) {
  FLOATS gate = gates + PACKED_OF(4) + 3 * cols;
  CONST_FLOATS b = bias + col;
  const float cell = cells[PACKED], x = in[PLACED_OF(4) + 3 * cols];
  const float output = activation(gate_kind, *gate + x + b[3 * cols] + cell * b[6 * cols]);
  const float state = output * activation(state_kind, cell);
  *gate = output;
  hidden[PACKED] = state;
  out[PLACED] = state;
}

// `gates` holds the product of the previous output with the weights.
MAP lstm_step(CELL, Index start, Index before, FLOATS gates, FLOATS cells, FLOATS hidden, FLOATS out,
              CONST_FLOATS in, CONST_FLOATS cell_table, CONST_FLOATS bias, CONST_INTS places,
              int kind, int gate_kind, int state_kind) {
  lstm_cell(row, col, cols, start, before, gates, cells, in, cell_table, bias, places, kind,
            gate_kind);
  lstm_output(row, col, cols, start, gates, hidden, out, cells, in, bias, places, gate_kind,
              state_kind);
}

HELPER void put_gate_grad(Index at, float value, FLOATS gate, FLOATS bias_part, FLOATS in_grad,
                          int keep) {
  gate[at] = value;
  bias_part[at] += value;
  put_grad(in_grad + at, keep, value);
}

// `bias_parts` sums the bias's gradient for each sequence, while the values are at hand.
MAP lstm_step_backward(CELL, Index start, Index before, FLOATS gates, FLOATS in_grad, int keep,
                       FLOATS carried_cells, FLOATS bias_parts, CONST_FLOATS carried,
                       CONST_FLOATS out_grad, CONST_FLOATS cells, CONST_FLOATS cell_table,
                       CONST_FLOATS bias, CONST_INTS places, int kind, int gate_kind,
                       int state_kind) {
  FLOATS gate = gates + PACKED_OF(4);
  FLOATS x_grad = in_grad + PLACED_OF(4);
  FLOATS part = bias_parts + row * 7 * cols + col;
  CONST_FLOATS peephole = bias + 4 * cols + col;
  const float candidate = gate[0], input = gate[cols];
  const float forget = gate[2 * cols], output = gate[3 * cols];
  const float cell = cells[PACKED], old_cell = cell_table[PREVIOUS];
  const float squashed = activation(state_kind, cell);

  const float state_grad = out_grad[PLACED] + carried[AT];
  const float output_grad = state_grad * squashed * slope(gate_kind, output);
  const float cell_grad = carried_cells[AT] + state_grad * output * slope(state_kind, squashed) +
                          output_grad * peephole[2 * cols];
  const float input_grad = cell_grad * candidate * slope(gate_kind, input);
  const float forget_grad = cell_grad * old_cell * slope(gate_kind, forget);
  carried_cells[AT] = cell_grad * forget + input_grad * peephole[0] + forget_grad * peephole[cols];

  put_gate_grad(0, cell_grad * input * slope(kind, candidate), gate, part, x_grad, keep);
  put_gate_grad(cols, input_grad, gate, part, x_grad, keep);
  put_gate_grad(2 * cols, forget_grad, gate, part, x_grad, keep);
  put_gate_grad(3 * cols, output_grad, gate, part, x_grad, keep);
  part[4 * cols] += input_grad * old_cell;
  part[5 * cols] += forget_grad * old_cell;
  part[6 * cols] += output_grad * cell;
}

// `gates` holds the product of the previous output with the gates' weights.
MAP gru_gates(CELL, Index start, Index before, FLOATS gates, FLOATS after_reset, CONST_FLOATS table,
              CONST_FLOATS in, CONST_FLOATS bias, CONST_INTS places, int gate_kind) {
  FLOATS gate = gates + PACKED_OF(2);
  CONST_FLOATS x = in + PLACED_OF(3);
  const float reset = activation(gate_kind, gate[cols] + x[cols] + bias[cols + col]);
  gate[0] = activation(gate_kind, gate[0] + x[0] + bias[col]);
  gate[cols] = reset;
  after_reset[PACKED] = reset * table[PREVIOUS];
}

// `candidates` holds the product of `after_reset` with the candidate's weights.
MAP gru_output(CELL, Index start, Index before, FLOATS candidates, FLOATS hidden, FLOATS out,
               CONST_FLOATS gates, CONST_FLOATS table, CONST_FLOATS in, CONST_FLOATS bias,
               CONST_INTS places, int kind) {
  const float sum = candidates[PACKED] + in[PLACED_OF(3) + 2 * cols] + bias[2 * cols + col];
  const float candidate = activation(kind, sum), previous = table[PREVIOUS];
  const float state = previous + gates[PACKED_OF(2)] * (candidate - previous);
  candidates[PACKED] = candidate;
  hidden[PACKED] = state;
  out[PLACED] = state;
}

MAP gru_output_backward(CELL, Index start, Index before, FLOATS gates, FLOATS in_grad, int keep,
                        FLOATS carried, FLOATS candidates, CONST_FLOATS out_grad,
                        CONST_FLOATS table, CONST_INTS places, int kind, int gate_kind) {
  const float update = gates[PACKED_OF(2)], candidate = candidates[PACKED];
  const float state_grad = out_grad[PLACED] + carried[AT];
  const float update_grad = state_grad * (candidate - table[PREVIOUS]) * slope(gate_kind, update);
  const float candidate_grad = state_grad * update * slope(kind, candidate);
  carried[AT] = state_grad * (1.0f - update);
  gates[PACKED_OF(2)] = update_grad;
  candidates[PACKED] = candidate_grad;
  put_grad(in_grad + PLACED_OF(3), keep, update_grad);
  put_grad(in_grad + PLACED_OF(3) + 2 * cols, keep, candidate_grad);
}

MAP gru_reset_backward(CELL, Index start, Index before, FLOATS gates, FLOATS in_grad, int keep,
                       FLOATS carried, CONST_FLOATS after_reset_grad, CONST_FLOATS table,
                       CONST_INTS places, int gate_kind) {
  const float reset = gates[PACKED_OF(2) + cols], grad = after_reset_grad[AT];
  const float reset_grad = grad * table[PREVIOUS] * slope(gate_kind, reset);
  carried[AT] += grad * reset;
  gates[PACKED_OF(2) + cols] = reset_grad;
  put_grad(in_grad + PLACED_OF(3) + cols, keep, reset_grad);
}
