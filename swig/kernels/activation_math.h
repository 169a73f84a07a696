// The element-wise activations, for every kernel that applies one.

// In the order of `KINDS` in `nn/activations.py`.
enum Activation {
  LINEAR, SIGMOID, TANH, RELU, BRELU, STANH, SOFTRELU, SOFTSIGN, EXPONENTIAL, RECIPROCAL, SQRT,
  ABS, SQUARE, LOG, ACTIVATION_COUNT
};

#define BRELU_TOP 24.0f
#define STANH_HEIGHT 1.7159f
#define STANH_STEEPNESS (2.0f / 3.0f)

// Unlike fminf and fmaxf, this lets NaN through, so that a run which diverges is noticed.
HELPER float bounded(float x, float low, float high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

// The legacy's bounds keep the result off 0 and 1, where a cross-entropy is infinite.
HELPER float sigmoid(float x) { return 1.0f / (1.0f + moderate_expf(-bounded(x, -40.0f, 13.0f))); }

HELPER float activation(int kind, float x) {
  switch (kind) {
    case SIGMOID: return sigmoid(x);
    case TANH: return tanhf(x);
    case RELU: return x < 0.0f ? 0.0f : x;
    case BRELU: return bounded(x, 0.0f, BRELU_TOP);
    case STANH: return STANH_HEIGHT * tanhf(STANH_STEEPNESS * x);
    case SOFTRELU: return log1pf(expf(bounded(x, -40.0f, 40.0f)));
    case SOFTSIGN: return x / (1.0f + fabsf(x));
    case EXPONENTIAL: return expf(x);
    case RECIPROCAL: return 1.0f / x;
    case SQRT: return sqrtf(x);
    case ABS: return fabsf(x);
    case SQUARE: return x * x;
    case LOG: return logf(x);
    default: return x;
  }
}

// `known` is the activation's input for ABS, SQUARE and LOG, and its output for the others.
HELPER float slope(int kind, float known) {
  switch (kind) {
    case SIGMOID: return known * (1.0f - known);
    case TANH: return 1.0f - known * known;
    case RELU: return known > 0.0f ? 1.0f : 0.0f;
    case BRELU: return (known > 0.0f) & (known < BRELU_TOP) ? 1.0f : 0.0f;
    case STANH: return STANH_STEEPNESS * (STANH_HEIGHT - known * known / STANH_HEIGHT);
    case SOFTRELU: return 1.0f - expf(-known);
    case SOFTSIGN: return (1.0f - fabsf(known)) * (1.0f - fabsf(known));
    case EXPONENTIAL: return known;
    case RECIPROCAL: return -known * known;
    case SQRT: return 0.5f / known;
    case ABS: return known > 0.0f ? 1.0f : (known < 0.0f ? -1.0f : 0.0f);
    case SQUARE: return 2.0f * known;
    case LOG: return 1.0f / known;
    default: return 1.0f;
  }
}
