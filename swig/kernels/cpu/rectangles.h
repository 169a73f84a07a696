// The blocked forms work a tap at a time. The pixels under one tap form a rectangle, so bounds are
// checked once for it and not for each value.
#pragma once

// The positions, among `count` from `first` on, at which a tap lies inside the image.
struct Reach {
  int skipped, count;
  int pixel;  // under the first of them
};

HELPER Reach reach_of(const Axis& axis, int tap, int first, int count) {
  const int start = pixel_under(axis, first, tap);
  const int skipped = start < 0 ? (-start - 1) / axis.stride + 1 : 0;
  const int inside = start < axis.side ? (axis.side - 1 - start) / axis.stride + 1 : 0;
  const int reached = std::min(inside, count) - skipped;
  return reached > 0 ? Reach{skipped, reached, start + skipped * axis.stride} : Reach{0, 0, 0};
}

// Where a tap's rectangle lies, among the region's positions and among the pixels of a channel.
struct Rectangle {
  Index lines, width;
  Index position, position_line;
  Index pixel, pixel_line, pixel_step;
};

HELPER Rectangle rectangle_of(const Windows& windows, const Region& region, int tap_y, int tap_x) {
  const Reach y = reach_of(windows.y, tap_y, region.top, region.lines);
  const Reach x = reach_of(windows.x, tap_x, region.left, region.width);
  const Index side = windows.x.side;
  return {y.count,
          x.count,
          y.skipped * Index{region.width} + x.skipped,
          region.width,
          y.pixel * side + x.pixel,
          windows.y.stride * side,
          windows.x.stride};
}

// Lines are often shorter than a loop's set-up, so they are cut into strips of a known width.
template <int strip, int step, class Visit>
HELPER void visit_strips(const Rectangle& area, Index left, const Visit& visit) {
  for (; left + strip <= area.width; left += strip) {
    Index position = area.position + left, pixel = area.pixel + left * step;
    for (Index line = 0; line < area.lines; ++line) {
#pragma omp simd simdlen(strip)
      for (Index i = 0; i < strip; ++i) visit(position + i, pixel + i * step);
      position += area.position_line;
      pixel += area.pixel_line;
    }
  }
  if constexpr (strip > 1) visit_strips<strip / 2, step>(area, left, visit);
}

// Calls `visit(position, pixel)` for each cell, in any order.
template <class Visit>
HELPER void visit_rectangle(const Rectangle& area, const Visit& visit) {
  if (area.pixel_step == 1) return visit_strips<8, 1>(area, 0, visit);
  if (area.pixel_step == 2) return visit_strips<8, 2>(area, 0, visit);
  for (Index line = 0; line < area.lines; ++line) {
    for (Index i = 0; i < area.width; ++i) {
      visit(area.position + line * area.position_line + i,
            area.pixel + line * area.pixel_line + i * area.pixel_step);
    }
  }
}

// Like `HELPER`, for a lambda.
#define INLINED __attribute__((always_inline))
