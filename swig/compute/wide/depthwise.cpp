// Convolution of images in blocks, where each channel has one filter that reads only that channel.
// The routines take the parameters of their twins in `direct.cpp`.
#include "compute/wide/packing.h"

namespace {

// Along one axis: a tap of the window, and how far from the first tap's pixel it reads. Both count values.
struct Link {
  Index tap, source;

  bool operator==(const Link& other) const { return tap == other.tap && source == other.source; }
};

// A place of the result, and the pixel that its first tap reads.
struct Place {
  Index target, source;
};

// Places that use the same taps, and so can share the loads of their weights. Taps on the padding are left out.
struct Family {
  std::vector<Link> links;
  std::vector<Place> places;
};

// Forward, the windows' positions read the image. Backward, the pixels read the positions' gradient.
struct Sweep {
  std::vector<Family> families;
  std::vector<Index> family_of, source_of;  // each place

  Sweep(Axis axis, bool backward, Index tap_step, Index source_step, Index target_step) {
    std::vector<Link> links;
    for (int place = 0; place < (backward ? axis.side : axis.positions); ++place) {
      Index first = 0;
      links.clear();
      for (int tap = 0; tap < axis.size; ++tap) {
        const int source = backward ? position_over(axis, place, tap) : pixel_under(axis, place, tap);
        if (source < 0 || (!backward && source >= axis.side)) continue;
        if (links.empty()) first = source * source_step;
        links.push_back({tap * tap_step, source * source_step - first});
      }
      Index index = families.size() - 1;
      while (index >= 0 && !(families[index].links == links)) --index;
      if (index < 0) {
        index = families.size();
        families.push_back({links, {}});
      }
      families[index].places.push_back({place * target_step, first});
      family_of.push_back(index);
      source_of.push_back(first);
    }
  }

  Index length() const { return family_of.size(); }
};

// One line of the result, which starts at `start` in `out`.
struct Line {
  float* out;
  Index start;
  const float *in, *packed;
  const std::vector<Link>& links;
  const Finish& finish;
};

// Makes `kPlaces` pixels: `kVectors` vectors of channels at a time from `c` on, and then fewer.
template <int kPlaces, int kVectors>
HELPER void sum_pixels(const Line& line, const std::vector<Link>& cols, const Place* places, Index c = 0) {
  const float* in[kPlaces];
  UNROLLED for (int p = 0; p < kPlaces; ++p) in[p] = line.in + places[p].source;
  for (; c + kVectors * kLanes <= line.finish.pitch; c += kVectors * kLanes) {
    Vector sums[kPlaces][kVectors] = {};
    for (const Link& row : line.links) {
      for (const Link& col : cols) {
        const Index at = row.source + col.source + c;
        const float* const weights = line.packed + row.tap + col.tap + c;
        UNROLLED for (int i = 0; i < kVectors; ++i) {
          const Vector weight = load(weights + i * kLanes);
          UNROLLED for (int p = 0; p < kPlaces; ++p) {
            sums[p][i] = multiply_add(load(in[p] + at + i * kLanes), weight, sums[p][i]);
          }
        }
      }
    }
    float* const out = line.out;
    Index targets[kPlaces];
    UNROLLED for (int p = 0; p < kPlaces; ++p) targets[p] = line.start + places[p].target + c;
    if (line.finish.is_needed) {
      UNROLLED for (int i = 0; i < kVectors; ++i) {
        const Finish::Step step = line.finish.step(c + i * kLanes);
        UNROLLED for (int p = 0; p < kPlaces; ++p) sums[p][i] = step(sums[p][i], targets[p] + i * kLanes);
      }
    }
    UNROLLED for (int p = 0; p < kPlaces; ++p) {
      UNROLLED for (int i = 0; i < kVectors; ++i) store(out + targets[p] + i * kLanes, sums[p][i]);
    }
  }
  if constexpr (kVectors > 1) sum_pixels<kPlaces, kVectors / 2>(line, cols, places, c);
}

void sum_family(const Line& line, const Family& family) {
  const Place *place = family.places.data(), *const end = place + family.places.size();
  for (; end - place >= 3; place += 3) sum_pixels<3, 4>(line, family.links, place);
  if (end - place == 2) sum_pixels<2, 4>(line, family.links, place);
  if (end - place == 1) sum_pixels<1, 8>(line, family.links, place);
}

void convolve(float* out, const float* in, const float* packed, const Windows& w, bool backward,
              Index images, Index cost, const Finish& finish) {
  const Index pitch = finish.pitch, line_size = (backward ? w.x.positions : w.x.side) * pitch;
  const Index image_size = (backward ? w.y.positions : w.y.side) * line_size;
  const Sweep down(w.y, backward, w.x.size * pitch, line_size, 0), across(w.x, backward, pitch, pitch, pitch);
  share_out(images * down.length(), images * cost, 0, [&](Index index, float*) {
    const Index y = index % down.length();
    const Line line{out,    index * across.length() * pitch,        in + index / down.length() * image_size + down.source_of[y],
                    packed, down.families[down.family_of[y]].links, finish};
    for (const Family& family : across.families) sum_family(line, family);
  });
}

// Adds the products of `count` pixels to `sums`: `kVectors` vectors of channels at a time from `c` on,
// and then fewer. They are summed by themselves first, which keeps the rounding error small.
template <int kVectors = 8>
HELPER void add_products(float* sums, const float* in, Index in_step, const float* grad, Index pitch,
                         Index count, Index c = 0) {
  for (; c + kVectors * kLanes <= pitch; c += kVectors * kLanes) {
    Vector own[kVectors] = {};
    for (Index x = 0; x < count; ++x) {
      UNROLLED for (int i = 0; i < kVectors; ++i) {
        own[i] = multiply_add(load(in + x * in_step + c + i * kLanes), load(grad + x * pitch + c + i * kLanes), own[i]);
      }
    }
    UNROLLED for (int i = 0; i < kVectors; ++i) store(sums + c + i * kLanes, load(sums + c + i * kLanes) + own[i]);
  }
  if constexpr (kVectors > 1) add_products<kVectors / 2>(sums, in, in_step, grad, pitch, count, c);
}

// The positions at which a tap lies inside the image.
struct Reach {
  Index first = 0, count = 0;
};

std::vector<Reach> reaches_of(Axis axis) {
  std::vector<Reach> reaches(axis.size);
  for (int tap = 0; tap < axis.size; ++tap) {
    for (int position = 0; position < axis.positions; ++position) {
      const int pixel = pixel_under(axis, position, tap);
      if (pixel >= 0 && pixel < axis.side && reaches[tap].count++ == 0) reaches[tap].first = position;
    }
  }
  return reaches;
}

}  // namespace

// Both directions use one layout: a row for each tap, and a column for each channel.
ROUTINE pack_depthwise(WORK, float* packed, float* seen, const float* values, const int* shape, int) {
  Windows w = windows_of(shape);
  w.channels = 1;
  const Index pitch = pitch_of(rows);
  repack(seen, values, rows, w, false, [=](const float* taps, Index, Index col) {
    for (Index tap = 0; tap < cost; ++tap) store(packed + tap * pitch + col, load(taps + tap * kLanes));
  });
}

ROUTINE convolve_depthwise(WORK, float* out, const float* in, const float* packed, const int* shape,
                           Index filters, FINISH) {
  convolve(out, in, packed, windows_of(shape), false, rows, cost, Finish(filters, FINISH_ARGUMENTS));
}

ROUTINE convolve_depthwise_backward(WORK, float* in_grad, const float* earlier, const float* grad,
                                    const float* packed, const int* shape, Index filters) {
  convolve(in_grad, grad, packed, windows_of(shape), true, rows, cost, Finish::adding(filters, earlier));
}

ROUTINE add_filter_grad_depthwise(WORK, float* filter_grad, const float* in, const float* grad,
                                  const int* shape, Index filters) {
  const Windows w = windows_of(shape);
  const std::vector<Reach> reaches = reaches_of(w.x);
  const Index lines = rows * w.y.positions;
  const FilterSums sums(Index{w.y.size} * w.x.size, filters, lines);
  const Index pitch = sums.pitch;
  share_out(sums.parts, rows * cost, 0, [&](Index part, float*) {
    std::fill_n(sums.part(part), sums.entries * pitch, 0.0f);
    for (Index line = lines * part / sums.parts; line < lines * (part + 1) / sums.parts; ++line) {
      for (int tap_y = 0; tap_y < w.y.size; ++tap_y) {
        const int y = pixel_under(w.y, line % w.y.positions, tap_y);
        if (y < 0 || y >= w.y.side) continue;
        const float* const pixels = in + (line / w.y.positions * w.y.side + y) * w.x.side * pitch;
        for (int tap_x = 0; tap_x < w.x.size; ++tap_x) {
          const auto [first, count] = reaches[tap_x];
          if (count == 0) continue;
          add_products(sums.part(part) + (tap_y * w.x.size + tap_x) * pitch,
                       pixels + pixel_under(w.x, first, tap_x) * pitch, w.x.stride * pitch,
                       grad + (line * w.x.positions + first) * pitch, pitch, count);
        }
      }
    }
  });
  sums.add_to(filter_grad);
}
