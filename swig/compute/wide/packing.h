// Keeps a packed copy of a convolution's filters equal to the parameter.
//
// Users write to parameters through NumPy views, which nothing can watch. So `seen` holds the values
// that were packed, and every use compares the parameter with them. Both start as zeros.
#pragma once

#include "compute/wide/images.h"

// Calls `pack(taps, row, col)` for the filters that changed. `taps` has a vector for each tap of the
// window. Its lanes are the filters from `col` on, for channel `row`; if `backward`, they are the
// channels from `col` on, for filter `row`.
template <class Pack>
void repack(float* seen, const float* filters, Index count, const Windows& w, bool backward,
            const Pack& pack) {
  // Threads that predict with one network share its packed filters.
  static std::mutex locks[61];
  const std::lock_guard<std::mutex> lock(locks[reinterpret_cast<uintptr_t>(seen) % 61]);
  const Index channels = w.channels, taps = Index{w.y.size} * w.x.size, entries = channels * taps;
  share_out(ceil_div(count, kLanes), count * entries, entries * kLanes, [&](Index unit, float* lanes) {
    const Index first = unit * kLanes, height = std::min(kLanes, count - first);
    float* const own = seen + first * entries;
    const size_t bytes = height * entries * sizeof(float);
    if (std::memcmp(own, filters + first * entries, bytes) == 0) return;
    std::memcpy(own, filters + first * entries, bytes);
    if (!backward) {
      transpose(lanes, kLanes, own, entries, height, entries);
      for (Index c = 0; c < channels; ++c) pack(lanes + c * taps * kLanes, c, first);
      return;
    }
    for (Index row = 0; row < height; ++row) {
      for (Index c = 0; c < channels; c += kLanes) {
        const float* from = own + row * entries + c * taps;
        transpose(lanes, kLanes, from, taps, std::min(kLanes, channels - c), taps);
        pack(lanes, first + row, c);
      }
    }
  });
}
