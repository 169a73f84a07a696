// A strip of cases goes through every network while it is in the first-level cache. The loops over
// the strip are the inner ones, so they vectorise, and its sums stay in registers.

constexpr Index kAnnStrip = 64;

template <int kind>
HELPER void ann_strip(FLOATS out, CONST_FLOATS weights, CONST_FLOATS x, Index stride, Index inputs,
                      Index nodes, float lowest) {
  float outputs[kAnnStrip];
  for (Index i = 0; i < kAnnStrip; ++i) outputs[i] = weights[(inputs + 2) * nodes];
  for (Index node = 0; node < nodes; ++node) {
    float sums[kAnnStrip];
    for (Index i = 0; i < kAnnStrip; ++i) sums[i] = weights[inputs * nodes + node];
    for (Index input = 0; input < inputs; ++input) {
      const float weight = weights[input * nodes + node];
#pragma omp simd
      for (Index i = 0; i < kAnnStrip; ++i) sums[i] += x[input * stride + i] * weight;
    }
    const float weight = weights[(inputs + 1) * nodes + node];
#pragma omp simd
    for (Index i = 0; i < kAnnStrip; ++i) outputs[i] += weight * ann_activation(kind, sums[i]);
  }
#pragma omp simd
  for (Index i = 0; i < kAnnStrip; ++i) out[i] = ann_at_least(outputs[i], lowest);
}

BLOCKED ann_outputs(ROWS, FLOATS out, CONST_FLOATS weights, CONST_FLOATS cases, Index inputs,
                    Index nodes, int kind, float lowest) {
  const Index length = (inputs + 2) * nodes + 1;
  const Index in_strips = cols - cols % kAnnStrip;
  for (Index left = 0; left < in_strips; left += kAnnStrip) {
    for (Index row = first; row < last; ++row) {
      FLOATS target = out + row * cols + left;
      CONST_FLOATS network = weights + row * length;
      if (kind == ANN_TANH) {
        ann_strip<ANN_TANH>(target, network, cases + left, cols, inputs, nodes, lowest);
      } else if (kind == ANN_LOGISTIC) {
        ann_strip<ANN_LOGISTIC>(target, network, cases + left, cols, inputs, nodes, lowest);
      } else {
        ann_strip<ANN_LINEAR>(target, network, cases + left, cols, inputs, nodes, lowest);
      }
    }
  }
  for (Index row = first; row < last; ++row) {
    for (Index col = in_strips; col < cols; ++col) {
      out[AT] = ann_output(weights + row * length, cases + col, cols, inputs, nodes, kind, lowest);
    }
  }
}
