// A population of networks with one hidden layer, each evaluated on every case.
//
// A network's weights are [inputs x nodes], the hidden biases, the output weights, the output bias.

// In the order of `ACTIVATIONS` in `providers/ann/_population.py`.
enum AnnActivation { ANN_TANH, ANN_LOGISTIC, ANN_LINEAR };

// The OpenCL program with work groups reads the weights from local memory.
#ifndef ANN_WEIGHTS
#define ANN_WEIGHTS CONST_FLOATS
#endif

HELPER float ann_activation(int kind, float x) {
  if (kind == ANN_LINEAR) return x;
  return kind == ANN_TANH ? tanhf(x) : 1.0f / (1.0f + expf(-x));
}

// Unlike fmaxf, this keeps NaN.
HELPER float ann_at_least(float x, float lowest) { return x < lowest ? lowest : x; }

// The inputs of one case lie `stride` apart.
HELPER float ann_output(ANN_WEIGHTS weights, CONST_FLOATS x, Index stride, Index inputs,
                        Index nodes, int kind, float lowest) {
  float output = weights[(inputs + 2) * nodes];
  for (Index node = 0; node < nodes; ++node) {
    float sum = weights[inputs * nodes + node];
    for (Index input = 0; input < inputs; ++input) {
      sum += x[input * stride] * weights[input * nodes + node];
    }
    output += weights[(inputs + 1) * nodes + node] * ann_activation(kind, sum);
  }
  return ann_at_least(output, lowest);
}
