// Images in blocks: pixel by pixel, each with its channels padded to whole vectors.
#pragma once

#include "compute/wide/products.h"

// The values from one pixel to the next. A few channels, as a network's input has, are not padded.
// The padding holds anything: it is computed along, and never reaches a real channel.
HELPER Index pitch_of(Index channels) {
  return 2 * channels < kLanes ? channels : round_up(channels, kLanes);
}

// What follows a convolution before its result is stored, in this order. Any pointer may be null.
#define FINISH                                                                               \
  const float *bias, const float *means, const float *inverse_deviations, const float *scales, \
      const float *shifts, int relu, const float *shortcut, int last_relu
#define FINISH_ARGUMENTS bias, means, inverse_deviations, scales, shifts, relu, shortcut, last_relu

class Finish {
 public:
  // For one vector of channels.
  struct Step {
    Vector offset, gain, shift, floor, last_floor;
    const float* shortcut;

    Vector normalised(Vector values) const { return multiply_add(values + offset, gain, shift); }

    // `at` is where the values go in the batch.
    Vector operator()(Vector values, Index at) const {
      values = at_least(floor, normalised(values));
      return shortcut ? at_least(last_floor, values + load(shortcut + at)) : values;
    }
  };

  Finish(Index channels, FINISH)
      : is_needed(bias || means || relu || shortcut),
        pitch(round_up(channels, kLanes)),
        shortcut(shortcut),
        factors_(3 * pitch),
        floor_(relu ? 0.0f : -INFINITY),
        last_floor_(last_relu ? 0.0f : -INFINITY) {
    for (Index c = 0; c < pitch; c += kLanes) {
      const Mask mask = first_lanes(channels - c);
      const Vector offset = bias ? load(bias + c, mask) : Vector{};
      store(&factors_[3 * c], means ? offset - load(means + c, mask) : offset);
      store(&factors_[3 * c + kLanes],
            means ? load(inverse_deviations + c, mask) * load(scales + c, mask) : splat(1.0f));
      store(&factors_[3 * c + 2 * kLanes], shifts ? load(shifts + c, mask) : Vector{});
    }
  }

  // Only adds `other`, if that is given.
  static Finish adding(Index channels, const float* other) {
    return Finish(channels, nullptr, nullptr, nullptr, nullptr, nullptr, 0, other, 0);
  }

  Step step(Index channel) const {
    const float* own = &factors_[3 * channel];
    return {load(own),     load(own + kLanes), load(own + 2 * kLanes),
            splat(floor_), splat(last_floor_), shortcut};
  }

  // Finishes some pixels of the batch `in` into `out`, which may be the same.
  void apply(float* out, const float* in, Index first_pixel, Index last_pixel) const {
    const Index stride = pitch, end = last_pixel * stride;
    for (Index c = 0; c < stride; c += kLanes) {
      const Step finish = step(c);
      for (Index at = first_pixel * stride + c; at < end; at += stride) {
        store(out + at, finish(load(in + at), at));
      }
    }
  }

  const bool is_needed;
  const Index pitch;
  const float* const shortcut;

 private:
  std::vector<float> factors_;
  float floor_, last_floor_;
};

// The gradient before a ReLU. It is a product, as in `apply_slope`, so that a NaN is not lost.
HELPER Vector before_relu(Vector grad, Vector out) {
  return grad * (out > 0.0f ? splat(1.0f) : Vector{});
}

// A sum over a batch is made in at most this many parts. Their number never depends on the number
// of threads, so neither does the rounding.
constexpr Index kMostParts = 16;

// Columns of a result that one unit of work takes.
constexpr Index kSlab = 64;

// The gradient of `filters` filters of `entries` values each, in parts. A part has a row for each
// entry and a column for each filter, since that is how the products make it.
struct FilterSums {
  Index entries, filters, pitch, parts;
  float* values;

  FilterSums(Index entry_count, Index filter_count, Index wanted_parts)
      : entries(entry_count), filters(filter_count), pitch(pitch_of(filter_count)) {
    constexpr Index kMostValues = 1 << 22;
    parts = std::max<Index>(std::min({wanted_parts, kMostParts, kMostValues / (entries * pitch)}), 1);
    values = shared_scratch.reserve(parts * entries * pitch);
  }

  float* part(Index index) const { return values + index * entries * pitch; }
  void add_to(float* grad) const;
};
