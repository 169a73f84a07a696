// A loop vectorises only if its activations are constants, so the usual ones get loops of their own.

// Runs a kernel whose last parameters are its activations; `usual` gives the constants to try.
template <auto kernel, int... usual, class... Args>
HELPER void with_activations(Index first, Index last, Index cols,
                             std::array<int, sizeof...(usual)> kinds, Args... args) {
  const Tile tile{first, last, 0, cols, cols};
  if (kinds == std::array{usual...}) return Map<kernel>::run(tile, args..., usual...);
  std::apply([&](auto... kind) { Map<kernel>::run(tile, args..., kind...); }, kinds);
}

BLOCKED recurrent_step(ROWS, Index start, FLOATS hidden, FLOATS out, CONST_FLOATS in,
                       CONST_FLOATS bias, CONST_INTS places, int kind) {
  with_activations<compute::recurrent_step, TANH>(first, last, cols, {kind}, start, hidden, out, in,
                                                  bias, places);
}

BLOCKED lstm_step(ROWS, Index start, Index before, FLOATS gates, FLOATS cells, FLOATS hidden,
                  FLOATS out, CONST_FLOATS in, CONST_FLOATS cell_table, CONST_FLOATS bias,
                  CONST_INTS places, int kind, int gate_kind, int state_kind) {
  for (Index row = first; row < last; ++row) {
    if (row + 1 < last) {  // the batch's rows lie far apart
      prefetch(in + places[start + row + 1] * cols * 4, 4 * cols);
      prefetch(out + places[start + row + 1] * cols, cols);
    }
    // In one loop, the processor would mostly wait for one activation's result to start the next.
    with_activations<lstm_cell, TANH, SIGMOID>(row, row + 1, cols, {kind, gate_kind}, start, before,
                                               gates, cells, in, cell_table, bias, places);
    with_activations<lstm_output, SIGMOID, TANH>(row, row + 1, cols, {gate_kind, state_kind}, start,
                                                 gates, hidden, out, cells, in, bias, places);
  }
}

BLOCKED lstm_step_backward(ROWS, Index start, Index before, FLOATS gates, FLOATS in_grad, int keep,
                           FLOATS carried_cells, FLOATS bias_parts, CONST_FLOATS carried,
                           CONST_FLOATS out_grad, CONST_FLOATS cells, CONST_FLOATS cell_table,
                           CONST_FLOATS bias, CONST_INTS places, int kind, int gate_kind,
                           int state_kind) {
  for (Index row = first; row < last; ++row) {
    if (row + 1 < last) {
      prefetch(gates + (start + row + 1) * cols * 4, 4 * cols);
      prefetch(in_grad + places[start + row + 1] * cols * 4, 4 * cols);
      prefetch(out_grad + places[start + row + 1] * cols, cols);
      prefetch(cell_table + (before + row + 1) * cols, cols);
    }
    if (!keep && kind == TANH && gate_kind == SIGMOID && state_kind == TANH) {
      // A constant `keep` too, so that this loop does not wait for the old gradient.
      Map<compute::lstm_step_backward>::run({row, row + 1, 0, cols, cols}, start, before, gates,
                                            in_grad, 0, carried_cells, bias_parts, carried, out_grad,
                                            cells, cell_table, bias, places, TANH, SIGMOID, TANH);
      continue;
    }
    with_activations<compute::lstm_step_backward, TANH, SIGMOID, TANH>(
        row, row + 1, cols, {kind, gate_kind, state_kind}, start, before, gates, in_grad, keep,
        carried_cells, bias_parts, carried, out_grad, cells, cell_table, bias, places);
  }
}

BLOCKED gru_gates(ROWS, Index start, Index before, FLOATS gates, FLOATS after_reset,
                  CONST_FLOATS table, CONST_FLOATS in, CONST_FLOATS bias, CONST_INTS places,
                  int gate_kind) {
  with_activations<compute::gru_gates, SIGMOID>(first, last, cols, {gate_kind}, start, before,
                                                gates, after_reset, table, in, bias, places);
}

BLOCKED gru_output(ROWS, Index start, Index before, FLOATS candidates, FLOATS hidden, FLOATS out,
                   CONST_FLOATS gates, CONST_FLOATS table, CONST_FLOATS in, CONST_FLOATS bias,
                   CONST_INTS places, int kind) {
  with_activations<compute::gru_output, TANH>(first, last, cols, {kind}, start, before, candidates,
                                              hidden, out, gates, table, in, bias, places);
}

BLOCKED gru_output_backward(ROWS, Index start, Index before, FLOATS gates, FLOATS in_grad, int keep,
                            FLOATS carried, FLOATS candidates, CONST_FLOATS out_grad,
                            CONST_FLOATS table, CONST_INTS places, int kind, int gate_kind) {
  with_activations<compute::gru_output_backward, TANH, SIGMOID>(
      first, last, cols, {kind, gate_kind}, start, before, gates, in_grad, keep, carried,
      candidates, out_grad, table, places);
}

BLOCKED gru_reset_backward(ROWS, Index start, Index before, FLOATS gates, FLOATS in_grad, int keep,
                           FLOATS carried, CONST_FLOATS after_reset_grad, CONST_FLOATS table,
                           CONST_INTS places, int gate_kind) {
  with_activations<compute::gru_reset_backward, SIGMOID>(first, last, cols, {gate_kind}, start,
                                                         before, gates, in_grad, keep, carried,
                                                         after_reset_grad, table, places);
}
