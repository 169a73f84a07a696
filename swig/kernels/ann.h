// Many small networks at once, on the CPU and on CUDA.

#include "ann_math.h"

// A row is a network and a column a case. `cases` has one row for each input.
MAP ann_outputs(CELL, FLOATS out, CONST_FLOATS weights, CONST_FLOATS cases, Index inputs,
                Index nodes, int kind, float lowest) {
  const Index length = (inputs + 2) * nodes + 1;
  out[AT] = ann_output(weights + row * length, cases + col, cols, inputs, nodes, kind, lowest);
}
