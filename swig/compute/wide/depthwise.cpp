// Convolution of images in blocks, where each channel has one filter that reads only that channel.
// The routines take the parameters of their twins in `direct.cpp`.
#include "compute/wide/packing.h"

namespace {

// Along one axis: a tap of the window, and the place that it reads. Both count values.
struct Link {
  Index tap, source;
};

// For each place of the result along one axis, its links. Taps on the padding are left out.
using Links = std::vector<std::vector<Link>>;

Links links_of(Axis axis, bool backward, Index tap_step, Index source_step) {
  Links links(backward ? axis.side : axis.positions);
  for (int position = 0; position < axis.positions; ++position) {
    for (int tap = 0; tap < axis.size; ++tap) {
      const int pixel = pixel_under(axis, position, tap);
      if (pixel < 0 || pixel >= axis.side) continue;
      links[backward ? pixel : position].push_back({tap * tap_step, (backward ? position : pixel) * source_step});
    }
  }
  return links;
}

// Forward, the windows' positions read the image. Backward, the pixels read the positions' gradient.
struct Sweep {
  Index pitch, line_size, image_size;  // of what is read
  Links lines, cols;

  Sweep(const Windows& w, bool backward)
      : pitch(pitch_of(w.channels)),
        line_size((backward ? w.x.positions : w.x.side) * pitch),
        image_size((backward ? w.y.positions : w.y.side) * line_size),
        lines(links_of(w.y, backward, w.x.size * pitch, line_size)),
        cols(links_of(w.x, backward, pitch, pitch)) {}

  Index height() const { return lines.size(); }
  Index width() const { return cols.size(); }
};

// Makes one line of the result: `kVectors` vectors of channels at a time from `c` on, and then fewer.
template <int kVectors = 8>
void sum_line(float* out, const float* image, const float* packed, const Sweep& sweep, Index y, Index c = 0) {
  const Index pitch = sweep.pitch;
  for (; c + kVectors * kLanes <= pitch; c += kVectors * kLanes) {
    float* to = out + c;
    for (const std::vector<Link>& cols : sweep.cols) {
      Vector sums[kVectors] = {};
      for (const Link& line : sweep.lines[y]) {
        for (const Link& col : cols) {
          const float *from = image + line.source + col.source + c, *weights = packed + line.tap + col.tap + c;
          UNROLLED for (int i = 0; i < kVectors; ++i) {
            sums[i] = multiply_add(load(from + i * kLanes), load(weights + i * kLanes), sums[i]);
          }
        }
      }
      UNROLLED for (int i = 0; i < kVectors; ++i) store(to + i * kLanes, sums[i]);
      to += pitch;
    }
  }
  if constexpr (kVectors > 1) sum_line<kVectors / 2>(out, image, packed, sweep, y, c);
}

void convolve(float* out, const float* in, const float* packed, const Sweep& sweep, Index images,
              Index cost, const Finish& finish) {
  const Index height = sweep.height(), width = sweep.width();
  share_out(images * height, images * cost, 0, [&](Index line, float*) {
    sum_line(out + line * width * sweep.pitch, in + line / height * sweep.image_size, packed, sweep, line % height);
    if (finish.is_needed) finish.apply(out, out, line * width, (line + 1) * width);
  });
}

// Adds the products of one line of the gradient to a row of `sums` for each tap.
void add_line_products(float* sums, const float* image, const float* grad, const Sweep& sweep, Index y) {
  const Index pitch = sweep.pitch;
  for (const std::vector<Link>& cols : sweep.cols) {
    for (const Link& line : sweep.lines[y]) {
      for (const Link& col : cols) {
        const float* const from = image + line.source + col.source;
        float* const to = sums + line.tap + col.tap;
        for (Index c = 0; c < pitch; c += kLanes) {
          store(to + c, multiply_add(load(from + c), load(grad + c), load(to + c)));
        }
      }
    }
    grad += pitch;
  }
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
  convolve(out, in, packed, Sweep(windows_of(shape), false), rows, cost, Finish(filters, FINISH_ARGUMENTS));
}

ROUTINE convolve_depthwise_backward(WORK, float* in_grad, const float* earlier, const float* grad,
                                    const float* packed, const int* shape, Index filters) {
  convolve(in_grad, grad, packed, Sweep(windows_of(shape), true), rows, cost, Finish::adding(filters, earlier));
}

ROUTINE add_filter_grad_depthwise(WORK, float* filter_grad, const float* in, const float* grad,
                                  const int* shape, Index filters) {
  const Windows w = windows_of(shape);
  const Sweep sweep(w, false);
  const Index height = sweep.height(), lines = rows * height;
  const FilterSums sums(Index{w.y.size} * w.x.size, filters, lines);
  const Index size = sums.entries * sums.pitch;
  share_out(sums.parts, rows * cost, size, [&](Index part, float* of_line) {
    float* const total = sums.part(part);
    std::fill_n(total, size, 0.0f);
    // Each line is summed by itself, which keeps the rounding error small.
    for (Index line = lines * part / sums.parts; line < lines * (part + 1) / sums.parts; ++line) {
      std::fill_n(of_line, size, 0.0f);
      add_line_products(of_line, in + line / height * sweep.image_size,
                        grad + line * sweep.width() * sweep.pitch, sweep, line % height);
      for (Index at = 0; at < size; at += kLanes) store(total + at, load(total + at) + load(of_line + at));
    }
  });
  sums.add_to(filter_grad);
}
