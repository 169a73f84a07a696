#include "kernels/cpu/rectangles.h"

BLOCKED unfold_windows(ROWS, FLOATS entries, CONST_FLOATS images, Index image_stride,
                       CONST_INTS shape, Index first_image, int top, int lines, int left,
                       int width) {
  const Windows windows = windows_of(shape);
  const Index taps = windows.y.size * windows.x.size, plane = windows.y.side * windows.x.side;
  const Index positions = lines * width;
  for (int tap = 0; tap < taps; ++tap) {
    const Rectangle area =
        rectangle_of(windows, {top, lines, left, width}, tap / windows.x.size, tap % windows.x.size);
    const float* channel = images + first_image * image_stride + first * plane;
    for (Index row = first * taps + tap; row < last * taps; row += taps, channel += plane) {
      float* out = entries + row * cols;
      if (area.lines * area.width < positions) std::memset(out, 0, cols * sizeof(float));
      for (Index col = 0, image = 0; col < cols; col += positions, ++image) {
        const float* in = channel + image * image_stride;
        visit_rectangle(area, [=](Index position, Index pixel) INLINED {
          out[col + position] = in[pixel];
        });
      }
    }
  }
}

BLOCKED fold_windows(ROWS, FLOATS images, Index image_stride, CONST_FLOATS entries, CONST_INTS shape,
                     Index first_image, int top, int lines, int left, int width, int image_count,
                     int first_pixel, float keep) {
  const Windows windows = windows_of(shape);
  const int taps = windows.y.size * windows.x.size;
  const Index plane = windows.y.side * windows.x.side, positions = lines * width;
  const Index entry_stride = image_count * positions;
  for (Index image = first / windows.channels; image * windows.channels < last; ++image) {
    const Index begin = std::max<Index>(first - image * windows.channels, 0);
    const Index end = std::min<Index>(last - image * windows.channels, windows.channels);
    float* planes = images + (first_image + image) * image_stride;
    for (Index channel = begin; keep == 0.0f && channel < end; ++channel) {
      std::memset(planes + channel * plane + first_pixel, 0, cols * sizeof(float));
    }
    for (int tap = 0; tap < taps; ++tap) {
      const Rectangle area = rectangle_of(windows, {top, lines, left, width}, tap / windows.x.size,
                                          tap % windows.x.size);
      for (Index channel = begin; channel < end; ++channel) {
        float* out = planes + channel * plane;
        const float* in = entries + (channel * taps + tap) * entry_stride + image * positions;
        visit_rectangle(area, [=](Index position, Index pixel) INLINED {
          out[pixel] += in[position];
        });
      }
    }
  }
}

BLOCKED gather_panel(ROWS, FLOATS panel, CONST_FLOATS images, Index image_stride, Index start,
                     Index pixels, int image_count) {
  for (Index row = first; row < last; ++row) {
    const Index filter = row / image_count, image = row % image_count;
    const float* in = images + start + image * image_stride + filter * pixels;
#pragma omp simd
    for (Index col = 0; col < cols; ++col) panel[AT] = in[col];
  }
}

BLOCKED scatter_panel(ROWS, FLOATS images, Index image_stride, CONST_FLOATS panel, Index start,
                      Index pixels, int image_count, CONST_FLOATS bias, float keep) {
  for (Index row = first; row < last; ++row) {
    const Index filter = row / image_count, image = row % image_count;
    float* out = images + start + image * image_stride + filter * pixels;
    const float shift = bias ? bias[filter] : 0.0f;
    if (keep != 0.0f) {
#pragma omp simd
      for (Index col = 0; col < cols; ++col) out[col] += panel[AT] + shift;
    } else {
#pragma omp simd
      for (Index col = 0; col < cols; ++col) out[col] = panel[AT] + shift;
    }
  }
}

BLOCKED multiply_groups(ROWS, FLOATS out, CONST_FLOATS weights, CONST_FLOATS in, int height,
                        int depth, int height_step, int depth_step) {
  for (Index row = first; row < last; ++row) {
    const Index group = row / height;
    const float* own = weights + group * height * depth + row % height * height_step;
    std::memset(out + row * cols, 0, cols * sizeof(float));
    for (int i = 0; i < depth; ++i) {
      const float weight = own[i * depth_step];
      const float* values = in + (group * depth + i) * cols;
#pragma omp simd
      for (Index col = 0; col < cols; ++col) out[AT] += weight * values[col];
    }
  }
}
