// Pooling of volumes. A row of the grid is one channel of one volume.
//
// `axes` holds the numbers of three `Axis`: depth, height and width. With `shares`, which has one
// number for each window, the result is a mean. Otherwise it is a maximum, and `winners` has its
// place.
#include "windows.h"

typedef struct {
  int first, end;
} Span;

HELPER Span pixels_of_window(Axis axis, int position) {
  const int first = pixel_under(axis, position, 0);
  const Span span = {greater(first, 0), lesser(first + axis.size, axis.side)};
  return span;
}

HELPER Span windows_of_pixel(Axis axis, int pixel) {
  const int padded = pixel + axis.padding;
  const Span span = {greater(padded - axis.size + axis.stride, 0) / axis.stride,
                     lesser(padded / axis.stride + 1, axis.positions)};
  return span;
}

// The mean if it has a `share`, and else the maximum.
HELPER void pool_window(FLOATS out, INTS winner, CONST_FLOATS volume, int height, int width,
                        Span zs, Span ys, Span xs, float share) {
  float sum = 0.0f, top = -3.402823466e38f;
  int best = -1;
  for (int k = zs.first; k < zs.end; ++k) {
    for (int j = ys.first; j < ys.end; ++j) {
      for (int i = xs.first; i < xs.end; ++i) {
        const int place = (k * height + j) * width + i;
        const float value = volume[place];
        // As arithmetic, since a branch on the data is mispredicted half of the time.
        best += (value > top) * (place - best);
        top = value > top ? value : top;
        sum += value;
      }
    }
  }
  *out = share != 0.0f ? sum * share : (isnan(sum) ? sum : top);
  *winner = best;
}

MAP pool_volumes(CELL, FLOATS out, INTS winners, CONST_FLOATS in, CONST_INTS axes,
                 CONST_FLOATS shares) {
  const Axis z = axis_of(axes), y = axis_of(axes + 6), x = axis_of(axes + 12);
  const int line = (int)col / x.positions;
  const Span zs = pixels_of_window(z, line / y.positions);
  const Span ys = pixels_of_window(y, line % y.positions);
  const Span xs = pixels_of_window(x, (int)col % x.positions);
  CONST_FLOATS volume = in + row * z.side * y.side * x.side;
  const float share = shares ? shares[col] : 0.0f;
  pool_window(out + AT, winners + AT, volume, y.side, x.side, zs, ys, xs, share);
}

MAP pool_volumes_backward(CELL, FLOATS in_grad, CONST_FLOATS grad, CONST_INTS winners,
                          CONST_INTS axes, CONST_FLOATS shares) {
  const Axis z = axis_of(axes), y = axis_of(axes + 6), x = axis_of(axes + 12);
  const int line = (int)col / x.side;
  const Span zs = windows_of_pixel(z, line / y.side);
  const Span ys = windows_of_pixel(y, line % y.side);
  const Span xs = windows_of_pixel(x, (int)col % x.side);
  const Index first = row * z.positions * y.positions * x.positions;
  float sum = 0.0f;
  for (int k = zs.first; k < zs.end; ++k) {
    for (int j = ys.first; j < ys.end; ++j) {
      for (int i = xs.first; i < xs.end; ++i) {
        const int window = (k * y.positions + j) * x.positions + i;
        if (shares) sum += shares[window] * grad[first + window];
        else if (winners[first + window] == col) sum += grad[first + window];
      }
    }
  }
  in_grad[AT] += sum;
}
