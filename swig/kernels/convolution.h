// What turns a convolution into matrix products, a panel at a time.
//
// A panel is one region of window positions in some consecutive images. In its matrices, a column
// is a position in one of those images. A row is an entry of the window, or a filter.
#include "windows.h"

// A row of the grid is a channel. Its cell copies all the taps of one window, since finding the
// window's place takes a GPU far longer than one copy.
MAP unfold_windows(CELL, FLOATS entries, CONST_FLOATS images, Index image_stride, CONST_INTS shape,
                   Index first_image, int top, int lines, int left, int width) {
  const Windows windows = windows_of(shape);
  const int line = (int)col / width, y = top + line % lines, x = left + (int)col % width;
  CONST_FLOATS channel =
      images + (first_image + line / lines) * image_stride + row * windows.y.side * windows.x.side;
  FLOATS entry = entries + row * windows.y.size * windows.x.size * cols + col;
  for (int tap_y = 0; tap_y < windows.y.size; ++tap_y) {
    const int pixel_y = pixel_under(windows.y, y, tap_y);
    for (int tap_x = 0; tap_x < windows.x.size; ++tap_x, entry += cols) {
      const int pixel_x = pixel_under(windows.x, x, tap_x);
      const bool is_inside =
          pixel_y >= 0 && pixel_y < windows.y.side && pixel_x >= 0 && pixel_x < windows.x.side;
      *entry = is_inside ? channel[pixel_y * windows.x.side + pixel_x] : 0.0f;
    }
  }
}

// The reverse, which adds up. A row of the grid is a channel of an image; a column is a pixel,
// counted from `first_pixel`.
MAP fold_windows(CELL, FLOATS images, Index image_stride, CONST_FLOATS entries, CONST_INTS shape,
                 Index first_image, int top, int lines, int left, int width, int image_count,
                 int first_pixel, float keep) {
  const Windows windows = windows_of(shape);
  const Region region = {top, lines, left, width};
  const int image = (int)row / windows.channels, channel = (int)row % windows.channels;
  const int pixel = first_pixel + (int)col;
  FLOATS out = images + (first_image + image) * image_stride +
               channel * windows.y.side * windows.x.side + pixel;
  *out = add_pixel_entries(keep != 0.0f ? *out : 0.0f, windows, region,
                           entries + image * lines * width, image_count * lines * width, 1, channel,
                           pixel);
}

// In the next two, a row of the grid is a filter's part of one image, which starts at `start`.
MAP gather_panel(CELL, FLOATS panel, CONST_FLOATS images, Index image_stride, Index start,
                 Index pixels, int image_count) {
  const int filter = (int)row / image_count, image = (int)row % image_count;
  panel[AT] = images[start + image * image_stride + filter * pixels + col];
}

MAP scatter_panel(CELL, FLOATS images, Index image_stride, CONST_FLOATS panel, Index start,
                  Index pixels, int image_count, CONST_FLOATS bias, float keep) {
  const int filter = (int)row / image_count, image = (int)row % image_count;
  FLOATS out = images + start + image * image_stride + filter * pixels + col;
  *out = (keep != 0.0f ? *out : 0.0f) + (panel[AT] + (bias ? bias[filter] : 0.0f));
}

// The products of many small groups in one launch. Each group has `height` rows of `out` and
// `depth` rows of `in`; the two steps say how its weights lie.
MAP multiply_groups(CELL, FLOATS out, CONST_FLOATS weights, CONST_FLOATS in, int height, int depth,
                    int height_step, int depth_step) {
  const Index group = row / height;
  CONST_FLOATS own = weights + group * height * depth + row % height * height_step;
  float sum = 0.0f;
  for (int i = 0; i < depth; ++i) sum += own[i * depth_step] * in[(group * depth + i) * cols + col];
  out[AT] = sum;
}

// `inverse` is 2^32 / divisor, rounded up. This is exact while number * divisor < 2^32, and unlike a
// division it lets the loop around it vectorise.
HELPER Index quotient(Index number, Index inverse) { return (number * inverse) >> 32; }

// A row of the grid is a weight.
ROW_SUM sum_group_products(CELL, CONST_FLOATS filtered, CONST_FLOATS entries, int depth,
                           Index inverse_height, Index inverse_depth) {
  const Index filter = quotient(row, inverse_depth);
  const Index entry = row + (quotient(filter, inverse_height) - filter) * depth;
  return filtered[filter * cols + col] * entries[entry * cols + col];
}
