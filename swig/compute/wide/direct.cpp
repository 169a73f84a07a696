// Convolution of images in blocks with any window. The product reads each window where it lies, so
// nothing is unfolded. In the routines, a row is an image.
#include "compute/wide/packing.h"

namespace {

// Positions of the window that are worked on together: whole images, or some lines of one.
struct Chunk {
  Index image, images, top, lines;
  Index first, count;  // among the positions of the batch
};

// Cuts a batch into chunks, and lays out the pixels under one with their padding.
class Layout {
 public:
  Layout(const int* shape, Index batch_size, bool whole_images = false)
      : w(windows_of(shape)),
        pitch(pitch_of(w.channels)),
        taps(Index{w.y.size} * w.x.size),
        positions(Index{w.y.positions} * w.x.positions),
        batch_size_(batch_size),
        is_padded_(w.y.padding || w.x.padding || whole_images) {
    constexpr Index kPositions = 192;
    images = std::clamp<Index>(kPositions / positions, 1, ceil_div(batch_size, 2));
    lines = whole_images ? w.y.positions : piece_of(w.y.positions, ceil_div(kPositions, w.x.positions));
    bands_ = ceil_div(w.y.positions, lines);
    chunks = ceil_div(batch_size, images) * bands_;
    line_size = (w.x.side + 2 * Index{w.x.padding}) * pitch;
    const Index height = whole_images ? w.y.side + 2 * Index{w.y.padding} : lines_under(lines);
    image_size = (is_padded_ ? height : w.y.side) * line_size;
  }

  Chunk chunk(Index index) const {
    const Index image = index / bands_ * images, top = index % bands_ * lines;
    const Index own_images = std::min(images, batch_size_ - image);
    const Index own_lines = std::min(lines, w.y.positions - top);
    return {image, own_images, top, own_lines, image * positions + top * w.x.positions,
            own_images * own_lines * w.x.positions};
  }

  Index scratch_size() const { return is_padded_ ? images * image_size : 0; }

  // The pixels under a chunk: in the batch itself, or with padding a copy in `scratch`.
  const float* pixels(const Chunk& chunk, const float* in, float* scratch) const {
    const Index width = w.x.side * pitch, margin = w.x.padding * pitch;
    const Index first_y = chunk.top * w.y.stride - w.y.padding;
    if (!is_padded_) return in + (chunk.image * w.y.side + first_y) * width;
    for (Index image = 0; image < chunk.images; ++image) {
      float* line = scratch + image * image_size;
      for (Index y = first_y; y < first_y + lines_under(chunk.lines); ++y, line += line_size) {
        if (y < 0 || y >= w.y.side) {
          std::fill_n(line, line_size, 0.0f);
          continue;
        }
        std::fill_n(line, margin, 0.0f);
        std::copy_n(in + ((chunk.image + image) * w.y.side + y) * width, width, line + margin);
        std::fill_n(line + margin + width, margin, 0.0f);
      }
    }
    return scratch;
  }

  // Where the window starts, for each line of a chunk's positions, or for `width` positions of each.
  std::vector<Index> window_starts(Index width) const {
    std::vector<Index> starts(images * lines * width);
    for (Index line = 0; line < images * lines; ++line) {
      const Index start = line / lines * image_size + line % lines * w.y.stride * line_size;
      for (Index x = 0; x < width; ++x) starts[line * width + x] = start + x * w.x.stride * pitch;
    }
    return starts;
  }

  Index tap_start(Index tap) const {
    return tap / w.x.size * w.y.dilation * line_size + tap % w.x.size * w.x.dilation * pitch;
  }

  const Windows w;
  const Index pitch, taps, positions;
  Index images, lines;  // of a full chunk
  Index chunks, line_size, image_size;

 private:
  Index lines_under(Index count) const {
    return (count - 1) * w.y.stride + (w.y.size - 1) * Index{w.y.dilation} + 1;
  }

  const Index batch_size_;
  const bool is_padded_;
  Index bands_;
};

// Forward, one matrix with a row for each tap and channel. Backward, one for each tap, with a row
// for each filter.
Panels panels_of(const Windows& w, Index filters, bool backward) {
  if (backward) return {filters, round_up(w.channels, kLanes)};
  return {Index{w.y.size} * w.x.size * w.channels, round_up(filters, kLanes)};
}

}  // namespace

ROUTINE pack_direct(WORK, float* packed, float* seen, const float* values, const int* shape,
                    int backward) {
  const Windows w = windows_of(shape);
  const Panels panels = panels_of(w, rows, backward);
  repack(seen, values, rows, w, backward, [=](const float* taps, Index row, Index col) {
    const Index step = backward ? panels.size() : w.channels * panels.width_at(col);
    float* const first = packed + panels.at(row, col);
    for (Index tap = 0; tap < w.y.size * w.x.size; ++tap) {
      store(first + tap * step, load(taps + tap * kLanes));
    }
  });
}

ROUTINE convolve_direct(WORK, float* out, const float* in, const float* packed, const int* shape,
                        Index filters, FINISH) {
  const Layout layout(shape, rows);
  const Windows& w = layout.w;
  const Finish finish(filters, FINISH_ARGUMENTS);
  // The taps of a line are one run if nothing lies between their channels.
  const Index joined = layout.pitch == w.channels && w.x.dilation == 1 ? w.x.size : 1;
  std::vector<Index> runs(layout.taps / joined);
  for (size_t run = 0; run < runs.size(); ++run) runs[run] = layout.tap_start(run * joined);
  const std::vector<Index> starts = layout.window_starts(w.x.positions);
  share_out(layout.chunks, rows * cost, layout.scratch_size(), [&](Index index, float* scratch) {
    const Chunk chunk = layout.chunk(index);
    Gathered product{chunk.count,         finish.pitch, layout.pixels(chunk, in, scratch), {0, starts.data()},
                     joined * w.channels, 1,            layout.taps / joined,              {0, runs.data()}};
    product.out = out + chunk.first * finish.pitch;
    product.out_rows = {finish.pitch};
    multiply_packed(product, packed, panels_of(w, filters, false), 0);
    if (finish.is_needed) finish.apply(out, out, chunk.first, chunk.first + chunk.count);
  });
}

// For many filters on few positions. It reads the filters as the parameter holds them, and packs one
// panel at a time, which is used while it is in the cache.
ROUTINE convolve_unpacked_direct(WORK, float* out, const float* in, const float* values, const int* shape,
                                 Index filters) {
  constexpr Index kMostChannels = 256, kMostRows = 9 * kMostChannels;  // of a panel
  const Layout layout(shape, rows);
  const Index channels = layout.w.channels, taps = layout.taps, entries = channels * taps;
  const Index pitch = pitch_of(filters), slabs = ceil_div(pitch, kPanel);
  const Index depth = piece_of(channels, std::clamp<Index>(kMostRows / taps, 1, kMostChannels));
  const Index panel_size = depth * taps * kPanel;
  const std::vector<Index> starts = layout.window_starts(layout.w.x.positions);
  share_out(layout.chunks * slabs, rows * cost, panel_size + layout.scratch_size(), [&](Index unit, float* panel) {
    const Chunk chunk = layout.chunk(unit / slabs);
    const Index left = unit % slabs * kPanel, count = std::min(kPanel, filters - left);
    const float* const pixels = layout.pixels(chunk, in, panel + panel_size);
    const float* next_filters = values + (left + count) * entries;
    for (Index c = 0; c < channels; c += depth) {
      Gathered product{chunk.count, round_up(count, kLanes), pixels, {0, starts.data()},
                       std::min(depth, channels - c)};
      transpose(panel, kPanel, values + left * entries + c * taps, entries, count, product.run * taps);
      product.b_stride = taps * kPanel;
      product.out = out + chunk.first * pitch + left;
      product.out_rows = {pitch};
      for (Index tap = 0; tap < taps; ++tap, next_filters += product.run * kPanel) {
        product.a = pixels + layout.tap_start(tap) + c;
        product.b = panel + tap * kPanel;
        product.adds = c + tap > 0;
        if (left + count < filters) product.upcoming = {next_filters, kPanel, kPanel};
        multiply(product);
      }
    }
  });
}

// `in_grad` becomes the images' gradient plus `earlier`. Each tap adds to the pixels that it read,
// so no work is spent on the gaps of a stride.
ROUTINE convolve_direct_backward(WORK, float* in_grad, const float* earlier, const float* grad,
                                 const float* packed, const int* shape, Index filters) {
  constexpr Index kPositions = 96;
  const Layout layout(shape, rows, true);
  const Windows& w = layout.w;
  const Panels panels = panels_of(w, filters, true);
  const Index grad_pitch = pitch_of(filters), width = w.x.side * layout.pitch;
  const std::vector<Index> starts = layout.window_starts(w.x.positions);
  share_out(layout.chunks, rows * cost, layout.scratch_size(), [&](Index index, float* sums) {
    const Chunk chunk = layout.chunk(index);
    std::fill_n(sums, chunk.images * layout.image_size, 0.0f);
    for (Index first = 0; first < chunk.count; first += kPositions) {
      Gathered product{std::min(kPositions, chunk.count - first), layout.pitch,
                       grad + (chunk.first + first) * grad_pitch, {grad_pitch}, filters};
      product.out_rows = {0, starts.data() + first};
      product.adds = true;
      for (Index tap = 0; tap < layout.taps; ++tap) {
        product.out = sums + layout.tap_start(tap);
        multiply_packed(product, packed + tap * panels.size(), panels, 0);
      }
    }
    for (Index line = 0; line < chunk.images * w.y.side; ++line) {
      const float* from = sums + line / w.y.side * layout.image_size +
                          (line % w.y.side + w.y.padding) * layout.line_size + w.x.padding * layout.pitch;
      const Index at = (chunk.image * w.y.side + line) * width;
      for (Index i = 0; i < width; ++i) in_grad[at + i] = earlier ? from[i] + earlier[at + i] : from[i];
    }
  });
}

ROUTINE add_filter_grad_direct(WORK, float* filter_grad, const float* in, const float* grad,
                               const int* shape, Index filters) {
  const Layout layout(shape, rows);
  const Windows& w = layout.w;
  const Index entries = layout.taps * w.channels, slabs = ceil_div(filters, kSlab);
  const FilterSums sums(entries, filters, std::min(layout.chunks, ceil_div(kMostParts, slabs)));
  // Neighbouring rows of the product read neighbouring values, but a filter lies channel by channel.
  std::vector<Index> sources(entries), targets(entries);
  for (Index row = 0; row < entries; ++row) {
    const Index tap = row / w.channels, channel = row % w.channels;
    sources[row] = layout.tap_start(tap) + channel;
    targets[row] = (channel * layout.taps + tap) * sums.pitch;
  }
  const std::vector<Index> lines = layout.window_starts(1);
  share_out(sums.parts * slabs, rows * cost, layout.scratch_size(), [&](Index unit, float* scratch) {
    const Index part = unit / slabs, left = unit % slabs * kSlab;
    const Index first = layout.chunks * part / sums.parts;
    for (Index index = first; index < layout.chunks * (part + 1) / sums.parts; ++index) {
      const Chunk chunk = layout.chunk(index);
      multiply({entries, std::min(kSlab, sums.pitch - left), layout.pixels(chunk, in, scratch),
                {0, sources.data()}, w.x.positions, w.x.stride * layout.pitch,
                chunk.images * chunk.lines, {0, lines.data()}, grad + chunk.first * sums.pitch + left,
                sums.pitch, sums.part(part) + left, {0, targets.data()}, index > first});
    }
  });
  sums.add_to(filter_grad);
}
