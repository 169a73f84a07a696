// Max and average pooling. A row of the grid is one channel of one image.
#include "windows.h"

// What the legacy library gives for a window that misses the image.
#define EMPTY_MAXIMUM (-3.402823466e+38f)

// Lets NaN through, so that a run which diverges is noticed.
HELPER float larger_value(float largest, float value) {
  return (value > largest) | (value != value) ? value : largest;
}

HELPER int window_start(Axis axis, int position) {
  return greater(pixel_under(axis, position, 0), 0);
}

HELPER int window_end(Axis axis, int position) {
  return lesser(pixel_under(axis, position, axis.size), axis.side);
}

// The windows that hold a pixel.
HELPER int first_holder(Axis axis, int pixel) {
  const int beyond = pixel + axis.padding - axis.size;
  return beyond < 0 ? 0 : beyond / axis.stride + 1;
}

HELPER int last_holder(Axis axis, int pixel) {
  return lesser((pixel + axis.padding) / axis.stride, axis.positions - 1);
}

// In the next two, a column is a window.
MAP pool_maxima(CELL, FLOATS out, CONST_FLOATS in, CONST_INTS shape) {
  const Windows windows = windows_of(shape);
  const int at_y = (int)col / windows.x.positions, at_x = (int)col % windows.x.positions;
  CONST_FLOATS plane = in + row * windows.y.side * windows.x.side;
  float largest = EMPTY_MAXIMUM;
  for (int y = window_start(windows.y, at_y); y < window_end(windows.y, at_y); ++y) {
    for (int x = window_start(windows.x, at_x); x < window_end(windows.x, at_x); ++x) {
      largest = larger_value(largest, plane[y * windows.x.side + x]);
    }
  }
  out[AT] = largest;
}

// `shares` holds, for each window, one over the count that it divides by.
MAP pool_means(CELL, FLOATS out, CONST_FLOATS in, CONST_INTS shape, CONST_FLOATS shares) {
  const Windows windows = windows_of(shape);
  const int at_y = (int)col / windows.x.positions, at_x = (int)col % windows.x.positions;
  CONST_FLOATS plane = in + row * windows.y.side * windows.x.side;
  float sum = 0.0f;
  for (int y = window_start(windows.y, at_y); y < window_end(windows.y, at_y); ++y) {
    for (int x = window_start(windows.x, at_x); x < window_end(windows.x, at_x); ++x) {
      sum += plane[y * windows.x.side + x];
    }
  }
  out[AT] = sum * shares[col];
}

// In the next two, a column is a pixel. As in the legacy library, each pixel that ties for a
// window's maximum gets its whole gradient.
MAP pool_maxima_backward(CELL, FLOATS in_grad, CONST_FLOATS in, CONST_FLOATS out, CONST_FLOATS grad,
                         CONST_INTS shape, float keep) {
  const Windows windows = windows_of(shape);
  const int y = (int)col / windows.x.side, x = (int)col % windows.x.side;
  float sum = keep != 0.0f ? in_grad[AT] : 0.0f;
  for (int at_y = last_holder(windows.y, y); at_y >= first_holder(windows.y, y); --at_y) {
    for (int at_x = last_holder(windows.x, x); at_x >= first_holder(windows.x, x); --at_x) {
      const Index window = (row * windows.y.positions + at_y) * windows.x.positions + at_x;
      sum += in[AT] == out[window] ? grad[window] : 0.0f;
    }
  }
  in_grad[AT] = sum;
}

MAP pool_means_backward(CELL, FLOATS in_grad, CONST_FLOATS grad, CONST_INTS shape,
                        CONST_FLOATS shares, float keep) {
  const Windows windows = windows_of(shape);
  const int y = (int)col / windows.x.side, x = (int)col % windows.x.side;
  CONST_FLOATS plane = grad + row * windows.y.positions * windows.x.positions;
  float sum = keep != 0.0f ? in_grad[AT] : 0.0f;
  for (int at_y = last_holder(windows.y, y); at_y >= first_holder(windows.y, y); --at_y) {
    for (int at_x = last_holder(windows.x, x); at_x >= first_holder(windows.x, x); --at_x) {
      const int window = at_y * windows.x.positions + at_x;
      sum += plane[window] * shares[window];
    }
  }
  in_grad[AT] = sum;
}

// In the next two, a row is a group of channels, and the first of equal values wins.
MAP largest_of_channels(CELL, FLOATS out, CONST_FLOATS in, int group) {
  CONST_FLOATS values = in + row * group * cols + col;
  float largest = values[0];
  for (int i = 1; i < group; ++i) largest = larger_value(largest, values[i * cols]);
  out[AT] = largest;
}

MAP largest_of_channels_backward(CELL, FLOATS in_grad, CONST_FLOATS in, CONST_FLOATS grad,
                                 int group) {
  const Index start = row * group * cols + col;
  Index winner = start;
  for (int i = 1; i < group; ++i) {
    winner = in[start + i * cols] > in[winner] ? start + i * cols : winner;
  }
  in_grad[winner] += grad[AT];
}
