// Kernels that move the pixels of an image about. `keep` is 1 to add to `out`, and 0 to replace it.
#include "windows.h"

HELPER void put_pixel(FLOATS out, float keep, float value) {
  *out = keep != 0.0f ? *out + value : value;
}

// Pads or crops. A row is an image; (c, y, x) of `out` is (c, y, x) + the shifts of `in`, or 0.
MAP shift_image(CELL, FLOATS out, int height, int width, CONST_FLOATS in, int in_channels,
                int in_height, int in_width, int shift_c, int shift_y, int shift_x, float keep) {
  const int line = (int)col / width;
  const int c = line / height + shift_c, y = line % height + shift_y;
  const int x = (int)col % width + shift_x;
  float value = 0.0f;
  if (c >= 0 && c < in_channels && y >= 0 && y < in_height && x >= 0 && x < in_width) {
    value = in[((row * in_channels + c) * in_height + y) * in_width + x];
  }
  put_pixel(out + AT, keep, value);
}

// In the next three, a row is one channel of one image. Here `in` is `height` x `width`.
MAP turn_image(CELL, FLOATS out, CONST_FLOATS in, int height, int width, int clockwise, float keep) {
  const int y = (int)col / height, x = (int)col % height;
  const int pixel = clockwise ? (height - 1 - x) * width + y : x * width + (width - 1 - y);
  put_pixel(out + AT, keep, in[row * cols + pixel]);
}

// Where a pixel of the resized image lies in the original. The corners of the two coincide.
HELPER float source_of(int pixel, float ratio, int in_side) {
  return fminf(ratio * (float)pixel, (float)(in_side - 1));
}

MAP resize_bilinear(CELL, FLOATS out, int width, CONST_FLOATS in, int in_height, int in_width,
                    float ratio_y, float ratio_x) {
  const float y = source_of((int)col / width, ratio_y, in_height);
  const float x = source_of((int)col % width, ratio_x, in_width);
  const int top = lesser((int)y, in_height - 1), bottom = lesser(top + 1, in_height - 1);
  const int left = lesser((int)x, in_width - 1), right = lesser(left + 1, in_width - 1);
  const float down = y - (float)top, across = x - (float)left;
  CONST_FLOATS upper = in + (row * in_height + top) * in_width;
  CONST_FLOATS lower = in + (row * in_height + bottom) * in_width;
  out[AT] = (1.0f - down) * ((1.0f - across) * upper[left] + across * upper[right]) +
            down * ((1.0f - across) * lower[left] + across * lower[right]);
}

// The resized pixel that lies nearest below `source`, kept within the image.
HELPER int resized_near(int source, float ratio, int side) {
  if (source <= 0) return 0;
  return ratio > 0.0f ? lesser((int)fminf((float)source / ratio, (float)side), side - 1) : side - 1;
}

HELPER float blend_share(int pixel, float ratio, int in_side, int source) {
  return fmaxf(1.0f - fabsf(source_of(pixel, ratio, in_side) - (float)source), 0.0f);
}

MAP resize_bilinear_backward(CELL, FLOATS in_grad, int in_height, int in_width, CONST_FLOATS grad,
                             int height, int width, float ratio_y, float ratio_x, float keep) {
  const int in_y = (int)col / in_width, in_x = (int)col % in_width;
  const int bottom = resized_near(in_y + 1, ratio_y, height);
  const int right = resized_near(in_x + 1, ratio_x, width);
  float sum = 0.0f;
  for (int y = resized_near(in_y - 1, ratio_y, height); y <= bottom; ++y) {
    const float share = blend_share(y, ratio_y, in_height, in_y);
    for (int x = resized_near(in_x - 1, ratio_x, width); x <= right; ++x) {
      sum += share * blend_share(x, ratio_x, in_width, in_x) * grad[(row * height + y) * width + x];
    }
  }
  put_pixel(in_grad + AT, keep, sum);
}

// A row is a window, and a column one of its entries.
MAP list_windows(CELL, FLOATS out, CONST_FLOATS in, CONST_INTS shape) {
  const Windows windows = windows_of(shape);
  const int positions = windows.y.positions * windows.x.positions;
  const int position = (int)(row % positions);
  CONST_FLOATS image = in + row / positions * windows.channels * windows.y.side * windows.x.side;
  out[AT] = window_entry(windows, image, position / windows.x.positions,
                         position % windows.x.positions, (int)col);
}

// A row is one channel of one image.
MAP list_windows_backward(CELL, FLOATS in_grad, CONST_FLOATS grad, CONST_INTS shape, float keep) {
  const Windows windows = windows_of(shape);
  const Region all = {0, windows.y.positions, 0, windows.x.positions};
  const Index entries = windows.channels * windows.y.size * windows.x.size;
  CONST_FLOATS image = grad + row / windows.channels * all.lines * all.width * entries;
  const int channel = (int)(row % windows.channels);
  put_pixel(in_grad + AT, keep,
            add_pixel_entries(0.0f, windows, all, image, 1, entries, channel, (int)col));
}
