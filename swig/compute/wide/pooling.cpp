// Pooling of images in blocks. It gives the values of the kernels in `pooling.h`: the maximum, or
// with `shares` the mean.
#include "compute/wide/images.h"

namespace {

struct Range {
  Index first, end;
};

// The pixels of a window that lie inside the image.
HELPER Range pixels_of(Axis axis, int position) {
  return {greater(pixel_under(axis, position, 0), 0),
          lesser(pixel_under(axis, position, axis.size), axis.side)};
}

// The windows that hold a pixel.
HELPER Range holders_of(Axis axis, int pixel) {
  const int beyond = pixel + axis.padding - axis.size;
  return {beyond < 0 ? 0 : beyond / axis.stride + 1,
          lesser((pixel + axis.padding) / axis.stride + 1, axis.positions)};
}

// 2 x 2 windows that tile the image are by far the commonest, and get loops of a known length.
HELPER bool halves(const Windows& w) {
  const auto pairs = [](Axis axis) {
    return axis.size == 2 && axis.stride == 2 && axis.padding == 0 && axis.side == 2 * axis.positions;
  };
  return pairs(w.y) && pairs(w.x);
}

HELPER Vector larger(Vector largest, Vector value) {
  return value != value ? value : at_least(value, largest);
}

template <bool kHalves>
void pool_line(float* out, const float* image, Windows w, int y, const float* shares) {
  const Index pitch = pitch_of(w.channels);
  const Range lines = pixels_of(w.y, y);
  const Index height = kHalves ? 2 : lines.end - lines.first;
  for (int x = 0; x < w.x.positions; ++x) {
    const Range cols = kHalves ? Range{2 * x, 2 * x + 2} : pixels_of(w.x, x);
    for (Index c = 0; c < pitch; c += kLanes, out += kLanes) {
      Vector result = splat(shares ? 0.0f : -3.402823466e+38f);
      for (Index i = 0; i < height; ++i) {
        for (Index j = 0; j < (kHalves ? 2 : cols.end - cols.first); ++j) {
          const Vector value = load(image + ((lines.first + i) * w.x.side + cols.first + j) * pitch + c);
          result = shares ? result + value : larger(result, value);
        }
      }
      store(out, shares ? result * shares[y * w.x.positions + x] : result);
    }
  }
}

struct Slopes {
  float* in_grad;
  const float *earlier, *in, *out, *grad, *shares;
  bool relu;
};

template <bool kHalves>
void spread_line(Slopes s, Windows w, Index image, int y, const Range* holders) {
  const Index pitch = pitch_of(w.channels), first_window = image * w.y.positions * w.x.positions;
  const Range lines = holders_of(w.y, y);
  Index at = (image * w.y.side + y) * w.x.side * pitch;
  for (int x = 0; x < w.x.side; ++x) {
    const Range cols = holders[x];
    for (Index c = 0; c < pitch; c += kLanes, at += kLanes) {
      Vector sum = s.earlier ? load(s.earlier + at) : Vector{};
      for (Index i = 0; i < (kHalves ? 1 : lines.end - lines.first); ++i) {
        for (Index j = 0; j < (kHalves ? 1 : cols.end - cols.first); ++j) {
          const Index window = (lines.end - 1 - i) * w.x.positions + cols.end - 1 - j;
          const Index from = (first_window + window) * pitch + c;
          const Vector slope = load(s.grad + from);
          if (s.shares) {
            sum += slope * s.shares[window];
          } else {
            sum += load(s.in + at) == load(s.out + from) ? slope : Vector{};
          }
        }
      }
      store(s.in_grad + at, s.relu ? before_relu(sum, load(s.in + at)) : sum);
    }
  }
}

}  // namespace

ROUTINE pool_blocks(WORK, float* out, const float* in, const int* shape, const float* shares) {
  const Windows w = windows_of(shape);
  const Index pitch = pitch_of(w.channels);
  const auto pool = halves(w) ? pool_line<true> : pool_line<false>;
  share_out(rows * w.y.positions, rows * cost, 0, [&](Index line, float*) {
    const float* image = in + line / w.y.positions * w.y.side * w.x.side * pitch;
    pool(out + line * w.x.positions * pitch, image, w, line % w.y.positions, shares);
  });
}

// `in_grad` becomes the gradient of the pooling plus `earlier`. With `relu`, it is then taken back
// through the ReLU that gave `in`, which spares that a pass of its own.
ROUTINE pool_blocks_backward(WORK, float* in_grad, const float* earlier, const float* in,
                             const float* out, const float* grad, const int* shape,
                             const float* shares, int relu) {
  const Windows w = windows_of(shape);
  std::vector<Range> holders(w.x.side);
  for (int x = 0; x < w.x.side; ++x) holders[x] = holders_of(w.x, x);
  const Slopes slopes{in_grad, earlier, in, out, grad, shares, relu != 0};
  const auto spread = halves(w) ? spread_line<true> : spread_line<false>;
  share_out(rows * w.y.side, rows * cost, 0, [&](Index line, float*) {
    spread(slopes, w, line / w.y.side, line % w.y.side, holders.data());
  });
}
