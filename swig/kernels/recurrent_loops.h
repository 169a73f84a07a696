// The whole time loop of a recurrent layer in one launch, for a GPU. A team steps one sequence.
//
// It runs the cells of `recurrent.h`, and makes the products between them. Sequences are sorted by
// `lengths`, and the packed rows of step t begin at `edges[t]`. The backward kernels take their
// weights transposed, so that neighbouring members read neighbouring values.
#include "recurrent.h"
#include "team.h"

// The states start with one row of zeros for each sequence, and `edges[1]` is their number.
HELPER Index states_before(CONST_INTS edges, int step) {
  return step ? (Index)edges[1] + edges[step - 1] : 0;
}

MAP transpose_weights(CELL, FLOATS out, CONST_FLOATS in, Index in_cols) {
  out[AT] = in[col * in_cols + row];
}

TEAM recurrent_loop(TEAM_ROW, CONST_INTS lengths, CONST_INTS edges, Index size, CONST_FLOATS matrix,
                    CONST_FLOATS table, FLOATS hidden, FLOATS out, CONST_FLOATS in,
                    CONST_FLOATS bias, CONST_INTS places, int kind) {
  for (int step = 0; step < lengths[row]; ++step) {
    const Index start = edges[step], before = states_before(edges, step);
    multiply_row(hidden + (start + row) * size, false, table + (before + row) * size, matrix, size,
                 size);
    SHARE_OUT(unit, size) recurrent_step(row, unit, size, start, hidden, out, in, bias, places, kind);
    MEET;
  }
}

TEAM recurrent_loop_backward(TEAM_ROW, CONST_INTS lengths, CONST_INTS edges, Index size,
                             CONST_FLOATS transposed, FLOATS slopes, FLOATS in_grad, int keep,
                             FLOATS carried, CONST_FLOATS out_grad, CONST_FLOATS hidden,
                             CONST_INTS places, int kind) {
  for (int step = lengths[row] - 1; step >= 0; --step) {
    const Index start = edges[step];
    SHARE_OUT(unit, size) {
      recurrent_step_backward(row, unit, size, start, slopes, in_grad, keep, carried, out_grad,
                              hidden, places, kind);
    }
    MEET;
    multiply_row(carried + row * size, false, slopes + (start + row) * size, transposed, size, size);
  }
}

TEAM lstm_loop(TEAM_ROW, CONST_INTS lengths, CONST_INTS edges, Index size, CONST_FLOATS matrix,
               CONST_FLOATS table, FLOATS gates, FLOATS cells, FLOATS hidden, FLOATS out,
               CONST_FLOATS in, CONST_FLOATS cell_table, CONST_FLOATS bias, CONST_INTS places,
               int kind, int gate_kind, int state_kind) {
  for (int step = 0; step < lengths[row]; ++step) {
    const Index start = edges[step], before = states_before(edges, step);
    multiply_row(gates + (start + row) * 4 * size, false, table + (before + row) * size, matrix,
                 size, 4 * size);
    MEET;
    SHARE_OUT(unit, size) {
      lstm_step(row, unit, size, start, before, gates, cells, hidden, out, in, cell_table, bias,
                places, kind, gate_kind, state_kind);
    }
    MEET;
  }
}

TEAM lstm_loop_backward(TEAM_ROW, CONST_INTS lengths, CONST_INTS edges, Index size,
                        CONST_FLOATS transposed, FLOATS gates, FLOATS in_grad, int keep,
                        FLOATS carried_cells, FLOATS bias_parts, FLOATS carried,
                        CONST_FLOATS out_grad, CONST_FLOATS cells, CONST_FLOATS cell_table,
                        CONST_FLOATS bias, CONST_INTS places, int kind, int gate_kind,
                        int state_kind) {
  for (int step = lengths[row] - 1; step >= 0; --step) {
    const Index start = edges[step], before = states_before(edges, step);
    SHARE_OUT(unit, size) {
      lstm_step_backward(row, unit, size, start, before, gates, in_grad, keep, carried_cells,
                         bias_parts, carried, out_grad, cells, cell_table, bias, places, kind,
                         gate_kind, state_kind);
    }
    MEET;
    multiply_row(carried + row * size, false, gates + (start + row) * 4 * size, transposed, 4 * size,
                 size);
  }
}

TEAM gru_loop(TEAM_ROW, CONST_INTS lengths, CONST_INTS edges, Index size, CONST_FLOATS gate_matrix,
              CONST_FLOATS candidate_matrix, FLOATS gates, FLOATS after_reset, FLOATS candidates,
              FLOATS hidden, FLOATS out, CONST_FLOATS table, CONST_FLOATS in, CONST_FLOATS bias,
              CONST_INTS places, int kind, int gate_kind) {
  for (int step = 0; step < lengths[row]; ++step) {
    const Index start = edges[step], before = states_before(edges, step);
    const Index packed = (start + row) * size;
    multiply_row(gates + 2 * packed, false, table + (before + row) * size, gate_matrix, size,
                 2 * size);
    MEET;
    SHARE_OUT(unit, size) {
      gru_gates(row, unit, size, start, before, gates, after_reset, table, in, bias, places,
                gate_kind);
    }
    MEET;
    multiply_row(candidates + packed, false, after_reset + packed, candidate_matrix, size, size);
    SHARE_OUT(unit, size) {
      gru_output(row, unit, size, start, before, candidates, hidden, out, gates, table, in, bias,
                 places, kind);
    }
    MEET;
  }
}

TEAM gru_loop_backward(TEAM_ROW, CONST_INTS lengths, CONST_INTS edges, Index size,
                       CONST_FLOATS gates_transposed, CONST_FLOATS candidate_transposed,
                       FLOATS gates, FLOATS in_grad, int keep, FLOATS carried, FLOATS reset_grad,
                       FLOATS candidates, CONST_FLOATS out_grad, CONST_FLOATS table,
                       CONST_INTS places, int kind, int gate_kind) {
  for (int step = lengths[row] - 1; step >= 0; --step) {
    const Index start = edges[step], before = states_before(edges, step);
    const Index packed = (start + row) * size;
    SHARE_OUT(unit, size) {
      gru_output_backward(row, unit, size, start, before, gates, in_grad, keep, carried, candidates,
                          out_grad, table, places, kind, gate_kind);
    }
    MEET;
    multiply_row(reset_grad + row * size, false, candidates + packed, candidate_transposed, size,
                 size);
    SHARE_OUT(unit, size) {
      gru_reset_backward(row, unit, size, start, before, gates, in_grad, keep, carried, reset_grad,
                         table, places, gate_kind);
    }
    MEET;
    multiply_row(carried + row * size, true, gates + 2 * packed, gates_transposed, 2 * size, size);
  }
}
