// Passes over images in blocks that treat each channel by itself.
#include "compute/wide/images.h"

namespace {

// Pixels that are taken one vector of channels at a time, while they are in the first-level cache.
Index strip_of(Index pitch) { return std::clamp<Index>(2048 / pitch, 8, 64); }

// Calls `visit(first_pixel, last_pixel)` for each strip.
template <class Visit>
void visit_strips(Index pixels, Index pitch, const Visit& visit) {
  const Index strip = strip_of(pitch);
  share_out(ceil_div(pixels, strip), pixels * pitch, 0, [&](Index unit, float*) {
    visit(unit * strip, std::min((unit + 1) * strip, pixels));
  });
}

// Returns `kCount` rows of sums over the batch, with `pitch` in a row. `add(channel, first, end,
// sums)` adds the vectors from position `first` on, `pitch` apart.
template <int kCount, class Add>
std::vector<double> sum_channels(Index pixels, Index pitch, const Add& add) {
  const Index strip = strip_of(pitch), strips = ceil_div(pixels, strip), size = kCount * pitch;
  const Index parts = std::min(strips, std::max(kMostParts, strips / 256));
  float* const of_parts = shared_scratch.reserve(parts * size);
  share_out(parts, pixels * pitch, 0, [&](Index part, float*) {
    float* const own = of_parts + part * size;
    std::fill_n(own, size, 0.0f);
    for (Index unit = strips * part / parts; unit < strips * (part + 1) / parts; ++unit) {
      const Index end = std::min((unit + 1) * strip, pixels) * pitch;
      for (Index c = 0; c < pitch; c += kLanes) {
        Vector sums[kCount] = {};
        add(c, unit * strip * pitch + c, end, sums);
        UNROLLED for (int i = 0; i < kCount; ++i) {
          store(own + i * pitch + c, load(own + i * pitch + c) + sums[i]);
        }
      }
    }
  });
  std::vector<double> totals(size);
  for (Index part = 0; part < parts; ++part) {
    for (Index i = 0; i < size; ++i) totals[i] += of_parts[part * size + i];
  }
  return totals;
}

}  // namespace

void FilterSums::add_to(float* grad) const {
  const Index height = 4 * kLanes, stride = entries * pitch;
  share_out(ceil_div(entries, height), (parts + 2) * stride, 0, [&](Index unit, float*) {
    const Index top = unit * height, count = std::min(height, entries - top);
    for (Index at = top * pitch; parts > 1 && at < (top + count) * pitch; at += kLanes) {
      Vector sum = load(values + at);
      for (Index index = 1; index < parts; ++index) sum += load(values + index * stride + at);
      store(values + at, sum);
    }
    transpose(grad + top, entries, values + top * pitch, pitch, count, filters, true);
  });
}

// In the next three, a row is an image, and `cost` is its number of values.
ROUTINE planes_to_blocks(WORK, float* out, const float* in, Index channels) {
  const Index pixels = cost / channels, pitch = pitch_of(channels);
  share_out(rows, rows * cost, 0, [=](Index image, float*) {
    transpose(out + image * pixels * pitch, pitch, in + image * cost, pixels, channels, pixels);
  });
}

ROUTINE blocks_to_planes(WORK, float* out, const float* in, Index channels, int adds) {
  const Index pixels = cost / channels, pitch = pitch_of(channels);
  share_out(rows, rows * cost, 0, [=](Index image, float*) {
    transpose(out + image * cost, pixels, in + image * pixels * pitch, pitch, pixels, channels, adds);
  });
}

// Draws the mask that the kernel `drop_out` draws for the same images in planes.
ROUTINE drop_out_blocks(WORK, float* values, Index channels, float rate, Bits seed, Bits step,
                        Bits layer, Index first_row) {
  const Index pitch = pitch_of(channels);
  const Bits pixels = cost / channels;
  share_out(rows, rows * cost, 0, [=](Index image, float*) {
    float* own = values + image * pixels * pitch;
    for (Bits pixel = 0; pixel < pixels; ++pixel) {
      for (Bits c = 0; c < pitch; c += kLanes, own += kLanes) {
#pragma omp simd simdlen(kLanes)
        for (int i = 0; i < kLanes; ++i) {
          const int kept = is_kept(rate, seed, step, layer, first_row + image, (c + i) * pixels + pixel);
          own[i] = float_of(bits_of(own[i]) & -kept);
        }
      }
    }
  });
}

// In the others, a row is a pixel, and `cost` is its number of channels.
ROUTINE finish_blocks(WORK, float* out, const float* in, FINISH) {
  const Finish finish(cost, FINISH_ARGUMENTS);
  visit_strips(rows, finish.pitch, [&](Index first, Index last) { finish.apply(out, in, first, last); });
}

// Sets each channel's sum, and the sum of its squared distances from its mean.
ROUTINE moments_of_blocks(WORK, float* sums, float* squares, const float* in) {
  // One pass is enough, and loses no digits, if it measures from a point near the mean.
  const Index pitch = pitch_of(cost), samples = std::min<Index>(rows, 61);
  std::vector<float> centres(pitch);
  for (Index c = 0; c < pitch; c += kLanes) {
    Vector sum{};
    for (Index i = 0; i < samples; ++i) sum += load(in + i * rows / samples * pitch + c);
    store(&centres[c], sum / static_cast<float>(samples));
  }
  const auto totals = sum_channels<2>(rows, pitch, [&](Index c, Index at, Index end, Vector* own) {
    const Vector centre = load(&centres[c]);
    for (; at < end; at += pitch) {
      const Vector distance = load(in + at) - centre;
      own[0] += distance;
      own[1] += distance * distance;
    }
  });
  for (Index c = 0; c < cost; ++c) {
    sums[c] = static_cast<float>(totals[c] + static_cast<double>(centres[c]) * rows);
    squares[c] = static_cast<float>(totals[pitch + c] - totals[c] * totals[c] / rows);
  }
}

// With `out`, the output of a ReLU, it puts the gradient before that in `sloped`. With `bias_grad`,
// it adds each channel's sum of the gradient to that.
ROUTINE relu_and_bias_backward(WORK, float* sloped, float* bias_grad, const float* grad,
                               const float* out) {
  const Index pitch = pitch_of(cost);
  const auto totals = sum_channels<1>(rows, pitch, [=](Index, Index at, Index end, Vector* own) {
    for (; at < end; at += pitch) {
      const Vector slope = out ? before_relu(load(grad + at), load(out + at)) : load(grad + at);
      if (out) store(sloped + at, slope);
      own[0] += slope;
    }
  });
  for (Index c = 0; bias_grad && c < cost; ++c) bias_grad[c] += static_cast<float>(totals[c]);
}

// The backward pass of batch norm and its ReLU, whose output it computes again instead of reading
// it. It sets the two sums. With `in_grad`, it sets that to the input's gradient plus `earlier`.
ROUTINE normalise_blocks_backward(WORK, float* in_grad, const float* earlier, float* grad_sums,
                                  float* covariances, const float* grad, const float* in, FINISH) {
  const Finish finish(cost, FINISH_ARGUMENTS);
  const Index pitch = finish.pitch;
  const auto slope_at = [=](const Finish::Step& step, Index at) {
    return relu ? before_relu(load(grad + at), step.normalised(load(in + at))) : load(grad + at);
  };
  const auto totals = sum_channels<3>(rows, pitch, [&](Index c, Index at, Index end, Vector* own) {
    const Finish::Step step = finish.step(c);
    for (; at < end; at += pitch) {
      const Vector slope = slope_at(step, at), centred = load(in + at) + step.offset;
      own[0] += slope;
      own[1] += slope * centred;
      own[2] += centred;
    }
  });
  std::vector<float> through_mean(pitch), through_variance(pitch);
  for (Index c = 0; c < cost; ++c) {
    grad_sums[c] = static_cast<float>(totals[c]);
    covariances[c] = static_cast<float>(totals[pitch + c] - totals[c] * totals[2 * pitch + c] / rows);
    through_mean[c] = grad_sums[c] / rows;
    through_variance[c] = covariances[c] / rows * inverse_deviations[c] * inverse_deviations[c];
  }
  if (!in_grad) return;
  visit_strips(rows, pitch, [&](Index first, Index last) {
    const auto own_slope_at = slope_at;
    for (Index c = 0; c < pitch; c += kLanes) {
      const Finish::Step step = finish.step(c);
      const Vector mean = load(&through_mean[c]), variance = load(&through_variance[c]);
      for (Index at = first * pitch + c; at < last * pitch; at += pitch) {
        const Vector centred = load(in + at) + step.offset;
        const Vector slope = step.gain * (own_slope_at(step, at) - mean - centred * variance);
        store(in_grad + at, earlier ? slope + load(earlier + at) : slope);
      }
    }
  });
}
