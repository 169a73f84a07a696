#include "kernels/cpu/rectangles.h"

// How many channels to work on at once, so that they stay in the cache from tap to tap.
HELPER Index planes_at_once(const Windows& windows) {
  return std::max(2048 / (windows.y.side * windows.x.side), 1);
}

// `visit_windows` for a window that is far larger than the image, most of whose taps find nothing.
template <class Visit>
HELPER void visit_window_by_window(const Windows& windows, Index first, Index last, const Visit& visit) {
  const Index positions = windows.y.positions * windows.x.positions;
  for (Index row = first; row < last; ++row) {
    for (int position = positions - 1; position >= 0; --position) {
      const int at_y = position / windows.x.positions, at_x = position % windows.x.positions;
      for (int y = window_start(windows.y, at_y); y < window_end(windows.y, at_y); ++y) {
        for (int x = window_start(windows.x, at_x); x < window_end(windows.x, at_x); ++x) {
          visit(row * positions + position, (row * windows.y.side + y) * windows.x.side + x, position);
        }
      }
    }
  }
}

// Calls `visit(window, pixel, position)` for each pixel of each window of some rows. The first two
// count from the start of the batch, and `position` from the start of the channel.
template <class Visit>
HELPER void visit_windows(const Windows& windows, Index first, Index last, const Visit& visit) {
  const Region all{0, windows.y.positions, 0, windows.x.positions};
  const Index pixels = windows.y.side * windows.x.side, positions = all.lines * all.width;
  if (windows.y.size / 2 > windows.y.side || windows.x.size / 2 > windows.x.side) {
    return visit_window_by_window(windows, first, last, visit);
  }
  // The other taps are never inside the image.
  const auto first_tap = [](Axis axis) { return greater(-pixel_under(axis, axis.positions - 1, 0), 0); };
  const auto end_tap = [](Axis axis) { return lesser(axis.size, axis.side + axis.padding); };
  for (int tap_y = first_tap(windows.y); tap_y < end_tap(windows.y); ++tap_y) {
    for (int tap_x = first_tap(windows.x); tap_x < end_tap(windows.x); ++tap_x) {
      const Rectangle area = rectangle_of(windows, all, tap_y, tap_x);
      for (Index row = first; row < last; ++row) {
        visit_rectangle(area, [=](Index position, Index pixel) INLINED {
          visit(row * positions + position, row * pixels + pixel, position);
        });
      }
    }
  }
}

// The commonest pooling: 2 x 2 windows that tile the image.
HELPER bool halves(const Windows& windows) {
  const auto pairs = [](Axis axis) {
    return axis.size == 2 && axis.stride == 2 && axis.padding == 0 && axis.side == 2 * axis.positions;
  };
  return pairs(windows.y) && pairs(windows.x);
}

// Such windows go on from channel to channel, so that their top left pixels form one rectangle.
HELPER Rectangle corners(const Windows& windows, Index row, Index rows) {
  const Index lines = windows.y.positions, width = windows.x.positions;
  return {rows * lines, width, row * lines * width, width, 4 * row * lines * width, 4 * width, 2};
}

BLOCKED pool_maxima(ROWS, FLOATS out, CONST_FLOATS in, CONST_INTS shape) {
  const Windows windows = windows_of(shape);
  for (Index row = first; row < last; row += planes_at_once(windows)) {
    const Index end = std::min(row + planes_at_once(windows), last);
    if (halves(windows)) {
      const float* below = in + windows.x.side;
      visit_strips<8, 2>(corners(windows, row, end - row), 0, [=](Index window, Index pixel) INLINED {
        const float top = larger_value(larger_value(EMPTY_MAXIMUM, in[pixel]), in[pixel + 1]);
        out[window] = larger_value(larger_value(top, below[pixel]), below[pixel + 1]);
      });
      continue;
    }
    std::fill(out + row * cols, out + end * cols, EMPTY_MAXIMUM);
    visit_windows(windows, row, end, [=](Index window, Index pixel, Index) INLINED {
      out[window] = larger_value(out[window], in[pixel]);
    });
  }
}

BLOCKED pool_means(ROWS, FLOATS out, CONST_FLOATS in, CONST_INTS shape, CONST_FLOATS shares) {
  const Windows windows = windows_of(shape);
  for (Index begin = first; begin < last; begin += planes_at_once(windows)) {
    const Index end = std::min(begin + planes_at_once(windows), last);
    std::fill(out + begin * cols, out + end * cols, 0.0f);
    visit_windows(windows, begin, end, [=](Index window, Index pixel, Index) INLINED {
      out[window] += in[pixel];
    });
    for (Index row = begin; row < end; ++row) {
      for (Index col = 0; col < cols; ++col) out[AT] *= shares[col];
    }
  }
}

BLOCKED pool_maxima_backward(ROWS, FLOATS in_grad, CONST_FLOATS in, CONST_FLOATS out,
                             CONST_FLOATS grad, CONST_INTS shape, float keep) {
  const Windows windows = windows_of(shape);
  for (Index row = first; row < last; row += planes_at_once(windows)) {
    const Index end = std::min(row + planes_at_once(windows), last);
    if (keep == 0.0f && halves(windows)) {
      const Index down = windows.x.side;
      visit_strips<8, 2>(corners(windows, row, end - row), 0, [=](Index window, Index pixel) INLINED {
        const float largest = out[window], slope = grad[window];
        in_grad[pixel] = in[pixel] == largest ? slope : 0.0f;
        in_grad[pixel + 1] = in[pixel + 1] == largest ? slope : 0.0f;
        in_grad[pixel + down] = in[pixel + down] == largest ? slope : 0.0f;
        in_grad[pixel + down + 1] = in[pixel + down + 1] == largest ? slope : 0.0f;
      });
      continue;
    }
    if (keep == 0.0f) std::fill(in_grad + row * cols, in_grad + end * cols, 0.0f);
    visit_windows(windows, row, end, [=](Index window, Index pixel, Index) INLINED {
      const float slope = grad[window];
      in_grad[pixel] += in[pixel] == out[window] ? slope : 0.0f;
    });
  }
}

BLOCKED pool_means_backward(ROWS, FLOATS in_grad, CONST_FLOATS grad, CONST_INTS shape,
                            CONST_FLOATS shares, float keep) {
  const Windows windows = windows_of(shape);
  for (Index row = first; row < last; row += planes_at_once(windows)) {
    const Index end = std::min(row + planes_at_once(windows), last);
    if (keep == 0.0f) std::fill(in_grad + row * cols, in_grad + end * cols, 0.0f);
    visit_windows(windows, row, end, [=](Index window, Index pixel, Index position) INLINED {
      in_grad[pixel] += grad[window] * shares[position];
    });
  }
}
