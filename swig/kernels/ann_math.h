// A population of networks with one hidden layer, each evaluated on every case.
//
// A network's weights are [inputs x nodes], the hidden biases, the output weights, the output bias.

// In the order of `ACTIVATIONS` in `providers/ann/_population.py`.
enum AnnActivation { ANN_TANH, ANN_LOGISTIC, ANN_LINEAR };

// The OpenCL program reads the weights from local memory, and unrolls the loops of small networks.
#ifndef ANN_WEIGHTS
#define ANN_WEIGHTS CONST_FLOATS
#define ANN_UNROLLED
#endif

// A minimax fit of tanh on [-9, 9], within 4e-7. It has no calls and no branches, so it vectorises
// everywhere, also across the work items of an OpenCL driver for the CPU.
HELPER float ann_tanh(float x) {
  x = x > 9.0f ? 9.0f : x;
  x = x < -9.0f ? -9.0f : x;
  const float u = x * x;
  float above = 1.34198253e-8f * u + 2.06612640e-5f, below = 7.80473044e-7f * u + 3.29103845e-4f;
  above = above * u + 3.49899614e-3f;
  below = below * u + 2.58902069e-2f;
  above = above * u + 1.33839801e-1f;
  below = below * u + 4.67173010e-1f;
  return x * (above * u + 1.0f) / (below * u + 1.0f);
}

HELPER float ann_activation(int kind, float x) {
  if (kind == ANN_LINEAR) return x;
  return kind == ANN_TANH ? ann_tanh(x) : 0.5f + 0.5f * ann_tanh(0.5f * x);
}

// Unlike fmaxf, this keeps NaN.
HELPER float ann_at_least(float x, float lowest) { return x < lowest ? lowest : x; }

// The inputs of one case lie `stride` apart.
HELPER float ann_output(ANN_WEIGHTS weights, CONST_FLOATS x, Index stride, Index inputs,
                        Index nodes, int kind, float lowest) {
  float output = weights[(inputs + 2) * nodes];
  ANN_UNROLLED
  for (Index node = 0; node < nodes; ++node) {
    float sum = weights[inputs * nodes + node];
    ANN_UNROLLED
    for (Index input = 0; input < inputs; ++input) {
      sum += x[input * stride] * weights[input * nodes + node];
    }
    output += weights[(inputs + 1) * nodes + node] * ann_activation(kind, sum);
  }
  return ann_at_least(output, lowest);
}
