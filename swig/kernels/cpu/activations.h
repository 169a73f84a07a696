// One loop for each activation, so that the choice is made outside it and the loop vectorises.

template <bool backward, int kind = 0>
HELPER void for_activation(int wanted, Index begin, Index end, float* out, const float* in) {
  if constexpr (kind < ACTIVATION_COUNT) {
    if (kind != wanted) return for_activation<backward, kind + 1>(wanted, begin, end, out, in);
#pragma omp simd
    for (Index i = begin; i < end; ++i) {
      out[i] = backward ? out[i] * slope(kind, in[i]) : activation(kind, in[i]);
    }
  }
}

BLOCKED activate(ROWS, FLOATS out, CONST_FLOATS in, int kind) {
  for_activation<false>(kind, first * cols, last * cols, out, in);
}

BLOCKED apply_slope(ROWS, FLOATS grad, CONST_FLOATS known, int kind) {
  for_activation<true>(kind, first * cols, last * cols, grad, known);
}
