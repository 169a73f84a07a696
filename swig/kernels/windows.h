// Windows that slide over an image, for convolution and pooling. A tap is one cell of a window.

typedef struct {
  int side;       // of the image
  int positions;  // of the window
  int size, stride, padding, dilation;
} Axis;

typedef struct {
  int channels;
  Axis y, x;
} Windows;

HELPER Axis axis_of(CONST_INTS numbers) {
  const Axis axis = {numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5]};
  return axis;
}

// The numbers are those of `Window.upload` in `nn/images/geometry.py`.
HELPER Windows windows_of(CONST_INTS numbers) {
  const Windows windows = {numbers[0], axis_of(numbers + 1), axis_of(numbers + 7)};
  return windows;
}

HELPER int lesser(int a, int b) { return a < b ? a : b; }
HELPER int greater(int a, int b) { return a > b ? a : b; }

// It may lie outside the image.
HELPER int pixel_under(Axis axis, int position, int tap) {
  return position * axis.stride - axis.padding + tap * axis.dilation;
}

// Where the window is when `tap` lies on `pixel`, or -1 if that never happens.
HELPER int position_over(Axis axis, int pixel, int tap) {
  const int moved = pixel + axis.padding - tap * axis.dilation;
  if (moved < 0 || moved % axis.stride != 0) return -1;
  return moved / axis.stride < axis.positions ? moved / axis.stride : -1;
}

// `entry` counts through a window's channels, lines and columns. Padding reads as 0.
HELPER float window_entry(Windows windows, CONST_FLOATS image, int y, int x, int entry) {
  const int line = entry / windows.x.size;
  const int channel = line / windows.y.size;
  const int pixel_y = pixel_under(windows.y, y, line % windows.y.size);
  const int pixel_x = pixel_under(windows.x, x, entry % windows.x.size);
  if (pixel_y < 0 || pixel_y >= windows.y.side || pixel_x < 0 || pixel_x >= windows.x.side) {
    return 0.0f;
  }
  return image[(channel * windows.y.side + pixel_y) * windows.x.side + pixel_x];
}

// A rectangle of window positions.
typedef struct {
  int top, lines, left, width;
} Region;

// Adds to `sum` every entry that was read from one pixel, by the windows of a region.
HELPER float add_pixel_entries(float sum, Windows windows, Region region, CONST_FLOATS entries,
                               Index entry_stride, Index window_stride, int channel, int pixel) {
  for (int tap_y = 0; tap_y < windows.y.size; ++tap_y) {
    const int y = position_over(windows.y, pixel / windows.x.side, tap_y) - region.top;
    if (y < 0 || y >= region.lines) continue;
    for (int tap_x = 0; tap_x < windows.x.size; ++tap_x) {
      const int x = position_over(windows.x, pixel % windows.x.side, tap_x) - region.left;
      if (x < 0 || x >= region.width) continue;
      const int entry = (channel * windows.y.size + tap_y) * windows.x.size + tap_x;
      sum += entries[entry * entry_stride + (y * region.width + x) * window_stride];
    }
  }
  return sum;
}
